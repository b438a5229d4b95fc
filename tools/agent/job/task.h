/* SPDX-License-Identifier: GPL-2.0 */
/* A task is slow work that has a thread of its own, so that the pulse goes on. One runs at most. */
#ifndef AGENT_JOB_TASK_H
#define AGENT_JOB_TASK_H

#include <pthread.h>

/* How much to hash, fill or copy between calls of task_cancelled(). */
#define TASK_PIECE_BYTES	(4UL << 20)

/* Returns a file descriptor that becomes readable when @work has returned, or an error. */
int task_start(int (*work)(void *arg), void *arg);
void task_cancel(void);

/* Waits for the work, and returns its result with its error text. */
int task_finish(void);

/* For the work: returns an error if its result is no longer wanted, or else 0. */
int task_cancelled(void);

/* Starts a thread with a small stack, and returns as pthread_create() does. */
int thread_start(pthread_t *thread, void *(*run)(void *arg), void *arg);

#endif
