/* SPDX-License-Identifier: GPL-2.0 */
/* What each function says that it is, in sysfs and through verbs alike. */
#ifndef CARD_IDENTITY_H
#define CARD_IDENTITY_H

#include <string.h>

#include "options.h"

/* Function N is /dev/infiniband/uverbs90N, far above the kernel's own numbers. */
#define NODE_PREFIX	"uverbs90"
/* GID 0 is RoCE v1 and GID 1 is RoCE v2. The rest of the table is empty. */
#define NR_GIDS		2
#define GID_TABLE_LEN	4
#define GID_LEN		16

static inline uint16_t part_id(const struct options *options)
{
	if (options->model == MODEL_CONNECTX)
		return 0x101d;
	return options->generation == 2 ? 0xa2d6 : 0xa2dc;
}

static inline uint16_t vhca_id(enum function function)
{
	return function == HOST ? 0x11 : 0x22;
}

static inline uint64_t node_guid(enum function function)
{
	return 0x0200000000510001ULL + function;
}

static inline uint64_t sys_image_guid(const struct options *options)
{
	return 0x0200000000520000ULL + options->card;
}

/* The link-local address of the MAC address 02:00:00:00:51:0N. */
static inline void function_gid(enum function function, uint8_t gid[GID_LEN])
{
	static const uint8_t base[GID_LEN] = { 0xfe, 0x80, [11] = 0xff, 0xfe, 0, 0x51 };

	memcpy(gid, base, GID_LEN);
	gid[GID_LEN - 1] = function + 1;
}

static inline bool has_engine(const struct options *options)
{
	return options->model == MODEL_BLUEFIELD;
}

static inline bool has_cross_vhca(const struct options *options)
{
	return has_engine(options) && options->firmware == FIRMWARE_CURRENT;
}

static inline uint64_t longest_copy(const struct options *options)
{
	return options->longest ?: options->generation == 2 ? 16 << 20 : 2 << 20;
}

#endif
