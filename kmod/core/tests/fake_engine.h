/* SPDX-License-Identifier: GPL-2.0 */
/* An engine that copies memory, and misbehaves as no device in the lab can be made to. */
#ifndef DPUSCOPE_FAKE_ENGINE_H
#define DPUSCOPE_FAKE_ENGINE_H

#include <linux/sizes.h>

#include "core/engine.h"

#define FAKE_BYTES	SZ_256K
#define FAKE_MAX_DEPTH	32
#define FAKE_MAX_OP	6000
#define FAKE_SPAN	SZ_16K

enum fake_fault {
	FAKE_SOUND,
	FAKE_MOVES_NOTHING,
	FAKE_MOVES_TOO_MUCH,
	FAKE_FLIPS_A_BYTE,
	FAKE_FAILS_AN_OP,
	FAKE_NEVER_COMPLETES,
};

/*
 * The device's attachment. As on mlx5, a request comes back only once a later
 * one is signalled; with @any_order, as on NVMe, each comes back, newest first.
 */
struct fake_device {
	u8 far[DPUSCOPE_NR_DIRECTIONS][FAKE_BYTES + 1];
	bool any_order;
	enum fake_fault fault;
	u64 fault_offset;
	atomic_t signals;
};

extern const struct dpuscope_engine fake_engine;

#endif
