// SPDX-License-Identifier: GPL-2.0
/*
 * Allocates a buffer, times 100 transfers of 4 KiB to the host, and prints their latencies.
 *
 *	cc $(pkg-config --cflags dpuscope) histogram.c -o histogram
 *	sudo dpuscope bind 5e:00.0 --engine rdma
 *	sudo ./histogram /dev/dpuscope0 'ssh dpu dpuscope-agent serve -'
 *
 * The engine nvme has no agent, so it needs only the first argument.
 */
#define _DEFAULT_SOURCE
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include <dpuscope_histogram.h>
#include <dpuscope_ioctl.h>

#define SIZE	4096
#define COUNT	100

/* After a failure, the module has a sentence that says why. */
static void call(int fd, unsigned long request, void *arg)
{
	struct dpuscope_error_text why;

	if (!ioctl(fd, request, arg))
		return;
	if (ioctl(fd, DPUSCOPE_IOC_ERROR, &why))
		err(1, "not a dpuscope device");
	errx(1, "%s", why.text);
}

/* The agent reads the buffer's descriptor from its standard input, and then connects. */
static FILE *start_agent(int fd, const char *command)
{
	char descriptor[256];
	struct dpuscope_blob blob = { .data = (uintptr_t)descriptor, .len = sizeof(descriptor) };
	FILE *agent;

	call(fd, DPUSCOPE_IOC_DESCRIPTOR, &blob);
	if (blob.len > sizeof(descriptor))
		errx(1, "the descriptor is too long");
	agent = popen(command, "w");
	if (!agent || !fwrite(descriptor, blob.len, 1, agent) || fflush(agent))
		err(1, "%s", command);
	return agent;
}

int main(int argc, char **argv)
{
	static struct dpuscope_histogram latency;
	struct dpuscope_buffer_params buffer = { .size_bytes = SIZE };
	struct dpuscope_job_start job = {
		.params = { .size_bytes = SIZE, .direction = DPUSCOPE_TO_HOST, .depth = 1 },
	};
	struct dpuscope_run run = { .count = COUNT, .flags = DPUSCOPE_RUN_LATENCY };
	struct dpuscope_job_histogram fetch = {
		.data = (uintptr_t)&latency, .direction = DPUSCOPE_TO_HOST,
	};
	struct dpuscope_buffer_freed freed;
	FILE *agent = NULL;
	int fd;

	if (argc < 2 || argc > 3)
		errx(2, "usage: histogram /dev/dpuscopeN ['ssh dpu dpuscope-agent serve -']");
	fd = open(argv[1], O_RDWR | O_CLOEXEC);
	if (fd < 0)
		err(1, "%s", argv[1]);

	call(fd, DPUSCOPE_IOC_BUFFER_ALLOC, &buffer);
	if (argc == 3)
		agent = start_agent(fd, argv[2]);
	call(fd, DPUSCOPE_IOC_JOB_START, &job);
	call(fd, DPUSCOPE_IOC_JOB_RUN, &run);
	call(fd, DPUSCOPE_IOC_JOB_HISTOGRAM, &fetch);
	call(fd, DPUSCOPE_IOC_JOB_END, NULL);
	/* This lets the agent go. */
	call(fd, DPUSCOPE_IOC_BUFFER_FREE, &freed);

	printf("%llu bytes in %llu ns\n", run.flow[DPUSCOPE_TO_HOST].bytes,
	       run.flow[DPUSCOPE_TO_HOST].time_ns);
	for (unsigned int i = 0; i < DPUSCOPE_HISTOGRAM_BUCKETS; i++)
		if (latency.counts[i])
			printf("up to %llu ns: %llu\n", dpuscope_histogram_upper(i),
			       latency.counts[i]);
	return agent && pclose(agent);
}
