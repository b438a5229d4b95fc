// SPDX-License-Identifier: GPL-2.0
/* The host and the DPU as two processes, which may be in two guests. */
#include <sys/param.h>
#include <sys/wait.h>

#include "client.h"

#define CHUNK		(1 << 20)
#define HOST_SEED	0x1234
#define DPU_SEED	0x9876
#define MAX_DEPTH	128

struct importer {
	struct descriptor descriptor;
	struct device device;
	struct queue queue;
	struct region host, local;
};

/* Every word differs, so a page in the wrong place shows. */
static uint64_t pattern(uint64_t seed, size_t offset)
{
	return (seed << 48 | offset) * 0x9e3779b97f4a7c15ULL;
}

static void fill(uint8_t *data, size_t length, uint64_t seed, size_t base)
{
	for (size_t i = 0; i < length / 8; i++)
		((uint64_t *)data)[i] = pattern(seed, base + i * 8);
}

static size_t count_wrong(const uint8_t *data, size_t length, uint64_t seed, size_t base)
{
	size_t wrong = 0;

	for (size_t i = 0; i < length / 8; i++)
		wrong += ((const uint64_t *)data)[i] != pattern(seed, base + i * 8);
	return wrong;
}

void run_serve(char **args)
{
	char text[2 * sizeof(struct descriptor) + 1], *command[64] = {};
	size_t length = strtoull(args[0], NULL, 0), nr = 0;
	struct device device;
	struct export export;
	int status;

	device_open(&device, HOST_ADDRESS);
	export_new(&export, &device, length);
	for (size_t i = 0; i < sizeof(export.descriptor); i++)
		sprintf(text + 2 * i, "%02x", ((uint8_t *)&export.descriptor)[i]);
	fill(export.data, length, HOST_SEED, 0);

	for (; args[nr + 1] && nr < ARRAY_SIZE(command) - 2; nr++)
		command[nr] = args[nr + 1];
	command[nr] = text;
	if (!fork()) {
		execvp(command[0], command);
		err(127, "cannot run %s", command[0]);
	}
	must(wait(&status) > 0, "wait");
	if (status)
		exit(1);
	if (!count_wrong(export.data, length, DPU_SEED, 0))
		puts("the host has the DPU's bytes");
}

static void import(struct importer *importer, const char *text)
{
	uint8_t *bytes = (uint8_t *)&importer->descriptor;

	for (size_t i = 0; i < sizeof(importer->descriptor); i++)
		if (sscanf(text + 2 * i, "%2hhx", &bytes[i]) != 1)
			errx(2, "'%s' is no descriptor", text);
	device_open(&importer->device, DPU_ADDRESS);
	importer->host = alias_new(&importer->device, &importer->descriptor);
	importer->local = region_new(&importer->device, CHUNK, IBV_ACCESS_LOCAL_WRITE);
	queue_new(&importer->queue, &importer->device, MAX_DEPTH);
}

void run_exchange(char **args)
{
	struct importer dpu;
	size_t wrong = 0;

	import(&dpu, args[0]);
	for (size_t offset = 0; offset < dpu.descriptor.length; offset += CHUNK) {
		size_t part = MIN(CHUNK, dpu.descriptor.length - offset);

		queue_copy(&dpu.queue, dpu.local, at(dpu.host, offset), part, SIGNALED);
		wrong += count_wrong(dpu.local.data, part, HOST_SEED, offset);
		fill(dpu.local.data, part, DPU_SEED, offset);
		queue_copy(&dpu.queue, at(dpu.host, offset), dpu.local, part, SIGNALED);
	}
	queue_copy(&dpu.queue, dpu.local, dpu.host, 8, FENCED);
	if (!wrong)
		puts("the DPU had the host's bytes");
}

void run_flood(char **args)
{
	struct importer dpu;

	import(&dpu, args[0]);
	queue_copy(&dpu.queue, dpu.host, dpu.local, 8, SIGNALED);
	printf("flooding from process %d\n", getpid());
	for (;;)
		queue_copy(&dpu.queue, dpu.host, dpu.local, MIN(CHUNK, dpu.descriptor.length),
			   SIGNALED);
}

static int compare_times(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Writes all over the host's memory, in order, and prints the rate and the median latency. */
void run_time(char **args)
{
	size_t size = strtoull(args[0], NULL, 0), count = atoi(args[1]), depth = atoi(args[2]);
	uint64_t *times = calloc(count, sizeof(*times)), start;
	bool sleeps = !strcmp(args[3], "sleep");
	size_t posted = 0, places;
	struct importer dpu;
	double seconds;

	must(times, "calloc");
	import(&dpu, args[4]);
	places = dpu.descriptor.length / size;
	start = now_ns();
	for (size_t done = 0; done < count; done++) {
		struct outcome outcome;

		for (; posted < MIN(count, done + depth); posted++) {
			times[posted] = now_ns();
			queue_post(&dpu.queue, at(dpu.host, posted % places * size), dpu.local,
				   size, SIGNALED);
		}
		outcome = sleeps ? queue_sleep(&dpu.queue, 10000) : queue_poll(&dpu.queue, 10000);
		times[done] = now_ns() - times[done];
		if (!outcome.completed || outcome.wc.status) {
			print_outcome(outcome);
			exit(1);
		}
	}
	seconds = (now_ns() - start) / 1e9;
	qsort(times, count, sizeof(*times), compare_times);
	printf("{\"bytes_per_s\": %.0f, \"ops_per_s\": %.1f, \"median_ns\": %lu}\n",
	       size * count / seconds, count / seconds, times[count / 2]);
	free(times);
}
