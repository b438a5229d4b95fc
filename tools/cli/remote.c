// SPDX-License-Identifier: GPL-2.0
/* Runs a program on the DPU, and passes on what it prints. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/user.h"
#include "cli/progress.h"
#include "cli/remote.h"
#include "process/interrupt.h"

#define STATUS_NOT_FOUND	127
#define EXIT_GRACE_MS		1500
#define TERM_GRACE_MS		500
#define REAP_POLL_MS		10

/*
 * A process group of its own would shield it from Ctrl-C too, but would keep it
 * from reading a password. ssh leaves SIGINT ignored, except as the client of a
 * shared connection, where the mask holds.
 */
static void shield_from_interrupt(void)
{
	sigset_t set;

	signal(SIGINT, SIG_IGN);
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigprocmask(SIG_SETMASK, &set, NULL);
}

static void become_command(int pipes[][2], const char *script, const char *line)
{
	shield_from_interrupt();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(pipes[fd][fd != STDIN_FILENO], fd);
	if (!user_become()) {
		execl("/bin/sh", "sh", "-c", script, "sh", line, NULL);
		error_errno(errno, "cannot run /bin/sh");
	}
	error_print();
	_exit(STATUS_NOT_FOUND);
}

static void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static int spawn(struct remote *remote, const char *script, const char *line)
{
	int pipes[3][2] = { { -1, -1 }, { -1, -1 }, { -1, -1 } };
	pid_t pid = -1;
	int errnum;

	/* If our parent ignored SIGCHLD, the child's status would be thrown away. */
	signal(SIGCHLD, SIG_DFL);
	if (!pipe2(pipes[0], O_CLOEXEC) && !pipe2(pipes[1], O_CLOEXEC) &&
	    !pipe2(pipes[2], O_CLOEXEC))
		pid = fork();
	errnum = errno;
	if (!pid)
		become_command(pipes, script, line);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		close_fd(&pipes[fd][fd != STDIN_FILENO]);
		if (pid < 0)
			close_fd(&pipes[fd][fd == STDIN_FILENO]);
	}
	if (pid < 0)
		return error_errno(errnum, "cannot start '%s'", remote->command);
	remote->pid = pid;
	remote->in_fd = pipes[STDIN_FILENO][1];
	remote->out.fd = pipes[STDOUT_FILENO][0];
	remote->err.fd = pipes[STDERR_FILENO][0];
	fcntl(remote->out.fd, F_SETFL, O_NONBLOCK);
	fcntl(remote->err.fd, F_SETFL, O_NONBLOCK);
	return 0;
}

int remote_start(struct remote *remote, const char *command, const char *const *words)
{
	char *line = text_shell_words(words), *script;
	int err;

	*remote = (struct remote){ .command = command, .program = words[0] };
	if (!line || asprintf(&script, "exec %s \"$1\"", command) < 0) {
		free(line);
		return error_errno(ENOMEM, "cannot start '%s'", command);
	}
	err = spawn(remote, script, line);
	free(script);
	free(line);
	return err;
}

/* Says whether stream->line now holds a line, or as much of one as fits. It never waits. */
static bool take_line(struct remote_stream *stream)
{
	char byte;

	while (stream->len < sizeof(stream->line) - 1) {
		ssize_t got = stream->fd < 0 ? 0 : read(stream->fd, &byte, 1);

		if (got < 0 && (errno == EAGAIN || errno == EINTR))
			return false;
		if (got <= 0)
			close_fd(&stream->fd);
		if (got <= 0 && !stream->len)
			return false;
		if (got <= 0 || byte == '\n')
			break;
		if (byte)
			stream->line[stream->len++] = byte;
	}
	stream->has_return = stream->len && stream->line[stream->len - 1] == '\r';
	stream->line[stream->len - stream->has_return] = '\0';
	stream->len = 0;
	return true;
}

/* Passes on one line of stderr at most, so that a flood cannot delay a deadline. */
static bool relay_line(struct remote *remote)
{
	char *text;

	if (!take_line(&remote->err))
		return false;
	text = text_to_printable(remote->err.line);
	if (text && *text) {
		snprintf(remote->last_error_line, sizeof(remote->last_error_line), "%s", text);
		progress_hide();
		fprintf(stderr, "%s\n", text);
		progress_show();
	}
	free(text);
	return true;
}

int remote_read_line(struct remote *remote, const char **line, unsigned long long deadline_ns)
{
	*line = remote->out.line;
	while (monotonic_ns() < deadline_ns) {
		struct pollfd fds[] = {
			{ .fd = remote->out.fd, .events = POLLIN },
			{ .fd = remote->err.fd, .events = POLLIN },
		};
		int err;

		if (remote->out.fd < 0)
			return error_set(EPIPE, "'%s' has ended", remote->command);
		err = interrupt_poll(fds, ARRAY_SIZE(fds), clock_ms_until(deadline_ns));
		if (err < 0)
			return err;
		relay_line(remote);
		if (take_line(&remote->out))
			return 0;
	}
	return error_set(ETIMEDOUT, "%s does not answer through '%s'", remote->program,
			 remote->command);
}

int remote_write(struct remote *remote, const void *data, size_t len)
{
	return file_write_all(remote->in_fd, remote->command, data, len);
}

static void *watch(void *arg)
{
	struct remote *remote = arg;

	while (remote->out.fd >= 0) {
		struct pollfd fds[] = {
			{ .fd = remote->stop_fd, .events = POLLIN },
			{ .fd = remote->out_is_lent ? -1 : remote->out.fd, .events = POLLIN },
			{ .fd = remote->err.fd, .events = POLLIN },
		};

		if (poll(fds, ARRAY_SIZE(fds), -1) > 0 && fds[0].revents)
			return NULL;
		relay_line(remote);
		if (!remote->out_is_lent)
			take_line(&remote->out);
	}
	__atomic_store_n(&remote->gone, true, __ATOMIC_RELAXED);
	pthread_kill(remote->owner, SIGUSR1);
	return NULL;
}

static void only_wake(int number __maybe_unused)
{
}

int remote_watch(struct remote *remote)
{
	/* SA_RESTART keeps file I/O going. The module's waits end with EINTR regardless. */
	struct sigaction action = { .sa_handler = only_wake, .sa_flags = SA_RESTART };
	int err;

	remote->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (remote->stop_fd < 0)
		return error_errno(errno, "cannot watch '%s'", remote->command);
	sigaction(SIGUSR1, &action, NULL);
	remote->owner = pthread_self();
	err = interrupt_thread_create(&remote->watcher, watch, remote);
	remote->watching = !err;
	if (err)
		close_fd(&remote->stop_fd);
	return err;
}

bool remote_is_gone(const struct remote *remote)
{
	return __atomic_load_n(&remote->gone, __ATOMIC_RELAXED);
}

static bool reap(struct remote *remote, int timeout_ms)
{
	uint64_t deadline_ns = clock_after_ms(timeout_ms);

	do {
		struct pollfd fd = { .fd = remote->err.fd, .events = POLLIN };

		if (!remote->reaped)
			remote->reaped = waitpid(remote->pid, &remote->status, WNOHANG);
		take_line(&remote->out);
		if (relay_line(remote))
			continue;
		if (remote->reaped)
			break;
		poll(&fd, 1, REAP_POLL_MS);
	} while (monotonic_ns() < deadline_ns);
	return remote->reaped;
}

void remote_stop(struct remote *remote, int grace_ms)
{
	if (!remote->pid)
		return;
	if (remote->watching) {
		eventfd_write(remote->stop_fd, 1);
		pthread_join(remote->watcher, NULL);
		close_fd(&remote->stop_fd);
		remote->watching = false;
	}
	close_fd(&remote->in_fd);
	/* SIGTERM comes first, so that ssh can restore the terminal after a password prompt. */
	if (!reap(remote, grace_ms)) {
		kill(remote->pid, SIGTERM);
		if (!reap(remote, TERM_GRACE_MS)) {
			kill(remote->pid, SIGKILL);
			reap(remote, TERM_GRACE_MS);
		}
	}
	close_fd(&remote->out.fd);
	close_fd(&remote->err.fd);
	remote->pid = 0;
}

int remote_failed(struct remote *remote)
{
	const char *remedy = "";
	char how[64];

	remote_stop(remote, EXIT_GRACE_MS);
	if (WIFSIGNALED(remote->status))
		snprintf(how, sizeof(how), "was killed by signal %d", WTERMSIG(remote->status));
	else
		snprintf(how, sizeof(how), "ended with status %d", WEXITSTATUS(remote->status));
	if (WIFEXITED(remote->status) && WEXITSTATUS(remote->status) == STATUS_NOT_FOUND)
		remedy = "; check --remote, and install the agent there or give --agent-path";
	return error_set(EPIPE, "the agent, run by '%s', %s%s%s%s", remote->command, how,
			 remote->last_error_line[0] ? ": " : "", remote->last_error_line, remedy);
}
