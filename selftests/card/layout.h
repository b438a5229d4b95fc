/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The layouts of firmware's commands and of the queues. The product has its own
 * definitions and shares none of these, so that a mistake in either one shows.
 *
 * A field is "offset, width" in bits, big-endian, from the top bit of byte 0.
 */
#ifndef CARD_LAYOUT_H
#define CARD_LAYOUT_H

#include <stdint.h>

struct field {
	uint16_t offset;
	uint16_t width;
};

#define FIELD(offset, width)	((struct field){ offset, width })

/* The engine's speed depends on these two being unrolled for a constant field. */
static inline __attribute__((always_inline)) uint64_t field_get(const void *data,
								struct field field)
{
	const uint8_t *bytes = data;
	int end = field.offset + field.width;
	uint64_t value = 0;

	/* No field spreads over more than 8 bytes. */
#pragma GCC unroll 8
	for (int i = field.offset / 8; i < (end + 7) / 8; i++)
		value = value << 8 | bytes[i];
	return value >> (-end & 7) & UINT64_MAX >> (64 - field.width);
}

static inline __attribute__((always_inline)) void field_set(void *data, struct field field,
							    uint64_t value)
{
	int end = field.offset + field.width;
	uint8_t *bytes = data;

#pragma GCC unroll 8
	for (int i = (end - 1) / 8; i >= field.offset / 8; i--) {
		int below = end < i * 8 + 8 ? -end & 7 : 0;
		int above = field.offset > i * 8 ? field.offset & 7 : 0;
		uint8_t mask = 0xff >> above & 0xff << below;

		bytes[i] = (bytes[i] & ~mask) | (value << below & mask);
		value >>= 8 - below;
	}
}

/* Every command. */
#define IN_OPCODE		FIELD(0x00, 16)
#define IN_UID			FIELD(0x10, 16)
#define IN_OP_MOD		FIELD(0x30, 16)
#define OUT_STATUS		FIELD(0x00, 8)
#define OUT_SYNDROME		FIELD(0x20, 32)
/* The number of a new key, CQ or QP. */
#define OUT_NUMBER		FIELD(0x48, 24)
#define HEADER_BYTES		16

#define OP_QUERY_HCA_CAP	0x100
#define OP_CREATE_MKEY		0x200
#define OP_CREATE_CQ		0x400
#define OP_CREATE_QP		0x500
#define OP_RST2INIT_QP		0x502
#define OP_INIT2RTR_QP		0x503
#define OP_RTR2RTS_QP		0x504
#define OP_2ERR_QP		0x507
#define OP_2RST_QP		0x50a
#define OP_INIT2INIT_QP		0x50e
#define OP_QUERY_LAG		0x842
#define OP_CREATE_GENERAL_OBJECT	0xa00
#define OP_ALLOW_OTHER_VHCA_ACCESS	0xb16
#define OP_GENERAL_FIRST	0xb00
#define OP_GENERAL_LAST		0xcff

/* QUERY_HCA_CAP. Bit 0 of op_mod asks for the current values; the rest is the page. */
#define CAP_OUT_BYTES		4112
#define CAP_PAGE_GENERAL	0x00
#define CAP_PAGE_ATOMIC		0x03
#define CAP_PAGE_GENERAL_2	0x20
#define CAP_HCA_CAP_2		FIELD(0x020, 1)
#define CAP_VHCA_ID		FIELD(0x030, 16)
#define CAP_LOG_DMA_MMO_MAX	FIELD(0x06b, 5)
#define CAP_LOG_MAX_QP		FIELD(0x09b, 5)
#define CAP_FIXED_BUFFER_SIZE	FIELD(0x108, 1)
#define CAP_DMA_MMO_SQ		FIELD(0x153, 1)
#define CAP_PORT_TYPE		FIELD(0x1b6, 2)
#define CAP_NUM_PORTS		FIELD(0x1b8, 8)
#define CAP_LOG_MAX_MSG		FIELD(0x1c3, 5)
#define CAP_CQE_VERSION		FIELD(0x1fc, 4)
#define CAP_ATOMIC		FIELD(0x21e, 1)
#define CAP_DMA_MMO_QP		FIELD(0x748, 1)
#define CAP_ATOMIC_SIZE_QP	FIELD(0x0b0, 16)
#define CAP2_OBJECT_TO_OBJECT	FIELD(0x0e0, 32)
#define CAP2_ALLOWED_OBJECTS	FIELD(0x100, 64)
#define LOCAL_MKEY_TO_REMOTE_MKEY	0x100
#define ALLOWED_OBJECT_MKEY	0x4

/* CREATE_MKEY */
#define MKEY_IN_BYTES		272
#define MKEY_PG_ACCESS		FIELD(0x060, 1)
#define MKEY_UMEM_VALID		FIELD(0x061, 1)
#define MKEY_MODE_HIGH		FIELD(0x083, 3)
#define MKEY_RELAXED_WRITE	FIELD(0x08d, 1)
#define MKEY_ATOMIC		FIELD(0x091, 1)
#define MKEY_REMOTE_WRITE	FIELD(0x092, 1)
#define MKEY_REMOTE_READ	FIELD(0x093, 1)
#define MKEY_LOCAL_WRITE	FIELD(0x094, 1)
#define MKEY_LOCAL_READ		FIELD(0x095, 1)
#define MKEY_MODE_LOW		FIELD(0x096, 2)
#define MKEY_QPN		FIELD(0x0a0, 24)
#define MKEY_TAG		FIELD(0x0b8, 8)
#define MKEY_PD			FIELD(0x0e8, 24)
#define MKEY_START		FIELD(0x100, 64)
#define MKEY_LENGTH		FIELD(0x140, 64)
#define MKEY_OCTWORDS		FIELD(0x220, 32)
#define MKEY_RELAXED_READ	FIELD(0x259, 1)
#define MKEY_LOG_PAGE_SIZE	FIELD(0x25a, 6)
#define MKEY_ACTUAL_OCTWORDS	FIELD(0x300, 32)
#define MKEY_UMEM_ID		FIELD(0x320, 32)
#define MKEY_UMEM_OFFSET	FIELD(0x340, 64)
#define MKEY_MODE_MTT		1
#define MKEY_MODE_KSM		3
#define MKEY_ANY_QP		0xffffff
/* An indirect key's entries follow the command. */
#define KSM_BYTES		16
#define KSM_KEY			FIELD(0x20, 32)
#define KSM_ADDRESS		FIELD(0x40, 64)

/* ALLOW_OTHER_VHCA_ACCESS */
#define ALLOW_IN_BYTES		64
#define ALLOW_OBJECT_TYPE	FIELD(0x090, 16)
#define ALLOW_OBJECT_ID		FIELD(0x0a0, 32)
#define ALLOW_ACCESS_KEY	FIELD(0x100, 256)
#define OBJECT_TYPE_MKEY	0xff01

/* CREATE_GENERAL_OBJECT, for an alias */
#define ALIAS_BYTES		80
#define ALIAS_OBJECT_TYPE	FIELD(0x030, 16)
#define ALIAS_IS_ALIAS		FIELD(0x060, 1)
#define ALIAS_VHCA_ID		FIELD(0x080, 16)
#define ALIAS_OBJECT_ID		FIELD(0x0a0, 32)
#define ALIAS_ACCESS_KEY	FIELD(0x100, 256)
#define ALIAS_PD		FIELD(0x200, 32)
#define ALIAS_OUT_ID		FIELD(0x040, 32)

/* CREATE_CQ */
#define CQ_IN_BYTES		272
#define CQ_ENTRY_SIZE		FIELD(0x088, 3)
#define CQ_IGNORE_OVERRUN	FIELD(0x08e, 1)
#define CQ_RECORD_UMEM		FIELD(0x0a0, 32)
#define CQ_LOG_SIZE		FIELD(0x0e3, 5)
#define CQ_RECORD_OFFSET	FIELD(0x240, 64)
#define CQ_UMEM_OFFSET		FIELD(0x280, 64)
#define CQ_UMEM			FIELD(0x2c0, 32)

/* CREATE_QP, and the commands that change a QP's state */
#define QP_IN_BYTES		272
#define QP_NUMBER		FIELD(0x048, 24)
#define QP_SERVICE		FIELD(0x0c8, 8)
#define QP_PD			FIELD(0x0e8, 24)
#define QP_LOG_SQ_SIZE		FIELD(0x111, 4)
#define QP_USER_INDEX		FIELD(0x148, 24)
#define QP_SEND_CQ		FIELD(0x4a8, 24)
#define QP_RECORD_OFFSET	FIELD(0x5c0, 64)
#define QP_RECORD_UMEM		FIELD(0x7e0, 32)
#define QP_UMEM_OFFSET		FIELD(0x800, 64)
#define QP_UMEM			FIELD(0x840, 32)
#define QP_SERVICE_RC		0

/* INIT2INIT_QP */
#define INIT2INIT_IN_BYTES	464
#define INIT2INIT_EXTENDED	FIELD(0x040, 1)
#define INIT2INIT_MASK		FIELD(0x840, 64)
#define INIT2INIT_MMO		FIELD(0x882, 1)
#define INIT2INIT_MASK_MMO	8

/* A work request: control, and for a copy also scratch memory, source and destination. */
#define WQE_OP_MOD		FIELD(0x000, 8)
#define WQE_INDEX		FIELD(0x008, 16)
#define WQE_OPCODE		FIELD(0x018, 8)
#define WQE_QPN			FIELD(0x020, 24)
#define WQE_SEGMENTS		FIELD(0x03a, 6)
#define WQE_FENCE		FIELD(0x058, 3)
#define WQE_SIGNALED		FIELD(0x05c, 1)
#define WQE_SOLICITED		FIELD(0x05e, 1)
#define WQE_IMMEDIATE		FIELD(0x060, 32)
#define WQE_MMO_CONTROL		FIELD(0x080, 32)
#define WQE_SCRATCH_KEY		FIELD(0x0a0, 32)
#define WQE_SCRATCH_ADDRESS	FIELD(0x0c0, 64)
#define WQE_FROM_LENGTH		FIELD(0x100, 32)
#define WQE_FROM_KEY		FIELD(0x120, 32)
#define WQE_FROM_ADDRESS	FIELD(0x140, 64)
#define WQE_TO_LENGTH		FIELD(0x180, 32)
#define WQE_TO_KEY		FIELD(0x1a0, 32)
#define WQE_TO_ADDRESS		FIELD(0x1c0, 64)
#define WQE_OPCODE_NOP		0x00
#define WQE_OPCODE_WRITE	0x08
#define WQE_OPCODE_WRITE_IMM	0x09
#define WQE_OPCODE_SEND		0x0a
#define WQE_OPCODE_SEND_IMM	0x0b
#define WQE_OPCODE_READ		0x10
#define WQE_OPCODE_MMO		0x2f
#define WQE_OP_MOD_DMA		1
/* 1 is the small fence, which orders only work on keys. */
#define WQE_FIRST_FULL_FENCE	2
#define SCRATCH_BYTES		64

/* An RDMA write or read names the peer's memory in its second segment. */
#define WQE_REMOTE_ADDRESS	FIELD(0x080, 64)
#define WQE_REMOTE_KEY		FIELD(0x0c0, 32)

/* A segment of a request or a receive that names data. Inline data follows its length. */
#define SEGMENT_BYTES		16
#define SEGMENT_INLINE		FIELD(0x00, 1)
#define SEGMENT_LENGTH		FIELD(0x01, 31)
#define SEGMENT_KEY		FIELD(0x20, 32)
#define SEGMENT_ADDRESS		FIELD(0x40, 64)
#define INLINE_HEADER_BYTES	4

/* A completion. It is the last 64 bytes of a CQ's entry. */
#define CQE_BYTES		64
#define CQE_USER_INDEX		FIELD(0x108, 24)
#define CQE_IMMEDIATE		FIELD(0x120, 32)
#define CQE_BYTE_COUNT		FIELD(0x160, 32)
#define CQE_VENDOR_SYNDROME	FIELD(0x1b0, 8)
#define CQE_SYNDROME		FIELD(0x1b8, 8)
#define CQE_WQE_OPCODE		FIELD(0x1c0, 8)
#define CQE_QPN			FIELD(0x1c8, 24)
#define CQE_WQE_INDEX		FIELD(0x1e0, 16)
#define CQE_OPCODE		FIELD(0x1f8, 4)
#define CQE_OWNER		FIELD(0x1ff, 1)
#define CQE_OPCODE_WRITE_IMM	1
#define CQE_OPCODE_SEND		2
#define CQE_OPCODE_SEND_IMM	3
#define CQE_OPCODE_ERROR	13
#define CQE_OPCODE_RECEIVE_ERROR	14
#define SYNDROME_LENGTH		0x01
#define SYNDROME_QP_OPERATION	0x02
#define SYNDROME_PROTECTION	0x04
#define SYNDROME_FLUSHED	0x05
#define SYNDROME_REMOTE_REQUEST	0x12
#define SYNDROME_REMOTE_ACCESS	0x13
#define SYNDROME_REMOTE_OPERATION	0x14
#define SYNDROME_RETRIES	0x15
#define SYNDROME_NO_RECEIVE	0x16

/* The second word of a CQ's doorbell record. */
#define ARM_SEQUENCE		FIELD(0x02, 2)
#define ARM_SOLICITED_ONLY	FIELD(0x07, 1)
#define ARM_CONSUMED		FIELD(0x08, 24)

#endif
