// SPDX-License-Identifier: GPL-2.0
/* Collects the results of a page's files, and finds the values of each factor. */
#include <stdarg.h>

#include "base/array.h"
#include "cli/report/html/page.h"
#include "results/stats.h"
#include "results/support.h"

static const struct dpuscope_field *field_of(int factor)
{
	static const struct dpuscope_field own[FACTOR_FIRST_PARAMETER] = {
		[FACTOR_EMULATED] = { .key = "emulated", .type = DPUSCOPE_FIELD_SWITCH },
		[FACTOR_FILE] = { .key = "file", .type = DPUSCOPE_FIELD_TEXT },
	};

	return factor < FACTOR_FIRST_PARAMETER ? &own[factor] :
	       parameters_field(factor - FACTOR_FIRST_PARAMETER);
}

int study_factor(const char *name)
{
	int index = parameters_find(name);

	return index < 0 ? FACTOR_NONE : FACTOR_FIRST_PARAMETER + index;
}

const char *study_factor_name(int factor)
{
	return field_of(factor)->key ?: field_of(factor)->name;
}

bool study_is_size(int factor)
{
	return field_of(factor)->type == DPUSCOPE_FIELD_SIZE;
}

bool study_is_numeric(int factor)
{
	return study_is_size(factor) || field_of(factor)->type == DPUSCOPE_FIELD_NUMBER;
}

bool study_is_load(int factor)
{
	return factor == study_factor("rate") || factor == study_factor("rate_percent");
}

static __printf(2, 3) void append(struct study_text *to, const char *fmt, ...)
{
	size_t len = strlen(to->text);
	va_list args;

	va_start(args, fmt);
	vsnprintf(to->text + len, sizeof(to->text) - len, fmt, args);
	va_end(args);
}

int study_parse_factor(const char *option, const char *name, int *factor)
{
	struct study_text names = { "file" };

	*factor = strcmp(name, "file") ? study_factor(name) : FACTOR_FILE;
	if (*factor != FACTOR_NONE)
		return 0;
	for (size_t i = 0; i < parameters_count(); i++)
		append(&names, ", %s", study_factor_name(FACTOR_FIRST_PARAMETER + i));
	return error_usage("%s: '%s' is no parameter; give one of %s", option, name, names.text);
}

static int parse_filter(const char *text, int *factor)
{
	size_t len = strcspn(text, "=");
	char name[64];

	if (!text[len] || !text[len + 1])
		return error_usage("--where: '%s' is not NAME=VALUES, as in size=64,4K", text);
	snprintf(name, sizeof(name), "%.*s", (int)len, text);
	return study_parse_factor("--where", name, factor);
}

int study_add_filter(struct study_options *options, const char *text)
{
	int factor;

	if (options->nr_filters == STUDY_MAX_FILTERS)
		return error_usage("--where: there can be at most %d", STUDY_MAX_FILTERS);
	options->filters[options->nr_filters++] = text;
	return parse_filter(text, &factor);
}

static const char *text_of(int factor, const struct parameter *value, struct units_text *buffer)
{
	return value->word ?: parameter_text(factor - FACTOR_FIRST_PARAMETER, value, buffer);
}

static bool is_value(int factor, const struct parameter *value, const char *typed)
{
	struct units_text buffer;
	uint64_t bytes;

	if (study_is_size(factor) && !units_parse_size("--where", typed, &bytes))
		return bytes == value->number;
	return !strcmp(typed, text_of(factor, value, &buffer));
}

/* *@at is the '=' or the ',' before one of a filter's values, and moves to that value's end. */
static bool next_value(const char **at, struct study_text *typed)
{
	size_t len;

	if (!**at)
		return false;
	*at += 1 + strspn(*at + 1, " ");
	len = strcspn(*at, ",");
	snprintf(typed->text, sizeof(typed->text), "%.*s", (int)len, *at);
	*at += len;
	return true;
}

static bool passes(const char *filter, const struct parameter *values)
{
	int factor = FACTOR_FILE, percent = study_factor("rate_percent");
	struct study_text typed;

	parse_filter(filter, &factor);
	if (study_is_load(factor) && !isnan(values[percent].number))
		factor = percent;
	for (const char *at = strchr(filter, '='); next_value(&at, &typed);)
		if (is_value(factor, &values[factor], typed.text))
			return true;
	return false;
}

static bool has_value(const struct study *study, int factor, const char *typed)
{
	for (size_t i = 0; i < study->factors[factor].nr; i++)
		if (is_value(factor, &study->factors[factor].values[i], typed))
			return true;
	return false;
}

/* A mistyped value would otherwise leave its line out of the charts without a word. */
static void warn_of_unused_values(const struct study *study, const char *filter)
{
	int factor = FACTOR_FILE, percent = study_factor("rate_percent");
	struct study_text typed;

	parse_filter(filter, &factor);
	for (const char *at = strchr(filter, '='); next_value(&at, &typed);)
		if (!has_value(study, factor, typed.text) &&
		    !(study_is_load(factor) && has_value(study, percent, typed.text)))
			error_note("warning: --where keeps no result with %s=%s",
				   study_factor_name(factor), typed.text);
}

static bool knows(const struct entry *entry, int factor)
{
	return !entry->is_csv || factor < FACTOR_FIRST_PARAMETER ||
	       factor == study_factor("size_bytes");
}

static void read_values(struct page *page, const struct entry *entry, struct parameter *values)
{
	const struct page_input *input = &page->inputs[entry->input];
	struct parameters parameters;

	values[FACTOR_EMULATED] = (struct parameter){
		entry->emulated ? "true" : "false", entry->emulated,
	};
	values[FACTOR_FILE] = (struct parameter){ input->tag, entry->input };
	parameters_of_job(&parameters, input->json, entry->is_csv ? NULL : entry->item);
	memcpy(values + FACTOR_FIRST_PARAMETER, parameters.values,
	       parameters_count() * sizeof(*values));
	if (entry->is_csv)
		values[study_factor("size_bytes")].number =
			((const struct results_group *)entry->item)->size_bytes;
}

/* Returns the level of the first value that is not below @value. */
static size_t find_level(const struct factor *factor, const struct parameter *value)
{
	size_t low = 0, high = factor->nr;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (parameter_compare(&factor->values[middle], value) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int add_value(struct factor *factor, const struct parameter *value)
{
	size_t level = find_level(factor, value);

	if (level < factor->nr && !parameter_compare(&factor->values[level], value))
		return 0;
	if (!array_append(&factor->values, &factor->nr, sizeof(*value)))
		return -ENOMEM;
	memmove(&factor->values[level + 1], &factor->values[level],
		(factor->nr - 1 - level) * sizeof(*value));
	factor->values[level] = *value;
	return 0;
}

static int add_entry(struct study *study, struct page *page, const struct entry *entry)
{
	struct parameter values[STUDY_MAX_FACTORS];
	int err = 0;

	read_values(page, entry, values);
	for (size_t i = 0; i < study->options.nr_filters; i++)
		if (!passes(study->options.filters[i], values))
			return 0;
	if (!array_append(&study->entries, &study->nr, sizeof(*entry)))
		return -ENOMEM;
	study->entries[study->nr - 1] = *entry;
	study->nr_csv += entry->is_csv;
	for (int i = 0; i < study->nr_factors && !err; i++)
		err = knows(entry, i) ? add_value(&study->factors[i], &values[i]) : 0;
	return err;
}

static int add_input(struct study *study, struct page *page, const struct page_input *input)
{
	struct entry entry = { .input = input - page->inputs, .is_csv = !input->json };
	bool emulated = page_is_emulated(page, input, NULL);
	int err = 0;

	member_for_each(result, member_of(input->json, "results")) {
		if (isnan(member_number(result, "median_bytes_per_s")))
			continue;
		entry.item = result;
		entry.emulated = member_is_true(result, "emulated") ||
				 (emulated && !member_of(result, "emulated"));
		err = err ?: add_entry(study, page, &entry);
	}
	for (size_t i = 0; entry.is_csv && i < input->results.nr && !err; i++) {
		entry.item = &input->results.groups[i];
		err = add_entry(study, page, &entry);
	}
	return err;
}

static int find_levels(struct study *study, struct page *page)
{
	struct factor *factors = study->factors;

	for (int i = 0; i < study->nr_factors; i++) {
		if (factors[i].nr < 2)
			continue;
		factors[i].levels = calloc(study->nr, sizeof(*factors[i].levels));
		if (!factors[i].levels)
			return -ENOMEM;
	}
	for (size_t entry = 0; entry < study->nr; entry++) {
		struct parameter values[STUDY_MAX_FACTORS];

		read_values(page, &study->entries[entry], values);
		for (int i = 0; i < study->nr_factors; i++)
			if (factors[i].levels)
				factors[i].levels[entry] = find_level(&factors[i], &values[i]);
	}
	return 0;
}

/* "rate" also stands for the percentage, since --rate takes both. */
static int check_varied(const struct study *study, const char *option, int *factor)
{
	int percent = study_factor("rate_percent");
	struct study_text varied = {};

	if (*factor == FACTOR_NONE || study->factors[*factor].nr > 1)
		return 0;
	if (study_is_load(*factor) && study->factors[percent].nr > 1) {
		*factor = percent;
		return 0;
	}
	if (!study->nr)
		return error_usage("%s is for the results of bench, and these files hold none",
				   option);
	for (int i = FACTOR_FILE; i < study->nr_factors; i++)
		if (study->factors[i].nr > 1)
			append(&varied, "%s%s", *varied.text ? ", " : "", study_factor_name(i));
	return error_usage("%s: %s did not vary: it is %s in every result%s. What varied: %s",
			   option, study_factor_name(*factor),
			   study->factors[*factor].nr ? study_value(study, *factor, 0).text :
							"unknown",
			   study->options.nr_filters ? " that --where keeps" : "",
			   *varied.text ? varied.text : "nothing");
}

int study_read(struct study *study, struct page *page)
{
	struct study_options *options = &study->options;
	int err = 0;

	study->nr_factors = FACTOR_FIRST_PARAMETER + parameters_count();
	for (struct page_input *input = NULL; !err && page_next(page, PAGE_RESULTS, &input);)
		err = add_input(study, page, input);
	if (err || find_levels(study, page))
		return error_set(ENOMEM, "out of memory while drawing the results");
	if (options->nr_filters && !study->nr)
		return error_usage("--where: no result has %s%s", options->filters[0],
				   options->nr_filters > 1 ? " and the other values" : "");
	for (size_t i = 0; i < options->nr_filters; i++)
		warn_of_unused_values(study, options->filters[i]);
	err = check_varied(study, "--x", &options->x) ?: check_varied(study, "--by", &options->by);
	if (!err && options->x != FACTOR_NONE && options->x == options->by)
		return error_usage("--x and --by both name %s", study_factor_name(options->x));
	return err;
}

void study_free(struct study *study)
{
	for (int i = 0; i < study->nr_factors; i++) {
		free(study->factors[i].values);
		free(study->factors[i].levels);
	}
	free(study->entries);
}

uint32_t study_level(const struct study *study, int factor, uint32_t entry)
{
	if (!knows(&study->entries[entry], factor))
		return LEVEL_UNKNOWN;
	return study->factors[factor].levels ? study->factors[factor].levels[entry] : 0;
}

double study_number(const struct study *study, int factor, uint32_t level)
{
	const struct factor *of = &study->factors[factor];

	return level >= of->nr || of->values[level].word ? NAN : of->values[level].number;
}

struct study_text study_value(const struct study *study, int factor, uint32_t level)
{
	struct study_text text = {};
	struct units_text buffer;

	append(&text, "%s", level >= study->factors[factor].nr ? "-" :
	       text_of(factor, &study->factors[factor].values[level], &buffer));
	return text;
}

int study_compare(const struct study *study, uint32_t mask, uint32_t a, uint32_t b)
{
	for (int i = 0; mask >> i; i++) {
		uint32_t left, right;

		if (!(mask & FACTOR_BIT(i)) || !study->factors[i].levels)
			continue;
		left = study_level(study, i, a);
		right = study_level(study, i, b);
		if (left != right)
			return left < right ? -1 : 1;
	}
	return 0;
}

static bool is_named(const uint32_t *levels, uint32_t mask, int factor)
{
	return mask & FACTOR_BIT(factor) && levels[factor] < LEVEL_MIXED;
}

struct study_text study_describe(const struct study *study, const uint32_t *levels, uint32_t mask)
{
	int engine = study_factor("engine"), direction = study_factor("direction");
	const int bare[] = { engine, FACTOR_FILE, direction };
	const char *gap = "";
	struct study_text text = {};

	for (size_t i = 0; i < ARRAY_SIZE(bare); i++) {
		if (!is_named(levels, mask, bare[i]) ||
		    !study->factors[bare[i]].values[levels[bare[i]]].word)
			continue;
		append(&text, "%s%s", *gap && bare[i] == FACTOR_FILE ? ": " : gap,
		       study_value(study, bare[i], levels[bare[i]]).text);
		gap = " ";
	}
	for (int i = FACTOR_FIRST_PARAMETER; i < study->nr_factors; i++) {
		if (i == engine || i == direction || !is_named(levels, mask, i))
			continue;
		append(&text, "%s", *text.text ? ", " : "");
		if (i == study_factor("duplex"))
			append(&text, "%s", study->factors[i].values[levels[i]].number ?
			       "both ways at once" : "one way");
		else
			append(&text, "%s %s", study_is_load(i) ? "rate" : study_factor_name(i),
			       study_value(study, i, levels[i]).text);
	}
	if (is_named(levels, mask, FACTOR_EMULATED) &&
	    study->factors[FACTOR_EMULATED].values[levels[FACTOR_EMULATED]].number)
		append(&text, "%s(emulated)", *text.text ? " " : "");
	return text;
}

uint32_t study_find_notable(const struct study *study, const uint32_t *levels)
{
	uint32_t mask = FACTOR_BIT(study_factor("direction")) | FACTOR_BIT(study_factor("depth")) |
			FACTOR_BIT(study_factor("queues"));

	for (int i = FACTOR_FIRST_PARAMETER; i < study->nr_factors; i++) {
		const struct parameter *value;

		if (levels[i] >= LEVEL_MIXED)
			continue;
		value = &study->factors[i].values[levels[i]];
		if (value->number != field_of(i)->fallback &&
		    (value->word || !isnan(value->number)))
			mask |= FACTOR_BIT(i);
	}
	return mask;
}

static void read_latency(struct point *point, const struct member *latency, double samples)
{
	static const struct {
		const char *key;
		double min_samples;
	} percentiles[] = {
		{ "p50", 1 }, { "p99", SUPPORT_P99_SAMPLES }, { "p999", SUPPORT_P999_SAMPLES },
	};

	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		if (!(samples < percentiles[i].min_samples))
			point->values[MEASURE_P50 + i] = member_number(latency, percentiles[i].key);
}

static void read_result(struct point *point, const struct member *result)
{
	enum {
		MEDIAN, INTERVAL, CEILING, OPS, BYTES, LATENCY, SAMPLES, UNLOADED, HISTOGRAM, RUNS,
		VERIFIED, HELD, NR_KEYS
	};
	static const char *const keys[NR_KEYS] = {
		"median_bytes_per_s", "ci95_bytes_per_s", "ceiling_bytes_per_s", "ops", "bytes",
		"latency_ns", "latency_samples", "unloaded_latency_ns", "latency_histogram", "runs",
		"verified", "rate_held",
	};
	const struct member *found[NR_KEYS];
	double median;

	member_pick(result, keys, NR_KEYS, found);
	median = member_value(found[MEDIAN]);
	point->values[MEASURE_BYTES] = median;
	if (member_value(found[BYTES]) > 0)
		point->values[MEASURE_OPS] = median * member_value(found[OPS]) /
					     member_value(found[BYTES]);
	point->values[MEASURE_UNLOADED] = member_value(found[UNLOADED]);
	read_latency(point, found[LATENCY], member_value(found[SAMPLES]));
	if (member_length(found[INTERVAL]) == 2 && median > 0) {
		point->low = member_value(member_first(found[INTERVAL])) / median;
		point->high = member_value(member_next(member_first(found[INTERVAL]))) / median;
	}
	point->ceiling_bytes_per_s = member_value(found[CEILING]);
	point->histogram = found[HISTOGRAM];
	point->nr_runs = member_length(found[RUNS]);
	point->rate_missed = found[HELD] && member_is_false(result, "rate_held");
	if (found[VERIFIED])
		point->verified = member_is_true(result, "verified") ? "yes" : "no";
}

/* A CSV file has only the runs, so their median is worked out here. */
static void read_group(struct point *point, const struct results_group *group)
{
	struct stats_median rate = stats_median(group->rates, group->nr);

	point->values[MEASURE_BYTES] = rate.median;
	point->low = rate.low / rate.median;
	point->high = rate.high / rate.median;
	point->nr_runs = group->nr;
}

struct point study_point(const struct study *study, uint32_t entry)
{
	struct point point = {
		.entry = entry, .low = NAN, .high = NAN, .ceiling_bytes_per_s = NAN,
		.verified = "-",
	};

	for (int i = 0; i < NR_FIGURES; i++)
		point.values[i] = NAN;
	if (study->entries[entry].is_csv)
		read_group(&point, study->entries[entry].item);
	else
		read_result(&point, study->entries[entry].item);
	return point;
}
