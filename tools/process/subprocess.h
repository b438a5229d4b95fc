/* SPDX-License-Identifier: GPL-2.0 */
/* Runs another program for us, such as trace-cmd or gnuplot. */
#ifndef DPUSCOPE_PROCESS_SUBPROCESS_H
#define DPUSCOPE_PROCESS_SUBPROCESS_H

#include <sys/types.h>

/* @pid is 0 when it is not running. What it writes to stderr is kept in @log_fd. */
struct subprocess {
	const char *name;
	pid_t pid;
	int log_fd;
};

/*
 * @words end with NULL, and words[0] must outlive @process. Ctrl-C does not reach
 * it. If it is not installed, the error names Debian's @package.
 */
int subprocess_start(struct subprocess *process, const char *const *words, const char *package,
		     int in_fd, int out_fd);

/*
 * Waits for the program to end. If it failed, the error quotes the end of its stderr.
 * One that hangs is killed after Ctrl-C, and the error is then -EINTR.
 */
int subprocess_wait(struct subprocess *process);

#endif
