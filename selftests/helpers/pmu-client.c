// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: pmu-client TYPE count|sample|task
 * Opens event 0x1 of that PMU, and prints its count. Starts much sooner than perf.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .config = 1 };
	unsigned long long count;
	bool task;
	int fd;

	if (argc != 3)
		errx(2, "give a type, and count, sample or task");
	attr.type = atoi(argv[1]);
	attr.sample_period = !strcmp(argv[2], "sample");
	task = !strcmp(argv[2], "task");
	fd = syscall(SYS_perf_event_open, &attr, task ? 0 : -1, task ? -1 : 0, -1, 0);
	if (fd < 0 || read(fd, &count, sizeof(count)) != sizeof(count))
		err(1, "perf event");
	printf("%llu\n", count);
	return 0;
}
