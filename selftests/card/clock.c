// SPDX-License-Identifier: GPL-2.0
/*
 * What runs the engine. A doorbell is a write to plain memory, so somebody has to look.
 *
 * A program that polls a CQ or calls ibv_req_notify_cq() runs the engine itself,
 * just before libmlx5's own code. Its times then do not depend on a second CPU.
 * For all else there is a thread, which looks less often the longer nothing happens.
 *
 * With data=0 the program's calls that post also read the queue, and the thread works
 * only while a CQ is armed.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "card.h"

#define MIN_SLEEP_NS	20000
#define MAX_SLEEP_NS	4000000
/* The thread sleeps for this part of the time since something happened. */
#define SLEEP_DIVISOR	16
#define MAX_SPIN_NS	300000
#define SPIN_STEP_NS	1000
#define TIME_SLICE_NS	100000
/* A program that polled this recently is taken to be polling still. */
#define POLLING_NS	100000
#define POLLED_SLEEP_NS	1000000
/* A program that finds the card locked for this long goes to sleep on the lock. */
#define BLOCKED_NS	200000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t wakeup = PTHREAD_COND_INITIALIZER;
static unsigned int nr_waiters;
static uint64_t polled_ns, wake_ns;
/* Timers are late, so the thread spins for this last part of a wait. */
static uint64_t spin_ns;
static bool started;

void card_lock(void)
{
	__atomic_add_fetch(&nr_waiters, 1, __ATOMIC_RELAXED);
	pthread_mutex_lock(&lock);
	__atomic_sub_fetch(&nr_waiters, 1, __ATOMIC_RELAXED);
}

void card_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

static bool has_waiters(void)
{
	return __atomic_load_n(&nr_waiters, __ATOMIC_RELAXED);
}

static bool any_cq_is_armed(void)
{
	struct qp *qp;

	LIST_FOREACH(qp, &all_qps, link)
		if (qp->cq->armed || (qp->receives.cq && qp->receives.cq->armed))
			return true;
	return false;
}

static bool thread_has_work(void)
{
	struct qp *qp;

	LIST_FOREACH(qp, &all_qps, link)
		if (qp->object.context->options->data)
			return true;
	return any_cq_is_armed();
}

static void sleep_until(uint64_t ns)
{
	struct timespec until = { ns / 1000000000, ns % 1000000000 };

	wake_ns = ns;
	if (pthread_cond_clockwait(&wakeup, &lock, CLOCK_MONOTONIC, &until) != ETIMEDOUT)
		return;
	/* This settles where three timers in four are less late than the spin is long. */
	if (now_ns() - ns > spin_ns)
		spin_ns = MIN(spin_ns + 3 * SPIN_STEP_NS, MAX_SPIN_NS);
	else if (spin_ns)
		spin_ns -= SPIN_STEP_NS;
}

static void run_once(void)
{
	uint64_t now = now_ns(), next, sleep;

	if (now - polled_ns < POLLING_NS && !any_cq_is_armed()) {
		sleep_until(now + POLLED_SLEEP_NS);
		return;
	}
	engine_step();
	next = engine_next_ns();
	now = now_ns();
	if (next <= now + spin_ns) {
		/* The mutex is not fair, so let the others have it. */
		if (has_waiters()) {
			sleep_until(now + MIN_SLEEP_NS);
		} else {
			card_unlock();
			pthread_mutex_lock(&lock);
		}
		return;
	}
	sleep = MIN(MAX((now - engine_active_ns) / SLEEP_DIVISOR, MIN_SLEEP_NS), MAX_SLEEP_NS);
	sleep_until(MIN(now + sleep, next - spin_ns));
}

/* Since Linux 6.12, a thread with a short time slice runs as soon as it wakes. */
static void ask_for_short_slices(void)
{
	/* Older C libraries lack struct sched_attr, and the kernel's header clashes with them. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attr = {
		.size = sizeof(attr),
		.nice = getpriority(PRIO_PROCESS, 0),
		.runtime = TIME_SLICE_NS,
	};

	syscall(SYS_sched_setattr, 0, &attr, 0);
}

static void *run_thread(void *unused)
{
	cpu_set_t cpus;

	/* The thread that made the first QP may be bound to one CPU, and keep it busy. */
	memset(&cpus, 0xff, sizeof(cpus));
	sched_setaffinity(0, sizeof(cpus), &cpus);
	prctl(PR_SET_NAME, "card");
	prctl(PR_SET_TIMERSLACK, 1);
	ask_for_short_slices();
	card_lock();
	for (;;) {
		while (!thread_has_work()) {
			wake_ns = NEVER;
			pthread_cond_wait(&wakeup, &lock);
		}
		run_once();
	}
	return NULL;
}

/* The child of a fork has no thread, and the parent's queues are not its own. */
static void reset_in_child(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	wakeup = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	nr_waiters = 0;
	started = false;
	LIST_INIT(&all_qps);
}

int clock_start(void)
{
	sigset_t all, old;
	pthread_t thread;
	int err;

	if (started)
		return -pthread_cond_signal(&wakeup);
	pthread_atfork(NULL, NULL, reset_in_child);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	err = pthread_create(&thread, NULL, run_thread, NULL);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	started = !err;
	return -err;
}

static void ring_doorbell(const struct context *context, const struct ibv_qp *verbs)
{
	pthread_mutex_lock(&lock);
	engine_fetch(object_find(context, OBJECT_QP, verbs->qp_num));
	card_unlock();
}

static int post_send(struct ibv_qp *verbs, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	const struct context *context = context_of_fd(verbs->context->cmd_fd);
	int err = context->post_send(verbs, wr, bad);

	ring_doorbell(context, verbs);
	return err;
}

static int wr_complete(struct ibv_qp_ex *verbs)
{
	const struct context *context = context_of_fd(verbs->qp_base.context->cmd_fd);
	const struct qp *qp = object_find(context, OBJECT_QP, verbs->qp_base.qp_num);
	int err = qp->wr_complete(verbs);

	ring_doorbell(context, &verbs->qp_base);
	return err;
}

/*
 * libmlx5 sets this function after the card has changed the QP's state, so it is wrapped
 * at the next poll. A library that has wrapped it already would take ours for libmlx5's.
 */
static void wrap_wr_complete(struct qp *qp)
{
	struct ibv_qp_ex *verbs = (struct ibv_qp_ex *)qp->user_handle;
	Dl_info owner;

	qp->wrapping_tried = true;
	if (qp->object.by_devx || !dladdr(verbs->wr_complete, &owner) ||
	    !strstr(owner.dli_fname, "libmlx5"))
		return;
	qp->wr_complete = verbs->wr_complete;
	verbs->wr_complete = wr_complete;
}

static void run_in_caller(const struct context *context)
{
	static __thread uint64_t blocked_ns __attribute__((tls_model("initial-exec")));
	uint64_t active_ns;
	struct qp *qp;

	if (has_waiters() || pthread_mutex_trylock(&lock)) {
		blocked_ns = blocked_ns ?: now_ns();
		if (now_ns() - blocked_ns < BLOCKED_NS)
			return;
		/* The holder may be waiting for this CPU. */
		card_lock();
	}
	blocked_ns = 0;
	active_ns = engine_active_ns;
	engine_step();
	if (context->options->data)
		polled_ns = now_ns();
	else
		LIST_FOREACH(qp, &all_qps, link)
			if (!qp->wrapping_tried && qp->meter.requests &&
			    qp->object.context == context)
				wrap_wr_complete(qp);
	/* The caller may now go to sleep, and leave the rest to the thread. */
	if (engine_active_ns != active_ns && wake_ns > polled_ns + MAX_SPIN_NS &&
	    any_cq_is_armed())
		pthread_cond_signal(&wakeup);
	card_unlock();
}

static int poll_cq(struct ibv_cq *cq, int nr, struct ibv_wc *wc)
{
	const struct context *context = context_of_fd(cq->context->cmd_fd);

	run_in_caller(context);
	return context->poll_cq(cq, nr, wc);
}

static int start_poll(struct ibv_cq_ex *verbs, struct ibv_poll_cq_attr *attr)
{
	const struct context *context = context_of_fd(verbs->context->cmd_fd);
	const struct cq *cq = object_of_handle(context, OBJECT_CQ, verbs->handle);

	run_in_caller(context);
	return cq->start_poll(verbs, attr);
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	const struct context *context = context_of_fd(cq->context->cmd_fd);
	int err = context->req_notify_cq(cq, solicited_only);

	run_in_caller(context);
	return err;
}

void clock_wrap_polling(struct cq *cq)
{
	/* libibverbs names a CQ by its address, and each CQ of libmlx5 has room for this type. */
	struct ibv_cq_ex *extended = (struct ibv_cq_ex *)cq->user_handle;
	struct context *context = cq->object.context;
	struct ibv_context *verbs = extended->context;

	cq->start_poll = extended->start_poll;
	if (cq->start_poll)
		extended->start_poll = start_poll;
	if (context->poll_cq)
		return;
	context->poll_cq = verbs->ops.poll_cq;
	context->req_notify_cq = verbs->ops.req_notify_cq;
	verbs->ops.poll_cq = poll_cq;
	verbs->ops.req_notify_cq = req_notify_cq;
	if (context->options->data)
		return;
	context->post_send = verbs->ops.post_send;
	verbs->ops.post_send = post_send;
}
