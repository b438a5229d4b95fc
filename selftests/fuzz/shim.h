/* SPDX-License-Identifier: GPL-2.0 */
/* What the module's pure parsers take from the kernel's headers. */
#ifndef DPUSCOPE_FUZZ_SHIM_H
#define DPUSCOPE_FUZZ_SHIM_H

#include <ctype.h>
#include <limits.h>
#include <linux/types.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "lib/util.h"

#define u8	__u8
#define u32	__u32
#define u64	__u64
#define U64_MAX	ULLONG_MAX

#define IS_ENABLED(...)	0

#endif
