// SPDX-License-Identifier: GPL-2.0
/* "dpuscope stat": prints the devices' totals as a table or as JSON. */
#include <string.h>

#include "base/error.h"
#include "cli/stat/stat.h"
#include "cli/target.h"
#include "process/stream.h"

enum {
	ARG_PROMETHEUS = ARG_AFTER_TARGET,
};

static void emit_devices(struct emit *e, const struct stat_totals *totals, size_t from, size_t to)
{
	for (size_t i = from; i < to; i++) {
		emit_object(e, NULL);
		target_emit(e, &totals->devices[i]);
		emit_close(e);
	}
}

static void emit_counter(struct emit *e, const struct counter *counter)
{
	emit_object(e, NULL);
	emit_string(e, "device", "DEVICE", counter->bdf.text);
	emit_string(e, "source", "SOURCE", counter->source);
	emit_string(e, "name", "COUNTER", counter->name);
	emit_u64(e, "total", "TOTAL", counter->total);
	emit_string(e, "unit", "UNIT", counter->unit);
	emit_string(e, "sees", "SEES", traffic_kinds_name(counter->sees));
	emit_close(e);
}

/* The text has one line for the counters of a source that share a reason. */
static void emit_unknown(struct emit *e, const struct counters *counters)
{
	const struct counter *told = NULL;

	for (const struct counter *c = counters->items; c < counters->items + counters->nr; c++) {
		if (!*c->unknown)
			continue;
		emit_object(e, NULL);
		emit_string(e, "device", NULL, c->bdf.text);
		emit_string(e, "source", NULL, c->source);
		emit_string(e, "name", NULL, c->name);
		emit_string(e, "reason", NULL, c->unknown);
		emit_close(e);
		if (!told || strcmp(told->bdf.text, c->bdf.text) ||
		    strcmp(told->unknown, c->unknown))
			emit_line(e, "unknown on %s: %s%s%s", c->bdf.text, c->source,
				  *c->source ? " counters: " : "", c->unknown);
		told = c;
	}
}

static int print_table(FILE *out, void *arg)
{
	const struct stat_totals *totals = arg;
	struct emit e;

	emit_begin(&e, out, totals->format);
	emit_table(&e, "devices");
	emit_devices(&e, totals, 0, totals->nr_bound);
	if (totals->format != EMIT_TEXT) {
		emit_close(&e);
		emit_table(&e, "unbound_devices");
	}
	emit_devices(&e, totals, totals->nr_bound, totals->nr_devices);
	emit_close(&e);
	if (totals->counters.nr)
		emit_gap(&e);
	emit_table(&e, "counters");
	for (size_t i = 0; i < totals->counters.nr; i++)
		if (!*totals->counters.items[i].unknown)
			emit_counter(&e, &totals->counters.items[i]);
	emit_close(&e);
	emit_array(&e, "unknown");
	emit_unknown(&e, &totals->blind);
	emit_unknown(&e, &totals->counters);
	return emit_end(&e);
}

static int stat_run(struct args *args)
{
	int (*print)(FILE *out, void *arg) = print_table;
	struct stat_totals totals = { .format = EMIT_TEXT };
	const char *device = NULL, *output = NULL;
	int key, err;

	while ((key = args_next(args)) > 0) {
		if (key == 'p')
			device = args->value;
		else if (key == 'o')
			output = args->value;
		else if (key == ARG_PROMETHEUS)
			print = stat_print_prometheus;
		else if (key == ARG_JSON)
			totals.format = EMIT_JSON;
		else
			return args_unexpected(args);
	}
	if (!key && print == stat_print_prometheus && totals.format == EMIT_JSON)
		return error_usage("give --prometheus or --json, not both");
	err = key ?: stat_gather(&totals, device);
	if (!err && !totals.nr_devices && print == print_table && totals.format == EMIT_TEXT)
		error_note("no device is bound, and none has RDMA; -p NETDEV shows a NIC");
	if (!err)
		err = output ? stream_write(output, print, &totals) : print(stdout, &totals);
	stat_free(&totals);
	return err;
}

static const struct command_option options[] = {
	TARGET_OPTION_DEVICE,
	{ "prometheus", ARG_PROMETHEUS, NULL, "print Prometheus's text format" },
	{ "output", 'o', "FILE", "replace FILE in one step, as node_exporter needs" },
	COMMAND_OPTION_JSON,
	{}
};

const struct command command_stat = {
	.name = "stat",
	.summary = "print the devices' counters",
	.usage = "[-p DEV] [--prometheus | --json] [-o FILE]",
	.options = options,
	.run = stat_run,
};
