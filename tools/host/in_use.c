// SPDX-License-Identifier: GPL-2.0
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

/* udev opens each disk for a moment when it appears, as it does after a give-back. */
#define OPEN_TRIES	10
#define OPEN_PAUSE_US	100000

/**
 * struct usage_node - a device file that the function's driver provides
 * @dir: in sysfs
 * @path: in /dev
 * @type: S_IFBLK or S_IFCHR
 * @number: its major and minor
 * @fd: holds a whole disk exclusively, or -1
 */
struct usage_node {
	char *dir;
	char *path;
	mode_t type;
	dev_t number;
	int fd;
};

static bool is_node(const struct usage_node *node, mode_t mode, dev_t number)
{
	return (mode & S_IFMT) == node->type && number == node->number;
}

static bool names_node(const struct usage_node *node, const char *path)
{
	struct stat st;

	return !strncmp(path, "/dev/", 5) && !stat(path, &st) &&
	       is_node(node, st.st_mode, st.st_rdev);
}

static int add_node(struct usage *usage, const char *dir, mode_t type)
{
	struct usage_node *node;
	unsigned int major, minor;
	char text[32];

	if (!sysfs_read(text, sizeof(text), "%s/dev", dir) ||
	    sscanf(text, "%u:%u", &major, &minor) != 2)
		return 0;

	node = array_append(&usage->nodes, &usage->nr_nodes, sizeof(*node));
	if (!node)
		return -ENOMEM;
	*node = (struct usage_node){
		.dir = strdup(dir), .type = type, .number = makedev(major, minor), .fd = -1,
	};
	if (!node->dir || asprintf(&node->path, "/dev/%s", basename(dir)) < 0) {
		node->path = NULL;
		return error_set(ENOMEM, "out of memory");
	}
	/* sysfs spells a slash in a disk's name so. */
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

/* sysfs lists only this namespace's interfaces, but counts them all as links. */
static int check_hidden_interfaces(const char *dir, int nr_listed)
{
	struct stat st;

	if (strcmp(basename(dir), "net") || stat(sysfs_path("%s", dir).text, &st) ||
	    st.st_nlink <= 2U + nr_listed)
		return 0;
	return error_set(EBUSY, "it has an interface in another network namespace");
}

static int walk(struct usage *usage, const char *dir);

/* With native multipath, a controller's disks belong to its subsystem, elsewhere in sysfs. */
static int walk_nvme_subsystem(struct usage *usage, const char *controller)
{
	struct sysfs_list list;
	char dir[PATH_MAX];
	int err = 0;

	sysfs_list(&list, "class/nvme-subsystem");
	for (int i = 0; i < list.nr && !err; i++) {
		snprintf(dir, sizeof(dir), "class/nvme-subsystem/%s", list.entries[i]->d_name);
		if (sysfs_exists("%s/%s", dir, controller))
			err = walk(usage, dir);
	}
	sysfs_list_free(&list);
	return err;
}

static int visit(struct usage *usage, const char *dir)
{
	char class[NAME_MAX + 1];

	if (!sysfs_link_name(class, sizeof(class), "%s/subsystem", dir))
		return 0;
	if (!strcmp(class, "net"))
		return check_interface(dir);
	return add_node(usage, dir, strcmp(class, "block") ? S_IFCHR : S_IFBLK) ?:
	       strcmp(class, "nvme") ? 0 : walk_nvme_subsystem(usage, basename(dir));
}

/* Finds every device below @dir. Links lead out of the function, so they are not followed. */
static int walk(struct usage *usage, const char *dir)
{
	struct sysfs_list list;
	char child[PATH_MAX];
	int err;

	sysfs_list(&list, "%s", dir);
	err = visit(usage, dir) ?: check_hidden_interfaces(dir, list.nr);
	for (int i = 0; i < list.nr && !err; i++) {
		if (list.entries[i]->d_type != DT_DIR)
			continue;
		snprintf(child, sizeof(child), "%s/%s", dir, list.entries[i]->d_name);
		err = walk(usage, child);
	}
	sysfs_list_free(&list);
	return err;
}

static int check_function(const char *bdf, const char *driver)
{
	long long nr_vfs = 0, boot_vga = 0;

	/* Its users hold no file that shows it, and unbinding would wait for them. */
	if (strstr(driver, "vfio"))
		return error_set(EBUSY,
				 "it is set aside for a virtual machine or a userspace driver; if it is not, unbind it yourself");
	sysfs_read_number(&nr_vfs, SYSFS_PCI "%s/sriov_numvfs", bdf);
	if (nr_vfs)
		return error_set(EBUSY, "it has %lld virtual functions enabled", nr_vfs);
	sysfs_read_number(&boot_vga, SYSFS_PCI "%s/boot_vga", bdf);
	return boot_vga ? error_set(EBUSY, "it is the console's display") : 0;
}

/* A line of /proc/mounts starts with the source and the place, and of /proc/swaps with the file. */
static bool find_in_table(const struct usage_node *node, const char *table, char place[static 256])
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

static int check_holders(const struct usage_node *node)
{
	struct sysfs_list list;
	int err = 0;

	sysfs_list(&list, "%s/holders", node->dir);
	if (list.nr)
		err = error_set(EBUSY, "%s is held by %s (LVM, RAID or the like)", node->path,
				list.entries[0]->d_name);
	sysfs_list_free(&list);
	return err;
}

/* A loop device is the one stacked user that neither claims its disk nor shows as a holder. */
static int check_loops(const struct usage_node *node)
{
	char backing[PATH_MAX];
	struct sysfs_list list;
	int err = 0;

	sysfs_list(&list, "block");
	for (int i = 0; i < list.nr && !err; i++) {
		const char *name = list.entries[i]->d_name;

		if (sysfs_read(backing, sizeof(backing), "block/%s/loop/backing_file", name) &&
		    names_node(node, backing))
			err = error_set(EBUSY, "%s is held by %s", node->path, name);
	}
	sysfs_list_free(&list);
	return err;
}

static int check_named_users(struct usage_node *node)
{
	char place[256];

	if (find_in_table(node, "/proc/self/mounts", place))
		return error_set(EBUSY, "%s is mounted on %s", node->path, place);
	if (find_in_table(node, "/proc/swaps", place))
		return error_set(EBUSY, "%s is swap space", node->path);
	return check_holders(node) ?: check_loops(node);
}

/* This finds what the tables do not show, in any namespace. A disk answers for its partitions. */
static int claim_disk(struct usage_node *node)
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

static int check_disks(struct usage *usage, int (*check)(struct usage_node *node))
{
	int err = 0;

	for (size_t i = 0; i < usage->nr_nodes && !err; i++)
		if (usage->nodes[i].type == S_IFBLK)
			err = check(&usage->nodes[i]);
	return err;
}

static const struct usage_node *node_of_fd(const struct usage *usage, DIR *fds, const char *fd)
{
	struct statx st;

	/* A file on a dead NFS server must not hang this. */
	if (statx(dirfd(fds), fd, AT_STATX_DONT_SYNC, STATX_TYPE, &st))
		return NULL;
	for (size_t i = 0; i < usage->nr_nodes; i++)
		if (is_node(&usage->nodes[i], st.stx_mode,
			    makedev(st.stx_rdev_major, st.stx_rdev_minor)))
			return &usage->nodes[i];
	return NULL;
}

static int opened_by(const struct usage_node *node, int pid)
{
	char path[64], name[32] = "";
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	file = fopen(path, "re");
	if (file) {
		if (fscanf(file, "%31[ -~]", name) != 1)
			name[0] = '\0';
		fclose(file);
	}
	return error_set(EBUSY, "%s is open in process %d (%s)", node->path, pid, name);
}

static int check_process(const struct usage *usage, int pid)
{
	const struct usage_node *node = NULL;
	struct dirent *entry;
	char path[64];
	DIR *fds;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	fds = opendir(path);
	if (!fds)
		return 0;
	while (!node && (entry = readdir(fds)))
		node = node_of_fd(usage, fds, entry->d_name);
	closedir(fds);
	return node ? opened_by(node, pid) : 0;
}

static int check_processes(const struct usage *usage)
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
			err = check_process(usage, pid);
	}
	closedir(proc);
	return err ?: saw_self ? 0 : error_set(ENOENT, "/proc does not list the processes");
}

static int wait_until_closed(const struct usage *usage)
{
	int err = check_processes(usage);

	for (int try = 1; err == -EBUSY && try < OPEN_TRIES && !usleep(OPEN_PAUSE_US); try++)
		err = check_processes(usage);
	return err;
}

int usage_reserve(struct usage *usage, const char *bdf, const char *driver)
{
	char dir[PATH_MAX];
	int err;

	*usage = (struct usage){};
	snprintf(dir, sizeof(dir), SYSFS_PCI "%s", bdf);
	err = check_function(bdf, driver) ?:
	      walk(usage, dir) ?:
	      check_disks(usage, check_named_users) ?:
	      wait_until_closed(usage) ?:
	      check_disks(usage, claim_disk);
	if (err)
		usage_release(usage);
	return err;
}

void usage_release(struct usage *usage)
{
	while (usage->nr_nodes) {
		struct usage_node *node = &usage->nodes[--usage->nr_nodes];

		if (node->fd >= 0)
			close(node->fd);
		free(node->dir);
		free(node->path);
	}
	free(usage->nodes);
	usage->nodes = NULL;
}
