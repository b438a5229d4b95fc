// SPDX-License-Identifier: GPL-2.0
/* Finding the ledgers that a profile is made of, and adding them up. */
#include <inttypes.h>
#include <limits.h>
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

/* With no @header the process could not fill its ledger, or someone has spoilt it. */
static void add_ledger(struct profile_tally *tally, int fd, const struct ledger_header *header,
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

int profile_session_begin(struct profile_session *session, struct profile_tally *tally)
{
	*session = (struct profile_session){
		.name = { .uid = geteuid(), .session = ledger_random() },
		.secret = ledger_random(),
		.dir_fd = hooked_open_directory(),
		.tally = tally,
	};
	if (session->dir_fd < 0)
		return session->dir_fd;
	ledger_sweep(session->dir_fd, UINT_MAX);
	session->fd = ledger_create(session->dir_fd, &session->name);
	if (session->fd < 0) {
		int err = error_errno(errno, "cannot keep counts in %s (or in $DPUSCOPE_SHM_DIR)",
				      ledger_directory());

		close(session->dir_fd);
		return err;
	}
	snprintf(session->variable, sizeof(session->variable), "%" PRIx64 ":%" PRIx64,
		 session->name.session, session->secret);
	return 0;
}

/* Life is asked about first: the counts of one that had ended by then are final. */
static int collect_ledger(const struct ledger_name *name, void *arg)
{
	struct profile_session *session = arg;
	struct ledger_header header;
	bool live, valid, ours;
	pid_t pid;
	int fd;

	if (name->session != session->name.session || !name->pid)
		return 0;
	fd = ledger_open(session->dir_fd, name);
	if (fd < 0)
		return 0;
	live = ledger_is_live(fd, &pid);
	valid = hooked_read_header(fd, &header);
	ours = valid ? header.secret == session->secret : name->uid == session->name.uid;
	/* Whatever stays in the directory is counted at the end, and so only once. */
	if (ours && ((!live && !unlinkat(session->dir_fd, ledger_format_name(name).text, 0)) ||
		     session->ending))
		add_ledger(session->tally, fd, valid ? &header : NULL, live);
	close(fd);
	return 0;
}

void profile_session_collect(struct profile_session *session)
{
	if (hooked_list(session->dir_fd, SIZE_MAX, collect_ledger, session) && session->ending) {
		error_print();
		session->tally->nr_incomplete++;
	}
}

void profile_session_end(struct profile_session *session)
{
	session->ending = true;
	profile_session_collect(session);
	unlinkat(session->dir_fd, ledger_format_name(&session->name).text, 0);
	close(session->fd);
	close(session->dir_fd);
}

struct search {
	struct profile_tally *tally;
	struct profile_tally ended;
	pid_t pid;
	int dir_fd;
};

/* The kernel names a running process. Only its file names a dead one, so that must be ours. */
static int read_if_sought(const struct ledger_name *name, void *arg)
{
	struct search *search = arg;
	int fd = name->pid ? ledger_open(search->dir_fd, name) : -1;
	struct ledger_header header;
	bool live;
	pid_t pid;

	if (fd < 0)
		return 0;
	live = ledger_is_live(fd, &pid);
	if (!live && name->uid == geteuid())
		pid = name->pid;
	if (pid == search->pid)
		add_ledger(live ? search->tally : &search->ended, fd,
			   hooked_read_header(fd, &header) ? &header : NULL, live);
	close(fd);
	return 0;
}

int profile_read_process(struct profile_tally *tally, pid_t pid)
{
	struct search search = { tally, *tally, pid, hooked_open_directory() };
	int err;

	if (search.dir_fd < 0)
		return search.dir_fd;
	err = hooked_list(search.dir_fd, SIZE_MAX, read_if_sought, &search);
	close(search.dir_fd);
	/* Beside a running process, dead ledgers may be from an earlier holder of its pid. */
	if (!tally->nr_processes)
		*tally = search.ended;
	if (!err && !tally->nr_processes)
		err = error_set(ESRCH,
				"process %d has no counts that you may read; start it under 'dpuscope profile --' or with libdpuscope-verbs.so preloaded",
				pid);
	return err;
}
