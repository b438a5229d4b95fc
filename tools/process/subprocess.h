/* SPDX-License-Identifier: GPL-2.0 */
/* A program that works for us: trace-cmd or gnuplot. */
#ifndef DPUSCOPE_PROCESS_SUBPROCESS_H
#define DPUSCOPE_PROCESS_SUBPROCESS_H

#include <sys/types.h>

/* @pid is 0 when it is not running. What it writes to stderr is kept in @log_fd. */
struct helper {
	const char *name;
	pid_t pid;
	int log_fd;
};

/*
 * @words end with NULL, and words[0] must outlive @helper. Ctrl-C does not reach
 * it. If it is not installed, the error names Debian's @package.
 */
int helper_start(struct helper *helper, const char *const *words, const char *package, int in_fd,
		 int out_fd);

/* Waits for its end. If it failed, the error has its last words. */
int helper_wait(struct helper *helper);

#endif
