// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#define XXH_INLINE_ALL
#ifdef __CHECKER__
/* sparse cannot parse the compiler's vector headers. */
#define XXH_VECTOR 0
#endif
#include <xxhash.h>

#include "base/byteorder.h"
#include "dma/checksum.h"

uint64_t dma_checksum(const void *data, size_t len, uint64_t seed)
{
	return XXH64(data, len, seed);
}

void dma_seal(void *record, size_t len)
{
	__le64 checksum = cpu_to_le64(dma_checksum(record, len - sizeof(checksum), 0));

	memcpy((char *)record + len - sizeof(checksum), &checksum, sizeof(checksum));
}

bool dma_is_sealed(const void *record, size_t len)
{
	__le64 checksum = cpu_to_le64(dma_checksum(record, len - sizeof(checksum), 0));

	return !memcmp((const char *)record + len - sizeof(checksum), &checksum, sizeof(checksum));
}
