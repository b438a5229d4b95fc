// SPDX-License-Identifier: GPL-2.0
/* Parses, describes and emits job parameters. Nothing here names a parameter. */
#include <inttypes.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/params.h"

/* A choice's first word may be "default". Users choose that by leaving the option out. */
static unsigned int first_word(const struct dpuscope_field *field)
{
	return !strcmp(field->words[0], "default");
}

static size_t nr_words(const struct dpuscope_field *field)
{
	return dpuscope_field_max(field) + 1 - first_word(field);
}

static const char *word_of(const struct dpuscope_field *field, uint64_t value)
{
	return value <= dpuscope_field_max(field) ? field->words[value] : "unknown";
}

static struct units_text number_text(const struct dpuscope_field *field, uint64_t value)
{
	struct units_text number;

	snprintf(number.text, sizeof(number.text), "%" PRIu64, value);
	return field->type == DPUSCOPE_FIELD_SIZE ? units_size(value) : number;
}

struct units_text params_text(const struct dpuscope_field *field, uint64_t value)
{
	struct units_text text = number_text(field, value);

	if (field->type == DPUSCOPE_FIELD_CHOICE)
		snprintf(text.text, sizeof(text.text), "%s", word_of(field, value));
	return text;
}

static void describe(const struct dpuscope_field *field, char *help, size_t size)
{
	FILE *out = fmemopen(help, size - 1, "w");

	if (!out)
		return;
	fputs(field->help, out);
	if (field->type == DPUSCOPE_FIELD_CHOICE) {
		fprintf(out, ": %s", args_list(field->words + first_word(field),
					       nr_words(field)).text);
		if (field->fallback >= first_word(field))
			fprintf(out, " (%s)", field->words[field->fallback]);
	} else if (field->type != DPUSCOPE_FIELD_SWITCH && field->fallback >= field->min) {
		fprintf(out, " (%s)", number_text(field, field->fallback).text);
	}
	fclose(out);
}

struct command_option *params_add_options(struct command_option *option,
					  const struct command_option *end,
					  const struct dpuscope_field *table)
{
	static char names[ARGS_MAX_OPTIONS][DPUSCOPE_NAME_LEN + 3], helps[ARGS_MAX_OPTIONS][256];

	for (int i = 0; table[i].name && i < ARGS_MAX_OPTIONS && option < end; i++) {
		const struct dpuscope_field *field = &table[i];
		bool is_switch = field->type == DPUSCOPE_FIELD_SWITCH;

		if (field->flags & DPUSCOPE_FIELD_NO_OPTION)
			continue;
		snprintf(names[i], sizeof(names[i]), "%s%s",
			 is_switch && field->fallback ? "no-" : "", field->key);
		for (char *at = names[i]; (at = strchr(at, '_'));)
			*at = '-';
		describe(field, helps[i], sizeof(helps[i]));
		*option++ = (struct command_option){ names[i], ARG_FIRST_PARAM + i,
			is_switch ? NULL : field->argument ?: "N", helps[i] };
	}
	return option;
}

int params_take(const struct dpuscope_field *table, void *object, int key, const struct args *args)
{
	const struct dpuscope_field *field = &table[key - ARG_FIRST_PARAM];
	uint64_t least = field->flags & DPUSCOPE_FIELD_OR_ZERO ? 0 : field->min;
	uint64_t value = !field->fallback;
	int ret = 0;

	if (field->type == DPUSCOPE_FIELD_CHOICE) {
		ret = args_choice(args, field->words + first_word(field), nr_words(field));
		value = ret + first_word(field);
	} else if (field->type == DPUSCOPE_FIELD_SIZE) {
		ret = units_parse_size(args->name, args->value, &value);
	} else if (field->type == DPUSCOPE_FIELD_NUMBER) {
		ret = units_parse_u64(args->name, args->value, least, field->max, &value);
	}
	if (ret < 0)
		return ret;
	if (!dpuscope_field_allows(field, value))
		return error_usage("%s: '%s' is %s than %s", args->name, args->value,
				   value < field->min ? "less" : "more",
				   number_text(field, value < field->min ? field->min :
					       field->max).text);
	dpuscope_field_set(field, object, value);
	return 0;
}

void params_emit(struct emit *e, const struct dpuscope_field *table, const void *object)
{
	for (const struct dpuscope_field *field = table; field->name; field++) {
		uint64_t value = dpuscope_field_get(field, object);

		if (field->flags & DPUSCOPE_FIELD_NO_JSON)
			continue;
		if (field->type == DPUSCOPE_FIELD_CHOICE)
			emit_string(e, field->name, NULL, word_of(field, value));
		else if (field->type == DPUSCOPE_FIELD_SWITCH)
			emit_bool(e, field->name, NULL, value);
		else if (!value && (field->flags & DPUSCOPE_FIELD_ZERO_IS_NULL))
			emit_null(e, field->name, NULL);
		else
			emit_u64(e, field->name, NULL, value);
	}
}

const char *params_word(const char *name, uint64_t value)
{
	return word_of(dpuscope_field_find(dpuscope_param_table, name), value);
}
