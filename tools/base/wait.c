// SPDX-License-Identifier: GPL-2.0
/* Waits in short slices, which works in any thread and whether or not signals are blocked. */
#include <errno.h>
#include <poll.h>
#include <stdbool.h>

#include "base/clock.h"
#include "base/wait.h"

#define SLICE_MS	50
#define PATIENCE_MS	500

const int wait_stop_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };

static unsigned int noted;

void wait_note_stop(void)
{
	__atomic_add_fetch(&noted, 1, __ATOMIC_RELAXED);
}

unsigned int wait_stops(void)
{
	unsigned int stops = __atomic_load_n(&noted, __ATOMIC_RELAXED);
	sigset_t pending;

	sigpending(&pending);
	for (size_t i = 0; i < ARRAY_SIZE(wait_stop_signals); i++)
		stops += sigismember(&pending, wait_stop_signals[i]);
	return stops;
}

/* An error of the descriptor counts as ready, so that the caller's next call reports it. */
static bool becomes_ready(int fd, short events)
{
	struct pollfd one = { .fd = fd, .events = events };

	return poll(&one, 1, SLICE_MS) > 0;
}

static int check_patience(struct wait *wait, bool progress)
{
	unsigned int stops = wait_stops();

	if (!stops || (progress && stops == wait->stops)) {
		wait->deadline_ns = 0;
		return 0;
	}
	if (!wait->deadline_ns)
		wait->deadline_ns = clock_after_ms(PATIENCE_MS);
	return clock_ms_until(wait->deadline_ns) ? 0 : -EINTR;
}

int wait_readable(int fd)
{
	while (!wait_stops())
		if (becomes_ready(fd, POLLIN))
			return 0;
	return -EINTR;
}

int wait_writable(struct wait *wait, int fd)
{
	for (;;) {
		bool ready = becomes_ready(fd, POLLOUT);
		int err = check_patience(wait, ready);

		if (err || ready)
			return err;
	}
}

int wait_retry(struct wait *wait)
{
	poll(NULL, 0, SLICE_MS);
	return check_patience(wait, false);
}
