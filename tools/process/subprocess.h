/* SPDX-License-Identifier: GPL-2.0 */
/* Runs another program for us, such as trace-cmd or gnuplot. */
#ifndef DPUSCOPE_PROCESS_SUBPROCESS_H
#define DPUSCOPE_PROCESS_SUBPROCESS_H

#include <sys/types.h>

/*
 * @pid is 0 when it is not running. What it writes to stderr is kept in @log_fd. @status is its
 * exit status once it has exited.
 */
struct subprocess {
	const char *name;
	pid_t pid;
	int log_fd;
	int status;
	int hide_errnum;
};

/*
 * @words end with NULL, and words[0] must outlive @process. Ctrl-C does not reach
 * it. If it is not installed, the error names Debian's @package.
 */
int subprocess_start(struct subprocess *process, const char *const *words, const char *package,
		     int in_fd, int out_fd);

/*
 * Does the same, and the program finds the files in @hidden, which end with NULL, empty. That
 * needs a mount namespace. Without one, it still starts, and @process->hide_errnum says why.
 */
int subprocess_start_hiding(struct subprocess *process, const char *const *words,
			    const char *package, int in_fd, int out_fd, const char *const *hidden);

/*
 * Waits for the program to end. If it failed, the error quotes the end of its stderr.
 * One that hangs is killed after Ctrl-C, and the error is then -EINTR.
 */
int subprocess_wait(struct subprocess *process);

#endif
