// SPDX-License-Identifier: GPL-2.0
/* Looks for mounts, exports, open files and live interfaces below a PCI function. */
#include <ctype.h>
#include <fcntl.h>
#include <mntent.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/array.h"
#include "base/error.h"
#include "base/sysfs.h"
#include "host/in_use.h"
#include "host/nvmet.h"

/* udev opens each disk for a moment when it appears, such as when its driver returns. */
#define OPEN_TRIES	10
#define OPEN_PAUSE_US	100000

/**
 * struct in_use_node - a device file that the function's driver provides
 * @dir: its directory in sysfs
 * @path: its file in /dev
 * @type: S_IFBLK or S_IFCHR
 * @number: its major and minor
 * @fd: holds a whole disk exclusively, or -1
 */
struct in_use_node {
	char *dir;
	char *path;
	mode_t type;
	dev_t number;
	int fd;
};

static bool is_node(const struct in_use_node *node, mode_t mode, dev_t number)
{
	return (mode & S_IFMT) == node->type && number == node->number;
}

static bool names_node(const struct in_use_node *node, const char *path)
{
	struct stat st;

	return !strncmp(path, "/dev/", 5) && !stat(path, &st) &&
	       is_node(node, st.st_mode, st.st_rdev);
}

static int add_node(struct in_use *use, const char *dir, mode_t type)
{
	struct in_use_node *node;
	unsigned int major, minor;
	char text[32];

	if (!sysfs_read(text, sizeof(text), "%s/dev", dir) ||
	    sscanf(text, "%u:%u", &major, &minor) != 2)
		return 0;

	node = array_append(&use->nodes, &use->nr_nodes, sizeof(*node));
	if (!node)
		return -ENOMEM;
	*node = (struct in_use_node){
		.dir = strdup(dir), .type = type, .number = makedev(major, minor), .fd = -1,
	};
	if (!node->dir || asprintf(&node->path, "/dev/%s", basename(dir)) < 0) {
		node->path = NULL;
		return error_set(ENOMEM, "out of memory");
	}
	/* sysfs writes a slash in a disk's name as an exclamation mark. */
	for (char *c = strchr(node->path, '!'); c; c = strchr(c, '!'))
		*c = '/';
	return 0;
}

static int check_interface(const char *dir)
{
	long long flags = 0;

	sysfs_read_number(&flags, "%s/flags", dir);
	if (flags & IFF_UP)
		return error_set(EBUSY, "its interface %s is up", basename(dir));
	return 0;
}

/* sysfs lists only this namespace's interfaces, but the link count includes them all. */
static int check_hidden_interfaces(const char *dir, int nr_listed)
{
	struct stat st;

	if (strcmp(basename(dir), "net") || stat(sysfs_path("%s", dir).text, &st) ||
	    st.st_nlink <= 2U + nr_listed)
		return 0;
	return error_set(EBUSY, "it has an interface in another network namespace");
}

static int walk(struct in_use *use, const char *dir);

/* With native multipath, a controller's disks belong to its subsystem, elsewhere in sysfs. */
static int walk_nvme_subsystem(struct in_use *use, const char *controller)
{
	char dir[PATH_MAX];
	int err = 0;

	sysfs_for_each(entry, "class/nvme-subsystem") {
		snprintf(dir, sizeof(dir), "class/nvme-subsystem/%s", entry.name);
		if (!err && sysfs_exists("%s/%s", dir, controller))
			err = walk(use, dir);
	}
	return err;
}

static int visit(struct in_use *use, const char *dir)
{
	char class[NAME_MAX + 1];

	if (!sysfs_link_name(class, sizeof(class), "%s/subsystem", dir))
		return 0;
	if (!strcmp(class, "net"))
		return check_interface(dir);
	return add_node(use, dir, strcmp(class, "block") ? S_IFCHR : S_IFBLK) ?:
	       strcmp(class, "nvme") ? 0 : walk_nvme_subsystem(use, basename(dir));
}

/* Finds every device below @dir. Links lead out of the function, so they are not followed. */
static int walk(struct in_use *use, const char *dir)
{
	int nr_listed = 0, err = visit(use, dir);
	char child[PATH_MAX];

	sysfs_for_each(entry, "%s", dir) {
		snprintf(child, sizeof(child), "%s/%s", dir, entry.name);
		if (!err && entry.is_directory)
			err = walk(use, child);
		nr_listed++;
	}
	return err ?: check_hidden_interfaces(dir, nr_listed);
}

static int check_function(const char *bdf, const char *driver)
{
	long long nr_vfs = 0, boot_vga = 0;

	/* We cannot see who uses a VFIO function, and unbinding would wait for them. */
	if (strstr(driver, "vfio"))
		return error_set(EBUSY,
				 "it is set aside for a virtual machine or a userspace driver; if it is not, unbind it yourself");
	sysfs_read_number(&nr_vfs, SYSFS_PCI "%s/sriov_numvfs", bdf);
	if (nr_vfs)
		return error_set(EBUSY, "it has %lld virtual functions enabled", nr_vfs);
	sysfs_read_number(&boot_vga, SYSFS_PCI "%s/boot_vga", bdf);
	return boot_vga ? error_set(EBUSY, "it is the console's display") : 0;
}

/* A line of /proc/mounts or /proc/swaps starts with the device. A mount point follows it. */
static bool find_in_table(const struct in_use_node *node, const char *table, char place[static 256])
{
	FILE *file = setmntent(table, "re");
	const struct mntent *line;
	bool found = false;

	if (!file)
		return false;
	while (!found && (line = getmntent(file))) {
		found = names_node(node, line->mnt_fsname);
		snprintf(place, 256, "%s", line->mnt_dir);
	}
	endmntent(file);
	return found;
}

static int check_named_users(struct in_use_node *node)
{
	char place[PATH_MAX];

	if (find_in_table(node, "/proc/self/mounts", place))
		return error_set(EBUSY, "%s is mounted on %s", node->path, place);
	if (find_in_table(node, "/proc/swaps", place))
		return error_set(EBUSY, "%s is swap space", node->path);
	sysfs_for_each(holder, "%s/holders", node->dir)
		return error_set(EBUSY, "%s is held by %s (LVM, RAID or the like)", node->path,
				 holder.name);
	/* A loop device neither claims the disk below it nor appears among its holders. */
	sysfs_for_each(disk, "block")
		if (sysfs_read(place, sizeof(place), "block/%s/loop/backing_file", disk.name) &&
		    names_node(node, place))
			return error_set(EBUSY, "%s is held by %s", node->path, disk.name);
	return 0;
}

/* An exclusive open finds users in any namespace. Opening a disk covers its partitions. */
static int claim_disk(struct in_use_node *node)
{
	if (sysfs_exists("%s/partition", node->dir))
		return 0;
	if (!names_node(node, node->path))
		return error_set(ENOENT, "%s is missing, or is another device", node->path);
	node->fd = open(node->path, O_RDONLY | O_EXCL | O_NONBLOCK | O_CLOEXEC);
	if (node->fd >= 0)
		return 0;
	if (errno == EBUSY)
		return error_set(EBUSY,
				 "%s is mounted in another namespace, or is held exclusively",
				 node->path);
	return error_errno(errno, "cannot open %s", node->path);
}

static int check_disks(struct in_use *use, int (*check)(struct in_use_node *node))
{
	int err = 0;

	for (size_t i = 0; i < use->nr_nodes && !err; i++)
		if (use->nodes[i].type == S_IFBLK)
			err = check(&use->nodes[i]);
	return err;
}

/* Returns false if there is no file @path. *@node gets the node that the file is, or NULL. */
static bool find_node(const struct in_use *use, int dir_fd, const char *path,
		      const struct in_use_node **node)
{
	struct statx st;

	*node = NULL;
	/* A file on a dead NFS server must not hang this. */
	if (statx(dir_fd, path, AT_STATX_DONT_SYNC, STATX_TYPE, &st))
		return false;
	for (size_t i = 0; i < use->nr_nodes; i++)
		if (is_node(&use->nodes[i], st.stx_mode,
			    makedev(st.stx_rdev_major, st.stx_rdev_minor)))
			*node = &use->nodes[i];
	return true;
}

/* nvmet resolved the path when the export was enabled, and shows only the text. */
static int check_export(const char *subsystem, const char *path, const void *use)
{
	const struct in_use_node *node;

	if (path[0] != '/' || !find_node(use, AT_FDCWD, path, &node))
		return error_set(ENOENT,
				 "the nvmet subsystem %s exports '%s', and which disk that was cannot be told from here",
				 subsystem, path);
	if (node)
		return error_set(EBUSY, "%s is exported by the nvmet subsystem %s", node->path,
				 subsystem);
	return 0;
}

/* nvmet neither claims a disk that it exports nor appears among its holders. */
static int check_exports(const struct in_use *use)
{
	for (size_t i = 0; i < use->nr_nodes; i++)
		if (use->nodes[i].type == S_IFBLK || strstr(use->nodes[i].dir, "/nvme/"))
			return nvmet_visit_exports(check_export, use);
	return 0;
}

static int check_process(const struct in_use *use, int pid)
{
	const struct in_use_node *node = NULL;
	struct dirent *entry;
	char path[64], name[32];
	DIR *fds;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	fds = opendir(path);
	if (!fds)
		return 0;
	while (!node && (entry = readdir(fds)))
		find_node(use, dirfd(fds), entry->d_name, &node);
	closedir(fds);
	if (!node)
		return 0;
	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	path_read(path, name, sizeof(name));
	for (char *c = name; *c; c++)
		*c = isprint((unsigned char)*c) ? *c : '\0';
	return error_set(EBUSY, "%s is open in process %d (%s)", node->path, pid, name);
}

static int check_processes(const struct in_use *use)
{
	DIR *proc = opendir("/proc");
	struct dirent *entry;
	bool saw_self = false;
	int err = 0;

	if (!proc)
		return error_errno(errno, "cannot read /proc");
	while (!err && (entry = readdir(proc))) {
		int pid = isdigit((unsigned char)entry->d_name[0]) ? atoi(entry->d_name) : 0;

		saw_self |= pid == getpid();
		if (pid)
			err = check_process(use, pid);
	}
	closedir(proc);
	return err ?: saw_self ? 0 : error_set(ENOENT, "/proc does not list the processes");
}

static int wait_until_closed(const struct in_use *use)
{
	int err = check_processes(use);

	for (int try = 1; err == -EBUSY && try < OPEN_TRIES && !usleep(OPEN_PAUSE_US); try++)
		err = check_processes(use);
	return err;
}

int in_use_reserve(struct in_use *use, const char *bdf, const char *driver)
{
	char dir[PATH_MAX];
	int err;

	*use = (struct in_use){};
	snprintf(dir, sizeof(dir), SYSFS_PCI "%s", bdf);
	err = check_function(bdf, driver) ?:
	      walk(use, dir) ?:
	      check_disks(use, check_named_users) ?:
	      wait_until_closed(use) ?:
	      check_exports(use) ?:
	      check_disks(use, claim_disk);
	if (err)
		in_use_release(use);
	return err;
}

void in_use_release(struct in_use *use)
{
	while (use->nr_nodes) {
		struct in_use_node *node = &use->nodes[--use->nr_nodes];

		if (node->fd >= 0)
			close(node->fd);
		free(node->dir);
		free(node->path);
	}
	free(use->nodes);
	use->nodes = NULL;
}
