// SPDX-License-Identifier: GPL-2.0
/* Repairs UTF-8, and quotes words for a shell. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define BOM		"\xef\xbb\xbf"
#define REPLACEMENT	"\xef\xbf\xbd"
#define SHELL_PLAIN	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+:,./@"

/* Returns the length of the UTF-8 character at @bytes, or 0 if it is not a valid one. */
static size_t decode(const unsigned char *bytes, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t len = *bytes >= 0xf0 ? 4 : *bytes >= 0xe0 ? 3 : 2;

	*code = *bytes;
	if (*bytes < 0x80)
		return 1;
	if (*bytes < 0xc0 || *bytes >= 0xf8)
		return 0;
	*code &= 0x7f >> len;
	for (size_t i = 1; i < len; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < least[len] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return len;
}

static char *clean(const char *text, bool keep_controls)
{
	char *out = calloc(strlen(text) + 1, strlen(REPLACEMENT)), *end = out;

	while (out && *text) {
		uint32_t code;
		size_t len = decode((const unsigned char *)text, &code);

		if (!len)
			end = stpcpy(end, REPLACEMENT);
		else if (!keep_controls && (code < 0x20 || (code >= 0x7f && code < 0xa0)))
			*end++ = '?';
		else
			end = mempcpy(end, text, len);
		text += len ?: 1;
	}
	return out;
}

char *text_to_utf8(const char *text)
{
	return clean(text, true);
}

char *text_to_printable(const char *text)
{
	return clean(text, false);
}

static void put_shell_word(FILE *out, const char *word)
{
	if (*word && !word[strspn(word, SHELL_PLAIN)]) {
		fputs(word, out);
		return;
	}
	fputc('\'', out);
	for (; *word; word++) {
		if (*word == '\'')
			fputs("'\\''", out);
		else
			fputc(*word, out);
	}
	fputc('\'', out);
}

char *text_shell_words(const char *const *words)
{
	char *line = NULL;
	size_t len;
	FILE *out = open_memstream(&line, &len);

	if (!out)
		return NULL;
	for (size_t i = 0; words[i]; i++) {
		if (i)
			fputc(' ', out);
		put_shell_word(out, words[i]);
	}
	if (ferror(out) | fclose(out)) {
		free(line);
		return NULL;
	}
	return line;
}

const char *text_skip_bom(const char *text)
{
	while (!strncmp(text, BOM, strlen(BOM)))
		text += strlen(BOM);
	return text;
}

size_t text_length(const char *utf8)
{
	size_t len = 0;

	for (; *utf8; utf8++)
		len += (*utf8 & 0xc0) != 0x80;
	return len;
}
