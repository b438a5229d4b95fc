/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows each send queue from post to completion, without touching a request.
 *
 * A send queue completes in order, and each signalled request completes once. So the hook keeps
 * a ring of the signalled requests, and a completion belongs to the oldest with its wr_id. It
 * also ends the unsignalled requests before that one.
 *
 * A request enters the ring before the provider gets it, because another thread may poll its
 * completion before the post returns. It is taken out again if the provider refuses it.
 */
#ifndef DPUSCOPE_HOOK_TIMED_H
#define DPUSCOPE_HOOK_TIMED_H

#include "hook/hook.h"
#include "hook/timing.h"

#pragma GCC visibility push(hidden)

#define TIMED_CHAINS	4096

#define cold		__attribute__((__cold__))

/* @owner is timed_self() of the thread that holds the lock, or 0. */
struct timed_lock {
	uintptr_t owner;
};

/* A signalled request in flight. @posted is the queue's total up to and including it. */
struct timed_request {
	uint64_t wr_id;
	uint64_t posted_ns;
	struct ledger_cell posted;
};

/* @lock nests inside a queue pair's. @nr counts the queue pairs in each state but LEDGER_IDLE. */
struct timed_device {
	struct timed_lock lock;
	unsigned int state;
	unsigned int nr[LEDGER_NR_STATES];
	struct ledger_device *record;
} __attribute__((__aligned__(64)));

/*
 * These are never freed and never leave their chain, so a chain is read without a lock. One that
 * is free has no @context, and an empty ring. @lock guards the members after @next and the
 * record, and no provider is called under it. It comes first, which saves a post one instruction.
 */
struct timed_qp {
	struct timed_lock lock;
	const struct ibv_context *context;
	uint32_t qp_num;
	struct timed_qp *next;
	unsigned int state;
	/* This is IBV_SEND_SIGNALED for a queue pair with sq_sig_all. */
	unsigned int forced_flags;
	/* @head and @tail count requests and wrap. The ring has @mask + 1 places. */
	unsigned int head;
	unsigned int tail;
	unsigned int mask;
	bool failed;
	struct timed_request *ring;
	struct ledger_qp *record;
	struct timed_device *device;
};

/* These too stay in their chains. That of a destroyed queue has no @cq. */
struct timed_cq {
	const void *cq;
	struct timed_cq *next;
	struct ledger_cq *record;
};

extern struct timed_qp *timed_qps[TIMED_CHAINS];
extern struct timed_cq *timed_cqs[TIMED_CHAINS];

/* clock.c */

extern struct ledger_clock hook_clock;

/* Needs the lock. The first call takes 2 ms. */
void hook_set_clock(void);

/* store.c. These need the lock, and return NULL if there is no room. */

struct ledger_file *hook_timed_ledger(void);
struct ledger_qp *hook_add_qp_record(void);

/* queues.c. Each does nothing unless the process is timed. */

void timed_add_qp(struct ibv_qp *qp, const struct ibv_qp_cap *cap, bool signals_all);
void timed_remove_qp(const struct ibv_qp *qp);
void timed_remove_cq(const struct ibv_cq *cq);
void timed_reset_qp(const struct ibv_qp *qp);

/* Call the first before the provider, and give its result to the second. */
uint64_t timed_begin_registration(void);
void timed_end_registration(struct ibv_context *context, uint64_t began_ns, unsigned int count);

/* The child of a fork calls this, since the records are its parent's. */
void timed_forget(void);

/* timed.c */

cold void timed_wait_for_lock(struct timed_lock *lock);

/* These need the queue pair's lock. */
cold void timed_start(struct timed_qp *qp, uint64_t now_ns);
cold void timed_grow_ring(struct timed_qp *qp);
void timed_drop_all(struct timed_qp *qp, uint64_t now_ns);

/* Takes back a post, last request first. @whole says that the call's first request is this. */
void timed_refuse(struct timed_qp *qp, const struct hook_request *request, bool whole);

/* Posts the thread's staged requests from @first on that have @key, or any if that is NULL. */
void timed_post_staged(struct timed_qp *qp, size_t first, const void *key);

void timed_complete(struct timed_qp *qp, uint64_t wr_id, uint64_t now_ns);
void timed_fail(struct timed_qp *qp, uint64_t now_ns);

/* On x86-64, reading the thread's pointer again is cheaper than keeping it in a register. */
static inline uintptr_t timed_self(void)
{
#ifdef __x86_64__
	uintptr_t self;

	asm volatile("mov %%fs:0, %0" : "=r"(self));
	return self;
#else
	return (uintptr_t)&hook_thread;
#endif
}

static inline bool timed_try_lock(struct timed_lock *lock)
{
	return __sync_bool_compare_and_swap(&lock->owner, 0, timed_self());
}

/* This is true in the handler of a signal that came while its thread held the lock. */
static inline bool timed_holds(const struct timed_lock *lock)
{
	return __atomic_load_n(&lock->owner, __ATOMIC_RELAXED) == timed_self();
}

static inline void timed_lock(struct timed_lock *lock)
{
	if (unlikely(!timed_try_lock(lock)))
		timed_wait_for_lock(lock);
}

static inline void timed_unlock(struct timed_lock *lock)
{
	__atomic_store_n(&lock->owner, 0, __ATOMIC_RELEASE);
}

static inline struct timed_qp *timed_find_qp(const struct ibv_context *context, uint32_t qp_num)
{
	struct timed_qp *qp = __atomic_load_n(&timed_qps[qp_num % TIMED_CHAINS], __ATOMIC_ACQUIRE);

	while (qp && unlikely(qp->context != context || qp->qp_num != qp_num))
		qp = qp->next;
	return qp;
}

static inline struct timed_cq **timed_cq_chain(const void *cq)
{
	return &timed_cqs[(uintptr_t)cq / 64 % TIMED_CHAINS];
}

static inline struct timed_cq *timed_find_cq(const void *address)
{
	struct timed_cq *cq = __atomic_load_n(timed_cq_chain(address), __ATOMIC_ACQUIRE);

	while (cq && unlikely(cq->cq != address))
		cq = cq->next;
	return cq;
}

/* Threads read the clock before they take the lock, so @now_ns may be a little in the past. */
static inline uint64_t timed_advance_span(struct ledger_span *span, unsigned int state,
					  uint64_t now_ns)
{
	uint64_t passed = now_ns - span->last_ns;

	if (unlikely(now_ns < span->last_ns))
		return 0;
	span->last_ns = now_ns;
	span->ns[state] += passed;
	return passed;
}

static inline uint64_t timed_in_flight(const struct ledger_qp *record)
{
	return record->posted.count - record->ended.count;
}

static inline void timed_advance(struct timed_qp *qp, uint64_t now_ns)
{
	struct ledger_qp *record = qp->record;

	record->request_ns += timed_advance_span(&record->span, qp->state, now_ns) *
			      timed_in_flight(record);
}

static __always_inline void timed_change_state(struct timed_qp *qp, unsigned int old,
					       unsigned int state, uint64_t now_ns)
{
	struct timed_device *device = qp->device;

	qp->state = state;
	timed_lock(&device->lock);
	timed_advance_span(&device->record->span, device->state, now_ns);
	if (old != LEDGER_IDLE)
		device->nr[old]--;
	if (state != LEDGER_IDLE)
		device->nr[state]++;
	if (state != LEDGER_BUSY)
		state = device->nr[LEDGER_BUSY] ? LEDGER_BUSY :
			device->nr[LEDGER_UNSIGNALLED] ? LEDGER_UNSIGNALLED : LEDGER_IDLE;
	device->state = state;
	device->record->state = state;
	timed_unlock(&device->lock);
}

static __always_inline void timed_set_state(struct timed_qp *qp, unsigned int state,
					    uint64_t now_ns)
{
	if (state != qp->state)
		timed_change_state(qp, qp->state, state, now_ns);
}

static __always_inline void timed_note_doorbell(struct timed_qp *qp)
{
	qp->record->doorbells++;
	qp->record->registered_at_last = qp->device->record->registered;
}

static __always_inline void timed_note_request(struct ledger_qp *record,
					       const struct hook_request *request)
{
	hook_add_to(&record->posted, request->bytes);
	if (request->flags & IBV_SEND_INLINE)
		record->inlined++;
}

static __always_inline bool timed_is_signalled(const struct timed_qp *qp,
					       const struct hook_request *request)
{
	return (request->flags | qp->forced_flags) & IBV_SEND_SIGNALED;
}

static __always_inline void timed_push(struct timed_qp *qp, uint64_t wr_id, uint64_t now_ns)
{
	qp->record->signalled++;
	qp->ring[qp->tail++ & qp->mask] =
		(struct timed_request){ wr_id, now_ns, qp->record->posted };
}

/*
 * A call that posts takes the lock, and then calls timed_open_post(), timed_add() for each
 * request, and timed_close_post().
 */
static __always_inline void timed_open_post(struct timed_qp *qp, uint64_t now_ns)
{
	if (unlikely(!qp->record->span.first_ns))
		timed_start(qp, now_ns);
	timed_advance(qp, now_ns);
	timed_note_doorbell(qp);
}

static __always_inline void timed_add(struct timed_qp *qp, const struct hook_request *request,
				      uint64_t now_ns)
{
	timed_note_request(qp->record, request);
	if (!timed_is_signalled(qp, request))
		return;
	if (unlikely(qp->tail - qp->head > qp->mask))
		timed_grow_ring(qp);
	timed_push(qp, request->wr_id, now_ns);
}

static __always_inline void timed_close_post(struct timed_qp *qp, uint64_t now_ns)
{
	timed_set_state(qp, qp->head != qp->tail ? LEDGER_BUSY : LEDGER_UNSIGNALLED, now_ns);
}

/*
 * A program with one request at a time changes the device's state with every post. That case has
 * code of its own, without the steps that an empty queue does not need.
 */
static __always_inline void timed_post_one(struct timed_qp *qp, const struct hook_request *request)
{
	uint64_t now_ns = ledger_now(&hook_clock);

	timed_lock(&qp->lock);
	if (qp->state == LEDGER_IDLE && timed_is_signalled(qp, request) &&
	    likely(now_ns >= qp->record->span.last_ns)) {
		timed_advance_span(&qp->record->span, LEDGER_IDLE, now_ns);
		timed_note_doorbell(qp);
		timed_note_request(qp->record, request);
		timed_push(qp, request->wr_id, now_ns);
		timed_change_state(qp, LEDGER_IDLE, LEDGER_BUSY, now_ns);
	} else {
		timed_open_post(qp, now_ns);
		timed_add(qp, request, now_ns);
		timed_close_post(qp, now_ns);
	}
	timed_unlock(&qp->lock);
}

/* Several threads may poll one queue. */
static inline void timed_count_poll(const void *address, bool empty)
{
	struct timed_cq *cq = timed_find_cq(address);

	if (cq)
		__atomic_fetch_add(empty ? &cq->record->empty_polls : &cq->record->other_polls, 1,
				   __ATOMIC_RELAXED);
}

#pragma GCC visibility pop

#endif
