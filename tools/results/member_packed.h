/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The packed form of JSON, which member_parse.c writes and member.c reads. It has no spaces,
 * commas or colons.
 *
 * A string is a quote, its decoded bytes and a NUL. A number, true, false or null is its text and
 * a NUL. An array or an object is its items between its brackets. If it is long, PACKED_LONG
 * and a uint32_t follow the opening bracket. They give its whole length, so that it can be skipped.
 */
#ifndef DPUSCOPE_RESULTS_MEMBER_PACKED_H
#define DPUSCOPE_RESULTS_MEMBER_PACKED_H

#include <stdint.h>

#define PACKED_LONG		'\1'
#define PACKED_LONG_BYTES	4096
#define PACKED_HEADER_BYTES	(1 + sizeof(uint32_t))

#endif
