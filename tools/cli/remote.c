// SPDX-License-Identifier: GPL-2.0
/* Runs a program on the DPU, and passes on what it prints. */
#include <ctype.h>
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
#include "process/family.h"
#include "process/interrupt.h"

#define STATUS_NOT_FOUND	127
#define EXIT_GRACE_MS		1500
#define TERM_GRACE_MS		500
#define REAP_POLL_MS		10

/*
 * A process group of its own would shield it from Ctrl-C too, but would keep it
 * from reading a password. ssh leaves these ignored, except as the client of a
 * shared connection, where the mask holds.
 */
static void shield_from_interrupt(void)
{
	sigset_t set;

	signal(SIGINT, SIG_IGN);
	signal(SIGQUIT, SIG_IGN);
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGQUIT);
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

/* Returns the last character outside quotes that may join two commands, or NULL. */
static const char *last_operator(const char *command, size_t len)
{
	const char *found = NULL;
	char quote = '\0';

	for (const char *at = command; at < command + len; at++) {
		if (*at == '\\' && quote != '\'')
			at++;
		else if (quote)
			quote = *at == quote ? '\0' : quote;
		else if (*at == '\'' || *at == '"')
			quote = *at;
		else if (strchr(";&|(\n", *at))
			found = at;
	}
	return found;
}

static size_t trimmed_len(const char *command)
{
	size_t len = strlen(command);

	while (len && isspace((unsigned char)command[len - 1]))
		len--;
	return len;
}

int remote_take_option(const char **command, const struct args *args)
{
	size_t len = trimmed_len(args->value);

	if (*command)
		return error_usage("%s is given twice, but a command reaches only one DPU",
				   args->name);
	if (!len)
		return error_usage("%s: its value is empty", args->name);
	if (last_operator(args->value, len) == args->value + len - 1)
		return error_usage("%s: '%s' ends with '%c', so it cannot take one more argument",
				   args->name, args->value, args->value[len - 1]);
	*command = args->value;
	return 0;
}

/* A lone program replaces the shell, which would otherwise clear the mask of signals. */
static bool is_lone_program(const char *command, size_t len)
{
	static const char *const shells_own[] = { "exec", "command", "eval" };
	const char *word = command + strspn(command, " \t");
	size_t word_len = strcspn(word, " \t=");

	for (size_t i = 0; i < ARRAY_SIZE(shells_own); i++)
		if (strlen(shells_own[i]) == word_len && !strncmp(word, shells_own[i], word_len))
			return false;
	return word[word_len] != '=' && !last_operator(command, len);
}

int remote_start(struct remote *remote, const char *command, const char *const *words)
{
	char *line = text_shell_words(words), *script;
	size_t len = trimmed_len(command);
	const char *exec = is_lone_program(command, len) ? "exec " : "";
	int err;

	*remote = (struct remote){ .command = command, .program = words[0] };
	if (!line || asprintf(&script, "%s%.*s \"$1\"", exec, (int)len, command) < 0) {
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

	for (size_t nr_nuls = 0; stream->len < sizeof(stream->line) - 1;) {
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
		else if (++nr_nuls == sizeof(stream->line))
			return false;
	}
	stream->is_cut = stream->len == sizeof(stream->line) - 1;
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
	if (text && *text && !remote->muted) {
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

/* Makes the end of a line that did not fit the start of the next piece. */
static void carry_over(struct remote_stream *stream)
{
	const size_t full = sizeof(stream->line) - 1;

	if (stream->has_return)
		stream->line[full - 1] = '\r';
	stream->len = full / 2;
	memmove(stream->line, stream->line + full - stream->len, stream->len);
}

int remote_find_line(struct remote *remote, const char *mark, const char **rest,
		     unsigned long long deadline_ns)
{
	for (*rest = NULL; !*rest;) {
		const char *line;
		int err = remote_read_line(remote, &line, deadline_ns);

		if (err)
			return err;
		if (remote->out.is_cut)
			carry_over(&remote->out);
		else
			while ((line = strstr(line, mark)))
				*rest = line += strlen(mark);
	}
	return 0;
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

void remote_unwatch(struct remote *remote)
{
	if (remote->watching) {
		eventfd_write(remote->stop_fd, 1);
		pthread_join(remote->watcher, NULL);
		close_fd(&remote->stop_fd);
	}
	remote->watching = false;
	remote->out_is_lent = false;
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

/* SIGTERM comes first, so that ssh can restore the terminal after a password prompt. */
static void end_by_force(struct remote *remote)
{
	uint64_t deadline_ns = clock_after_ms(TERM_GRACE_MS);
	struct family family;

	family_find(&family, remote->pid);
	family_signal(&family, SIGTERM);
	reap(remote, TERM_GRACE_MS);
	while (family_signal(&family, 0) && clock_ms_until(deadline_ns))
		poll(NULL, 0, REAP_POLL_MS);
	if (family_signal(&family, SIGKILL))
		reap(remote, TERM_GRACE_MS);
}

void remote_stop(struct remote *remote, int grace_ms)
{
	if (!remote->pid)
		return;
	remote_unwatch(remote);
	close_fd(&remote->in_fd);
	if (!reap(remote, grace_ms))
		end_by_force(remote);
	close_fd(&remote->out.fd);
	close_fd(&remote->err.fd);
	remote->pid = 0;
}

int remote_failed(struct remote *remote)
{
	const char *remedy = "";
	char how[64];

	remote->muted = false;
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
