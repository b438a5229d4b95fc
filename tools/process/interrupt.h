/* SPDX-License-Identifier: GPL-2.0 */
/* For a command that has something to finish or to put back after Ctrl-C. */
#ifndef DPUSCOPE_PROCESS_INTERRUPT_H
#define DPUSCOPE_PROCESS_INTERRUPT_H

#include <poll.h>
#include <pthread.h>

/*
 * From now on SIGINT, SIGTERM and SIGHUP only end a waiting call with EINTR.
 * A closed pipe and a file size limit become errors of the write.
 */
void interrupt_catch(void);

/* The last of those three signals to have come, or 0. */
int interrupt_pending(void);

/* 0, or -EINTR with a text. */
int interrupt_check(void);

/* As poll(2), but no signal is missed. Returns the count, or an error such as -EINTR. */
int interrupt_poll(struct pollfd *fds, nfds_t nr, int timeout_ms);

/* Starts a thread that takes no signals, so that they reach the caller's waits. */
int interrupt_thread_create(pthread_t *thread, void *(*run)(void *arg), void *arg);

#endif
