// SPDX-License-Identifier: GPL-2.0
/* Reads nvmet's tree in configfs, wherever that is mounted. */
#include <mntent.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/sysfs.h"
#include "host/nvmet.h"

static struct sysfs_path join(const char *dir, const char *name)
{
	struct sysfs_path path;

	if (snprintf(path.text, sizeof(path.text), "%s/%s", dir, name) >= (int)sizeof(path.text))
		path.text[0] = '\0';
	return path;
}

static bool find_subsystems(struct sysfs_path *dir)
{
	FILE *file = setmntent("/proc/self/mounts", "re");
	const struct mntent *line;
	bool found = false;

	if (!file)
		return false;
	while (!found && (line = getmntent(file))) {
		*dir = join(line->mnt_dir, "nvmet/subsystems");
		found = !strcmp(line->mnt_type, "configfs") && !access(dir->text, F_OK);
	}
	endmntent(file);
	return found;
}

/* A namespace's directory and a passthru's have the same two files. */
static int visit_export(const char *subsystem, const char *dir, nvmet_visit *visit, const void *arg)
{
	long long enabled = 0;
	char path[PATH_MAX];

	path_read_number(join(dir, "enable").text, &enabled);
	if (!enabled)
		return 0;
	path_read(join(dir, "device_path").text, path, sizeof(path));
	return visit(subsystem, path, arg);
}

static int visit_subsystem(const char *name, const char *dir, nvmet_visit *visit, const void *arg)
{
	struct sysfs_path namespaces = join(dir, "namespaces");
	struct sysfs_list list = path_list(namespaces.text);
	int err = visit_export(name, join(dir, "passthru").text, visit, arg);

	while (!err && sysfs_list_next(&list))
		err = visit_export(name, join(namespaces.text, list.name).text, visit, arg);
	sysfs_list_free(&list);
	return err;
}

int nvmet_visit_exports(nvmet_visit *visit, const void *arg)
{
	struct sysfs_list list;
	struct sysfs_path dir;
	long long users = 0;
	int err = 0;

	if (!find_subsystems(&dir)) {
		/* Exports outlast the mount, and each subsystem holds a reference to the module. */
		sysfs_read_number(&users, "module/nvmet/refcnt");
		if (!users)
			return 0;
		return error_set(ENOENT,
				 "nvmet is in use, and only configfs shows what it exports; mount that on /sys/kernel/config");
	}
	list = path_list(dir.text);
	while (!err && sysfs_list_next(&list))
		err = visit_subsystem(list.name, join(dir.text, list.name).text, visit, arg);
	sysfs_list_free(&list);
	return err;
}
