// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: ioctl-client /dev/dpuscopeN AGENT-COMMAND SIZE <TO-DPU 3>TO-HOST
 *
 * A program that was written against the released headers. It runs one job in
 * both directions, and prints as JSON what the ioctls returned. AGENT-COMMAND
 * is for the shell, and gets the descriptor on its standard input.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "uapi/dpuscope_ioctl.h"
#include "uapi/dpuscope_plan.h"

#define TO_HOST_FD	3
#define GUARD_BYTES	64
#define GUARD_VALUE	0xa5

#define call(name, arg)	call_guarded(#name, DPUSCOPE_IOC_##name, arg)

static int fd;

/* The module must neither need nor change the bytes that follow a structure. */
static void call_guarded(const char *name, unsigned long cmd, void *arg)
{
	size_t size = _IOC_SIZE(cmd), i;
	unsigned char copy[1024];
	struct dpuscope_error_text why = {};

	memset(copy, GUARD_VALUE, sizeof(copy));
	if (size)
		memcpy(copy, arg, size);
	if (ioctl(fd, cmd, copy)) {
		warn("%s", name);
		ioctl(fd, DPUSCOPE_IOC_ERROR, &why);
		errx(1, "%s", why.text);
	}
	for (i = size; i < size + GUARD_BYTES; i++)
		if (copy[i] != GUARD_VALUE)
			errx(1, "%s wrote past the end of its structure", name);
	if (size)
		memcpy(arg, copy, size);
}

static FILE *start_agent(const char *command)
{
	char descriptor[4096];
	struct dpuscope_blob blob = { (unsigned long)descriptor, sizeof(descriptor) };
	FILE *agent;

	call(DESCRIPTOR, &blob);
	agent = popen(command, "w");
	if (!agent || fwrite(descriptor, blob.len, 1, agent) != 1 || fflush(agent))
		err(1, "cannot give the agent its descriptor");
	return agent;
}

static void print_flow(const struct dpuscope_flow_info *info,
		       const struct dpuscope_flow_result *result,
		       const struct dpuscope_latency *latency)
{
	printf("{\"buffer_offset\":%llu,\"initiator\":%u,\"check\":\"%s\",",
	       info->buffer_offset, info->initiator, info->check);
	printf("\"bytes\":%llu,\"ops\":%llu,\"errors\":%llu,",
	       result->bytes, result->ops, result->errors);
	printf("\"time_ns\":%llu,\"verified_bytes\":%llu,",
	       result->time_ns, result->verified_bytes);
	printf("\"samples\":%llu,\"latency_ns\":[%llu,%llu,%llu,%llu,%llu]}", latency->samples,
	       latency->min_ns, latency->p50_ns, latency->p99_ns, latency->p999_ns,
	       latency->max_ns);
}

int main(int argc, char **argv)
{
	struct dpuscope_job_start job = {
		.params = {
			.window_bytes = 1 << 20, .offset_bytes = 3, .direction = DPUSCOPE_BOTH,
			.initiator = DPUSCOPE_INITIATOR_HOST, .pattern = DPUSCOPE_PATTERN_RANDOM,
			.completion = DPUSCOPE_COMPLETION_IRQ, .depth = 5, .queues = 2,
		},
	};
	struct dpuscope_run run = { .count = 40, .flags = DPUSCOPE_RUN_LATENCY };
	struct dpuscope_peer peer = { .timeout_ms = 60000 };
	struct dpuscope_job_params *params = &job.params;
	struct dpuscope_buffer_params buffer = {};
	struct dpuscope_job_latency latency = {};
	struct dpuscope_buffer_freed freed = {};
	struct dpuscope_layout layout;
	FILE *agent;
	char *data;

	if (argc != 4)
		errx(2, "usage: ioctl-client DEVICE AGENT-COMMAND SIZE <TO-DPU 3>TO-HOST");
	fd = open(argv[1], O_RDWR | O_CLOEXEC);
	if (fd < 0)
		err(1, "%s", argv[1]);
	params->size_bytes = strtoull(argv[3], NULL, 0);
	dpuscope_layout_init(&layout, params->size_bytes, params->window_bytes,
			     params->offset_bytes, params->direction, params->pattern);
	buffer.size_bytes = layout.bytes + DPUSCOPE_GUARD_BYTES;
	call(BUFFER_ALLOC, &buffer);
	data = mmap(NULL, buffer.size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (data == MAP_FAILED)
		err(1, "mmap");
	if (fread(data + layout.offset, layout.size, 1, stdin) != 1)
		errx(1, "the input is shorter than the size");

	agent = start_agent(argv[2]);
	call(PEER_WAIT, &peer);
	call(JOB_START, &job);
	call(JOB_RUN, &run);
	call(JOB_LATENCY, &latency);
	call(JOB_END, NULL);
	if (write(TO_HOST_FD, data + job.flow[DPUSCOPE_TO_HOST].buffer_offset, layout.size) !=
	    (ssize_t)layout.size)
		err(1, "cannot store what arrived");
	call(BUFFER_FREE, &freed);
	if (pclose(agent))
		errx(1, "the agent failed");

	printf("{\"protocol\":%u,\"page_bytes\":%llu,\"agent_device\":\"%s\",",
	       peer.protocol, peer.page_bytes, peer.device);
	printf("\"alloc_ns\":%llu,\"depth\":%u,\"queues\":%u,\"workers\":%u,",
	       buffer.alloc_ns, params->depth, params->queues, job.workers);
	printf("\"max_op_bytes\":%llu,\"host_cpu_ns\":%llu,\"to_host_base\":%llu,\"flows\":[",
	       job.max_op_bytes, run.host_cpu_ns, layout.base[DPUSCOPE_TO_HOST]);
	print_flow(&job.flow[0], &run.flow[0], &latency.flow[0]);
	putchar(',');
	print_flow(&job.flow[1], &run.flow[1], &latency.flow[1]);
	puts("]}");
	return 0;
}
