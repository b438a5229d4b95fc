/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads the ledgers of programs that run under libdpuscope-verbs.so. Any user
 * can put anything in one, so it is copied with pread(), never mapped, and its
 * contents are only ever numbers and text.
 */
#ifndef DPUSCOPE_HOOK_HOOKED_H
#define DPUSCOPE_HOOK_HOOKED_H

#include <stddef.h>

#include "hook/timing.h"

/* Where an API's bytes go, seen from the machine that makes the call. */
enum hooked_flow {
	HOOKED_NO_FLOW,
	HOOKED_TO_HOST,
	HOOKED_TO_DPU,
};

/* If @sized is false, the calls have no length and so no bucket. */
struct hooked_api {
	const char *group;
	const char *name;
	enum hooked_flow flow;
	bool sized;
};

/* The entry for HOOK_NONE is empty. */
extern const struct hooked_api hooked_apis[HOOK_NR_APIS];

/* The names of the size buckets, which the module has too. */
extern const char *const hooked_buckets[LEDGER_NR_BUCKETS];

/* Returns a descriptor of ledger_directory(), or an error. */
int hooked_open_directory(void);

/* Calls @visit for the name of each of our files. More than @limit names in all is -E2BIG. */
int hooked_list(int dir_fd, size_t limit, void (*visit)(const struct ledger_name *name, void *arg),
		void *arg);

/* Returns false unless it is a ledger of this release, with at most LEDGER_MAX_SHEETS sheets. */
bool hooked_read_header(int fd, struct ledger_header *header);

/* Returns false if the file ends before the sheet does. */
bool hooked_read_sheet(int fd, unsigned int index, struct ledger_sheet *sheet);

/* Returns false unless the process is timed, with at most LEDGER_MAX_QPS records. */
bool hooked_read_timing(int fd, const struct ledger_header *header, struct ledger_timing *timing);

/* Returns false if the record is cut short, or its @device or @cq is out of range. */
bool hooked_read_qp(int fd, unsigned int index, struct ledger_qp *qp);

uint64_t hooked_nr_samples(const uint64_t latencies[LEDGER_NR_LATENCIES]);

/* Returns the least latency that @share of the samples do not exceed, or 0 without samples. */
uint64_t hooked_percentile(const uint64_t latencies[LEDGER_NR_LATENCIES], double share);

#endif
