// SPDX-License-Identifier: GPL-2.0
/* Firmware's commands, as a program sends them through DEVX. */
#include "card.h"
#include "layout.h"

#define RECORD_BYTES	8
#define MAX_LOG_CQ_LEN	22

#define IN(field)	field_get(mailbox->in.data, field)

/* Checks that the first @size bytes of the input have no bit set outside the given fields. */
#define ONLY(size, ...)								\
	only_fields(mailbox, size, (const struct field[]){ IN_OPCODE, IN_UID, __VA_ARGS__, {} })

static bool only_fields(const struct mailbox *mailbox, size_t size, const struct field *fields)
{
	static const uint8_t zeros[INIT2INIT_IN_BYTES];
	uint8_t rest[sizeof(zeros)];

	memcpy(rest, mailbox->in.data, size);
	for (; fields->width; fields++)
		field_set(rest, *fields, 0);
	return !memcmp(rest, zeros, size);
}

static const uint8_t *bytes_in(const struct mailbox *mailbox, struct field field)
{
	return (const uint8_t *)mailbox->in.data + field.offset / 8;
}

static enum reason created(struct mailbox *mailbox, struct object *object, struct field number)
{
	mailbox->object = object;
	field_set(mailbox->out.data, number, object->id);
	return REASON_NONE;
}

static void describe_general(const struct context *context, uint8_t *page)
{
	const struct options *options = context->options;

	field_set(page, CAP_HCA_CAP_2, 1);
	field_set(page, CAP_VHCA_ID, vhca_id(context->function));
	field_set(page, CAP_LOG_MAX_QP, 20);
	field_set(page, CAP_FIXED_BUFFER_SIZE, 1);
	field_set(page, CAP_PORT_TYPE, 1);
	field_set(page, CAP_NUM_PORTS, 1);
	field_set(page, CAP_LOG_MAX_MSG, 30);
	field_set(page, CAP_CQE_VERSION, 1);
	field_set(page, CAP_ATOMIC, 1);
	if (!has_engine(options))
		return;
	field_set(page, options->generation == 2 ? CAP_DMA_MMO_SQ : CAP_DMA_MMO_QP, 1);
	/* 0 stands for 2 GiB. */
	field_set(page, CAP_LOG_DMA_MMO_MAX, __builtin_ctzll(longest_copy(options)) % 31);
}

static enum reason query_hca_cap(struct mailbox *mailbox)
{
	uint8_t *page = (uint8_t *)mailbox->out.data + HEADER_BYTES;

	if (!ONLY(HEADER_BYTES, IN_OP_MOD))
		return REASON_RESERVED;
	switch (IN(IN_OP_MOD) >> 1) {
	case CAP_PAGE_GENERAL:
		describe_general(mailbox->context, page);
		return REASON_NONE;
	case CAP_PAGE_ATOMIC:
		/* UCX leaves out a device that has no 8-byte atomics. */
		field_set(page, CAP_ATOMIC_SIZE_QP, 8);
		return REASON_NONE;
	case CAP_PAGE_GENERAL_2:
		if (has_cross_vhca(mailbox->context->options)) {
			field_set(page, CAP2_OBJECT_TO_OBJECT, LOCAL_MKEY_TO_REMOTE_MKEY);
			field_set(page, CAP2_ALLOWED_OBJECTS, ALLOWED_OBJECT_MKEY);
		}
		return REASON_NONE;
	default:
		return REASON_FIELD;
	}
}

/* An answer of zeros says that the ports are not bonded. */
static enum reason query_lag(struct mailbox *mailbox)
{
	return REASON_NONE;
}

static enum reason find_in_umem(const struct mailbox *mailbox, struct field id, struct field offset,
				uint64_t length, struct umem **umem, uint64_t *address)
{
	*umem = object_find(mailbox->context, OBJECT_UMEM, IN(id));
	if (!*umem)
		return REASON_UMEM;
	if (length > (*umem)->length || IN(offset) > (*umem)->length - length)
		return REASON_RANGE;
	*address = (*umem)->address + IN(offset);
	return REASON_NONE;
}

static enum reason translate_direct(const struct mailbox *mailbox, struct key *key)
{
	struct umem *umem;
	enum reason reason;

	reason = find_in_umem(mailbox, MKEY_UMEM_ID, MKEY_UMEM_OFFSET, key->length, &umem,
			      &key->address);
	if (reason)
		return reason;
	if (key->access & KEY_WRITE && !umem->writable)
		return REASON_ACCESS;
	/* A key's pages are the umem's, so an address keeps its place in a page. */
	if ((key->start ^ key->address) % PAGE_BYTES ||
	    (IN(MKEY_LOG_PAGE_SIZE) && IN(MKEY_LOG_PAGE_SIZE) < 12))
		return REASON_FIELD;
	object_use(&key->object, &umem->object);
	return REASON_NONE;
}

/* The card takes an indirect key only if its entries continue each other within one key. */
static enum reason translate_indirect(const struct mailbox *mailbox, struct key *key)
{
	const uint8_t *entries = (const uint8_t *)mailbox->in.data + MKEY_IN_BYTES;
	uint64_t entry_size = 1ULL << IN(MKEY_LOG_PAGE_SIZE), count = IN(MKEY_ACTUAL_OCTWORDS);
	uint64_t first, low, high;
	struct key *target;

	if (count > (mailbox->in.size - MKEY_IN_BYTES) / KSM_BYTES)
		return REASON_LENGTH;
	target = key_find(mailbox->context, field_get(entries, KSM_KEY));
	if (!target || target->kind == KEY_ALIAS)
		return REASON_KEY;
	if (target->pd != key->pd)
		return REASON_PD;
	first = field_get(entries, KSM_ADDRESS);
	for (uint64_t i = 1; i < count; i++) {
		const uint8_t *entry = entries + i * KSM_BYTES;

		if (field_get(entry, KSM_KEY) != field_get(entries, KSM_KEY) ||
		    field_get(entry, KSM_ADDRESS) != first + i * entry_size)
			return REASON_UNSUPPORTED;
	}

	/* The entries may cover more than the target does. Only the overlap can be used. */
	first += key->start % entry_size;
	low = MAX(first, target->start);
	high = MIN(first + key->length, target->start + target->length);
	if (low >= high)
		return REASON_RANGE;
	key->start += low - first;
	key->length = high - low;
	key->address = target->address + (low - target->start);
	key->access &= target->access;
	object_use(&key->object, &target->object);
	return REASON_NONE;
}

static enum reason create_mkey(struct mailbox *mailbox)
{
	struct object *pd = object_find(mailbox->context, OBJECT_PD, IN(MKEY_PD));
	unsigned int mode = IN(MKEY_MODE_HIGH) << 2 | IN(MKEY_MODE_LOW);
	enum reason reason;
	struct key *key;

	if (!ONLY(MKEY_IN_BYTES, MKEY_PG_ACCESS, MKEY_UMEM_VALID, MKEY_MODE_HIGH, MKEY_MODE_LOW,
		  MKEY_RELAXED_WRITE, MKEY_RELAXED_READ, MKEY_ATOMIC, MKEY_REMOTE_WRITE,
		  MKEY_REMOTE_READ, MKEY_LOCAL_WRITE, MKEY_LOCAL_READ, MKEY_QPN, MKEY_TAG, MKEY_PD,
		  MKEY_START, MKEY_LENGTH, MKEY_OCTWORDS, MKEY_LOG_PAGE_SIZE, MKEY_ACTUAL_OCTWORDS,
		  MKEY_UMEM_ID, MKEY_UMEM_OFFSET))
		return REASON_RESERVED;
	if ((mode != MKEY_MODE_MTT && mode != MKEY_MODE_KSM) || IN(MKEY_QPN) != MKEY_ANY_QP ||
	    !IN(MKEY_ACTUAL_OCTWORDS) || IN(MKEY_ACTUAL_OCTWORDS) > IN(MKEY_OCTWORDS))
		return REASON_FIELD;
	if (!pd)
		return REASON_PD;
	if (!IN(MKEY_LENGTH) || IN(MKEY_START) + IN(MKEY_LENGTH) < IN(MKEY_START))
		return REASON_RANGE;

	key = key_new(mailbox->context, mode == MKEY_MODE_MTT ? KEY_DIRECT : KEY_INDIRECT, pd);
	if (!key)
		return REASON_RESOURCES;
	key->tag = IN(MKEY_TAG);
	key->start = IN(MKEY_START);
	key->length = IN(MKEY_LENGTH);
	key->access = (IN(MKEY_LOCAL_READ) ? KEY_READ : 0) | (IN(MKEY_LOCAL_WRITE) ? KEY_WRITE : 0);
	/* Nothing public says which of its owner's bits an alias checks, so it needs both. */
	key->alias_access = (IN(MKEY_REMOTE_READ) ? KEY_READ : 0) |
			    (IN(MKEY_REMOTE_WRITE) ? KEY_WRITE : 0);
	reason = key->kind == KEY_DIRECT ? translate_direct(mailbox, key) :
					   translate_indirect(mailbox, key);
	if (!reason)
		return created(mailbox, &key->object, OUT_NUMBER);
	object_destroy(&key->object);
	return reason;
}

static enum reason allow_other_vhca_access(struct mailbox *mailbox)
{
	struct key *key = object_find(mailbox->context, OBJECT_KEY, IN(ALLOW_OBJECT_ID));
	const struct options *options = mailbox->context->options;
	bool exports_indirect = options->generation > 2 && options->indirect;

	if (!has_cross_vhca(options))
		return REASON_UNSUPPORTED;
	if (!ONLY(ALLOW_IN_BYTES, ALLOW_OBJECT_TYPE, ALLOW_OBJECT_ID, ALLOW_ACCESS_KEY))
		return REASON_RESERVED;
	if (IN(ALLOW_OBJECT_TYPE) != OBJECT_TYPE_MKEY)
		return REASON_FIELD;
	if (!key)
		return REASON_KEY;
	if (key->kind != KEY_DIRECT && !(key->kind == KEY_INDIRECT && exports_indirect))
		return REASON_NOT_EXPORTABLE;
	return export_key(key, bytes_in(mailbox, ALLOW_ACCESS_KEY));
}

static enum reason create_alias(struct mailbox *mailbox)
{
	struct object *pd = object_find(mailbox->context, OBJECT_PD, IN(ALIAS_PD));
	struct remote remote;
	enum reason reason;
	struct key *key;

	if (!has_cross_vhca(mailbox->context->options))
		return REASON_UNSUPPORTED;
	if (!ONLY(ALIAS_BYTES, ALIAS_OBJECT_TYPE, ALIAS_IS_ALIAS, ALIAS_VHCA_ID, ALIAS_OBJECT_ID,
		  ALIAS_ACCESS_KEY, ALIAS_PD))
		return REASON_RESERVED;
	if (IN(ALIAS_OBJECT_TYPE) != OBJECT_TYPE_MKEY || !IN(ALIAS_IS_ALIAS))
		return REASON_FIELD;
	if (!pd)
		return REASON_PD;
	reason = remote_attach(&remote, mailbox->context, IN(ALIAS_VHCA_ID), IN(ALIAS_OBJECT_ID),
			       bytes_in(mailbox, ALIAS_ACCESS_KEY));
	if (reason)
		return reason;

	key = key_new(mailbox->context, KEY_ALIAS, pd);
	if (!key)
		return REASON_RESOURCES;
	key->remote = remote;
	key->tag = remote.export.tag;
	key->access = remote.export.access;
	key->start = remote.export.start;
	key->length = remote.export.length;
	return created(mailbox, &key->object, ALIAS_OUT_ID);
}

static enum reason create_cq(struct mailbox *mailbox)
{
	uint32_t nr_entries = 1U << IN(CQ_LOG_SIZE), entry_size = CQE_BYTES << IN(CQ_ENTRY_SIZE);
	struct umem *entries_umem, *record_umem;
	uint64_t entries, record;
	enum reason reason;
	struct cq *cq;

	if (IN(CQ_LOG_SIZE) > MAX_LOG_CQ_LEN || IN(CQ_ENTRY_SIZE) > 1)
		return REASON_FIELD;
	reason = find_in_umem(mailbox, CQ_UMEM, CQ_UMEM_OFFSET, nr_entries * entry_size,
			      &entries_umem, &entries) ?:
		 find_in_umem(mailbox, CQ_RECORD_UMEM, CQ_RECORD_OFFSET, RECORD_BYTES,
			      &record_umem, &record);
	if (reason)
		return reason;
	cq = cq_new(mailbox->context, entries, nr_entries, entry_size, record);
	if (!cq)
		return REASON_RESOURCES;
	cq->ignores_overrun = IN(CQ_IGNORE_OVERRUN);
	object_use(&cq->object, &entries_umem->object);
	object_use(&cq->object, &record_umem->object);
	return created(mailbox, &cq->object, OUT_NUMBER);
}

static enum reason create_qp(struct mailbox *mailbox)
{
	struct object *pd = object_find(mailbox->context, OBJECT_PD, IN(QP_PD));
	struct cq *cq = object_find(mailbox->context, OBJECT_CQ, IN(QP_SEND_CQ));
	uint32_t queue_len = 1U << IN(QP_LOG_SQ_SIZE);
	struct umem *queue_umem, *record_umem;
	uint64_t queue, record;
	enum reason reason;
	struct qp *qp;

	if (IN(QP_SERVICE) != QP_SERVICE_RC)
		return REASON_UNSUPPORTED;
	if (!pd || !cq)
		return pd ? REASON_QUEUE : REASON_PD;
	reason = find_in_umem(mailbox, QP_UMEM, QP_UMEM_OFFSET, queue_len * BLOCK_BYTES,
			      &queue_umem, &queue) ?:
		 find_in_umem(mailbox, QP_RECORD_UMEM, QP_RECORD_OFFSET, RECORD_BYTES,
			      &record_umem, &record);
	if (reason)
		return reason;
	qp = qp_new(pd, cq, queue, queue_len, record);
	if (!qp)
		return REASON_RESOURCES;
	qp->user_index = IN(QP_USER_INDEX);
	object_use(&qp->object, &queue_umem->object);
	object_use(&qp->object, &record_umem->object);
	return created(mailbox, &qp->object, OUT_NUMBER);
}

static enum reason move_qp(struct mailbox *mailbox)
{
	static const enum ibv_qp_state states[] = {
		[OP_RST2INIT_QP - OP_CREATE_QP] = IBV_QPS_INIT,
		[OP_INIT2RTR_QP - OP_CREATE_QP] = IBV_QPS_RTR,
		[OP_RTR2RTS_QP - OP_CREATE_QP] = IBV_QPS_RTS,
		[OP_2ERR_QP - OP_CREATE_QP] = IBV_QPS_ERR,
		[OP_2RST_QP - OP_CREATE_QP] = IBV_QPS_RESET,
	};
	enum ibv_qp_state state = states[IN(IN_OPCODE) - OP_CREATE_QP];
	struct qp *qp = (struct qp *)mailbox->object;

	if (!qp_may_move(qp, state))
		return REASON_STATE;
	qp_move(qp, state);
	return REASON_NONE;
}

static enum reason enable_copies(struct mailbox *mailbox)
{
	const struct options *options = mailbox->context->options;
	struct qp *qp = (struct qp *)mailbox->object;

	if (!has_engine(options) || options->generation == 2)
		return REASON_UNSUPPORTED;
	if (!ONLY(INIT2INIT_IN_BYTES, INIT2INIT_EXTENDED, QP_NUMBER, INIT2INIT_MASK, INIT2INIT_MMO))
		return REASON_RESERVED;
	if (!IN(INIT2INIT_EXTENDED) || IN(INIT2INIT_MASK) != INIT2INIT_MASK_MMO)
		return REASON_FIELD;
	if (qp->state != IBV_QPS_INIT)
		return REASON_STATE;
	qp->copies_enabled = IN(INIT2INIT_MMO);
	return REASON_NONE;
}

#define COMMAND(name, ...)	{ #name, OP_##name, __VA_ARGS__ }

static const struct handler {
	const char *name;
	uint16_t opcode;
	enum devx_method method;
	enum reason (*run)(struct mailbox *mailbox);
	size_t in_bytes, out_bytes;
	enum command command;
} handlers[] = {
	COMMAND(QUERY_HCA_CAP, DEVX_GENERAL, query_hca_cap, HEADER_BYTES, CAP_OUT_BYTES,
		CMD_QUERY_HCA_CAP),
	COMMAND(QUERY_LAG, DEVX_GENERAL, query_lag, HEADER_BYTES, HEADER_BYTES, CMD_NONE),
	COMMAND(ALLOW_OTHER_VHCA_ACCESS, DEVX_GENERAL, allow_other_vhca_access, ALLOW_IN_BYTES,
		HEADER_BYTES, CMD_ALLOW_OTHER_VHCA_ACCESS),
	COMMAND(CREATE_MKEY, DEVX_CREATE, create_mkey, MKEY_IN_BYTES, HEADER_BYTES,
		CMD_CREATE_MKEY),
	COMMAND(CREATE_GENERAL_OBJECT, DEVX_CREATE, create_alias, ALIAS_BYTES, ALIAS_BYTES,
		CMD_CREATE_GENERAL_OBJECT),
	COMMAND(CREATE_CQ, DEVX_CREATE, create_cq, CQ_IN_BYTES, HEADER_BYTES, CMD_CREATE_CQ),
	COMMAND(CREATE_QP, DEVX_CREATE, create_qp, QP_IN_BYTES, HEADER_BYTES, CMD_CREATE_QP),
	COMMAND(RST2INIT_QP, DEVX_MODIFY, move_qp, QP_IN_BYTES, HEADER_BYTES, CMD_RST2INIT_QP),
	COMMAND(INIT2RTR_QP, DEVX_MODIFY, move_qp, QP_IN_BYTES, HEADER_BYTES, CMD_INIT2RTR_QP),
	COMMAND(RTR2RTS_QP, DEVX_MODIFY, move_qp, QP_IN_BYTES, HEADER_BYTES, CMD_RTR2RTS_QP),
	COMMAND(2ERR_QP, DEVX_MODIFY, move_qp, HEADER_BYTES, HEADER_BYTES, CMD_NONE),
	COMMAND(2RST_QP, DEVX_MODIFY, move_qp, HEADER_BYTES, HEADER_BYTES, CMD_NONE),
	COMMAND(INIT2INIT_QP, DEVX_MODIFY, enable_copies, INIT2INIT_IN_BYTES, HEADER_BYTES,
		CMD_INIT2INIT_QP),
};

static enum status status_of(enum reason reason)
{
	switch (reason) {
	case REASON_UNSUPPORTED:
		return STATUS_BAD_OP;
	case REASON_STATE:
		return STATUS_BAD_QP_STATE;
	case REASON_PD:
	case REASON_UMEM:
	case REASON_KEY:
	case REASON_VHCA:
	case REASON_QUEUE:
		return STATUS_BAD_RESOURCE;
	case REASON_RESOURCES:
		return STATUS_LIMIT;
	default:
		return STATUS_BAD_PARAM;
	}
}

static int fail(struct mailbox *mailbox, const char *name, uint8_t status, enum reason reason)
{
	const struct options *options = mailbox->context->options;

	refuse(mailbox->context, name, reason);
	field_set(mailbox->out.data, OUT_STATUS, status);
	field_set(mailbox->out.data, OUT_SYNDROME,
		  reason == REASON_INJECTED ? options->syndrome : SYNDROME_BASE + reason);
	return -EREMOTEIO;
}

static int dispatch(struct mailbox *mailbox, enum devx_method method)
{
	const struct context *context = mailbox->context;
	const struct handler *handler = NULL;
	uint16_t opcode = IN(IN_OPCODE);
	enum reason reason;

	for (size_t i = 0; i < ARRAY_SIZE(handlers); i++)
		if (handlers[i].opcode == opcode && handlers[i].method == method)
			handler = &handlers[i];
	if (!handler && method == DEVX_GENERAL && opcode >= OP_GENERAL_FIRST &&
	    opcode <= OP_GENERAL_LAST)
		return fail(mailbox, "an unknown command", STATUS_BAD_OP, REASON_UNSUPPORTED);

	/* The kernel refuses these itself, so they have no status. */
	if (!handler || (!context->devx && opcode != OP_QUERY_HCA_CAP) ||
	    (method == DEVX_MODIFY && IN(QP_NUMBER) != mailbox->object->id)) {
		refuse(context, handler ? handler->name : "an unknown command", REASON_UNSUPPORTED);
		return -EINVAL;
	}
	if (mailbox->in.size < handler->in_bytes)
		return fail(mailbox, handler->name, STATUS_BAD_INPUT_LEN, REASON_LENGTH);
	if (mailbox->out.size < handler->out_bytes)
		return fail(mailbox, handler->name, STATUS_BAD_OUTPUT_LEN, REASON_LENGTH);
	if (command_fails(context, handler->command))
		return fail(mailbox, handler->name, context->options->status, REASON_INJECTED);
	reason = handler->run(mailbox);
	return reason ? fail(mailbox, handler->name, status_of(reason), reason) : 0;
}

int firmware_run(struct mailbox *mailbox, enum devx_method method)
{
	struct buffer out = mailbox->out;
	int err;

	if (mailbox->in.size < HEADER_BYTES || out.size < HEADER_BYTES)
		return -EINVAL;
	/* A program may pass one buffer for both directions. */
	mailbox->out.data = calloc(1, out.size);
	if (!mailbox->out.data)
		return -ENOMEM;
	err = dispatch(mailbox, method);
	if (!err || err == -EREMOTEIO)
		memcpy(out.data, mailbox->out.data, out.size);
	free(mailbox->out.data);
	return err;
}
