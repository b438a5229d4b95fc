// SPDX-License-Identifier: GPL-2.0
/* Adds up ledgers, and finds those of one process for "dpuscope profile --pid". */
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/profile/profile.h"

static bool is_wanted(const struct profile_tally *tally, const char *rdma)
{
	struct bdf bdf;

	return !tally->bdf ||
	       (!strchr(rdma, '/') && device_of_rdma(rdma, &bdf) && !strcmp(bdf.text, tally->bdf));
}

static void add_sheet(struct ledger_counts *sum, const struct ledger_counts *counts)
{
	for (int api = 0; api < HOOK_NR_APIS; api++) {
		sum->errors[api] += counts->errors[api];
		for (int i = 0; i < LEDGER_NR_BUCKETS; i++) {
			sum->cells[api][i].count += counts->cells[api][i].count;
			sum->cells[api][i].bytes += counts->cells[api][i].bytes;
		}
	}
}

void profile_add_ledger(struct profile_tally *tally, int fd, const struct ledger_header *header,
			bool live)
{
	struct ledger_sheet sheet;
	unsigned int i = 0;

	for (; header && i < header->nr_sheets && hooked_read_sheet(fd, i, &sheet); i++) {
		if (is_wanted(tally, sheet.device))
			add_sheet(&tally->counts, &sheet.counts);
		else
			tally->nr_elsewhere++;
	}
	tally->nr_processes++;
	tally->nr_running += live;
	tally->nr_incomplete += !header || header->incomplete || i < header->nr_sheets;
}

struct search {
	struct profile_tally *tally;
	struct profile_tally ended;
	pid_t pid;
	int dir_fd;
};

/* The kernel gives a live ledger's pid. A dead one's name is trusted only if the file is ours. */
static void read_if_sought(const struct ledger_name *name, void *arg)
{
	struct search *search = arg;
	int fd = name->pid ? ledger_open(search->dir_fd, name) : -1;
	struct ledger_header header;
	bool live;
	pid_t pid;

	if (fd < 0)
		return;
	live = ledger_is_live(fd, &pid);
	if (!live && name->uid == geteuid())
		pid = name->pid;
	if (pid == search->pid)
		profile_add_ledger(live ? search->tally : &search->ended, fd,
				   hooked_read_header(fd, &header) ? &header : NULL, live);
	close(fd);
}

int profile_read_process(struct profile_tally *tally, pid_t pid)
{
	struct search search = { tally, *tally, pid, hooked_open_directory() };
	int err;

	if (search.dir_fd < 0)
		return search.dir_fd;
	err = hooked_list(search.dir_fd, SIZE_MAX, read_if_sought, &search);
	close(search.dir_fd);
	/* If the process is running, dead ledgers may be from an earlier holder of its pid. */
	if (!tally->nr_processes)
		*tally = search.ended;
	if (!err && !tally->nr_processes)
		err = error_set(ESRCH,
				"process %d has no counts that you may read; start it under 'dpuscope profile --' or with libdpuscope-verbs.so preloaded",
				pid);
	return err;
}
