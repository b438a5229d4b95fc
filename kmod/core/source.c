// SPDX-License-Identifier: GPL-2.0
/* The table of counter sources. Engines and observe/ both add to it, and observe/ reads it. */
#include <linux/mm.h>
#include <linux/rwsem.h>
#include <linux/slab.h>

#include "source.h"
#include "text.h"

static DECLARE_RWSEM(sources_lock);
static const struct dpuscope_source *sources[DPUSCOPE_NR_SOURCES];

void dpuscope_source_register(enum dpuscope_source_kind kind, const struct dpuscope_source *source)
{
	down_write(&sources_lock);
	sources[kind] = source;
	up_write(&sources_lock);
}
EXPORT_SYMBOL_GPL(dpuscope_source_register);

void dpuscope_reader_add(struct dpuscope_reader *reader, const char *name, enum dpuscope_unit unit,
			 u8 meaning)
{
	struct dpuscope_counter *counter;
	char *c;

	if (reader->nr == ARRAY_SIZE(reader->counters))
		return;
	counter = &reader->counters[reader->nr++];
	strscpy(counter->name, name, sizeof(counter->name));
	for (c = counter->name; *c; c++)
		if (!dpuscope_label_may_have(*c))
			*c = '_';
	counter->unit = unit;
	counter->meaning = meaning;
}
EXPORT_SYMBOL_GPL(dpuscope_reader_add);

void dpuscope_reader_add_traffic(struct dpuscope_reader *reader, const char *bytes_to_host,
				 const char *bytes_to_dpu, const char *ops_to_host,
				 const char *ops_to_dpu)
{
	dpuscope_reader_add(reader, bytes_to_host, DPUSCOPE_UNIT_BYTES,
			    DPUSCOPE_MEANS_BYTES_TO_HOST);
	dpuscope_reader_add(reader, bytes_to_dpu, DPUSCOPE_UNIT_BYTES, DPUSCOPE_MEANS_BYTES_TO_DPU);
	dpuscope_reader_add(reader, ops_to_host, DPUSCOPE_UNIT_COUNT, DPUSCOPE_MEANS_OPS_TO_HOST);
	dpuscope_reader_add(reader, ops_to_dpu, DPUSCOPE_UNIT_COUNT, DPUSCOPE_MEANS_OPS_TO_DPU);
}
EXPORT_SYMBOL_GPL(dpuscope_reader_add_traffic);

struct dpuscope_reader *dpuscope_reader_open(struct dpuscope_device *dev,
					     enum dpuscope_source_kind kind)
{
	struct dpuscope_reader *reader = kvzalloc(sizeof(*reader), GFP_KERNEL);

	if (!reader)
		return NULL;
	reader->dev = dev;
	reader->kind = kind;
	reader->min_period_us = DPUSCOPE_MIN_PERIOD_US;
	down_read(&sources_lock);
	if (sources[kind])
		sources[kind]->open(reader);
	up_read(&sources_lock);
	return reader;
}

void dpuscope_reader_close(struct dpuscope_reader *reader)
{
	if (!reader)
		return;
	down_read(&sources_lock);
	if (sources[reader->kind] && sources[reader->kind]->close)
		sources[reader->kind]->close(reader);
	up_read(&sources_lock);
	kvfree(reader);
}

int dpuscope_reader_start(struct dpuscope_reader *reader, struct dpuscope_error *err)
{
	int ret = 0;

	down_read(&sources_lock);
	if (sources[reader->kind] && sources[reader->kind]->start)
		ret = sources[reader->kind]->start(reader, err);
	up_read(&sources_lock);
	reader->started = !ret;
	return ret;
}

int dpuscope_source_read(struct dpuscope_reader *reader)
{
	int ret;

	down_read(&sources_lock);
	ret = sources[reader->kind] ? sources[reader->kind]->read(reader) : -ENODEV;
	up_read(&sources_lock);
	return ret;
}
