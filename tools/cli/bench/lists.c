// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "base/array.h"
#include "cli/bench/lists.h"
#include "cli/params.h"
#include "cli/target.h"

/* @item is a copy of the command line's state, whose value is the word being parsed. */
struct parser {
	struct list *list;
	const struct dpuscope_field *field;
	struct args item;
};

static bool is_depth(const struct dpuscope_field *field)
{
	return field->offset == offsetof(struct dpuscope_params, depth);
}

static bool is_size(const struct dpuscope_field *field)
{
	return field->offset == offsetof(struct dpuscope_params, size_bytes);
}

const struct dpuscope_field *list_percent_field(const struct dpuscope_field *field)
{
	size_t len = strlen(field->name);
	const struct dpuscope_field *row;

	dpuscope_for_each_field(row, dpuscope_param_table)
		if (!strncmp(row->name, field->name, len) && !strcmp(row->name + len, "_percent"))
			return row;
	return NULL;
}

int list_add(struct list *list, struct list_value value)
{
	struct list_value *added = array_append(&list->values, &list->nr, sizeof(*added));

	if (!added)
		return -ENOMEM;
	*added = value;
	return 0;
}

void list_free(struct list *list)
{
	free(list->values);
	*list = (struct list){};
}

static int add(struct parser *parser, struct list_value value)
{
	if (parser->list->nr == GRID_MAX_JOBS)
		return error_usage("%s has too many values: a grid can have at most %d jobs",
				   parser->item.name, GRID_MAX_JOBS);
	return list_add(parser->list, value);
}

/* Removes the % from the end of @word, if the parameter takes percentages. */
static enum list_kind take_kind(const struct parser *parser, char *word)
{
	size_t len = strlen(word);

	if (len < 2 || word[len - 1] != '%' || !list_percent_field(parser->field))
		return LIST_PLAIN;
	word[len - 1] = '\0';
	return LIST_PERCENT;
}

static int parse_value(struct parser *parser, char *word, struct list_value *value)
{
	const struct dpuscope_field *field = parser->field, *percent = list_percent_field(field);
	struct dpuscope_params params = {};
	int err;

	value->kind = take_kind(parser, word);
	if (is_size(field))
		return target_parse_size(parser->item.name, word, &value->number);
	if (value->kind == LIST_PERCENT)
		field = percent;
	parser->item.value = word;
	err = params_take(dpuscope_param_table, &params,
			  ARG_FIRST_PARAM + (field - dpuscope_param_table), &parser->item);
	value->number = dpuscope_field_get(field, &params);
	if (err && percent)
		return error_usage("%s: '%s%s' is no whole number from 1 to %ju, or 1%% to %ju%%",
				   parser->item.name, word, field == percent ? "%" : "",
				   (uintmax_t)parser->field->max, (uintmax_t)percent->max);
	if (!err && percent && !value->number)
		return error_usage("%s: a %s of 0 moves nothing; give more, or leave %s out",
				   parser->item.name, parser->field->key, parser->item.name);
	return err;
}

static int parse_step(const struct parser *parser, char *word, struct list_value *step)
{
	char what[sizeof(parser->item.name) + 16];

	snprintf(what, sizeof(what), "%s: the step", parser->item.name);
	step->kind = take_kind(parser, word);
	if (parser->field->type == DPUSCOPE_FIELD_SIZE)
		return units_parse_size(what, word, &step->number);
	return units_parse_u64(what, word, 0, INT64_MAX, &step->number);
}

/* @text is the range as it was typed, and @rest is a copy that may be cut up. */
static int parse_range(struct parser *parser, const char *text, char *rest)
{
	struct list_value at = { .from_range = true }, last = {}, step = {};
	const char *name = parser->item.name;
	int err;

	err = parse_value(parser, strsep(&rest, ":"), &at) ?:
	      parse_value(parser, strsep(&rest, "+"), &last) ?:
	      (rest ? parse_step(parser, rest, &step) : 0);
	if (err)
		return err;
	if (at.kind != last.kind || (step.kind == LIST_PERCENT && at.kind != LIST_PERCENT))
		return error_usage("%s: the range %s mixes percentages and numbers", name, text);
	if (last.number < at.number)
		return error_usage("%s: the range %s runs backwards", name, text);
	if (rest && !step.number)
		return error_usage("%s: the range %s has a step of 0", name, text);
	if (!rest && !at.number)
		return error_set(EUSAGE,
				 "%s: the range %s cannot double from 0; give a step, as in %s+64",
				 name, text, text);
	for (;;) {
		uint64_t rise = step.number ?: at.number;

		err = add(parser, at);
		if (err || rise > last.number - at.number)
			return err;
		at.number += rise;
	}
}

static int parse_item(struct parser *parser, char *item)
{
	bool is_choice = parser->field->type == DPUSCOPE_FIELD_CHOICE;
	struct list_value value = {};
	char *copy;
	int err;

	if (is_depth(parser->field) && !strcmp(item, "auto"))
		return add(parser, (struct list_value){ parser->field->fallback, LIST_AUTO });
	if (!is_choice && !strchr(item, ':') && *item && strchr(item + 1, '+'))
		return error_usage("%s: '%s' has a step but no range; write FIRST:LAST+STEP",
				   parser->item.name, item);
	if (is_choice || !strchr(item, ':'))
		return parse_value(parser, item, &value) ?: add(parser, value);
	copy = strdup(item);
	err = copy ? parse_range(parser, item, copy) : error_errno(ENOMEM, "%s", parser->item.name);
	free(copy);
	return err;
}

int list_parse(struct list *list, const struct dpuscope_field *field, const struct args *args)
{
	struct parser parser = { list, field, *args };
	char *copy = strdup(args->value), *rest = copy;
	int err = copy ? 0 : error_errno(ENOMEM, "%s", args->name);

	list_free(list);
	while (!err && rest) {
		char *item = strsep(&rest, ",");

		if (!*item && *args->value)
			err = error_usage("%s: the list '%s' has an empty item", args->name,
					  args->value);
		else
			err = parse_item(&parser, item);
	}
	free(copy);
	return err;
}

void list_apply(const struct dpuscope_field *field, struct list_value value,
		struct dpuscope_params *params, bool *auto_depth)
{
	const struct dpuscope_field *percent = list_percent_field(field);

	dpuscope_field_set(field, params, value.kind == LIST_PERCENT ? 0 : value.number);
	if (percent)
		dpuscope_field_set(percent, params, value.kind == LIST_PERCENT ? value.number : 0);
	if (is_depth(field))
		*auto_depth = value.kind == LIST_AUTO;
}

struct list_value list_value_of(const struct dpuscope_field *field,
				const struct dpuscope_params *params, bool auto_depth)
{
	const struct dpuscope_field *percent = list_percent_field(field);

	if (is_depth(field) && auto_depth)
		return (struct list_value){ field->fallback, LIST_AUTO };
	if (percent && dpuscope_field_get(percent, params))
		return (struct list_value){ dpuscope_field_get(percent, params), LIST_PERCENT };
	return (struct list_value){ dpuscope_field_get(field, params) };
}

struct units_text list_text(const struct dpuscope_field *field, struct list_value value)
{
	struct units_text out;

	if (field->type == DPUSCOPE_FIELD_SIZE)
		return units_size(value.number);
	if (value.kind == LIST_AUTO)
		snprintf(out.text, sizeof(out.text), "auto");
	else if (field->type == DPUSCOPE_FIELD_CHOICE)
		snprintf(out.text, sizeof(out.text), "%s", params_word(field->name, value.number));
	else
		snprintf(out.text, sizeof(out.text), "%" PRIu64 "%s", value.number,
			 value.kind == LIST_PERCENT ? "%" : "");
	return out;
}
