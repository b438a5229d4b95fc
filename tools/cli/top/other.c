// SPDX-License-Identifier: GPL-2.0
/* Works out OTHER: what a device's own counters show beyond the rows of its processes. */
#include <stdarg.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli/top/top.h"

#define for_each_direction(i)	for (int i = TOP_BYTES_TO_HOST; i <= TOP_BYTES_TO_DPU; i++)

/* Keeps the first reason for which OTHER is unknown. */
static __printf(2, 3) void explain(struct top_device *device, const char *fmt, ...)
{
	va_list args;

	if (*device->unknown)
		return;
	va_start(args, fmt);
	vsnprintf(device->unknown, sizeof(device->unknown), fmt, args);
	va_end(args);
}

enum top_figure top_direction(const struct top *top, bool incoming)
{
	return incoming == top->on_dpu ? TOP_BYTES_TO_DPU : TOP_BYTES_TO_HOST;
}

/* Adds the change of one counter to @source, or makes that direction unknown. */
static int add_counter(struct top *top, struct top_device *device, struct top_source *source,
		       enum top_figure direction, const char *place,
		       const struct traffic_counter *counter)
{
	const char *trouble = counter->name ? counter->trouble : "is missing";
	const char *name = counter->name ?: "a byte counter";
	const struct top_figures *old = NULL;
	int err = 0;

	if (!trouble) {
		err = top_keep(top, &(struct top_figures){ { counter->total } }, "%s %s %s", name,
			       device->name, place);
		old = top_recall(top, "%s %s %s", name, device->name, place);
		if (!old)
			trouble = "has no earlier reading";
		else if (old->of[0] > counter->total)
			trouble = "was reset";
	}
	if (trouble) {
		source->has &= ~TOP_HAS(direction);
		explain(device, "%s of %s %s", name, place, trouble);
	} else {
		source->bytes[direction] += counter->total - old->of[0];
	}
	return err;
}

static int add_meter(struct top *top, struct top_device *device, const struct traffic_meter *meter)
{
	struct top_source *source = &device->sources[meter->source];

	/* A port that sees all of the device's traffic leaves the netdev nothing to add. */
	if (meter->source == TRAFFIC_NETDEV &&
	    !(meter->sees & ~device->sources[TRAFFIC_PORT].sees))
		return 0;
	if (!source->sees)
		*source = (struct top_source){
			.name = traffic_source_name(meter->source), .has = TOP_HAS_BYTES,
		};
	source->sees |= meter->sees;
	return add_counter(top, device, source, top_direction(top, true), meter->place,
			   &meter->counters[TRAFFIC_BYTES_IN]) ?:
	       add_counter(top, device, source, top_direction(top, false), meter->place,
			   &meter->counters[TRAFFIC_BYTES_OUT]);
}

static int read_network(struct top *top, struct top_device *device)
{
	struct traffic traffic;
	int err = traffic_read(&traffic, &top->map, device->name, TRAFFIC_BYTES_OUT + 1);

	device->is_blind = *traffic.blind;
	if (device->is_blind)
		explain(device, "%s", traffic.blind);
	for (size_t i = 0; !err && i < traffic.nr_meters; i++)
		err = add_meter(top, device, &traffic.meters[i]);
	free(traffic.meters);
	return err;
}

/* The network's counters already hold the jobs of an engine that uses the network. */
static bool counts_engine_apart(const struct top_device *device)
{
	const struct engine *engine = engine_find(device->info.engine);

	return device->bound && !engine->only_watches && !engine->uses_network;
}

/*
 * The device's totals were read before the rows, so they hold nothing that the rows lack. The
 * first totals must not lack what the rows hold, so those are read again now, after the rows.
 */
static int read_engine(struct top *top, struct top_device *device)
{
	static const char *const names[] = { "bytes_to_host", "bytes_to_dpu" };
	struct top_source *source = &device->sources[TOP_SOURCE_ENGINE];
	struct device_info info = device->info;
	int err = 0;

	if (!counts_engine_apart(device))
		return 0;
	if (info.self_driven) {
		device->is_blind = true;
		explain(device, "the device does its own DMA, which nothing on the host counts");
		return 0;
	}
	*source = (struct top_source){ "engine", TRAFFIC_JOBS, TOP_HAS_BYTES, {} };
	if (!top_recall(top, "%s %s the engine", names[0], device->name) &&
	    netlink_get(device->name, &info))
		info = device->info;
	for_each_direction(i) {
		struct traffic_counter counter = { .name = names[i], .total = info.bytes[i] };

		err = err ?: add_counter(top, device, source, i, "the engine", &counter);
	}
	return err;
}

int top_read_own_counters(struct top *top, struct top_device *device)
{
	return read_network(top, device) ?: read_engine(top, device);
}

/*
 * Sources that see different traffic add up. Where two see the same traffic, each is a lower
 * bound, and the larger one counts.
 */
static uint64_t network_bytes(const struct top_device *device, enum top_figure direction)
{
	const struct top_source *netdev = &device->sources[TRAFFIC_NETDEV];
	const struct top_source *port = &device->sources[TRAFFIC_PORT];
	const struct top_source *driver = &device->sources[TRAFFIC_DRIVER];
	uint64_t rdma = port->bytes[direction] + driver->bytes[direction];

	if (netdev->sees & (port->sees | driver->sees))
		return MAX(rdma, netdev->bytes[direction]);
	return rdma + netdev->bytes[direction];
}

/*
 * Adds to OTHER what the counters have beyond the rows. The rows can be ahead: they are read
 * later, and the hook counts a post before the device moves it. The counters make that up in the
 * next interval, where it must not be taken for someone else's traffic.
 */
static int add_excess(struct top *top, struct top_device *device, const char *part,
		      const struct top_figures *counted, const struct top_figures *explained)
{
	const struct top_figures *was_ahead = top_recall(top, "ahead %s %s", part, device->name);
	struct top_figures ahead = {};

	for_each_direction(i) {
		uint64_t rows = explained->of[i];

		top_add(&rows, was_ahead ? was_ahead->of[i] : 0);
		if (counted->of[i] > rows)
			device->unexplained.change.of[i] += counted->of[i] - rows;
		else if (device->unexplained.has & TOP_HAS(i))
			ahead.of[i] = MIN(rows - counted->of[i], explained->of[i]);
	}
	return top_keep(top, &ahead, "ahead %s %s", part, device->name);
}

static void name_sources(struct top_device *device)
{
	char *text = device->source_names;
	size_t len = 0;

	for (const struct top_source *s = device->sources; s < device->sources + TOP_NR_SOURCES;
	     s++) {
		if (!s->sees)
			continue;
		len += snprintf(text + len, sizeof(device->source_names) - len, "%s%s",
				len ? "+" : "", s->name);
		device->unexplained.has &= s->has;
	}
	device->unexplained.source = len ? text : NULL;
	if (!len)
		explain(device, "%s has no netdev, RDMA port or engine that counts its bytes",
			device->name);
	if (!len || device->is_blind)
		device->unexplained.has = 0;
}

int top_find_other(struct top *top, struct top_device *device)
{
	struct top_figures network = {}, network_rows = {}, engine = {}, engine_rows = {};

	device->unexplained = (struct top_row){
		.label = "OTHER", .comm = "unexplained", .has = TOP_HAS_BYTES,
	};
	name_sources(device);
	for_each_direction(i) {
		network.of[i] = network_bytes(device, i);
		engine.of[i] = device->sources[TOP_SOURCE_ENGINE].bytes[i];
		for (size_t n = 0; n < device->nr_rows; n++) {
			const struct top_row *row = &device->rows[n];
			bool apart = row->has & TOP_HAS_BUSY && counts_engine_apart(device);

			top_add(apart ? &engine_rows.of[i] : &network_rows.of[i],
				row->change.of[i]);
		}
	}
	return add_excess(top, device, "network", &network, &network_rows) ?:
	       add_excess(top, device, "engine", &engine, &engine_rows);
}
