// SPDX-License-Identifier: GPL-2.0
/*
 * The perf PMU dpuscopeN, which counts a device's job totals. Unregistering a PMU does not revoke
 * its events, so each PMU stays until the module is unloaded, and open events prevent that.
 */
#include <linux/cpu.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/slab.h>

#include "abi.h"
#include "observe/counter.h"

struct device_pmu {
	struct pmu pmu;
	char name[sizeof("dpuscope4294967295")];
	raw_spinlock_t totals_lock;	/* protects dev and earlier; disables interrupts */
	struct dpuscope_device *dev;	/* NULL while unbound */
	struct dpuscope_totals earlier;	/* the totals of earlier bindings */
};

static struct device_pmu *pmus[DPUSCOPE_MAX_DEVICES];
/* The totals are the whole machine's, so all events go to one CPU. */
static unsigned int event_cpu;
static int hotplug_state;

static u64 read_total(struct perf_event *event)
{
	struct device_pmu *pmu = container_of(event->pmu, struct device_pmu, pmu);
	struct dpuscope_totals totals = {};
	unsigned long flags;

	raw_spin_lock_irqsave(&pmu->totals_lock, flags);
	if (pmu->dev)
		dpuscope_device_totals(pmu->dev, &totals);
	dpuscope_totals_add(&totals, &pmu->earlier, 1);
	raw_spin_unlock_irqrestore(&pmu->totals_lock, flags);
	return dpuscope_engine_counter_value(&totals, event->attr.config);
}

static int event_init(struct perf_event *event)
{
	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (is_sampling_event(event) || event->cpu < 0 || event->attach_state & PERF_ATTACH_TASK)
		return -EINVAL;
	if (!event->attr.config || event->attr.config > DPUSCOPE_NR_TOTALS)
		return -EINVAL;
	event->cpu = READ_ONCE(event_cpu);
	return 0;
}

static void event_read(struct perf_event *event)
{
	u64 total;

	/* BPF can read an event from an NMI, which may have interrupted the lock's holder. */
	if (in_nmi() || (event->hw.state & PERF_HES_STOPPED))
		return;
	total = read_total(event);
	local64_add(total - local64_xchg(&event->hw.prev_count, total), &event->count);
}

/* hw.config is set if the event stopped only to change CPUs. It then keeps counting the gap. */
static void event_start(struct perf_event *event, int flags)
{
	if (!event->hw.config)
		local64_set(&event->hw.prev_count, read_total(event));
	event->hw.state = 0;
}

static void event_stop(struct perf_event *event, int flags)
{
	event_read(event);
	event->hw.config = event->cpu != READ_ONCE(event_cpu);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int event_add(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	if (flags & PERF_EF_START)
		event_start(event, flags);
	return 0;
}

static ssize_t cpumask_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", READ_ONCE(event_cpu));
}
static DEVICE_ATTR_RO(cpumask);

PMU_FORMAT_ATTR(event, "config:0-7");

PMU_EVENT_ATTR_STRING(bytes_to_host, event_bytes_to_host, "event=0x1");
PMU_EVENT_ATTR_STRING(bytes_to_dpu, event_bytes_to_dpu, "event=0x2");
PMU_EVENT_ATTR_STRING(ops_to_host, event_ops_to_host, "event=0x3");
PMU_EVENT_ATTR_STRING(ops_to_dpu, event_ops_to_dpu, "event=0x4");
PMU_EVENT_ATTR_STRING(errors, event_errors, "event=0x5");
PMU_EVENT_ATTR_STRING(busy_ns, event_busy_ns, "event=0x6");

static struct attribute *top_attrs[] = { &dev_attr_cpumask.attr, NULL };
static struct attribute *format_attrs[] = { &format_attr_event.attr, NULL };
static struct attribute *event_attrs[] = {
	&event_bytes_to_host.attr.attr,
	&event_bytes_to_dpu.attr.attr,
	&event_ops_to_host.attr.attr,
	&event_ops_to_dpu.attr.attr,
	&event_errors.attr.attr,
	&event_busy_ns.attr.attr,
	NULL
};

static const struct attribute_group top_group = { .attrs = top_attrs };
static const struct attribute_group format_group = { .name = "format", .attrs = format_attrs };
static const struct attribute_group event_group = { .name = "events", .attrs = event_attrs };
static const struct attribute_group *groups[] = { &top_group, &format_group, &event_group, NULL };

static int create(u32 index)
{
	struct device_pmu *pmu = kzalloc(sizeof(*pmu), GFP_KERNEL);
	int ret;

	if (!pmu)
		return -ENOMEM;
	raw_spin_lock_init(&pmu->totals_lock);
	snprintf(pmu->name, sizeof(pmu->name), "dpuscope%u", index);
	pmu->pmu = (struct pmu){
		.module = THIS_MODULE,
		.attr_groups = groups,
		.capabilities = PERF_PMU_CAP_NO_INTERRUPT | PERF_PMU_CAP_NO_EXCLUDE,
		.task_ctx_nr = perf_invalid_context,
		.event_init = event_init,
		.add = event_add,
		.del = event_stop,
		.start = event_start,
		.stop = event_stop,
		.read = event_read,
	};
	ret = perf_pmu_register(&pmu->pmu, pmu->name, -1);
	if (ret) {
		kfree(pmu);
		return ret;
	}
	/* Pairs with the acquire in cpu_going(). */
	smp_store_release(&pmus[index], pmu);
	return 0;
}

static int pmu_add(struct dpuscope_device *dev)
{
	int ret = pmus[dev->index] ? 0 : create(dev->index);
	struct device_pmu *pmu = pmus[dev->index];

	if (ret)
		return ret;
	raw_spin_lock_irq(&pmu->totals_lock);
	pmu->dev = dev;
	raw_spin_unlock_irq(&pmu->totals_lock);
	return 0;
}

static void pmu_remove(struct dpuscope_device *dev)
{
	struct device_pmu *pmu = pmus[dev->index];
	struct dpuscope_totals totals;

	raw_spin_lock_irq(&pmu->totals_lock);
	dpuscope_device_totals(dev, &totals);
	dpuscope_totals_add(&pmu->earlier, &totals, 1);
	pmu->dev = NULL;
	raw_spin_unlock_irq(&pmu->totals_lock);
}

const struct dpuscope_interface dpuscope_pmu_interface = {
	.add = pmu_add,
	.remove = pmu_remove,
};

static int cpu_going(unsigned int cpu)
{
	unsigned int target = cpumask_any_but(cpu_online_mask, cpu), i;
	struct device_pmu *pmu;

	if (cpu != event_cpu || target >= nr_cpu_ids)
		return 0;
	WRITE_ONCE(event_cpu, target);
	for (i = 0; i < DPUSCOPE_MAX_DEVICES; i++) {
		/* Pairs with the release in create(). */
		pmu = smp_load_acquire(&pmus[i]);
		if (pmu)
			perf_pmu_migrate_context(&pmu->pmu, cpu, target);
	}
	return 0;
}

int __init dpuscope_pmu_init(void)
{
	cpus_read_lock();
	event_cpu = cpumask_first(cpu_online_mask);
	hotplug_state = cpuhp_setup_state_nocalls_cpuslocked(CPUHP_AP_ONLINE_DYN,
							     "perf/dpuscope:online", NULL,
							     cpu_going);
	cpus_read_unlock();
	return min(hotplug_state, 0);
}

void dpuscope_pmu_exit(void)
{
	unsigned int i;

	cpuhp_remove_state_nocalls(hotplug_state);
	for (i = 0; i < DPUSCOPE_MAX_DEVICES; i++) {
		if (pmus[i])
			perf_pmu_unregister(&pmus[i]->pmu);
		kfree(pmus[i]);
	}
}
