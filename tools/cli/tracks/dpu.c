// SPDX-License-Identifier: GPL-2.0
/*
 * Talks to "dpuscope-agent sample". Nothing that it sends reaches the trace as text, except the
 * names of its counters, which are checked. Its times must fit those of our own clock.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/tracks/dpu.h"
#include "process/interrupt.h"
#include "trace/text.h"

/* The clocks are compared this often before the first sample, and again after the last. */
#define NR_EDGE_TRIPS		8
#define TRIP_PERIOD_MS		250
/* A busy link may delay the agent's lines, which lose nothing by that. */
#define SILENCE_MS		30000
#define STOP_MS			5000
#define EXIT_GRACE_MS		1000
#define INTERRUPT_POLL_MS	100
#define MAX_STRANGE_LINES	100
/* This is what a released agent says. */
#define UNKNOWN_COMMAND		"unknown command \"sample\""

static int malformed(const char *what)
{
	return error_set(EPROTO, "the agent sent %s", what);
}

static bool is_named(const struct track *track, const char *name)
{
	for (size_t i = 0; i < track->nr; i++)
		if (!strcmp(track->names[i], name))
			return true;
	return false;
}

static bool take_names(struct track_dpu *dpu, const char *at)
{
	struct track *track = &dpu->track;

	do {
		size_t len = strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789_");
		char *name = dpu->names[track->nr];

		if (!len || len >= SAMPLING_NAME_LEN || track->nr == SAMPLING_MAX_COUNTERS)
			return false;
		memcpy(name, at, len);
		if (is_named(track, name))
			return false;
		track->names[track->nr++] = name;
		at += len;
	} while (*at++ == ',');
	return ends_word(at[-1]);
}

static int read_greeting(struct track_dpu *dpu)
{
	struct remote *remote = &dpu->remote;
	int64_t date_ns;
	const char *at;
	int err;

	err = remote_find_line(remote, SAMPLING_GREETING, &at, monotonic_ns() + REMOTE_LOGIN_NS);
	if (err == -EPIPE)
		err = remote_failed(remote);
	if (err && strstr(remote->last_error_line, UNKNOWN_COMMAND))
		return error_set(EPROTONOSUPPORT,
				 "%s on the DPU is an earlier release, which lacks the command sample; install this release's agent there",
				 remote->program);
	if (err)
		return err;
	if (!take_number(&at, "cpus=", &dpu->nr_cpus) || !take_signed(&at, "date_ns=", &date_ns) ||
	    !take(&at, "counters=") || !take_names(dpu, at))
		return error_set(EPROTO,
				 "the agent's greeting is malformed; is %s a dpuscope-agent?",
				 remote->program);
	dpu->date_ns = date_ns;
	return 0;
}

/* Ends the agent before its first sample. Returns @err, unless the DPU is optional. */
static int give_up(struct track_dpu *dpu, int err)
{
	dpu->state = TRACK_DPU_ABSENT;
	dpu->remote.muted = true;
	remote_stop(&dpu->remote, EXIT_GRACE_MS);
	if (err == -EINTR)
		return err;
	if (!dpu->optional)
		return error_prefix(err, "cannot sample the DPU");
	error_prefix(err, "warning: only the host is recorded");
	error_print();
	return 0;
}

int track_dpu_open(struct track_dpu *dpu, const struct track_remote *remote,
		   const struct track_log *log)
{
	char period[32];
	const char *const words[] = {
		remote->agent_path, "sample", "--period", period, remote->device ? "-p" : NULL,
		remote->device, NULL,
	};
	int err;

	*dpu = (struct track_dpu){
		.state = TRACK_DPU_READY, .optional = remote->optional, .log = log,
		.track.device = TRACE_DPU, .stop_fd = -1,
	};
	snprintf(period, sizeof(period), "%" PRIu64 "ns", log->period_ns);
	err = remote_start(&dpu->remote, remote->command, words) ?: read_greeting(dpu);
	if (err)
		return give_up(dpu, err);
	fcntl(dpu->remote.in_fd, F_SETFL, O_NONBLOCK);
	return 0;
}

static int request(struct track_dpu *dpu, const char *line)
{
	dpu->nr_requests++;
	if (write(dpu->remote.in_fd, line, strlen(line)) == (ssize_t)strlen(line))
		return 0;
	return error_set(errno == EPIPE ? EPIPE : EIO, "the agent takes no more requests");
}

static int ask_time(struct track_dpu *dpu)
{
	dpu->is_asked = true;
	dpu->trip.sent_ns = monotonic_ns();
	return request(dpu, "clock\n");
}

/*
 * Says whether the DPU's clock can have read @far_ns at some time from @from_ns to @to_ns of ours.
 * Time daemons change a clock's rate by less than an eighth.
 */
static bool is_plausible(const struct track_dpu *dpu, uint64_t far_ns, uint64_t from_ns,
			 uint64_t to_ns)
{
	const struct sync_trip *first = dpu->sync.trips;
	uint64_t least_ns = from_ns - MIN(from_ns, first->received_ns);
	uint64_t most_ns = to_ns - first->sent_ns;

	return far_ns >= first->far_ns && far_ns - first->far_ns >= least_ns - least_ns / 8 &&
	       far_ns - first->far_ns <= most_ns + most_ns / 8;
}

static int take_time(struct track_dpu *dpu, uint64_t far_ns, uint64_t now_ns)
{
	if (!dpu->is_asked)
		return malformed("a time that was not asked for");
	if (dpu->sync.total && (far_ns <= dpu->trip.far_ns ||
				!is_plausible(dpu, far_ns, dpu->trip.sent_ns, now_ns)))
		return malformed("a time that shows that its clock has jumped");
	dpu->is_asked = false;
	dpu->trip.far_ns = far_ns;
	dpu->trip.received_ns = now_ns;
	sync_add(&dpu->sync, &dpu->trip);
	return 0;
}

static void log_sync(const struct track_dpu *dpu, struct trace_sync *line)
{
	struct timespec date;
	uint64_t date_ns;

	clock_gettime(CLOCK_REALTIME, &date);
	date_ns = date.tv_sec * NSEC_PER_SEC + date.tv_nsec - monotonic_ns();
	line->date_offset_ns = line->far_ns + dpu->date_ns - (line->near_ns + date_ns);
	track_log_sync(dpu->log, &dpu->track, line);
}

/* A first comparison of the clocks is logged now, for a trace that loses its end. */
static int take_start(struct track_dpu *dpu, uint64_t far_ns, uint64_t now_ns)
{
	struct trace_sync line;
	char title[32];

	if (dpu->state != TRACK_DPU_STARTING || !is_plausible(dpu, far_ns, 0, now_ns))
		return malformed("a start that does not fit");
	dpu->state = TRACK_DPU_SAMPLING;
	dpu->first_ns = far_ns;
	dpu->track.time_ns = far_ns;
	snprintf(title, sizeof(title), "%" PRIu64 "-CPUs", dpu->nr_cpus);
	track_log_begin(dpu->log, &dpu->track, title);
	sync_guess(&dpu->sync, &line);
	log_sync(dpu, &line);
	return 0;
}

static int take_sample(struct track_dpu *dpu, uint64_t far_ns, const char *at, bool last,
		       uint64_t now_ns)
{
	uint64_t deltas[SAMPLING_MAX_COUNTERS];
	struct track *track = &dpu->track;

	if (dpu->state != TRACK_DPU_STOPPING && (last || dpu->state != TRACK_DPU_SAMPLING))
		return malformed("a sample that was not asked for");
	if (far_ns <= track->time_ns || !is_plausible(dpu, far_ns, 0, now_ns))
		return malformed("a sample whose time cannot be true");
	if (track->seq > (far_ns - dpu->first_ns) / dpu->log->period_ns + 2)
		return malformed("more samples than there were periods");
	for (size_t i = 0; i < track->nr; i++) {
		deltas[i] = TRACK_UNKNOWN;
		if (!take(&at, "-") && !take_number(&at, "", &deltas[i]))
			return malformed("a sample that lacks a number");
		if (!ends_word(*at))
			return malformed("a sample with a negative number");
	}
	if (*skip_blanks(at))
		return malformed("a sample with too many numbers");
	track_log_sample(dpu->log, track, far_ns, deltas, last);
	if (last)
		dpu->state = TRACK_DPU_STOPPED;
	return 0;
}

static bool begins_with(const char **at, const char *word, uint64_t *far_ns)
{
	const char *rest = *at;

	if (!take(&rest, word) || !take_number(&rest, "", far_ns))
		return false;
	*at = rest;
	return true;
}

static int take_line(struct track_dpu *dpu, const char *at, uint64_t now_ns)
{
	uint64_t far_ns;

	if (begins_with(&at, "time ", &far_ns))
		return take_time(dpu, far_ns, now_ns);
	if (begins_with(&at, "started ", &far_ns))
		return take_start(dpu, far_ns, now_ns);
	if (begins_with(&at, "sample ", &far_ns))
		return take_sample(dpu, far_ns, at, false, now_ns);
	if (begins_with(&at, "last ", &far_ns))
		return take_sample(dpu, far_ns, at, true, now_ns);
	/* A terminal echoes each request. */
	if (++dpu->nr_strange_lines > dpu->nr_requests + MAX_STRANGE_LINES)
		return malformed("many lines that make no sense");
	return 0;
}

static int read_lines(struct track_dpu *dpu)
{
	ssize_t got = read(dpu->remote.out.fd, dpu->input + dpu->input_len,
			   sizeof(dpu->input) - dpu->input_len);
	char *at = dpu->input, *end, *line_end;
	uint64_t now_ns = monotonic_ns();
	int err = 0;

	if (got < 0 && errno == EAGAIN)
		return 0;
	if (got <= 0)
		return error_set(EPIPE, "the agent has ended");
	end = at + dpu->input_len + got;
	for (; !err && (line_end = memchr(at, '\n', end - at)); at = line_end + 1) {
		line_end[-(line_end > at && line_end[-1] == '\r')] = '\0';
		err = take_line(dpu, at, now_ns);
	}
	dpu->input_len = end - at;
	memmove(dpu->input, at, dpu->input_len);
	return err ?: dpu->input_len > REMOTE_LINE_LEN ? malformed("a line that is too long") : 0;
}

static bool awaits_answer(const struct track_dpu *dpu)
{
	return dpu->is_asked || dpu->state == TRACK_DPU_STARTING ||
	       dpu->state == TRACK_DPU_STOPPING;
}

static int silent(const struct track_dpu *dpu)
{
	return error_set(ETIMEDOUT, "the agent does not answer through '%s'", dpu->remote.command);
}

/* Ctrl-C ends this wait only before the recording, since it is also how a recording is stopped. */
static int await_answer(struct track_dpu *dpu, uint64_t deadline_ns)
{
	struct pollfd fd = { .fd = dpu->remote.out.fd, .events = POLLIN };
	int err = 0;

	while (!err && awaits_answer(dpu)) {
		if (!clock_ms_until(deadline_ns))
			return silent(dpu);
		if (poll(&fd, 1, INTERRUPT_POLL_MS) > 0)
			err = read_lines(dpu);
		if (!err && dpu->state < TRACK_DPU_SAMPLING)
			err = interrupt_check();
	}
	return err;
}

static int compare_clocks(struct track_dpu *dpu, uint64_t deadline_ns)
{
	int err = 0;

	for (int i = 0; i < NR_EDGE_TRIPS && !err; i++)
		err = ask_time(dpu) ?: await_answer(dpu, deadline_ns);
	return err;
}

static void note_failure(struct track_dpu *dpu, int err)
{
	dpu->err = err;
	error_save(&dpu->err_text);
}

static void *follow(void *arg)
{
	struct track_dpu *dpu = arg;
	struct pollfd fds[] = {
		{ .fd = dpu->stop_fd, .events = POLLIN },
		{ .fd = dpu->remote.out.fd, .events = POLLIN },
	};
	int err = 0;

	while (!err && !fds[0].revents) {
		unsigned int wait_ms = dpu->is_asked ? SILENCE_MS : TRIP_PERIOD_MS;
		uint64_t due_ns = dpu->trip.sent_ns + wait_ms * NSEC_PER_MSEC;

		if (poll(fds, ARRAY_SIZE(fds), clock_ms_until(due_ns)) > 0 && fds[1].revents)
			err = read_lines(dpu);
		else if (!clock_ms_until(due_ns))
			err = dpu->is_asked ? silent(dpu) : ask_time(dpu);
	}
	note_failure(dpu, err);
	return NULL;
}

static int start_thread(struct track_dpu *dpu)
{
	int err;

	dpu->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (dpu->stop_fd < 0)
		return error_errno(errno, "cannot follow the agent");
	err = interrupt_thread_create(&dpu->thread, follow, dpu);
	dpu->has_thread = !err;
	if (err)
		close(dpu->stop_fd);
	return err;
}

int track_dpu_start(struct track_dpu *dpu)
{
	uint64_t deadline_ns = clock_after_ms(SILENCE_MS);
	int err;

	if (dpu->state != TRACK_DPU_READY)
		return 0;
	err = compare_clocks(dpu, deadline_ns);
	dpu->state = TRACK_DPU_STARTING;
	err = err ?: request(dpu, "start\n") ?: await_answer(dpu, deadline_ns) ?: start_thread(dpu);
	if (err == -EPIPE)
		remote_failed(&dpu->remote);
	return err ? give_up(dpu, err) : 0;
}

void track_dpu_stop(struct track_dpu *dpu)
{
	uint64_t deadline_ns = clock_after_ms(STOP_MS);
	struct trace_sync line;

	if (!dpu->has_thread)
		return;
	eventfd_write(dpu->stop_fd, 1);
	pthread_join(dpu->thread, NULL);
	close(dpu->stop_fd);
	dpu->has_thread = false;
	dpu->state = TRACK_DPU_STOPPING;
	if (!dpu->err)
		note_failure(dpu, request(dpu, "stop\n") ?: await_answer(dpu, deadline_ns));
	/* The samples are whole by now. Without these trips, their times are only less exact. */
	if (!dpu->err)
		compare_clocks(dpu, deadline_ns);
	sync_fit(&dpu->sync, dpu->first_ns, dpu->track.time_ns, &line);
	log_sync(dpu, &line);
}

void track_dpu_close(struct track_dpu *dpu)
{
	if (dpu->state == TRACK_DPU_ABSENT)
		return;
	dpu->state = TRACK_DPU_ABSENT;
	error_restore(&dpu->err_text);
	if (dpu->err == -EPIPE)
		remote_failed(&dpu->remote);
	remote_stop(&dpu->remote, dpu->err ? 0 : EXIT_GRACE_MS);
	if (!dpu->err)
		return;
	error_prefix(0, "warning: lost the DPU after %" PRIu64
		     " of its samples, and kept the host's recording", dpu->track.seq);
	error_print();
}
