// SPDX-License-Identifier: GPL-2.0
/* Escapes text for HTML and SVG. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/report/html/markup.h"

#define NO_MEMORY	"(out of memory)"

void markup_text(FILE *out, const char *text)
{
	static const char special[] = "<>&\"'";
	static const char *const entities[] = { "&lt;", "&gt;", "&amp;", "&quot;", "&#39;" };
	char *printable = text_to_printable(text);

	if (!printable)
		fputs(NO_MEMORY, out);
	for (char *c = printable; c && *c; c++) {
		const char *found = strchr(special, *c);

		/* XML forbids U+FFFE and U+FFFF. */
		if (!strncmp(c, "\xef\xbf\xbe", 3) || !strncmp(c, "\xef\xbf\xbf", 3))
			c[2] = '\xbd';
		if (found)
			fputs(entities[found - special], out);
		else
			putc(*c, out);
	}
	free(printable);
}

void markup_element(FILE *out, const char *tag, const char *fmt, ...)
{
	va_list args;
	char *text;

	fprintf(out, "<%s>", tag);
	va_start(args, fmt);
	if (vasprintf(&text, fmt, args) >= 0) {
		markup_text(out, text);
		free(text);
	} else {
		fputs(NO_MEMORY, out);
	}
	va_end(args);
	fprintf(out, "</%.*s>", (int)strcspn(tag, " "), tag);
}
