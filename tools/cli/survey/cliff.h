/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the places on one axis at which the rate falls, narrows each and confirms it. */
#ifndef DPUSCOPE_CLI_SURVEY_CLIFF_H
#define DPUSCOPE_CLI_SURVEY_CLIFF_H

#include "cli/survey/trial.h"

#define CLIFF_MAX_POINTS	96
#define CLIFF_MAX_SAMPLES	12

/**
 * struct cliff_point - a place on an axis
 * @x: a size, a window, or SEARCH_ALIGNMENT divided by an alignment
 * @samples: the transfers a second of each job that was run there
 * @nr_samples: the number of @samples
 * @best: the highest of them
 * @is_whole: the step to the next point cannot be divided
 * @is_judged: that step is part of a fall that was confirmed or rejected
 */
struct cliff_point {
	uint64_t x;
	double samples[CLIFF_MAX_SAMPLES];
	unsigned int nr_samples;
	double best;
	bool is_whole;
	bool is_judged;
};

/**
 * struct cliff_axis - what is known of an axis. Its user sets the members before @points
 * @search: the search that it is a part of
 * @stage: SEARCH_SIZE, SEARCH_WINDOW or SEARCH_ALIGN
 * @size_bytes: the size of the transfers, or the smallest size
 * @cover_count: a run may have this many transfers, if it then uses every place in its window
 * @points: in ascending order
 * @nr_points: the number of @points
 */
struct cliff_axis {
	struct search *search;
	enum search_stage stage;
	uint64_t size_bytes;
	uint64_t cover_count;
	struct cliff_point points[CLIFF_MAX_POINTS];
	size_t nr_points;
};

/* Runs a job at @x, where @per_s is expected, and notes its rate. Returns as trial_run() does. */
int cliff_measure(struct cliff_axis *axis, uint64_t x, double per_s);

/* Looks at the points up to @last_x, and adds what it confirms to the result. */
int cliff_find(struct cliff_axis *axis, uint64_t last_x);

#endif
