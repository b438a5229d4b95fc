// SPDX-License-Identifier: GPL-2.0
/*
 * The layouts are facts from Linux's include/linux/mlx5/mlx5_ifc.h, and from the files of
 * that name in rdma-core and UCX. Where a field leaves a choice, we make the one that UCX
 * made for BlueField-2 and -3.
 */
#include <string.h>

#include "base/error.h"
#include "dma/failure.h"
#include "dma/firmware.h"
#include "dma/library.h"

/* Bits are counted from the most significant one of byte 0, and values are big-endian. */
struct field {
	unsigned int offset;
	unsigned int width;
};

#define FIELD(offset, width)	((struct field){ offset, width })

#define IN_OPCODE		FIELD(0x00, 16)
#define OUT_STATUS		FIELD(0x00, 8)
#define OUT_SYNDROME		FIELD(0x20, 32)

#define OBJECT_TYPE_MKEY	0xff01
/* The same in ALLOW_OTHER_VHCA_ACCESS and in an alias. */
#define ACCESS_KEY_BYTE		(0x100 / 8)

#define QUERY_HCA_CAP		0x100
#define QUERY_IN_BYTES		16
#define QUERY_OUT_BYTES		4112
#define QUERY_OP_MOD		FIELD(0x30, 16)
#define PAGE_GENERAL		0x01
#define PAGE_GENERAL_2		0x41
#define CAP(offset, width)	FIELD(0x80 + (offset), width)
#define CAP_HAS_GENERAL_2	CAP(0x20, 1)
#define CAP_VHCA_ID		CAP(0x30, 16)
#define CAP_LOG_MAX_COPY	CAP(0x6b, 5)
#define CAP_DMA_MMO_SQ		CAP(0x153, 1)
#define CAP_DMA_MMO_QP		CAP(0x748, 1)
#define CAP2_OBJECT_TO_OBJECT	CAP(0xe0, 32)
#define CAP2_ALLOWED_OBJECTS	CAP(0x100, 64)
#define LOCAL_TO_REMOTE_MKEY	0x100
#define ALLOWED_MKEY		0x4
/* What a CAP_LOG_MAX_COPY of 0 stands for. */
#define LOG_LONGEST_COPY	31

#define CREATE_MKEY		0x200
#define MKEY_IN_BYTES		272
#define MKEY_OUT_BYTES		16
/* Atomic, remote write, remote read, local write and local read. */
#define MKEY_ACCESS		FIELD(0x91, 5)
#define MKEY_MODE		FIELD(0x96, 2)
#define MKEY_QP			FIELD(0xa0, 24)
#define MKEY_PD			FIELD(0xe8, 24)
#define MKEY_START		FIELD(0x100, 64)
#define MKEY_LEN		FIELD(0x140, 64)
#define MKEY_OCTWORDS		FIELD(0x220, 32)
#define MKEY_ACTUAL_OCTWORDS	FIELD(0x300, 32)
#define MKEY_UMEM		FIELD(0x320, 32)
#define MKEY_OUT_INDEX		FIELD(0x48, 24)
#define ACCESS_ALL		0x1f
#define MODE_MTT		1
#define ANY_QP			0xffffff

#define ALLOW_OTHER_VHCA_ACCESS	0xb16
#define ALLOW_IN_BYTES		64
#define ALLOW_OUT_BYTES		16
#define ALLOW_TYPE		FIELD(0x90, 16)
#define ALLOW_KEY_INDEX		FIELD(0xa0, 32)

#define CREATE_GENERAL_OBJECT	0xa00
#define ALIAS_BYTES		80
#define ALIAS_TYPE		FIELD(0x30, 16)
#define ALIAS_IS_ALIAS		FIELD(0x60, 1)
#define ALIAS_VHCA_ID		FIELD(0x80, 16)
#define ALIAS_KEY_INDEX		FIELD(0xa0, 32)
#define ALIAS_PD		FIELD(0x200, 32)
#define ALIAS_OUT_ID		FIELD(0x40, 32)
#define ALIAS_OUT_STATUS	FIELD(0x9d, 3)

/* An lkey is an index and a tag. Our tag is 0 on both sides. */
#define KEY_TAG_BITS		8

/* The field must still be zero. */
static void put(uint8_t *bytes, struct field field, uint64_t value)
{
	for (unsigned int bit = field.offset + field.width; bit-- > field.offset; value >>= 1)
		bytes[bit / 8] |= (value & 1) << (7 - bit % 8);
}

static uint64_t get(const uint8_t *bytes, struct field field)
{
	uint64_t value = 0;

	for (unsigned int bit = field.offset; bit < field.offset + field.width; bit++)
		value = value << 1 | (bytes[bit / 8] >> (7 - bit % 8) & 1);
	return value;
}

/* An older kernel returns an errno and leaves the output as it was, which is zero. */
static int check(const struct dma_card *card, const char *command, int errnum, const uint8_t *out)
{
	if (get(out, OUT_STATUS))
		return dma_fail_status(card, command, get(out, OUT_STATUS), get(out, OUT_SYNDROME));
	return errnum ? dma_fail_errno(card, command, errnum) : 0;
}

static int query_page(struct dma_card *card, unsigned int page, uint8_t out[QUERY_OUT_BYTES])
{
	uint8_t in[QUERY_IN_BYTES] = {};
	int errnum;

	memset(out, 0, QUERY_OUT_BYTES);
	put(in, IN_OPCODE, QUERY_HCA_CAP);
	put(in, QUERY_OP_MOD, page);
	errnum = dma_library.devx_general_cmd(card->verbs, in, sizeof(in), out, QUERY_OUT_BYTES);
	return check(card, "QUERY_HCA_CAP", errnum, out);
}

int dma_firmware_query(struct dma_card *card)
{
	struct dma_caps *caps = &card->caps;
	uint8_t out[QUERY_OUT_BYTES];
	int err = query_page(card, PAGE_GENERAL, out);

	if (err)
		return err;
	caps->vhca_id = get(out, CAP_VHCA_ID);
	caps->engine_on_sq = get(out, CAP_DMA_MMO_SQ);
	caps->engine_on_qp = get(out, CAP_DMA_MMO_QP);
	if (caps->engine_on_sq || caps->engine_on_qp)
		caps->max_copy_bytes = 1ULL << (get(out, CAP_LOG_MAX_COPY) ?: LOG_LONGEST_COPY);
	if (!get(out, CAP_HAS_GENERAL_2))
		return 0;

	err = query_page(card, PAGE_GENERAL_2, out);
	if (err)
		return err;
	caps->can_export = get(out, CAP2_ALLOWED_OBJECTS) & ALLOWED_MKEY;
	caps->can_alias = get(out, CAP2_OBJECT_TO_OBJECT) & LOCAL_TO_REMOTE_MKEY;
	return 0;
}

/* Relaxed ordering stays off, so that a fenced read pushes earlier writes to the host. */
int dma_firmware_create_mkey(struct dma_card *card, uint32_t umem_id, struct dma_ticket *ticket,
			     void **mkey)
{
	uint8_t in[MKEY_IN_BYTES] = {}, out[MKEY_OUT_BYTES] = {};

	put(in, IN_OPCODE, CREATE_MKEY);
	put(in, MKEY_ACCESS, ACCESS_ALL);
	put(in, MKEY_MODE, MODE_MTT);
	put(in, MKEY_QP, ANY_QP);
	put(in, MKEY_PD, card->pd_number);
	put(in, MKEY_START, ticket->addr);
	put(in, MKEY_LEN, ticket->len);
	put(in, MKEY_OCTWORDS, 1);
	put(in, MKEY_ACTUAL_OCTWORDS, 1);
	put(in, MKEY_UMEM, umem_id);
	*mkey = dma_library.devx_obj_create(card->verbs, in, sizeof(in), out, sizeof(out));
	if (!*mkey)
		return check(card, "CREATE_MKEY", errno ?: EIO, out);
	ticket->key_index = get(out, MKEY_OUT_INDEX);
	return 0;
}

int dma_firmware_allow(struct dma_card *card, const struct dma_ticket *ticket)
{
	uint8_t in[ALLOW_IN_BYTES] = {}, out[ALLOW_OUT_BYTES] = {};
	int errnum;

	put(in, IN_OPCODE, ALLOW_OTHER_VHCA_ACCESS);
	put(in, ALLOW_TYPE, OBJECT_TYPE_MKEY);
	put(in, ALLOW_KEY_INDEX, ticket->key_index);
	memcpy(in + ACCESS_KEY_BYTE, ticket->access_key, sizeof(ticket->access_key));
	errnum = dma_library.devx_general_cmd(card->verbs, in, sizeof(in), out, sizeof(out));
	return check(card, "ALLOW_OTHER_VHCA_ACCESS", errnum, out);
}

int dma_firmware_create_alias(struct dma_card *card, const struct dma_ticket *ticket,
			      struct dma_alias *alias)
{
	uint8_t in[ALIAS_BYTES] = {}, out[ALIAS_BYTES] = {};
	void *object;

	put(in, IN_OPCODE, CREATE_GENERAL_OBJECT);
	put(in, ALIAS_TYPE, OBJECT_TYPE_MKEY);
	put(in, ALIAS_IS_ALIAS, 1);
	put(in, ALIAS_VHCA_ID, ticket->vhca_id);
	put(in, ALIAS_KEY_INDEX, ticket->key_index);
	put(in, ALIAS_PD, card->pd_number);
	memcpy(in + ACCESS_KEY_BYTE, ticket->access_key, sizeof(ticket->access_key));
	object = dma_library.devx_obj_create(card->verbs, in, sizeof(in), out, sizeof(out));
	if (!object)
		return check(card, "CREATE_GENERAL_OBJECT", errno ?: EIO, out);
	if (get(out, ALIAS_OUT_STATUS)) {
		dma_library.devx_obj_destroy(object);
		return error_set(EREMOTEIO,
				 "CREATE_GENERAL_OBJECT made an alias on %s whose own status is %#x",
				 card->caps.device, (unsigned int)get(out, ALIAS_OUT_STATUS));
	}
	alias->object = object;
	alias->lkey = get(out, ALIAS_OUT_ID) << KEY_TAG_BITS;
	return 0;
}
