// SPDX-License-Identifier: GPL-2.0
/* Adds up ledgers, and finds those of one process for "dpuscope profile --pid". */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/profile/profile.h"

#define MAX_UNTIMED_SHARE	0.01

bool profile_is_on(const char *bdf, const char *rdma)
{
	struct bdf found;

	return !bdf ||
	       (!strchr(rdma, '/') && device_of_rdma(rdma, &found) && !strcmp(found.text, bdf));
}

static void note_device(struct profile_tally *tally, const struct ledger_sheet *sheet)
{
	struct profile_device *device = tally->devices, *end = device + tally->nr_devices;

	while (device < end && strcmp(device->name, sheet->device))
		device++;
	if (device == tally->devices + PROFILE_MAX_DEVICES)
		return;
	tally->nr_devices += device == end;
	memcpy(device->name, sheet->device, sizeof(device->name));
	device->port = sheet->port;
	device->posted |= profile_traffic_of(&sheet->counts).posted.count != 0;
}

static void add_sheet(struct profile_tally *tally, const struct ledger_sheet *sheet)
{
	const struct ledger_counts *counts = &sheet->counts;
	struct ledger_counts *sum = &tally->counts;

	note_device(tally, sheet);
	tally->untimed += sheet->untimed;
	tally->failure = tally->failure ?: sheet->failure;
	for (int api = 0; api < HOOK_NR_APIS; api++) {
		sum->errors[api] += counts->errors[api];
		for (int i = 0; i < LEDGER_NR_BUCKETS; i++) {
			sum->cells[api][i].count += counts->cells[api][i].count;
			sum->cells[api][i].bytes += counts->cells[api][i].bytes;
		}
	}
}

void profile_add_ledger(struct profile_tally *tally, int fd, const struct ledger_header *header,
			pid_t pid, bool live)
{
	struct ledger_sheet sheet;
	unsigned int i = 0;
	bool whole;

	for (; header && i < header->nr_sheets && hooked_read_sheet(fd, i, &sheet); i++) {
		if (profile_is_on(tally->bdf, sheet.device))
			add_sheet(tally, &sheet);
		else
			tally->nr_elsewhere++;
	}
	whole = header && !header->incomplete && i == header->nr_sheets;
	if (header && header->timed)
		whole &= profile_add_timing(&tally->timing, fd, header, pid, tally->bdf);
	tally->timing.sums.partial =
		tally->untimed > MAX_UNTIMED_SHARE * tally->timing.sums.posted.count;
	tally->nr_processes++;
	tally->nr_running += live;
	tally->nr_incomplete += !whole;
}

struct search {
	struct profile_tally *tally;
	struct profile_tally ended;
	pid_t pid;
	int dir_fd;
};

/* A process that was killed leaves no time for its end, and a released hook none at all. */
static uint64_t lifetime_ns(const struct ledger_header *header, bool live)
{
	uint64_t end_ns = live ? monotonic_ns() : header->ended_ns;

	return header->started_ns && end_ns > header->started_ns ? end_ns - header->started_ns : 0;
}

/* The kernel gives a live ledger's pid. A dead one's name is trusted only if the file is ours. */
static void read_if_sought(const struct ledger_name *name, void *arg)
{
	struct search *search = arg;
	int fd = name->pid ? ledger_open(search->dir_fd, name) : -1;
	struct profile_tally *tally;
	struct ledger_header header;
	bool live, valid;
	pid_t pid;

	if (fd < 0)
		return;
	live = ledger_is_live(fd, &pid);
	if (!live && name->uid == geteuid())
		pid = name->pid;
	if (pid == search->pid) {
		tally = live ? search->tally : &search->ended;
		valid = hooked_read_header(fd, &header);
		profile_add_ledger(tally, fd, valid ? &header : NULL, pid, live);
		valid &= tally->nr_processes == 1;
		tally->elapsed_ns = valid ? lifetime_ns(&header, live) : 0;
	}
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
	else
		free(search.ended.timing.qps);
	if (!err && !tally->nr_processes)
		err = error_set(ESRCH,
				"process %d has no counts that you may read; start it under 'dpuscope profile --' or with libdpuscope-verbs.so preloaded",
				pid);
	return err;
}
