// SPDX-License-Identifier: GPL-2.0
/* The objects that a program creates: their numbers, their users and their locked memory. */
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "card.h"

#define FIRST_ID	0x100
#define ID_LIMIT	(1 << 20)
#define MAX_OBJECTS	16384

static struct object *table[MAX_OBJECTS];
static size_t locked_pages;

/* Numbers come from one counter for each function, so no two processes share one. */
static uint32_t next_id(enum function function)
{
	uint32_t count = __atomic_add_fetch(&shared->last_id[function], 1, __ATOMIC_RELAXED);

	return FIRST_ID + (count * NR_FUNCTIONS + function) % (ID_LIMIT - FIRST_ID);
}

void *object_new(struct context *context, enum object_type type, size_t size)
{
	for (int tries = 0; tries < MAX_OBJECTS; tries++) {
		uint32_t id = next_id(context->function);
		struct object *object;

		if (table[id % MAX_OBJECTS])
			continue;
		object = calloc(1, size);
		if (!object)
			return NULL;
		*object = (struct object){ .type = type, .id = id, .context = context };
		table[id % MAX_OBJECTS] = object;
		LIST_INSERT_HEAD(&context->objects, object, link);
		return object;
	}
	return NULL;
}

void *object_find(const struct context *context, enum object_type type, uint64_t id)
{
	struct object *object = table[id % MAX_OBJECTS];

	if (!object || object->id != id || object->type != type || object->context != context)
		return NULL;
	return object;
}

uint32_t object_handle(const struct object *object)
{
	return object->id + ID_LIMIT;
}

void *object_of_handle(const struct context *context, enum object_type type, uint64_t handle)
{
	return object_find(context, type, handle - ID_LIMIT);
}

void object_use(struct object *object, struct object *used)
{
	for (size_t i = 0; i < ARRAY_SIZE(object->used); i++) {
		if (!object->used[i]) {
			object->used[i] = used;
			used->users++;
			return;
		}
	}
	abort();
}

static bool has_cap_ipc_lock(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3];

	return !syscall(SYS_capget, &header, data) && data[0].effective & 1 << CAP_IPC_LOCK;
}

static uint64_t memlock_limit(const struct options *options)
{
	struct rlimit limit;

	if (options->memlock != MEMLOCK_OF_PROCESS)
		return options->memlock;
	if (has_cap_ipc_lock() || getrlimit(RLIMIT_MEMLOCK, &limit))
		return MEMLOCK_UNLIMITED;
	return limit.rlim_cur;
}

/* This fails for what the kernel cannot pin, and keeps page faults out of timed copies. */
static bool fault_in(uint64_t start, size_t length, bool writable)
{
	int advice = writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
	bool kernel_knows_advice = !madvise(NULL, 0, advice);

	return !madvise((void *)start, length, kernel_knows_advice ? advice : MADV_WILLNEED);
}

/* The order of the checks is that of the kernel's ib_umem_get(). */
int object_lock_memory(struct object *object, uint64_t address, uint64_t length, bool writable)
{
	uint64_t limit = memlock_limit(object->context->options);
	uint64_t start = address / PAGE_BYTES * PAGE_BYTES;
	uint64_t end = roundup(address + length, PAGE_BYTES);
	size_t pages = (end - start) / PAGE_BYTES;

	if (address + length < address || end < address + length)
		return -EINVAL;
	if (!limit)
		return -EPERM;
	if (!length)
		return -EINVAL;
	if (locked_pages + pages > limit / PAGE_BYTES)
		return -ENOMEM;
	if (!fault_in(start, end - start, writable))
		return -EFAULT;
	locked_pages += pages;
	object->locked_pages += pages;
	return 0;
}

int object_destroy(struct object *object)
{
	if (object->users)
		return -EBUSY;
	if (object->release)
		object->release(object);
	for (size_t i = 0; i < ARRAY_SIZE(object->used) && object->used[i]; i++)
		object->used[i]->users--;
	locked_pages -= object->locked_pages;
	table[object->id % MAX_OBJECTS] = NULL;
	LIST_REMOVE(object, link);
	free(object);
	return 0;
}
