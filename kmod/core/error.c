// SPDX-License-Identifier: GPL-2.0
#include <linux/errno.h>
#include <linux/export.h>
#include <linux/kernel.h>

#include "error.h"

int dpuscope_error_set(struct dpuscope_error *err, int code, const char *fmt, ...)
{
	va_list args;
	char *c;

	va_start(args, fmt);
	vsnprintf(err->text, sizeof(err->text), fmt, args);
	va_end(args);

	/* The text may quote users, peers and devices, and is shown in logs and terminals. */
	for (c = err->text; *c; c++)
		if ((u8)*c < ' ' || *c == 0x7f)
			*c = '?';
	return code;
}
EXPORT_SYMBOL_GPL(dpuscope_error_set);

/* Some of a fork's allocations fail with -EAGAIN, as the limit on threads does. */
const char *dpuscope_thread_trouble(int code)
{
	return code == -EINTR ? "the caller was killed" : "not enough memory, or too many threads";
}
