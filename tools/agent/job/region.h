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

int region_generate(struct region *region, uint64_t seed);
int region_load(struct region *region, int fd, const char *name);

/* Writes it as file_write() does, except that the wait for a FIFO can be cancelled. */
int region_store(const struct region *region, const char *name);

/* Fills the data and the guards. */
int region_poison(struct region *region, uint8_t poison);
bool region_guards_hold(const struct region *region, uint8_t poison);

/* Gives the XXH64 of a range, which the caller has checked. */
int region_hash(const struct region *region, uint64_t offset, uint64_t len, uint64_t *hash);

#endif
