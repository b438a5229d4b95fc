/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's conversions for __le16, __le32 and __le64, so that sparse can check them. */
#ifndef DPUSCOPE_BASE_BYTEORDER_H
#define DPUSCOPE_BASE_BYTEORDER_H

#include <endian.h>
#include <linux/types.h>

#ifdef __CHECKER__
#define __force		__attribute__((force))
#else
#define __force
#endif

#define cpu_to_le16(value)	((__force __le16)htole16(value))
#define cpu_to_le32(value)	((__force __le32)htole32(value))
#define cpu_to_le64(value)	((__force __le64)htole64(value))

#define le16_to_cpu(value)	le16toh((__force __u16)(__le16){ value })
#define le32_to_cpu(value)	le32toh((__force __u32)(__le32){ value })
#define le64_to_cpu(value)	le64toh((__force __u64)(__le64){ value })

#endif
