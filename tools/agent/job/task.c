// SPDX-License-Identifier: GPL-2.0
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"
#include "task.h"

/* This is less than a huge page, which could otherwise back each stack whole. */
#define STACK_BYTES	(512 * 1024)

static struct {
	int (*work)(void *arg);
	pthread_t thread;
	int done_fd;
	atomic_bool cancelled;
	int result;
	struct error_saved error;
} task;

int thread_start(pthread_t *thread, void *(*run)(void *arg), void *arg)
{
	pthread_attr_t attr;
	int ret;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_BYTES);
	ret = pthread_create(thread, &attr, run, arg);
	pthread_attr_destroy(&attr);
	return ret;
}

static void *task_main(void *arg)
{
	task.result = task.work(arg);
	error_save(&task.error);
	eventfd_write(task.done_fd, 1);
	return NULL;
}

int task_start(int (*work)(void *arg), void *arg)
{
	int ret;

	task.work = work;
	task.done_fd = eventfd(0, EFD_CLOEXEC);
	ret = task.done_fd < 0 ? errno : thread_start(&task.thread, task_main, arg);
	if (ret && task.done_fd >= 0)
		close(task.done_fd);
	return ret ? error_errno(ret, "cannot start a thread") : task.done_fd;
}

void task_cancel(void)
{
	atomic_store(&task.cancelled, true);
}

int task_cancelled(void)
{
	return atomic_load(&task.cancelled) ? error_set(ECANCELED, "the job was called off") : 0;
}

int task_finish(void)
{
	pthread_join(task.thread, NULL);
	atomic_store(&task.cancelled, false);
	close(task.done_fd);
	error_restore(&task.error);
	return task.result;
}
