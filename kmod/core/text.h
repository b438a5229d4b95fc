/* SPDX-License-Identifier: GPL-2.0 */
/* A growing run of bytes, which is built up and then copied to userspace. */
#ifndef DPUSCOPE_TEXT_H
#define DPUSCOPE_TEXT_H

#include <linux/compiler.h>
#include <linux/ctype.h>
#include <linux/string.h>
#include <linux/types.h>

/* Starts as all zero. If memory runs out, @failed is set and appending stops. */
struct dpuscope_text {
	char *data;
	size_t len;
	size_t room;
	bool failed;
};

/* These may sleep. */
void dpuscope_text_append(struct dpuscope_text *text, const void *data, size_t len);
__printf(2, 3)
void dpuscope_text_printf(struct dpuscope_text *text, const char *fmt, ...);
/* Appends @string in quotes, as JSON. */
void dpuscope_text_quote(struct dpuscope_text *text, const char *string);
void dpuscope_text_free(struct dpuscope_text *text);

/* Returns whether a counter's label may contain @c. */
static inline bool dpuscope_label_may_have(char c)
{
	return isascii(c) && (isalnum(c) || strchr("_-.:/", c));
}

#endif
