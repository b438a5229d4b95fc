/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of "dpuscope profile". Functions return 0 or an error, unless they say otherwise. */
#ifndef DPUSCOPE_CLI_PROFILE_PROFILE_H
#define DPUSCOPE_CLI_PROFILE_PROFILE_H

#include "client/netlink.h"
#include "hook/hooked.h"
#include "output/emit.h"
#include "uapi/dpuscope_netlink.h"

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

/* The sum of some ledgers. Unless @bdf is NULL, it has only the sheets of that device. */
struct profile_tally {
	struct ledger_counts counts;
	const char *bdf;
	/* These count ledgers. A process that calls exec() has one for each program. */
	unsigned int nr_processes;
	unsigned int nr_running;
	unsigned int nr_incomplete;
	/* This counts the sheets of other devices. */
	unsigned int nr_elsewhere;
};

int profile_add_tally(struct profile_table *table, const struct profile_tally *tally);
int profile_add_kernel(struct profile_table *table, const char *bdf);

/* Leaves what was counted since @before. Returns false, and changes nothing, after a reset. */
bool profile_subtract(struct profile_table *table, const struct profile_table *before);

bool profile_is_empty(const struct profile_table *table);

/* Emits the members "rows" and "errors". */
void profile_emit(struct emit *e, const struct profile_table *table);

/* @header is NULL if the process could not fill its ledger, or someone has spoilt it. */
void profile_add_ledger(struct profile_tally *tally, int fd, const struct ledger_header *header,
			bool live);

/* Adds up the ledgers of one process, running or killed, and does not remove them. */
int profile_read_process(struct profile_tally *tally, pid_t pid);

/* Runs @words under the hook. *@status is what child_run() returns. */
int profile_run_child(char **words, struct profile_tally *tally, int *status);

#endif
