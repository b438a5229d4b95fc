// SPDX-License-Identifier: GPL-2.0
/* Checks a request's memory against the machine and the caller's cgroup. */
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "common/reserve.h"
#include "memory.h"

/* With __GFP_NORETRY or __GFP_RETRY_MAYFAIL, these never wake the OOM killer. */
#define GFP_CHARGED	(GFP_KERNEL_ACCOUNT | __GFP_NOWARN)

/* A request leaves this much in its cgroup, or the caller's next page fault could kill it. */
#define CGROUP_HEADROOM	SZ_4M
/* An array of this size may come from the reserve, so that files can be read on a full host. */
#define SMALL_BYTES	SZ_1M

static atomic64_t promised_bytes;

static u64 machine_bytes(void)
{
	return dpuscope_beyond_reserve((u64)si_mem_available() << PAGE_SHIFT,
				       (u64)totalram_pages() << PAGE_SHIFT);
}

static u64 spare_after(u64 promised)
{
	u64 bytes = machine_bytes();

	return bytes - min(bytes, promised);
}

u64 dpuscope_memory_spare(void)
{
	return spare_after(atomic64_read(&promised_bytes));
}

u64 dpuscope_memory_spare_on(int node)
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
	return dpuscope_beyond_reserve((u64)max(available, 0L) << PAGE_SHIFT, total << PAGE_SHIFT);
}

/* The lowest limit of the caller's cgroups, and the least that is unused below one, in pages. */
struct cgroup_room {
	unsigned long limit;
	unsigned long unused;
};

static struct cgroup_room read_cgroups(void)
{
	struct cgroup_room room = { ULONG_MAX, ULONG_MAX };
#ifdef CONFIG_MEMCG
	struct mem_cgroup *memcg;
	unsigned long limit, used;

	if (mem_cgroup_disabled())
		return room;
	rcu_read_lock();
	for (memcg = mem_cgroup_from_task(current); memcg; memcg = parent_mem_cgroup(memcg)) {
		limit = READ_ONCE(memcg->memory.max);
		used = page_counter_read(&memcg->memory);
		room.limit = min(room.limit, limit);
		room.unused = min(room.unused, limit - min(limit, used));
	}
	rcu_read_unlock();
#endif
	return room;
}

/*
 * A cgroup's usage includes its page cache, and a module cannot read how much of that could be
 * reclaimed. So this charges up to @wanted pages for a moment, and returns how many it got.
 */
static unsigned long try_charge(unsigned long wanted)
{
	unsigned int order = get_order(SZ_2M);
	struct page *page, *next;
	unsigned long got = 0;
	LIST_HEAD(pages);

	while (got < wanted && !fatal_signal_pending(current) && machine_bytes()) {
		order = min_t(unsigned int, order, ilog2(wanted - got));
		page = alloc_pages(GFP_CHARGED | __GFP_COMP |
				   (order ? __GFP_NORETRY : __GFP_RETRY_MAYFAIL), order);
		if (page) {
			list_add(&page->lru, &pages);
			got += 1UL << order;
		} else if (!order--) {
			break;
		}
		cond_resched();
	}
	list_for_each_entry_safe(page, next, &pages, lru) {
		list_del(&page->lru);
		__free_pages(page, compound_order(page));
		cond_resched();
	}
	return got;
}

static int check_cgroup(u64 bytes, u64 reused, struct dpuscope_error *err)
{
	u64 whole = PFN_UP(bytes + CGROUP_HEADROOM), more = whole - min(whole, PFN_DOWN(reused));
	struct cgroup_room room = read_cgroups();
	u64 whole_mib = DIV_ROUND_UP(bytes + CGROUP_HEADROOM, SZ_1M);
	u64 limit_mib = room.limit / (SZ_1M / PAGE_SIZE), got;

	if (whole > room.limit)
		return dpuscope_error_set(err, -ENOMEM,
					  "needs %llu MiB of memory, and the caller's cgroup is limited to %llu MiB",
					  whole_mib, limit_mib);
	got = more <= room.unused ? more : try_charge(more);
	if (got == more)
		return 0;
	if (fatal_signal_pending(current))
		return dpuscope_error_set(err, -EINTR, "needs memory, and its caller was killed");
	return dpuscope_error_set(err, -ENOMEM,
				  "needs %llu MiB of memory, and the caller's cgroup can spare %llu of its %llu MiB",
				  whole_mib, ((got << PAGE_SHIFT) + reused) / SZ_1M, limit_mib);
}

static int check(u64 bytes, u64 reused, u64 spare, struct dpuscope_error *err)
{
	if (bytes > spare + reused)
		return dpuscope_error_set(err, -ENOMEM,
					  "needs %llu MiB of memory, and the host can spare %llu MiB",
					  DIV_ROUND_UP(bytes, SZ_1M), (spare + reused) / SZ_1M);
	return check_cgroup(bytes, reused, err);
}

int dpuscope_memory_check(u64 bytes, u64 reused, struct dpuscope_error *err)
{
	return check(bytes, reused, dpuscope_memory_spare(), err);
}

int dpuscope_memory_promise(u64 bytes, struct dpuscope_error *err)
{
	s64 promised = atomic64_read(&promised_bytes);
	int ret;

	/* If another request has made a promise during the check, the check is out of date. */
	do
		ret = check(bytes, 0, spare_after(promised), err);
	while (!ret && !atomic64_try_cmpxchg(&promised_bytes, &promised, promised + bytes));
	return ret;
}

void dpuscope_memory_settle(u64 bytes)
{
	atomic64_sub(bytes, &promised_bytes);
}

bool dpuscope_memory_remains(u64 bytes)
{
	return bytes <= SMALL_BYTES || bytes <= machine_bytes();
}
EXPORT_SYMBOL_GPL(dpuscope_memory_remains);

void *dpuscope_memory_alloc(size_t n, size_t size, int node)
{
	size_t bytes = array_size(n, size);

	if (bytes > INT_MAX || !dpuscope_memory_remains(bytes))
		return NULL;
	return kvzalloc_node(bytes, GFP_CHARGED | __GFP_RETRY_MAYFAIL, node);
}
EXPORT_SYMBOL_GPL(dpuscope_memory_alloc);
