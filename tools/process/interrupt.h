/* SPDX-License-Identifier: GPL-2.0 */
/* Catches Ctrl-C, for a command that has something to finish or to restore. */
#ifndef DPUSCOPE_PROCESS_INTERRUPT_H
#define DPUSCOPE_PROCESS_INTERRUPT_H

#include <poll.h>
#include <pthread.h>

/*
 * From now on SIGINT, SIGQUIT, SIGTERM and SIGHUP only end a waiting call with EINTR.
 * A closed pipe and a file size limit become errors of the write.
 */
void interrupt_catch(void);

/* Returns the last of those four signals that came, or 0. */
int interrupt_pending(void);

/* Returns -EINTR with a text if one of them has come, or else 0. */
int interrupt_check(void);

/* Works as poll(2) does, but misses no signal. Returns the count, or an error such as -EINTR. */
int interrupt_poll(struct pollfd *fds, nfds_t nr, int timeout_ms);

/* Starts a thread that takes no signals, so that they reach the caller's waits. */
int interrupt_thread_create(pthread_t *thread, void *(*run)(void *arg), void *arg);

#endif
