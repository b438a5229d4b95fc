/* SPDX-License-Identifier: GPL-2.0 */
/* What the module's pure parsers take from the kernel's headers. */
#ifndef DPUSCOPE_FUZZ_SHIM_H
#define DPUSCOPE_FUZZ_SHIM_H

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <linux/types.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

#define u8	__u8
#define u32	__u32
#define u64	__u64
#define U64_MAX	ULLONG_MAX
#define U32_MAX	UINT_MAX
#define U16_MAX	USHRT_MAX

#define SZ_1K	(1 << 10)
#define SZ_4K	(4 << 10)
#define SZ_64K	(64 << 10)
#define SZ_256K	(256 << 10)
#define SZ_1M	(1 << 20)
#define SZ_4M	(4 << 20)
#define SZ_16M	(16 << 20)

/* The one whose tick is no whole number of microseconds. */
#define HZ		300
#define USEC_PER_SEC	1000000L

#define IS_ENABLED(...)		0
#define IS_ERR(pointer)		(!(pointer))
#define PTR_ERR(...)		(-ENOMEM)
#define BIT(nr)			(1UL << (nr))

#define GFP_KERNEL	0
#define __GFP_NOWARN	0
#define kfree		free
#define kvfree		free
#define kvmalloc	kzalloc
#define vscnprintf	vsnprintf

static inline u64 max(u64 a, u64 b)
{
	return a > b ? a : b;
}

static inline u64 DIV_ROUND_CLOSEST(u64 dividend, u64 divisor)
{
	return (dividend + divisor / 2) / divisor;
}

static inline void *kzalloc(size_t bytes, int flags __maybe_unused)
{
	return calloc(1, bytes);
}

static inline long strscpy_pad(char *to, const char *from, size_t size)
{
	size_t len = strnlen(from, size - 1);

	memset(to, 0, size);
	memcpy(to, from, len);
	return from[len] ? -E2BIG : (long)len;
}

static inline int match_string(const char *const *words, size_t nr, const char *text)
{
	for (size_t i = 0; i < nr && words[i]; i++)
		if (!strcmp(words[i], text))
			return i;
	return -EINVAL;
}

static inline int kstrtou64(const char *text, unsigned int base, u64 *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, base);
	return !isdigit((unsigned char)*text) || *end ? -EINVAL : -errno;
}

static inline int kstrtou32(const char *text, unsigned int base, u32 *value)
{
	u64 wide;
	int ret = kstrtou64(text, base, &wide);

	*value = wide;
	return ret ?: wide > U32_MAX ? -ERANGE : 0;
}

#endif
