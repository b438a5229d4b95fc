// SPDX-License-Identifier: GPL-2.0
/* Notes signals, and waits without missing one. */
#include <signal.h>

#include "base/error.h"
#include "base/wait.h"
#include "process/interrupt.h"

static int caught;

static void note_signal(int number)
{
	if (number == SIGPIPE || number == SIGXFSZ)
		return;
	__atomic_store_n(&caught, number, __ATOMIC_RELAXED);
	wait_note_stop();
}

void interrupt_catch(void)
{
	/* We use a handler, because children would inherit SIG_IGN. */
	struct sigaction action = { .sa_handler = note_signal }, old;

	sigaction(SIGPIPE, &action, NULL);
	sigaction(SIGXFSZ, &action, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(wait_stop_signals); i++) {
		sigaction(wait_stop_signals[i], NULL, &old);
		/* Under nohup, SIGHUP must stay ignored. */
		if (wait_stop_signals[i] != SIGHUP || old.sa_handler != SIG_IGN)
			sigaction(wait_stop_signals[i], &action, NULL);
	}
}

int interrupt_pending(void)
{
	return __atomic_load_n(&caught, __ATOMIC_RELAXED);
}

int interrupt_check(void)
{
	return interrupt_pending() ? error_set(EINTR, "interrupted") : 0;
}

static void block_all(sigset_t *old)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, old);
}

int interrupt_poll(struct pollfd *fds, nfds_t nr, int timeout_ms)
{
	struct timespec timeout = { timeout_ms / 1000, timeout_ms % 1000 * NSEC_PER_MSEC };
	int ready = 0, errnum = EINTR;
	sigset_t old;

	block_all(&old);
	while (errnum == EINTR && !interrupt_pending()) {
		ready = ppoll(fds, nr, timeout_ms < 0 ? NULL : &timeout, &old);
		errnum = ready < 0 ? errno : 0;
	}
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return interrupt_check() ?: errnum ? error_errno(errnum, "cannot wait") : ready;
}

int interrupt_thread_create(pthread_t *thread, void *(*run)(void *arg), void *arg)
{
	sigset_t old;
	int errnum;

	block_all(&old);
	errnum = pthread_create(thread, NULL, run, arg);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return errnum ? error_errno(errnum, "cannot start a thread") : 0;
}
