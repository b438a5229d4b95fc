/* SPDX-License-Identifier: GPL-2.0 */
/* The interface that a source of counters implements. Everything here may sleep. */
#ifndef DPUSCOPE_SOURCE_H
#define DPUSCOPE_SOURCE_H

#include "device.h"
#include "uapi/dpuscope_netlink.h"

#define DPUSCOPE_READER_MAX_COUNTERS	128
/* Unprivileged users can make a driver read its counters at most once in this time. */
#define DPUSCOPE_SHARED_READING_NS	(100 * NSEC_PER_MSEC)

/* In order of preference. Sources below DPUSCOPE_NR_LISTED name their own counters. */
enum dpuscope_source_kind {
	DPUSCOPE_SOURCE_ENGINE,
	DPUSCOPE_SOURCE_RDMA_PORT,
	DPUSCOPE_SOURCE_RDMA_DRIVER,
	DPUSCOPE_SOURCE_NETDEV,
	DPUSCOPE_SOURCE_OBSERVER,
	DPUSCOPE_NR_LISTED,
	DPUSCOPE_SOURCE_PERF = DPUSCOPE_NR_LISTED,
	DPUSCOPE_NR_SOURCES
};

enum dpuscope_unit {
	DPUSCOPE_UNIT_COUNT,
	DPUSCOPE_UNIT_BYTES,
	DPUSCOPE_UNIT_NS,
};

/* @meaning is an enum dpuscope_meaning, or 0. */
struct dpuscope_counter {
	char name[DPUSCOPE_COUNTER_NAME_LEN];
	u8 unit;
	u8 meaning;
};

/* One caller's view of one source's counters on one device. */
struct dpuscope_reader {
	struct dpuscope_device *dev;	/* the caller keeps a reference to it */
	void *priv;			/* the source may use this and @cookie as it likes */
	u32 cookie;
	u64 min_period_us;		/* the source's open() may raise it */
	u32 nr;				/* how many counters open() has added */
	struct dpuscope_counter counters[DPUSCOPE_READER_MAX_COUNTERS];
	u64 values[DPUSCOPE_READER_MAX_COUNTERS];	/* the totals that read() found */
	u64 time_ns;			/* when it found them, if it knows that exactly; or 0 */
	int error;			/* what the last read() returned */

	/* private: */
	enum dpuscope_source_kind kind;
	bool started;
};

/**
 * struct dpuscope_source - counters that are read together
 * @open: adds the counters that the device has, if any
 * @start: optional; makes the counters count until @close
 * @read: fills in every value, or returns -errno. No delta is computed across a failure.
 *	dpuscope_reader_trouble() has the errors that tell the user a cause
 * @close: optional. A source that is registered at run time may be unregistered while it has
 *	readers, and so must have neither @start nor @close
 */
struct dpuscope_source {
	void (*open)(struct dpuscope_reader *reader);
	int (*start)(struct dpuscope_reader *reader, struct dpuscope_error *err);
	int (*read)(struct dpuscope_reader *reader);
	void (*close)(struct dpuscope_reader *reader);
};

/* A NULL @source unregisters, and waits for the calls that are under way. */
void dpuscope_source_register(enum dpuscope_source_kind kind, const struct dpuscope_source *source);

/* Returns NULL if there is no memory. A kind with no source gives a reader with no counters. */
struct dpuscope_reader *dpuscope_reader_open(struct dpuscope_device *dev,
					     enum dpuscope_source_kind kind);
int dpuscope_reader_start(struct dpuscope_reader *reader, struct dpuscope_error *err);
int dpuscope_source_read(struct dpuscope_reader *reader);
/* Closing NULL does nothing. */
void dpuscope_reader_close(struct dpuscope_reader *reader);

/* A source's open() calls this for each counter. Counters beyond the limit are left out. */
void dpuscope_reader_add(struct dpuscope_reader *reader, const char *name, enum dpuscope_unit unit,
			 u8 meaning);
/* Adds four counters, in the order of enum dpuscope_meaning. */
void dpuscope_reader_add_traffic(struct dpuscope_reader *reader, const char *bytes_to_host,
				 const char *bytes_to_dpu, const char *ops_to_host,
				 const char *ops_to_dpu);

#endif
