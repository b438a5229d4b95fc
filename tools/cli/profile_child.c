// SPDX-License-Identifier: GPL-2.0
/* Running a command with the hook preloaded. */
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/profile.h"
#include "lib/error.h"

#define LIBRARY		"libdpuscope-verbs.so"

/* Beside the program's own directory, so that a checkout and any prefix are alike. */
static const char *const library_directories[] = {
	"lib/dpuscope", "lib", "lib64/dpuscope", "lib64",
	"lib/" MULTIARCH "/dpuscope", "lib/" MULTIARCH,
};

static int find_library(char *path)
{
	char program[PATH_MAX], guess[2 * PATH_MAX];

	if (!realpath("/proc/self/exe", program))
		return error_errno(errno, "cannot find %s through /proc/self/exe", LIBRARY);
	*strrchr(program, '/') = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(library_directories); i++) {
		snprintf(guess, sizeof(guess), "%s/../%s/%s", program, library_directories[i],
			 LIBRARY);
		if (!realpath(guess, path))
			continue;
		if (strpbrk(path, " :"))
			return error_set(EINVAL,
					 "%s: LD_PRELOAD cannot hold a space or a colon; install dpuscope elsewhere",
					 path);
		return 0;
	}
	return error_set(ENOENT, "there is no %s in %s/../lib; build or install it with dpuscope",
			 LIBRARY, program);
}

/* Ours comes last, since a sanitizer's runtime insists on being first. */
static int set_environment(const char *library, const struct profile_session *session)
{
	const char *others = getenv("LD_PRELOAD") ?: "";
	char *preload;
	int err = 0;

	if (asprintf(&preload, "%s%s%s", others, *others ? ":" : "", library) < 0)
		return error_errno(ENOMEM, "cannot set LD_PRELOAD");
	if (setenv("LD_PRELOAD", preload, 1) || setenv(LEDGER_SESSION_ENV, session->variable, 1))
		err = error_errno(errno, "cannot set the command's environment");
	free(preload);
	return err;
}

static int spawn(char **words, const sigset_t *mask, pid_t *pid)
{
	posix_spawnattr_t attr;
	int errnum;

	posix_spawnattr_init(&attr);
	posix_spawnattr_setsigmask(&attr, mask);
	posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSIGMASK);
	errnum = posix_spawnp(pid, words[0], NULL, &attr, words, environ);
	posix_spawnattr_destroy(&attr);
	if (errnum == ENOENT)
		return error_set(errnum, "cannot run '%s': command not found", words[0]);
	return errnum ? error_errno(errnum, "cannot run '%s'", words[0]) : 0;
}

/* The terminal signals the command itself. A signal that a process sent us is passed on. */
static int wait_for_child(struct profile_session *session, pid_t pid, const sigset_t *signals,
			  int *status)
{
	const struct timespec period = { .tv_sec = 1 };
	siginfo_t info;
	pid_t ended;

	while (!(ended = waitpid(pid, status, WNOHANG))) {
		if (sigtimedwait(signals, &info, &period) < 0)
			profile_session_collect(session);
		else if (info.si_signo != SIGCHLD && info.si_code <= SI_USER && info.si_pid != pid)
			kill(pid, info.si_signo);
	}
	if (ended < 0)
		return error_errno(errno, "cannot wait for the command");
	*status = WIFSIGNALED(*status) ? 128 + WTERMSIG(*status) : WEXITSTATUS(*status);
	return 0;
}

/* The signals stay blocked, so that a second Ctrl-C does not cost the table. */
int profile_run_child(char **words, struct profile_tally *tally, int *status)
{
	static const int numbers[] = { SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP };
	struct profile_session session;
	char library[PATH_MAX];
	sigset_t signals, old;
	pid_t pid;
	int err;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaddset(&signals, numbers[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &signals, &old);
	err = find_library(library) ?: profile_session_begin(&session, tally);
	if (err)
		return err;
	err = set_environment(library, &session) ?: spawn(words, &old, &pid) ?:
	      wait_for_child(&session, pid, &signals, status);
	profile_session_end(&session);
	return err;
}
