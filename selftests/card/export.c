// SPDX-License-Identifier: GPL-2.0
/*
 * Keys that one process exports and another reaches through an alias.
 *
 * Under one kernel, the exporter holds a lock on a byte of the file "locks" for as
 * long as it lives, and copies use process_vm_readv() and process_vm_writev().
 *
 * In the lab, the host guest has the file "pin", through which the module card-pin
 * pins and lists the pages. The DPU guest has the file "ram", the host guest's RAM.
 */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "card.h"

/* Mapping all of the RAM would take an emulated guest a long time. */
#define WINDOW_PAGES	8192
#define MAX_WINDOWS	(UINT32_MAX / WINDOW_PAGES + 1)
/* QEMU's q35 puts the RAM above 2 GiB at 4 GiB, if there is any at 4 GiB. */
#define HIGH_FRAME	(1 << 20)
#define HOLE_FRAMES	(1 << 19)
/* The least that QEMU's TLB has. */
#define TLB_ENTRIES	64

static bool has_file(const char *name)
{
	int fd = card_open_file(name, O_PATH);

	return fd >= 0 && !real_close(fd);
}

static bool gate_is_open(const struct card_gate *gate, uint32_t serial)
{
	return __atomic_load_n(&gate->serial, __ATOMIC_SEQ_CST) == serial;
}

static bool gate_enter(struct card_gate *gate, uint32_t serial)
{
	__atomic_add_fetch(&gate->busy, 1, __ATOMIC_SEQ_CST);
	return gate_is_open(gate, serial);
}

static void gate_leave(struct card_gate *gate)
{
	__atomic_sub_fetch(&gate->busy, 1, __ATOMIC_SEQ_CST);
}

/* A copier that was killed never leaves, so the wait has an end. */
static void gate_close(struct card_gate *gate)
{
	__atomic_store_n(&gate->serial, 0, __ATOMIC_SEQ_CST);
	for (int ms = 0; ms < CARD_DRAIN_MS && __atomic_load_n(&gate->busy, __ATOMIC_SEQ_CST); ms++)
		usleep(1000);
}

/* Returns the type of lock that results, or -1. */
static int lock_slot(const struct card_export *slot, int command, short type)
{
	/* Closing the file would drop all of this process's locks, so it stays open. */
	static int fd = -1;
	struct flock lock = {
		.l_type = type,
		.l_start = (const char *)slot - (const char *)shared,
		.l_len = 1,
	};

	if (fd < 0)
		fd = card_open_file("locks", O_RDWR);
	return fcntl(fd, command, &lock) ? -1 : lock.l_type;
}

static bool owner_is_alive(const struct card_export *slot)
{
	/* F_GETLK would not show the locks of this process. */
	return lock_slot(slot, F_OFD_GETLK, F_WRLCK) == F_WRLCK;
}

static struct card_export *claim_slot(enum function function)
{
	for (int i = 0; i < CARD_EXPORTS; i++) {
		struct card_export *slot = &shared->exports[function][i];

		if (!owner_is_alive(slot) && lock_slot(slot, F_SETLK, F_WRLCK) >= 0) {
			__atomic_store_n(&slot->gate.serial, 0, __ATOMIC_SEQ_CST);
			slot->gate.busy = 0;
			return slot;
		}
	}
	return NULL;
}

static bool pin_pages(struct key *key)
{
	struct card_pin_request request = {
		.address = key->address,
		.length = key->length,
		.writable = !!(key->access & KEY_WRITE),
	};

	key->pin_fd = card_open_file("pin", O_RDWR);
	if (key->pin_fd < 0)
		return errno == ENOENT;
	if (ioctl(key->pin_fd, CARD_PIN, &request))
		return false;
	key->export->pin = request.pin;
	key->export->pin_serial = request.serial;
	return true;
}

enum reason export_key(struct key *key, const uint8_t *access_key)
{
	const struct context *context = key->object.context;
	struct card_export *slot = key->export;

	if (slot) {
		memcpy(slot->access_key, access_key, CARD_ACCESS_KEY_LEN);
		return REASON_NONE;
	}
	slot = claim_slot(context->function);
	key->export = slot;
	if (!slot || !pin_pages(key)) {
		export_withdraw(key);
		return REASON_RESOURCES;
	}
	memcpy(slot->access_key, access_key, CARD_ACCESS_KEY_LEN);
	slot->start = key->start;
	slot->length = key->length;
	slot->address = key->address;
	slot->pid = getpid();
	slot->card = context->options->card;
	slot->tag = key->tag;
	slot->access = key->access & key->alias_access;
	/* Yama lets only a process's ancestors reach its memory, unless it consents. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	__atomic_store_n(&slot->gate.serial, key->object.id, __ATOMIC_SEQ_CST);
	return REASON_NONE;
}

void export_withdraw(struct key *key)
{
	if (!key->export)
		return;
	gate_close(&key->export->gate);
	if (key->pin_fd >= 0)
		real_close(key->pin_fd);
	lock_slot(key->export, F_SETLK, F_UNLCK);
	key->export = NULL;
	key->pin_fd = -1;
}

/* Returns where the host guest's page @frame is in this process, or NULL. */
static uint8_t *host_page(uint32_t frame)
{
	static uint8_t **windows;
	uint32_t page = frame >= HIGH_FRAME ? frame - HOLE_FRAMES : frame;
	size_t index = page / WINDOW_PAGES, size = WINDOW_PAGES * PAGE_BYTES;

	windows = windows ?: calloc(MAX_WINDOWS, sizeof(*windows));
	if (!windows)
		return NULL;
	if (!windows[index]) {
		int fd = card_open_file("ram", O_RDWR);
		void *map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, index * size);

		real_close(fd);
		if (map == MAP_FAILED)
			return NULL;
		windows[index] = map;
	}
	return windows[index] + page % WINDOW_PAGES * PAGE_BYTES;
}

/* Maps the pages now, so that no timed copy has to. */
static enum reason attach_pages(struct remote *remote)
{
	const struct card_export *export = &remote->export;
	size_t pages = howmany(export->address % PAGE_BYTES + export->length, PAGE_BYTES);
	enum reason reason = REASON_KEY;

	remote->pin = &shared->pins[export->pin];
	if (gate_enter(&remote->pin->gate, export->pin_serial)) {
		reason = REASON_NONE;
		for (size_t i = 0; i < pages && !reason; i++)
			if (!host_page(shared->frames[remote->pin->first + i]))
				reason = REASON_RESOURCES;
	}
	gate_leave(&remote->pin->gate);
	return reason;
}

enum reason remote_attach(struct remote *remote, const struct context *context, uint16_t vhca,
			  uint32_t index, const uint8_t *access_key)
{
	enum function owner = vhca == vhca_id(HOST) ? HOST : DPU;
	enum reason reason = REASON_NONE;

	if (vhca != vhca_id(owner))
		return REASON_VHCA;
	/* The host guest cannot see the DPU guest's RAM. */
	if (owner == DPU && has_file("pin"))
		return REASON_UNSUPPORTED;

	*remote = (struct remote){};
	for (int i = 0; i < CARD_EXPORTS && index; i++)
		if (gate_is_open(&shared->exports[owner][i].gate, index))
			remote->slot = &shared->exports[owner][i];
	if (!remote->slot)
		return REASON_KEY;
	remote->export = *remote->slot;
	remote->export.gate.serial = index;
	if (owner == HOST && has_file("ram"))
		reason = attach_pages(remote);
	if (reason || !remote_is_alive(remote))
		return reason ?: REASON_KEY;
	if (remote->export.card != context->options->card)
		return REASON_VHCA;
	if (memcmp(remote->export.access_key, access_key, CARD_ACCESS_KEY_LEN))
		return REASON_ACCESS_KEY;
	return REASON_NONE;
}

bool remote_is_alive(const struct remote *remote)
{
	const struct card_export *export = &remote->export;

	if (!gate_is_open(&remote->slot->gate, export->gate.serial))
		return false;
	if (!remote->pin)
		return owner_is_alive(remote->slot);
	return gate_is_open(&remote->pin->gate, export->pin_serial);
}

/*
 * QEMU's TLB has one entry for all pages whose numbers end alike. A copy between two
 * such pages misses it on every access, so it goes by way of a page that ends otherwise.
 */
static void copy_page(uint8_t *to, const uint8_t *from, size_t length)
{
	static uint8_t spare[8][PAGE_BYTES] __attribute__((aligned(PAGE_BYTES)));
	uintptr_t to_page = (uintptr_t)to / PAGE_BYTES, from_page = (uintptr_t)from / PAGE_BYTES;
	uint8_t *by;

	/* Either range may reach into its next page, so neighbours count too. */
	if ((to_page - from_page + 1) % TLB_ENTRIES > 2) {
		memcpy(to, from, length);
		return;
	}
	by = spare[(to_page + 4 - (uintptr_t)spare / PAGE_BYTES) % ARRAY_SIZE(spare)];
	memcpy(by, from, length);
	memcpy(to, by, length);
}

static void move_by_pages(const struct remote *remote, uint64_t offset, uint8_t *local,
			  size_t length, bool write)
{
	const uint32_t *frames = &shared->frames[remote->pin->first];

	offset += remote->export.address % PAGE_BYTES;
	while (length) {
		size_t part = MIN(length, PAGE_BYTES - offset % PAGE_BYTES);
		uint8_t *host = host_page(frames[offset / PAGE_BYTES]) + offset % PAGE_BYTES;

		copy_page(write ? host : local, write ? local : host, part);
		offset += part;
		local += part;
		length -= part;
	}
}

static bool move_by_kernel(const struct remote *remote, uint64_t offset, uint8_t *local,
			   size_t length, bool write)
{
	/* One call moves a little less than 2 GiB at most. */
	while (length) {
		struct iovec there = { (void *)(remote->export.address + offset), length };
		struct iovec here = { local, length };
		pid_t pid = remote->export.pid;
		ssize_t moved = write ? process_vm_writev(pid, &here, 1, &there, 1, 0) :
					process_vm_readv(pid, &here, 1, &there, 1, 0);

		if (moved <= 0)
			return false;
		offset += moved;
		local += moved;
		length -= moved;
	}
	return true;
}

bool remote_move(const struct remote *remote, uint64_t offset, void *local, size_t length,
		 bool write)
{
	struct card_gate *gate = remote->pin ? &remote->pin->gate : &remote->slot->gate;
	uint32_t serial = remote->pin ? remote->export.pin_serial : remote->export.gate.serial;
	bool ok = gate_enter(gate, serial) && remote_is_alive(remote);

	if (ok && remote->pin)
		move_by_pages(remote, offset, local, length, write);
	else if (ok)
		ok = move_by_kernel(remote, offset, local, length, write);
	gate_leave(gate);
	return ok;
}
