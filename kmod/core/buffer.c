// SPDX-License-Identifier: GPL-2.0
/* Allocates and frees a buffer's pages, and maps them into a process. */
#include <linux/dma-mapping.h>
#include <linux/ktime.h>
#include <linux/mm.h>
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

/* The pages cannot be reclaimed, so the rest of the machine must keep some. */
static u64 beyond_reserve(u64 available_pages, u64 total_pages)
{
	u64 reserve = clamp_t(u64, (total_pages << PAGE_SHIFT) / 32, SZ_64M, SZ_4G);
	u64 available = available_pages << PAGE_SHIFT;

	return available > reserve ? available - reserve : 0;
}

static u64 spare_bytes(void)
{
	return beyond_reserve(si_mem_available(), totalram_pages());
}

/* Each node keeps a reserve too, because other tasks may be unable to use any other node. */
static u64 node_spare_bytes(int node)
{
	struct pglist_data *data = NODE_DATA(node);
	long available = atomic_long_read(&data->vm_stat[NR_INACTIVE_FILE]) +
			 atomic_long_read(&data->vm_stat[NR_ACTIVE_FILE]);
	u64 total = 0;
	int i;

	for (i = 0; i < MAX_NR_ZONES; i++) {
		available += zone_page_state(&data->node_zones[i], NR_FREE_PAGES);
		total += zone_managed_pages(&data->node_zones[i]);
	}
	return beyond_reserve(max(available, 0L), total);
}

int dpuscope_buffer_check_size(u64 size, u64 reused, struct dpuscope_error *err)
{
	u64 spare = spare_bytes() + reused;

	if (!size)
		return dpuscope_error_set(err, -EINVAL, "a buffer needs at least 1 byte");
	if (size > DPUSCOPE_MAX_SIZE)
		return dpuscope_error_set(err, -ENOMEM,
					  "a buffer of %llu bytes is past the limit of %llu TiB",
					  size, DPUSCOPE_MAX_SIZE >> 40);
	if (size > spare)
		return dpuscope_error_set(err, -ENOMEM,
					  "a buffer of %llu bytes is more than the %llu MiB of memory that the host can spare",
					  size, spare >> 20);
	/* kvcalloc() gives the array of pages at most INT_MAX bytes. */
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
	buf->pages = kvcalloc(wanted, sizeof(*buf->pages), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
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
		if (!spare_bytes())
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
	u64 start_ns = ktime_get_ns();
	gfp_t zone = zone_for(dma_dev);
	struct dpuscope_buffer *buf;
	int ret;

	ret = dpuscope_buffer_check_size(size, 0, err);
	if (ret)
		return ERR_PTR(ret);
	if (strict && size > node_spare_bytes(node))
		return ERR_PTR(no_pages(err, -ENOMEM, size, node));
	if (zone && size > low_spare_bytes(zone))
		return ERR_PTR(no_low_pages(err, size, dma_dev));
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
