/* SPDX-License-Identifier: GPL-2.0 */
/* Finds, lists and reads a device's counters. Everything here may sleep. */
#ifndef DPUSCOPE_COUNTER_H
#define DPUSCOPE_COUNTER_H

#include "core/source.h"
#include "counter_spec.h"

#define DPUSCOPE_NR_MEANINGS	4
#define DPUSCOPE_NR_TOTALS	6

/* The counters that a device has at one moment. No reader is NULL, but one may be empty. */
struct dpuscope_catalog {
	struct dpuscope_reader *readers[DPUSCOPE_NR_LISTED];
};

struct dpuscope_counter_ref {
	struct dpuscope_reader *reader;
	u32 index;
};

/* A cached reading for unprivileged users, valid until @until_ns. The rest is the reader's. */
struct dpuscope_reading {
	u64 until_ns;
	u32 cookie;
	u32 nr;
	int error;
	u64 values[DPUSCOPE_READER_MAX_COUNTERS];
};

/* This many sources from DPUSCOPE_SOURCE_RDMA_PORT on ask a driver, and so perhaps firmware. */
#define DPUSCOPE_NR_COSTLY	(DPUSCOPE_SOURCE_NETDEV - DPUSCOPE_SOURCE_RDMA_PORT + 1)

/* One counter, as the interfaces list it. @unknown says why it has no @total, or is NULL. */
struct dpuscope_counter_row {
	const char *name;
	const char *source;
	const char *unit;
	u32 code;
	u32 meaning;
	u64 min_period_us;
	const char *unknown;
	u64 total;
};

extern const struct dpuscope_source dpuscope_engine_source;
extern const struct dpuscope_source dpuscope_netdev_source;
extern const struct dpuscope_source dpuscope_observer_source;
extern const struct dpuscope_source dpuscope_perf_source;

/* Registers the sources that are part of dpuscope.ko. */
void dpuscope_counters_init(void);

/* Sets reader->error. */
void dpuscope_reader_read(struct dpuscope_reader *reader);
/* Says why the last reading failed, or returns NULL. */
const char *dpuscope_reader_trouble(const struct dpuscope_reader *reader);

bool dpuscope_engine_counter_named(const char *name);
/* Returns the total with event code @code, from 1 to DPUSCOPE_NR_TOTALS. Safe in any context. */
u64 dpuscope_engine_counter_value(const struct dpuscope_totals *totals, u32 code);

/* Gives a reader of kind DPUSCOPE_SOURCE_PERF its one counter. */
int dpuscope_perf_open(struct dpuscope_reader *reader, const struct dpuscope_counter_spec *spec,
		       struct dpuscope_error *err);

/* Closing is safe after a failure, and on a catalog that is all zero. */
int dpuscope_catalog_open(struct dpuscope_catalog *catalog, struct dpuscope_device *dev,
			  struct dpuscope_error *err);
void dpuscope_catalog_close(struct dpuscope_catalog *catalog);

/* Finds a counter by name or by code (0xHEX). Codes 0x1 to 0x4 stand for the four defaults. */
int dpuscope_catalog_find(const struct dpuscope_catalog *catalog, const char *name,
			  struct dpuscope_counter_ref *ref, struct dpuscope_error *err);

/* Sets all DPUSCOPE_NR_COUNTERS of @specs to the device's default counters. */
int dpuscope_counters_default(struct dpuscope_device *dev, struct dpuscope_counter_spec *specs,
			      struct dpuscope_error *err);

/*
 * Calls @visit for each counter from *@position on, and advances *@position until a call fails.
 * Unless @privileged, a driver's totals may be DPUSCOPE_SHARED_READING_NS old.
 */
int dpuscope_counters_walk(struct dpuscope_device *dev, bool privileged, long *position,
			   int (*visit)(const struct dpuscope_counter_row *row, void *arg),
			   void *arg);

#endif
