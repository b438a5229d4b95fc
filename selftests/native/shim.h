/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stands in for the kernel's headers when the modules' parsers and arithmetic are
 * built as programs: the fuzz targets, and the KUnit tests that need no kernel.
 */
#ifndef DPUSCOPE_NATIVE_SHIM_H
#define DPUSCOPE_NATIVE_SHIM_H

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <linux/types.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/byteorder.h"
#include "base/util.h"

#define u8	__u8
#define u16	__u16
#define u32	__u32
#define u64	__u64
#define s64	__s64
#define U64_MAX	ULLONG_MAX
#define U32_MAX	UINT_MAX
#define U16_MAX	USHRT_MAX
#define U8_MAX	UCHAR_MAX
#define S64_MAX	LLONG_MAX

#define SZ_1K	(1 << 10)
#define SZ_2K	(2 << 10)
#define SZ_4K	(4 << 10)
#define SZ_8K	(8 << 10)
#define SZ_16K	(16 << 10)
#define SZ_32K	(32 << 10)
#define SZ_64K	(64 << 10)
#define SZ_128K	(128 << 10)
#define SZ_256K	(256 << 10)
#define SZ_512K	(512 << 10)
#define SZ_1M	(1 << 20)
#define SZ_2M	(2 << 20)
#define SZ_4M	(4 << 20)
#define SZ_8M	(8 << 20)
#define SZ_16M	(16 << 20)
#define SZ_32M	(32 << 20)
#define SZ_64M	(64 << 20)
#define SZ_128M	(128 << 20)
#define SZ_256M	(256 << 20)
#define SZ_512M	(512 << 20)
#define SZ_1G	(1 << 30)
#define SZ_2G	(2U << 30)
#define SZ_4G	(4ULL << 30)

/* The one whose tick is no whole number of microseconds. */
#define HZ		300
#define USEC_PER_SEC	1000000L

#define IS_ENABLED(...)		0
#define IS_ERR(pointer)		(!(pointer))
#define PTR_ERR(...)		(-ENOMEM)
#define BIT(nr)			(1UL << (nr))
#define BIT_ULL(nr)		(1ULL << (nr))
#define READ_ONCE(place)	(place)
/* These programs have one thread. */
#define smp_load_acquire(place)	(*(place))

#define MODULE_DESCRIPTION(...)
#define MODULE_LICENSE(...)
#define ____cacheline_aligned
#define __percpu

#define min(a, b)		({ __auto_type a_ = (a); __auto_type b_ = (b); a_ < b_ ? a_ : b_; })
#define max(a, b)		({ __auto_type c_ = (a); __auto_type d_ = (b); c_ > d_ ? c_ : d_; })
#define min_t(type, a, b)	min((type)(a), (type)(b))
#define max_t(type, a, b)	max((type)(a), (type)(b))
#define DIV_ROUND_UP(a, b)	(((a) + (b) - 1) / (b))
#define round_up(a, unit)	((((a) - 1) | ((typeof(a))(unit) - 1)) + 1)
#define ilog2(a)		(63 - __builtin_clzll(a))
#define rounddown_pow_of_two(a)	(1UL << ilog2(a))
#define roundup_pow_of_two(a)	rounddown_pow_of_two(2 * (u64)(a) - 1)
#define struct_size(p, array, nr)	offsetof(typeof(*(p)), array[nr])

#define GFP_KERNEL	0
#define __GFP_NOWARN	0
#define kfree		free
#define kvfree		free
#define NUMA_NO_NODE	(-1)
#define scnprintf	snprintf
#define vscnprintf	vsnprintf

/* The core's structures have these as members. No code that runs here uses them. */
#define dma_addr_t		u64
#define raw_spinlock_t		int
#define spinlock_t		int
#define wait_queue_head_t	int
struct kref {};
struct list_head {};
struct mutex {};	/* never locked */
struct work_struct {};

struct device {
	struct device *parent;
	const void *bus;
};

static const char pci_bus_type;
#define dev_is_pci(dev)	((dev)->bus == &pci_bus_type)

enum { IB_ACCESS_LOCAL_WRITE = 1, IB_ACCESS_REMOTE_WRITE = 2, IB_ACCESS_REMOTE_READ = 4 };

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

#define strscpy	strscpy_pad

static inline const void *memchr_inv(const void *start, int value, size_t bytes)
{
	for (const u8 *at = start; bytes--; at++)
		if (*at != value)
			return at;
	return NULL;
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
