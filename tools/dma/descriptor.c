// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/byteorder.h"
#include "base/error.h"
#include "dma/checksum.h"
#include "dma/descriptor.h"

#define MAX_KEY_INDEX	0xffffff
#define COPY_AGAIN	"; copy it from the host again"

static void build_export(struct dpuscope_wire_export *wire, const struct dma_ticket *ticket)
{
	wire->addr = cpu_to_le64(ticket->addr);
	wire->len = cpu_to_le64(ticket->len);
	wire->key_index = cpu_to_le32(ticket->key_index);
	wire->vhca_id = cpu_to_le16(ticket->vhca_id);
	memcpy(wire->access_key, ticket->access_key, sizeof(wire->access_key));
}

void dma_descriptor_build(struct dpuscope_wire_dma_descriptor *wire,
			  const struct dma_descriptor *descriptor)
{
	*wire = (struct dpuscope_wire_dma_descriptor) {
		.prefix.magic = cpu_to_le32(DPUSCOPE_WIRE_MAGIC),
		.prefix.version_min = cpu_to_le16(DPUSCOPE_WIRE_DMA_VERSION),
		.prefix.version_max = cpu_to_le16(DPUSCOPE_WIRE_DMA_VERSION),
		.transport = descriptor->transport,
		.flags = descriptor->simulated ? DPUSCOPE_WIRE_DMA_SIMULATED : 0,
		.sys_image_guid = cpu_to_le64(descriptor->sys_image_guid),
	};
	build_export(&wire->buffer, &descriptor->buffer);
	build_export(&wire->mailbox, &descriptor->mailbox);
	dma_seal(wire, sizeof(*wire));
}

bool dma_descriptor_begins(const void *data, size_t len)
{
	struct dpuscope_wire_prefix prefix;

	if (len < sizeof(prefix))
		return false;
	memcpy(&prefix, data, sizeof(prefix));
	return le32_to_cpu(prefix.magic) == DPUSCOPE_WIRE_MAGIC &&
	       le16_to_cpu(prefix.version_min) == DPUSCOPE_WIRE_DMA_VERSION;
}

/* Returns whether its length is from @min_len to @max_len and the rest is possible. */
static bool parse_export(struct dma_ticket *ticket, const struct dpuscope_wire_export *wire,
			 uint64_t min_len, uint64_t max_len)
{
	ticket->addr = le64_to_cpu(wire->addr);
	ticket->len = le64_to_cpu(wire->len);
	ticket->key_index = le32_to_cpu(wire->key_index);
	ticket->vhca_id = le16_to_cpu(wire->vhca_id);
	memcpy(ticket->access_key, wire->access_key, sizeof(ticket->access_key));
	return ticket->len >= min_len && ticket->len <= max_len &&
	       ticket->addr <= UINT64_MAX - ticket->len && ticket->key_index <= MAX_KEY_INDEX;
}

int dma_descriptor_parse(struct dma_descriptor *descriptor, const char *name, const void *data,
			 size_t len)
{
	size_t mailbox_len = sizeof(struct dpuscope_wire_mailbox);
	struct dpuscope_wire_dma_descriptor wire;

	if (!dma_descriptor_begins(data, len))
		return error_set(EINVAL, "%s is not a descriptor of dpuscope's dma engine", name);
	if (len < sizeof(wire))
		return error_set(ENODATA, "%s is cut short, at %zu of %zu bytes" COPY_AGAIN, name,
				 len, sizeof(wire));
	memcpy(&wire, data, sizeof(wire));
	if (!dma_is_sealed(&wire, sizeof(wire)))
		return error_set(EILSEQ,
				 "%s has a descriptor whose checksum is wrong, so what carried it is not 8-bit clean or it was damaged; copy it from the host again",
				 name);
	if (wire.transport != DPUSCOPE_WIRE_STREAM && wire.transport != DPUSCOPE_WIRE_MAILBOX)
		return error_set(EPROTONOSUPPORT,
				 "%s names transport %u, which this agent lacks; install the same release on both",
				 name, wire.transport);

	*descriptor = (struct dma_descriptor) {
		.transport = wire.transport,
		.simulated = wire.flags & DPUSCOPE_WIRE_DMA_SIMULATED,
		.sys_image_guid = le64_to_cpu(wire.sys_image_guid),
	};
	if (!parse_export(&descriptor->buffer, &wire.buffer, 1, DPUSCOPE_MAX_SIZE))
		return error_set(EINVAL, "%s has no valid buffer" COPY_AGAIN, name);
	if (wire.transport == DPUSCOPE_WIRE_MAILBOX &&
	    !parse_export(&descriptor->mailbox, &wire.mailbox, mailbox_len, DPUSCOPE_MAX_SIZE))
		return error_set(EINVAL, "%s has no valid mailbox" COPY_AGAIN, name);
	return 0;
}
