/* SPDX-License-Identifier: GPL-2.0 */
/* "dpuscope survey" runs doctor, and then a search for each engine and direction. */
#ifndef DPUSCOPE_CLI_SURVEY_SURVEY_H
#define DPUSCOPE_CLI_SURVEY_SURVEY_H

#include "cli/bench/bench.h"
#include "cli/doctor/doctor.h"
#include "cli/survey/search.h"

/**
 * struct survey_entry - one engine in one direction
 * @engine: the engine
 * @direction: the direction
 * @left_out: why the search did not begin or did not end, or empty
 * @refusals: why the engine last refused a job of each stage
 * @result: what the search found
 */
struct survey_entry {
	const struct engine *engine;
	uint32_t direction;
	char left_out[ERROR_TEXT_LEN];
	char refusals[SEARCH_NR_STAGES][ERROR_TEXT_LEN];
	struct search_result result;
};

/**
 * struct survey - the whole command
 * @bench: the session that runs the jobs. It has the options that bench has too
 * @budget_ns: how long the command may take
 * @max_window_bytes: the largest window to try, or 0 until it is chosen
 * @direction: the direction to search, or DPUSCOPE_BOTH for each in turn
 * @html: gets the page; or NULL
 * @start_ns: when the command began
 * @end_ns: when it had given the device back, or 0
 * @verdict: what doctor found
 * @has_verdict: doctor has run
 * @entries: in the order in which they are searched
 * @nr_entries: the number of @entries
 * @current: the entry that is being searched
 * @stage: the stage of the last job
 */
struct survey {
	struct bench *bench;
	uint64_t budget_ns;
	uint64_t max_window_bytes;
	uint32_t direction;
	const char *html;
	uint64_t start_ns;
	uint64_t end_ns;
	struct doctor_verdict verdict;
	bool has_verdict;
	struct survey_entry entries[ENGINE_MAX * DPUSCOPE_NR_DIRECTIONS];
	size_t nr_entries;
	struct survey_entry *current;
	enum search_stage stage;
};

extern const struct command_option survey_option_table[];

int survey_options_parse(struct survey *survey, struct args *args);

/* Binds and connects for survey->current, with a buffer that every job will fit in. */
int survey_connect(struct survey *survey);

/* Searches survey->current, once it is connected. */
int survey_search(struct survey *survey, uint64_t deadline_ns);

/* This is the session's emit_extra(). */
void survey_emit(struct emit *e, const struct bench *bench, void *context);

#endif
