// SPDX-License-Identifier: GPL-2.0
/* Fills the sampler's free counters with those that see other programs' traffic. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/record_counters.h"
#include "host/module.h"

static bool is_chosen(const struct sampler_settings *settings, const char *name)
{
	for (size_t i = 0; i < settings->nr_counters; i++)
		if (!strcmp(settings->counters[i].name, name))
			return true;
	return false;
}

/* Returns the kinds of traffic that no chosen counter with this meaning sees. */
static unsigned int find_unseen(const struct sampler_settings *settings,
				const struct counters *counters, const struct traffic *traffic,
				uint32_t meaning)
{
	unsigned int unseen = traffic->carried;

	for (const struct counter *c = counters->items; c < counters->items + counters->nr; c++)
		if (c->meaning == meaning && is_chosen(settings, c->name))
			unseen &= ~traffic_seen_by(traffic, c->name);
	return unseen;
}

/* Returns false, and writes the reason to @why, if the sampler would refuse the counter. */
static bool can_sample(const struct counter *counter, uint64_t period_us, char *why, size_t size)
{
	if (*counter->unknown)
		snprintf(why, size, "%s cannot be read: %s", counter->name, counter->unknown);
	else if (counter->min_period_us > period_us)
		snprintf(why, size, "%s needs a --period of at least %s", counter->name,
			 units_time(counter->min_period_us * NSEC_PER_USEC).text);
	else
		return true;
	return false;
}

/* The module reads one port and one netdev of a function. */
static bool has_several(const struct traffic *traffic)
{
	for (size_t i = 0; i < traffic->nr_meters; i++)
		for (size_t before = 0; before < i; before++)
			if (traffic->meters[before].source == traffic->meters[i].source)
				return true;
	return false;
}

void record_complete_counters(struct sampler_settings *settings, uint64_t period_us,
			      const struct counters *counters, const struct traffic *traffic,
			      char *unseen, size_t size)
{
	char why[2 * TRAFFIC_REASON_LEN] = "the module has no counter for it";
	unsigned int kinds;

	for (int bytes = 1; bytes >= 0; bytes--) {
		for (size_t i = 0; i < counters->nr; i++) {
			const struct counter *c = &counters->items[i];
			bool is_bytes = c->meaning <= DPUSCOPE_MEANS_BYTES_TO_DPU;

			if (!c->meaning || is_bytes != bytes)
				continue;
			kinds = find_unseen(settings, counters, traffic, c->meaning);
			if (kinds & traffic_seen_by(traffic, c->name) &&
			    can_sample(c, period_us, why, bytes ? sizeof(why) : 0))
				sampler_add_named(settings, c->name);
		}
	}
	kinds = find_unseen(settings, counters, traffic, DPUSCOPE_MEANS_BYTES_TO_HOST);
	if (*traffic->blind)
		snprintf(unseen, size, "some traffic is unknown: %s", traffic->blind);
	else if (kinds)
		snprintf(unseen, size, "%s traffic is unknown: %s", traffic_kinds_name(kinds), why);
	else if (has_several(traffic))
		snprintf(unseen, size,
			 "some traffic is unknown: the sampler reads one port and one netdev, and the function has more; top and stat add them up");
	else
		*unseen = '\0';
}

/* The zeros of the engine's counters could be taken to mean that the device was idle. */
static void explain_engine(const struct sampler_settings *settings, const struct traffic *traffic)
{
	if (!traffic->carried || !settings->nr_counters ||
	    traffic_seen_by(traffic, settings->counters[0].name) != TRAFFIC_JOBS)
		return;
	error_note("the engine's counters, such as %s, see only dpuscope's own jobs",
		   settings->counters[0].name);
}

static int complete(struct sampler_settings *settings, const struct sampler_settings *current,
		    const char *bdf)
{
	struct counters counters = {};
	struct traffic traffic = {};
	char unseen[ERROR_TEXT_LEN];
	struct traffic_map map;
	int err;

	err = traffic_map_read(&map) ?: traffic_read(&traffic, &map, bdf, TRAFFIC_NR_FIGURES) ?:
	      counters_read(&counters, bdf);
	if (!err) {
		memcpy(settings->counters, current->counters, sizeof(settings->counters));
		settings->nr_counters = current->nr_counters;
		record_complete_counters(settings, settings->period_us ?: current->period_us,
					 &counters, &traffic, unseen, sizeof(unseen));
		explain_engine(settings, &traffic);
		if (*unseen)
			error_note("warning: %s", unseen);
	}
	free(counters.items);
	free(traffic.meters);
	free(map.members);
	return err;
}

/*
 * A sampler that is running starts again after the recording, and may then choose RDMA counters,
 * so for it the module stays. A module that cannot be loaded costs only its own counters.
 */
static int load_rdma_counters(struct binding *binding, bool is_running)
{
	const char *module = engine_find(ENGINE_RDMA)->module;
	int err = is_running ? module_load(module) : binding_add_module(binding, module);

	if (err >= 0 || err == -EINTR)
		return err < 0 ? err : 0;
	error_prefix(0, "warning: there are no RDMA counters");
	error_print();
	return 0;
}

int record_prepare_counters(struct sampler_settings *settings, struct binding *binding)
{
	const char *bdf = binding->info.bdf.text;
	struct sampler_settings current;
	bool is_running = false;
	int err;

	/* The defaults are read first, so that the module does not change the first four. */
	err = sampler_get_defaults(bdf, &current, &is_running);
	if (!err && device_has_rdma(bdf))
		err = load_rdma_counters(binding, is_running);
	if (err || settings->nr_counters || !current.nr_counters)
		return err;
	return complete(settings, &current, bdf);
}
