// SPDX-License-Identifier: GPL-2.0
/* Draws the progress line from a thread of its own. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/progress.h"
#include "client/netlink.h"
#include "process/interrupt.h"

#define PERIOD_NS	(250 * NSEC_PER_MSEC)

/* The lock covers this structure, and writing to stderr. */
static struct {
	pthread_mutex_t lock;
	pthread_cond_t wake;
	pthread_t thread;
	bool running;
	struct bdf bdf;
	char label[96];
	char figures[80];
	int drawn_columns;
} line = { .lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER };

/* This overwrites the line with spaces, which works on any terminal. */
static void erase(void)
{
	if (line.drawn_columns)
		fprintf(stderr, "\r%*s\r", line.drawn_columns, "");
	line.drawn_columns = 0;
}

static void draw(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	char text[sizeof(line.label) + sizeof(line.figures)];
	struct winsize size;
	int len;

	if (!line.label[0] || (foreground > 0 && foreground != getpgrp()))
		return;
	len = snprintf(text, sizeof(text), "%s%s", line.label, line.figures);
	if (len < line.drawn_columns)
		len = line.drawn_columns;
	if (!ioctl(STDERR_FILENO, TIOCGWINSZ, &size) && size.ws_col && len >= size.ws_col)
		len = size.ws_col - 1;
	fprintf(stderr, "\r%-*.*s", len, len, text);
	line.drawn_columns = len;
}

struct reading {
	uint64_t bytes;
	uint64_t busy_ns;
};

static bool read_totals(struct reading *reading)
{
	struct device_info info;

	if (netlink_get(line.bdf.text, &info))
		return false;
	reading->bytes = info.bytes[DPUSCOPE_TO_HOST] + info.bytes[DPUSCOPE_TO_DPU];
	reading->busy_ns = info.busy_ns;
	return true;
}

/* Returns false once the line has been stopped. */
static bool sleep_one_period(void)
{
	uint64_t until_ns = monotonic_ns() + PERIOD_NS;
	struct timespec until = { until_ns / NSEC_PER_SEC, until_ns % NSEC_PER_SEC };

	while (line.running && !pthread_cond_timedwait(&line.wake, &line.lock, &until))
		;
	return line.running;
}

static void describe(const struct reading *first, const struct reading *last,
		     const struct reading *now)
{
	uint64_t busy_ns = now->busy_ns - last->busy_ns;
	double rate = busy_ns ? 1e9 * (now->bytes - last->bytes) / busy_ns : 0;

	snprintf(line.figures, sizeof(line.figures), ": %s moved%s%s",
		 units_bytes(now->bytes - first->bytes).text, busy_ns ? ", " : "",
		 busy_ns ? units_rate(rate).text : "");
}

static void *follow(void *arg)
{
	struct reading first = *(struct reading *)arg, last = first, now;

	pthread_mutex_lock(&line.lock);
	while (sleep_one_period()) {
		if (read_totals(&now) && now.bytes >= last.bytes) {
			describe(&first, &last, &now);
			last = now;
		}
		draw();
	}
	pthread_mutex_unlock(&line.lock);
	return NULL;
}

static void init_wake(void)
{
	pthread_condattr_t attr;

	pthread_condattr_init(&attr);
	pthread_condattr_setclock(&attr, CLOCK_MONOTONIC);
	pthread_cond_init(&line.wake, &attr);
	pthread_condattr_destroy(&attr);
}

void progress_start(const struct bdf *bdf)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static struct reading first;

	if (!isatty(STDERR_FILENO))
		return;
	pthread_mutex_lock(&line.lock);
	pthread_once(&once, init_wake);
	line.bdf = *bdf;
	line.label[0] = '\0';
	line.figures[0] = '\0';
	line.running = read_totals(&first) &&
		       !interrupt_thread_create(&line.thread, follow, &first);
	pthread_mutex_unlock(&line.lock);
}

void progress_stop(void)
{
	bool was_running;

	progress_hide();
	was_running = line.running;
	line.running = false;
	pthread_cond_signal(&line.wake);
	progress_show();
	if (was_running)
		pthread_join(line.thread, NULL);
}

void progress_set(const char *fmt, ...)
{
	va_list args;

	pthread_mutex_lock(&line.lock);
	va_start(args, fmt);
	vsnprintf(line.label, sizeof(line.label), fmt, args);
	va_end(args);
	if (line.running && !line.drawn_columns)
		draw();
	pthread_mutex_unlock(&line.lock);
}

void progress_hide(void)
{
	pthread_mutex_lock(&line.lock);
	erase();
}

void progress_show(void)
{
	pthread_mutex_unlock(&line.lock);
}
