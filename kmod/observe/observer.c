// SPDX-License-Identifier: GPL-2.0
/* Turns each device's observer on and off, keeps its counts, and offers them as counters. */
#include <linux/pci.h>
#include <linux/percpu.h>
#include <linux/rculist.h>

#include "counter.h"
#include "watch.h"

/* The probes are attached while the list is not empty. */
static DEFINE_MUTEX(observers_lock);
static LIST_HEAD(observers);

int dpuscope_observer_init(struct dpuscope_observer *observer, struct dpuscope_device *dev)
{
	observer->dev = dev;
	observer->function = &dev->pdev->dev;
	observer->counts = alloc_percpu(struct dpuscope_mappings);
	return observer->counts ? 0 : -ENOMEM;
}

struct dpuscope_observer *dpuscope_observer_find(const struct device *function)
{
	struct dpuscope_observer *observer;

	list_for_each_entry_rcu(observer, &observers, entry)
		if (observer->function == function)
			return observer;
	return NULL;
}

static void tally(struct dpuscope_tally __percpu *to, u64 bytes)
{
	this_cpu_inc(to->count);
	this_cpu_add(to->bytes, bytes);
}

void dpuscope_observer_count(struct dpuscope_observer *observer, enum dma_data_direction dir,
			     u64 bytes)
{
	struct dpuscope_mappings __percpu *counts = observer->counts;
	u32 direction = dir == DMA_FROM_DEVICE ? DPUSCOPE_TO_HOST :
			dir == DMA_TO_DEVICE ? DPUSCOPE_TO_DPU : DPUSCOPE_BOTH;

	tally(&counts->totals[direction], bytes);
	tally(&counts->buckets[direction][dpuscope_bucket_of(bytes)], bytes);
	if (!dpuscope_processes_count_mapping(&observer->dev->watch->processes, direction, bytes))
		tally(&counts->unowned[direction], bytes);
}

void dpuscope_observer_sum(const struct dpuscope_tally __percpu *first, unsigned int nr,
			   struct dpuscope_tally *sums)
{
	const struct dpuscope_tally *share;
	unsigned int cpu, i;

	memset(sums, 0, nr * sizeof(*sums));
	for_each_possible_cpu(cpu) {
		share = per_cpu_ptr(first, cpu);
		for (i = 0; i < nr; i++) {
			sums[i].count += READ_ONCE(share[i].count);
			sums[i].bytes += READ_ONCE(share[i].bytes);
		}
	}
}

static int turn_on(struct dpuscope_observer *observer, struct dpuscope_error *err)
{
	int ret;

	if (observer->unbound)
		return dpuscope_error_set(err, -ENODEV, "%s was unbound",
					  dpuscope_device_name(observer->dev));
	if (dpuscope_processes_reserve(&observer->dev->watch->processes))
		return dpuscope_error_set(err, -ENOMEM, "not enough memory for the observer");
	ret = list_empty(&observers) ? dpuscope_probes_attach(err) : 0;
	if (!ret)
		list_add_tail_rcu(&observer->entry, &observers);
	return ret;
}

static void turn_off(struct dpuscope_observer *observer)
{
	list_del_rcu(&observer->entry);
	if (list_empty(&observers))
		dpuscope_probes_detach();
	else
		synchronize_rcu();
}

int dpuscope_observer_hold(struct dpuscope_device *dev, struct dpuscope_error *err)
{
	struct dpuscope_observer *observer = &dev->watch->observer;
	int ret;

	mutex_lock(&observers_lock);
	ret = observer->holds ? 0 : turn_on(observer, err);
	if (!ret)
		WRITE_ONCE(observer->holds, observer->holds + 1);
	mutex_unlock(&observers_lock);
	return ret;
}

void dpuscope_observer_release(struct dpuscope_device *dev)
{
	struct dpuscope_observer *observer = &dev->watch->observer;

	mutex_lock(&observers_lock);
	if (!observer->unbound) {
		WRITE_ONCE(observer->holds, observer->holds - 1);
		if (!observer->holds)
			turn_off(observer);
	}
	mutex_unlock(&observers_lock);
}

void dpuscope_observer_unbind(struct dpuscope_device *dev)
{
	struct dpuscope_observer *observer = &dev->watch->observer;

	mutex_lock(&observers_lock);
	if (observer->holds)
		turn_off(observer);
	WRITE_ONCE(observer->holds, 0);
	observer->unbound = true;
	mutex_unlock(&observers_lock);
}

bool dpuscope_observer_is_on(const struct dpuscope_device *dev)
{
	return READ_ONCE(dev->watch->observer.holds);
}

static void source_open(struct dpuscope_reader *reader)
{
	if (!dpuscope_probes_method())
		return;
	dpuscope_reader_add_traffic(reader, "mapped_bytes_to_host", "mapped_bytes_to_dpu",
				    "maps_to_host", "maps_to_dpu");
	dpuscope_reader_add(reader, "mapped_bytes_both", DPUSCOPE_UNIT_BYTES, 0);
	dpuscope_reader_add(reader, "maps_both", DPUSCOPE_UNIT_COUNT, 0);
}

static int source_start(struct dpuscope_reader *reader, struct dpuscope_error *err)
{
	return dpuscope_observer_hold(reader->dev, err);
}

static int source_read(struct dpuscope_reader *reader)
{
	struct dpuscope_tally sums[DPUSCOPE_NR_MAP_DIRECTIONS];

	if (!dpuscope_observer_is_on(reader->dev))
		return -ENODATA;
	dpuscope_observer_sum(reader->dev->watch->observer.counts->totals, ARRAY_SIZE(sums), sums);
	reader->values[0] = sums[DPUSCOPE_TO_HOST].bytes;
	reader->values[1] = sums[DPUSCOPE_TO_DPU].bytes;
	reader->values[2] = sums[DPUSCOPE_TO_HOST].count;
	reader->values[3] = sums[DPUSCOPE_TO_DPU].count;
	reader->values[4] = sums[DPUSCOPE_BOTH].bytes;
	reader->values[5] = sums[DPUSCOPE_BOTH].count;
	return 0;
}

static void source_close(struct dpuscope_reader *reader)
{
	if (reader->started)
		dpuscope_observer_release(reader->dev);
}

const struct dpuscope_source dpuscope_observer_source = {
	.open = source_open,
	.start = source_start,
	.read = source_read,
	.close = source_close,
};
