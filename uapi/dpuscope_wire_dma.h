/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * What the engine dma adds to dpuscope_wire.h: its descriptor, and the two
 * transports that carry a conversation. Integers are little-endian. Reserved
 * fields are sent as zero and ignored. Every checksum is XXH64.
 *
 * On either transport the agent's first message is a struct dpuscope_wire_request
 * and the host's first is a struct dpuscope_wire_answer. HELLO and the usual
 * conversation follow. A job has no lanes, no GREET and no keys, because the
 * agent adds an offset in the buffer to the address in the descriptor:
 *
 *	JOB, CONNECT
 *		[DIGEST], ARM, GO, [HISTOGRAM...], [DIGEST...]	(each run)
 *	END
 */
#ifndef _UAPI_DPUSCOPE_WIRE_DMA_H
#define _UAPI_DPUSCOPE_WIRE_DMA_H

#include "dpuscope_wire.h"

/*
 * Both versions in the descriptor's prefix. An agent without the engine knows only
 * version 1, and says so. The request and the answer keep DPUSCOPE_WIRE_VERSION_*.
 */
#define DPUSCOPE_WIRE_DMA_VERSION	2

#define DPUSCOPE_WIRE_ACCESS_KEY_LEN	32

/* Host memory of which another function of the card may make an alias. */
struct dpuscope_wire_export {
	__le64 addr;		/* of its first byte, in the alias too */
	__le64 len;
	__le32 key_index;
	__le16 vhca_id;		/* of the function that owns the key */
	__le16 reserved;
	__u8 access_key[DPUSCOPE_WIRE_ACCESS_KEY_LEN];
};

/* No value may be DPUSCOPE_WIRE_IPV4 or _IPV6, since version 1 has its family in that place. */
enum dpuscope_wire_transport {
	DPUSCOPE_WIRE_STREAM	= 1,
	DPUSCOPE_WIRE_MAILBOX	= 2,
};

/* The host's card is a simulated one. */
#define DPUSCOPE_WIRE_DMA_SIMULATED	0x1

/* descriptor.bin, or the first bytes on the agent's standard input. */
struct dpuscope_wire_dma_descriptor {
	struct dpuscope_wire_prefix prefix;
	__u8 transport;
	__u8 flags;
	__u8 reserved[6];
	__le64 sys_image_guid;
	struct dpuscope_wire_export buffer;
	struct dpuscope_wire_export mailbox;	/* all zero with DPUSCOPE_WIRE_STREAM */
	__le64 checksum;			/* of all that is before it, with seed 0 */
};

/*
 * The stream is the agent's standard input, after the descriptor, and its standard
 * output, after the line that announces it. Each side first sends the bytes 0 to 255
 * in order, which shows whether the remote command passes every byte unchanged.
 * Then each message follows a frame. The end of either file ends the conversation.
 */
#define DPUSCOPE_WIRE_STREAM_TEST_LEN	256

struct dpuscope_wire_frame {
	__le16 len;		/* of the message: 1 to DPUSCOPE_WIRE_MAX_MESSAGE */
	__le16 len_inverted;	/* ~len, so that nobody waits for a damaged length */
	__le32 checksum;	/* the low half of the message's, with seed 0 */
};

/*
 * The mailbox is host memory that the host's CPU and the agents' copies read and
 * write. Each part has one writer, except the door. A reader may see a part late or
 * half written, so it takes a copy, and ignores one whose checksum is wrong. An
 * agent follows each write with a fenced read, which pushes the write to the host.
 *
 * An agent chooses a random id, and writes it to the door until the board shows
 * that id in a seat. The host clears the door whenever it has read an id there.
 *
 * Each side of a seat has one letter, which holds its newest message and the number
 * of the newest one that it has taken. A side sends a message only when its last was
 * taken, except that the agent may write over a PULSE. The agent writes a letter
 * again while it is not taken, since the seat's previous agent may have spoiled it.
 *
 * The host frees a seat when its agent sets CLOSED, or has sent nothing for
 * DPUSCOPE_WIRE_MAILBOX_SILENCE_MS. An agent gives up when the host's letter has
 * CLOSED or another id, or when the host's beat has not changed for that long.
 */
#define DPUSCOPE_WIRE_SEATS			8
#define DPUSCOPE_WIRE_MAILBOX_BEAT_MS		250
#define DPUSCOPE_WIRE_MAILBOX_SILENCE_MS	(DPUSCOPE_WIRE_SILENCE_MS + 2000)

/* In the door, the board and an envelope, the checksum is of all before it, with seed 0. */
struct dpuscope_wire_door {
	__le64 agent_id;	/* never 0 */
	__u8 reserved[48];
	__le64 checksum;
};

struct dpuscope_wire_board {
	__le64 agent_ids[DPUSCOPE_WIRE_SEATS];	/* 0 for a free seat */
	__le32 beat;
	__u8 reserved[52];
	__le64 checksum;
};

/* The writer sends no message after the one in this letter. */
#define DPUSCOPE_WIRE_LETTER_CLOSED	0x1

struct dpuscope_wire_envelope {
	__le64 agent_id;
	__le64 number;		/* of the message, counted from 1; 0 before the first */
	__le64 taken;		/* the number of the newest message taken from the other side */
	__le64 message_checksum;	/* with agent_id + number as the seed */
	__le32 beat;		/* the host's; an agent sends 0 */
	__le16 len;		/* of the message */
	__le16 flags;
	__u8 reserved[16];
	__le64 checksum;
};

struct dpuscope_wire_letter {
	struct dpuscope_wire_envelope envelope;
	__u8 message[DPUSCOPE_WIRE_MAX_MESSAGE];
};

struct dpuscope_wire_seat {
	struct dpuscope_wire_letter to_host;
	struct dpuscope_wire_letter to_agent;
};

struct dpuscope_wire_mailbox {
	struct dpuscope_wire_door door;
	struct dpuscope_wire_board board;
	struct dpuscope_wire_seat seats[DPUSCOPE_WIRE_SEATS];
};

#endif
