// SPDX-License-Identifier: GPL-2.0
/*
 * The DMA engine's copies. They take all the freedom that a program has not removed
 * with a fence: Documentation/card.rst gives the rules under "Order".
 */
#include "card.h"
#include "wqe.h"

/* The most that runs in reverse order. A longer group would delay completions. */
#define GROUP_LEN	16
#define GROUP_BYTES	(256 << 10)

struct copy {
	struct place from, to;
};

static bool is_remote(struct place place)
{
	return place.key->kind == KEY_ALIAS;
}

static void fail(struct request *request, uint8_t syndrome, enum reason reason)
{
	request->syndrome = syndrome;
	request->reason = reason;
}

/* Finds the memory of a copy, or fails it. */
static bool resolve(const struct qp *qp, struct request *request, struct copy *copy)
{
	const uint8_t *wqe = request->wqe;
	struct place scratch;
	enum reason reason;

	reason = key_resolve(qp->pd, field_get(wqe, WQE_SCRATCH_KEY),
			     field_get(wqe, WQE_SCRATCH_ADDRESS), SCRATCH_BYTES, KEY_WRITE,
			     &scratch) ?:
		 key_resolve(qp->pd, field_get(wqe, WQE_FROM_KEY), field_get(wqe, WQE_FROM_ADDRESS),
			     request->length, KEY_READ, &copy->from) ?:
		 key_resolve(qp->pd, field_get(wqe, WQE_TO_KEY), field_get(wqe, WQE_TO_ADDRESS),
			     request->length, KEY_WRITE, &copy->to);
	if (reason)
		fail(request, SYNDROME_PROTECTION, reason);
	return !reason;
}

/* Notes that @place is in use, and returns whether its key's span exceeds the reach. */
static bool is_far(struct place place, uint64_t length)
{
	struct key *key = place.key;
	uint64_t reach = key->object.context->options->reach;

	if (!reach || !is_remote(place))
		return false;
	if (key->span_epoch != qp_epoch) {
		key->span_epoch = qp_epoch;
		key->span_low = UINT64_MAX;
		key->span_high = 0;
	}
	key->span_low = MIN(key->span_low, place.offset);
	key->span_high = MAX(key->span_high, place.offset + length);
	return key->span_high - key->span_low > reach;
}

bool copy_admit(struct qp *qp, struct request *request)
{
	const struct context *context = qp->object.context;
	const struct options *options = context->options;
	const uint8_t *wqe = request->wqe;
	struct copy copy;
	bool far;

	/* A length of 0 stands for 2 GiB. */
	request->length = field_get(wqe, WQE_FROM_LENGTH) ?: 1ULL << 31;
	if (!has_engine(options) || (options->generation > 2 && !qp->copies_enabled))
		fail(request, SYNDROME_QP_OPERATION, REASON_UNSUPPORTED);
	else if (field_get(wqe, WQE_OP_MOD) != WQE_OP_MOD_DMA || field_get(wqe, WQE_MMO_CONTROL) ||
		 field_get(wqe, WQE_SEGMENTS) != BLOCK_BYTES / 16)
		fail(request, SYNDROME_QP_OPERATION, REASON_FIELD);
	else if (field_get(wqe, WQE_FROM_LENGTH) != field_get(wqe, WQE_TO_LENGTH) ||
		 request->length > longest_copy(options))
		fail(request, SYNDROME_LENGTH, REASON_LENGTH);
	if (request->syndrome || !resolve(qp, request, &copy))
		return false;

	request->fault = fault_of_copy(context, request->length);
	if (request->fault == FAULT_ERROR)
		fail(request, SYNDROME_PROTECTION, REASON_INJECTED);
	far = is_far(copy.from, request->length);
	return is_far(copy.to, request->length) || far;
}

void copy_land_held(struct qp *qp)
{
	struct held_write *held = &qp->held;

	/* If the memory has been withdrawn meanwhile, the bytes are lost. */
	if (held->length)
		place_write(held->place, held->bytes, held->length);
	*held = (struct held_write){};
}

static bool overlaps(const struct held_write *held, struct place place, uint64_t length)
{
	return is_remote(place) && place.key->remote.slot == held->place.key->remote.slot &&
	       place.offset < held->place.offset + held->length &&
	       held->place.offset < place.offset + length;
}

/* Lands the held writes that must come before this copy. */
static void land_earlier(struct qp *qp, const struct request *request, const struct copy *copy)
{
	bool flushes = request_is_fenced(request) && is_remote(copy->from);
	struct qp *other;

	if (flushes || is_remote(copy->to))
		copy_land_held(qp);
	LIST_FOREACH(other, &all_qps, link) {
		const struct held_write *held = &other->held;

		if (held->length && held->request < other->completed &&
		    (flushes || overlaps(held, copy->from, request->length) ||
		     overlaps(held, copy->to, request->length)))
			copy_land_held(other);
	}
}

static struct place advance(struct place place, uint64_t bytes)
{
	return (struct place){ place.key, place.offset + bytes };
}

static bool hold_end(struct qp *qp, uint64_t number, const struct copy *copy, uint64_t offset)
{
	const struct request *request = request_at(qp, number);
	struct held_write *held = &qp->held;

	if (!remote_is_alive(&copy->to.key->remote) ||
	    !place_read(advance(copy->from, offset), held->bytes, request->length - offset))
		return false;
	held->place = advance(copy->to, offset);
	held->length = request->length - offset;
	held->request = number;
	held->until_ns = request->due_ns + qp->object.context->options->hold_ns;
	return true;
}

/* Inverts the byte at @offset of a copy whose first @landed bytes are in memory. */
static bool flip(struct qp *qp, const struct copy *copy, uint64_t offset, uint64_t landed)
{
	uint8_t byte;

	if (offset >= landed) {
		qp->held.bytes[offset - landed] ^= 0xff;
		return true;
	}
	if (!place_read(advance(copy->to, offset), &byte, 1))
		return false;
	byte ^= 0xff;
	return place_write(advance(copy->to, offset), &byte, 1);
}

static void run(struct qp *qp, uint64_t number, const struct copy *copy)
{
	struct request *request = request_at(qp, number);
	uint64_t length = request->length, at_once = length;

	land_earlier(qp, request, copy);
	if (request->fault == FAULT_DROP)
		return;
	if (is_remote(copy->to) && qp->object.context->options->hold_ns)
		at_once -= MIN(length, HELD_BYTES);
	if ((at_once && !place_copy(copy->to, copy->from, at_once)) ||
	    (at_once < length && !hold_end(qp, number, copy, at_once)) ||
	    (request->fault == FAULT_FLIP && !flip(qp, copy, length / 2, at_once)))
		fail(request, SYNDROME_PROTECTION, REASON_WITHDRAWN);
}

void copy_execute(struct qp *qp)
{
	struct copy copies[GROUP_LEN];
	uint64_t first = qp->executed, bytes = 0;
	int count;

	for (count = 0; count < GROUP_LEN && qp->executed < qp->fetched; count++) {
		struct request *request = request_at(qp, qp->executed);

		if (request->fault == FAULT_STALL || request->for_peer || request->only_timed ||
		    (count && request_is_fenced(request)) || (count >= 2 && bytes >= GROUP_BYTES))
			break;
		qp->executed++;
		bytes += request->length;
		/* A key may have been destroyed since the request was read. */
		if (request->syndrome || (request->length && !resolve(qp, request, &copies[count])))
			break;
	}
	while (count--)
		if (request_at(qp, first + count)->length)
			run(qp, first + count, &copies[count]);
}
