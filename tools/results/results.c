// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/error.h"
#include "base/file.h"
#include "output/emit.h"
#include "results/json_file.h"
#include "results/results.h"

#define MAX_GROUPS	4096

static struct results_group *find_group(struct results *results, const struct results_group *like)
{
	struct results_group *groups = results->groups;

	for (size_t i = results->nr; i--;)
		if (groups[i].size_bytes == like->size_bytes &&
		    !strcmp(groups[i].direction, like->direction))
			return &groups[i];
	if (results->nr == MAX_GROUPS)
		return NULL;
	groups[results->nr] = *like;
	return &groups[results->nr++];
}

int results_add(struct results *results, const struct results_group *like, double bytes_per_s)
{
	struct results_group *group = find_group(results, like);
	double *rate;

	if (!group)
		return error_set(EFBIG, "there are more than %d sizes", MAX_GROUPS);
	if (!(bytes_per_s > 0) || !isfinite(bytes_per_s))
		return error_set(EINVAL, "a run has no rate that makes sense");
	rate = array_append(&group->rates, &group->nr, sizeof(*rate));
	if (!rate)
		return -ENOMEM;
	*rate = bytes_per_s;
	return 0;
}

/* 0 if it is no quantity. */
static double quantity(struct json_object *object, const char *key)
{
	double number = document_number(object, key);

	return number >= 1 ? number : 0;
}

static int take_result(struct results *results, struct json_object *result)
{
	struct json_object *runs = document_member(result, "runs");
	struct results_group like = {
		.size_bytes = quantity(result, "size_bytes"),
		.direction = json_object_get_string(document_member(result, "direction")),
		.json = result,
	};
	int err = 0;

	if (!like.size_bytes || !like.direction || !json_object_is_type(runs, json_type_array))
		return error_set(EINVAL,
				 "it needs a number in size_bytes, a direction and an array of runs");
	for (size_t i = 0; i < json_object_array_length(runs) && !err; i++) {
		struct json_object *run = json_object_array_get_idx(runs, i);
		double bytes = quantity(run, "bytes"), time_ns = quantity(run, "time_ns");

		if (!bytes || !time_ns)
			return error_set(EINVAL,
					 "run %zu needs positive numbers in bytes and time_ns",
					 i + 1);
		like.run_bytes = bytes;
		err = results_add(results, &like, 1e9 * bytes / time_ns);
	}
	return err;
}

static int take_document(struct results *results)
{
	struct json_object *all = document_member(results->json, "results");

	if (!json_object_is_type(all, json_type_array))
		return error_set(EINVAL, "%s has no \"results\"; give what 'bench --json' printed",
				 results->name);
	if (quantity(results->json, "schema") != EMIT_SCHEMA)
		return error_set(EINVAL, "%s lacks \"schema\": %d, which this release reads",
				 results->name, EMIT_SCHEMA);
	for (size_t i = 0; i < json_object_array_length(all); i++) {
		int err = take_result(results, json_object_array_get_idx(all, i));

		if (err)
			return error_prefix(err, "%s, result %zu", results->name, i + 1);
	}
	return 0;
}

static int parse(struct results *results, const char *text)
{
	const char *start = text + strspn(text, " \t\r\n");

	if (*start == '{' || (*start == '[' && start[1 + strspn(start + 1, " \t\r\n")] == '{'))
		return document_parse_json(results->name, text, &results->json) ?:
		       take_document(results);
	return results_parse_csv(results, text);
}

int results_read(struct results *results, const char *name)
{
	char *text;
	int fd, err;

	*results = (struct results){ .name = name };
	results->groups = calloc(MAX_GROUPS, sizeof(*results->groups));
	if (!results->groups)
		return error_errno(ENOMEM, "cannot read %s", name);
	fd = file_open(name, O_RDONLY, 0);
	if (fd < 0)
		return fd;
	err = document_read(fd, name, &text) ?: parse(results, text);
	close(fd);
	free(text);
	return err || results->nr ? err : error_set(ENODATA, "%s has no runs", name);
}

void results_free(struct results *results)
{
	while (results->nr)
		free(results->groups[--results->nr].rates);
	free(results->groups);
	json_object_put(results->json);
	*results = (struct results){};
}
