/* SPDX-License-Identifier: GPL-2.0 */
/* Loads a file of results: the JSON of bench or profile, a times_TAG.csv or a bw_TAG.csv. */
#ifndef DPUSCOPE_RESULTS_RESULTS_H
#define DPUSCOPE_RESULTS_RESULTS_H

#include <stdint.h>

#include "results/member.h"
#include "results/parameters.h"

#define RESULTS_ALL_PARAMETERS	UINT32_MAX

/* The runs of one job and direction, or of one size in a CSV file. A group has at least one. */
struct results_group {
	/* A CSV file has no direction, and gives only a run's bytes, which serve as the size. */
	uint64_t size_bytes;
	const char *direction;
	/* The first of the JSON results that the group came from, and its first run's bytes. */
	const struct member *json;
	uint64_t run_bytes;
	/* This is results_key() of all the job's parameters, or the size in a CSV file. */
	uint64_t key;
	/* A file may have a job several times. These are the results after the first. */
	const struct member **repeats;
	size_t nr_repeats;
	/* These are in bytes a second, and each is positive and finite. */
	double *rates;
	size_t nr;
};

struct results {
	const char *name;
	/* The whole document, or NULL for a CSV file. */
	const struct member *json;
	/* This is the memory that @json lies in. */
	char *text;
	bool is_profile;
	/* The profile's file was cut short after its rows, and @json lacks the later members. */
	bool is_cut;
	/* The number, from 1, of a result that has only its summary and no array of runs. */
	size_t without_runs;
	/* Some run says that it is from a later round than the first. */
	bool has_rounds;
	/* The groups are in the order of the file. */
	struct results_group *groups;
	size_t nr;
	/* While the file loads, this hash table holds the number of each group, from 1. */
	uint32_t *slots;
	size_t nr_slots;
};

/* Tells from the start of a regular file whether it is meant for results_load(). */
bool results_recognize(int fd);

/* @name must outlive @results. Call results_free() even after a failure. */
int results_load(struct results *results, int fd, const char *name);
void results_free(struct results *results);

/* Returns whether the command that wrote a file failed or moved wrong data, and says why. */
bool results_find_failure(const struct results *results, char *why, size_t size);

/* Hashes the parameters whose bits are set in @mask. Jobs with equal keys count as the same. */
uint64_t results_key(const struct parameters *parameters, uint32_t mask);

/* Adds a run of a CSV file. */
int results_add(struct results *results, uint64_t run_bytes, double bytes_per_s);
/* Returns -ENOMSG if @text has no header that we know. */
int results_parse_csv(struct results *results, const char *text);

#endif
