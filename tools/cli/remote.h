/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A program on the DPU, started through the user's own shell command, such as
 * "ssh dpu" or "cd /tmp && ssh dpu". Its end gets one more argument: a line for the far shell.
 *
 * It runs as the invoking user. It shares our terminal, to ask for a password,
 * but Ctrl-C does not reach it. What it writes to stderr is passed on.
 */
#ifndef DPUSCOPE_CLI_REMOTE_H
#define DPUSCOPE_CLI_REMOTE_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/args.h"
#include "base/util.h"

#define REMOTE_LINE_LEN	1024
/* This is long enough for someone to type a password. */
#define REMOTE_LOGIN_NS	(120 * NSEC_PER_SEC)

/*
 * @has_return says that @line ended with a carriage return, as it does through a terminal.
 * @is_cut says that it is only a piece of a longer line.
 */
struct remote_stream {
	int fd;
	size_t len;
	bool has_return;
	bool is_cut;
	char line[REMOTE_LINE_LEN];
};

/* A structure that is all zero stands for a program that has not been started. */
struct remote {
	const char *command;
	const char *program;
	pid_t pid;
	bool reaped;
	int status;
	int in_fd;
	struct remote_stream out;
	struct remote_stream err;
	char last_error_line[REMOTE_LINE_LEN];
	/* While this is set, its stderr is dropped. */
	bool muted;

	/* Set this before remote_watch() if someone else reads its stdout, and sees its end. */
	bool out_is_lent;
	bool watching;
	bool gone;
	int stop_fd;
	pthread_t watcher;
	pthread_t owner;
};

/* Takes the value of --remote into *@command, which is NULL at first. */
int remote_take_option(const char **command, const struct args *args);

/* @words end with NULL. @command and words[0] must outlive @remote. */
int remote_start(struct remote *remote, const char *command, const char *const *words);

/*
 * Reads a line of the program's stdout, which is valid until the next call. Returns 0,
 * -EPIPE if stdout is closed, or -ETIMEDOUT when monotonic_ns() reaches @deadline_ns.
 */
int remote_read_line(struct remote *remote, const char **line, unsigned long long deadline_ns);

/*
 * The same, but skips all that precedes @mark, such as a login script's text, and gives the
 * rest of that line. The two together must be shorter than half of REMOTE_LINE_LEN.
 */
int remote_find_line(struct remote *remote, const char *mark, const char **rest,
		     unsigned long long deadline_ns);

/* Writes to the program's stdin, which stays open. Returns -EPIPE if it has closed that. */
int remote_write(struct remote *remote, const void *data, size_t len);

/*
 * No more lines are read. If the program ends from now on, remote_is_gone()
 * becomes true, and a signal makes the caller's ioctl return EINTR.
 */
int remote_watch(struct remote *remote);
bool remote_is_gone(const struct remote *remote);

/* Undoes remote_watch(), so that lines can be read again. */
void remote_unwatch(struct remote *remote);

/* Closes its stdin. After @grace_ms it kills it and its descendants. Records no error. */
void remote_stop(struct remote *remote, int grace_ms);

/* Stops a program that ended early. Returns -EPIPE, with its status and last error line. */
int remote_failed(struct remote *remote);

#endif
