// SPDX-License-Identifier: GPL-2.0
/* Builds a table of calls by size, laid out as libfabric's, from the hook's and kernel's counts. */
#include <math.h>

#include "base/array.h"
#include "cli/profile/profile.h"

static struct profile_api *find_api(const struct profile_table *table,
				    const struct profile_api *like)
{
	for (struct profile_api *api = table->apis; api < table->apis + table->nr; api++)
		if (!strcmp(api->source, like->source) && !strcmp(api->group, like->group) &&
		    !strcmp(api->name, like->name))
			return api;
	return NULL;
}

int profile_add_tally(struct profile_table *table, const struct profile_tally *tally)
{
	for (int i = HOOK_NONE + 1; i < HOOK_NR_APIS; i++) {
		struct profile_api *api = array_append(&table->apis, &table->nr, sizeof(*api));

		if (!api)
			return -ENOMEM;
		snprintf(api->source, sizeof(api->source), "hook");
		snprintf(api->group, sizeof(api->group), "%s", hooked_apis[i].group);
		snprintf(api->name, sizeof(api->name), "%s", hooked_apis[i].name);
		api->sized = hooked_apis[i].sized;
		memcpy(api->cells, tally->counts.cells[i], sizeof(api->cells));
		api->errors = tally->counts.errors[i];
	}
	return 0;
}

static int add_kernel_row(struct nlattr **attrs, void *arg)
{
	uint32_t bucket = netlink_u32(attrs[DPUSCOPE_A_BUCKET]);
	struct profile_api row = { .sized = true }, *api;
	struct profile_table *table = arg;

	if (bucket >= LEDGER_NR_BUCKETS)
		return error_set(EPROTO, "the module's profile has a size bucket %u", bucket);
	netlink_text(row.source, sizeof(row.source), attrs[DPUSCOPE_A_SOURCE]);
	netlink_text(row.group, sizeof(row.group), attrs[DPUSCOPE_A_GROUP]);
	netlink_text(row.name, sizeof(row.name), attrs[DPUSCOPE_A_NAME]);
	api = find_api(table, &row);
	if (!api) {
		api = array_append(&table->apis, &table->nr, sizeof(*api));
		if (!api)
			return -ENOMEM;
		*api = row;
	}
	api->cells[bucket].count += netlink_u64(attrs[DPUSCOPE_A_COUNT]);
	api->cells[bucket].bytes += netlink_u64(attrs[DPUSCOPE_A_BYTES]);
	api->errors += netlink_u64(attrs[DPUSCOPE_A_ERRORS]);
	return 0;
}

int profile_add_kernel(struct profile_table *table, const char *bdf)
{
	struct netlink_request request = {
		.cmd = DPUSCOPE_CMD_PROFILE_GET, .dump = true, .bdf = bdf,
		.reply = add_kernel_row, .arg = table,
	};

	return netlink_call(&request);
}

static bool has_grown_from(const struct profile_api *api, const struct profile_api *old)
{
	for (int i = 0; api && i < LEDGER_NR_BUCKETS; i++)
		if (api->cells[i].count < old->cells[i].count ||
		    api->cells[i].bytes < old->cells[i].bytes)
			return false;
	return api && api->errors >= old->errors;
}

bool profile_subtract(struct profile_table *table, const struct profile_table *before)
{
	const struct profile_api *old, *end = before->apis + before->nr;

	for (old = before->apis; old < end; old++)
		if (!has_grown_from(find_api(table, old), old))
			return false;
	for (old = before->apis; old < end; old++) {
		struct profile_api *api = find_api(table, old);

		api->errors -= old->errors;
		for (int i = 0; i < LEDGER_NR_BUCKETS; i++) {
			api->cells[i].count -= old->cells[i].count;
			api->cells[i].bytes -= old->cells[i].bytes;
		}
	}
	return true;
}

/* Adds up @group, or all groups if that is NULL, and returns the number of rows. */
static size_t add_up(const struct profile_table *table, const char *group, struct ledger_cell *sum)
{
	size_t nr_rows = 0;

	*sum = (struct ledger_cell){};
	for (const struct profile_api *api = table->apis; api < table->apis + table->nr; api++) {
		if (group && strcmp(api->group, group))
			continue;
		for (int i = 0; i < LEDGER_NR_BUCKETS; i++) {
			sum->count += api->cells[i].count;
			sum->bytes += api->cells[i].bytes;
			nr_rows += !!api->cells[i].count;
		}
	}
	return nr_rows;
}

static bool has_errors(const struct profile_table *table)
{
	for (size_t i = 0; i < table->nr; i++)
		if (table->apis[i].errors)
			return true;
	return false;
}

bool profile_is_empty(const struct profile_table *table)
{
	struct ledger_cell sum;

	return !add_up(table, NULL, &sum) && !has_errors(table);
}

static void emit_figures(struct emit *e, const struct ledger_cell *cell,
			 const struct ledger_cell *sum, bool sized)
{
	emit_u64(e, "count", "Count", cell->count);
	emit_u64(e, "bytes", NULL, cell->bytes);
	if (sized)
		emit_u64(e, NULL, "Amount", cell->bytes);
	else
		emit_null(e, NULL, "Amount");
	emit_real(e, NULL, "% Count", 100.0 * cell->count / sum->count, 1);
	if (sized && sum->bytes)
		emit_real(e, NULL, "% Amount", 100.0 * cell->bytes / sum->bytes, 1);
	else
		emit_null(e, NULL, "% Amount");
}

static void open_row(struct emit *e, const struct profile_api *api)
{
	emit_object(e, NULL);
	emit_string(e, "source", NULL, api->source);
	emit_string(e, "group", NULL, api->group);
	emit_string(e, "api", "API", api->name);
}

static void emit_group(struct emit *e, const struct profile_table *table, const char *group,
		       double per_s)
{
	struct ledger_cell sum;

	/* JSON has no totals, so that a script which adds rows up counts nothing twice. */
	if (add_up(table, group, &sum) > 1 && e->format == EMIT_TEXT) {
		emit_object(e, NULL);
		emit_string(e, NULL, "API", group);
		emit_string(e, NULL, "Size", "Any");
		emit_figures(e, &sum, &sum, sum.bytes);
		emit_close(e);
	}
	for (const struct profile_api *api = table->apis; api < table->apis + table->nr; api++) {
		for (int i = 0; i < LEDGER_NR_BUCKETS; i++) {
			if (!api->cells[i].count || strcmp(api->group, group))
				continue;
			open_row(e, api);
			emit_string(e, "bucket", "Size", api->sized ? hooked_buckets[i] : NULL);
			emit_figures(e, &api->cells[i], &sum, api->sized);
			emit_real(e, "ops_per_s", NULL, api->cells[i].count * per_s, 0);
			emit_rate(e, "bytes_per_s", NULL,
				  api->sized ? api->cells[i].bytes * per_s : NAN);
			emit_close(e);
		}
	}
}

static bool starts_its_group(const struct profile_table *table, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (!strcmp(table->apis[i].group, table->apis[index].group))
			return false;
	return true;
}

void profile_emit(struct emit *e, const struct profile_table *table, uint64_t elapsed_ns)
{
	emit_table(e, "rows");
	for (size_t i = 0; i < table->nr; i++)
		if (starts_its_group(table, i))
			emit_group(e, table, table->apis[i].group,
				   elapsed_ns ? 1e9 / elapsed_ns : NAN);
	emit_close(e);

	if (has_errors(table))
		emit_gap(e);
	emit_table(e, "errors");
	for (size_t i = 0; i < table->nr; i++) {
		if (!table->apis[i].errors)
			continue;
		open_row(e, &table->apis[i]);
		emit_u64(e, "count", "Errors", table->apis[i].errors);
		emit_close(e);
	}
	emit_close(e);
}
