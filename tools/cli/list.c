// SPDX-License-Identifier: GPL-2.0
/* "dpuscope list" shows the bound devices, and those that could be bound. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sysfs.h"
#include "cli/target.h"

static bool is_among(const char *bdf, const struct device_info *infos, size_t nr)
{
	while (nr--)
		if (!strcmp(infos[nr].bdf.text, bdf))
			return true;
	return false;
}

static void emit_row(struct emit *e, const struct device_info *info)
{
	emit_object(e, NULL);
	target_emit(e, info);
	emit_close(e);
}

static size_t emit_candidates(struct emit *e, const struct device_info *bound, size_t nr_bound)
{
	size_t nr = 0;

	sysfs_for_each(entry, SYSFS_PCI) {
		const char *bdf = entry.name, *engine = engine_fitting(bdf);
		struct device_info info = {};

		if (!engine || is_among(bdf, bound, nr_bound) || !device_parse_bdf(bdf, &info.bdf))
			continue;
		snprintf(info.engine, sizeof(info.engine), "%s", engine);
		emit_row(e, &info);
		nr++;
	}
	return nr;
}

static int list_devices(enum emit_format format, bool all)
{
	struct device_info *infos;
	struct emit e;
	size_t nr;
	int err;

	err = netlink_list(&infos, &nr);
	if (err)
		return err;
	emit_begin(&e, stdout, format);
	emit_table(&e, "devices");
	for (size_t i = 0; i < nr; i++)
		emit_row(&e, &infos[i]);
	if (all)
		nr += emit_candidates(&e, infos, nr);
	free(infos);
	if (!nr && format == EMIT_TEXT)
		error_note("%s", all ? "there is no RDMA or NVMe function here" :
			   "no device is bound; 'dpuscope list --all' shows what could be");
	return emit_end(&e);
}

static int list_run(struct args *args)
{
	enum emit_format format = EMIT_TEXT;
	bool all = false;
	int key;

	while ((key = args_next(args)) > 0) {
		if (key == 'a')
			all = true;
		else if (key == ARG_JSON)
			format = EMIT_JSON;
		else
			return args_unexpected(args);
	}
	return key ?: list_devices(format, all);
}

static const struct command_option options[] = {
	{ "all", 'a', NULL, "also the unbound functions that an engine fits" },
	COMMAND_OPTION_JSON,
	{}
};

const struct command command_list = {
	.name = "list",
	.summary = "show the bound devices",
	.usage = "[--all] [--json]",
	.options = options,
	.run = list_run,
};
