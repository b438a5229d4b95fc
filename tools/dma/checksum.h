/* SPDX-License-Identifier: GPL-2.0 */
/* The checksums of uapi/dpuscope_wire_dma.h. */
#ifndef DPUSCOPE_DMA_CHECKSUM_H
#define DPUSCOPE_DMA_CHECKSUM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

uint64_t dma_checksum(const void *data, size_t len, uint64_t seed);

/* For a structure of @len bytes whose last field is the checksum of the others. */
void dma_seal(void *record, size_t len);
bool dma_is_sealed(const void *record, size_t len);

#endif
