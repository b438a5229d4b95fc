/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The memory that all users of one card share: a file, or in the lab an ivshmem
 * device in both guests. No lock spans the guests, so each entry has one writer.
 */
#ifndef CARD_SHARED_H
#define CARD_SHARED_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define CARD_SHARED_SIZE	(64 << 20)
#define CARD_EXPORTS		256
#define CARD_PINS		256
#define CARD_FRAMES		(15 << 20)
#define CARD_ACCESS_KEY_LEN	32
/* How long the owner of some memory waits for a copy that is under way. */
#define CARD_DRAIN_MS		200

/*
 * A copier raises @busy, and goes on only if @serial is still the one that it knows.
 * The owner clears @serial, and then waits for @busy to fall.
 */
struct card_gate {
	__u32 serial;
	__u32 busy;
};

/* A key that other functions may use. Its gate's serial is the key's index. */
struct card_export {
	struct card_gate gate;
	__u8 access_key[CARD_ACCESS_KEY_LEN];
	__u64 start;
	__u64 length;
	/* Where @start lies in the process @pid. */
	__u64 address;
	__u32 pid;
	__u32 card;
	__u32 tag;
	__u32 access;
	/* In the lab, the entry of card_shared.pins that lists the pages. */
	__u32 pin;
	__u32 pin_serial;
};

/* Pages of the host guest, listed in card_shared.frames from @first on. */
struct card_pin {
	struct card_gate gate;
	__u32 first;
};

struct card_shared {
	__u32 last_id[2];
	struct card_export exports[2][CARD_EXPORTS];
	struct card_pin pins[CARD_PINS];
	__u32 frames[CARD_FRAMES];
};

/* Pins a range of the caller's memory until the file is closed. */
struct card_pin_request {
	__u64 address;
	__u64 length;
	__u32 writable;
	/* The results. */
	__u32 pin;
	__u32 serial;
	__u32 padding;
};

#define CARD_PIN	_IOWR(0x51, 1, struct card_pin_request)

#endif
