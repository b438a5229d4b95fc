/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Waits for another program, such as the reader of a pipe, that end when the user asks us
 * to stop. Results are still written after Ctrl-C, so a write gets a short time to finish.
 * One that begins after the request may go on for as long as its reader takes data.
 */
#ifndef DPUSCOPE_BASE_WAIT_H
#define DPUSCOPE_BASE_WAIT_H

#include <signal.h>
#include <stdint.h>

/* The signals with which a user asks a program to stop. */
extern const int wait_stop_signals[4];

/**
 * struct wait - the waits of one read, write or open
 * @stops: wait_stops() when it began
 * @deadline_ns: when it gives up, or 0 while that is open
 */
struct wait {
	unsigned int stops;
	uint64_t deadline_ns;
};

/* Counts a request to stop. A signal handler may call it. */
void wait_note_stop(void);

/* Returns the number of requests so far, including signals that are blocked and pending. */
unsigned int wait_stops(void);

static inline struct wait wait_begin(void)
{
	return (struct wait){ .stops = wait_stops() };
}

/* These return 0, or -EINTR with no text. The last pauses before the caller tries again. */
int wait_readable(int fd);
int wait_writable(struct wait *wait, int fd);
int wait_retry(struct wait *wait);

#endif
