// SPDX-License-Identifier: GPL-2.0
/* Finds a counter among the sources, by its name or its code. */
#include <linux/mm.h>
#include <linux/slab.h>

#include "counter.h"
#include "watch.h"

/* A counter's event code is its source's first_code plus its index in that source. */
static const struct {
	const char *name;
	u32 first_code;
} kinds[DPUSCOPE_NR_LISTED] = {
	[DPUSCOPE_SOURCE_ENGINE]	= { "engine", 0x1 },
	[DPUSCOPE_SOURCE_NETDEV]	= { "netdev", 0x11 },
	[DPUSCOPE_SOURCE_OBSERVER]	= { "observer", 0x21 },
	[DPUSCOPE_SOURCE_RDMA_PORT]	= { "rdma", 0x31 },
	[DPUSCOPE_SOURCE_RDMA_DRIVER]	= { "rdma", 0x101 },
};

static const char *const unit_names[] = {
	[DPUSCOPE_UNIT_COUNT] = "count",
	[DPUSCOPE_UNIT_BYTES] = "bytes",
	[DPUSCOPE_UNIT_NS] = "ns",
};

void dpuscope_counters_init(void)
{
	dpuscope_source_register(DPUSCOPE_SOURCE_ENGINE, &dpuscope_engine_source);
	dpuscope_source_register(DPUSCOPE_SOURCE_NETDEV, &dpuscope_netdev_source);
	dpuscope_source_register(DPUSCOPE_SOURCE_OBSERVER, &dpuscope_observer_source);
	dpuscope_source_register(DPUSCOPE_SOURCE_PERF, &dpuscope_perf_source);
}

void dpuscope_reader_read(struct dpuscope_reader *reader)
{
	reader->error = READ_ONCE(reader->dev->watch->unbound) ? -ENODEV :
								 dpuscope_source_read(reader);
}

const char *dpuscope_reader_trouble(const struct dpuscope_reader *reader)
{
	if (!reader->error)
		return NULL;
	if (reader->kind == DPUSCOPE_SOURCE_PERF)
		return "its PMU has no counter free";
	if (reader->kind == DPUSCOPE_SOURCE_OBSERVER)
		return "the observer is off";
	if (reader->error == -EOVERFLOW)
		return "the port has a counter that has stopped at its maximum";
	if (reader->error == -EUSERS)
		return "some queue pairs have their own counter sets; see 'rdma statistic qp'";
	return "its device does not answer";
}

static bool find_name(struct dpuscope_reader *reader, const char *name, u32 *index)
{
	for (*index = 0; *index < reader->nr; ++*index)
		if (!strcmp(reader->counters[*index].name, name))
			return true;
	return false;
}

/* Prefixes "rdma_" to each RDMA driver counter whose name another source also uses. */
static void prefix_clashing_names(struct dpuscope_catalog *catalog)
{
	struct dpuscope_reader *driver = catalog->readers[DPUSCOPE_SOURCE_RDMA_DRIVER];
	char plain[DPUSCOPE_COUNTER_NAME_LEN - sizeof("rdma_")];
	u32 i, kind, ignored;
	char *name;

	for (i = 0; i < driver->nr; i++) {
		name = driver->counters[i].name;
		for (kind = 0; kind < DPUSCOPE_NR_LISTED; kind++) {
			if (kind == driver->kind ||
			    !find_name(catalog->readers[kind], name, &ignored))
				continue;
			strscpy(plain, name, sizeof(plain));
			snprintf(name, DPUSCOPE_COUNTER_NAME_LEN, "rdma_%s", plain);
		}
	}
}

int dpuscope_catalog_open(struct dpuscope_catalog *catalog, struct dpuscope_device *dev,
			  struct dpuscope_error *err)
{
	u32 kind;

	memset(catalog, 0, sizeof(*catalog));
	for (kind = 0; kind < DPUSCOPE_NR_LISTED; kind++) {
		catalog->readers[kind] = dpuscope_reader_open(dev, kind);
		if (!catalog->readers[kind])
			return dpuscope_error_set(err, -ENOMEM, "not enough memory for counters");
	}
	prefix_clashing_names(catalog);
	return 0;
}

void dpuscope_catalog_close(struct dpuscope_catalog *catalog)
{
	u32 kind;

	for (kind = 0; kind < DPUSCOPE_NR_LISTED; kind++)
		dpuscope_reader_close(catalog->readers[kind]);
}

static bool find_code(const struct dpuscope_catalog *catalog, u32 code,
		      struct dpuscope_counter_ref *ref)
{
	u32 kind;

	for (kind = 0; code && kind < DPUSCOPE_NR_LISTED; kind++) {
		ref->reader = catalog->readers[kind];
		for (ref->index = 0; ref->index < ref->reader->nr; ref->index++)
			if (code == kinds[kind].first_code + ref->index ||
			    code == ref->reader->counters[ref->index].meaning)
				return true;
	}
	return false;
}

int dpuscope_catalog_find(const struct dpuscope_catalog *catalog, const char *name,
			  struct dpuscope_counter_ref *ref, struct dpuscope_error *err)
{
	const char *bdf = dpuscope_device_name(catalog->readers[0]->dev);
	u32 kind, code;

	if (!strncasecmp(name, "0x", 2) && !kstrtou32(name, 16, &code) &&
	    find_code(catalog, code, ref))
		return 0;
	for (kind = 0; kind < DPUSCOPE_NR_LISTED; kind++) {
		ref->reader = catalog->readers[kind];
		if (find_name(ref->reader, name, &ref->index))
			return 0;
	}
	if (dpuscope_engine_counter_named(name))
		return dpuscope_error_set(err, -ENOENT,
					  "counter %s has no source on %s: it needs an engine that runs jobs",
					  name, bdf);
	return dpuscope_error_set(err, -ENOENT,
				  "unknown counter \"%s\" on %s: debugfs lists them in dpuscope/%s/counters",
				  name, bdf, bdf);
}

int dpuscope_counters_default(struct dpuscope_device *dev, struct dpuscope_counter_spec *specs,
			      struct dpuscope_error *err)
{
	struct dpuscope_catalog catalog;
	struct dpuscope_counter_ref ref;
	int ret, i;

	memset(specs, 0, DPUSCOPE_NR_COUNTERS * sizeof(*specs));
	ret = dpuscope_catalog_open(&catalog, dev, err);
	for (i = 0; !ret && i < DPUSCOPE_NR_MEANINGS; i++)
		if (find_code(&catalog, i + 1, &ref))
			strscpy(specs[i].name, ref.reader->counters[ref.index].name,
				sizeof(specs[i].name));
	dpuscope_catalog_close(&catalog);
	return ret;
}

static struct dpuscope_counter_row describe(const struct dpuscope_reader *reader, u32 index)
{
	const struct dpuscope_counter *counter = &reader->counters[index];

	return (struct dpuscope_counter_row){
		.name = counter->name,
		.source = kinds[reader->kind].name,
		.unit = unit_names[counter->unit],
		.code = kinds[reader->kind].first_code + index,
		.meaning = counter->meaning,
		.min_period_us = reader->min_period_us,
		.unknown = dpuscope_reader_trouble(reader),
		.total = reader->values[index],
	};
}

/*
 * Reads for an unprivileged user, reusing a recent reading or failure if the source asks a driver.
 * Its age counts from the driver's answer, so that even slow firmware gets a pause between reads.
 */
static void read_shared(struct dpuscope_reader *reader)
{
	struct dpuscope_watch *watch = reader->dev->watch;
	u32 index = reader->kind - DPUSCOPE_SOURCE_RDMA_PORT;
	struct dpuscope_reading *last;

	if (index >= DPUSCOPE_NR_COSTLY) {
		dpuscope_reader_read(reader);
		return;
	}
	reader->error = mutex_lock_killable(&watch->readings_lock);
	if (reader->error)
		return;
	last = &watch->readings[index];
	if (ktime_get_ns() >= last->until_ns || last->cookie != reader->cookie ||
	    last->nr != reader->nr) {
		dpuscope_reader_read(reader);
		last->error = reader->error;
		last->cookie = reader->cookie;
		last->nr = reader->nr;
		memcpy(last->values, reader->values, sizeof(last->values));
		last->until_ns = ktime_get_ns() + DPUSCOPE_SHARED_READING_NS;
	}
	reader->error = last->error;
	memcpy(reader->values, last->values, sizeof(reader->values));
	mutex_unlock(&watch->readings_lock);
}

int dpuscope_counters_walk(struct dpuscope_device *dev, bool privileged, long *position,
			   int (*visit)(const struct dpuscope_counter_row *row, void *arg),
			   void *arg)
{
	struct dpuscope_catalog catalog;
	struct dpuscope_counter_row row;
	struct dpuscope_reader *reader;
	struct dpuscope_error ignored;
	long first = 0;
	int ret, kind;

	ret = dpuscope_catalog_open(&catalog, dev, &ignored);
	for (kind = 0; !ret && kind < DPUSCOPE_NR_LISTED; kind++, first += reader->nr) {
		reader = catalog.readers[kind];
		if (*position >= first + reader->nr)
			continue;
		if (privileged)
			dpuscope_reader_read(reader);
		else
			read_shared(reader);
		while (!ret && *position < first + reader->nr) {
			row = describe(reader, *position - first);
			ret = visit(&row, arg);
			*position += !ret;
		}
	}
	dpuscope_catalog_close(&catalog);
	return ret;
}
