// SPDX-License-Identifier: GPL-2.0
/*
 * What runs the engine. A doorbell is a write to plain memory, so somebody has to look.
 *
 * A program that calls ibv_poll_cq() or ibv_req_notify_cq() runs the engine itself,
 * just before libmlx5's own code. Its times then do not depend on a second CPU.
 * For all else there is a thread, which looks less often the longer nothing happens.
 */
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
		if (qp->cq->armed)
			return true;
	return false;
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
	next = engine_step();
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
		while (LIST_EMPTY(&all_qps))
			pthread_cond_wait(&wakeup, &lock);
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

static void run_in_caller(void)
{
	static __thread uint64_t blocked_ns __attribute__((tls_model("initial-exec")));
	uint64_t active_ns;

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
	polled_ns = now_ns();
	/* The caller may now go to sleep, and leave the rest to the thread. */
	if (engine_active_ns != active_ns && wake_ns > polled_ns + MAX_SPIN_NS &&
	    any_cq_is_armed())
		pthread_cond_signal(&wakeup);
	card_unlock();
}

static int poll_cq(struct ibv_cq *cq, int nr, struct ibv_wc *wc)
{
	run_in_caller();
	return context_of_fd(cq->context->cmd_fd)->poll_cq(cq, nr, wc);
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	int err = context_of_fd(cq->context->cmd_fd)->req_notify_cq(cq, solicited_only);

	run_in_caller();
	return err;
}

void clock_wrap_polling(struct context *context, struct ibv_context *verbs)
{
	if (context->poll_cq)
		return;
	context->poll_cq = verbs->ops.poll_cq;
	context->req_notify_cq = verbs->ops.req_notify_cq;
	verbs->ops.poll_cq = poll_cq;
	verbs->ops.req_notify_cq = req_notify_cq;
}
