// SPDX-License-Identifier: GPL-2.0
/* The counter source for the totals of a device's own jobs. */
#include <linux/string.h>

#include "core/bind.h"
#include "counter.h"

static const char *const names[DPUSCOPE_NR_TOTALS] = {
	"bytes_to_host", "bytes_to_dpu", "ops_to_host", "ops_to_dpu", "errors", "busy_ns",
};

bool dpuscope_engine_counter_named(const char *name)
{
	return match_string(names, ARRAY_SIZE(names), name) >= 0;
}

u64 dpuscope_engine_counter_value(const struct dpuscope_totals *totals, u32 code)
{
	const u64 values[DPUSCOPE_NR_TOTALS] = {
		totals->bytes[DPUSCOPE_TO_HOST], totals->bytes[DPUSCOPE_TO_DPU],
		totals->ops[DPUSCOPE_TO_HOST], totals->ops[DPUSCOPE_TO_DPU],
		totals->errors, totals->busy_ns,
	};

	return values[code - 1];
}

/* A device that does its own DMA reports nothing, so it gets no counters rather than zeros. */
static void engine_open(struct dpuscope_reader *reader)
{
	struct dpuscope_status status;

	dpuscope_device_status(reader->dev, &status);
	if (status.self_driven || !strcmp(status.engine, DPUSCOPE_NO_ENGINE))
		return;
	dpuscope_reader_add_traffic(reader, names[0], names[1], names[2], names[3]);
	dpuscope_reader_add(reader, names[4], DPUSCOPE_UNIT_COUNT, 0);
	dpuscope_reader_add(reader, names[5], DPUSCOPE_UNIT_NS, 0);
}

static int engine_read(struct dpuscope_reader *reader)
{
	struct dpuscope_totals totals;
	u32 i;

	dpuscope_device_totals(reader->dev, &totals);
	for (i = 0; i < DPUSCOPE_NR_TOTALS; i++)
		reader->values[i] = dpuscope_engine_counter_value(&totals, i + 1);
	reader->time_ns = totals.time_ns;
	return 0;
}

const struct dpuscope_source dpuscope_engine_source = {
	.open = engine_open,
	.read = engine_read,
};
