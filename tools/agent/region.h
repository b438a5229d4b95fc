/* SPDX-License-Identifier: GPL-2.0 */
/* One direction's data on the DPU. The slow calls give up at chore_cancelled(). */
#ifndef AGENT_REGION_H
#define AGENT_REGION_H

#include "adapter.h"

/**
 * struct region - memory between two guards; all zero is none
 * @data: page-aligned
 * @size_bytes: of @data
 * @mrs: one for each span of @data. They cover nothing else
 * @nr_mrs: how many
 * @map: the whole mapping
 * @map_bytes: its length
 */
struct region {
	uint8_t *data;
	uint64_t size_bytes;
	struct ibv_mr **mrs;
	uint64_t nr_mrs;
	void *map;
	size_t map_bytes;
};

/* Call region_free() after these, whatever they return. */
int region_map(struct region *region, uint64_t size_bytes);
int region_register(struct region *region, const struct adapter *adapter, unsigned int access);
void region_free(struct region *region);

int region_generate(struct region *region, uint64_t seed);
int region_load(struct region *region, int fd, const char *name);

/* Fills the data and the guards. */
int region_poison(struct region *region, uint8_t poison);
bool region_guards_hold(const struct region *region, uint8_t poison);

/* XXH64 of a range, which the caller has checked. */
int region_hash(const struct region *region, uint64_t offset, uint64_t len, uint64_t *hash);

#endif
