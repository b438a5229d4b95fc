// SPDX-License-Identifier: GPL-2.0
/* Prints a sample each period, and answers the host's questions about the time. */
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "agent/named_device.h"
#include "base/clock.h"
#include "base/error.h"
#include "sample.h"
#include "sources.h"

/* Samples are sent together, so that they add few packets to those that they count. */
#define FLUSH_NS	(100 * NSEC_PER_MSEC)

/* @due_ns is 0 while no samples are wanted. */
struct sampler {
	struct sources sources;
	uint64_t period_ns;
	uint64_t due_ns;
	uint64_t flushed_ns;
	char request[16];
	size_t request_len;
};

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/* Neither setting the date nor NTP's corrections change this clock. */
static uint64_t raw_ns(void)
{
	return read_clock(CLOCK_MONOTONIC_RAW);
}

static int flush(struct sampler *sampler)
{
	sampler->flushed_ns = raw_ns();
	return fflush(stdout) ? error_errno(errno, "cannot write standard output") : 0;
}

static int greet(struct sampler *sampler)
{
	printf(SAMPLING_GREETING "cpus=%ld date_ns=%jd counters=", sysconf(_SC_NPROCESSORS_ONLN),
	       (intmax_t)(read_clock(CLOCK_REALTIME) - raw_ns()));
	for (size_t i = 0; i < sampler->sources.nr; i++)
		printf("%s%s", i ? "," : "", sampler->sources.items[i].name);
	putchar('\n');
	return flush(sampler);
}

/* A sample's time is the middle of its reading. Only one that has an interval has deltas. */
static void print_sample(struct sampler *sampler, const char *word, bool has_interval)
{
	uint64_t began_ns = raw_ns(), cpu_ns = clock_thread_cpu_ns();
	uint64_t deltas[SAMPLING_MAX_COUNTERS];
	bool known[SAMPLING_MAX_COUNTERS];
	size_t nr = sampler->sources.nr;

	for (size_t i = 0; i < nr; i++)
		known[i] = source_read(&sampler->sources.items[i], &deltas[i]);
	printf("%s %ju", word, (uintmax_t)(began_ns + (raw_ns() - began_ns) / 2));
	for (size_t i = 0; has_interval && i < nr; i++) {
		if (known[i])
			printf(" %ju", (uintmax_t)deltas[i]);
		else
			fputs(" -", stdout);
	}
	putchar('\n');
	sampler->due_ns = sampling_next_ns(MIN(sampler->due_ns ?: began_ns, began_ns),
					   sampler->period_ns, began_ns,
					   clock_thread_cpu_ns() - cpu_ns);
}

static int obey(struct sampler *sampler, const char *request)
{
	if (!strcmp(request, "clock")) {
		printf("time %ju\n", (uintmax_t)raw_ns());
	} else if (!strcmp(request, "start") && !sampler->due_ns) {
		print_sample(sampler, "started", false);
	} else if (!strcmp(request, "stop") && sampler->due_ns) {
		print_sample(sampler, "last", true);
		sampler->due_ns = 0;
	} else {
		return error_set(EPROTO,
				 "sample takes the lines clock, start and then stop; it is meant for 'dpuscope record --remote'");
	}
	return flush(sampler);
}

/* Returns 1 at the end of the input. */
static int read_requests(struct sampler *sampler)
{
	char data[64];
	ssize_t len = read(STDIN_FILENO, data, sizeof(data));
	int ret = 0;

	if (len < 0)
		return errno == EAGAIN ? 0 : error_errno(errno, "cannot read standard input");
	for (ssize_t i = 0; i < len && !ret; i++) {
		if (data[i] == '\n') {
			sampler->request[sampler->request_len] = '\0';
			sampler->request_len = 0;
			ret = obey(sampler, sampler->request);
		} else if (data[i] != '\r' && sampler->request_len < sizeof(sampler->request) - 1) {
			sampler->request[sampler->request_len++] = data[i];
		}
	}
	return ret ?: !len;
}

static int step(struct sampler *sampler)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	uint64_t now_ns = raw_ns(), left_ns = sampler->due_ns - MIN(sampler->due_ns, now_ns);
	struct timespec left = { left_ns / NSEC_PER_SEC, left_ns % NSEC_PER_SEC };
	int ret = 0;

	if (ppoll(&input, 1, sampler->due_ns ? &left : NULL, NULL) > 0)
		ret = read_requests(sampler);
	if (ret || !sampler->due_ns || raw_ns() < sampler->due_ns)
		return ret;
	print_sample(sampler, "sample", true);
	return raw_ns() - sampler->flushed_ns < FLUSH_NS ? 0 : flush(sampler);
}

int sample_serve(const struct options *options)
{
	static char buffer[64 * 1024];
	struct sampler sampler = { .period_ns = options->period_ns };
	struct named_device named = {};
	int ret = options->device ? named_device_resolve(&named, options->device) : 0;

	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	ret = ret ?: sources_open(&sampler.sources, named.function.text[0] ? named.function.text :
								     named.device.name) ?:
	      greet(&sampler);
	while (!ret)
		ret = step(&sampler);
	sources_close(&sampler.sources);
	return MIN(ret, 0);
}
