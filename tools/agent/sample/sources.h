/* SPDX-License-Identifier: GPL-2.0 */
/* The DPU's counters that anyone may read. No file is ever opened for writing. */
#ifndef AGENT_SAMPLE_SOURCES_H
#define AGENT_SAMPLE_SOURCES_H

#include <stdbool.h>
#include <stddef.h>

#include "base/sampling.h"

enum source_form {
	SOURCE_NUMBER,
	/* An RDMA port's counter stops at the maximum of 32 or of 64 bits. */
	SOURCE_PORT_NUMBER,
	SOURCE_PROC_STAT,
};

/* One step of the file's number stands for @unit. @total is valid if @has_total. */
struct source_file {
	int fd;
	enum source_form form;
	uint64_t unit;
	bool has_total;
	uint64_t total;
	uint64_t fresh;
};

/* A counter is the sum of its files. */
struct source {
	char name[SAMPLING_NAME_LEN];
	struct source_file *files;
	size_t nr_files;
};

struct sources {
	struct source items[SAMPLING_MAX_COUNTERS];
	size_t nr;
};

/*
 * Opens the counters of the function @bdf, or if that is empty, of all that have an RDMA device.
 * It says on stderr which traffic they cannot see. Call sources_close() even after a failure.
 */
int sources_open(struct sources *sources, const char *bdf);
void sources_close(struct sources *sources);

/*
 * Gives the counter's increase since it was last read. Returns false if that is unknown: at the
 * first reading, if a file cannot be read, or if someone has reset it.
 */
bool source_read(struct source *source, uint64_t *delta);

#endif
