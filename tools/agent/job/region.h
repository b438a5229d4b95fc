/* SPDX-License-Identifier: GPL-2.0 */
/* One direction's data on the DPU. The slow calls give up at task_cancelled(). */
#ifndef AGENT_JOB_REGION_H
#define AGENT_JOB_REGION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Page-aligned @data between two guards, all within @map. There is none if all is zero. */
struct region {
	uint8_t *data;
	uint64_t size_bytes;
	void *map;
	size_t map_bytes;
};

int region_map(struct region *region, uint64_t size_bytes);
void region_free(struct region *region);

/* These two fill the first @len bytes. */
int region_generate(struct region *region, uint64_t len, uint64_t seed);
int region_load(struct region *region, uint64_t len, int fd, const char *name);

/* Copies the first @len bytes to each further multiple of @stride, unless that is 0. */
int region_replicate(struct region *region, uint64_t len, uint64_t stride);

/* Writes the first @len bytes as file_write() does, but the wait for a FIFO can be cancelled. */
int region_store(const struct region *region, uint64_t len, const char *name);

/* Fills the data and the guards. */
int region_poison(struct region *region, uint8_t poison);
bool region_guards_hold(const struct region *region, uint8_t poison);

/* Gives the XXH64 of a range, which the caller has checked. */
int region_hash(const struct region *region, uint64_t offset, uint64_t len, uint64_t *hash);

#endif
