// SPDX-License-Identifier: GPL-2.0
/*
 * Binds a device to an engine, and undoes that. Each public function is one transaction
 * under the lock of host/lock.h.
 */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/topology.h"
#include "client/binding.h"
#include "host/takeover.h"

static int take_over(const struct binding_request *request, const char *engine,
		     const char *driver, struct device_info *info)
{
	const char *bdf = request->bdf.text;
	struct error_saved saved;
	int err;

	err = takeover_take(bdf, driver);
	if (err)
		return err;
	err = netlink_bind(bdf, engine, request->dma_bits, NULL, driver, info);
	if (!err)
		return 0;
	error_save(&saved);
	if (takeover_give_back(bdf, driver))
		error_print();
	error_restore(&saved);
	return err;
}

/* Returns the RDMA device to ask for, or NULL. A released module takes no such request. */
static const char *via_for(const struct binding_request *request, const char *engine)
{
	char usual[TOPOLOGY_NAME_LEN];

	if (!request->via || !engine_find(engine)->listens)
		return NULL;
	device_find_rdma(request->bdf.text, usual, sizeof(usual));
	return strcmp(usual, request->via) ? request->via : NULL;
}

/* Gives the device an engine. @before is NULL if the device is not bound. */
static int attach(const struct binding_request *request, const char *engine,
		  const struct device_info *before, struct device_info *info)
{
	char driver[DPUSCOPE_NAME_LEN], owed[DPUSCOPE_NAME_LEN];
	const char *bdf = request->bdf.text;
	int err;

	if (!takeover_recall(bdf, owed, sizeof(owed)) && before)
		memcpy(owed, before->previous_driver, sizeof(owed));
	if (owed[0] && !engine_find(engine)->is_driver &&
	    !takeover_find_driver(bdf, driver, sizeof(driver)))
		return error_set(EBUSY,
				 "%s was taken from the %s driver; 'dpuscope unbind' gives it back first",
				 bdf, owed);
	/* Try to bind first, so that a function that the engine refuses keeps its driver. */
	err = netlink_bind(bdf, engine, request->dma_bits, via_for(request, engine), owed, info);
	if (err != -EBUSY || !request->force || !engine_find(engine)->is_driver ||
	    (before && before->buffer_bytes) || !takeover_find_driver(bdf, driver, sizeof(driver)))
		return err;
	return take_over(request, engine, driver, info);
}

/* Unbinds the device, and gives the function to @driver unless that is empty. */
static int unbind(const char *bdf, const char *driver)
{
	/* Even if no reminder can be left, the driver should come back. */
	takeover_remember(bdf, driver);
	return netlink_unbind(bdf) ?: takeover_give_back(bdf, driver);
}

/* Returns the device, which is as @now says, to the engine of @place. */
static int detach(const struct device_info *now, const struct binding_place *place)
{
	const char *bdf = now->bdf.text;
	struct device_info after;
	int err;

	if (!place->engine[0])
		return unbind(bdf, now->previous_driver);
	if (!strcmp(now->engine, place->engine))
		return 0;
	/* The engine that comes back may need the driver to be there. */
	if (now->previous_driver[0] && !engine_find(place->engine)->is_driver) {
		err = netlink_bind(bdf, ENGINE_NONE, 0, NULL, NULL, &after);
		if (!err || err == -EEXIST)
			err = takeover_give_back(bdf, now->previous_driver);
		if (err || engine_find(place->engine)->only_watches)
			return err;
	}
	return netlink_bind(bdf, place->engine, 0, NULL, place->previous_driver, &after);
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

static int check_no_owner(const struct roster *users, const char *bdf)
{
	pid_t owner = roster_find(users, ROSTER_OWNS);

	if (!owner)
		return 0;
	return error_set(EBUSY, "%s is busy: %s is still running on it", bdf,
			 lock_describe(owner).text);
}

/* Starts the transaction of a command that holds nothing yet. @bdf may be NULL. */
static int begin(struct binding *binding, const char *bdf)
{
	int err = lock_take(true);

	*binding = (struct binding){ .users = ROSTER_CLOSED, .modules.users = ROSTER_CLOSED };
	if (err || !bdf)
		return err;
	roster_open(&binding->users, bdf);
	roster_read(&binding->users, &binding->undo, sizeof(binding->undo));
	return look(binding, bdf);
}

/* Ends a transaction after which the command holds nothing, and leaves all as it is. */
static int finish(struct binding *binding, int err)
{
	roster_close(&binding->users);
	roster_close(&binding->modules.users);
	lock_drop();
	return err;
}

static int find_engine(const struct binding *binding, const struct binding_request *request,
		       const struct engine **engine)
{
	const char *chosen = choose(binding, request);

	if (!chosen)
		return nothing_fits(request);
	*engine = engine_find(chosen);
	if (!(*engine)->name)
		return error_set(EOPNOTSUPP,
				 "%s is bound with the engine %s, which only a newer dpuscope knows",
				 request->bdf.text, chosen);
	return 0;
}

int binding_choose_engine(const struct binding_request *request, const struct engine **engine)
{
	struct binding binding;
	int err;

	err = begin(&binding, request->bdf.text) ?:
	      check_no_owner(&binding.users, request->bdf.text) ?:
	      find_engine(&binding, request, engine);
	return finish(&binding, err);
}

static struct binding_place place_before(const struct binding *binding)
{
	struct binding_place place = {};

	if (binding->was_bound) {
		memcpy(place.engine, binding->before.engine, sizeof(place.engine));
		memcpy(place.previous_driver, binding->before.previous_driver,
		       sizeof(place.previous_driver));
	}
	return place;
}

static void set_undo(struct binding *binding, const struct binding_undo *undo)
{
	binding->undo = *undo;
	roster_write(&binding->users, undo, sizeof(*undo));
}

/* Notes the change that attach() has made, for the last command that uses the device. */
static void note_change(struct binding *binding)
{
	struct binding_undo undo = binding->undo;

	binding->changed = true;
	if (!undo.needed)
		undo = (struct binding_undo){ .needed = true, .place = place_before(binding) };
	if (engine_find(binding->info.engine)->is_driver &&
	    !engine_find(undo.place.engine)->is_driver)
		memcpy(undo.driver, binding->info.previous_driver, sizeof(undo.driver));
	set_undo(binding, &undo);
}

static int change(struct binding *binding, const struct binding_request *request,
		  const char *engine)
{
	const char *bdf = request->bdf.text;
	int err;

	err = module_set_load(&binding->modules, engine_find(engine)->module) ?:
	      module_set_load(&binding->modules, request->module);
	/* Options in modprobe.d may have made the module bind it. */
	if (!err && binding->modules.loaded_core)
		err = look(binding, bdf);
	if (err)
		return err;
	if (binding->was_bound && !strcmp(binding->before.engine, engine)) {
		binding->info = binding->before;
		if (request->via && !request->watch && engine_find(engine)->listens &&
		    strcmp(request->via, binding->before.via))
			return error_set(EBUSY,
					 "%s is bound through %s, and not %s; run 'dpuscope unbind %s' first",
					 bdf, binding->before.via, request->via, bdf);
		return 0;
	}
	err = check_no_owner(&binding->users, bdf) ?:
	      attach(request, engine, binding->was_bound ? &binding->before : NULL, &binding->info);
	if (!err)
		note_change(binding);
	return err;
}

/* Returns false if the device stays as it is, for the other commands that use it. */
static bool find_place(const struct binding *binding, const struct device_info *now,
		       struct binding_place *place)
{
	*place = binding->undo.place;
	if (!roster_has_others(&binding->users))
		return true;
	if (!binding->changed || roster_find(&binding->users, ROSTER_OWNS))
		return false;
	*place = place_before(binding);
	if (binding->was_bound)
		return true;
	/* Watchers need the device to be bound, but must not keep it from its driver. */
	snprintf(place->engine, sizeof(place->engine), ENGINE_NONE);
	return now->previous_driver[0];
}

static int put_back(struct binding *binding)
{
	const char *bdf = binding->info.bdf.text;
	struct binding_place place;
	struct device_info now;
	int err;

	roster_read(&binding->users, &binding->undo, sizeof(binding->undo));
	if (!binding->undo.needed || roster_is_dissolved(&binding->users))
		return 0;
	err = netlink_get(bdf, &now);
	if (err == -ENODEV)
		return takeover_give_back(bdf, binding->undo.driver[0] ? binding->undo.driver :
					       binding->info.previous_driver);
	if (err || !find_place(binding, &now, &place))
		return err;
	if (now.buffer_bytes)
		return error_set(EBUSY, "%s stays bound, since another program is using it", bdf);
	/* If the engine's module was unloaded, detach() finds no engine to take off. */
	return detach(&now, &place) ?: takeover_give_back(bdf, binding->undo.driver);
}

/* Ends a transaction by undoing what the command holds. */
static int undo_and_finish(struct binding *binding, int err)
{
	struct error_saved saved;

	error_save(&saved);
	if (binding->info.bdf.text[0] && put_back(binding))
		error_print();
	if (module_set_unload(&binding->modules))
		error_print();
	error_restore(&saved);
	return finish(binding, err);
}

/* Ends a transaction after which the command holds what it asked for, unless that failed. */
static int commit(struct binding *binding, enum roster_role role, int err)
{
	if (err)
		return undo_and_finish(binding, err);
	roster_join(&binding->users, role);
	lock_drop();
	return 0;
}

static int hold(struct binding *binding, const struct binding_request *request, const char *engine)
{
	int err = engine ? change(binding, request, engine) : nothing_fits(request);

	if (!err && !binding->changed && request->dma_bits)
		return error_set(EEXIST,
				 "%s is already bound with the engine %s; unbind it to change --dma-bits",
				 request->bdf.text, engine);
	return err;
}

int binding_hold(struct binding *binding, const struct binding_request *request)
{
	int err = begin(binding, request->bdf.text) ?:
		  hold(binding, request, choose(binding, request));

	return commit(binding, ROSTER_SHARES, err);
}

/* The owner is in no roster if it works through debugfs, or is some other program. */
static int check_no_buffer(const struct binding *binding)
{
	if (!binding->was_bound || !binding->before.buffer_bytes)
		return 0;
	return error_set(EBUSY, "%s is busy: its buffer belongs to another program, or to debugfs",
			 binding->before.bdf.text);
}

int binding_own(struct binding *binding, const struct binding_request *request,
		const struct engine *engine)
{
	const char *bdf = request->bdf.text;
	int err = begin(binding, bdf) ?: check_no_owner(&binding->users, bdf) ?:
		  check_no_buffer(binding) ?: hold(binding, request, engine->name);

	return commit(binding, ROSTER_OWNS, err);
}

int binding_load(struct binding *binding, const char *module)
{
	int err = begin(binding, NULL) ?: module_set_load(&binding->modules, module);

	return commit(binding, ROSTER_SHARES, err);
}

int binding_add_module(struct binding *binding, const char *module)
{
	int err = lock_take(true);

	if (err)
		return err;
	err = module_set_load(&binding->modules, module);
	lock_drop();
	return err;
}

void binding_release(struct binding *binding)
{
	struct error_saved saved;

	error_save(&saved);
	/* Ctrl-C may be why the command is ending, so it does not end this wait. */
	if (lock_take(false)) {
		error_prefix(0, "the device and the modules stay as they are");
		error_print();
		roster_abandon(&binding->users);
		roster_abandon(&binding->modules.users);
	} else {
		undo_and_finish(binding, 0);
	}
	*binding = (struct binding){
		.info = binding->info, .users = ROSTER_CLOSED, .modules.users = ROSTER_CLOSED,
	};
	error_restore(&saved);
}

int binding_bind(const struct binding_request *request, struct device_info *info)
{
	const char *bdf = request->bdf.text;
	struct binding binding;
	int err;

	err = begin(&binding, bdf) ?: check_no_owner(&binding.users, bdf) ?:
	      change(&binding, request, choose(&binding, request) ?: ENGINE_NONE);
	/* What a watcher has bound for itself can be made permanent with no change. */
	if (!err && !binding.undo.needed && !binding.modules.loaded_core)
		err = error_set(EEXIST, "%s is already bound, as dpuscope%u with the engine %s",
				bdf, binding.info.index, binding.info.engine);
	*info = binding.info;
	if (err)
		return undo_and_finish(&binding, err);
	/* Only a command that is killed needs a reminder which outlasts the module. */
	takeover_forget(bdf);
	set_undo(&binding, &(struct binding_undo){});
	return finish(&binding, 0);
}

static int unbind_for_all(struct binding *binding, const char *bdf)
{
	pid_t owner = roster_find(&binding->users, ROSTER_OWNS);
	struct lock_text who = lock_describe(owner);
	char driver[DPUSCOPE_NAME_LEN];
	int err;

	if (!takeover_recall(bdf, driver, sizeof(driver)))
		memcpy(driver, binding->was_bound ? binding->before.previous_driver :
		       binding->undo.driver, sizeof(driver));
	if (binding->was_bound)
		err = unbind(bdf, driver);
	else if (driver[0])
		err = takeover_give_back(bdf, driver);
	else
		return netlink_get(bdf, &binding->before);
	if (err)
		return err;
	roster_dissolve(&binding->users);
	if (owner)
		error_note("%s was taken from %s", bdf, who.text);
	return 0;
}

int binding_unbind(const char *bdf)
{
	struct binding binding;
	int err = begin(&binding, bdf) ?: unbind_for_all(&binding, bdf);

	return finish(&binding, err);
}
