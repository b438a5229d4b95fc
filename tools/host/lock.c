// SPDX-License-Identifier: GPL-2.0
/*
 * The locks belong to open files, so that one process can be in a roster twice. The kernel
 * reports no process for such a lock, and so each lock's range encodes the holder's pid.
 */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "host/lock.h"
#include "process/interrupt.h"

/* Each role has this many bytes of a roster's file, which is more than there are pids. */
#define ROLE_BYTES	(1 << 24)
#define RETRY_MS	10
#define COMMAND_BYTES	80

const char *lock_directory = "/run/dpuscope";
unsigned int lock_patience_ms = 30000;

static int lock_fd = -1;

struct lock_text lock_path(const char *name, const char *suffix)
{
	struct lock_text path;

	snprintf(path.text, sizeof(path.text), "%s/%s.%s", lock_directory, name, suffix);
	return path;
}

/* Returns the command line with no directory before the program, or NULL. The caller frees it. */
static char *read_command(pid_t pid)
{
	char path[32], line[PATH_MAX], *name;
	ssize_t len;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	len = read(fd, line, sizeof(line));
	close(fd);
	if (len <= 0)
		return NULL;
	line[--len] = '\0';
	name = basename(line);
	for (char *at = name; at < line + len; at++)
		*at = *at ?: ' ';
	if (strlen(name) > COMMAND_BYTES)
		memcpy(name + COMMAND_BYTES - 3, "...", 4);
	return text_to_printable(name);
}

struct lock_text lock_describe(pid_t pid)
{
	char *command = read_command(pid);
	struct lock_text who;

	snprintf(who.text, sizeof(who.text), "process %d (%s)", pid, command ?: "dpuscope");
	free(command);
	return who;
}

static int open_file(const char *path)
{
	return open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

/* Returns another holder's lock within the range. Its length is 0 if there is none. */
static struct flock find_lock(int fd, off_t start, off_t len)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = start, .l_len = len };

	if (fcntl(fd, F_OFD_GETLK, &lock) || lock.l_type == F_UNLCK)
		lock.l_len = 0;
	return lock;
}

/* Every holder locks the first byte, and as many more as make the length its pid. */
static int wait_for_lock(bool interruptible)
{
	struct flock ours = { .l_type = F_WRLCK, .l_len = getpid() };
	uint64_t deadline_ns = 0;
	pid_t last = -1;

	while (fcntl(lock_fd, F_OFD_SETLK, &ours)) {
		pid_t holder;

		if (errno != EAGAIN && errno != EACCES)
			return error_errno(errno, "cannot lock a file in %s", lock_directory);
		holder = find_lock(lock_fd, 0, 1).l_len;
		if (holder != last)
			deadline_ns = clock_after_ms(lock_patience_ms);
		else if (monotonic_ns() > deadline_ns)
			return error_set(EBUSY,
					 "%s has been binding or unbinding a device for %u s; let it finish, or kill it",
					 lock_describe(holder).text, lock_patience_ms / 1000);
		last = holder;
		if (interruptible && interrupt_pending())
			return interrupt_check();
		poll(NULL, 0, RETRY_MS);
	}
	return 0;
}

int lock_take(bool interruptible)
{
	static bool warned;
	int err;

	if (!mkdir(lock_directory, 0700) || errno == EEXIST)
		lock_fd = open_file(lock_path("binding", "lock").text);
	if (lock_fd < 0) {
		if (errno != EACCES && errno != EPERM && !geteuid() && !warned)
			error_note("cannot write in %s (%s), so run one command at a time",
				   lock_directory, strerror(errno));
		warned = true;
		return 0;
	}
	err = wait_for_lock(interruptible);
	if (err)
		lock_drop();
	return err;
}

void lock_drop(void)
{
	if (lock_fd >= 0)
		close(lock_fd);
	lock_fd = -1;
}

void roster_open(struct roster *roster, const char *name)
{
	roster->path = lock_path(name, "users");
	roster->fd = lock_fd < 0 ? -1 : open_file(roster->path.text);
	/* Commands that were killed leave their record behind. */
	if (roster->fd >= 0 && !roster_has_others(roster) && ftruncate(roster->fd, 0))
		roster_abandon(roster);
}

void roster_join(const struct roster *roster, enum roster_role role)
{
	struct flock ours = { .l_type = F_RDLCK, .l_start = role * ROLE_BYTES + getpid(),
			      .l_len = 1 };

	fcntl(roster->fd, F_OFD_SETLK, &ours);
}

void roster_abandon(struct roster *roster)
{
	if (roster->fd >= 0)
		close(roster->fd);
	roster->fd = -1;
}

void roster_close(struct roster *roster)
{
	if (!roster_has_others(roster))
		roster_dissolve(roster);
	roster_abandon(roster);
}

pid_t roster_find(const struct roster *roster, enum roster_role role)
{
	struct flock lock = find_lock(roster->fd, role * ROLE_BYTES, ROLE_BYTES);

	return lock.l_len ? lock.l_start % ROLE_BYTES : 0;
}

bool roster_has_others(const struct roster *roster)
{
	return roster_find(roster, ROSTER_SHARES) || roster_find(roster, ROSTER_OWNS);
}

void roster_read(const struct roster *roster, void *record, size_t size)
{
	struct stat st;

	if (!fstat(roster->fd, &st) && st.st_size == (off_t)size &&
	    pread(roster->fd, record, size, 0) < 0)
		error_note("cannot read %s: %s", roster->path.text, strerror(errno));
}

void roster_write(const struct roster *roster, const void *record, size_t size)
{
	if (roster->fd >= 0 && pwrite(roster->fd, record, size, 0) < 0)
		error_note("cannot write %s: %s", roster->path.text, strerror(errno));
}

void roster_dissolve(const struct roster *roster)
{
	if (roster->fd >= 0 && !roster_is_dissolved(roster))
		unlink(roster->path.text);
}

bool roster_is_dissolved(const struct roster *roster)
{
	struct stat st;

	return !fstat(roster->fd, &st) && !st.st_nlink;
}
