/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The file "links", through which RDMA requests reach a QP of any process on the machine.
 * A packet says where the requester's data lies, and the responder's process moves it.
 */
#ifndef CARD_LINK_H
#define CARD_LINK_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

#define NR_LINKS	1024
#define LINK_PACKETS	16
#define MAX_PIECES	32

/* The requester makes a packet SENT or WITHDRAWN, and the responder TAKEN and ANSWERED. */
enum packet_state { PACKET_SENT = 1, PACKET_WITHDRAWN, PACKET_TAKEN, PACKET_ANSWERED };

/* Some memory of one process. */
struct pieces {
	uint32_t nr;
	struct iovec each[MAX_PIECES];
};

struct packet {
	uint32_t state;
	int32_t pid;
	uint8_t opcode;
	bool solicited;
	/* It fails if no receive is posted, and does not wait for one. */
	bool impatient;
	bool moves_data;
	uint32_t immediate;
	uint32_t rkey;
	uint64_t address;
	uint64_t length;
	/* The answer: 0 or an error completion's syndrome, and an enum reason. */
	uint8_t syndrome;
	uint8_t reason;
	struct pieces pieces;
};

/* The QP that answers a link's packets. The link is free if no process @pid exists. */
struct link_owner {
	int32_t pid;
	uint32_t qpn;
};

/* The requester writes @sent and the responder @answered. Both index @packets. */
struct link {
	uint64_t sent;
	uint64_t answered;
	struct packet packets[LINK_PACKETS];
};

struct links {
	struct link_owner owners[NR_LINKS];
	struct link each[NR_LINKS];
};

#endif
