/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Numbers and sizes as users type them. All digits are decimal, so 010K is ten K.
 * Each function returns 0, -EINVAL for text of another form, or -ERANGE for a
 * value that does not fit in 64 bits. The caller puts the failure into words.
 */
#ifndef DPUSCOPE_COMMON_NUMBER_H
#define DPUSCOPE_COMMON_NUMBER_H

#include "common.h"

/* Reads the digits at the start of *@text, and moves *@text past all of them. */
int dpuscope_read_digits(const char **text, __u64 *value);

/* Reads text that consists of digits alone. */
int dpuscope_read_number(const char *text, __u64 *value);

/* K, M, G and T, in either case and with or without "iB", are powers of 1024. B is bytes. */
int dpuscope_read_size(const char *text, __u64 *bytes);

/*
 * Reads a time, such as 500us, 1.5s or 2m. With no unit it is in seconds. A part of a
 * nanosecond is dropped, and the result fits in 63 bits.
 */
int dpuscope_read_duration(const char *text, __u64 *ns);

#endif
