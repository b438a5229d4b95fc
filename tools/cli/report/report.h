/* SPDX-License-Identifier: GPL-2.0 */
/* The outputs of "dpuscope report". Each takes a timeline that has been scanned. */
#ifndef DPUSCOPE_CLI_REPORT_REPORT_H
#define DPUSCOPE_CLI_REPORT_REPORT_H

#include "base/units.h"
#include "output/emit.h"
#include "trace/timeline.h"

int report_summary(struct timeline *timeline, enum emit_format format);
/* This prints to stdout. The timeline must have only one main device. */
int report_csv(struct timeline *timeline);
/* This suits stream_write(). */
int report_perfetto(FILE *out, void *timeline);

/* Prints a warning to stderr. @text may hold any bytes. */
void report_warn(const char *text);

/* Formats a rate in the counter's unit, such as "1.500 GiB/s", "12.5%" or "4096/s". */
struct units_text report_rate(const struct timeline_counter *counter, double per_s);

/* Returns a sentence on why the peaks are not those of single samples, or NULL. */
const char *report_caveat(const struct timeline_device *device);

struct report_text {
	char text[192];
};

/* Returns a device's name, with what its track stands for: "pid-7 (ib_write_bw)". */
struct report_text report_name(const struct timeline_device *device);

/* Says how exact a DPU's times are, and how its clock differs. It is empty for other devices. */
struct report_text report_clock(const struct timeline_device *device);

static inline double report_mean(const struct timeline_counter *counter)
{
	return 1e9 * counter->timed_total / counter->timed_ns;
}

#endif
