// SPDX-License-Identifier: GPL-2.0
/*
 * The library calls through which libibverbs finds and uses a device. In the lab
 * every process loads this, so there is no constructor, and all else passes through.
 */
#undef _FORTIFY_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "card.h"

#define EXPORT		__attribute__((visibility("default")))
#define MAX_FDS		65536
#define NODE_PATH	"/dev/infiniband/" NODE_PREFIX
#define NODE_STAND_IN	"/dev/zero"

static struct context *contexts[MAX_FDS];

struct context *context_of_fd(int fd)
{
	return fd >= 0 && fd < MAX_FDS ? contexts[fd] : NULL;
}

/* The child of a fork cannot use its parent's context, and must not destroy its objects. */
static struct context *own_context(int fd)
{
	struct context *context = context_of_fd(fd);

	return context && context->pid == getpid() ? context : NULL;
}

static int real_open(const char *path, int flags, mode_t mode)
{
	static int (*next)(const char *path, int flags, ...);

	if (!next)
		next = dlsym(RTLD_NEXT, "open");
	return next(path, flags, mode);
}

int real_close(int fd)
{
	static int (*next)(int fd);

	if (!next)
		next = dlsym(RTLD_NEXT, "close");
	return next(fd);
}

/* libibverbs lists the devices under $SYSFS_PATH. perf reads it too, and needs the real sysfs. */
EXPORT char *getenv(const char *name)
{
	static char sysfs[PATH_MAX];
	size_t length = strlen(name);

	if (!strcmp(name, "SYSFS_PATH") && strcmp(program_invocation_short_name, "perf")) {
		if (!sysfs[0])
			snprintf(sysfs, sizeof(sysfs), "%s/sys", card_dir());
		return sysfs;
	}
	for (char **entry = environ; entry && *entry; entry++)
		if (!strncmp(*entry, name, length) && (*entry)[length] == '=')
			return *entry + length + 1;
	return NULL;
}

/* Shows the kernel's devices beside the card. libibverbs skips a link that leads nowhere. */
static void link_kernel_devices(const char *class)
{
	char real[PATH_MAX], link[PATH_MAX];
	struct dirent *entry;
	DIR *dir;

	snprintf(real, sizeof(real), "/sys/class/%s", class);
	dir = opendir(real);
	if (!dir)
		return;
	while ((entry = readdir(dir))) {
		snprintf(real, sizeof(real), "/sys/class/%s/%s", class, entry->d_name);
		snprintf(link, sizeof(link), "%s/sys/class/%s/%s", card_dir(), class,
			 entry->d_name);
		if (symlink(real, link) && errno != EEXIST)
			break;
	}
	closedir(dir);
}

/* libibverbs reads sysfs only if it cannot ask the kernel. Other callers still can. */
EXPORT int nl_connect(struct nl_sock *socket, int protocol)
{
	int (*next)(struct nl_sock *socket, int protocol);
	void *libnl;
	Dl_info caller;

	if (protocol == NETLINK_RDMA && dladdr(__builtin_return_address(0), &caller) &&
	    strstr(caller.dli_fname, "libibverbs")) {
		/* A machine's own devices could have the card's names, so only guests do this. */
		if (!getenv("CARD_DIR")) {
			link_kernel_devices("infiniband");
			link_kernel_devices("infiniband_verbs");
		}
		return -1;
	}
	/* RTLD_NEXT does not search a library that came in through dlopen(). */
	libnl = dlopen("libnl-3.so.200", RTLD_LAZY | RTLD_NOLOAD);
	if (!libnl)
		return -1;
	next = dlsym(libnl, "nl_connect");
	dlclose(libnl);
	return next(socket, protocol);
}

/* Returns the function whose device node @path is, or -1. */
static int function_of_path(const char *path)
{
	if (strncmp(path, NODE_PATH, strlen(NODE_PATH)))
		return -1;
	path += strlen(NODE_PATH);
	return path[0] >= '0' && path[0] < '0' + NR_FUNCTIONS && !path[1] ? path[0] - '0' : -1;
}

static const char *stand_in(const char *path)
{
	return function_of_path(path) < 0 ? path : NODE_STAND_IN;
}

EXPORT int stat(const char *path, struct stat *status)
{
	return fstatat(AT_FDCWD, stand_in(path), status, 0);
}

/* This is stat() for a library that was built against glibc before 2.33. */
EXPORT int __xstat(int version, const char *path, struct stat *status)
{
	return stat(path, status);
}

EXPORT int access(const char *path, int mode)
{
	return faccessat(AT_FDCWD, stand_in(path), mode, 0);
}

static int open_node(enum function function, int flags)
{
	int fd = real_open(NODE_STAND_IN, flags, 0), err = EMFILE;

	if (fd < 0)
		return -1;
	if (fd < MAX_FDS) {
		card_lock();
		contexts[fd] = context_open(function);
		err = errno;
		card_unlock();
		if (contexts[fd])
			return fd;
	}
	real_close(fd);
	errno = err;
	return -1;
}

EXPORT int open(const char *path, int flags, ...)
{
	int function = function_of_path(path);
	va_list args;
	mode_t mode;

	if (function >= 0)
		return open_node(function, flags);
	va_start(args, flags);
	mode = va_arg(args, mode_t);
	va_end(args);
	return real_open(path, flags, mode);
}

EXPORT int close(int fd)
{
	struct context *context = own_context(fd);

	if (context) {
		card_lock();
		contexts[fd] = NULL;
		context_close(context);
		card_unlock();
	}
	return real_close(fd);
}

EXPORT int ioctl(int fd, unsigned long request, ...)
{
	struct context *context = request == RDMA_VERBS_IOCTL ? own_context(fd) : NULL;
	va_list args;
	void *arg;
	int err;

	va_start(args, request);
	arg = va_arg(args, void *);
	va_end(args);
	if (!context)
		return syscall(SYS_ioctl, fd, request, arg);

	card_lock();
	err = uverbs_ioctl(context, arg);
	card_unlock();
	if (!err)
		return 0;
	errno = -err;
	return -1;
}
