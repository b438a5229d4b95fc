// SPDX-License-Identifier: GPL-2.0
/* Starts a program, and reports its failure with its stderr. */
#include <ctype.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/wait.h"
#include "process/subprocess.h"

#define LOG_TAIL_LEN	300
#define REAP_POLL_MS	5
#define IDLE_MS		3000
#define KILL_MS		1000

static int spawn(struct subprocess *process, const char *const *words, int in_fd, int out_fd)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attr;
	int errnum;

	/* An ignored SIGCHLD is inherited, and would discard the status. */
	signal(SIGCHLD, SIG_DFL);
	posix_spawnattr_init(&attr);
	posix_spawn_file_actions_init(&actions);
	errnum = posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSID) ?:
		 posix_spawn_file_actions_adddup2(&actions, in_fd, STDIN_FILENO) ?:
		 posix_spawn_file_actions_adddup2(&actions, out_fd, STDOUT_FILENO) ?:
		 posix_spawn_file_actions_adddup2(&actions, process->log_fd, STDERR_FILENO) ?:
		 posix_spawnp(&process->pid, words[0], &actions, &attr, (char *const *)words,
			      environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attr);
	return errnum;
}

struct launch {
	struct subprocess *process;
	const char *const *words;
	const char *const *hidden;
	int in_fd;
	int out_fd;
	int errnum;
};

/* The mounts become slaves first, so that what is mounted here reaches no other namespace. */
static int hide(const char *const *files)
{
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL))
		return errno;
	for (; *files; files++)
		if (mount("/dev/null", *files, NULL, MS_BIND, NULL) && errno != ENOENT)
			return errno;
	return 0;
}

/* A thread can leave the mount namespace by itself, and its children inherit the new one. */
static void *spawn_hiding(void *arg)
{
	struct launch *launch = arg;

	launch->process->hide_errnum = hide(launch->hidden);
	launch->errnum = spawn(launch->process, launch->words, launch->in_fd, launch->out_fd);
	return NULL;
}

int subprocess_start_hiding(struct subprocess *process, const char *const *words,
			    const char *package, int in_fd, int out_fd, const char *const *hidden)
{
	struct launch launch = { process, words, hidden, in_fd, out_fd, 0 };
	pthread_t thread;
	int errnum;

	/* The log is in memory, since it must be able to say that the disk is full. */
	*process = (struct subprocess){
		.name = words[0], .log_fd = memfd_create(words[0], MFD_CLOEXEC),
	};
	if (process->log_fd < 0)
		return error_errno(errno, "cannot start %s", process->name);
	if (hidden)
		errnum = pthread_create(&thread, NULL, spawn_hiding, &launch) ?:
			 pthread_join(thread, NULL) ?: launch.errnum;
	else
		errnum = spawn(process, words, in_fd, out_fd);
	if (!errnum)
		return 0;
	close(process->log_fd);
	process->pid = 0;
	if (errnum == ENOENT)
		return error_set(ENOENT,
				 "this needs %s, which is not on the PATH; install the package %s",
				 process->name, package);
	return error_errno(errnum, "cannot start %s", process->name);
}

int subprocess_start(struct subprocess *process, const char *const *words, const char *package,
		     int in_fd, int out_fd)
{
	return subprocess_start_hiding(process, words, package, in_fd, out_fd, NULL);
}

/* Reads the end of the log as one line. */
static void read_log_tail(int fd, char *words)
{
	off_t end = lseek(fd, 0, SEEK_END);
	off_t start = end > LOG_TAIL_LEN ? end - LOG_TAIL_LEN : 0;
	ssize_t got = pread(fd, words, LOG_TAIL_LEN, start);
	size_t len = 0;

	for (ssize_t i = 0; i < got; i++)
		if (isgraph((unsigned char)words[i]))
			words[len++] = words[i];
		else if (len && words[len - 1] != ' ')
			words[len++] = ' ';
	words[len - (len && words[len - 1] == ' ')] = '\0';
}

static uint64_t cpu_time_ns(pid_t pid)
{
	struct timespec time = {};
	clockid_t clock;

	if (!clock_getcpuclockid(pid, &clock))
		clock_gettime(clock, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

/*
 * After Ctrl-C a program may still finish its work, such as a long trace. So this gives up,
 * and returns false, only if the program then uses no CPU time for a while.
 */
static bool reap(pid_t pid, int *status)
{
	uint64_t used_ns = 0, deadline_ns = 0;

	while (!waitpid(pid, status, WNOHANG)) {
		uint64_t before_ns = used_ns;

		poll(NULL, 0, REAP_POLL_MS);
		if (!wait_stops())
			continue;
		used_ns = cpu_time_ns(pid);
		if (!deadline_ns || used_ns != before_ns)
			deadline_ns = clock_after_ms(IDLE_MS);
		else if (!clock_ms_until(deadline_ns))
			return false;
	}
	return true;
}

/* This waits for its children too, since the caller may have to remove what they hold open. */
static void kill_group(pid_t pid)
{
	uint64_t deadline_ns = clock_after_ms(KILL_MS);

	while (!kill(-pid, SIGKILL) && clock_ms_until(deadline_ns)) {
		poll(NULL, 0, REAP_POLL_MS);
		waitpid(pid, NULL, WNOHANG);
	}
}

int subprocess_wait(struct subprocess *process)
{
	char words[LOG_TAIL_LEN + 1];
	int status = 0;
	bool ended = reap(process->pid, &status);

	if (!ended)
		kill_group(process->pid);
	process->pid = 0;
	read_log_tail(process->log_fd, words);
	close(process->log_fd);
	if (!ended)
		return error_set(EINTR, "interrupted while %s did nothing", process->name);
	if (WIFSIGNALED(status))
		return error_set(EIO, "%s was ended by a signal: %s", process->name,
				 strsignal(WTERMSIG(status)));
	process->status = WEXITSTATUS(status);
	if (status)
		return error_set(EIO, "%s failed with status %d: %s", process->name,
				 WEXITSTATUS(status), words);
	return 0;
}
