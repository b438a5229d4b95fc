// SPDX-License-Identifier: GPL-2.0
/* Memory keys, and access to the memory behind them. */
#include "card.h"

#define BOUNCE_BYTES	65536

static void release_key(struct object *object)
{
	struct key *key = (struct key *)object;
	struct qp *qp;

	LIST_FOREACH(qp, &all_qps, link)
		if (qp->held.place.key == key)
			copy_land_held(qp);
	export_withdraw(key);
}

struct key *key_new(struct context *context, enum key_kind kind, struct object *pd)
{
	struct key *key = object_new(context, OBJECT_KEY, sizeof(*key));

	if (!key)
		return NULL;
	key->object.release = release_key;
	key->kind = kind;
	key->pd = pd;
	key->pin_fd = -1;
	object_use(&key->object, pd);
	return key;
}

struct key *key_find(const struct context *context, uint32_t lkey)
{
	struct key *key = object_find(context, OBJECT_KEY, lkey >> 8);

	return key && key->tag == (uint8_t)lkey ? key : NULL;
}

enum reason key_resolve(const struct object *pd, uint32_t lkey, uint64_t address, uint64_t length,
			unsigned int access, struct place *place)
{
	struct key *key = key_find(pd->context, lkey);

	if (!key)
		return REASON_KEY;
	if (key->pd != pd)
		return REASON_PD;
	if (access & ~key->access)
		return REASON_ACCESS;
	if (address < key->start || length > key->length ||
	    address - key->start > key->length - length)
		return REASON_RANGE;
	*place = (struct place){ key, address - key->start };
	return REASON_NONE;
}

static void *local_memory(struct place place)
{
	return (void *)(place.key->address + place.offset);
}

bool place_read(struct place from, void *to, size_t length)
{
	if (from.key->kind == KEY_ALIAS)
		return remote_move(&from.key->remote, from.offset, to, length, false);
	memmove(to, local_memory(from), length);
	return true;
}

bool place_write(struct place to, const void *from, size_t length)
{
	if (to.key->kind == KEY_ALIAS)
		return remote_move(&to.key->remote, to.offset, (void *)from, length, true);
	memmove(local_memory(to), from, length);
	return true;
}

bool place_copy(struct place to, struct place from, size_t length)
{
	static uint8_t bounce[BOUNCE_BYTES];

	if (to.key->kind != KEY_ALIAS)
		return place_read(from, local_memory(to), length);
	if (from.key->kind != KEY_ALIAS)
		return place_write(to, local_memory(from), length);
	while (length) {
		size_t part = MIN(length, sizeof(bounce));

		if (!place_read(from, bounce, part) || !place_write(to, bounce, part))
			return false;
		from.offset += part;
		to.offset += part;
		length -= part;
	}
	return true;
}
