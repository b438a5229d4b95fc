/* SPDX-License-Identifier: GPL-2.0 */
/* Why a call failed, in words for the user. */
#ifndef DPUSCOPE_ERROR_H
#define DPUSCOPE_ERROR_H

#include <linux/compiler.h>

#include "uapi/dpuscope.h"

/* Names the object, the cause and, if there is one, the remedy. No final stop. */
struct dpuscope_error {
	char text[DPUSCOPE_TEXT_LEN];
};

/* Fills in @err, with control characters replaced, and returns @code. Any context. */
__printf(3, 4)
int dpuscope_error_set(struct dpuscope_error *err, int code, const char *fmt, ...);

/* In words, what kthread_create() means by @code. */
const char *dpuscope_thread_trouble(int code);

#endif
