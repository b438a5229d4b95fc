/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A ledger is the file in shared memory where one process keeps its counts: a header, then
 * sheets. A sheet holds the counts for one device, and belongs to one thread at a time, so it is
 * written without locks. Counts only grow. Readers add the sheets up.
 *
 * The process holds a POSIX write lock on its ledger. The kernel drops that lock at exit and at
 * exec, and tells readers who holds it. So a ledger cannot lie about its pid, or about whether
 * its process lives.
 *
 * The library and the command both use this file. It needs only libc.
 */
#ifndef DPUSCOPE_HOOK_LEDGER_H
#define DPUSCOPE_HOOK_LEDGER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * Released programs read and write this layout, so enum hook_api and each member's place are
 * fixed. A new member goes in the padding, where a released hook leaves 0.
 */
#define LEDGER_MAGIC		"dpuscope-verbs1"
#define LEDGER_MAX_SHEETS	8192
#define LEDGER_DEVICE_LEN	64
#define LEDGER_NR_BUCKETS	9

/*
 * A ledger's name is PREFIX.UID.ID.PID.TAG. ID is 0, or that of the run of "dpuscope profile"
 * that will collect it. That run holds the file PREFIX.UID.ID.0.0 for as long as it lasts.
 */
#define LEDGER_PREFIX		"dpuscope-verbs"

/* This holds "ID:SECRET" in hex. Anyone can list the id, so ledgers must show the secret. */
#define LEDGER_PROFILE_ENV	"DPUSCOPE_SESSION"

/* A process is timed if this is "1". timing.h describes what it then adds. */
#define LEDGER_TIMING_ENV	"DPUSCOPE_TIMING"

enum hook_api {
	/* Calls that have no row of their own are counted here. Readers ignore this row. */
	HOOK_NONE,
	HOOK_POST_RECV,
	HOOK_POST_SRQ_RECV,
	HOOK_POST_SEND,
	HOOK_POST_SEND_IMM,
	HOOK_POST_SEND_INV,
	HOOK_POST_TSO,
	HOOK_WR_SEND,
	HOOK_WR_SEND_IMM,
	HOOK_WR_SEND_INV,
	HOOK_WR_TSO,
	HOOK_POST_READ,
	HOOK_WR_READ,
	HOOK_POST_WRITE,
	HOOK_POST_WRITE_IMM,
	HOOK_POST_ATOMIC_WRITE,
	HOOK_WR_WRITE,
	HOOK_WR_WRITE_IMM,
	HOOK_WR_ATOMIC_WRITE,
	HOOK_POST_CMP_SWP,
	HOOK_POST_FETCH_ADD,
	HOOK_WR_CMP_SWP,
	HOOK_WR_FETCH_ADD,
	HOOK_POST_OTHER,
	HOOK_WR_LOCAL_INV,
	HOOK_WR_BIND_MW,
	HOOK_POLL_TX,
	HOOK_POLL_RX,
	HOOK_POLL_FAILED,
	HOOK_POLL_FLUSHED,
	HOOK_CQ_EX_TX,
	HOOK_CQ_EX_RX,
	HOOK_CQ_EX_RX_UNSIZED,
	HOOK_CQ_EX_FAILED,
	HOOK_CQ_EX_FLUSHED,
	HOOK_REG_MR,
	HOOK_REG_DMABUF_MR,
	HOOK_NR_APIS
};

struct ledger_cell {
	uint64_t count;
	uint64_t bytes;
};

struct ledger_counts {
	struct ledger_cell cells[HOOK_NR_APIS][LEDGER_NR_BUCKETS];
	uint64_t errors[HOOK_NR_APIS];
};

/* What the device's own directory said. @rate is as in sysfs, and empty for several ports. */
struct ledger_port {
	char rate[31];
	uint8_t simulated;
};

struct ledger_sheet {
	struct ledger_counts counts;
	char device[LEDGER_DEVICE_LEN];
	struct ledger_port port;
	/* The requests that a timed process posted to queue pairs that have no record. */
	uint64_t untimed;
	/* The status of the first completion that failed and was not just flushed. */
	uint32_t failure;
} __attribute__((__aligned__(128)));

/* The start of a ledger. @secret is 0 outside a profile run. */
struct ledger_header {
	char magic[16];
	uint64_t secret;
	/* This many sheets are ready to be read. */
	uint32_t nr_sheets;
	/* This is set once a call has gone uncounted for want of memory. */
	uint32_t incomplete;
	char comm[16];
	/* On CLOCK_MONOTONIC, when the process began or forked, and when it exited. */
	uint64_t started_ns;
	uint64_t ended_ns;
	/* This is set once struct ledger_timing is ready to be read. */
	uint32_t timed;
} __attribute__((__aligned__(128)));

_Static_assert(sizeof(struct ledger_header) == 128 && sizeof(struct ledger_sheet) == 5760,
	       "the released layout has changed");

/* What a file's name claims. Only a profile run's own file has a @pid of 0. */
struct ledger_name {
	uint32_t uid;
	uint32_t pid;
	uint64_t profile_id;
	uint64_t tag;
};

struct ledger_name_text {
	char text[96];
};

struct ledger_name_text ledger_format_name(const struct ledger_name *name);
bool ledger_parse_name(const char *text, struct ledger_name *name);

/* Returns $DPUSCOPE_SHM_DIR, or /dev/shm. */
const char *ledger_directory(void);

/* Returns a number that is hard to guess, and never 0. */
uint64_t ledger_random(void);

/* Makes an empty file of mode 0600 and locks it. Returns a descriptor, or -1 with errno. */
int ledger_create(int dir_fd, const struct ledger_name *name);

/*
 * Opens anyone's file to read, without waiting. Returns -1 with errno, which is EINVAL unless
 * the file is regular, has one name, and belongs to @name->uid. Never open your own ledger:
 * closing the result would drop your lock.
 */
int ledger_open(int dir_fd, const struct ledger_name *name);

/* Tells whether it is locked. *@pid is then the holder, or 0 if that is not visible from here. */
bool ledger_is_live(int fd, pid_t *pid);

/* Removes the file if its process has ended and no profile run waits for it. */
void ledger_reap(int dir_fd, const struct ledger_name *name);

/* Calls ledger_reap() on about @limit of this user's files, chosen at random. */
void ledger_sweep(int dir_fd, unsigned int limit);

#endif
