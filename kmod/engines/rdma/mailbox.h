/* SPDX-License-Identifier: GPL-2.0 */
/* The messages of a control connection, and the memory that they pass through. */
#ifndef DPUSCOPE_RDMA_MAILBOX_H
#define DPUSCOPE_RDMA_MAILBOX_H

#include "link.h"

/* A request, the END and the BYE that may overtake it, and one whose completion is late. */
#define DPUSCOPE_RDMA_MAILBOX_SENDS	4
#define DPUSCOPE_RDMA_MAILBOX_SLOTS	(DPUSCOPE_WIRE_CONTROL_RING + DPUSCOPE_RDMA_MAILBOX_SENDS)

/* Room for any message. */
union dpuscope_rdma_message {
	struct dpuscope_wire_header header;
	struct dpuscope_wire_hello hello;
	struct dpuscope_wire_pulse pulse;
	struct dpuscope_wire_limits limits;
	struct dpuscope_wire_connected connected;
	struct dpuscope_wire_keys keys;
	struct dpuscope_wire_digested digested;
	struct dpuscope_wire_done done;
	struct dpuscope_wire_histogram histogram;
	struct dpuscope_wire_failed failed;
	u8 bytes[DPUSCOPE_WIRE_MAX_MESSAGE];
};

/**
 * struct dpuscope_rdma_mailbox - starts as all zero
 * @link: on a PD of its own, where no key opens the buffer
 * @slots: the receives' first, and then the sends'
 * @sent: messages so far
 * @delivered: those of them that have completed
 *
 * One thread at a time may send, and beside it one may poll.
 */
struct dpuscope_rdma_mailbox {
	struct dpuscope_rdma_link link;
	struct {
		void *data;
		u64 addr;
	} slots[DPUSCOPE_RDMA_MAILBOX_SLOTS];
	u32 sent;
	u32 delivered;
};

/* Sleeps. Call _free even if it fails. @ops->prime is dpuscope_rdma_mailbox_prime(). */
int dpuscope_rdma_mailbox_init(struct dpuscope_rdma_mailbox *box, struct ib_device *ibdev,
			       const struct dpuscope_rdma_link_ops *ops);
int dpuscope_rdma_mailbox_prime(struct dpuscope_rdma_link *link);
/* Sleeps. The link has been stopped. */
void dpuscope_rdma_mailbox_free(struct dpuscope_rdma_mailbox *box);

/* Sends a copy, of the length in its header. 0 or -errno. Does not sleep. */
int dpuscope_rdma_mailbox_send(struct dpuscope_rdma_mailbox *box,
			       const struct dpuscope_wire_header *message);

/*
 * Copies the next message to @to and its length to @len, and returns 1; or 0 if
 * there is none; or -errno, with a constant phrase in @why. -EMSGSIZE is a message
 * that did not fit. Does not sleep.
 */
int dpuscope_rdma_mailbox_poll(struct dpuscope_rdma_mailbox *box, union dpuscope_rdma_message *to,
			       size_t *len, const char **why);

static inline bool dpuscope_rdma_mailbox_idle(const struct dpuscope_rdma_mailbox *box)
{
	return READ_ONCE(box->delivered) == READ_ONCE(box->sent);
}

#endif
