// SPDX-License-Identifier: GPL-2.0
/* "dpuscope stat": gathers the module's totals, and prints them as a table or as JSON. */
#include "base/array.h"
#include "cli/stat/stat.h"
#include "cli/target.h"
#include "process/stream.h"

enum {
	ARG_PROMETHEUS = ARG_AFTER_TARGET,
};

/* A counter that cannot be read now is left out, since 0 would be a wrong figure. */
static int add_counter(struct nlattr **attrs, void *arg)
{
	struct stat_totals *totals = arg;
	struct stat_counter *counter;

	if (!attrs[DPUSCOPE_A_TOTAL])
		return 0;
	counter = array_append(&totals->counters, &totals->nr_counters, sizeof(*counter));
	if (!counter)
		return -ENOMEM;
	netlink_text(counter->bdf.text, sizeof(counter->bdf.text), attrs[DPUSCOPE_A_BDF]);
	netlink_text(counter->source, sizeof(counter->source), attrs[DPUSCOPE_A_SOURCE]);
	netlink_text(counter->name, sizeof(counter->name), attrs[DPUSCOPE_A_NAME]);
	netlink_text(counter->unit, sizeof(counter->unit), attrs[DPUSCOPE_A_UNIT]);
	counter->total = netlink_u64(attrs[DPUSCOPE_A_TOTAL]);
	return 0;
}

static int get_device(struct stat_totals *totals, const char *name)
{
	struct bdf bdf;
	int err = device_resolve(name, &bdf);

	if (err)
		return err;
	if (!array_append(&totals->devices, &totals->nr_devices, sizeof(*totals->devices)))
		return -ENOMEM;
	return netlink_get(bdf.text, totals->devices);
}

static int gather(struct stat_totals *totals, const char *name)
{
	struct netlink_request request = {
		.cmd = DPUSCOPE_CMD_COUNTER_GET, .dump = true, .reply = add_counter, .arg = totals,
	};
	int err = name ? get_device(totals, name) :
			 netlink_list(&totals->devices, &totals->nr_devices);

	if (err || !totals->nr_devices)
		return err;
	request.bdf = name ? totals->devices->bdf.text : NULL;
	return netlink_call(&request);
}

static int print_table(FILE *out, void *arg)
{
	const struct stat_totals *totals = arg;
	struct emit e;

	emit_begin(&e, out, totals->format);
	emit_table(&e, "devices");
	for (size_t i = 0; i < totals->nr_devices; i++) {
		emit_object(&e, NULL);
		target_emit(&e, &totals->devices[i]);
		emit_close(&e);
	}
	emit_close(&e);
	if (totals->nr_counters)
		emit_gap(&e);
	emit_table(&e, "counters");
	for (size_t i = 0; i < totals->nr_counters; i++) {
		const struct stat_counter *counter = &totals->counters[i];

		emit_object(&e, NULL);
		emit_string(&e, "device", "DEVICE", counter->bdf.text);
		emit_string(&e, "source", "SOURCE", counter->source);
		emit_string(&e, "name", "COUNTER", counter->name);
		emit_u64(&e, "total", "TOTAL", counter->total);
		emit_string(&e, "unit", "UNIT", counter->unit);
		emit_close(&e);
	}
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
	err = key ?: gather(&totals, device);
	if (!err && !totals.nr_devices && print == print_table && totals.format == EMIT_TEXT)
		error_note("no device is bound; 'dpuscope list --all' shows what could be");
	if (!err)
		err = output ? stream_write(output, print, &totals) : print(stdout, &totals);
	free(totals.devices);
	free(totals.counters);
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
	.summary = "print the bound devices' counters",
	.usage = "[-p DEV] [--prometheus | --json] [-o FILE]",
	.options = options,
	.run = stat_run,
};
