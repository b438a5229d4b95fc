/* SPDX-License-Identifier: GPL-2.0 */
/* Host memory that a device may reach. All DMA mapping of data happens here. */
#ifndef DPUSCOPE_BUFFER_H
#define DPUSCOPE_BUFFER_H

#include <linux/types.h>

#include "error.h"
#include "uapi/dpuscope_ioctl.h"

struct device;
struct sg_table;
struct vm_area_struct;

/* A run of consecutive bus addresses. @offset and @len are multiples of PAGE_SIZE. */
struct dpuscope_segment {
	u64 offset;
	u64 len;
	dma_addr_t addr;
};

/**
 * struct dpuscope_buffer - zeroed pages, mapped both ways. Constant once made
 * @size: the bytes that the user asked for
 * @mapped_bytes: whole pages, with at least DPUSCOPE_GUARD_BYTES after @size
 * @data: the CPU's view of @mapped_bytes
 * @segments: the device's view, in order
 * @nr_segments: the length of @segments
 * @mapping: DPUSCOPE_MAPPING_*
 * @node: where the pages are, or NUMA_NO_NODE if on several
 * @alloc_ns: how long the allocation took
 * @map_ns: how long the mapping took
 */
struct dpuscope_buffer {
	u64 size;
	u64 mapped_bytes;
	u8 *data;
	struct dpuscope_segment *segments;
	u64 nr_segments;
	u32 mapping;
	int node;
	u64 alloc_ns;
	u64 map_ns;

	/* private: */
	struct device *dma_dev;
	struct page **pages;
	unsigned long nr_pages;
	struct sg_table *pieces;
	unsigned long nr_pieces;
};

/**
 * dpuscope_buffer_create() - allocate and map. Sleeps; never wakes the OOM killer
 * @dma_dev: does the DMA. NULL for a software device, whose segments then hold
 *	kernel addresses, which must never be shown to anyone
 * @size: in bytes
 * @node: preferred, or NUMA_NO_NODE
 * @strict: use no other node
 * @err: filled in on failure
 *
 * Return: the buffer, or an ERR_PTR.
 */
struct dpuscope_buffer *dpuscope_buffer_create(struct device *dma_dev, u64 size, int node,
					       bool strict, struct dpuscope_error *err);

/* Returns the most memory that a buffer of @size bytes takes, with the tables that map it. */
u64 dpuscope_buffer_memory_bytes(u64 size);

/* Returns 0 if a buffer of @size bytes fits, counting @reused bytes that will be freed. */
int dpuscope_buffer_check_size(u64 size, u64 reused, struct dpuscope_error *err);

/* The device must have stopped using it. Returns what unmapping took, in ns. */
u64 dpuscope_buffer_destroy(struct dpuscope_buffer *buf);

/* Replaces destroy if the device could not be stopped. The pages stay mapped until reboot. */
void dpuscope_buffer_abandon(struct dpuscope_buffer *buf);

/* The segment that holds @offset, which is below mapped_bytes. Any context. */
const struct dpuscope_segment *dpuscope_buffer_segment(const struct dpuscope_buffer *buf,
						       u64 offset);

static inline dma_addr_t dpuscope_buffer_addr(const struct dpuscope_buffer *buf, u64 offset)
{
	const struct dpuscope_segment *seg = dpuscope_buffer_segment(buf, offset);

	return seg->addr + (offset - seg->offset);
}

/* These sync at least the first @len bytes for the device or the CPU, and may sleep. */
void dpuscope_buffer_sync_for_cpu(struct dpuscope_buffer *buf, u64 len);
void dpuscope_buffer_sync_for_device(struct dpuscope_buffer *buf, u64 len);

/* Makes a cached mapping. It holds references to its pages, and may outlive the buffer. */
int dpuscope_buffer_mmap(struct dpuscope_buffer *buf, struct vm_area_struct *vma);

#endif
