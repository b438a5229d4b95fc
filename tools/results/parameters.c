// SPDX-License-Identifier: GPL-2.0
/* Reads, orders and prints the parameters of a result. */
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "results/parameters.h"

static const struct dpuscope_field engine_field = {
	.name = "engine", .key = "engine", .type = DPUSCOPE_FIELD_TEXT,
};

static const struct dpuscope_field load_field = {
	.name = "load", .key = "load", .type = DPUSCOPE_FIELD_TEXT,
};

/* This tells one direction of --direction both from a job that has only that direction. */
static const struct dpuscope_field duplex_field = {
	.name = "duplex", .key = "duplex", .type = DPUSCOPE_FIELD_SWITCH,
};

static const char *const switch_words[] = { "false", "true", NULL };

static const struct dpuscope_field *fields[PARAMETERS_MAX];
/* These are the names of @fields, and then "auto_depth". */
static const char *names[PARAMETERS_MAX + 1];
static size_t nr_fields;
static int depth_index, rate_index, percent_index, duplex_index;

static void add_field(const struct dpuscope_field *field)
{
	assert(nr_fields < PARAMETERS_MAX);
	if (!(field->flags & DPUSCOPE_FIELD_NO_JSON))
		fields[nr_fields++] = field;
}

static __constructor void list_fields(void)
{
	const struct dpuscope_field *field;

	add_field(&engine_field);
	dpuscope_for_each_field(field, dpuscope_param_table)
		add_field(field);
	add_field(&load_field);
	add_field(&duplex_field);
	for (size_t i = 0; i <= nr_fields; i++)
		names[i] = i < nr_fields ? fields[i]->name : "auto_depth";
	depth_index = parameters_find("depth");
	rate_index = parameters_find("rate");
	percent_index = parameters_find("rate_percent");
	duplex_index = parameters_find("duplex");
}

size_t parameters_count(void)
{
	return nr_fields;
}

const struct dpuscope_field *parameters_field(size_t index)
{
	return fields[index];
}

static bool is_same_name(const char *typed, const char *name)
{
	for (; *name && (*typed == *name || (*typed == '-' && *name == '_')); name++)
		typed++;
	return !*typed && !*name;
}

int parameters_find(const char *name)
{
	for (size_t i = 0; i < nr_fields; i++)
		if (is_same_name(name, fields[i]->name) ||
		    is_same_name(name, fields[i]->key ?: fields[i]->name))
			return i;
	return -1;
}

/* A word that its row does not list, or that has no row, has no number. */
static struct parameter word_of(const char *word, const char *const *words)
{
	for (size_t i = 0; word && words && words[i]; i++)
		if (!strcmp(word, words[i]))
			return (struct parameter){ word, i };
	return (struct parameter){ word && *word ? word : NULL, NAN };
}

static struct parameter value_of(int index, const struct member *value)
{
	const struct dpuscope_field *field = fields[index];
	const char *const *words = field->words;
	struct member_buffer unused;
	double number;

	if (field == &load_field && member_is_object(value))
		value = member_of(value, "spec");
	if (member_is_object(value) || member_is_array(value))
		value = NULL;
	if (field->type == DPUSCOPE_FIELD_SWITCH)
		words = switch_words;
	if (words)
		return word_of(member_text(value, &unused) ?: words[field->fallback], words);
	if (field->type == DPUSCOPE_FIELD_TEXT)
		return word_of(member_text(value, &unused), NULL);
	number = value ? member_value(value) : field->fallback;
	if (!number && field->flags & DPUSCOPE_FIELD_ZERO_IS_NULL)
		number = NAN;
	return (struct parameter){ NULL, number };
}

/* An older file is from a command with one --direction. With both, each size has two. */
static bool was_duplex(const struct member *document)
{
	const struct member *first = member_first_of_array(member_of(document, "results"));
	const struct member *second = member_next(first);

	return member_number(first, "size_bytes") == member_number(second, "size_bytes") &&
	       strcmp(member_string(first, "direction"), member_string(second, "direction"));
}

/* Returns whether bench chose the depth. */
static bool read_values(struct parameters *parameters, const struct member *document,
			const struct member *result)
{
	const struct member *found[PARAMETERS_MAX + 1];
	struct member_buffer unused;
	bool is_old;

	member_pick(result, names, nr_fields + 1, found);
	/* The first field is the engine, which older files give only once. */
	is_old = !found[0] && !found[duplex_index];
	found[0] = found[0] ?: member_of(document, "engine");
	for (size_t i = 0; i < nr_fields; i++)
		parameters->values[i] = value_of(i, found[i]);
	if (is_old && was_duplex(document))
		parameters->values[duplex_index] = word_of("true", switch_words);
	return !strcmp(member_text(found[nr_fields], &unused) ?: "", "true");
}

void parameters_read(struct parameters *parameters, const struct member *document,
		     const struct member *result)
{
	read_values(parameters, document, result);
}

void parameters_of_job(struct parameters *parameters, const struct member *document,
		       const struct member *result)
{
	if (read_values(parameters, document, result))
		parameters->values[depth_index] = word_of("auto", NULL);
	if (!isnan(parameters->values[percent_index].number))
		parameters->values[rate_index] = word_of(NULL, NULL);
}

static int compare_numbers(double a, double b)
{
	return isnan(a) || isnan(b) ? !isnan(a) - !isnan(b) : (a > b) - (a < b);
}

int parameter_compare(const struct parameter *a, const struct parameter *b)
{
	if (!a->word != !b->word)
		return a->word ? 1 : -1;
	return compare_numbers(a->number, b->number) ?: a->word ? strcmp(a->word, b->word) : 0;
}

int parameters_compare(const struct parameters *a, const struct parameters *b)
{
	int order = 0;

	for (size_t i = 0; i < nr_fields && !order; i++)
		order = parameter_compare(&a->values[i], &b->values[i]);
	return order;
}

const char *parameter_text(size_t index, const struct parameter *value, struct units_text *buffer)
{
	if (value->word || isnan(value->number))
		return value->word ?: "none";
	if (fields[index]->type == DPUSCOPE_FIELD_SIZE)
		*buffer = units_size(value->number);
	else
		snprintf(buffer->text, sizeof(buffer->text), "%.15g%s", value->number,
			 (int)index == percent_index ? "%" : "");
	return buffer->text;
}
