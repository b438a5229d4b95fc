/* SPDX-License-Identifier: GPL-2.0 */
/* Why a call failed, in words for the user. */
#ifndef DPUSCOPE_ERROR_H
#define DPUSCOPE_ERROR_H

#include <linux/compiler.h>

#include "uapi/dpuscope.h"

/* The text names the object, the cause and any remedy. It has no full stop at its end. */
struct dpuscope_error {
	char text[DPUSCOPE_TEXT_LEN];
};

/* Fills in @err, with control characters replaced, and returns @code. Any context. */
__printf(3, 4)
int dpuscope_error_set(struct dpuscope_error *err, int code, const char *fmt, ...);

/* Returns the cause, in words, of a failure of kthread_create() with @code. */
const char *dpuscope_thread_trouble(int code);

#endif
