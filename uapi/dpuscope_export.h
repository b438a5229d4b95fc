/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The format of the export engine's descriptor.bin, which tells a device's firmware where the
 * buffer is. Integers are little-endian. The addresses are valid for as long as the function's Bus
 * Master Enable bit stays set.
 */
#ifndef _UAPI_DPUSCOPE_EXPORT_H
#define _UAPI_DPUSCOPE_EXPORT_H

#include <linux/types.h>

#define DPUSCOPE_EXPORT_MAGIC	0x58555044	/* "DPUX" */
#define DPUSCOPE_EXPORT_VERSION	1

struct dpuscope_export_header {
	__le32 magic;
	__le32 version;
	__le64 size_bytes;
	__le64 nr_segments;
};

/* The segments follow the header, in the buffer's order. Their sizes add up to size_bytes. */
struct dpuscope_export_segment {
	__le64 bus_address;
	__le64 size_bytes;
};

#endif
