// SPDX-License-Identifier: GPL-2.0
/* Maps a buffer for DMA, and lists its runs of consecutive bus addresses. */
#include <linux/dma-mapping.h>
#include <linux/iommu.h>
#include <linux/ktime.h>
#include <linux/mm.h>
#include <linux/scatterlist.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "internal.h"

/* Lengths in a scatterlist are 32 bits wide, and an IOMMU adds them up. */
#define PIECE_BYTES	SZ_64M
#define PIECE_PAGES	(PIECE_BYTES >> PAGE_SHIFT)

/* Bounce buffers are shared, and other drivers' I/O fails when they run out. */
#define BOUNCE_HEADROOM	SZ_8M

/* With iommu=pt, a device has an IOMMU and yet uses physical addresses. */
bool dpuscope_dma_is_translated(struct device *dev)
{
	struct iommu_domain *domain = iommu_get_domain_for_dev(dev);

	return domain && domain->type != IOMMU_DOMAIN_IDENTITY;
}

/* Returns how many of @pages are physically consecutive, up to @limit. */
static unsigned long run_length(struct page **pages, unsigned long limit)
{
	unsigned long n = 1;

	while (n < limit && page_to_pfn(pages[n]) == page_to_pfn(pages[0]) + n)
		n++;
	return n;
}

static unsigned long longest_run(struct device *dev)
{
	size_t bytes = min_t(size_t, dma_get_max_seg_size(dev), dma_max_mapping_size(dev));

	return max(bytes >> PAGE_SHIFT, 1UL);
}

static int map_pages(struct device *dev, struct sg_table *table, struct page **pages,
		     unsigned long nr, unsigned long attrs)
{
	unsigned long longest = longest_run(dev);
	unsigned int entries = 0, i;
	struct scatterlist *sg;
	unsigned long at, n;
	int ret;

	for (at = 0; at < nr; at += run_length(pages + at, min(nr - at, longest)))
		entries++;
	ret = sg_alloc_table(table, entries, GFP_KERNEL | __GFP_NOWARN | __GFP_RETRY_MAYFAIL);
	if (ret)
		return ret;

	at = 0;
	for_each_sgtable_sg(table, sg, i) {
		n = run_length(pages + at, min(nr - at, longest));
		sg_set_page(sg, pages[at], n << PAGE_SHIFT, 0);
		at += n;
	}
	ret = dma_map_sgtable(dev, table, DMA_BIDIRECTIONAL, attrs | DMA_ATTR_NO_WARN);
	if (ret)
		sg_free_table(table);
	return ret;
}

static void unmap_pages(struct device *dev, struct sg_table *table)
{
	/* The contents are of no more use, so nothing is copied back. */
	dma_unmap_sgtable(dev, table, DMA_BIDIRECTIONAL, DMA_ATTR_SKIP_CPU_SYNC);
	sg_free_table(table);
}

static int map_pieces(struct dpuscope_buffer *buf)
{
	unsigned long at;
	int ret;

	buf->pieces = dpuscope_memory_alloc(DIV_ROUND_UP(buf->nr_pages, PIECE_PAGES),
					    sizeof(*buf->pieces), NUMA_NO_NODE);
	if (!buf->pieces)
		return -ENOMEM;

	for (at = 0; at < buf->nr_pages; at += PIECE_PAGES) {
		ret = map_pages(buf->dma_dev, &buf->pieces[buf->nr_pieces], buf->pages + at,
				min_t(unsigned long, buf->nr_pages - at, PIECE_PAGES), 0);
		if (ret)
			return ret;
		buf->nr_pieces++;
		cond_resched();
	}
	return 0;
}

/* The list of segments while it is built. With NULL @segments, they are only counted. */
struct segment_list {
	struct dpuscope_segment *segments;
	u64 nr;
	u64 offset;
	dma_addr_t next;
};

static void add_segment(struct segment_list *list, dma_addr_t addr, u64 len)
{
	if (!list->nr || addr != list->next) {
		if (list->segments)
			list->segments[list->nr] = (struct dpuscope_segment){
				.offset = list->offset,
				.addr = addr,
			};
		list->nr++;
	}
	if (list->segments)
		list->segments[list->nr - 1].len += len;
	list->offset += len;
	list->next = addr + len;
}

static void walk_segments(struct dpuscope_buffer *buf, struct segment_list *list)
{
	struct scatterlist *sg;
	unsigned long i;
	unsigned int j;

	for (i = 0; !buf->dma_dev && i < buf->nr_pages; i++)
		add_segment(list, (uintptr_t)page_address(buf->pages[i]), PAGE_SIZE);
	for (i = 0; i < buf->nr_pieces; i++)
		for_each_sgtable_dma_sg(&buf->pieces[i], sg, j)
			add_segment(list, sg_dma_address(sg), sg_dma_len(sg));
}

static int list_segments(struct dpuscope_buffer *buf)
{
	struct segment_list count = {}, list = {};
	u64 i;

	walk_segments(buf, &count);
	list.segments = dpuscope_memory_alloc(count.nr, sizeof(*list.segments), NUMA_NO_NODE);
	if (!list.segments)
		return -ENOMEM;
	walk_segments(buf, &list);
	buf->segments = list.segments;
	buf->nr_segments = list.nr;

	/* Engines give whole pages to the device, so each segment must be aligned. */
	for (i = 0; i < list.nr; i++)
		if (!PAGE_ALIGNED(list.segments[i].addr | list.segments[i].len))
			return -EIO;
	return list.offset == buf->mapped_bytes ? 0 : -EIO;
}

/*
 * A device without cache coherence needs syncs too. swiotlb is told apart by its limit on a
 * mapping, which is a few hundred KiB.
 */
static bool bounced(struct dpuscope_buffer *buf)
{
	struct device *dev = buf->dma_dev;
	u64 i;

	if (dma_max_mapping_size(dev) >= SZ_2M)
		return false;
	for (i = 0; i < buf->nr_segments; i++)
		if (dma_need_sync(dev, buf->segments[i].addr))
			return true;
	return false;
}

/* Checks that other drivers still have bounce space, by mapping that much for a moment. */
static int check_headroom(struct dpuscope_buffer *buf)
{
	unsigned long nr = min_t(unsigned long, buf->nr_pages, BOUNCE_HEADROOM >> PAGE_SHIFT);
	struct sg_table table;
	int ret;

	ret = map_pages(buf->dma_dev, &table, buf->pages, nr, DMA_ATTR_SKIP_CPU_SYNC);
	if (!ret)
		unmap_pages(buf->dma_dev, &table);
	return ret;
}

static int no_mapping(struct dpuscope_buffer *buf, int code, struct dpuscope_error *err)
{
	struct device *dev = buf->dma_dev;

	if (!dev)
		return dpuscope_error_set(err, code, "not enough memory to list the pages");
	if (!dpuscope_dma_is_translated(dev) && dma_max_mapping_size(dev) < SZ_2M)
		return dpuscope_error_set(err, -ENOMEM,
					  "cannot map %llu bytes for %s, whose DMA goes through swiotlb bounce buffers: use a smaller size, an IOMMU, or a larger swiotlb= at boot",
					  buf->size, dev_name(dev));
	return dpuscope_error_set(err, -ENOMEM,
				  "cannot map %llu bytes for %s, whose addresses have %d bits: no memory or no addresses are left (%pe)",
				  buf->size, dev_name(dev), fls64(dma_get_mask(dev)),
				  ERR_PTR(code));
}

int dpuscope_buffer_map(struct dpuscope_buffer *buf, struct dpuscope_error *err)
{
	u64 start_ns = ktime_get_ns();
	int ret;

	ret = buf->dma_dev ? map_pieces(buf) : 0;
	buf->map_ns = ktime_get_ns() - start_ns;
	if (!ret)
		ret = list_segments(buf);
	if (ret)
		goto err_unmap;

	if (!buf->dma_dev) {
		buf->mapping = DPUSCOPE_MAPPING_VIRTUAL;
		return 0;
	}
	if (dpuscope_dma_is_translated(buf->dma_dev))
		buf->mapping |= DPUSCOPE_MAPPING_IOMMU;
	if (bounced(buf)) {
		buf->mapping |= DPUSCOPE_MAPPING_BOUNCED;
		ret = check_headroom(buf);
		if (ret)
			goto err_unmap;
	}
	return 0;

err_unmap:
	dpuscope_buffer_unmap(buf);
	return no_mapping(buf, ret, err);
}

void dpuscope_buffer_unmap(struct dpuscope_buffer *buf)
{
	unsigned long i;

	for (i = 0; i < buf->nr_pieces; i++) {
		unmap_pages(buf->dma_dev, &buf->pieces[i]);
		cond_resched();
	}
	kvfree(buf->pieces);
	kvfree(buf->segments);
}

const struct dpuscope_segment *dpuscope_buffer_segment(const struct dpuscope_buffer *buf,
						       u64 offset)
{
	u64 low = 0, high = buf->nr_segments, middle;

	while (high - low > 1) {
		middle = low + (high - low) / 2;
		if (buf->segments[middle].offset <= offset)
			low = middle;
		else
			high = middle;
	}
	return &buf->segments[low];
}
EXPORT_SYMBOL_GPL(dpuscope_buffer_segment);

static unsigned long pieces_in(const struct dpuscope_buffer *buf, u64 len)
{
	return min_t(u64, buf->nr_pieces, DIV_ROUND_UP(len, PIECE_BYTES));
}

void dpuscope_buffer_sync_for_cpu(struct dpuscope_buffer *buf, u64 len)
{
	unsigned long i;

	for (i = 0; i < pieces_in(buf, len); i++) {
		dma_sync_sgtable_for_cpu(buf->dma_dev, &buf->pieces[i], DMA_BIDIRECTIONAL);
		cond_resched();
	}
}
EXPORT_SYMBOL_GPL(dpuscope_buffer_sync_for_cpu);

void dpuscope_buffer_sync_for_device(struct dpuscope_buffer *buf, u64 len)
{
	unsigned long i;

	for (i = 0; i < pieces_in(buf, len); i++) {
		dma_sync_sgtable_for_device(buf->dma_dev, &buf->pieces[i], DMA_BIDIRECTIONAL);
		cond_resched();
	}
}
EXPORT_SYMBOL_GPL(dpuscope_buffer_sync_for_device);
