/* SPDX-License-Identifier: GPL-2.0 */
/* Threads with small stacks. */
#ifndef AGENT_THREAD_H
#define AGENT_THREAD_H

#include <pthread.h>

/* Below a huge page, which could otherwise back each stack whole. */
#define THREAD_STACK_BYTES	(512 * 1024)

/* Returns as pthread_create() does. */
static inline int thread_start(pthread_t *thread, void *(*run)(void *arg), void *arg)
{
	pthread_attr_t attr;
	int ret;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, THREAD_STACK_BYTES);
	ret = pthread_create(thread, &attr, run, arg);
	pthread_attr_destroy(&attr);
	return ret;
}

#endif
