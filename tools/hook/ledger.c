// SPDX-License-Identifier: GPL-2.0
/* Names, creates, opens and removes the files that ledger.h describes. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "hook/ledger.h"

#define NAME_FORMAT	LEDGER_PREFIX ".%" PRIu32 ".%" PRIx64 ".%" PRIu32 ".%" PRIx64
#define CREATE_ATTEMPTS	8
/* Anyone can fill the directory, which must not delay everyone's programs. */
#define SWEEP_MAX_NAMES	65536

struct ledger_name_text ledger_format_name(const struct ledger_name *name)
{
	struct ledger_name_text out;

	snprintf(out.text, sizeof(out.text), NAME_FORMAT, name->uid, name->profile_id, name->pid,
		 name->tag);
	return out;
}

bool ledger_parse_name(const char *text, struct ledger_name *name)
{
	return sscanf(text, NAME_FORMAT, &name->uid, &name->profile_id, &name->pid,
		      &name->tag) == 4 && !strcmp(text, ledger_format_name(name).text);
}

const char *ledger_directory(void)
{
	const char *directory = secure_getenv("DPUSCOPE_SHM_DIR");

	return directory && *directory ? directory : "/dev/shm";
}

uint64_t ledger_random(void)
{
	uint64_t value;

	if (getrandom(&value, sizeof(value), GRND_NONBLOCK) != sizeof(value))
		value = monotonic_ns() ^ (uint64_t)getpid() << 40;
	return value ?: 1;
}

static int lock(int fd)
{
	struct flock whole = { .l_type = F_WRLCK };
	int errnum;

	if (fd < 0 || !fcntl(fd, F_SETLK, &whole))
		return fd;
	errnum = errno;
	close(fd);
	errno = errnum;
	return -1;
}

/* The file gets its name once it is locked, so nobody ever takes it for a dead one. */
static int create_locked(int dir_fd, const char *name)
{
	int fd = lock(openat(dir_fd, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
	char path[32];

	if (fd < 0)
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (!linkat(AT_FDCWD, path, dir_fd, name, AT_SYMLINK_FOLLOW))
		return fd;
	close(fd);
	return -1;
}

int ledger_create(int dir_fd, const struct ledger_name *name)
{
	struct ledger_name_text file = ledger_format_name(name);
	int fd = create_locked(dir_fd, file.text);
	struct stat status;

	/* Without /proc or O_TMPFILE, a sweep may come between the creation and the lock. */
	for (int i = 0; fd < 0 && i < CREATE_ATTEMPTS; i++) {
		fd = lock(openat(dir_fd, file.text, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600));
		if (fd < 0)
			return -1;
		if (fstat(fd, &status) || !status.st_nlink) {
			close(fd);
			fd = -1;
			errno = EAGAIN;
		}
	}
	/* The umask may have taken the owner's own rights. */
	if (fd >= 0)
		fchmod(fd, 0600);
	return fd;
}

static bool is_plain(const struct stat *status, const struct ledger_name *name)
{
	return S_ISREG(status->st_mode) && status->st_nlink <= 1 && status->st_uid == name->uid;
}

int ledger_open(int dir_fd, const struct ledger_name *name)
{
	struct ledger_name_text file = ledger_format_name(name);
	struct stat status;
	int fd;

	if (fstatat(dir_fd, file.text, &status, AT_SYMLINK_NOFOLLOW))
		return -1;
	if (is_plain(&status, name)) {
		/* It can be swapped meanwhile. O_NONBLOCK is for a FIFO, and for a lease. */
		fd = openat(dir_fd, file.text,
			    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
		if (fd < 0 || (!fstat(fd, &status) && is_plain(&status, name)))
			return fd;
		close(fd);
	}
	errno = EINVAL;
	return -1;
}

bool ledger_is_live(int fd, pid_t *pid)
{
	struct flock whole = { .l_type = F_RDLCK };

	*pid = 0;
	if (fcntl(fd, F_GETLK, &whole) || whole.l_type == F_UNLCK)
		return false;
	if (whole.l_pid > 0)
		*pid = whole.l_pid;
	return true;
}

/* Returns 1 if someone holds the file, 0 if nobody does, and -1 with errno. */
static int probe(int dir_fd, const struct ledger_name *name)
{
	int fd = ledger_open(dir_fd, name), live;
	pid_t pid;

	if (fd < 0)
		return -1;
	live = ledger_is_live(fd, &pid);
	close(fd);
	return live;
}

/* A profile run by root may start programs as other users, who can see its file but not open it. */
static bool profile_waits(int dir_fd, const struct ledger_name *ledger)
{
	const uint32_t owners[] = { ledger->uid, 0 };

	for (size_t i = 0; ledger->profile_id && ledger->pid && i < ARRAY_SIZE(owners); i++) {
		struct ledger_name name = { .uid = owners[i], .profile_id = ledger->profile_id };
		int live = probe(dir_fd, &name);

		if (live > 0 || (live < 0 && errno != ENOENT && errno != EINVAL))
			return true;
	}
	return false;
}

void ledger_reap(int dir_fd, const struct ledger_name *name)
{
	if (!probe(dir_fd, name) && !profile_waits(dir_fd, name))
		unlinkat(dir_fd, ledger_format_name(name).text, 0);
}

/* Counts this user's files. With a @stride, it also calls ledger_reap() on one in that many. */
static unsigned int walk(DIR *dir, unsigned int stride)
{
	unsigned int nr = 0, phase = stride ? ledger_random() % stride : 0;
	uid_t uid = geteuid();
	struct ledger_name name;
	struct dirent *entry;

	rewinddir(dir);
	for (int i = 0; i < SWEEP_MAX_NAMES && (entry = readdir(dir)); i++) {
		if (!ledger_parse_name(entry->d_name, &name) || name.uid != uid)
			continue;
		if (stride && nr % stride == phase)
			ledger_reap(dirfd(dir), &name);
		nr++;
	}
	return nr;
}

void ledger_sweep(int dir_fd, unsigned int limit)
{
	int fd = openat(dir_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (dir) {
		walk(dir, walk(dir, 0) / limit + 1);
		closedir(dir);
	} else if (fd >= 0) {
		close(fd);
	}
}
