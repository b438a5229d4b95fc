// SPDX-License-Identifier: GPL-2.0
/* Allocates and frees a buffer's pages, and maps them into a process. */
#include <linux/dma-mapping.h>
#include <linux/ktime.h>
#include <linux/mm.h>
#include <linux/scatterlist.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat/compat.h"
#include "internal.h"

#define GFP_PAGES	(DPUSCOPE_CHARGED_PAGES_MAP ? GFP_KERNEL_ACCOUNT : GFP_KERNEL)

/* Neither of these lets an allocation wake the OOM killer. */
#define GFP_EASY	(GFP_PAGES | __GFP_ZERO | __GFP_NOWARN | __GFP_NORETRY)
#define GFP_HARD	(GFP_PAGES | __GFP_ZERO | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)

/* Runs this long need few segments, and fit an IOMMU's large pages. */
#define BEST_RUN_BYTES	SZ_2M

/*
 * A page also takes 8 bytes in each of five tables: the list of pages, the kernel's and a
 * process's page tables, an IOMMU's, and a key's. If it has no neighbour, it takes a
 * scatterlist entry and a segment too.
 */
#define BYTES_PER_PAGE	(PAGE_SIZE + 5 * sizeof(u64) + sizeof(struct scatterlist) + \
			 sizeof(struct dpuscope_segment))

u64 dpuscope_buffer_memory_bytes(u64 size)
{
	return PFN_UP(size + DPUSCOPE_GUARD_BYTES) * BYTES_PER_PAGE;
}
EXPORT_SYMBOL_GPL(dpuscope_buffer_memory_bytes);

int dpuscope_buffer_check_size(u64 size, u64 reused, struct dpuscope_error *err)
{
	struct dpuscope_error why;
	int ret;

	if (!size)
		return dpuscope_error_set(err, -EINVAL, "a buffer needs at least 1 byte");
	if (size > DPUSCOPE_MAX_SIZE)
		return dpuscope_error_set(err, -ENOMEM,
					  "a buffer of %llu bytes is past the limit of %llu TiB",
					  size, DPUSCOPE_MAX_SIZE >> 40);
	ret = dpuscope_memory_check(dpuscope_buffer_memory_bytes(size), reused, &why);
	if (ret)
		return dpuscope_error_set(err, ret, "a buffer of %llu bytes %s", size, why.text);
	/* The array of pages can have at most INT_MAX bytes. */
	if (PFN_UP(size + DPUSCOPE_GUARD_BYTES) > INT_MAX / sizeof(struct page *))
		return dpuscope_error_set(err, -ENOMEM,
					  "a buffer of %llu bytes is past this kernel's limit, which is just under %lu TiB",
					  size, PAGE_SIZE / SZ_4K);
	return 0;
}

/* Memory that the device cannot address would be bounced. */
static gfp_t zone_for(struct device *dma_dev)
{
	if (!dma_dev || dpuscope_dma_is_translated(dma_dev) || !dma_addressing_limited(dma_dev))
		return 0;
	return dma_get_mask(dma_dev) < DMA_BIT_MASK(32) ? GFP_DMA : GFP_DMA32;
}

/* An eighth of the low zones stays free for other devices that cannot address more. */
static u64 low_spare_bytes(gfp_t where)
{
	unsigned long available = 0, total = 0;
	struct zone *zone;
	int node, i;

	for_each_online_node(node) {
		for (i = 0; i <= gfp_zone(where); i++) {
			zone = &NODE_DATA(node)->node_zones[i];
			available += zone_page_state(zone, NR_FREE_PAGES) +
				     zone_page_state(zone, NR_ZONE_INACTIVE_FILE) +
				     zone_page_state(zone, NR_ZONE_ACTIVE_FILE);
			total += zone_managed_pages(zone);
		}
	}
	return available > total / 8 ? (u64)(available - total / 8) << PAGE_SHIFT : 0;
}

static int add_run(struct dpuscope_buffer *buf, int node, gfp_t where, unsigned int order)
{
	struct page *page = alloc_pages_node(node, (order ? GFP_EASY : GFP_HARD) | where, order);
	unsigned long i;

	if (!page)
		return -ENOMEM;
	if (!buf->nr_pages)
		buf->node = page_to_nid(page);
	else if (buf->node != page_to_nid(page))
		buf->node = NUMA_NO_NODE;

	/* Split pages are counted one by one, so a user's mapping can outlive the buffer. */
	split_page(page, order);
	for (i = 0; i < 1UL << order; i++) {
		struct page *next = pfn_to_page(page_to_pfn(page) + i);

		if (buf->nr_pages < buf->mapped_bytes >> PAGE_SHIFT)
			buf->pages[buf->nr_pages++] = next;
		else
			put_page(next);
	}
	return 0;
}

static int fill(struct dpuscope_buffer *buf, int node, gfp_t where)
{
	unsigned long wanted = buf->mapped_bytes >> PAGE_SHIFT;
	unsigned int order = get_order(min_t(u64, buf->mapped_bytes, BEST_RUN_BYTES));

	if (!DPUSCOPE_CHARGED_PAGES_MAP)
		pr_info_once("charging buffers to memory cgroups is unavailable: this kernel could not map them\n");
	buf->pages = dpuscope_memory_alloc(wanted, sizeof(*buf->pages), NUMA_NO_NODE);
	if (!buf->pages)
		return -ENOMEM;

	/* The last run is as aligned as the others, so that a device can map all with one size. */
	while (buf->nr_pages < wanted) {
		if (add_run(buf, node, where, order)) {
			if (!order)
				return -ENOMEM;
			order--;
		}
		if (fatal_signal_pending(current))
			return -EINTR;
		if (!dpuscope_memory_spare())
			return -ENOMEM;
		cond_resched();
	}

	buf->data = vmap(buf->pages, buf->nr_pages, VM_MAP, PAGE_KERNEL);
	return buf->data ? 0 : -ENOMEM;
}

/* A page is freed only with its last reference, so a user's mapping or pin keeps it from reuse. */
static void release(struct dpuscope_buffer *buf)
{
	unsigned long i;

	if (buf->data)
		vunmap(buf->data);
	for (i = 0; i < buf->nr_pages; i++) {
		put_page(buf->pages[i]);
		cond_resched();
	}
	kvfree(buf->pages);
	put_device(buf->dma_dev);
	kfree(buf);
}

static int no_pages(struct dpuscope_error *err, int code, u64 size, int node)
{
	if (code == -EINTR)
		return dpuscope_error_set(err, code, "killed while allocating the buffer");
	if (node != NUMA_NO_NODE)
		return dpuscope_error_set(err, code,
					  "not enough memory on NUMA node %d for a buffer of %llu bytes",
					  node, size);
	return dpuscope_error_set(err, code, "not enough memory for a buffer of %llu bytes", size);
}

static int no_low_pages(struct dpuscope_error *err, u64 size, struct device *dma_dev)
{
	return dpuscope_error_set(err, -ENOMEM,
				  "not enough low memory for %llu bytes for %s, whose addresses have %d bits: use a smaller size, or an IOMMU",
				  size, dev_name(dma_dev), fls64(dma_get_mask(dma_dev)));
}

struct dpuscope_buffer *dpuscope_buffer_create(struct device *dma_dev, u64 size, int node,
					       bool strict, struct dpuscope_error *err)
{
	gfp_t zone = zone_for(dma_dev);
	struct dpuscope_buffer *buf;
	u64 start_ns;
	int ret;

	ret = dpuscope_buffer_check_size(size, 0, err);
	if (ret)
		return ERR_PTR(ret);
	if (strict && size > dpuscope_memory_spare_on(node))
		return ERR_PTR(no_pages(err, -ENOMEM, size, node));
	if (zone && size > low_spare_bytes(zone))
		return ERR_PTR(no_low_pages(err, size, dma_dev));
	start_ns = ktime_get_ns();
	buf = kzalloc(sizeof(*buf), GFP_KERNEL);
	if (!buf)
		return ERR_PTR(no_pages(err, -ENOMEM, size, NUMA_NO_NODE));
	buf->size = size;
	buf->mapped_bytes = PAGE_ALIGN(size + DPUSCOPE_GUARD_BYTES);
	buf->dma_dev = get_device(dma_dev);

	ret = fill(buf, node, zone | (strict ? __GFP_THISNODE : 0));
	if (ret) {
		no_pages(err, ret, size, strict ? node : NUMA_NO_NODE);
		if (ret == -ENOMEM && zone)
			no_low_pages(err, size, dma_dev);
		goto err_release;
	}
	buf->alloc_ns = ktime_get_ns() - start_ns;

	ret = dpuscope_buffer_map(buf, err);
	if (ret)
		goto err_release;
	return buf;

err_release:
	release(buf);
	return ERR_PTR(ret);
}
EXPORT_SYMBOL_GPL(dpuscope_buffer_create);

u64 dpuscope_buffer_destroy(struct dpuscope_buffer *buf)
{
	u64 start_ns = ktime_get_ns();
	u64 unmap_ns;

	dpuscope_buffer_unmap(buf);
	unmap_ns = ktime_get_ns() - start_ns;
	release(buf);
	return unmap_ns;
}
EXPORT_SYMBOL_GPL(dpuscope_buffer_destroy);

void dpuscope_buffer_abandon(struct dpuscope_buffer *buf)
{
	pr_err("%s could not be stopped: %llu bytes stay allocated until reboot\n",
	       buf->dma_dev ? dev_name(buf->dma_dev) : "a software device", buf->mapped_bytes);
}
EXPORT_SYMBOL_GPL(dpuscope_buffer_abandon);

int dpuscope_buffer_mmap(struct dpuscope_buffer *buf, struct vm_area_struct *vma)
{
	unsigned long limit = PAGE_ALIGN(buf->size) >> PAGE_SHIFT;
	unsigned long wanted = vma_pages(vma);
	unsigned long done, nr;
	int ret = 0;

	if (!(vma->vm_flags & VM_MAYSHARE) || vma->vm_pgoff > limit ||
	    wanted > limit - vma->vm_pgoff)
		return -EINVAL;

	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP | VM_MIXEDMAP);
	for (done = 0; done < wanted && !ret; done += PTRS_PER_PTE) {
		nr = min_t(unsigned long, wanted - done, PTRS_PER_PTE);
		ret = vm_insert_pages(vma, vma->vm_start + (done << PAGE_SHIFT),
				      buf->pages + vma->vm_pgoff + done, &nr);
		cond_resched();
	}
	return ret;
}
