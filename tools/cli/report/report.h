/* SPDX-License-Identifier: GPL-2.0 */
/* The outputs of "dpuscope report". Each timeline has been scanned. */
#ifndef DPUSCOPE_CLI_REPORT_REPORT_H
#define DPUSCOPE_CLI_REPORT_REPORT_H

#include "base/units.h"
#include "output/emit.h"
#include "trace/timeline.h"

int report_summary(const struct timeline *timeline, enum emit_format format);

/* To stdout. The timeline has one device. */
int report_csv(struct timeline *timeline);

int report_perfetto(struct timeline *timeline, const char *name);

/* In the counter's unit: "1.500 GiB", "12.35 us" or "4096", and the same for each second. */
struct units_text report_amount(const struct timeline_counter *counter, uint64_t amount);
struct units_text report_rate(const struct timeline_counter *counter, double per_s);

/* A sentence on why the peaks may be too high, or NULL. */
const char *report_caveat(const struct timeline_device *device);

static inline double report_mean(const struct timeline_counter *counter)
{
	return 1e9 * counter->timed_total / counter->timed_ns;
}

#endif
