/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of "dpuscope profile". Functions return 0 or an error, unless they say otherwise. */
#ifndef DPUSCOPE_CLI_PROFILE_PROFILE_H
#define DPUSCOPE_CLI_PROFILE_PROFILE_H

#include "cli/profile/timing.h"
#include "client/netlink.h"
#include "uapi/dpuscope_netlink.h"

#define PROFILE_MAX_DEVICES	64
/* Fewer requests are a program's set-up, and give no finding on speed. */
#define PROFILE_MIN_REQUESTS	100

/* The counts of one API. If @sized is false, its calls have no length and are in the first cell. */
struct profile_api {
	char source[DPUSCOPE_NAME_LEN];
	char group[DPUSCOPE_NAME_LEN];
	char name[DPUSCOPE_COUNTER_NAME_LEN];
	bool sized;
	struct ledger_cell cells[LEDGER_NR_BUCKETS];
	uint64_t errors;
};

/* A table that is all zeros is empty. Its owner frees @apis. */
struct profile_table {
	struct profile_api *apis;
	size_t nr;
};

/* An RDMA device that a hooked process used, and whether it posted to a send queue there. */
struct profile_device {
	char name[LEDGER_DEVICE_LEN];
	struct ledger_port port;
	bool posted;
};

/*
 * The sum of some ledgers. Unless @bdf is NULL, it has only the sheets of that device. Its owner
 * frees timing.qps.
 */
struct profile_tally {
	struct ledger_counts counts;
	const char *bdf;
	/* These count ledgers. A process that calls exec() has one for each program. */
	unsigned int nr_processes;
	unsigned int nr_running;
	unsigned int nr_incomplete;
	/* This counts the sheets of other devices. */
	unsigned int nr_elsewhere;
	/* This is 0 if it is unknown. */
	uint64_t elapsed_ns;
	/* These are as in struct ledger_sheet. */
	uint64_t untimed;
	uint32_t failure;
	struct profile_device devices[PROFILE_MAX_DEVICES];
	size_t nr_devices;
	struct profile_timing timing;
};

/* @all is the completed receives and @posted, which is @pushed and @fetched (reads and atomics). */
struct profile_traffic {
	struct ledger_cell all;
	struct ledger_cell posted;
	struct ledger_cell pushed;
	struct ledger_cell fetched;
	struct ledger_cell registered;
	uint64_t nr_atomic;
	uint64_t nr_unsized;
};

/* The bytes a second that the devices which posted can carry together, or NaN. */
struct profile_ceilings {
	double port;
	double pcie;
};

/* How a profile was made, and how it ended. */
struct profile_outcome {
	bool hooked;
	bool timed;
	bool complete;
	/* This is 0 unless a signal ended the command. */
	int signal;
};

/* table.c */

int profile_add_tally(struct profile_table *table, const struct profile_tally *tally);
int profile_add_kernel(struct profile_table *table, const char *bdf);

/* Leaves what was counted since @before. Returns false, and changes nothing, after a reset. */
bool profile_subtract(struct profile_table *table, const struct profile_table *before);

bool profile_is_empty(const struct profile_table *table);

/* Emits the members "rows" and "errors". The rates are null if @elapsed_ns is 0. */
void profile_emit(struct emit *e, const struct profile_table *table, uint64_t elapsed_ns);

/* traffic.c */

struct profile_traffic profile_traffic_of(const struct ledger_counts *counts);
struct profile_ceilings profile_ceilings_of(const struct profile_tally *tally, uint64_t size_bytes,
					    bool incoming);

/* The first is true of rxe and siw, and the second of the simulated card too. */
bool profile_uses_software(const struct profile_tally *tally);
bool profile_is_emulated(const struct profile_tally *tally);

/* Emits "elapsed_ns", the rates, "side", "rdma_devices" and "mix". */
void profile_emit_traffic(struct emit *e, const struct profile_tally *tally);

/* findings.c and lacks.c. Each emits the member of its name. */

void profile_emit_findings(struct emit *e, const struct profile_tally *tally);
void profile_emit_lacks(struct emit *e, const struct profile_tally *tally,
			const struct profile_outcome *outcome);

/* Emits one item of either. Without a @label it is left out of the text. */
void profile_emit_remark(struct emit *e, const char *label, const char *code, const char *fmt, ...)
	__printf(4, 5);

/* ledgers.c and child.c */

/* Says whether the RDMA device is that of the function @bdf. Any is, if that is NULL. */
bool profile_is_on(const char *bdf, const char *rdma);

/* @header is NULL if the process could not fill its ledger, or someone has spoilt it. */
void profile_add_ledger(struct profile_tally *tally, int fd, const struct ledger_header *header,
			pid_t pid, bool live);

/* Adds up the ledgers of one process, running or killed, and does not remove them. */
int profile_read_process(struct profile_tally *tally, pid_t pid);

/* Runs @words under the hook. *@status is what child_run() returns. */
int profile_run_child(char **words, bool timed, struct profile_tally *tally, int *status);

#endif
