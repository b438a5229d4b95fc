/* SPDX-License-Identifier: GPL-2.0 */
/* The runs in a file of results: bench's JSON, a times_TAG.csv or a bw_TAG.csv. */
#ifndef DPUSCOPE_RESULTS_RESULTS_H
#define DPUSCOPE_RESULTS_RESULTS_H

#include <stddef.h>
#include <stdint.h>

struct json_object;

/**
 * struct results_group - the runs of one size and direction
 * @size_bytes: of a transfer. A CSV file has only a run's bytes, which stand in for it
 * @direction: empty in a CSV file
 * @json: the first of the results that it came from, or NULL
 * @run_bytes: of its first run
 * @rates: in bytes a second, each positive and finite
 * @nr: how many; at least one
 */
struct results_group {
	uint64_t size_bytes;
	const char *direction;
	struct json_object *json;
	uint64_t run_bytes;
	double *rates;
	size_t nr;
};

/* @json is the document, or NULL for a CSV file. Groups are in the file's order. */
struct results {
	const char *name;
	struct json_object *json;
	struct results_group *groups;
	size_t nr;
};

/* Fails if there is no run. @name must outlive @results, which is to be freed either way. */
int results_read(struct results *results, const char *name);
void results_free(struct results *results);

/* For the readers. @like says which group, and is copied if that is new. */
int results_add(struct results *results, const struct results_group *like, double bytes_per_s);
int results_parse_csv(struct results *results, const char *text);

#endif
