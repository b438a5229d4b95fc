// SPDX-License-Identifier: GPL-2.0
/* The page's sections on bench's results. This chooses the charts from what varied. */
#include <stdlib.h>
#include <string.h>

#include "cli/report/html/chart.h"
#include "results/support.h"

/* With more colours, p99 has a chart of its own. */
#define MAX_PERCENTILE_COLORS	2
#define MAX_LINES		10
#define MIN_HEAT_SIDE		3
#define MAX_HEAT_ROWS		32

#define aside(page, ...)	markup_element((page)->body, "p class=\"aside\"", __VA_ARGS__)

/* For each factor, @inputs has a bit for each file that is drawn against it. */
struct plan {
	uint64_t inputs[STUDY_MAX_FACTORS];
	uint64_t surveys;
};

/* Counts the values of @factor in the files @inputs, or returns 0 if memory runs out. */
static size_t count_values(const struct study *study, int factor, uint64_t inputs)
{
	bool *seen = calloc(study->factors[factor].nr + 1, sizeof(*seen));
	size_t nr = 0;

	for (uint32_t i = 0; seen && i < study->nr; i++) {
		uint32_t level = study_level(study, factor, i);

		if (!(inputs >> study->entries[i].input & 1) || level == LEVEL_UNKNOWN ||
		    (study_is_numeric(factor) && isnan(study_number(study, factor, level))))
			continue;
		nr += !seen[level];
		seen[level] = true;
	}
	free(seen);
	return nr;
}

static int find_most_varied(const struct study *study, uint64_t inputs, bool numeric)
{
	int best = FACTOR_NONE;
	size_t most = 1;

	for (int i = FACTOR_FIRST_PARAMETER; i < study->nr_factors; i++) {
		size_t nr;

		if (!study->factors[i].levels || i == study->options.by ||
		    study_is_numeric(i) != numeric)
			continue;
		nr = count_values(study, i, inputs);
		if (nr > most) {
			most = nr;
			best = i;
		}
	}
	return best;
}

/* This is for the files in which no number varied. They join a chart that there is, if any. */
static int choose_for_rest(const struct study *study, const struct plan *plan, uint64_t inputs)
{
	int x;

	for (x = 0; x < study->nr_factors; x++)
		if (plan->inputs[x] && !study_is_load(x) && count_values(study, x, inputs))
			return x;
	x = find_most_varied(study, inputs, true);
	if (x == FACTOR_NONE && !study->nr_csv)
		x = find_most_varied(study, inputs, false);
	return x != FACTOR_NONE ? x : study_factor("size");
}

/*
 * A grid is drawn against the number that has the most values in it, and against the offered
 * load. A survey is no grid: it has series along each number.
 */
static void make_plan(struct plan *plan, struct page *page)
{
	const struct study *study = &page->study;
	uint64_t rest = 0;

	for (struct page_input *input = NULL; page_next(page, PAGE_RESULTS, &input);) {
		bool is_survey = member_is_array(member_of(input->json, "survey"));
		uint64_t bit = 1ULL << (input - page->inputs);
		int x = study->options.x;

		plan->surveys |= is_survey ? bit : 0;
		x = x != FACTOR_NONE ? x : find_most_varied(study, bit, true);
		if (x == FACTOR_NONE)
			rest |= bit;
		else
			plan->inputs[x] |= bit;
		for (int i = 0; i < study->nr_factors && study->options.x == FACTOR_NONE; i++)
			if ((study_is_load(i) || (is_survey && study_is_numeric(i))) &&
			    i != study->options.by && count_values(study, i, bit) > 1)
				plan->inputs[i] |= bit;
	}
	if (rest)
		plan->inputs[choose_for_rest(study, plan, rest)] |= rest;
}

struct shortest {
	uint64_t surveys;
	size_t length;
};

static bool is_long_enough(const struct layout *layout, const struct series *series, void *arg)
{
	const struct shortest *shortest = arg;

	return !(shortest->surveys >> layout->study->entries[*series->entries].input & 1) ||
	       layout_length(layout, series) >= shortest->length;
}

/* Two jobs of a survey may differ in only one factor by chance. They make no series. */
static void drop_chance_series(struct layout *layout, uint64_t surveys)
{
	struct shortest shortest = { surveys, 2 };

	layout_for_each(series, layout)
		if (layout_length(layout, series) >= 6)
			shortest.length = 4;
	layout_keep(layout, is_long_enough, &shortest);
}

static void close_view(struct view *view)
{
	axis_free(&view->x);
	layout_free(&view->layout);
}

static int open_view(struct view *view, const struct plan *plan, int x)
{
	const struct study *study = &view->page->study;
	int err = layout_find(&view->layout, study, x, plan->inputs[x]);

	if (err)
		return err;
	drop_chance_series(&view->layout, plan->surveys);
	return layout_arrange(&view->layout, study->options.by, MAX_LINES) ?:
	       axis_find(&view->x, &view->layout, x, false);
}

static void begin_section(const struct view *view, const char *id, const char *heading)
{
	fprintf(view->page->body, "<section id=\"%s%s\">", id, view->suffix);
	markup_element(view->page->body, "h2", "%s", heading);
}

static int end_section(const struct view *view, int err)
{
	fputs("</section>\n", view->page->body);
	return err;
}

/* With only --svg or --pdf, there is no page on which to say this. */
static void tell_what_is_left_out(const struct view *view)
{
	const struct layout *layout = &view->layout;
	const struct study *study = layout->study;
	/* After --x, no other chart has the results that lack a value of it. */
	size_t nr = study->options.x == FACTOR_NONE ? layout->nr_entries : study->nr;
	char text[256];

	if (layout->nr_points == nr)
		return;
	snprintf(text, sizeof(text),
		 "The charts against %s draw %zu of %zu results. --where, --x and --by choose others.",
		 axis_name(study, layout->x), layout->nr_points, nr);
	aside(view->page, "%s", text);
	if (!view->page->name)
		error_note("%s", text);
}

static int add_latency(const struct view *view)
{
	if (view->layout.nr_colors <= MAX_PERCENTILE_COLORS)
		return chart_add_curves(view, MEASURE_P50, MEASURE_P999, "latency");
	return chart_add_curves(view, MEASURE_P50, MEASURE_P50, "latency") ?:
	       chart_add_curves(view, MEASURE_P99, MEASURE_P99, "latency-p99");
}

static void explain_latency(const struct view *view)
{
	aside(view->page,
	      "From %s to its completion, queueing included. p99 needs %d samples, and p99.9 needs %d.",
	      study_is_load(view->layout.x) ? "the time at which a transfer was due" :
					      "posting a whole transfer",
	      SUPPORT_P99_SAMPLES, SUPPORT_P999_SAMPLES);
}

static bool is_constant(const struct layout *layout, int factor)
{
	layout_for_each(series, layout)
		if (study_compare(layout->study, FACTOR_BIT(factor), *series->entries,
				  *layout->series->entries))
			return false;
	return true;
}

/* The unloaded latency is that of depth 1, so charts of several depths have no use for it. */
static bool wants_unloaded(const struct layout *layout)
{
	return layout->x != study_factor("depth") && !study_is_load(layout->x) &&
	       is_constant(layout, study_factor("depth"));
}

static int add_latency_section(const struct view *view)
{
	int err;

	if (!chart_has(&view->layout, MEASURE_P50))
		return 0;
	begin_section(view, "percentiles", "Latency");
	explain_latency(view);
	err = add_latency(view);
	if (!err && wants_unloaded(&view->layout))
		err = chart_add_curves(view, MEASURE_UNLOADED, MEASURE_UNLOADED,
				       "latency-unloaded");
	return end_section(view, err ?: chart_add_distribution(view, "latency-cdf"));
}

static int add_heat_maps(const struct view *main_view, const struct plan *plan)
{
	struct view view = { .page = main_view->page };
	const struct study *study = main_view->layout.study;
	int x = main_view->layout.x, rows = study->options.by;
	int err = layout_find(&view.layout, study, x, plan->inputs[x] & ~plan->surveys);

	if (!err && (rows == FACTOR_NONE || !study_is_numeric(rows)))
		rows = layout_longest_factor(&view.layout);
	if (!err && rows != FACTOR_NONE)
		err = layout_arrange(&view.layout, rows, MAX_HEAT_ROWS) ?:
		      axis_find(&view.x, &view.layout, x, true);
	if (!err && view.layout.by == rows && view.x.nr >= MIN_HEAT_SIDE &&
	    view.layout.nr_colors >= MIN_HEAT_SIDE) {
		begin_section(&view, "heat", "Heat maps");
		aside(view.page,
		      "The colours have a logarithmic scale. A cell with no result is white.");
		err = chart_add_heat_map(&view, MEASURE_BYTES, "heat-bandwidth") ?:
		      chart_add_heat_map(&view, MEASURE_P50, "heat-latency");
		end_section(&view, err);
	}
	close_view(&view);
	return err;
}

static int add_main_view(const struct view *view, const struct plan *plan)
{
	int err;

	begin_section(view, "results", "Bandwidth");
	aside(view->page,
	      "The median of the runs. A bar is its 95%% interval, which takes 6 runs or rounds.");
	tell_what_is_left_out(view);
	err = chart_add_curves(view, MEASURE_BYTES, MEASURE_BYTES, "bandwidth") ?:
	      chart_add_curves(view, MEASURE_OPS, MEASURE_OPS, "operations");
	return end_section(view, err) ?: add_latency_section(view) ?: add_heat_maps(view, plan);
}

/* A percentage is called the rate, unless there are rates of both kinds. */
static const char *name_in_file(const struct layout *layout)
{
	if (study_is_load(layout->x) && !layout->study->factors[study_factor("rate")].levels)
		return "rate";
	return study_factor_name(layout->x);
}

/* A survey does not measure the latency of every job, and single points would say nothing. */
static bool has_latency_line(const struct layout *layout)
{
	layout_for_each(series, layout) {
		size_t nr = 0;

		for (size_t i = 0; i < series->nr; i++)
			nr += series->points[i].values[MEASURE_P50] > 0;
		if (nr > 1)
			return true;
	}
	return false;
}

/* At one size, operations a second would only repeat the bandwidth. */
static int add_further_view(struct view *view)
{
	const struct layout *layout = &view->layout;
	char heading[80];
	int err;

	snprintf(view->suffix, sizeof(view->suffix), "-%s", name_in_file(layout));
	snprintf(heading, sizeof(heading), "Against %s", axis_name(layout->study, layout->x));
	begin_section(view, "against", heading);
	tell_what_is_left_out(view);
	if (study_is_load(layout->x) && chart_has(layout, MEASURE_P50)) {
		explain_latency(view);
		return end_section(view, add_latency(view) ?:
				   chart_add_distribution(view, "latency-cdf"));
	}
	err = chart_add_curves(view, MEASURE_BYTES, MEASURE_BYTES, "bandwidth");
	if (!err && !is_constant(layout, study_factor("size")))
		err = chart_add_curves(view, MEASURE_OPS, MEASURE_OPS, "operations");
	if (!err && has_latency_line(layout))
		err = chart_add_curves(view, MEASURE_P50, MEASURE_P50, "latency");
	return end_section(view, err);
}

static int add_view(struct page *page, const struct plan *plan, int x, size_t *nr_views)
{
	struct view view = { .page = page };
	int err;

	if (!plan->inputs[x])
		return 0;
	err = open_view(&view, plan, x);
	if (!err && view.layout.nr)
		err = (*nr_views)++ ? add_further_view(&view) : add_main_view(&view, plan);
	close_view(&view);
	return err;
}

int page_add_results(struct page *page)
{
	const struct study *study = &page->study;
	struct plan plan = {};
	size_t nr_views = 0;
	int err = 0;

	if (!study->nr)
		return 0;
	make_plan(&plan, page);
	/* The first view has the most charts, so the offered load comes last. */
	for (int x = 0; x < study->nr_factors && !err; x++)
		err = study_is_load(x) ? 0 : add_view(page, &plan, x, &nr_views);
	for (int x = 0; x < study->nr_factors && !err; x++)
		err = study_is_load(x) ? add_view(page, &plan, x, &nr_views) : 0;
	if (!err && !nr_views && study->options.x != FACTOR_NONE)
		return error_usage("--x: no two results differ in %s alone",
				   study_factor_name(study->options.x));
	page_add_table(page);
	return err;
}
