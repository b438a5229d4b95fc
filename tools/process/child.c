// SPDX-License-Identifier: GPL-2.0
/* Runs the user's command, and forwards signals to it. */
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/wait.h"
#include "process/child.h"
#include "process/interrupt.h"

static int start(pid_t *pid, char *const *argv, const sigset_t *mask)
{
	posix_spawnattr_t attr;
	int errnum;

	posix_spawnattr_init(&attr);
	posix_spawnattr_setsigmask(&attr, mask);
	posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSIGMASK);
	errnum = posix_spawnp(pid, argv[0], NULL, &attr, argv, environ);
	posix_spawnattr_destroy(&attr);
	return errnum ? error_errno(errnum, "cannot run %s", argv[0]) : 0;
}

static int await(pid_t pid, const sigset_t *signals, void (*tick)(void *arg), void *arg)
{
	const struct timespec period = { .tv_sec = 1 };
	siginfo_t info;
	int status = 0;

	while (!waitpid(pid, &status, WNOHANG)) {
		int number = sigtimedwait(signals, &info, tick ? &period : NULL);

		if (number < 0 && tick)
			tick(arg);
		if (number < 0 || number == SIGCHLD)
			continue;
		wait_note_stop();
		/* A signal from the keyboard has already reached the whole process group. */
		if (info.si_code != SI_KERNEL || number == SIGHUP)
			kill(pid, number);
	}
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int child_supervise(char *const *argv, void (*tick)(void *arg), void *arg)
{
	sigset_t signals, old;
	pid_t pid;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(wait_stop_signals); i++)
		sigaddset(&signals, wait_stop_signals[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &signals, &old);
	return interrupt_check() ?: start(&pid, argv, &old) ?: await(pid, &signals, tick, arg);
}

int child_run(char *const *argv)
{
	sigset_t old;
	int result;

	sigprocmask(SIG_BLOCK, NULL, &old);
	result = child_supervise(argv, NULL, NULL);
	sigprocmask(SIG_SETMASK, &old, NULL);
	return result;
}

int child_failure_status(int err)
{
	error_print();
	return err == -EINTR ? 128 + interrupt_pending() : err == -ENOENT ? 127 : 126;
}
