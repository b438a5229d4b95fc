// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>
#include <linux/scatterlist.h>

#include "core/buffer.h"
#include "core/memory.h"
#include "region.h"

/* Returns how many entries the device's view of bytes @start to @end takes. */
static int describe(const struct dpuscope_buffer *buffer, u64 start, u64 end,
		    struct scatterlist *list)
{
	const struct dpuscope_segment *segment = dpuscope_buffer_segment(buffer, start);
	int nr;

	for (nr = 0; start < end; nr++, segment++) {
		u64 len = min(end, segment->offset + segment->len) - start;

		sg_dma_address(&list[nr]) = segment->addr + (start - segment->offset);
		sg_dma_len(&list[nr]) = len;
		start += len;
	}
	return nr;
}

static u32 pages_in(u64 start, u64 end, u32 page_bytes)
{
	return ((end - 1) >> ilog2(page_bytes)) - (start >> ilog2(page_bytes)) + 1;
}

static int add_mr(struct dpuscope_rdma_region *region, const struct dpuscope_buffer *buffer,
		  struct ib_pd *pd, u64 span, const struct dpuscope_rdma_limits *limits,
		  struct scatterlist *list)
{
	u64 base = (region->extent.first + region->nr_mrs) * span;
	u64 start = max(base, region->extent.start), end = min(base + span, region->extent.end);
	u32 page_bytes = dpuscope_rdma_limits_page(limits, dpuscope_buffer_segment(buffer, start),
						   start, end);
	struct ib_mr *mr;
	int nr, mapped;
	u8 key;

	mr = ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, pages_in(start, end, page_bytes));
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	region->mrs[region->nr_mrs++] = mr;

	nr = describe(buffer, start, end, list);
	mapped = ib_map_mr_sg(mr, list, nr, NULL, page_bytes);
	if (mapped < 0)
		return mapped;
	if (mapped != nr || mr->length != end - start)
		return -EFAULT;
	/* The agent sees buffer offsets, in place of the bus or kernel address that was here. */
	mr->iova = start;
	/* Devices use a key's index again at once, and an earlier job's key must not fit. */
	get_random_bytes(&key, sizeof(key));
	ib_update_fast_reg_key(mr, key);
	return 0;
}

int dpuscope_rdma_region_create(struct dpuscope_rdma_region *region, struct dpuscope_job *job,
				u32 direction, struct ib_pd *pd, u64 span,
				const struct dpuscope_rdma_limits *limits)
{
	struct dpuscope_rdma_extent extent = dpuscope_rdma_extent_of(&job->layout, direction, span);
	u32 room = min_t(u64, span >> PAGE_SHIFT, (job->layout.extent >> PAGE_SHIFT) + 3);
	struct scatterlist *list;
	int ret = -ENOMEM;

	region->extent = extent;
	region->mrs = dpuscope_memory_alloc(extent.nr, sizeof(*region->mrs), NUMA_NO_NODE);
	list = dpuscope_memory_alloc(room, sizeof(*list), NUMA_NO_NODE);
	if (region->mrs && list) {
		sg_init_table(list, room);
		do
			ret = add_mr(region, job->buffer, pd, span, limits, list) ?:
			      dpuscope_job_yield(job);
		while (!ret && region->nr_mrs < extent.nr);
	}
	kvfree(list);
	return ret;
}

bool dpuscope_rdma_region_destroy(struct dpuscope_rdma_region *region)
{
	bool gone = true;

	while (region->nr_mrs) {
		gone &= !ib_dereg_mr(region->mrs[--region->nr_mrs]);
		cond_resched();
	}
	kvfree(region->mrs);
	region->mrs = NULL;
	return gone;
}
