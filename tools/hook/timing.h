/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The part of a ledger that a timed process adds. It lies after the place of the last sheet,
 * where a reader that knows only sheets never looks. Times are in ns on the ledger's clock.
 */
#ifndef DPUSCOPE_HOOK_TIMING_H
#define DPUSCOPE_HOOK_TIMING_H

#include "base/util.h"
#include "hook/ledger.h"
#include "uapi/dpuscope_histogram.h"

#define LEDGER_MAX_TIMED_DEVICES	64
#define LEDGER_MAX_QPS			1024
#define LEDGER_MAX_CQS			1024

/* The buckets of dpuscope_histogram.h up to 18 minutes. The last holds all longer latencies. */
#define LEDGER_LATENCY_BITS		40
#define LEDGER_NR_LATENCIES \
	((LEDGER_LATENCY_BITS + 1 - DPUSCOPE_HISTOGRAM_BITS) << DPUSCOPE_HISTOGRAM_BITS)

/* What a send queue holds, as far as the program can know from its completions. */
enum ledger_state {
	LEDGER_IDLE,
	/* These may be done already. Only the completion of a later request will tell. */
	LEDGER_UNSIGNALLED,
	LEDGER_BUSY,
	LEDGER_NR_STATES
};

/* The time in each state, from the first post to the latest event. */
struct ledger_span {
	uint64_t first_ns;
	uint64_t last_ns;
	uint64_t ns[LEDGER_NR_STATES];
};

/* @count has only registrations, and @ns has deregistrations too. */
struct ledger_registrations {
	uint64_t count;
	uint64_t ns;
};

/* All of the process's queue pairs on one device. Its @state is the highest of theirs. */
struct ledger_device {
	char name[LEDGER_DEVICE_LEN];
	struct ledger_span span;
	uint64_t state;
	struct ledger_registrations registered __attribute__((__aligned__(64)));
} __attribute__((__aligned__(128)));

struct ledger_cq {
	uint64_t empty_polls;
	uint64_t other_polls;
	/* The calls of ibv_req_notify_cq(). */
	uint64_t armings;
} __attribute__((__aligned__(64)));

/* One send queue. When the records run out, that of a destroyed one is shared by the next. */
struct ledger_qp {
	struct ledger_span span;
	/* The sum over time of the requests in flight. */
	uint64_t request_ns;
	uint64_t max_in_flight;
	uint64_t last_completion_ns;
	struct ledger_cell posted;
	/* What is no longer in flight, and the part of that which failed or was given up. */
	struct ledger_cell ended;
	struct ledger_cell dropped;
	uint64_t doorbells;
	uint64_t signalled;
	uint64_t inlined;
	/* The completions of requests that the hook did not see. */
	uint64_t unmatched;
	/* The sum of ledger_trailing_ns() at each reset or destruction. */
	uint64_t trailing_ns;
	/* The device's totals at the first post and at the last. */
	struct ledger_registrations registered_at_first;
	struct ledger_registrations registered_at_last;
	uint32_t qp_num;
	uint32_t send_queue_size;
	uint32_t nr_sharing;
	uint32_t device;
	/* This is LEDGER_MAX_CQS if the send queue's CQ has no record. */
	uint32_t cq;
	/* The hook lost track, so only the counts of posts are right. */
	uint32_t lost;
	uint64_t latencies[LEDGER_NR_LATENCIES];
} __attribute__((__aligned__(128)));

/*
 * A queue pair's times end with its last event, but its device goes on counting it as occupied.
 * This is what the requests that are still in flight add to request_ns in that time.
 */
static inline uint64_t ledger_trailing_ns(const struct ledger_qp *qp,
					  const struct ledger_device *device)
{
	uint64_t last_ns = device->span.last_ns;

	if (last_ns <= qp->span.last_ns || qp->posted.count <= qp->ended.count)
		return 0;
	return (last_ns - qp->span.last_ns) * (qp->posted.count - qp->ended.count);
}

/*
 * The time from the CPU's counter, which takes far fewer instructions than clock_gettime().
 * @ns_per_tick has 32 bits of fraction, and is 0 if the counter cannot be trusted. To compare the
 * times of two processes, add @offset_ns, which gives CLOCK_MONOTONIC.
 */
struct ledger_clock {
	uint64_t ns_per_tick;
	uint64_t offset_ns;
};

/* The records of the queue pairs follow this. */
struct ledger_timing {
	struct ledger_clock clock;
	uint32_t nr_qps;
	struct ledger_device devices[LEDGER_MAX_TIMED_DEVICES];
	struct ledger_cq cqs[LEDGER_MAX_CQS];
};

/* The most that a ledger can hold. Only the parts in use take memory. */
struct ledger_file {
	struct ledger_header header;
	struct ledger_sheet sheets[LEDGER_MAX_SHEETS];
	struct ledger_timing timing;
	struct ledger_qp qps[LEDGER_MAX_QPS];
};

#if defined(__x86_64__)
#define LEDGER_CLOCK_SOURCE	"tsc"

static inline uint64_t ledger_ticks(void)
{
	uint64_t ticks;

	asm volatile("rdtsc; shl $32, %%rdx; or %%rdx, %%rax" : "=a"(ticks) : : "rdx", "cc");
	return ticks;
}
#elif defined(__aarch64__)
#define LEDGER_CLOCK_SOURCE	"arch_sys_counter"

static inline uint64_t ledger_ticks(void)
{
	uint64_t ticks;

	asm volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}
#endif

#ifdef LEDGER_CLOCK_SOURCE
static inline uint64_t ledger_ticks_ns(const struct ledger_clock *clock, uint64_t ticks)
{
	return (__uint128_t)ticks * clock->ns_per_tick >> 32;
}
#endif

static inline uint64_t ledger_now(const struct ledger_clock *clock)
{
#ifdef LEDGER_CLOCK_SOURCE
	if (__builtin_expect(clock->ns_per_tick != 0, 1))
		return ledger_ticks_ns(clock, ledger_ticks());
#endif
	(void)clock;
	return monotonic_ns();
}

#endif
