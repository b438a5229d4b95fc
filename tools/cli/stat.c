// SPDX-License-Identifier: GPL-2.0
/* The module's totals, for people, scripts and Prometheus. */
#include <inttypes.h>

#include "cli/target.h"
#include "lib/array.h"
#include "lib/stream.h"
#include "uapi/dpuscope_netlink.h"

enum {
	ARG_PROMETHEUS = ARG_AFTER_TARGET,
};

struct counter {
	struct bdf bdf;
	char source[DPUSCOPE_NAME_LEN];
	char name[DPUSCOPE_COUNTER_NAME_LEN];
	char unit[DPUSCOPE_NAME_LEN];
	uint64_t total;
};

struct totals {
	enum emit_format format;
	struct device_info *devices;
	size_t nr_devices;
	struct counter *counters;
	size_t nr_counters;
};

static const char *const directions[DPUSCOPE_NR_DIRECTIONS] = { "to-host", "to-dpu" };

/* One that cannot be read now is left out, since 0 would be a figure. */
static int add_counter(struct nlattr **attrs, void *arg)
{
	struct totals *totals = arg;
	struct counter *counter;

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

static int get_device(struct totals *totals, const char *name)
{
	struct bdf bdf;
	int err = device_resolve(name, &bdf);

	if (err)
		return err;
	if (!array_append(&totals->devices, &totals->nr_devices, sizeof(*totals->devices)))
		return -ENOMEM;
	return netlink_get(bdf.text, totals->devices);
}

static int gather(struct totals *totals, const char *name)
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
	const struct totals *totals = arg;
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
		const struct counter *counter = &totals->counters[i];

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

/* A family of metrics being printed. It is announced before its first sample. */
struct family {
	FILE *out;
	const char *name;
	const char *help;
	bool in_seconds;
	bool announced;
};

static void put_label(FILE *out, const char *name, const char *value)
{
	fprintf(out, "%s=\"", name);
	for (; *value; value++) {
		if (*value == '"' || *value == '\\')
			fputc('\\', out);
		fputc(*value >= ' ' && *value <= '~' ? *value : '?', out);
	}
	fputc('"', out);
}

/* @labels are names and values in turn, up to a NULL. Time is given in ns. */
static void put_sample(struct family *family, const char *const *labels, uint64_t value)
{
	FILE *out = family->out;

	if (!family->announced)
		fprintf(out, "# HELP dpuscope_%s %s\n# TYPE dpuscope_%s %s\n", family->name,
			family->help, family->name,
			strstr(family->name, "_total") ? "counter" : "gauge");
	family->announced = true;
	fprintf(out, "dpuscope_%s", family->name);
	for (size_t i = 0; labels[i]; i += 2) {
		fputc(i ? ',' : '{', out);
		put_label(out, labels[i], labels[i + 1]);
	}
	fputs(*labels ? "} " : " ", out);
	if (family->in_seconds)
		fprintf(out, "%llu.%09llu\n", value / NSEC_PER_SEC, value % NSEC_PER_SEC);
	else
		fprintf(out, "%" PRIu64 "\n", value);
}

#define LABELS(...)	((const char *const []){ __VA_ARGS__, NULL })

static void put_devices(FILE *out, const struct totals *totals)
{
	struct family count = { .out = out, .name = "devices", .help = "Devices that are bound." };
	struct family info = { .out = out, .name = "device_info", .help = "A bound device." };

	put_sample(&count, LABELS(NULL), totals->nr_devices);
	for (const struct device_info *d = totals->devices;
	     d < totals->devices + totals->nr_devices; d++)
		put_sample(&info, LABELS("device", d->bdf.text, "engine", d->engine,
					 "path", d->path,
					 "emulated", d->emulated ? "true" : "false"), 1);
}

static const struct {
	const char *name;
	const char *help;
	size_t offset;
	bool by_direction;
} engine_metrics[] = {
	{ "bytes_total", "Bytes that the engine has moved.",
	  offsetof(struct device_info, bytes), true },
	{ "operations_total", "Operations that the engine has completed.",
	  offsetof(struct device_info, ops), true },
	{ "errors_total", "Operations that have failed.",
	  offsetof(struct device_info, errors), false },
	{ "busy_seconds_total", "Time that the engine has spent in runs.",
	  offsetof(struct device_info, busy_ns), false },
	{ "buffer_bytes", "The size of the DMA buffer.",
	  offsetof(struct device_info, buffer_bytes), false },
};

static struct family make_family(FILE *out, const char *name, const char *help)
{
	return (struct family){ out, name, help, strstr(name, "_seconds"), false };
}

static void put_engine_metric(FILE *out, const struct totals *totals, size_t metric)
{
	struct family family = make_family(out, engine_metrics[metric].name,
					   engine_metrics[metric].help);

	for (const struct device_info *d = totals->devices;
	     d < totals->devices + totals->nr_devices; d++) {
		const uint64_t *value = (const void *)((const char *)d +
						       engine_metrics[metric].offset);

		if (!strcmp(d->engine, "none"))
			continue;
		if (!engine_metrics[metric].by_direction) {
			put_sample(&family, LABELS("device", d->bdf.text), *value);
			continue;
		}
		for (int i = 0; i < DPUSCOPE_NR_DIRECTIONS; i++)
			put_sample(&family, LABELS("device", d->bdf.text,
						   "direction", directions[i]), value[i]);
	}
}

/* The engine's have families of their own. */
static void put_counters(struct family family, const struct totals *totals, const char *unit)
{
	for (const struct counter *c = totals->counters;
	     c < totals->counters + totals->nr_counters; c++)
		if (!strcmp(c->unit, unit) && strcmp(c->source, "engine"))
			put_sample(&family, LABELS("device", c->bdf.text, "source", c->source,
						   "name", c->name), c->total);
}

static int print_prometheus(FILE *out, void *totals)
{
	put_devices(out, totals);
	for (size_t i = 0; i < ARRAY_SIZE(engine_metrics); i++)
		put_engine_metric(out, totals, i);
	put_counters(make_family(out, "source_bytes_total",
				 "Bytes by the device's own counters, or bytes mapped."),
		     totals, "bytes");
	put_counters(make_family(out, "source_events_total",
				 "Events by the device's own counters, or the observer's."),
		     totals, "count");
	put_counters(make_family(out, "source_seconds_total", "Time by the device's own counters."),
		     totals, "ns");
	return 0;
}

static int stat_run(struct args *args)
{
	int (*print)(FILE *out, void *arg) = print_table;
	struct totals totals = { .format = EMIT_TEXT };
	const char *device = NULL, *output = NULL;
	int key, err;

	while ((key = args_next(args)) > 0) {
		if (key == 'p')
			device = args->value;
		else if (key == 'o')
			output = args->value;
		else if (key == ARG_PROMETHEUS)
			print = print_prometheus;
		else if (key == ARG_JSON)
			totals.format = EMIT_JSON;
		else
			return args_unexpected(args);
	}
	if (!key && print == print_prometheus && totals.format == EMIT_JSON)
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
