/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The protocol between the host's module and the agent. Integers are
 * little-endian. Reserved fields are sent as zero and ignored. Text is padded
 * with NULs, and like everything else from a peer it is not to be trusted.
 *
 * With the rdma engine, the host listens and the agent connects: once for control,
 * and once for each lane of a job. A lane is one queue of one direction.
 *
 * The control messages make up a conversation. The agent begins it with HELLO. After
 * that the host makes one request at a time and the agent replies, with the request's
 * type and sequence number. Only END and BYE may overtake an unanswered request,
 * which then needs no reply. The agent also sends PULSE, without being asked.
 *
 *	JOB, CONNECT, GREET, [PUT_KEYS... | GET_KEYS...]
 *		[DIGEST], ARM, GO, [HISTOGRAM...], [DIGEST...]	(each run)
 *	END
 *
 * Besides the data, lanes carry only empty SENDs, called notices. There are three kinds:
 *
 * - Greeting. At GREET the agent sends one notice on each lane, because iWARP lets the
 *   side that accepted send nothing until it has received something. The notice must
 *   not come sooner, because siw overlooks what arrives while it is still accepting.
 * - Credit. For send and write-imm, each operation uses a receive, and iWARP drops a
 *   connection that has none. So the receiver posts the run's first "ring" receives
 *   before the run starts, and the sender may use that many. The receiver sends
 *   a notice for each further ring / DPUSCOPE_WIRE_CREDIT_PARTS that it has
 *   posted, and one for any smaller rest once it has posted the run's last.
 *   Each notice lets the sender post that many more. Notices never use credit.
 * - Closing. When all of a lane's operations have completed, even if it had none, the
 *   initiator sends a notice. The other side answers with one once it has seen that
 *   notice and every operation. This makes the data visible under relaxed ordering.
 *   On iWARP a write or a send completes before it arrives, so the clock of such a
 *   run stops at the answer, and the run has no latency.
 *
 * The receive for the initiator's closing notice follows the run's last data receive,
 * and the receiver posts the two together.
 */
#ifndef _UAPI_DPUSCOPE_WIRE_H
#define _UAPI_DPUSCOPE_WIRE_H

#include "dpuscope.h"

#define DPUSCOPE_WIRE_MAGIC		0x53555044	/* "DPUS" */
#define DPUSCOPE_WIRE_VERSION_MIN	1
#define DPUSCOPE_WIRE_VERSION_MAX	1

/* The fields called "token" hold the descriptor's random secret. */
#define DPUSCOPE_WIRE_TOKEN_LEN		16
#define DPUSCOPE_WIRE_MAX_MESSAGE	4096
/* Receives that each side keeps posted on the control connection. */
#define DPUSCOPE_WIRE_CONTROL_RING	32
#define DPUSCOPE_WIRE_CREDIT_PARTS	4

/* How often the agent sends PULSE in a run and outside one, and when a silent one is dropped. */
#define DPUSCOPE_WIRE_PULSE_RUN_MS	50
#define DPUSCOPE_WIRE_PULSE_IDLE_MS	500
#define DPUSCOPE_WIRE_SILENCE_MS	6000

/*
 * Both sides resend after 4.096 us * 2^N with no ACK: 67 ms, or 537 ms on a software device.
 * Its packets can wait in the netdev's queue for longer than the first without being lost.
 */
#define DPUSCOPE_WIRE_ACK_TIMEOUT		14
#define DPUSCOPE_WIRE_ACK_TIMEOUT_SOFTWARE	17

/* The start of the descriptor and of all connection data, in every version. */
struct dpuscope_wire_prefix {
	__le32 magic;
	__le16 version_min;
	__le16 version_max;
};

#define DPUSCOPE_WIRE_IPV4	4
#define DPUSCOPE_WIRE_IPV6	6

/* descriptor.bin. A later version may be longer. */
struct dpuscope_wire_descriptor {
	struct dpuscope_wire_prefix prefix;
	__u8 family;		/* DPUSCOPE_WIRE_IPV4 or _IPV6 */
	__u8 reserved;
	__le16 port;
	__le32 reserved2;
	__u8 addr[16];		/* network order; IPv4 in the first four */
	__u8 token[DPUSCOPE_WIRE_TOKEN_LEN];
	__le64 size_bytes;
};

enum dpuscope_wire_role {
	/* A control connection, whose agent serves jobs until BYE. */
	DPUSCOPE_WIRE_SERVE	= 1,
	/* A control connection, whose agent asks for one to-host job of as much input as fits. */
	DPUSCOPE_WIRE_SENDER	= 2,
	DPUSCOPE_WIRE_LANE	= 3,
};

/*
 * Features. The agent lists those that it has in its request for a control
 * connection, and the host's answer lists those that both have. Release 0.1.0 sends
 * zero there. Neither side uses a feature that the answer lacks: the host refuses
 * a job that needs one, and names what the agent lacks.
 */
/* JOB may be followed by struct dpuscope_wire_param. */
#define DPUSCOPE_WIRE_FEATURE_PARAMS	0x1
/* Between two runs of a job on RDMA, the host may ask for COUNTERS. */
#define DPUSCOPE_WIRE_FEATURE_COUNTERS	0x2
/* A job may have a load: see DPUSCOPE_WIRE_FOR_LOAD. */
#define DPUSCOPE_WIRE_FEATURE_LOAD	0x10

/* A connection request's private data. It must stay within 56 bytes. */
struct dpuscope_wire_request {
	struct dpuscope_wire_prefix prefix;
	__u8 token[DPUSCOPE_WIRE_TOKEN_LEN];
	__u8 role;
	__u8 direction;		/* for a lane */
	__le16 queue;		/* for a lane */
	union {
		__le32 reserved;
		__le32 features;	/* DPUSCOPE_WIRE_FEATURE_*, for control */
	};
	__le64 job_id;		/* for a lane */
};

enum dpuscope_wire_refusal {
	DPUSCOPE_WIRE_ACCEPTED		= 0,
	DPUSCOPE_WIRE_BAD_VERSION	= 1,
	DPUSCOPE_WIRE_BAD_TOKEN		= 2,
	DPUSCOPE_WIRE_BAD_REQUEST	= 3,
	DPUSCOPE_WIRE_TOO_MANY		= 4,
	DPUSCOPE_WIRE_NOT_RECEIVING	= 5,
	DPUSCOPE_WIRE_NO_RESOURCES	= 6,
};

/* The private data of an accept or a reject. The prefix has the host's versions. */
struct dpuscope_wire_answer {
	struct dpuscope_wire_prefix prefix;
	__le16 version;		/* the highest that both have */
	__le16 refusal;
	union {
		__le32 reserved;
		__le32 features;	/* those of the request that the host has too */
	};
};

enum dpuscope_wire_type {
	DPUSCOPE_WIRE_HELLO	= 1,
	DPUSCOPE_WIRE_PULSE	= 2,
	DPUSCOPE_WIRE_JOB	= 3,
	DPUSCOPE_WIRE_CONNECT	= 4,
	DPUSCOPE_WIRE_PUT_KEYS	= 5,
	DPUSCOPE_WIRE_GET_KEYS	= 6,
	DPUSCOPE_WIRE_DIGEST	= 7,
	DPUSCOPE_WIRE_ARM	= 8,
	DPUSCOPE_WIRE_GO	= 9,
	DPUSCOPE_WIRE_HISTOGRAM	= 10,
	DPUSCOPE_WIRE_END	= 11,
	DPUSCOPE_WIRE_BYE	= 12,
	/* The reply to any request that failed. Only the job's END may follow. */
	DPUSCOPE_WIRE_FAILED	= 13,
	DPUSCOPE_WIRE_GREET	= 14,
	DPUSCOPE_WIRE_COUNTERS	= 15,
	DPUSCOPE_WIRE_OVERLAP	= 16,
};

/*
 * A request with this bit in its type is for the load, and its reply does not have the bit. The
 * load is a second job with the same id. It is set up once the first is, and is ended before it.
 *
 *	ARM, the load's ARM, GO, the load's GO, [OVERLAP]	(each run)
 *
 * A load starts at its ARM, which is answered once each of its lanes has posted. Its GO stops it.
 * It lies on the first page after the first job's layout and guard. The source's common/load.h
 * gives the count in its ARM, and the least that it moves.
 */
#define DPUSCOPE_WIRE_FOR_LOAD		0x100

/* Each control message starts with this. A message with no fields is the header alone. */
struct dpuscope_wire_header {
	__le16 type;
	__le16 len;		/* of the whole message; it must equal the bytes that arrived */
	__le32 seq;		/* 0 in HELLO and PULSE */
};

struct dpuscope_wire_hello {
	struct dpuscope_wire_header header;
	__le64 input_bytes;	/* the length of a sender's input, at least 1; otherwise 0 */
	__le64 page_bytes;
	char version[DPUSCOPE_NAME_LEN];
	char device[DPUSCOPE_NAME_LEN];
	char machine[DPUSCOPE_NAME_LEN];
};

/* What has completed so far in this run, in a direction that the agent initiates. */
struct dpuscope_wire_progress {
	__le64 bytes;
	__le64 ops;
	__le64 errors;
};

struct dpuscope_wire_pulse {
	struct dpuscope_wire_header header;
	__le32 run_seq;		/* the seq of the GO under way, or 0 */
	__le32 reserved;
	struct dpuscope_wire_progress flow[DPUSCOPE_NR_DIRECTIONS];
};

/* The agent sets up its memory. The sizes are the arguments of dpuscope_layout_init(). */
struct dpuscope_wire_job {
	struct dpuscope_wire_header header;
	__le64 job_id;		/* a random number, which each lane's request repeats */
	__le64 size_bytes;
	__le64 window_bytes;
	__le64 offset_bytes;
	__le32 depth;
	__le16 queues;
	__u8 direction;
	__u8 op;
	__u8 pattern;
	__u8 completion;
	__u8 initiator[DPUSCOPE_NR_DIRECTIONS];	/* 0 for a direction that the job lacks */
	__le32 reserved;
};

/*
 * With DPUSCOPE_WIRE_FEATURE_PARAMS, these fill the rest of a JOB message. There is
 * one for each parameter that concerns the agent and does not have its default,
 * under its name in JSON. The agent refuses a job with a name that it does not
 * know, and its FAILED gives that name.
 */
struct dpuscope_wire_param {
	char name[DPUSCOPE_NAME_LEN];
	__le64 value;
};

/* The reply to JOB. */
struct dpuscope_wire_limits {
	struct dpuscope_wire_header header;
	__le64 max_op_bytes;
	__le64 span_bytes;	/* what each of its keys covers; a power of two, at least 4096 */
	__le32 max_depth;	/* its limit for both the depth and the ring */
	__le32 path_flags;	/* DPUSCOPE_PATH_* */
};

/* The agent connects the lanes. Stripes use a grain of DPUSCOPE_PLAN_ALIGN. */
struct dpuscope_wire_connect {
	struct dpuscope_wire_header header;
	__le64 max_op_bytes;	/* this and both spans make up struct dpuscope_split */
	__le64 host_span_bytes;
	__le32 depth;
	__le32 ring;		/* a multiple of DPUSCOPE_WIRE_CREDIT_PARTS */
};

/* The reply to CONNECT. */
struct dpuscope_wire_connected {
	struct dpuscope_wire_header header;
	__le32 inline_bytes[DPUSCOPE_NR_DIRECTIONS];
};

/* Offset X has key X / span - first, and lies at that key's addr + X % span. */
struct dpuscope_wire_key {
	__le64 addr;
	__le32 rkey;
	__le32 reserved;
};

#define DPUSCOPE_WIRE_MAX_KEYS	254

/*
 * The initiator of rma or write-imm needs the other side's keys: one for each
 * span that the direction's region or data touches, in order. PUT_KEYS brings
 * the host's keys, and its reply is the header alone. GET_KEYS carries no keys, and
 * asks for the agent's from "first" on. Its reply has at least one.
 *
 * A key's addr is that of its span's start, even where the key itself only
 * opens a later part of the span.
 */
struct dpuscope_wire_keys {
	struct dpuscope_wire_header header;
	__le64 first;		/* the number of the first span here */
	__le32 direction;
	__le32 nr;
	struct dpuscope_wire_key keys[];
};

/* Asks for XXH64, with seed 0, of part of a direction's data on the DPU. */
struct dpuscope_wire_digest {
	struct dpuscope_wire_header header;
	__le64 offset;
	__le64 len;
	__le32 direction;
	__le32 reserved;
};

/* The reply to DIGEST. */
struct dpuscope_wire_digested {
	struct dpuscope_wire_header header;
	__le64 hash;
	__u8 first_byte;
	__u8 reserved[7];
};

/* Fill the to-dpu destination and the guards around it with the poison byte. */
#define DPUSCOPE_WIRE_ARM_POISON	0x1
/* Signal and time every transfer. */
#define DPUSCOPE_WIRE_ARM_LATENCY	0x2

/* The agent posts its receives, and starts the lanes that the host initiates. */
struct dpuscope_wire_arm {
	struct dpuscope_wire_header header;
	__le64 count;
	__le32 flags;
	__u8 poison;
	__u8 reserved[3];
};

/* GO starts the lanes that the agent initiates. It sends this reply when all lanes are done. */
struct dpuscope_wire_done {
	struct dpuscope_wire_header header;
	struct dpuscope_wire_progress flow[DPUSCOPE_NR_DIRECTIONS];
	__le64 time_ns[DPUSCOPE_NR_DIRECTIONS];
	__le64 cpu_ns;
	__le32 guard_broken;	/* 1 if a guard byte lost its poison */
	__le32 reserved;
};

/* The reply to COUNTERS, with the totals of the agent's port. */
struct dpuscope_wire_counters {
	struct dpuscope_wire_header header;
	__le64 retransmissions;
	__le32 known;		/* 0 if they cannot be read */
	__le32 reserved;
};

/* The reply to OVERLAP: what a load that the agent initiates completed during the measured run. */
struct dpuscope_wire_overlap {
	struct dpuscope_wire_header header;
	__le64 bytes;
	__le64 ops;
	__le64 time_ns;
};

struct dpuscope_wire_bucket {
	__le64 count;
	__le32 bucket;
	__le32 reserved;
};

#define DPUSCOPE_WIRE_MAX_BUCKETS	253

/*
 * The last run's latencies, in ns. The request has no buckets. The reply has
 * the non-empty buckets from "next" on, in order. Its own "next" is the bucket to ask
 * for after that, or DPUSCOPE_HISTOGRAM_BUCKETS if there are no more.
 */
struct dpuscope_wire_histogram {
	struct dpuscope_wire_header header;
	__le64 min_ns;
	__le64 max_ns;
	__le32 direction;
	__le32 next;
	__le32 nr;
	__le32 reserved;
	struct dpuscope_wire_bucket buckets[];
};

/*
 * END: the agent stops the lanes. If the job did not fail and had a run, it
 * stores its output before it replies; a sender prints its figures and leaves.
 * BYE: the host ends the conversation, and there is no reply.
 */
struct dpuscope_wire_verdict {
	struct dpuscope_wire_header header;
	__le32 failed;		/* 0 or 1 */
	__le32 reserved;
	char text[DPUSCOPE_TEXT_LEN];
};

struct dpuscope_wire_failed {
	struct dpuscope_wire_header header;
	struct dpuscope_wire_progress flow[DPUSCOPE_NR_DIRECTIONS];	/* in reply to GO */
	char text[DPUSCOPE_TEXT_LEN];
};

#endif
