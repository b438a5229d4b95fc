// SPDX-License-Identifier: GPL-2.0
/* Decides which results a chart draws, and where. */
#include <sys/param.h>

#include "base/array.h"
#include "cli/report/html/layout.h"
#include "cli/report/html/page.h"

/* This many series share one panel, whatever sets them apart. */
#define FEW_SERIES		4
/* A series has at most one point for each pixel, and a chart stays under a megabyte. */
#define MAX_SERIES_POINTS	1024
#define MAX_CHART_POINTS	4096

struct sorting {
	const struct layout *layout;
	uint32_t mask;
};

static int out_of_memory(void)
{
	return error_set(ENOMEM, "out of memory while drawing the results");
}

static uint32_t all_but_x(const struct layout *layout)
{
	uint32_t all = FACTOR_BIT(layout->study->nr_factors) - 1;

	return layout->x == FACTOR_NONE ? all : all & ~FACTOR_BIT(layout->x);
}

static int compare_entries(const void *a, const void *b, void *arg)
{
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
	const struct layout *layout = arg;

	return study_compare(layout->study, all_but_x(layout), left, right) ?:
	       study_compare(layout->study, FACTOR_BIT(layout->x), left, right) ?:
	       (left > right) - (left < right);
}

static bool add_series(struct layout *layout, const uint32_t *first)
{
	struct series *series = array_append(&layout->series, &layout->nr, sizeof(*series));

	if (series)
		series->entries = first;
	return series;
}

int layout_find(struct layout *layout, const struct study *study, int x, uint64_t inputs)
{
	uint32_t *order = calloc(study->nr + 1, sizeof(*order));
	size_t nr = 0;

	*layout = (struct layout){ .study = study, .x = x, .by = FACTOR_NONE, .order = order };
	if (!order)
		return out_of_memory();
	for (uint32_t i = 0; i < study->nr; i++) {
		uint32_t level = study_level(study, x, i);

		if (inputs >> study->entries[i].input & 1 && level != LEVEL_UNKNOWN &&
		    !(study_is_numeric(x) && isnan(study_number(study, x, level))))
			order[nr++] = i;
	}
	qsort_r(order, nr, sizeof(*order), compare_entries, layout);
	for (size_t i = 0; i < nr; i++) {
		if ((!i || study_compare(study, all_but_x(layout), order[i - 1], order[i])) &&
		    !add_series(layout, &order[i]))
			return out_of_memory();
		layout->series[layout->nr - 1].nr_entries++;
	}
	return 0;
}

int layout_split(struct layout *layout, const struct layout *from,
		 bool (*wanted)(const struct layout *from, const struct point *point))
{
	*layout = (struct layout){
		.study = from->study, .x = FACTOR_NONE, .by = FACTOR_NONE, .held = from->held,
	};
	layout_for_each(series, from) {
		const struct point *last = NULL;

		for (const struct point *p = series->points; p < series->points + series->nr; p++) {
			/* Of a job that was measured again, the first result is taken. */
			if (!wanted(from, p) ||
			    (last && !study_compare(from->study, FACTOR_BIT(from->x), last->entry,
						    p->entry)))
				continue;
			if (!add_series(layout, &p->entry))
				return out_of_memory();
			layout->series[layout->nr - 1].nr_entries = 1;
			last = p;
		}
	}
	return 0;
}

size_t layout_length(const struct layout *layout, const struct series *series)
{
	size_t nr = 1;

	for (size_t i = 1; i < series->nr_entries; i++)
		nr += !!study_compare(layout->study, FACTOR_BIT(layout->x), series->entries[i - 1],
				      series->entries[i]);
	return nr;
}

void layout_keep(struct layout *layout,
		 bool (*wanted)(const struct layout *, const struct series *, void *), void *arg)
{
	size_t nr = 0;

	layout_for_each(series, layout)
		if (wanted(layout, series, arg))
			layout->series[nr++] = *series;
	layout->nr = nr;
}

static int compare_series(const void *a, const void *b, void *arg)
{
	const struct series *left = a, *right = b;
	const struct sorting *sorting = arg;

	return study_compare(sorting->layout->study, sorting->mask, *left->entries,
			     *right->entries);
}

/* Sorts the series by the factors in @mask, and returns how many classes they fall into. */
static size_t classify(struct layout *layout, uint32_t mask)
{
	struct sorting sorting = { layout, mask };
	size_t nr = !!layout->nr;

	if (layout->nr)
		qsort_r(layout->series, layout->nr, sizeof(struct series), compare_series,
			&sorting);
	for (size_t i = 1; i < layout->nr; i++)
		nr += !!compare_series(&layout->series[i - 1], &layout->series[i], &sorting);
	return nr;
}

/*
 * Returns the factors beyond @mask that are needed to tell the series apart. A factor that
 * follows from the earlier ones, as an engine may from the file, is not among them.
 */
static uint32_t find_independent(struct layout *layout, uint32_t mask)
{
	size_t nr = classify(layout, mask);
	uint32_t found = 0;

	for (int i = 0; i < layout->study->nr_factors && nr < layout->nr; i++) {
		size_t more;

		if (!(all_but_x(layout) & FACTOR_BIT(i)) || !layout->study->factors[i].levels)
			continue;
		more = classify(layout, mask | found | FACTOR_BIT(i));
		if (more > nr)
			found |= FACTOR_BIT(i);
		nr = more;
	}
	return found;
}

static int find_longest(struct layout *layout, uint32_t mask, bool numeric)
{
	int best = FACTOR_NONE;
	size_t most = 1;

	for (int i = FACTOR_FILE; mask >> i; i++) {
		size_t nr;

		if (!(mask & FACTOR_BIT(i)) || study_is_numeric(i) != numeric)
			continue;
		nr = classify(layout, FACTOR_BIT(i));
		if (nr > most) {
			most = nr;
			best = i;
		}
	}
	return best;
}

int layout_longest_factor(struct layout *layout)
{
	return find_longest(layout, find_independent(layout, 0), true);
}

/* Files are given together to be compared, so they share a panel. */
static int choose_by(struct layout *layout)
{
	uint32_t independent;
	int by;

	if (classify(layout, FACTOR_BIT(FACTOR_FILE)) > 1)
		return layout->nr > FEW_SERIES ? FACTOR_FILE : FACTOR_NONE;
	independent = find_independent(layout, 0);
	if (layout->nr <= FEW_SERIES && __builtin_popcount(independent) != 1)
		return FACTOR_NONE;
	by = find_longest(layout, independent, true);
	return by != FACTOR_NONE ? by : find_longest(layout, independent, false);
}

/* Returns the @i-th of @kept indexes that are spread evenly from 0 to @nr - 1. */
static size_t spread(size_t i, size_t kept, size_t nr)
{
	return i ? ((uint64_t)i * (nr - 1) + (kept - 1) / 2) / (kept - 1) : 0;
}

/* A few less than @max may divide the classes evenly, as every second depth does. */
static size_t count_kept(size_t nr, size_t max)
{
	for (size_t kept = max; nr > max && kept > 1 && kept >= max / 2; kept--)
		if (!((nr - 1) % (kept - 1)))
			return kept;
	return MIN(nr, max);
}

/* Numbers up to @max of the classes of @mask, and drops the others. Returns how many it kept. */
static int number_classes(struct layout *layout, uint32_t mask, size_t max, bool panels)
{
	size_t nr = classify(layout, mask), kept = count_kept(nr, max);
	size_t class = 0, next = 0, left = 0;
	uint32_t previous = *layout->series->entries;

	layout_for_each(series, layout) {
		if (next < kept && study_compare(layout->study, mask, previous, *series->entries))
			next += spread(next, kept, nr) == class++;
		previous = *series->entries;
		if (next == kept || spread(next, kept, nr) != class)
			continue;
		*(panels ? &series->panel : &series->color) = next;
		layout->series[left++] = *series;
	}
	layout->nr = left;
	return kept;
}

static int last_factor(uint32_t mask)
{
	return 31 - __builtin_clz(mask);
}

/* While there are too many panels, holds one more factor at its first value. */
static uint32_t hold_factors(struct layout *layout, uint32_t mask)
{
	while (__builtin_popcount(mask) > 1 && classify(layout, mask) > PLOT_MAX_PANELS) {
		uint32_t held = FACTOR_BIT(last_factor(mask));

		number_classes(layout, held, 1, true);
		layout->held |= held;
		mask &= ~held;
	}
	return mask;
}

/* Where it can, a column of panels has one value of the factor that changes fastest. */
static int count_columns(struct layout *layout, uint32_t mask)
{
	size_t nr = mask ? classify(layout, FACTOR_BIT(last_factor(mask))) : 1;

	if (layout->nr_panels == 4)
		return 2;
	if (nr == 2 && layout->nr_panels > 8)
		return 4;
	return nr <= 4 ? MAX(nr, MIN(layout->nr_panels, 2U)) : 3;
}

static int by_place(const void *a, const void *b)
{
	const struct series *left = a, *right = b;

	return left->panel - right->panel ?: left->color - right->color;
}

static int read_points(struct layout *layout)
{
	size_t total = 0, most = MAX_SERIES_POINTS;

	layout_for_each(series, layout)
		total += series->nr_entries;
	if (total > MAX_CHART_POINTS)
		most = MIN(most, MAX(MAX_CHART_POINTS / layout->nr, 2));
	layout_for_each(series, layout) {
		size_t nr = MIN(series->nr_entries, most);

		series->points = calloc(nr, sizeof(*series->points));
		if (!series->points)
			return out_of_memory();
		series->nr = nr;
		layout->nr_points += nr;
		for (size_t i = 0; i < nr; i++)
			series->points[i] =
				study_point(layout->study,
					    series->entries[spread(i, nr, series->nr_entries)]);
	}
	return 0;
}

int layout_arrange(struct layout *layout, int by, int max_colors)
{
	uint32_t colors, panels;

	if (!layout->nr)
		return 0;
	layout_for_each(series, layout)
		layout->nr_entries += series->nr_entries;
	if (by == FACTOR_NONE || by == layout->x || classify(layout, FACTOR_BIT(by)) < 2)
		by = choose_by(layout);
	layout->by = by;
	/* With the file first, a key lists the series in the order of the command line. */
	colors = by == FACTOR_NONE ? all_but_x(layout) & ~FACTOR_BIT(FACTOR_EMULATED) :
				     FACTOR_BIT(by);
	panels = hold_factors(layout, find_independent(layout, colors));
	layout->nr_colors = number_classes(layout, colors,
					   by == FACTOR_FILE ? PAGE_MAX_INPUTS : max_colors, false);
	layout->nr_panels = number_classes(layout, panels, PLOT_MAX_PANELS, true);
	layout->nr_columns = count_columns(layout, panels);
	qsort(layout->series, layout->nr, sizeof(*layout->series), by_place);
	return read_points(layout);
}

/* Gives each factor's level among some series, and returns the factors that have several. */
static uint32_t find_common(const struct layout *layout, int panel, int color, uint32_t *levels)
{
	uint32_t mixed = 0;

	for (int i = 0; i < layout->study->nr_factors; i++) {
		levels[i] = LEVEL_UNKNOWN;
		layout_for_each(series, layout) {
			uint32_t level = study_level(layout->study, i, *series->entries);

			if ((panel != LAYOUT_ALL && series->panel != panel) ||
			    (color != LAYOUT_ALL && series->color != color) ||
			    level == LEVEL_UNKNOWN || i == layout->x)
				continue;
			levels[i] = levels[i] == LEVEL_UNKNOWN || levels[i] == level ? level :
										       LEVEL_MIXED;
		}
		mixed |= levels[i] == LEVEL_MIXED ? FACTOR_BIT(i) : 0;
	}
	return mixed;
}

static uint32_t find_mixed(const struct layout *layout)
{
	uint32_t levels[STUDY_MAX_FACTORS];

	return find_common(layout, LAYOUT_ALL, LAYOUT_ALL, levels);
}

struct study_text layout_panel_title(const struct layout *layout, int panel)
{
	uint32_t levels[STUDY_MAX_FACTORS];

	find_common(layout, panel, LAYOUT_ALL, levels);
	return study_describe(layout->study, levels, find_mixed(layout));
}

struct study_text layout_color_title(const struct layout *layout, int color)
{
	uint32_t levels[STUDY_MAX_FACTORS], mask = find_mixed(layout);

	find_common(layout, LAYOUT_ALL, color, levels);
	if (layout->nr_colors == 1 || levels[FACTOR_FILE] == LEVEL_UNKNOWN ||
	    mask & FACTOR_BIT(FACTOR_FILE))
		mask |= FACTOR_BIT(FACTOR_FILE) | FACTOR_BIT(study_factor("direction"));
	return study_describe(layout->study, levels, mask);
}

/* Returns the factors that some series' panel and colour both leave unnamed. */
static uint32_t find_unnamed(const struct layout *layout)
{
	uint32_t levels[STUDY_MAX_FACTORS], in_panels = 0, in_colors = 0;

	for (int i = 0; i < layout->nr_panels; i++)
		in_panels |= find_common(layout, i, LAYOUT_ALL, levels);
	for (int i = 0; i < layout->nr_colors; i++)
		in_colors |= find_common(layout, LAYOUT_ALL, i, levels);
	return in_panels & in_colors;
}

struct study_text layout_subtitle(const struct layout *layout, uint32_t left_out)
{
	uint32_t levels[STUDY_MAX_FACTORS], unnamed = find_unnamed(layout), mask;
	const struct study *study = layout->study;
	struct study_text text;

	find_common(layout, LAYOUT_ALL, LAYOUT_ALL, levels);
	mask = study->nr_csv ? 0 : study_find_notable(study, levels) | layout->held;
	text = study_describe(study, levels, mask & ~left_out);
	for (int i = FACTOR_FIRST_PARAMETER; i < study->nr_factors; i++) {
		size_t len = strlen(text.text);

		if (unnamed & FACTOR_BIT(i))
			snprintf(text.text + len, sizeof(text.text) - len, "%s%s differs",
				 len ? ", " : "", study_factor_name(i));
	}
	return text;
}

const char *layout_note(const struct layout *layout)
{
	size_t emulated = 0;

	layout_for_each(series, layout)
		emulated += layout->study->entries[*series->entries].emulated;
	return page_note(emulated, layout->nr);
}

void layout_free(struct layout *layout)
{
	layout_for_each(series, layout)
		free(series->points);
	free(layout->series);
	free(layout->order);
}
