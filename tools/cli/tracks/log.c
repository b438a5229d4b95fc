// SPDX-License-Identifier: GPL-2.0
/* Formats the lines of tracks. Each goes out in one write, and so becomes one event. */
#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/tracks/log.h"

#define LINE_LEN	1024
#define BEGIN_TRIES	5

static __printf(2, 3) void put_line(const struct track_log *log, const char *fmt, ...)
{
	char line[LINE_LEN];
	va_list args;
	int len;

	va_start(args, fmt);
	len = vsnprintf(line, sizeof(line), fmt, args);
	va_end(args);
	if (len < LINE_LEN)
		(void)!write(log->fd, line, len);
}

/* Another user chooses a process's name, which must not be taken for a line's mark. */
static void make_word(char *word, size_t size, const char *text)
{
	snprintf(word, size, "%s", *text ? text : "?");
	for (; *word; word++)
		if (!isgraph((unsigned char)*word) || *word == ':' || *word == '=')
			*word = '_';
}

void track_log_begin(const struct track_log *log, const struct track *track, const char *title)
{
	char word[TRACE_TITLE_LEN];
	uint64_t now_ns;
	int tries = 0;

	make_word(word, sizeof(word), title);
	if (log->emulated >= 0)
		put_line(log, TRACE_ORIGIN_MARK " dev=%s emulated=%d\n", track->device,
			 log->emulated);
	/* The reader compares now_ns with the event's own time, so a slow write is repeated. */
	do {
		now_ns = monotonic_ns();
		put_line(log, TRACE_TRACK_MARK " dev=%s now_ns=%" PRIu64 " title=%s\n",
			 track->device, now_ns, word);
	} while (monotonic_ns() - now_ns > TRACE_TRACK_DELAY_NS / 2 && ++tries < BEGIN_TRIES);
}

void track_log_sample(const struct track_log *log, struct track *track, uint64_t time_ns,
		      const uint64_t *deltas, bool last)
{
	char counters[SAMPLING_MAX_COUNTERS * (SAMPLING_NAME_LEN + 18) + 1] = "";
	size_t len = 0;

	for (size_t i = 0; i < track->nr; i++) {
		/* A sum that passed 64 bits would make the whole trace unreadable. */
		if (deltas[i] >= TRACK_UNKNOWN || deltas[i] > UINT64_MAX - track->totals[i])
			continue;
		track->totals[i] += deltas[i];
		len += sprintf(counters + len, " %s=%" PRIu64, track->names[i], deltas[i]);
	}
	put_line(log,
		 TRACE_COUNTS_MARK " dev=%s seq=%" PRIu64 " interval_ns=%" PRIu64
		 " clock_ns=%" PRIu64 " last=%d%s\n",
		 track->device, track->seq++, time_ns - track->time_ns, time_ns, last, counters);
	track->time_ns = time_ns;
}

void track_log_sync(const struct track_log *log, const struct track *track,
		    const struct trace_sync *sync)
{
	put_line(log,
		 TRACE_SYNC_MARK " dev=%s clock_ns=%" PRIu64 " host_ns=%" PRIu64
		 " error_ns=%" PRIu64 " drift_ppb=%" PRId64 " drift_error_ppb=%" PRIu64
		 " date_offset_ns=%" PRId64 " round_trips=%" PRIu64 "\n",
		 track->device, sync->far_ns, sync->near_ns, sync->error_ns, sync->drift_ppb,
		 sync->drift_error_ppb, sync->date_offset_ns, sync->round_trips);
}
