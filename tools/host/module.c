// SPDX-License-Identifier: GPL-2.0
/* Loads, describes and unloads kernel modules with libkmod. */
#include <libkmod.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "base/sysfs.h"
#include "host/module.h"

static int load(struct kmod_ctx *ctx, const char *name);

bool module_is_loaded(const char *name)
{
	return sysfs_exists("module/%s", name);
}

static int explain(int errnum, const char *name)
{
	switch (errnum) {
	case EPERM:
		return error_set(errnum, "cannot load the module %s: %s", name,
				 geteuid() ? "that needs root; use sudo" :
				 "the kernel forbids it; with Secure Boot or lockdown, sign the module");
	case EKEYREJECTED:
	case ENOKEY:
		return error_set(errnum,
				 "cannot load the module %s: the kernel wants it signed with a key that it trusts",
				 name);
	case ENOEXEC:
	case EINVAL:
	case ENOENT:
		return error_set(errnum,
				 "cannot load the module %s: it does not match this kernel or its RDMA stack; see dmesg, and rebuild it",
				 name);
	default:
		return error_errno(errnum, "cannot load the module %s", name);
	}
}

/* The owner must match, or a program copied to /tmp/bin would load anyone's file. */
static bool find_in_checkout(const char *name, char *path, size_t size)
{
	char program[PATH_MAX], *file;
	struct stat self, module;
	struct utsname system;

	if (!realpath("/proc/self/exe", program) || stat(program, &self) || uname(&system))
		return false;
	*strrchr(program, '/') = '\0';
	if (snprintf(path, size, "%s/../modules/%s/%s.ko", program, system.release, name) >=
	    (int)size)
		return false;
	for (file = strrchr(path, '/'); *file; file++)
		if (*file == '_')
			*file = '-';
	return !stat(path, &module) && (!module.st_uid || module.st_uid == self.st_uid);
}

static int load_each(struct kmod_ctx *ctx, const char *names)
{
	char *copy = strdup(names), *rest = copy, *name;
	int err = copy ? 0 : error_errno(ENOMEM, "cannot load %s", names);

	while (err >= 0 && (name = strsep(&rest, ",")))
		if (*name)
			err = load(ctx, name);
	free(copy);
	return err < 0 ? err : 0;
}

/* depmod has not seen a checkout's module, so only the file knows what it needs. */
static int load_dependencies(struct kmod_ctx *ctx, struct kmod_module *module)
{
	struct kmod_list *info = NULL, *item;
	int err = 0;

	if (kmod_module_get_info(module, &info) < 0)
		return error_set(ENOEXEC, "%s is not a kernel module; rebuild it",
				 kmod_module_get_path(module));
	for (item = info; item && !err; item = kmod_list_next(info, item))
		if (!strcmp(kmod_module_info_get_key(item), "depends"))
			err = load_each(ctx, kmod_module_info_get_value(item));
	kmod_module_info_free_list(info);
	return err;
}

/* Converts the result of an insertion to what module_load() returns. */
static int inserted(int err, const char *name)
{
	if (err == -EEXIST)
		return 0;
	return err ? explain(err < 0 ? -err : EIO, name) : 1;
}

static int load_file(struct kmod_ctx *ctx, const char *name, const char *path)
{
	struct kmod_module *module;
	int err;

	err = kmod_module_new_from_path(ctx, path, &module);
	if (err)
		return error_errno(-err, "cannot read %s", path);
	err = load_dependencies(ctx, module) ?:
	      inserted(kmod_module_insert_module(module, 0, NULL), name);
	kmod_module_unref(module);
	return err;
}

static int load_installed(struct kmod_ctx *ctx, const char *name)
{
	struct kmod_module *module;
	int err;

	err = kmod_module_new_from_name(ctx, name, &module);
	if (err)
		return explain(-err, name);
	if (kmod_module_get_path(module))
		err = inserted(kmod_module_probe_insert_module(module, 0, NULL, NULL, NULL, NULL),
			       name);
	else
		err = error_set(ENOPKG,
				"there is no module %s in %s; with this kernel's headers, build it by DKMS or 'make modules'",
				name, kmod_get_dirname(ctx));
	kmod_module_unref(module);
	return err;
}

static int load(struct kmod_ctx *ctx, const char *name)
{
	char path[PATH_MAX];

	if (module_is_loaded(name))
		return 0;
	if (find_in_checkout(name, path, sizeof(path)))
		return load_file(ctx, name, path);
	return load_installed(ctx, name);
}

static struct kmod_ctx *open_library(void)
{
	struct kmod_ctx *ctx = kmod_new(NULL, NULL);

	if (ctx)
		kmod_set_log_priority(ctx, 0);
	return ctx;
}

/*
 * OFED's ib_core has other structures than the kernel's own, and is known by its use of
 * mlx_compat. A kernel without CONFIG_MODVERSIONS would load an engine that misreads them.
 */
static bool would_misread_ofed(const char *name)
{
	struct module_file engine, core;

	if (strcmp(name, "dpuscope_rdma"))
		return false;
	module_describe(name, &engine);
	if (!engine.found || engine.needs_ofed)
		return false;
	if (module_is_loaded("ib_core"))
		return sysfs_exists("module/mlx_compat/holders/ib_core");
	module_describe("ib_core", &core);
	return core.needs_ofed;
}

int module_load(const char *name)
{
	struct kmod_ctx *ctx;
	int err;

	if (module_is_loaded(name))
		return 0;
	if (would_misread_ofed(name))
		return error_set(ENOEXEC,
				 "cannot load the module %s: it was built for the kernel's own RDMA stack, which OFED has replaced; rebuild it",
				 name);
	ctx = open_library();
	if (!ctx)
		return explain(ENOMEM, name);
	err = load(ctx, name);
	kmod_unref(ctx);
	return err;
}

static void describe(struct kmod_module *module, struct module_file *file)
{
	struct kmod_list *info = NULL, *item;

	file->found = kmod_module_get_info(module, &info) > 0;
	for (item = info; item; item = kmod_list_next(info, item)) {
		const char *key = kmod_module_info_get_key(item);
		const char *value = kmod_module_info_get_value(item);

		if (!strcmp(key, "version"))
			snprintf(file->version, sizeof(file->version), "%s", value);
		file->is_signed |= !strcmp(key, "sig_id");
		file->needs_ofed |= !strcmp(key, "depends") && strstr(value, "mlx_compat");
	}
	kmod_module_info_free_list(info);
}

void module_describe(const char *name, struct module_file *file)
{
	struct kmod_ctx *ctx = open_library();
	struct kmod_module *module;
	char path[PATH_MAX];
	int err;

	*file = (struct module_file){};
	if (!ctx)
		return;
	if (find_in_checkout(name, path, sizeof(path)))
		err = kmod_module_new_from_path(ctx, path, &module);
	else
		err = kmod_module_new_from_name(ctx, name, &module);
	if (!err) {
		describe(module, file);
		kmod_module_unref(module);
	}
	kmod_unref(ctx);
}

int module_unload(const char *name)
{
	struct kmod_ctx *ctx = open_library();
	struct kmod_module *module;
	int err = ctx ? kmod_module_new_from_name(ctx, name, &module) : -ENOMEM;

	if (!err) {
		err = kmod_module_remove_module(module, 0);
		kmod_module_unref(module);
	}
	kmod_unref(ctx);
	if (err == -EAGAIN || err == -EBUSY)
		return error_set(EBUSY, "the module %s stays loaded, since it is in use", name);
	return err && err != -ENOENT ? error_errno(-err, "cannot unload the module %s", name) : 0;
}
