// SPDX-License-Identifier: GPL-2.0
/* Finds our record of a provider's object. Hash chains only grow, so they need no lock to read. */
#include <stdlib.h>

#include "hook/hook.h"

#define HASH_BITS	14
#define GOLDEN_RATIO	0x9e3779b97f4a7c15ULL

static struct hook_object *chains[1 << HASH_BITS];

static struct hook_object **chain_of(const void *address)
{
	return &chains[(uintptr_t)address * GOLDEN_RATIO >> (64 - HASH_BITS)];
}

struct hook_object *hook_find(const void *address, enum hook_kind kind)
{
	struct hook_object *object;

	/*
	 * The program came here by a patched pointer, which it read with a plain load. On
	 * Arm that alone does not show it the object. Pairs with patch_context()'s fence.
	 */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	object = __atomic_load_n(chain_of(address), __ATOMIC_ACQUIRE);
	while (object && (object->key != address || object->kind != kind))
		object = object->next;
	return object;
}

/*
 * An object never changes its device, because cursors hold that device's sheet. When its address
 * passes to another device, its key is cleared, so that no cursor matches it.
 */
static struct hook_object *reclaim(const void *address, enum hook_kind kind, unsigned int device)
{
	struct hook_object *object, *found = NULL;

	for (object = *chain_of(address); object; object = object->next) {
		if (object->address != address)
			continue;
		if (object->kind == kind && object->device == device)
			found = object;
		__atomic_store_n(&object->key, object == found ? address : NULL, __ATOMIC_RELAXED);
	}
	return found;
}

struct hook_object *hook_add(const void *address, enum hook_kind kind,
			     const struct ibv_context *context)
{
	unsigned int device = hook_device(context);
	struct hook_object *object = reclaim(address, kind, device), **chain = chain_of(address);

	if (object)
		return object;
	object = device < HOOK_MAX_DEVICES ? malloc(sizeof(*object)) : NULL;
	if (!object) {
		hook_note_loss();
		return NULL;
	}
	*object = (struct hook_object){
		.key = address, .address = address, .next = *chain, .kind = kind, .device = device,
	};
	__atomic_store_n(chain, object, __ATOMIC_RELEASE);
	return object;
}

void hook_seek(struct hook_cursor *cursor, const void *address, enum hook_kind kind)
{
	struct hook_object *object = hook_find(address, kind);

	cursor->counts = hook_sheet(object->device);
	cursor->object = object;
}
