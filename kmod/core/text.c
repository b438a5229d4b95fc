// SPDX-License-Identifier: GPL-2.0
#include <linux/export.h>
#include <linux/kernel.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "memory.h"
#include "text.h"

static bool make_room(struct dpuscope_text *text, size_t more)
{
	size_t room = max(2 * text->room, text->len + more + 256);
	char *data;

	if (text->failed)
		return false;
	if (more <= text->room - text->len)
		return true;

	data = dpuscope_memory_alloc(room, 1, NUMA_NO_NODE);
	if (!data) {
		text->failed = true;
		return false;
	}
	if (text->len)
		memcpy(data, text->data, text->len);
	kvfree(text->data);
	text->data = data;
	text->room = room;
	return true;
}

void dpuscope_text_append(struct dpuscope_text *text, const void *data, size_t len)
{
	if (!len || !make_room(text, len))
		return;
	memcpy(text->data + text->len, data, len);
	text->len += len;
}
EXPORT_SYMBOL_GPL(dpuscope_text_append);

void dpuscope_text_printf(struct dpuscope_text *text, const char *fmt, ...)
{
	va_list args;
	int len;

	va_start(args, fmt);
	len = vsnprintf(NULL, 0, fmt, args);
	va_end(args);
	if (!make_room(text, len + 1))
		return;

	va_start(args, fmt);
	text->len += vscnprintf(text->data + text->len, len + 1, fmt, args);
	va_end(args);
}
EXPORT_SYMBOL_GPL(dpuscope_text_printf);

void dpuscope_text_quote(struct dpuscope_text *text, const char *string)
{
	const u8 *c;

	dpuscope_text_append(text, "\"", 1);
	for (c = (const u8 *)string; *c; c++) {
		if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\')
			dpuscope_text_printf(text, "\\u%04x", *c);
		else
			dpuscope_text_append(text, c, 1);
	}
	dpuscope_text_append(text, "\"", 1);
}
EXPORT_SYMBOL_GPL(dpuscope_text_quote);

void dpuscope_text_free(struct dpuscope_text *text)
{
	kvfree(text->data);
	memset(text, 0, sizeof(*text));
}
EXPORT_SYMBOL_GPL(dpuscope_text_free);
