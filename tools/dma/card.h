/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One side's function of a BlueField: finding it, opening it, and what it can do.
 *
 * Nothing in this folder links libibverbs or libmlx5. Both are loaded by the first
 * call that needs them. As everywhere, a failure is a negative errno with a text.
 */
#ifndef DPUSCOPE_DMA_CARD_H
#define DPUSCOPE_DMA_CARD_H

#include <stdbool.h>
#include <stdint.h>

#include "base/device.h"

struct ibv_context;
struct ibv_pd;
struct dma_descriptor;

enum dma_side {
	DMA_HOST,
	DMA_DPU,
};

/**
 * struct dma_caps - what one verbs device says of itself
 * @device: its name, such as "mlx5_2"
 * @bdf: the PCI function that it is on or under; empty if sysfs does not say
 * @firmware: the version
 * @subfunction: it is under that function, and is not the function itself
 * @simulated: it is the lab's card
 * @part_id: the PCI device id
 * @generation: 1 to 4 for a BlueField, and 0 for any other part
 * @sys_image_guid: the same in all functions of one card
 * @vhca_id: the function's number within the card
 * @engine_on_sq: firmware's dma_mmo_sq
 * @engine_on_qp: firmware's dma_mmo_qp
 * @can_export: another function may be allowed to use its keys, which the host needs
 * @can_alias: it may use another function's keys, which the DPU needs
 * @library_can_copy: libmlx5 has mlx5dv_wr_memcpy(), which the DPU needs
 * @max_copy_bytes: the longest copy, or 0 without the engine
 * @max_depth: the most entries in a queue
 * @ethernet: its port is not InfiniBand
 * @has_address: its port has a GID, which a queue needs although it sends no packet
 */
struct dma_caps {
	char device[64];
	struct bdf bdf;
	char firmware[64];
	bool subfunction;
	bool simulated;
	uint32_t part_id;
	unsigned int generation;
	uint64_t sys_image_guid;
	uint16_t vhca_id;
	bool engine_on_sq;
	bool engine_on_qp;
	bool can_export;
	bool can_alias;
	bool library_can_copy;
	uint64_t max_copy_bytes;
	uint32_t max_depth;
	bool ethernet;
	bool has_address;
};

/* All zero is closed. Several threads may use an open card at once. */
struct dma_card {
	struct ibv_context *verbs;
	struct ibv_pd *pd;
	uint32_t pd_number;
	char node[64];		/* the kernel's name for the function or subfunction */
	struct dma_caps caps;
};

/*
 * Opens the verbs device that best fits @side. @name is a PCI address, a verbs
 * device or a netdev, or NULL for any. A PCI address includes its subfunctions.
 * On the DPU, @host (or NULL) makes a device of the host's card the first choice.
 *
 * It succeeds for a device that lacks what the engine needs, so that its
 * capabilities can be shown. Call dma_caps_check() before using it.
 */
int dma_card_open(struct dma_card *card, enum dma_side side, const char *name,
		  const struct dma_descriptor *host);

/* Whatever was made on the card must have gone first. */
void dma_card_close(struct dma_card *card);

/* Pure. Fails with -EOPNOTSUPP, the cause and the remedy, unless @caps can play @side. */
int dma_caps_check(const struct dma_caps *caps, enum dma_side side);

/* Pure. "BlueField-3", or "ConnectX (part 0x101d)". Returned by value. */
struct dma_model {
	char text[40];
};

struct dma_model dma_caps_model(const struct dma_caps *caps);

/* Pure. 1 to 4 for the PCI device id of a BlueField, and 0 for any other. */
unsigned int dma_part_generation(uint32_t part_id);

/* Could this host use the engine on @bdf? It prints nothing and records no error. */
bool dma_card_fits(const char *bdf);

#endif
