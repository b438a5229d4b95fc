// SPDX-License-Identifier: GPL-2.0
/* The rest of what timed.h describes: lists, completions, failures and refusals. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>

#include "hook/timed.h"

/* No device has a longer send queue, so the completions of such a ring are passing us by. */
#define MAX_RING		(1 << 17)
/* Threads that post or poll together can overtake each other by a list each. */
#define MAX_OVERTAKEN		4096
#define SPINS_BEFORE_YIELD	256
#define SPINS_BEFORE_SLEEP	(64 * SPINS_BEFORE_YIELD)
#define SLEEP_NS		(20 * NSEC_PER_USEC)

/* A real-time thread that only yields never lets an owner of lower priority run. */
static void sleep_briefly(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){ .tv_nsec = SLEEP_NS }, NULL);
	pthread_setcancelstate(state, NULL);
}

/* Programs clean up in signal handlers, which must not wait for the code that they interrupted. */
noinline void timed_wait_for_lock(struct timed_lock *lock)
{
	if (timed_holds(lock))
		return;
	for (unsigned int spins = 1;; spins++) {
		if (!__atomic_load_n(&lock->owner, __ATOMIC_RELAXED) && timed_try_lock(lock))
			return;
		if (!(spins % SPINS_BEFORE_SLEEP))
			sleep_briefly();
		else if (!(spins % SPINS_BEFORE_YIELD))
			sched_yield();
	}
}

noinline void timed_start(struct timed_qp *qp, uint64_t now_ns)
{
	struct ledger_device *device = qp->device->record;
	const struct ledger_span empty = { .first_ns = now_ns, .last_ns = now_ns };

	qp->record->span = empty;
	qp->record->registered_at_first = device->registered;
	timed_lock(&qp->device->lock);
	if (!device->span.first_ns)
		device->span = empty;
	timed_unlock(&qp->device->lock);
}

static struct timed_request *place(const struct timed_qp *qp, unsigned int number)
{
	return &qp->ring[number & qp->mask];
}

/* Makes room for one more request. If the ring cannot grow, it forgets the oldest. */
noinline void timed_grow_ring(struct timed_qp *qp)
{
	unsigned int size = 2 * (qp->mask + 1);
	int errnum = errno;
	struct timed_request *ring = size <= MAX_RING ? malloc(size * sizeof(*ring)) : NULL;

	if (ring) {
		for (unsigned int i = qp->head; i != qp->tail; i++)
			ring[i & (size - 1)] = *place(qp, i);
		free(qp->ring);
		qp->ring = ring;
		qp->mask = size - 1;
	} else {
		qp->record->lost = 1;
		qp->head++;
	}
	errno = errnum;
}

void timed_post_staged(struct timed_qp *qp, size_t first, const void *key)
{
	uint64_t now_ns = ledger_now(&hook_clock);

	timed_lock(&qp->lock);
	timed_open_post(qp, now_ns);
	for (size_t i = first; i < hook_thread.nr_staged; i++)
		if (!key || hook_thread.staged[i].key == key)
			timed_add(qp, &hook_thread.staged[i], now_ns);
	timed_close_post(qp, now_ns);
	timed_unlock(&qp->lock);
}

static __always_inline void settle_state(struct timed_qp *qp, uint64_t now_ns)
{
	if (qp->head != qp->tail)
		timed_set_state(qp, LEDGER_BUSY, now_ns);
	else
		timed_set_state(qp, timed_in_flight(qp->record) ? LEDGER_UNSIGNALLED : LEDGER_IDLE,
				now_ns);
}

/* This is noted when requests end, by which time those that were refused have been taken back. */
static inline void note_peak(struct ledger_qp *record)
{
	if (unlikely(timed_in_flight(record) > record->max_in_flight))
		record->max_in_flight = timed_in_flight(record);
}

void timed_drop_all(struct timed_qp *qp, uint64_t now_ns)
{
	struct ledger_qp *record = qp->record;

	if (qp->state == LEDGER_IDLE)
		return;
	timed_advance(qp, now_ns);
	note_peak(record);
	record->dropped.count += timed_in_flight(record);
	record->dropped.bytes += record->posted.bytes - record->ended.bytes;
	record->ended = record->posted;
	qp->head = qp->tail;
	timed_set_state(qp, LEDGER_IDLE, now_ns);
}

/* After any failure the device flushes the whole queue, signalled or not. */
void timed_fail(struct timed_qp *qp, uint64_t now_ns)
{
	timed_lock(&qp->lock);
	qp->failed = true;
	timed_drop_all(qp, now_ns);
	timed_unlock(&qp->lock);
}

/* The totals stay with their places, so that they keep rising along the ring. */
static void swap_requests(struct timed_request *a, struct timed_request *b)
{
	struct timed_request old = *a;

	a->wr_id = b->wr_id;
	a->posted_ns = b->posted_ns;
	b->wr_id = old.wr_id;
	b->posted_ns = old.posted_ns;
}

static void limit_to(struct ledger_cell *cell, const struct ledger_cell *most)
{
	cell->count = MIN(cell->count, most->count);
	cell->bytes = MIN(cell->bytes, most->bytes);
}

static void remove_newest(struct timed_qp *qp, uint64_t wr_id)
{
	for (unsigned int i = qp->tail; i != qp->head; i--) {
		if (place(qp, i - 1)->wr_id != wr_id)
			continue;
		for (; i != qp->tail; i++)
			swap_requests(place(qp, i - 1), place(qp, i));
		qp->tail--;
		return;
	}
}

void timed_refuse(struct timed_qp *qp, const struct hook_request *request, bool whole)
{
	struct ledger_qp *record = qp->record;

	timed_lock(&qp->lock);
	record->doorbells -= whole;
	record->posted.count--;
	record->posted.bytes -= request->bytes;
	record->inlined -= !!(request->flags & IBV_SEND_INLINE);
	if (timed_is_signalled(qp, request)) {
		record->signalled--;
		remove_newest(qp, request->wr_id);
	}
	/* Another thread may have posted meanwhile, with totals that include this request. */
	for (unsigned int i = qp->tail; i != qp->head; i--) {
		struct ledger_cell *posted = &place(qp, i - 1)->posted;

		if (posted->count <= record->posted.count && posted->bytes <= record->posted.bytes)
			break;
		limit_to(posted, &record->posted);
	}
	limit_to(&record->ended, &record->posted);
	limit_to(&record->dropped, &record->ended);
	settle_state(qp, record->span.last_ns);
	timed_unlock(&qp->lock);
}

static noinline bool bring_to_head(struct timed_qp *qp, uint64_t wr_id)
{
	for (unsigned int i = qp->head; i != qp->tail && i - qp->head < MAX_OVERTAKEN; i++) {
		if (place(qp, i)->wr_id != wr_id)
			continue;
		for (; i != qp->head; i--)
			swap_requests(place(qp, i - 1), place(qp, i));
		return true;
	}
	/* A failure on the receive queue can be polled before the last good sends. */
	if (qp->context && !qp->failed)
		qp->record->unmatched++;
	return false;
}

static inline unsigned int latency_bucket(uint64_t posted_ns, uint64_t now_ns)
{
	if (unlikely((now_ns - posted_ns) >> LEDGER_LATENCY_BITS))
		return now_ns < posted_ns ? 0 : LEDGER_NR_LATENCIES - 1;
	return dpuscope_histogram_bucket(now_ns - posted_ns);
}

void timed_complete(struct timed_qp *qp, uint64_t wr_id, uint64_t now_ns)
{
	timed_lock(&qp->lock);
	if (likely(qp->head != qp->tail && place(qp, qp->head)->wr_id == wr_id) ||
	    bring_to_head(qp, wr_id)) {
		const struct timed_request *request = place(qp, qp->head++);
		struct ledger_qp *record = qp->record;

		timed_advance(qp, now_ns);
		note_peak(record);
		record->ended = request->posted;
		record->last_completion_ns = now_ns;
		record->latencies[latency_bucket(request->posted_ns, now_ns)]++;
		if (qp->head == qp->tail)
			settle_state(qp, now_ns);
	}
	timed_unlock(&qp->lock);
}
