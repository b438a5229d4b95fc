/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The results of all of a page's files, and what varied among them. A factor is something that
 * can differ between results: a parameter, the file, or whether the result is emulated. A level
 * is the index of one of a factor's values, which ascend.
 */
#ifndef DPUSCOPE_CLI_REPORT_HTML_STUDY_H
#define DPUSCOPE_CLI_REPORT_HTML_STUDY_H

#include "results/parameters.h"

#define STUDY_MAX_FACTORS	(PARAMETERS_MAX + FACTOR_FIRST_PARAMETER)
#define STUDY_MAX_FILTERS	PARAMETERS_MAX

/* A result from a CSV file has no parameter but its size. */
#define LEVEL_UNKNOWN		UINT32_MAX
#define LEVEL_MIXED		(UINT32_MAX - 1)

#define FACTOR_BIT(factor)	(1U << (factor))

enum {
	FACTOR_NONE = -1,
	FACTOR_EMULATED,
	FACTOR_FILE,
	FACTOR_FIRST_PARAMETER,
};

/* @levels has one for each entry. It is NULL if there is only one value. */
struct factor {
	struct parameter *values;
	size_t nr;
	uint32_t *levels;
};

/* A result of a JSON file, or a group of a CSV file. There may be too many to keep their points. */
struct entry {
	const void *item;
	uint16_t input;
	bool is_csv;
	bool emulated;
};

/* The options --x, --by and --where. Each of @filters is the text NAME=VALUES. */
struct study_options {
	int x;
	int by;
	const char *filters[STUDY_MAX_FILTERS];
	size_t nr_filters;
};

struct study {
	struct study_options options;
	struct entry *entries;
	size_t nr;
	size_t nr_csv;
	struct factor factors[STUDY_MAX_FACTORS];
	int nr_factors;
};

enum measure {
	MEASURE_BYTES,
	MEASURE_OPS,
	MEASURE_P50,
	MEASURE_P99,
	MEASURE_P999,
	MEASURE_UNLOADED,
	NR_FIGURES,
};

/* The figures of one entry. One that is unknown is NaN. @low and @high are shares of the median. */
struct point {
	uint32_t entry;
	double values[NR_FIGURES];
	double low;
	double high;
	double ceiling_bytes_per_s;
	bool rate_missed;
	size_t nr_runs;
	const char *verified;
	const struct member *histogram;
};

struct study_text {
	char text[512];
};

struct page;

/* These take the values of report's options, and return 0 or -EUSAGE. */
int study_parse_factor(const char *option, const char *name, int *factor);
int study_add_filter(struct study_options *options, const char *text);

/* @study->options must be set. Call study_free() even after a failure. */
int study_read(struct study *study, struct page *page);
void study_free(struct study *study);

/* Returns the factor of the parameter with that JSON name, or FACTOR_NONE. */
int study_factor(const char *name);
/* Returns the name that options use, such as "window". */
const char *study_factor_name(int factor);
bool study_is_numeric(int factor);
bool study_is_size(int factor);
bool study_is_load(int factor);

uint32_t study_level(const struct study *study, int factor, uint32_t entry);
/* Returns NaN for a word, and for an entry that has no value. */
double study_number(const struct study *study, int factor, uint32_t level);
struct study_text study_value(const struct study *study, int factor, uint32_t level);

/* Orders two entries by the factors in @mask. */
int study_compare(const struct study *study, uint32_t mask, uint32_t a, uint32_t b);

/* Names the @levels of the factors in @mask, as in "rdma to-host, depth 4". */
struct study_text study_describe(const struct study *study, const uint32_t *levels, uint32_t mask);

/* Returns the parameters whose @levels a reader could not take for granted. */
uint32_t study_find_notable(const struct study *study, const uint32_t *levels);

struct point study_point(const struct study *study, uint32_t entry);

#endif
