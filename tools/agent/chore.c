// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"
#include "chore.h"
#include "control.h"
#include "thread.h"

struct chore {
	int (*work)(void *arg);
	void *arg;
	int done_fd;
	int result;
	struct error_saved error;
};

static atomic_bool cancelled;

int chore_cancelled(void)
{
	return atomic_load(&cancelled) ? error_set(ECANCELED, "the job was called off") : 0;
}

static void *chore_main(void *arg)
{
	struct chore *chore = arg;

	chore->result = chore->work(chore->arg);
	error_save(&chore->error);
	eventfd_write(chore->done_fd, 1);
	return NULL;
}

int chore_run(struct control *control, int (*work)(void *arg), void *arg)
{
	struct chore chore = { .work = work, .arg = arg, .done_fd = eventfd(0, EFD_CLOEXEC) };
	pthread_t thread;
	int ret;

	if (chore.done_fd < 0)
		return error_errno(errno, "cannot start a thread");
	ret = thread_start(&thread, chore_main, &chore);
	if (ret) {
		close(chore.done_fd);
		return error_errno(ret, "cannot start a thread");
	}
	if (!control_wait(control, chore.done_fd, true)) {
		atomic_store(&cancelled, true);
		control_wait(control, chore.done_fd, false);
	}
	pthread_join(thread, NULL);
	atomic_store(&cancelled, false);
	close(chore.done_fd);
	error_restore(&chore.error);
	return chore.result;
}
