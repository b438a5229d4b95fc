// SPDX-License-Identifier: GPL-2.0
/* Quotes text for CSV. */
#include <stdbool.h>
#include <string.h>

#include "output/cell.h"

/* A spreadsheet runs a cell that starts as a formula does, even inside quotes. */
static bool is_formula(const char *text)
{
	return strspn(text + strspn(text, " "), "=+-@\t\r");
}

void cell_print(FILE *out, const char *text)
{
	bool formula = is_formula(text), quoted = formula || strpbrk(text, ",;\"\t\r\n");

	fprintf(out, "%s%s", quoted ? "\"" : "", formula ? "'" : "");
	for (; *text; text++) {
		if (*text == '"')
			putc('"', out);
		putc(*text, out);
	}
	if (quoted)
		putc('"', out);
}
