// SPDX-License-Identifier: GPL-2.0
/*
 * Samples the ledgers of hooked processes in a thread, which sleeps while there is none. A ledger
 * is opened as soon as it appears, so that its last counts can be read after its file has gone.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/device.h"
#include "base/error.h"
#include "cli/tracks/processes.h"
#include "hook/hooked.h"
#include "process/interrupt.h"

/* A trace may have 256 devices. */
#define MAX_TRACKS	200
#define MAX_LEDGERS	256
#define MAX_NAMES	65536
#define MAX_DEVICES	16

/* UNSIZED counts the receives whose length the program did not ask for, and is not logged. */
enum {
	BYTES_TO_HOST, BYTES_TO_DPU, OPS_TO_HOST, OPS_TO_DPU, ERRORS, NR_COUNTERS,
	UNSIZED = NR_COUNTERS, NR_TOTALS
};

static const char *const counter_names[NR_COUNTERS] = {
	"bytes_to_host", "bytes_to_dpu", "ops_to_host", "ops_to_dpu", "errors",
};

/* @track has no device until the process has used ours. @totals are those at @track.time_ns. */
struct process {
	struct ledger_name name;
	int fd;
	pid_t pid;
	uint64_t totals[NR_TOTALS];
	struct track track;
};

struct rdma_device {
	char name[LEDGER_DEVICE_LEN];
	bool is_ours;
};

struct track_processes {
	const char *bdf;
	const struct track_log *log;
	int dir_fd;
	int watch_fd;
	int watch;
	int stop_fd;
	pthread_t thread;
	bool has_thread;
	struct process items[MAX_LEDGERS];
	size_t nr;
	pid_t tracked[MAX_TRACKS];
	size_t nr_tracked;
	struct rdma_device devices[MAX_DEVICES];
	size_t nr_devices;
	bool has_too_many;
	bool is_incomplete;
	bool has_unsized;
};

static bool is_ours(struct track_processes *all, const char *rdma)
{
	struct rdma_device *device = all->devices;
	struct bdf bdf;

	for (; device < all->devices + MIN(all->nr_devices, MAX_DEVICES); device++)
		if (!strcmp(device->name, rdma))
			return device->is_ours;
	device = &all->devices[all->nr_devices++ % MAX_DEVICES];
	snprintf(device->name, sizeof(device->name), "%s", rdma);
	device->is_ours = !strchr(rdma, '/') && device_of_rdma(rdma, &bdf) &&
			  !strcmp(bdf.text, all->bdf);
	return device->is_ours;
}

static void add_counts(uint64_t *totals, const struct ledger_counts *counts)
{
	for (int api = HOOK_NONE + 1; api < HOOK_NR_APIS; api++) {
		enum hooked_flow flow = hooked_apis[api].flow;
		bool to_host = flow == HOOKED_TO_HOST;

		totals[ERRORS] += counts->errors[api];
		for (int i = 0; flow && i < LEDGER_NR_BUCKETS; i++) {
			const struct ledger_cell *cell = &counts->cells[api][i];

			totals[to_host ? BYTES_TO_HOST : BYTES_TO_DPU] += cell->bytes;
			totals[to_host ? OPS_TO_HOST : OPS_TO_DPU] += cell->count;
			totals[UNSIZED] += hooked_apis[api].sized ? 0 : cell->count;
		}
	}
}

/* Adds up the sheets of our device. Returns false if there is none, or the ledger is damaged. */
static bool read_totals(struct track_processes *all, int fd, struct ledger_header *header,
			uint64_t *totals)
{
	struct ledger_sheet sheet;
	bool found = false;

	memset(totals, 0, NR_TOTALS * sizeof(*totals));
	if (!hooked_read_header(fd, header))
		return false;
	for (unsigned int i = 0; i < header->nr_sheets; i++) {
		if (!hooked_read_sheet(fd, i, &sheet))
			return false;
		if (!is_ours(all, sheet.device))
			continue;
		add_counts(totals, &sheet.counts);
		found = true;
	}
	all->is_incomplete |= found && header->incomplete;
	return found;
}

/* A pid has a second ledger after exec, or when another process gets it. */
static bool begin_track(struct track_processes *all, struct process *process, const char *comm)
{
	struct track *track = &process->track;
	unsigned char nth = 1;

	if (all->nr_tracked == MAX_TRACKS) {
		all->has_too_many = true;
		return false;
	}
	for (size_t i = 0; i < all->nr_tracked; i++)
		nth += all->tracked[i] == process->pid;
	all->tracked[all->nr_tracked++] = process->pid;
	snprintf(track->device, sizeof(track->device),
		 nth > 1 ? TRACE_PROCESS "%u.%u" : TRACE_PROCESS "%u", process->pid, nth);
	memcpy(track->names, counter_names, sizeof(counter_names));
	track->nr = NR_COUNTERS;
	track_log_begin(all->log, track, comm);
	return true;
}

/* Returns whether it is still to be followed. The lock is tested first, so its end is exact. */
static bool sample_process(struct track_processes *all, struct process *process, bool stopping)
{
	uint64_t totals[NR_TOTALS], deltas[NR_COUNTERS], now_ns;
	struct ledger_header header;
	bool goes_on, known;
	pid_t pid;

	goes_on = ledger_is_live(process->fd, &pid) && !stopping;
	known = read_totals(all, process->fd, &header, totals);
	now_ns = monotonic_ns();
	if (!*process->track.device && !known) {
		process->track.time_ns = now_ns;
		return goes_on;
	}
	if (!*process->track.device && !begin_track(all, process, header.comm))
		return false;
	for (int i = 0; i < NR_COUNTERS; i++)
		deltas[i] = known ? totals[i] - process->totals[i] : TRACK_UNKNOWN;
	if (known && totals[UNSIZED] != process->totals[UNSIZED]) {
		deltas[BYTES_TO_HOST] = TRACK_UNKNOWN;
		all->has_unsized = true;
	}
	if (known)
		memcpy(process->totals, totals, sizeof(totals));
	track_log_sample(all->log, &process->track, now_ns, deltas, !goes_on);
	return goes_on;
}

static void sample_all(struct track_processes *all, bool stopping)
{
	for (size_t i = 0; i < all->nr;) {
		if (sample_process(all, &all->items[i], stopping)) {
			i++;
			continue;
		}
		close(all->items[i].fd);
		all->items[i] = all->items[--all->nr];
	}
}

/* What a ledger held before the recording does not count, and one that had ended is left out. */
static void add_ledger(struct track_processes *all, const struct ledger_name *name, bool is_new)
{
	struct process *process = all->items;
	struct ledger_header header;
	bool live;
	pid_t pid;
	int fd;

	for (; process < all->items + all->nr; process++)
		if (!memcmp(&process->name, name, sizeof(*name)))
			return;
	fd = name->pid ? ledger_open(all->dir_fd, name) : -1;
	if (fd < 0)
		return;
	live = ledger_is_live(fd, &pid);
	if ((!live && !is_new) || all->nr == MAX_LEDGERS) {
		all->has_too_many |= live || is_new;
		close(fd);
		return;
	}
	*process = (struct process){ .name = *name, .fd = fd, .pid = pid ?: (pid_t)name->pid };
	if (!is_new)
		read_totals(all, fd, &header, process->totals);
	process->track.time_ns = monotonic_ns();
	all->nr++;
}

static void on_listed(const struct ledger_name *name, void *all)
{
	add_ledger(all, name, false);
}

/* Returns false if no event was waiting. */
static bool notice_ledgers(struct track_processes *all)
{
	char events[8192] __attribute__((__aligned__(__alignof__(struct inotify_event))));
	ssize_t len = read(all->watch_fd, events, sizeof(events));
	const struct inotify_event *event;
	struct ledger_name name;

	for (ssize_t at = 0; at < len; at += sizeof(*event) + event->len) {
		event = (const void *)(events + at);
		all->has_too_many |= !!(event->mask & IN_Q_OVERFLOW);
		if (event->len && ledger_parse_name(event->name, &name))
			add_ledger(all, &name, true);
	}
	return len > 0;
}

static void *follow(void *arg)
{
	struct track_processes *all = arg;
	struct pollfd fds[] = {
		{ .fd = all->stop_fd, .events = POLLIN },
		{ .fd = all->watch_fd, .events = POLLIN },
	};
	uint64_t period_ns = all->log->period_ns, due_ns = monotonic_ns() + period_ns;

	while (!fds[0].revents) {
		uint64_t now_ns = monotonic_ns(), left_ns = due_ns - MIN(due_ns, now_ns), cpu_ns;
		struct timespec left = { left_ns / NSEC_PER_SEC, left_ns % NSEC_PER_SEC };
		bool was_idle = !all->nr;

		if (ppoll(fds, ARRAY_SIZE(fds), was_idle ? NULL : &left, NULL) > 0)
			notice_ledgers(all);
		now_ns = monotonic_ns();
		if (was_idle)
			due_ns = now_ns + period_ns;
		if (now_ns < due_ns)
			continue;
		cpu_ns = clock_thread_cpu_ns();
		sample_all(all, false);
		cpu_ns = clock_thread_cpu_ns() - cpu_ns;
		due_ns = sampling_next_ns(due_ns, period_ns, now_ns, cpu_ns);
	}
	return NULL;
}

static int start_watching(struct track_processes *all)
{
	int err;

	all->stop_fd = eventfd(0, EFD_CLOEXEC);
	all->watch_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (all->stop_fd < 0 || all->watch_fd < 0)
		return error_errno(errno, "cannot watch %s", ledger_directory());
	all->watch = inotify_add_watch(all->watch_fd, ledger_directory(), IN_CREATE);
	if (all->watch < 0)
		return error_errno(errno, "cannot watch %s", ledger_directory());
	err = hooked_list(all->dir_fd, MAX_NAMES, on_listed, all) ?:
	      interrupt_thread_create(&all->thread, follow, all);
	all->has_thread = !err;
	return err;
}

struct track_processes *track_processes_start(const char *bdf, const struct track_log *log)
{
	struct track_processes *all;
	int dir_fd = hooked_open_directory();

	if (dir_fd < 0)
		return NULL;
	all = calloc(1, sizeof(*all));
	if (!all) {
		close(dir_fd);
		error_note("warning: hooked processes get no tracks: %s", strerror(ENOMEM));
		return NULL;
	}
	all->bdf = bdf;
	all->log = log;
	all->dir_fd = dir_fd;
	if (!start_watching(all))
		return all;
	error_note("warning: hooked processes get no tracks: %s", error_text());
	track_processes_free(all);
	return NULL;
}

void track_processes_stop(struct track_processes *all)
{
	if (!all || !all->has_thread)
		return;
	eventfd_write(all->stop_fd, 1);
	pthread_join(all->thread, NULL);
	all->has_thread = false;
	for (int i = 0; i < MAX_LEDGERS && notice_ledgers(all); i++)
		;
	sample_all(all, true);
	/* The kernel takes milliseconds to free a watch, and close() would wait for that. */
	inotify_rm_watch(all->watch_fd, all->watch);
}

void track_processes_free(struct track_processes *all)
{
	if (!all)
		return;
	if (all->has_too_many)
		error_note("warning: some hooked processes have no track; there is room for %d",
			   MAX_TRACKS);
	if (all->is_incomplete)
		error_note("warning: %s was full, so the track of a process lacks calls",
			   ledger_directory());
	if (all->has_unsized)
		error_note("warning: a process's receives had no lengths, so its track lacks %s",
			   counter_names[BYTES_TO_HOST]);
	while (all->nr)
		close(all->items[--all->nr].fd);
	if (all->stop_fd >= 0)
		close(all->stop_fd);
	if (all->watch_fd >= 0)
		close(all->watch_fd);
	close(all->dir_fd);
	free(all);
}
