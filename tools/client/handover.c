// SPDX-License-Identifier: GPL-2.0
/* Writes and removes the files that an agent started by hand needs. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "client/handover.h"

static int remove_both(void)
{
	return file_remove(HANDOVER_DESCRIPTOR) ?: file_remove(HANDOVER_INFO);
}

int handover_clear_stale(void)
{
	int fd = file_open(HANDOVER_INFO, O_RDONLY | O_NONBLOCK | O_NOFOLLOW, 0);
	bool live = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;

	if (fd >= 0)
		close(fd);
	if (live)
		return error_set(EBUSY,
				 "%s here belongs to a dpuscope that is still running; end it, or use another directory",
				 HANDOVER_INFO);
	return remove_both();
}

static int write_info(struct handover *handover, const void *data, size_t len)
{
	struct file_out out;
	int err;

	err = file_out_open(&out, HANDOVER_INFO, FILE_PRIVATE);
	if (err)
		return err;
	/* Lock the file before it gets its name, so that nobody ever mistakes it for stale. */
	handover->lock_fd = fcntl(out.fd, F_DUPFD_CLOEXEC, 0);
	handover->published = handover->lock_fd >= 0;
	if (!handover->published)
		err = error_errno(errno, "cannot write %s", HANDOVER_INFO);
	flock(handover->lock_fd, LOCK_EX | LOCK_NB);
	err = err ?: file_out_write(&out, data, len) ?: file_out_commit(&out);
	file_out_abort(&out);
	return err;
}

int handover_publish(struct handover *handover, struct chardev *dev)
{
	void *data;
	size_t len;
	int err;

	err = chardev_fetch(dev, DPUSCOPE_IOC_INFO, &data, &len) ?: write_info(handover, data, len);
	free(data);
	if (err)
		return err;
	err = chardev_fetch(dev, DPUSCOPE_IOC_DESCRIPTOR, &data, &len) ?:
	      file_write(HANDOVER_DESCRIPTOR, data, len, FILE_PRIVATE);
	free(data);
	return err;
}

/* A script may have removed ours already, and started the next receiver. */
static bool replaced(const struct handover *handover)
{
	struct stat ours, there;

	return !fstat(handover->lock_fd, &ours) && !lstat(HANDOVER_INFO, &there) &&
	       (ours.st_ino != there.st_ino || ours.st_dev != there.st_dev);
}

void handover_withdraw(struct handover *handover)
{
	struct error_saved saved;
	bool keep;

	if (!handover->published)
		return;
	error_save(&saved);
	keep = replaced(handover);
	if (!keep && remove_both())
		error_print();
	close(handover->lock_fd);
	handover->published = false;
	error_restore(&saved);
}
