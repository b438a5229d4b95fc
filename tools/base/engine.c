// SPDX-License-Identifier: GPL-2.0
/* The table of engines. Help texts and errors list them in this order. */
#include <string.h>

#include "base/device.h"
#include "base/engine.h"
#include "base/util.h"

const struct engine engine_table[] = {
	{ .name = ENGINE_RDMA, .module = "dpuscope_rdma", .fits = device_has_rdma,
	  .runs_jobs = true, .has_agent = true, .listens = true, .uses_network = true },
	{ .name = "dma", .module = "dpuscope_dma",
	  .runs_jobs = true, .has_agent = true, .exports_key = true },
	{ .name = "nvme", .module = "dpuscope_nvme", .fits = device_is_nvme,
	  .runs_jobs = true, .is_driver = true, .is_disk = true },
	{ .name = "export", .module = "dpuscope_export", .self_driven = true, .is_driver = true },
	{ .name = ENGINE_NONE, .only_watches = true },
	{}
};

_Static_assert(ARRAY_SIZE(engine_table) <= ENGINE_MAX, "raise ENGINE_MAX");

const struct engine *engine_find(const char *name)
{
	const struct engine *engine = engine_table;

	while (engine->name && strcmp(engine->name, name))
		engine++;
	return engine;
}

const char *engine_fitting(const char *bdf)
{
	const struct engine *engine = engine_table;

	while (engine->name && !(engine->fits && engine->fits(bdf)))
		engine++;
	return engine->name;
}

unsigned int engine_names(const char *names[ENGINE_MAX], bool (*filter)(const struct engine *))
{
	unsigned int nr = 0;

	for (const struct engine *engine = engine_table; engine->name; engine++)
		if (!filter || filter(engine))
			names[nr++] = engine->name;
	return nr;
}
