// SPDX-License-Identifier: GPL-2.0
/* A device's debugfs files for the sampler, the observer and the profile. */
#include "debugfs.h"
#include "observe/counter.h"
#include "observe/watch.h"

static int setting_show(struct dpuscope_debugfs *dir, int index, struct dpuscope_text *out,
			struct dpuscope_error *err)
{
	return dpuscope_setting_show(dir->dev, index, out, err);
}

static int setting_store(struct dpuscope_debugfs *dir, int index, char *line,
			 struct dpuscope_error *err)
{
	return dpuscope_setting_store(dir->dev, index, line, err);
}

static int values_show(struct dpuscope_debugfs *dir, int index, struct dpuscope_text *out,
		       struct dpuscope_error *err)
{
	return dpuscope_settings_peek(dir->dev, out, err);
}

static int print_counter(const struct dpuscope_counter_row *row, void *out)
{
	dpuscope_text_printf(out, "%-28s source=%s code=%#x unit=%s min_period_us=%llu", row->name,
			     row->source, row->code, row->unit, row->min_period_us);
	if (!row->unknown)
		dpuscope_text_printf(out, " total=%llu", row->total);
	dpuscope_text_printf(out, "\n");
	return 0;
}

static int counters_show(struct dpuscope_debugfs *dir, int index, struct dpuscope_text *out,
			 struct dpuscope_error *err)
{
	long position = 0;

	out->failed |= dpuscope_counters_walk(dir->dev, true, &position, print_counter, out) < 0;
	return 0;
}

static int observer_show(struct dpuscope_debugfs *dir, int index, struct dpuscope_text *out,
			 struct dpuscope_error *err)
{
	dpuscope_text_printf(out, "method=%s on=%d missed=%lu\n",
			     dpuscope_probes_method() ?: "unavailable",
			     dpuscope_observer_is_on(dir->dev), dpuscope_probes_missed());
	return 0;
}

static int print_profile_row(const struct dpuscope_profile_row *row, void *out)
{
	dpuscope_text_printf(out, "%-8s %-22s %-9s %14llu %20llu %8llu\n", row->source, row->api,
			     dpuscope_bucket_names[row->bucket], row->cell.done.count,
			     row->cell.done.bytes, row->cell.errors);
	return 0;
}

static int profile_show(struct dpuscope_debugfs *dir, int index, struct dpuscope_text *out,
			struct dpuscope_error *err)
{
	long position = 0;

	dpuscope_text_printf(out, "%-8s %-22s %-9s %14s %20s %8s\n", "Source", "API", "Size",
			     "Count", "Amount", "Errors");
	return dpuscope_profile_walk(dir->dev, &position, print_profile_row, out);
}

static int profile_store(struct dpuscope_debugfs *dir, int index, char *line,
			 struct dpuscope_error *err)
{
	if (strcmp(line, "reset") && strcmp(line, "0"))
		return dpuscope_error_set(err, -EINVAL, "profile takes reset or 0, not \"%s\"",
					  line);
	dpuscope_profile_reset(dir->dev);
	return 0;
}

const struct dpuscope_debugfs_file dpuscope_debugfs_watch_files[] = {
	{ "control", setting_show, setting_store, DPUSCOPE_SET_CONTROL },
	{ "period_us", setting_show, setting_store, DPUSCOPE_SET_PERIOD },
	{ "period_jiffies", setting_show, setting_store, DPUSCOPE_SET_JIFFIES },
	{ "enable_ftrace", setting_show, setting_store, DPUSCOPE_SET_FTRACE },
	{ "enable_console", setting_show, setting_store, DPUSCOPE_SET_CONSOLE },
	{ "enable_observer", setting_show, setting_store, DPUSCOPE_SET_OBSERVER },
	{ "enable_ops", setting_show, setting_store, DPUSCOPE_SET_OPS },
	{ "counter0", setting_show, setting_store, DPUSCOPE_SET_COUNTER + 0 },
	{ "counter1", setting_show, setting_store, DPUSCOPE_SET_COUNTER + 1 },
	{ "counter2", setting_show, setting_store, DPUSCOPE_SET_COUNTER + 2 },
	{ "counter3", setting_show, setting_store, DPUSCOPE_SET_COUNTER + 3 },
	{ "counter4", setting_show, setting_store, DPUSCOPE_SET_COUNTER + 4 },
	{ "counter5", setting_show, setting_store, DPUSCOPE_SET_COUNTER + 5 },
	{ "counter6", setting_show, setting_store, DPUSCOPE_SET_COUNTER + 6 },
	{ "counter7", setting_show, setting_store, DPUSCOPE_SET_COUNTER + 7 },
	{ .name = "counters", .show = counters_show },
	{ .name = "values", .show = values_show },
	{ .name = "observer", .show = observer_show },
	{ .name = "profile", .show = profile_show, .store = profile_store },
	{}
};
