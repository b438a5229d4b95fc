// SPDX-License-Identifier: GPL-2.0
/*
 * Checks JSON and packs it in place. Like json-c, it accepts comments, single quotes, a comma
 * after the last item, NaN and Infinity.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "results/member.h"
#include "results/member_packed.h"

#define MAX_DEPTH	32
/* No command line is as long. The rest is left out, since showing a string copies it. */
#define MAX_TEXT_BYTES	(2 << 20)
#define REPLACEMENT	0xfffd

/* @out never passes @in. @fault says what is wrong at @in, once a function has returned false. */
struct packer {
	const char *in;
	char *out;
	size_t line;
	const char *fault;
	/* Where the last whole item of the outermost container ends. */
	char *whole_end;
};

static bool fail(struct packer *p, const char *fault)
{
	p->fault = fault;
	return false;
}

static void advance(struct packer *p)
{
	p->line += *p->in++ == '\n';
}

/* Skips spaces and comments, and returns the next character. */
static char peek(struct packer *p)
{
	for (;;) {
		const char *end;

		while (*p->in == ' ' || (*p->in >= '\t' && *p->in <= '\r'))
			advance(p);
		if (*p->in != '/' || !strchr("/*", p->in[1]))
			return *p->in;
		end = p->in[1] == '/' ? strchr(p->in, '\n') :
		      p->in[1] ? strstr(p->in + 2, "*/") : NULL;
		end = end ? end + 1 + (*end == '*') : strchr(p->in, '\0');
		while (p->in < end)
			advance(p);
	}
}

/* Reads the four digits that follow "\u". */
static bool read_unit(struct packer *p, uint32_t *unit)
{
	char digits[5] = "";

	for (int i = 0; i < 4; i++) {
		if (!isxdigit((unsigned char)*p->in))
			return false;
		digits[i] = *p->in++;
	}
	*unit = strtoul(digits, NULL, 16);
	return true;
}

static void put_utf8(struct packer *p, uint32_t code)
{
	static const unsigned char leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*p->out++ = leads[more] | code >> 6 * more;
	while (more--)
		*p->out++ = 0x80 | (code >> 6 * more & 0x3f);
}

static bool pack_unicode(struct packer *p)
{
	uint32_t code, low;

	if (!read_unit(p, &code))
		return false;
	if (code >= 0xd800 && code < 0xdc00 && !strncmp(p->in, "\\u", 2)) {
		const char *next = p->in;

		p->in += 2;
		if (read_unit(p, &low) && low >= 0xdc00 && low < 0xe000)
			code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
		else
			p->in = next;
	}
	put_utf8(p, !code || (code >= 0xd800 && code < 0xe000) ? REPLACEMENT : code);
	return true;
}

static bool pack_escape(struct packer *p)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	const char *letter = *++p->in ? strchr(letters, *p->in) : NULL;

	if (!letter && *p->in != 'u')
		return false;
	p->in++;
	if (!letter)
		return pack_unicode(p);
	*p->out++ = meanings[letter - letters];
	return true;
}

static void end_text(struct packer *p, char *start)
{
	if (p->out - start > MAX_TEXT_BYTES)
		p->out = stpcpy(start + MAX_TEXT_BYTES - strlen("..."), "...");
	*p->out++ = '\0';
}

static bool pack_string(struct packer *p)
{
	char quote = *p->in++, *start = p->out;

	*p->out++ = '"';
	while (*p->in != quote) {
		if (*p->in && *p->in != '\\') {
			*p->out++ = *p->in;
			advance(p);
		} else if (!*p->in || !pack_escape(p)) {
			return fail(p, "invalid string sequence");
		}
	}
	p->in++;
	end_text(p, start);
	return true;
}

static bool pack_word(struct packer *p)
{
	static const char *const words[] = {
		"true", "false", "null", "NaN", "Infinity", "-Infinity",
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		size_t len = strnlen(p->in, strlen(words[i]));

		if (strncasecmp(p->in, words[i], len))
			continue;
		p->in += len;
		if (words[i][len])
			break;
		p->out = stpcpy(p->out, words[i]) + 1;
		return true;
	}
	return fail(p, "unexpected character");
}

static bool pack_number(struct packer *p)
{
	char *start = p->out, *end;
	bool whole = true;

	while (isdigit((unsigned char)*p->in) || (*p->in && strchr("+-.eE", *p->in))) {
		whole &= !!isdigit((unsigned char)*p->in);
		*p->out++ = *p->in++;
	}
	end_text(p, start);
	if (whole)
		return true;
	strtod(start, &end);
	return !*end || fail(p, "number expected");
}

static bool pack_value(struct packer *p, int depth);

static bool pack_key(struct packer *p)
{
	if (*p->in != '"' && *p->in != '\'')
		return fail(p, "quoted object property name expected");
	if (!pack_string(p))
		return false;
	if (peek(p) != ':')
		return fail(p, "object property name separator ':' expected");
	p->in++;
	return true;
}

static void close_container(struct packer *p, char *start)
{
	char *items = start + 1 + PACKED_HEADER_BYTES;
	uint32_t len;

	*p->out++ = *start == '{' ? '}' : ']';
	len = p->out - start;
	if (len < PACKED_LONG_BYTES) {
		memmove(start + 1, items, p->out - items);
		p->out -= PACKED_HEADER_BYTES;
	} else {
		start[1] = PACKED_LONG;
		memcpy(start + 2, &len, sizeof(len));
	}
}

static bool pack_container(struct packer *p, int depth)
{
	bool is_object = *p->in == '{';
	char *start = p->out, closing = is_object ? '}' : ']';

	if (depth == MAX_DEPTH)
		return fail(p, "nesting too deep");
	*start = *p->in++;
	p->out += 1 + PACKED_HEADER_BYTES;
	while (peek(p) != closing) {
		if (!depth)
			p->whole_end = p->out;
		if ((is_object && !pack_key(p)) || !pack_value(p, depth + 1))
			return false;
		if (peek(p) == ',')
			p->in++;
		else if (*p->in != closing)
			return fail(p, is_object ? "object value separator ',' expected" :
						   "array value separator ',' expected");
	}
	p->in++;
	close_container(p, start);
	return true;
}

static bool pack_value(struct packer *p, int depth)
{
	char first = peek(p);

	if (first == '{' || first == '[')
		return pack_container(p, depth);
	if (first == '"' || first == '\'')
		return pack_string(p);
	if (isdigit((unsigned char)first) || (first == '-' && tolower(p->in[1]) != 'i'))
		return pack_number(p);
	return pack_word(p);
}

/*
 * Returns how far the packed form can get ahead of the text. Each NUL takes the place of a quote
 * or a comma, except for one. Each level has a header for the container that is open, and one for
 * each long one. The factor 2 allows for the headers that count towards a container's length.
 */
static size_t head_start(size_t len)
{
	return 2 * (len / PACKED_LONG_BYTES + 1) * MAX_DEPTH * PACKED_HEADER_BYTES;
}

int member_parse(char **text, const char *name, const struct member **root)
{
	size_t len = strlen(*text) + 1, gap = head_start(len);
	char *room = realloc(*text, gap + len);
	struct packer p = { .out = room, .line = 1 };

	if (!room)
		return error_errno(ENOMEM, "cannot read %s", name);
	*text = room;
	p.in = memmove(room + gap, room, len);
	if (!pack_value(&p, 0)) {
		if (*p.in)
			return error_set(EINVAL, "%s, line %zu: this is not valid JSON: %s", name,
					 p.line, p.fault);
		if (p.whole_end) {
			p.out = p.whole_end;
			close_container(&p, room);
			*root = (const struct member *)room;
		}
		return error_set(ENODATA, "%s is cut short: its JSON does not end", name);
	}
	if (peek(&p))
		return error_set(EINVAL,
				 "%s, line %zu: more follows the JSON document; keep one in a file",
				 name, p.line);
	*text = realloc(room, p.out - room) ?: room;
	*root = (const struct member *)*text;
	return 0;
}
