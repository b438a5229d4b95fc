// SPDX-License-Identifier: GPL-2.0
/* Chooses the range, the tics and the label of an axis. */
#include <ctype.h>

#include "base/array.h"
#include "cli/report/html/axis.h"

/* A logarithmic axis reaches this many times beyond its values. */
#define LOG_MARGIN	1.3
/* With this ratio between its ends, it has at least two tics. */
#define MIN_LOG_RATIO	2.6
#define MAX_LOG_TICS	7
/* Up to this many values each get a tic, if they are about evenly spaced. */
#define MAX_VALUE_TICS	20

void scale_take(struct scale *scale, double value)
{
	if (!(value > 0))
		return;
	scale->min = scale->min ? fmin(scale->min, value) : value;
	scale->max = fmax(scale->max, value);
}

double scale_place(const struct scale *scale, double value)
{
	return scale->is_log ? log10(value) : value / scale->unit.unit;
}

static struct units_text scaled(enum scale_kind kind, double value, int figures, bool brief)
{
	static const char *const names[][5] = {
		[SCALE_BYTES] = { " B", " KiB", " MiB", " GiB", " TiB" },
		[SCALE_COUNT] = { "", " k", " M", " G", " T" },
		[SCALE_TIME] = { " ns", " µs", " ms", " s" },
	};
	double step = kind == SCALE_BYTES ? 1024 : 1000;
	struct units_text out;
	const char *name;
	size_t i = 0;

	for (; value >= step - 0.5 && i + 1 < ARRAY_SIZE(names[0]) && names[kind][i + 1]; i++)
		value /= step;
	name = names[kind][i];
	snprintf(out.text, sizeof(out.text), "%.*g%.*s", value >= 999.5 ? 15 :
		 value >= 99.5 ? 3 : figures, value >= 999.5 ? round(value) : value,
		 brief && kind == SCALE_BYTES ? 1 : 4, name + (brief && *name));
	return out;
}

struct units_text scale_brief(const struct scale *scale, double value)
{
	return scaled(scale->kind, value, 2, true);
}

/* Returns the @n-th round number, of which there are @density in a decade or in a power of 1024. */
static double round_number(enum scale_kind kind, int density, int n)
{
	static const double three[] = { 1, 2, 5 }, six[] = { 1, 1.5, 2, 3, 5, 7 };
	int decade = floor((double)n / density), within = n - decade * density;
	int thousand = floor(decade / 3.0);

	return (density == 6 ? six : three)[within] * exp10(decade - 3 * thousand) *
	       pow(kind == SCALE_BYTES ? 1024 : 1000, thousand);
}

static void draw_log_tics(const struct scale *scale, struct plot *plot, const char *axis,
			  double from, double to)
{
	double decades = to - from;
	int density = decades < 0.8 ? 6 : decades < (*axis == 'y' ? 2.7 : 1.7) ? 3 : 1;
	int step = decades / MAX_LOG_TICS + 1;

	for (int n = floor((from - 1) / step) * step * density; n < (to + 1) * density; n += step) {
		double value = round_number(scale->kind, density, n);

		if (log10(value) >= from && log10(value) <= to)
			plot_tic(plot, axis, log10(value),
				 scaled(scale->kind, value, 3, false).text);
	}
}

static void set_range(struct plot *plot, const char *axis, double from, double to)
{
	if (!strcmp(axis, "x"))
		plot_x_range(plot, from, to);
	else
		plot_set(plot, "set %srange [%.15g:%.15g]; set %stics ()", axis, from, to, axis);
}

void scale_draw(struct scale *scale, struct plot *plot, const char *axis)
{
	double max = scale->max ?: 1, min = scale->min ?: 1;
	bool bytes = scale->kind == SCALE_BYTES;

	if (scale->is_log) {
		double margin = fmax(LOG_MARGIN, sqrt(MIN_LOG_RATIO * min / max));
		double from = log10(min / margin), to = log10(max * margin);

		set_range(plot, axis, from, to);
		draw_log_tics(scale, plot, axis, from, to);
		snprintf(scale->label, sizeof(scale->label), "%s",
			 scale->kind == SCALE_TIME ? "Latency" :
			 bytes ? "Bytes/s" : "Operations/s");
		return;
	}
	scale->unit = page_scale(max, bytes);
	plot_set_top(plot, 1.08 * max / scale->unit.unit);
	snprintf(scale->label, sizeof(scale->label), "%s%s", scale->unit.name,
		 *scale->unit.name ? "/s" : "per second");
}

static int by_level(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

static double number_at(const struct axis *axis, size_t index)
{
	return study_number(axis->study, axis->factor, axis->levels[index]);
}

/* An axis is logarithmic if most of its values would otherwise crowd at the left. */
static void choose_spacing(struct axis *axis)
{
	size_t first = axis->nr > 1 && !number_at(axis, 0);
	double min = number_at(axis, first), max = number_at(axis, axis->nr - 1);
	double middle = number_at(axis, (first + axis->nr - 1) / 2);

	if (axis->nr - first < 3)
		axis->is_log = min > 0;
	else
		axis->is_log = middle < min + 0.34 * (max - min) && max >= 4 * min;
	if (first && axis->is_log)
		axis->zero = floor(log2(min)) - 1 - floor(log2(max / min) / 8);
}

int axis_find(struct axis *axis, const struct layout *layout, int factor, bool even)
{
	size_t nr = 0;

	*axis = (struct axis){
		.study = layout->study, .factor = factor,
		.is_even = even || !study_is_numeric(factor),
		.levels = calloc(layout->nr_points + 1, sizeof(*axis->levels)),
	};
	if (!axis->levels)
		return error_set(ENOMEM, "out of memory while drawing the results");
	layout_for_each(series, layout)
		for (size_t i = 0; i < series->nr; i++)
			axis->levels[nr++] = study_level(axis->study, factor,
							 series->points[i].entry);
	qsort(axis->levels, nr, sizeof(*axis->levels), by_level);
	for (size_t i = 0; i < nr; i++)
		if (!i || axis->levels[i] != axis->levels[axis->nr - 1])
			axis->levels[axis->nr++] = axis->levels[i];
	if (axis->nr && !axis->is_even)
		choose_spacing(axis);
	return 0;
}

void axis_free(struct axis *axis)
{
	free(axis->levels);
}

double axis_place_number(const struct axis *axis, double number)
{
	return !axis->is_log ? number : number ? log2(number) : axis->zero;
}

static double place_index(const struct axis *axis, size_t index)
{
	return axis->is_even ? index : axis_place_number(axis, number_at(axis, index));
}

double axis_place(const struct axis *axis, uint32_t entry)
{
	uint32_t level = study_level(axis->study, axis->factor, entry);
	const uint32_t *found = bsearch(&level, axis->levels, axis->nr, sizeof(level), by_level);

	return place_index(axis, found - axis->levels);
}

static void add_number_tic(const struct axis *axis, struct plot *plot, double number)
{
	struct units_text label = units_size(number);

	if (axis->factor == study_factor("rate"))
		label = scaled(SCALE_COUNT, number, 6, true);
	else if (!study_is_size(axis->factor))
		snprintf(label.text, sizeof(label.text), "%.0f", number);
	plot_tic(plot, "x", axis_place_number(axis, number), label.text);
}

static bool values_make_tics(const struct axis *axis, double span)
{
	double least = span / fmin(2.5 * (axis->nr - 1), MAX_VALUE_TICS);

	for (size_t i = 1; i < axis->nr; i++)
		if (place_index(axis, i) - place_index(axis, i - 1) < least)
			return false;
	return true;
}

static void add_linear_tics(const struct axis *axis, struct plot *plot, double from, double to)
{
	double step = exp10(floor(log10((to - from) / 2)));

	if (study_is_size(axis->factor))
		step = exp2(ceil(log2((to - from) / 8)));
	else if ((to - from) / step > 10)
		step *= 2;
	step = fmax(step, 1);
	for (int i = 0; i < MAX_VALUE_TICS && (ceil(from / step) + i) * step <= to; i++)
		add_number_tic(axis, plot, (ceil(from / step) + i) * step);
}

static void add_log_tics(const struct axis *axis, struct plot *plot, double from, double to)
{
	bool decimal = study_is_load(axis->factor);

	if (!number_at(axis, 0)) {
		add_number_tic(axis, plot, 0);
		from = place_index(axis, 1);
	}
	for (int n = 0; n < 57; n++) {
		double number = decimal ? round_number(SCALE_COUNT, 3, n) : exp2(n);

		if (log2(number) >= from && log2(number) <= to)
			add_number_tic(axis, plot, number);
	}
}

void axis_draw(const struct axis *axis, struct plot *plot)
{
	double from = place_index(axis, 0), to = place_index(axis, axis->nr - 1);
	double margin = axis->is_even || from == to ? 0.5 : 0.03 * (to - from);

	plot_x_range(plot, from - margin, to + margin);
	if (axis->is_even || values_make_tics(axis, to - from)) {
		for (size_t i = 0; i < axis->nr; i++) {
			if (axis->is_even)
				plot_tic(plot, "x", i, study_value(axis->study, axis->factor,
								   axis->levels[i]).text);
			else
				add_number_tic(axis, plot, number_at(axis, i));
		}
	} else if (axis->is_log) {
		add_log_tics(axis, plot, from - margin, to + margin);
	} else {
		add_linear_tics(axis, plot, from, to);
	}
}

const char *axis_name(const struct study *study, int factor)
{
	if (factor == study_factor("size") && study->nr_csv == study->nr)
		return "the bytes in a run";
	return study_is_load(factor) ? "offered load" : study_factor_name(factor);
}

struct study_text axis_label(const struct study *study, int factor)
{
	static const char *const labels[][2] = {
		{ "size", "Transfer size (bytes)" },
		{ "rate", "Offered transfers a second" },
		{ "rate_percent", "Offered load (% of peak)" },
		{ "dpu_window", "DPU window (bytes)" },
	};
	const char *label = NULL;
	struct study_text out;

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		if (factor == study_factor(labels[i][0]))
			label = labels[i][1];
	if (factor == study_factor("size") && study->nr_csv)
		label = study->nr_csv == study->nr ? "Bytes in a run (count times size)" :
			"Transfer size (CSV: bytes in a run)";
	snprintf(out.text, sizeof(out.text), "%s%s", label ?: study_factor_name(factor),
		 !label && study_is_size(factor) ? " (bytes)" : "");
	out.text[0] = toupper((unsigned char)out.text[0]);
	return out;
}
