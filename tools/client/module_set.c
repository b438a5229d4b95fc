// SPDX-License-Identifier: GPL-2.0
/* Loads our modules for a command, and unloads them after the last one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "client/module_set.h"
#include "client/netlink.h"
#include "host/module.h"

#define CORE_MODULE	"dpuscope"

/* Returns what module_load() does. */
static int load(struct module_set *set, const char *name)
{
	int loaded = module_load(name);

	for (size_t i = 0; loaded > 0 && i < ARRAY_SIZE(set->loaded); i++) {
		if (set->loaded[i][0] && strcmp(set->loaded[i], name))
			continue;
		snprintf(set->loaded[i], sizeof(set->loaded[i]), "%s", name);
		roster_write(&set->users, set->loaded, sizeof(set->loaded));
		break;
	}
	return loaded;
}

int module_set_load(struct module_set *set, const char *name)
{
	int loaded;

	if (set->users.fd < 0) {
		roster_open(&set->users, "modules");
		roster_join(&set->users, ROSTER_SHARES);
	}
	roster_read(&set->users, set->loaded, sizeof(set->loaded));
	loaded = load(set, CORE_MODULE);
	set->loaded_core |= loaded > 0;
	if (loaded >= 0 && name)
		loaded = load(set, name);
	return loaded < 0 ? loaded : 0;
}

/* Unloading a module would take its engine from these devices, and abort their jobs. */
static bool is_needed(const char *name, const struct device_info *infos, size_t nr)
{
	for (size_t i = 0; i < nr; i++)
		if (!strcmp(name, CORE_MODULE) ||
		    !strcmp(name, engine_find(infos[i].engine)->module ?: ""))
			return true;
	return false;
}

int module_set_unload(struct module_set *set)
{
	struct device_info *infos;
	size_t nr;
	int err;

	roster_read(&set->users, set->loaded, sizeof(set->loaded));
	if (!set->loaded[0][0] || roster_has_others(&set->users))
		return 0;
	err = netlink_list(&infos, &nr);
	if (err)
		return err;
	for (size_t i = ARRAY_SIZE(set->loaded); i-- && !err;)
		if (set->loaded[i][0] && !is_needed(set->loaded[i], infos, nr))
			err = module_unload(set->loaded[i]);
	free(infos);
	return err;
}
