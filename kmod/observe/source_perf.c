// SPDX-License-Identifier: GPL-2.0
/* The counter source for a perf event, summed over CPUs. */
#include <linux/cpumask.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/slab.h>

#include "counter.h"

/* Each reading interrupts every CPU that the event is on. */
#define PERF_PERIOD_US	1000

static void perf_open(struct dpuscope_reader *reader)
{
	reader->min_period_us = PERF_PERIOD_US;
}

#ifdef CONFIG_PERF_EVENTS

static void perf_close(struct dpuscope_reader *reader)
{
	struct perf_event **events = reader->priv;
	unsigned int cpu;

	for (cpu = 0; events && cpu < nr_cpu_ids; cpu++)
		if (events[cpu])
			perf_event_release_kernel(events[cpu]);
	kfree(events);
}

/* A CPU that goes offline switches its events off, and they stay off when it returns. */
static bool misses_counts(const struct perf_event *event)
{
	enum perf_event_state state = READ_ONCE(event->state);

	return state == PERF_EVENT_STATE_ERROR ||
	       (state == PERF_EVENT_STATE_OFF && cpu_online(READ_ONCE(event->cpu)));
}

static int perf_read(struct dpuscope_reader *reader)
{
	struct perf_event **events = reader->priv;
	u64 enabled_ns, running_ns;
	unsigned int cpu;

	reader->values[0] = 0;
	for (cpu = 0; cpu < nr_cpu_ids; cpu++) {
		if (!events[cpu])
			continue;
		reader->values[0] += perf_event_read_value(events[cpu], &enabled_ns, &running_ns);
		if (misses_counts(events[cpu]))
			return -EBUSY;
	}
	return 0;
}

static int add_event(struct perf_event **events, const struct dpuscope_counter_spec *spec,
		     unsigned int cpu, struct dpuscope_error *err)
{
	/* A pinned event is never multiplexed: it counts all the time, or fails. */
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = spec->perf_type,
		.config = spec->perf_config[0],
		.config1 = spec->perf_config[1],
		.config2 = spec->perf_config[2],
		.pinned = 1,
	};
	struct perf_event *event = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);

	if (IS_ERR(event))
		return dpuscope_error_set(err, PTR_ERR(event),
					  "counter %s: perf has no event of type %u and config %#llx on CPU %u (%pe): see perf list",
					  spec->name, attr.type, attr.config, cpu, event);
	/* The event would keep this module from being unloaded. */
	if (event->pmu->module == THIS_MODULE) {
		perf_event_release_kernel(event);
		return dpuscope_error_set(err, -EINVAL,
					  "counter %s is dpuscope's own: give its name, not its perf event",
					  spec->name);
	}
	/* An uncore PMU moves its events to one CPU of each package. Keep only one on that CPU. */
	if (events[event->cpu])
		perf_event_release_kernel(event);
	else
		events[event->cpu] = event;
	return 0;
}

static int choose_cpus(const struct dpuscope_counter_spec *spec, struct cpumask *cpus,
		       struct dpuscope_error *err)
{
	if (!spec->perf_cpus[0])
		cpumask_copy(cpus, cpu_online_mask);
	else if (cpulist_parse(spec->perf_cpus, cpus) || cpumask_empty(cpus) ||
		 !cpumask_subset(cpus, cpu_online_mask))
		return dpuscope_error_set(err, -EINVAL,
					  "counter %s: \"%s\" is not a list of online CPUs, which are %*pbl",
					  spec->name, spec->perf_cpus,
					  cpumask_pr_args(cpu_online_mask));
	return 0;
}

/* An uncore PMU that does not move its events would count the same traffic on every CPU. */
static int check_not_repeated(struct perf_event **events, const struct dpuscope_counter_spec *spec,
			      const struct cpumask *cpus, struct dpuscope_error *err)
{
	unsigned int cpu;

	if (spec->perf_cpus[0] || cpumask_weight(cpus) == 1)
		return 0;
	for_each_cpu(cpu, cpus)
		if (!events[cpu] || events[cpu]->pmu->task_ctx_nr != perf_invalid_context)
			return 0;
	return dpuscope_error_set(err, -EINVAL,
				  "counter %s would be counted once for each CPU: give cpus=, from its PMU's cpumask file",
				  spec->name);
}

int dpuscope_perf_open(struct dpuscope_reader *reader, const struct dpuscope_counter_spec *spec,
		       struct dpuscope_error *err)
{
	cpumask_var_t cpus;
	unsigned int cpu;
	int ret;

	reader->priv = kcalloc(nr_cpu_ids, sizeof(struct perf_event *), GFP_KERNEL);
	if (!reader->priv || !zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return dpuscope_error_set(err, -ENOMEM, "not enough memory for a perf event");
	dpuscope_reader_add(reader, spec->name, DPUSCOPE_UNIT_COUNT, 0);
	ret = choose_cpus(spec, cpus, err);
	for_each_cpu(cpu, cpus)
		ret = ret ?: add_event(reader->priv, spec, cpu, err);
	ret = ret ?: check_not_repeated(reader->priv, spec, cpus, err);
	free_cpumask_var(cpus);
	return ret;
}

const struct dpuscope_source dpuscope_perf_source = {
	.open = perf_open,
	.read = perf_read,
	.close = perf_close,
};

#else

int dpuscope_perf_open(struct dpuscope_reader *reader, const struct dpuscope_counter_spec *spec,
		       struct dpuscope_error *err)
{
	return dpuscope_error_set(err, -EOPNOTSUPP, "counter %s needs CONFIG_PERF_EVENTS",
				  spec->name);
}

const struct dpuscope_source dpuscope_perf_source = { .open = perf_open };

#endif
