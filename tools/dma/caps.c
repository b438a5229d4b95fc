// SPDX-License-Identifier: GPL-2.0
/* What a function's capabilities mean for the engine. */
#include <stdio.h>

#include "base/error.h"
#include "dma/card.h"

unsigned int dma_part_generation(uint32_t part_id)
{
	switch (part_id) {
	case 0xa2d2:
	case 0xa2d3:
		return 1;
	case 0xa2d6:
		return 2;
	case 0xa2dc:
		return 3;
	case 0xa2df:
		return 4;
	default:
		return 0;
	}
}

/* The virtual functions of every recent card have this one id. */
static bool is_virtual(const struct dma_caps *caps)
{
	return caps->part_id == 0x101e;
}

struct dma_model dma_caps_model(const struct dma_caps *caps)
{
	struct dma_model model;

	if (caps->generation)
		snprintf(model.text, sizeof(model.text), "BlueField-%u", caps->generation);
	else
		snprintf(model.text, sizeof(model.text), "%s (part %#x)",
			 is_virtual(caps) ? "virtual function" : "ConnectX", caps->part_id);
	return model;
}

/* No capability says which mode a card is in, so the cause comes from what else it has. */
static int explain_lack(const struct dma_caps *caps, const char *lack)
{
	struct dma_model model = dma_caps_model(caps);

	if (is_virtual(caps))
		return error_set(EOPNOTSUPP,
				 "%s is a virtual function that %s; use the physical function of a BlueField, or use --engine rdma",
				 caps->device, lack);
	if (!caps->generation)
		return error_set(EOPNOTSUPP,
				 "%s is a plain %s and not a BlueField, and it %s; use --engine rdma",
				 caps->device, model.text, lack);
	if (caps->generation == 1)
		return error_set(EOPNOTSUPP,
				 "%s is a %s, and the DMA engine came with BlueField-2; use --engine rdma",
				 caps->device, model.text);
	if (!caps->max_copy_bytes)
		return error_set(EOPNOTSUPP,
				 "%s is a %s that %s, so it is probably in NIC mode; put it in DPU mode with mlxconfig, or else update its firmware (%s), or use --engine rdma",
				 caps->device, model.text, lack, caps->firmware);
	return error_set(EOPNOTSUPP,
			 "%s is a %s that has the DMA engine but %s, so its firmware (%s) is probably too old; update it, or use --engine rdma",
			 caps->device, model.text, lack, caps->firmware);
}

int dma_caps_check(const struct dma_caps *caps, enum dma_side side)
{
	/* The host makes no copies, so its own function need not show the engine. */
	if (side == DMA_HOST && !caps->can_export)
		return explain_lack(caps, "cannot open its memory to another function");
	if (side == DMA_HOST)
		return 0;

	if (!caps->max_copy_bytes)
		return explain_lack(caps, "shows no DMA engine");
	if (!caps->can_alias)
		return explain_lack(caps, "cannot use another function's memory");
	if (!caps->library_can_copy)
		return error_set(EOPNOTSUPP,
				 "libmlx5 is too old for the engine dma, as it lacks mlx5dv_wr_memcpy; install rdma-core 38 or later");
	if (!caps->has_address)
		return error_set(EOPNOTSUPP,
				 "%s has no GID, which a queue needs although it sends no packet; on a DPU use a subfunction with RoCE enabled, such as mlx5_2 (see \"mlnx-sf -a show\")",
				 caps->device);
	return 0;
}
