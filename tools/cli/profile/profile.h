/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of "dpuscope profile". Functions return 0 or an error, unless they say otherwise. */
#ifndef DPUSCOPE_CLI_PROFILE_PROFILE_H
#define DPUSCOPE_CLI_PROFILE_PROFILE_H

#include "client/netlink.h"
#include "hook/hooked.h"
#include "output/emit.h"
#include "uapi/dpuscope_netlink.h"

/* One API. Without @sized, its calls have no length and are all in the first cell. */
struct profile_api {
	char source[DPUSCOPE_NAME_LEN];
	char group[DPUSCOPE_NAME_LEN];
	char name[DPUSCOPE_COUNTER_NAME_LEN];
	bool sized;
	struct ledger_cell cells[LEDGER_NR_BUCKETS];
	uint64_t errors;
};

/* All zero is empty. The owner frees @apis. */
struct profile_table {
	struct profile_api *apis;
	size_t nr;
};

/**
 * struct profile_tally - the sum of some ledgers
 * @counts: of the sheets that belong to @bdf
 * @bdf: or NULL for every device
 * @nr_processes: ledgers; a process that calls exec() has one for each program
 * @nr_running: those that were still being written
 * @nr_incomplete: those that lack some of their process's calls
 * @nr_elsewhere: sheets of other devices
 */
struct profile_tally {
	struct ledger_counts counts;
	const char *bdf;
	unsigned int nr_processes;
	unsigned int nr_running;
	unsigned int nr_incomplete;
	unsigned int nr_elsewhere;
};

/* profile_table.c */

int profile_add_tally(struct profile_table *table, const struct profile_tally *tally);
int profile_add_kernel(struct profile_table *table, const char *bdf);

/* Leaves what was counted since @before. Returns false, and changes nothing, after a reset. */
bool profile_subtract(struct profile_table *table, const struct profile_table *before);

bool profile_is_empty(const struct profile_table *table);

/* The members "rows" and "errors". */
void profile_emit(struct emit *e, const struct profile_table *table);

/* profile_session.c */

/* The ledgers of one command and all its descendants. @variable is for their environment. */
struct profile_session {
	struct ledger_name name;
	uint64_t secret;
	char variable[40];
	int dir_fd;
	int fd;
	bool ending;
	struct profile_tally *tally;
};

int profile_session_begin(struct profile_session *session, struct profile_tally *tally);

/* Adds up and removes the ledgers of those that have ended. */
void profile_session_collect(struct profile_session *session);

/* Adds up the rest. */
void profile_session_end(struct profile_session *session);

/* Adds up the ledgers of one process, running or killed, and leaves them. */
int profile_read_process(struct profile_tally *tally, pid_t pid);

/* profile_child.c */

/* Runs @words under the hook. *@status is what child_run() returns. */
int profile_run_child(char **words, struct profile_tally *tally, int *status);

#endif
