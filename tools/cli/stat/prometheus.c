// SPDX-License-Identifier: GPL-2.0
/* Prints the devices' totals in Prometheus's text format. */
#include <inttypes.h>
#include <string.h>

#include "cli/stat/stat.h"
#include "common/params.h"

/* A family of metrics being printed. It is announced before its first sample. */
struct family {
	FILE *out;
	const char *name;
	const char *help;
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
	if (strstr(family->name, "_seconds"))
		fprintf(out, "%llu.%09llu\n", value / NSEC_PER_SEC, value % NSEC_PER_SEC);
	else
		fprintf(out, "%" PRIu64 "\n", value);
}

#define LABELS(...)	((const char *const []){ __VA_ARGS__, NULL })

static void put_devices(FILE *out, const struct stat_totals *totals)
{
	struct family count = { out, "devices", "Devices that are bound.", false };
	struct family info = { out, "device_info", "A bound device.", false };

	put_sample(&count, LABELS(NULL), totals->nr_bound);
	for (const struct device_info *d = totals->devices;
	     d < totals->devices + totals->nr_bound; d++)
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

static void put_engine_metric(FILE *out, const struct stat_totals *totals, size_t metric)
{
	struct family family = {
		out, engine_metrics[metric].name, engine_metrics[metric].help, false,
	};

	for (const struct device_info *d = totals->devices;
	     d < totals->devices + totals->nr_bound; d++) {
		const uint64_t *value = (const void *)((const char *)d +
						       engine_metrics[metric].offset);

		if (engine_find(d->engine)->only_watches)
			continue;
		if (!engine_metrics[metric].by_direction) {
			put_sample(&family, LABELS("device", d->bdf.text), *value);
			continue;
		}
		for (int i = 0; i < DPUSCOPE_NR_DIRECTIONS; i++)
			put_sample(&family, LABELS("device", d->bdf.text, "direction",
						   dpuscope_direction_names[i]), value[i]);
	}
}

/* The engine's counters are left out here, since they have families of their own. */
static void put_counters(FILE *out, const struct stat_totals *totals, const char *unit,
			 const char *name, const char *help)
{
	struct family family = { out, name, help, false };

	for (const struct counter *c = totals->counters.items;
	     c < totals->counters.items + totals->counters.nr; c++)
		if (!*c->unknown && !strcmp(c->unit, unit) && strcmp(c->source, "engine"))
			put_sample(&family, LABELS("device", c->bdf.text, "source", c->source,
						   "name", c->name), c->total);
}

int stat_print_prometheus(FILE *out, void *totals)
{
	put_devices(out, totals);
	for (size_t i = 0; i < ARRAY_SIZE(engine_metrics); i++)
		put_engine_metric(out, totals, i);
	put_counters(out, totals, "bytes", "source_bytes_total",
		     "Bytes by the device's own counters, or bytes mapped.");
	put_counters(out, totals, "count", "source_events_total",
		     "Events by the device's own counters, or the observer's.");
	put_counters(out, totals, "ns", "source_seconds_total",
		     "Time by the device's own counters.");
	return 0;
}
