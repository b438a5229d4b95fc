/* SPDX-License-Identifier: GPL-2.0 */
/*
 * common/ holds the rules that the kernel and the tools must apply alike. It is
 * compiled into both, and is no ABI. This header gives it the few things that it
 * takes from either the kernel or the C library.
 */
#ifndef DPUSCOPE_COMMON_H
#define DPUSCOPE_COMMON_H

#include <linux/types.h>

#ifdef __KERNEL__
#include <linux/build_bug.h>
#include <linux/errno.h>
#include <linux/export.h>
#include <linux/math64.h>
#include <linux/stddef.h>
#include <linux/string.h>
#else
#include <assert.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#undef EXPORT_SYMBOL_GPL
#define EXPORT_SYMBOL_GPL(...)

static inline __u64 mul_u64_u64_div_u64(__u64 a, __u64 b, __u64 divisor)
{
	return (__uint128_t)a * b / divisor;
}
#endif

#endif
