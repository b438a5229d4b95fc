// SPDX-License-Identifier: GPL-2.0
/* Binds a device to an engine, and undoes that. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/sysfs.h"
#include "client/binding.h"
#include "host/module.h"
#include "host/takeover.h"

#define CORE_MODULE	"dpuscope"

static int take_over(const struct binding_request *request, const char *engine,
		     const char *driver, struct device_info *info)
{
	const char *bdf = request->bdf.text;
	struct error_saved saved;
	int err;

	err = takeover_take(bdf, driver);
	if (err)
		return err;
	err = netlink_bind(bdf, engine, request->dma_bits, driver, info);
	if (!err)
		return 0;
	error_save(&saved);
	if (takeover_give_back(bdf, driver))
		error_print();
	error_restore(&saved);
	return err;
}

/* Gives the device an engine. @before is NULL if the device is not bound. */
static int attach(const struct binding_request *request, const char *engine,
		  const struct device_info *before, struct device_info *info)
{
	const char *bdf = request->bdf.text, *owed = before ? before->previous_driver : "";
	char driver[DPUSCOPE_NAME_LEN];
	int err;

	if (owed[0] && !engine_find(engine)->is_driver &&
	    !takeover_find_driver(bdf, driver, sizeof(driver)))
		return error_set(EBUSY,
				 "%s was taken from the %s driver; 'dpuscope unbind' gives it back first",
				 bdf, owed);
	/* Try to bind first, so that a function that the engine refuses keeps its driver. */
	err = netlink_bind(bdf, engine, request->dma_bits, owed, info);
	if (err != -EBUSY || !request->force || !engine_find(engine)->is_driver ||
	    (before && before->buffer_bytes) || !takeover_find_driver(bdf, driver, sizeof(driver)))
		return err;
	return take_over(request, engine, driver, info);
}

/* Returns the device to the engine of @before, or unbinds it if @before is NULL. */
static int detach(const struct device_info *info, const struct device_info *before)
{
	const char *bdf = info->bdf.text;
	struct device_info after;
	int err;

	if (!before)
		return netlink_unbind(bdf) ?: takeover_give_back(bdf, info->previous_driver);
	/* The engine that comes back may need the driver to be there. */
	if (info->previous_driver[0] && !engine_find(before->engine)->is_driver) {
		err = netlink_bind(bdf, ENGINE_NONE, 0, NULL, &after);
		if (!err || err == -EEXIST)
			err = takeover_give_back(bdf, info->previous_driver);
		if (err || engine_find(before->engine)->only_watches)
			return err;
	}
	return netlink_bind(bdf, before->engine, 0, before->previous_driver, &after);
}

static int look(struct binding *binding, const char *bdf)
{
	int err = netlink_get(bdf, &binding->before);

	binding->was_bound = !err;
	return err == -ENODEV ? 0 : err;
}

/* Returns the name of the engine to use, or NULL if none fits. */
static const char *choose(const struct binding *binding, const struct binding_request *request)
{
	if (request->engine)
		return request->engine;
	if (binding->was_bound && !engine_find(binding->before.engine)->only_watches)
		return binding->before.engine;
	return request->watch ? ENGINE_NONE : engine_fitting(request->bdf.text);
}

static int nothing_fits(const struct binding_request *request)
{
	return error_set(ENODEV,
			 "%s has no RDMA device and is not an NVMe function, so no engine fits; see 'dpuscope list --all'",
			 request->bdf.text);
}

int binding_choose_engine(const struct binding_request *request, const struct engine **engine)
{
	struct binding binding = {};
	const char *chosen;
	int err;

	err = look(&binding, request->bdf.text);
	if (err)
		return err;
	chosen = choose(&binding, request);
	if (!chosen)
		return nothing_fits(request);
	*engine = engine_find(chosen);
	if (!(*engine)->name)
		return error_set(EOPNOTSUPP,
				 "%s is bound with the engine %s, which only a newer dpuscope knows",
				 request->bdf.text, chosen);
	return 0;
}

static int load_modules(struct binding *binding, const char *engine)
{
	const struct engine *row = engine_find(engine);
	int loaded = module_load(CORE_MODULE);

	if (loaded < 0)
		return loaded;
	binding->loaded_core = loaded;
	loaded = row->module ? module_load(row->module) : 0;
	if (loaded > 0)
		binding->loaded_engine = row;
	return loaded < 0 ? loaded : 0;
}

/* A module stays if others have bound devices meanwhile: unloading would abort their jobs. */
static int unload_modules(const struct binding *binding)
{
	bool engine_idle = binding->loaded_engine;
	struct device_info *infos;
	size_t nr;
	int err;

	if (!binding->loaded_core && !engine_idle)
		return 0;
	err = netlink_list(&infos, &nr);
	if (err)
		return err;
	for (size_t i = 0; i < nr && engine_idle; i++)
		engine_idle = engine_find(infos[i].engine) != binding->loaded_engine;
	free(infos);
	if (engine_idle)
		err = module_unload(binding->loaded_engine->module);
	if (!err && binding->loaded_core && !nr)
		err = module_unload(CORE_MODULE);
	return err;
}

static int change(struct binding *binding, const struct binding_request *request,
		  const char *engine)
{
	int err = load_modules(binding, engine);

	/* Options in modprobe.d may have made the module bind it. */
	if (!err && binding->loaded_core)
		err = look(binding, request->bdf.text);
	if (err)
		return err;
	if (binding->was_bound && !strcmp(binding->before.engine, engine)) {
		binding->info = binding->before;
		return 0;
	}
	err = attach(request, engine, binding->was_bound ? &binding->before : NULL, &binding->info);
	binding->changed = !err;
	return err;
}

/*
 * A shared lock on the function's sysfs directory tells the command that bound the device
 * that we use it too. We go on without the lock if we cannot get it.
 */
static int announce_use(const char *bdf)
{
	int fd = open(sysfs_path(SYSFS_PCI "%s", bdf).text, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		flock(fd, LOCK_SH | LOCK_NB);
	return fd;
}

static int hold(struct binding *binding, const struct binding_request *request)
{
	const char *engine;
	int err;

	err = look(binding, request->bdf.text);
	if (err)
		return err;
	engine = choose(binding, request);
	if (!engine)
		return nothing_fits(request);
	err = change(binding, request, engine);
	if (!err && !binding->changed && request->dma_bits)
		return error_set(EEXIST,
				 "%s is already bound with the engine %s; unbind it to change --dma-bits",
				 request->bdf.text, engine);
	return err;
}

int binding_hold(struct binding *binding, const struct binding_request *request)
{
	int err;

	*binding = (struct binding){ .lock_fd = announce_use(request->bdf.text) };
	err = hold(binding, request);
	if (err)
		binding_release(binding);
	return err;
}

static int put_back(struct binding *binding)
{
	const char *bdf = binding->info.bdf.text;
	struct device_info now;
	int err;

	err = netlink_get(bdf, &now);
	if (err == -ENODEV)
		return takeover_give_back(bdf, binding->info.previous_driver);
	if (err)
		return err;
	if (now.buffer_bytes ||
	    (!binding->was_bound && flock(binding->lock_fd, LOCK_EX | LOCK_NB) && errno == EAGAIN))
		return error_set(EBUSY, "%s stays bound, since another program is using it", bdf);
	if (binding->was_bound && !strcmp(now.engine, binding->before.engine))
		return 0;
	return detach(&now, binding->was_bound ? &binding->before : NULL);
}

void binding_release(struct binding *binding)
{
	struct error_saved saved;

	error_save(&saved);
	if (binding->changed && put_back(binding))
		error_print();
	if (unload_modules(binding))
		error_print();
	if (binding->lock_fd >= 0)
		close(binding->lock_fd);
	*binding = (struct binding){ .info = binding->info, .lock_fd = -1 };
	error_restore(&saved);
}

int binding_bind(const struct binding_request *request, struct device_info *info)
{
	struct binding binding = { .lock_fd = -1 };
	int err;

	err = look(&binding, request->bdf.text) ?:
	      change(&binding, request, choose(&binding, request) ?: ENGINE_NONE);
	if (!err && !binding.changed && !binding.loaded_core)
		err = error_set(EEXIST, "%s is already bound, as dpuscope%u with the engine %s",
				request->bdf.text, binding.info.index, binding.info.engine);
	if (err)
		binding_release(&binding);
	*info = binding.info;
	return err;
}

int binding_unbind(const char *bdf, struct device_info *info)
{
	return netlink_get(bdf, info) ?: detach(info, NULL);
}
