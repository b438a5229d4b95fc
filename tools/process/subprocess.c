// SPDX-License-Identifier: GPL-2.0
/* Starts a program, and reports its failure with its stderr. */
#include <ctype.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/temp.h"
#include "process/subprocess.h"

#define LOG_TAIL_LEN	300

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

int subprocess_start(struct subprocess *process, const char *const *words, const char *package,
		     int in_fd, int out_fd)
{
	int errnum;

	*process = (struct subprocess){ .name = words[0], .log_fd = temp_file() };
	if (process->log_fd < 0)
		return process->log_fd;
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

int subprocess_wait(struct subprocess *process)
{
	char words[LOG_TAIL_LEN + 1];
	int status = 0;

	while (waitpid(process->pid, &status, 0) < 0 && errno == EINTR)
		;
	process->pid = 0;
	read_log_tail(process->log_fd, words);
	close(process->log_fd);
	if (WIFSIGNALED(status))
		return error_set(EIO, "%s was ended by a signal: %s", process->name,
				 strsignal(WTERMSIG(status)));
	if (status)
		return error_set(EIO, "%s failed with status %d: %s", process->name,
				 WEXITSTATUS(status), words);
	return 0;
}
