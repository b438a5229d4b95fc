/* SPDX-License-Identifier: GPL-2.0 */
/* Other people's text in HTML and SVG. */
#ifndef DPUSCOPE_CLI_REPORT_HTML_MARKUP_H
#define DPUSCOPE_CLI_REPORT_HTML_MARKUP_H

#include <stdio.h>

#include "base/util.h"

/* Any bytes, as valid character data or as a quoted attribute's value. */
void markup_text(FILE *out, const char *text);

/* <@tag>text</NAME>, where @tag is a name and perhaps attributes. All that is formatted is text. */
void markup_element(FILE *out, const char *tag, const char *fmt, ...) __printf(3, 4);

#endif
