// SPDX-License-Identifier: GPL-2.0
#include <linux/dma-mapping.h>

/* This definition fails to compile if the header defines the function inline. */
int dma_map_sgtable(struct device *dev, struct sg_table *table, enum dma_data_direction dir,
		    unsigned long attrs)
{
	return 0;
}
