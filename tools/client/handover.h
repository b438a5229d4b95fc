/* SPDX-License-Identifier: GPL-2.0 */
/*
 * descriptor.bin and buffer.json in the current directory. Scripts start the
 * other side as soon as they see them, so they exist only while their buffer does.
 */
#ifndef DPUSCOPE_CLIENT_HANDOVER_H
#define DPUSCOPE_CLIENT_HANDOVER_H

#include "client/chardev.h"

#define HANDOVER_DESCRIPTOR	"descriptor.bin"
#define HANDOVER_INFO		"buffer.json"

/* The caller zeroes this before the first call. */
struct handover {
	bool published;
	int lock_fd;
};

/* Removes the files that a killed command left. Returns -EBUSY if their owner still runs. */
int handover_clear_stale(void);

int handover_publish(struct handover *handover, struct chardev *dev);

/* Removes the files, unless another command has replaced them. Keeps the recorded error. */
void handover_withdraw(struct handover *handover);

#endif
