// SPDX-License-Identifier: GPL-2.0
/* descriptor.bin and buffer.json. */
#include "agent/descriptor.h"
#include "fuzz.h"

void fuzz(char *text, size_t len)
{
	struct descriptor got = { .size_bytes = 4096 };

	if (!descriptor_match_info(&got, "info", text))
		assert(strstr(text, "4096") && strchr(text, '}'));
	if (descriptor_parse(&got, "descriptor", text, len))
		return;
	assert(len >= sizeof(struct dpuscope_wire_descriptor));
	assert(got.size_bytes && got.size_bytes <= DPUSCOPE_MAX_SIZE);
	if (got.is_dma) {
		assert(len >= sizeof(struct dpuscope_wire_dma_descriptor));
		assert(got.dma.buffer.addr + got.size_bytes > got.dma.buffer.addr);
		return;
	}
	assert(got.host.ss_family == AF_INET || got.host.ss_family == AF_INET6);
}
