/* SPDX-License-Identifier: GPL-2.0 */
/* The figures of "profile --timing", for each queue pair and for the whole program. */
#ifndef DPUSCOPE_CLI_PROFILE_TIMING_H
#define DPUSCOPE_CLI_PROFILE_TIMING_H

#include "base/units.h"
#include "hook/hooked.h"
#include "output/emit.h"

/* More queue pairs than this count in the totals, but are not listed. */
#define PROFILE_MAX_QPS	4096

enum profile_figure {
	PROFILE_REQUESTS,
	PROFILE_BYTES,
	PROFILE_ACTIVE_NS,
	PROFILE_OPS_PER_S,
	PROFILE_BYTES_PER_S,
	PROFILE_SAMPLES,
	PROFILE_MIN_NS,
	PROFILE_P50_NS,
	PROFILE_P99_NS,
	PROFILE_MAX_NS,
	PROFILE_IN_FLIGHT,
	PROFILE_DEPTH,
	PROFILE_MAX_IN_FLIGHT,
	PROFILE_DOORBELLS,
	PROFILE_PER_DOORBELL,
	PROFILE_SIGNALLED_SHARE,
	PROFILE_INLINE_SHARE,
	PROFILE_POLLS,
	PROFILE_EMPTY_POLLS,
	PROFILE_EMPTY_SHARE,
	PROFILE_ARMINGS,
	PROFILE_BUSY_NS,
	PROFILE_UNSIGNALLED_NS,
	PROFILE_IDLE_NS,
	PROFILE_IDLE_SHARE,
	PROFILE_REGISTRATIONS,
	PROFILE_REGISTRATION_NS,
	PROFILE_ALL_REGISTRATION_NS,
	PROFILE_UNFINISHED,
	PROFILE_NR_FIGURES
};

/* A figure that is unknown is NaN. */
struct profile_figures {
	double of[PROFILE_NR_FIGURES];
};

enum profile_unit {
	PROFILE_COUNT,
	PROFILE_MEAN,
	PROFILE_SHARE,
	PROFILE_TIME,
	PROFILE_RATE,
};

/* A figure with a @label is in one of the two tables that the text and the page show. */
struct profile_column {
	const char *key;
	enum profile_unit unit;
	const char *label;
	int table;
};

#define PROFILE_NR_TABLES	2

extern const struct profile_column profile_columns[PROFILE_NR_FIGURES];

/* What the records of one or more queue pairs add up to. */
struct profile_sums {
	uint64_t first_ns;
	uint64_t last_completion_ns;
	/* The program's are those of its devices, and so count overlapping queue pairs once. */
	double state_ns[LEDGER_NR_STATES];
	/* The time for which each queue pair had requests in flight. */
	double occupied_ns;
	double request_ns;
	/* Only the whole program has this; see ledger_trailing_ns(). */
	double trailing_ns;
	uint64_t max_in_flight;
	struct ledger_cell posted;
	struct ledger_cell completed;
	uint64_t doorbells;
	uint64_t signalled;
	uint64_t inlined;
	uint64_t unmatched;
	struct ledger_cq polls;
	struct ledger_registrations registered;
	uint64_t all_registration_ns;
	bool lost;
	bool lacks_polls;
	/* So many requests were not timed that the program's rate and idle time are unknown. */
	bool partial;
	uint64_t latencies[LEDGER_NR_LATENCIES];
};

struct profile_qp {
	pid_t pid;
	char rdma[LEDGER_DEVICE_LEN];
	uint32_t qp_num;
	uint32_t send_queue_size;
	uint32_t nr_sharing;
	/* This numbers the profile's completion queues from 1, and is 0 if unknown. */
	uint64_t cq;
	struct profile_figures figures;
};

/* One that is all zeros is empty. Its owner frees @qps. */
struct profile_timing {
	unsigned int nr_processes;
	/* This counts the queue pairs that posted, listed or not. */
	uint64_t nr_posting;
	uint64_t nr_cqs;
	struct profile_sums sums;
	struct profile_qp *qps;
	size_t nr_qps;
};

/* Adds a ledger's queue pairs on the function @bdf, or on any. Returns whether it was whole. */
bool profile_add_timing(struct profile_timing *timing, int fd, const struct ledger_header *header,
			pid_t pid, const char *bdf);

struct profile_figures profile_figures_of(const struct profile_sums *sums);

/* Emits the members "timing" and "queue_pairs". It sorts the latter, the busiest first. */
void profile_emit_timing(struct emit *e, struct profile_timing *timing);

/* Returns a figure as text and the page show it. */
struct units_text profile_format(enum profile_unit unit, double value);

#endif
