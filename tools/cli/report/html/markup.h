/* SPDX-License-Identifier: GPL-2.0 */
/* Writes text that came from a user's file into HTML and SVG, where it must stay text. */
#ifndef DPUSCOPE_CLI_REPORT_HTML_MARKUP_H
#define DPUSCOPE_CLI_REPORT_HTML_MARKUP_H

#include <stdio.h>

#include "base/util.h"

/* Writes any bytes as valid character data, which also suits a quoted attribute. */
void markup_text(FILE *out, const char *text);

/* Writes an element and escapes all of its text. @tag is a name, perhaps with attributes. */
void markup_element(FILE *out, const char *tag, const char *fmt, ...) __printf(3, 4);

#endif
