/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts what a program does with a send queue, and how fast. Like timing.h, this file
 * needs nothing else of the card.
 *
 * The rate comes from stretches that are much shorter than a time slice. It leaves out the
 * slowest and the fastest quarter of them, so other work on the machine hardly disturbs it.
 */
#ifndef CARD_METER_H
#define CARD_METER_H

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

/* A stretch ends at the first doorbell after this many requests. */
#define METER_STRETCH		2048
#define METER_MIN_STRETCHES	16
#define METER_MAX_STRETCHES	2048

struct meter {
	uint64_t requests;
	uint64_t bytes;
	uint64_t doorbells;
	uint64_t completions;
	/* Where the current stretch began. */
	uint64_t start_requests;
	uint64_t start_ns;
	uint64_t nr_stretches;
	/* The time of one request in each of the latest stretches. */
	float paces_ns[METER_MAX_STRETCHES];
};

/*
 * Lets several programs be measured over the same time, however long each takes to start.
 * Each adds a byte to the file $METER_START, and waits until that file is unlocked.
 */
static inline void meter_await_start(void)
{
	const char *path = getenv("METER_START");
	int fd;

	if (!path)
		return;
	fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (fd < 0 || write(fd, "\n", 1) != 1 || flock(fd, LOCK_SH))
		err(1, "METER_START=%s", path);
	close(fd);
}

/* Call it after counting the doorbell's requests. */
static inline void meter_doorbell(struct meter *meter)
{
	uint64_t requests = meter->requests - meter->start_requests, ns;
	struct timespec now;

	meter->doorbells++;
	if (requests < METER_STRETCH)
		return;
	if (!meter->start_ns)
		meter_await_start();
	clock_gettime(CLOCK_MONOTONIC, &now);
	ns = now.tv_sec * 1000000000ULL + now.tv_nsec;
	if (meter->start_ns)
		meter->paces_ns[meter->nr_stretches++ % METER_MAX_STRETCHES] =
			(float)(ns - meter->start_ns) / requests;
	meter->start_requests = meter->requests;
	meter->start_ns = ns;
}

static inline int meter_compare(const void *a, const void *b)
{
	return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Writes one line of JSON. It has no rate if there were too few requests for one. */
static inline void meter_print(struct meter *meter, int fd)
{
	size_t nr = meter->nr_stretches < METER_MAX_STRETCHES ? meter->nr_stretches :
								METER_MAX_STRETCHES;
	char rate[32] = "null";
	double sum_ns = 0;

	qsort(meter->paces_ns, nr, sizeof(*meter->paces_ns), meter_compare);
	for (size_t i = 0; i < nr / 2; i++)
		sum_ns += meter->paces_ns[nr / 4 + i];
	if (nr >= METER_MIN_STRETCHES)
		snprintf(rate, sizeof(rate), "%.0f", 1e9 * (nr / 2) / sum_ns);
	dprintf(fd, "{\"requests\": %" PRIu64 ", \"bytes\": %" PRIu64 ", \"doorbells\": %" PRIu64
		", \"completions\": %" PRIu64 ", \"requests_per_s\": %s}\n",
		meter->requests, meter->bytes, meter->doorbells, meter->completions, rate);
}

#endif
