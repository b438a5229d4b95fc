// SPDX-License-Identifier: GPL-2.0
/* Reports DMA mappings to the observer, from the dma tracepoints or else from kprobes. */
#include <linux/dma-mapping.h>
#include <linux/kprobes.h>
#include <linux/ptrace.h>
#include <linux/scatterlist.h>
#include <linux/tracepoint.h>

#include "compat/dma.h"
#include "observer.h"

#define HAVE_KPROBES \
	(IS_ENABLED(CONFIG_KPROBES) && IS_ENABLED(CONFIG_HAVE_FUNCTION_ARG_ACCESS_API))

static void count_range(const struct device *function, size_t size, enum dma_data_direction dir)
{
	struct dpuscope_observer *observer;

	rcu_read_lock();
	observer = dpuscope_observer_find(function);
	if (observer)
		dpuscope_observer_count(observer, dir, size);
	rcu_read_unlock();
}

/* A scatter list counts as one mapping of its total length. */
static void count_list(const struct device *function, struct scatterlist *sg, int nents,
		       enum dma_data_direction dir)
{
	struct dpuscope_observer *observer;
	u64 bytes = 0;

	rcu_read_lock();
	observer = dpuscope_observer_find(function);
	if (observer) {
		for (; sg && nents > 0; sg = --nents ? sg_next(sg) : NULL)
			bytes += sg->length;
		dpuscope_observer_count(observer, dir, bytes);
	}
	rcu_read_unlock();
}

static void on_map_range(void *unused, struct device *dev, phys_addr_t phys, dma_addr_t addr,
			 size_t size, enum dma_data_direction dir, unsigned long attrs)
{
	if (addr != DMA_MAPPING_ERROR)
		count_range(dev, size, dir);
}

static void on_map_list(void *unused, struct device *dev, struct scatterlist *sg, int nents,
			int mapped, enum dma_data_direction dir, unsigned long attrs)
{
	count_list(dev, sg, nents, dir);
}

enum { EVENT_SG, EVENT_PAGE, EVENT_RESOURCE, EVENT_PHYS, NR_EVENTS };

/* Unexported, so found by name. dma_map_phys replaces dma_map_page and dma_map_resource. */
static struct event {
	const char *name;
	void *handler;
	struct tracepoint *point;
	bool attached;
} events[NR_EVENTS] = {
	[EVENT_SG]		= { "dma_map_sg", on_map_list },
	[EVENT_PAGE]		= { "dma_map_page", on_map_range },
	[EVENT_RESOURCE]	= { "dma_map_resource", on_map_range },
	[EVENT_PHYS]		= { "dma_map_phys", on_map_range },
};

enum shape { SHAPE_RANGE, SHAPE_LIST, SHAPE_TABLE };

/* A mapping function that can take a kprobe. Its first argument is the device. */
struct entry {
	const char *name;
	bool exists;	/* this kernel has the function out of line */
	bool untraced;	/* no tracepoint covers it */
	enum shape shape;
	u8 what;	/* which argument is the size, table, or list (then its length) */
	u8 dir;		/* which argument is the direction */
	struct kprobe kprobe;
	bool attached;	/* @kprobe is registered */
};

static struct entry entries[] = {
	{ "dma_map_page_attrs", true, false, SHAPE_RANGE, 3, 4 },
	{ "dma_map_resource", true, false, SHAPE_RANGE, 2, 3 },
	{ "dma_map_sg_attrs", true, false, SHAPE_LIST, 1, 3 },
	{ "dma_map_sgtable", DPUSCOPE_DMA_SGTABLE_CALLED, false, SHAPE_TABLE, 1, 2 },
	{ "dma_iova_link", DPUSCOPE_DMA_IOVA_CALLED, true, SHAPE_RANGE, 4, 5 },
};

static unsigned long argument(struct pt_regs *regs, unsigned int n)
{
#ifdef CONFIG_HAVE_FUNCTION_ARG_ACCESS_API
	return regs_get_kernel_argument(regs, n);
#else
	return 0;
#endif
}

static int on_entry(struct kprobe *kprobe, struct pt_regs *regs)
{
	const struct entry *entry = container_of(kprobe, struct entry, kprobe);
	const struct device *function = (void *)argument(regs, 0);
	enum dma_data_direction dir = argument(regs, entry->dir);
	unsigned long what = argument(regs, entry->what);
	const struct sg_table *table = (void *)what;

	if (entry->shape == SHAPE_RANGE)
		count_range(function, what, dir);
	else if (entry->shape == SHAPE_LIST)
		count_list(function, (void *)what, argument(regs, entry->what + 1), dir);
	else
		count_list(function, table->sgl, table->orig_nents, dir);
	return 0;
}

static void note_tracepoint(struct tracepoint *point, void *unused)
{
	struct event *event;

	for (event = events; event < events + NR_EVENTS; event++)
		if (!strcmp(point->name, event->name))
			event->point = point;
}

static bool traced(void)
{
	return IS_ENABLED(CONFIG_TRACEPOINTS) && events[EVENT_SG].point &&
	       (events[EVENT_PAGE].point || events[EVENT_PHYS].point);
}

void __init dpuscope_probes_init(void)
{
	if (IS_ENABLED(CONFIG_TRACEPOINTS))
		for_each_kernel_tracepoint(note_tracepoint, NULL);
	if (events[EVENT_PHYS].point) {
		events[EVENT_PAGE].point = NULL;
		events[EVENT_RESOURCE].point = NULL;
	}
}

/* A method counts only if it sees every mapping, since partial counts would be misleading. */
const char *dpuscope_probes_method(void)
{
	if (!DPUSCOPE_DMA_ARGUMENTS_KNOWN)
		return NULL;
	if (traced())
		return HAVE_KPROBES || !DPUSCOPE_DMA_IOVA_CALLED ? "tracepoints" : NULL;
	return HAVE_KPROBES && !DPUSCOPE_DMA_PHYS_CALLED ? "kprobes" : NULL;
}

static int attach_events(struct dpuscope_error *err)
{
	struct event *event;
	int ret;

	for (event = events; traced() && event < events + NR_EVENTS; event++) {
		if (!event->point)
			continue;
		ret = tracepoint_probe_register(event->point, event->handler, NULL);
		if (ret)
			return dpuscope_error_set(err, ret,
						  "the observer cannot attach to dma:%s: %pe",
						  event->name, ERR_PTR(ret));
		event->attached = true;
	}
	return 0;
}

static int attach_entries(struct dpuscope_error *err)
{
	struct entry *entry;
	int ret;

	for (entry = entries; entry < entries + ARRAY_SIZE(entries); entry++) {
		if (!entry->exists || (traced() && !entry->untraced))
			continue;
		entry->kprobe = (struct kprobe){ .symbol_name = entry->name };
		entry->kprobe.pre_handler = on_entry;
		ret = register_kprobe(&entry->kprobe);
		if (ret)
			return dpuscope_error_set(err, -EOPNOTSUPP,
						  "the observer is unavailable: cannot put a kprobe on %s: %pe",
						  entry->name, ERR_PTR(ret));
		entry->attached = true;
	}
	return 0;
}

int dpuscope_probes_attach(struct dpuscope_error *err)
{
	int ret;

	if (!DPUSCOPE_DMA_ARGUMENTS_KNOWN)
		return dpuscope_error_set(err, -EOPNOTSUPP,
					  "the observer is unavailable: this kernel's DMA API has arguments that it does not know; try a newer dpuscope");
	if (!dpuscope_probes_method())
		return dpuscope_error_set(err, -EOPNOTSUPP,
					  "the observer is unavailable: this kernel needs CONFIG_KPROBES and CONFIG_EVENT_TRACING");
	ret = attach_events(err) ?: attach_entries(err);
	if (ret)
		dpuscope_probes_detach();
	return ret;
}

void dpuscope_probes_detach(void)
{
	struct kprobe *kprobes[ARRAY_SIZE(entries)];
	struct event *event;
	struct entry *entry;
	int nr = 0;

	for (event = events; traced() && event < events + NR_EVENTS; event++) {
		if (event->attached)
			tracepoint_probe_unregister(event->point, event->handler, NULL);
		event->attached = false;
	}
	for (entry = entries; entry < entries + ARRAY_SIZE(entries); entry++) {
		if (entry->attached)
			kprobes[nr++] = &entry->kprobe;
		entry->attached = false;
	}
	unregister_kprobes(kprobes, nr);
	if (traced())
		tracepoint_synchronize_unregister();
}

unsigned long dpuscope_probes_missed(void)
{
	unsigned long missed = 0;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(entries); i++)
		missed += READ_ONCE(entries[i].kprobe.nmissed);
	return missed;
}
