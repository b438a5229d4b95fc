/* SPDX-License-Identifier: GPL-2.0 */
/* What the host hands out: descriptor.bin and buffer.json. */
#ifndef AGENT_DESCRIPTOR_H
#define AGENT_DESCRIPTOR_H

#include <sys/socket.h>

#include "dma/descriptor.h"

/*
 * @stay says that the command will send another descriptor after this one's connection. Of the
 * rest, the engine dma has @is_dma, @dma and @size_bytes, and rdma has all but the first two.
 */
struct descriptor {
	bool stay;
	bool is_dma;
	struct dma_descriptor dma;
	uint16_t version_min;
	uint16_t version_max;
	struct sockaddr_storage host;
	uint8_t secret[DPUSCOPE_WIRE_TOKEN_LEN];
	uint64_t size_bytes;
};

/* Whether the conversation goes over standard input and output. */
static inline bool descriptor_has_stream(const struct descriptor *descriptor)
{
	return descriptor->is_dma && descriptor->dma.transport == DPUSCOPE_WIRE_STREAM;
}

/* For rdma it takes any protocol version, so that the host can be told of a mismatch. */
int descriptor_parse(struct descriptor *descriptor, const char *name, const void *data, size_t len);

/* Reads no further than it must, so a pipe need not end. "-" is standard input. */
int descriptor_read(struct descriptor *descriptor, const char *name);

/* These fail unless @text, or the file, is a whole buffer.json of the same buffer. */
int descriptor_match_info(const struct descriptor *descriptor, const char *name, const char *text);
int descriptor_check_info(const struct descriptor *descriptor, const char *name);

/* Fails, naming both sides' versions, unless the agent has one of the host's. */
int descriptor_check_versions(unsigned int host_min, unsigned int host_max);

#endif
