// SPDX-License-Identifier: GPL-2.0
/* Turns a sample into lines of text or into JSON. One table of columns makes both. */
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/top/top.h"
#include "results/support.h"

#define BYTES_PER_MB	1e6
#define COMMAND_WIDTH	12

enum column_id {
	PID, BUSY, EFFTIME, TO_HOST, TO_DPU, OPS, SIZE, P99, ERRORS, MAPPED, SOURCE, COMMAND,
	NR_COLUMNS
};

/* A column is at least @width wide if there is room. A narrow screen drops the lowest @worth. */
static const struct {
	const char *heading;
	const char *key;
	int width;
	int worth;
} columns[NR_COLUMNS] = {
	[PID]	  = { "PID",	 "pid",			7, 11 },
	[BUSY]	  = { "BUSY",	 "busy_ns",		8, 2 },
	[EFFTIME] = { "EFFTIME", "efftime",		8, 6 },
	[TO_HOST] = { "TO-HOST", "to_host_bytes_per_s",	9, 10 },
	[TO_DPU]  = { "TO-DPU",	 "to_dpu_bytes_per_s",	9, 9 },
	[OPS]	  = { "OPS/S",	 "ops_per_s",		9, 7 },
	[SIZE]	  = { "AVG",	 "average_bytes",	7, 4 },
	[P99]	  = { "P99",	 "p99_ns",		8, 1 },
	[ERRORS]  = { "ERR",	 "errors",		5, 5 },
	[MAPPED]  = { "MAPPED",	 "mapped_bytes_per_s",	8, 3 },
	[SOURCE]  = { "SOURCE",	 "source",		8, 8 },
	[COMMAND] = { "COMMAND", "command",		0, 12 },
};

const int top_nr_columns = NR_COLUMNS;

struct cell {
	char text[TOP_NAME_LEN];
};

struct layout {
	const struct top *top;
	const struct top_view *view;
	/* 0 leaves a column out. */
	int widths[NR_COLUMNS];
	bool used[NR_COLUMNS];
};

double top_rate(const struct top_row *row, enum top_figure figure)
{
	return row->has & TOP_HAS(figure) ? row->change.of[figure] * 1e9 / row->interval_ns : NAN;
}

/* Returns the figure in bytes, nanoseconds or the like, or NaN if it is unknown. */
static double value_of(const struct top_row *row, enum column_id column)
{
	const uint64_t *of = row->change.of;

	switch (column) {
	case PID:
		return row->pid ? (double)row->pid : NAN;
	case BUSY:
		return row->has & TOP_HAS_BUSY ? (double)row->busy_ns : NAN;
	case EFFTIME:
		return top_rate(row, TOP_BUSY_NS) / NSEC_PER_SEC;
	case TO_HOST:
		return top_rate(row, TOP_BYTES_TO_HOST);
	case TO_DPU:
		return top_rate(row, TOP_BYTES_TO_DPU);
	case OPS:
		return top_rate(row, TOP_OPS);
	case SIZE:
		if (!of[TOP_SIZED_OPS])
			return NAN;
		return ((double)of[TOP_BYTES_TO_HOST] + of[TOP_BYTES_TO_DPU]) / of[TOP_SIZED_OPS];
	case P99:
		return row->p99_ns && of[TOP_OPS] ? (double)row->p99_ns : NAN;
	case ERRORS:
		return row->has & TOP_HAS_OPS ? (double)of[TOP_ERRORS] : NAN;
	case MAPPED:
		return top_rate(row, TOP_MAPPED_BYTES);
	default:
		return NAN;
	}
}

static bool p99_is_unsupported(const struct top_row *row)
{
	return row->p99_samples && row->p99_samples < SUPPORT_P99_SAMPLES;
}

/* Keeps only ASCII, which no terminal can take for a command, whatever its encoding. */
static void make_printable(char *text)
{
	for (; *text; text++)
		if (*text < ' ' || *text > '~')
			*text = '?';
}

static __printf(1, 2) struct cell format_cell(const char *fmt, ...)
{
	struct cell cell;
	va_list args;

	va_start(args, fmt);
	vsnprintf(cell.text, sizeof(cell.text), fmt, args);
	va_end(args);
	make_printable(cell.text);
	return cell;
}

/* The text has no space in it, so that awk finds each field in its place. */
static struct cell format_scaled(double value, double step, const char *const *units)
{
	size_t i = 0;

	for (; value >= step && units[i + 1]; i++)
		value /= step;
	return format_cell("%.*f%s", i && value < 100, value, units[i]);
}

static struct cell format_number(enum column_id column, double value)
{
	static const char *const sizes[] = { "", "K", "M", "G", "T", "P", "E", NULL };
	static const char *const times[] = { "ns", "us", "ms", "s", NULL };

	switch (column) {
	case BUSY:
		return format_cell("%.2f", value / NSEC_PER_SEC);
	case EFFTIME:
		return format_cell("%.1f%%", 100 * value);
	case TO_HOST:
	case TO_DPU:
	case MAPPED:
		value /= BYTES_PER_MB;
		return format_cell("%.*f", value < 1000 ? 2 : 0, value);
	case SIZE:
		return format_scaled(value, 1024, sizes);
	case P99:
		return format_scaled(value, 1000, times);
	default:
		return format_cell("%.*f", value > 0 && value < 1, value);
	}
}

/* Returns the column's heading if @row is NULL. */
static struct cell cell_of(const struct top_row *row, enum column_id column)
{
	double value;

	if (!row)
		return format_cell("%s", columns[column].heading);
	if (column == PID && row->label)
		return format_cell("%s", row->label);
	if (column == SOURCE)
		return format_cell("%s", row->source ?: "-");
	if (column == COMMAND)
		return format_cell("%s%s", *row->comm ? row->comm : "-",
				   row->exited ? " (exited)" : "");
	value = column == P99 && p99_is_unsupported(row) ? NAN : value_of(row, column);
	return isnan(value) ? format_cell("-") : format_number(column, value);
}

/* What is unknown sorts as less than anything. */
static double sort_value(const struct top_row *row, int sort)
{
	if (sort)
		return fmax(value_of(row, sort - 1), -1);
	return fmax(value_of(row, TO_HOST) + value_of(row, TO_DPU), -1);
}

static int compare_rows(const void *left, const void *right, void *arg)
{
	const struct top_row *a = left, *b = right;
	const struct layout *layout = arg;
	int sort = layout->view->sort, order = 0;

	if (sort - 1 == SOURCE) {
		order = strcmp(a->source, b->source);
	} else if (sort - 1 == COMMAND) {
		order = strcmp(a->comm, b->comm);
	} else if (sort - 1 != PID) {
		double x = sort_value(a, sort), y = sort_value(b, sort);

		order = (x < y) - (x > y);
	}
	order = order ?: (a->pid > b->pid) - (a->pid < b->pid);
	return layout->view->reverse ? -order : order;
}

const char *top_sort_name(int sort)
{
	return sort ? columns[sort - 1].heading : "traffic";
}

static void measure_row(struct layout *layout, const struct top_row *row)
{
	for (int i = 0; i < COMMAND; i++) {
		struct cell cell = cell_of(row, i);
		int len = strlen(cell.text);

		if (len > layout->widths[i])
			layout->widths[i] = len;
		layout->used[i] |= row && strcmp(cell.text, "-");
	}
}

static int total_width(const struct layout *layout)
{
	int total = COMMAND_WIDTH;

	for (int i = 0; i < COMMAND; i++)
		total += layout->widths[i] ? layout->widths[i] + 1 : 0;
	return total;
}

/* Columns of dashes are dropped before any with a figure. The sorted column is never dropped. */
static bool drop_column(struct layout *layout)
{
	int chosen = -1, least = 0;

	for (int i = PID + 1; i < COMMAND; i++) {
		int worth = columns[i].worth + layout->used[i] * NR_COLUMNS;

		if (layout->widths[i] && i != layout->view->sort - 1 &&
		    (chosen < 0 || worth < least)) {
			chosen = i;
			least = worth;
		}
	}
	if (chosen >= 0)
		layout->widths[chosen] = 0;
	return chosen >= 0;
}

static void lay_out(struct layout *layout, bool roomy)
{
	const struct top *top = layout->top;

	for (int i = 0; i < COMMAND; i++)
		layout->widths[i] = roomy ? columns[i].width : 0;
	layout->widths[COMMAND] = 1;
	measure_row(layout, NULL);
	for (const struct top_device *d = top->devices; d < top->devices + top->nr_devices; d++) {
		for (size_t i = 0; i < d->nr_rows; i++)
			measure_row(layout, &d->rows[i]);
		measure_row(layout, &d->sum);
		measure_row(layout, &d->unexplained);
	}
}

static void fit(struct layout *layout)
{
	int width = layout->view->width;

	lay_out(layout, true);
	if (!width || total_width(layout) <= width)
		return;
	lay_out(layout, false);
	while (total_width(layout) > width)
		if (!drop_column(layout))
			break;
}

static __printf(4, 5) void put_line(const struct layout *layout, enum top_line kind,
				    const struct top_device *device, const char *fmt, ...)
{
	char line[TOP_LINE_LEN];
	va_list args;

	va_start(args, fmt);
	vsnprintf(line, sizeof(line), fmt, args);
	va_end(args);
	make_printable(line);
	layout->view->put(kind, line, device, layout->view->arg);
}

static void put_row(const struct layout *layout, enum top_line kind,
		    const struct top_device *device, const struct top_row *row)
{
	char line[NR_COLUMNS * (sizeof(struct cell) + 1)], *end = line;

	for (int i = 0; i < NR_COLUMNS; i++) {
		int width = i == PID || i >= SOURCE ? -layout->widths[i] : layout->widths[i];

		if (width)
			end += sprintf(end, "%s%*s", i ? " " : "", width,
				       cell_of(row, i).text);
	}
	put_line(layout, kind, device, "%s", line);
}

static struct cell source_rate(const struct top_device *device, const struct top_source *source,
			       enum top_figure direction)
{
	if (!(source->has & TOP_HAS(direction)))
		return format_cell("-");
	return format_number(TO_HOST, source->bytes[direction] * 1e9 / device->interval_ns);
}

/* The sources get lines of their own where OTHER is made of several, or cannot show them. */
static void put_sources(const struct layout *layout, const struct top_device *device)
{
	for (const struct top_source *s = device->sources; s < device->sources + TOP_NR_SOURCES;
	     s++)
		if (s->sees && (device->is_blind || strcmp(s->name, device->source_names)))
			put_line(layout, TOP_LINE_ROW, device,
				 "   %s sees %s: to-host %s, to-dpu %s", s->name,
				 traffic_kinds_name(s->sees),
				 source_rate(device, s, TOP_BYTES_TO_HOST).text,
				 source_rate(device, s, TOP_BYTES_TO_DPU).text);
}

static const char *why_no_sum(const struct top_device *device)
{
	if (device->sum.has & TOP_HAS_BYTES)
		return NULL;
	return "no process has figures; start a verbs program with 'dpuscope profile --'";
}

static void put_device(const struct layout *layout, const struct top_device *device)
{
	bool has_rdma = *device->rdma && strcmp(device->rdma, device->name);

	put_line(layout, TOP_LINE_DEVICE, device, "-> %s%s%s%s%s%s", device->name,
		 has_rdma ? "  " : "", has_rdma ? device->rdma : "",
		 device->bound ? "  engine " : "", device->info.engine,
		 device->emulated ? "  emulated" : "");
	for (size_t i = 0; i < device->nr_rows; i++)
		put_row(layout, TOP_LINE_ROW, device, &device->rows[i]);
	put_row(layout, TOP_LINE_TOTAL, device, &device->sum);
	put_row(layout, TOP_LINE_ROW, device, &device->unexplained);
	put_sources(layout, device);
	if (why_no_sum(device))
		put_line(layout, TOP_LINE_ROW, device, "   SUM is unknown: %s", why_no_sum(device));
	if (*device->unknown)
		put_line(layout, TOP_LINE_ROW, device, "   OTHER is unknown: %s", device->unknown);
	for (size_t i = 0; i < device->nr_counters; i++)
		put_line(layout, TOP_LINE_ROW, device, "   hardware: pid %d %s %.1f/s",
			 device->counters[i].pid, device->counters[i].name,
			 device->counters[i].change * 1e9 / device->interval_ns);
}

static void sort_rows(struct top *top, struct layout *layout)
{
	for (struct top_device *d = top->devices; d < top->devices + top->nr_devices; d++)
		if (d->nr_rows)
			qsort_r(d->rows, d->nr_rows, sizeof(*d->rows), compare_rows, layout);
}

void top_render(struct top *top, const struct top_view *view)
{
	struct layout layout = { .top = top, .view = view };
	char clock[16] = "";
	struct tm local;

	if (localtime_r(&top->date, &local))
		strftime(clock, sizeof(clock), "%T", &local);
	sort_rows(top, &layout);
	fit(&layout);
	put_line(&layout, TOP_LINE_TITLE, NULL,
		 "dpuscope top  %s  over %s  BUSY in s, rates in MB/s%s", clock,
		 units_time(top->interval_ns).text, top->on_dpu ? "  on the DPU" : "");
	put_row(&layout, TOP_LINE_HEADINGS, NULL, NULL);
	for (size_t i = 0; i < top->nr_devices; i++)
		put_device(&layout, &top->devices[i]);
}

static void emit_figure(struct emit *e, const char *key, const struct top_row *row,
			enum top_figure figure)
{
	emit_u64_if(e, key, NULL, row->has & TOP_HAS(figure), row->change.of[figure]);
}

/* @unknown says why a total has no bytes. */
static void emit_row(struct emit *e, const char *key, const struct top_row *row,
		     const char *unknown)
{
	emit_object(e, key);
	for (int i = row->label ? BUSY : PID; i < SOURCE; i++) {
		double value = value_of(row, i);

		if (i == EFFTIME)
			emit_real(e, columns[i].key, NULL, value, 4);
		else
			emit_rate(e, columns[i].key, NULL, value);
	}
	emit_bool(e, "p99_unsupported", NULL, p99_is_unsupported(row));
	emit_figure(e, "bytes_to_host", row, TOP_BYTES_TO_HOST);
	emit_figure(e, "bytes_to_dpu", row, TOP_BYTES_TO_DPU);
	emit_figure(e, "ops", row, TOP_OPS);
	emit_figure(e, "mapped_bytes", row, TOP_MAPPED_BYTES);
	emit_string(e, columns[SOURCE].key, NULL, row->source);
	if (row->label) {
		emit_string(e, "unknown", NULL, unknown);
	} else {
		emit_string(e, columns[COMMAND].key, NULL, row->comm);
		emit_u64(e, "uid", NULL, row->uid);
		emit_bool(e, "exited", NULL, row->exited);
		emit_u64_if(e, "queue_pairs", NULL, row->nr_queue_pairs, row->nr_queue_pairs);
	}
	emit_close(e);
}

static void emit_source(struct emit *e, const struct top_source *source)
{
	emit_object(e, NULL);
	emit_string(e, "source", NULL, source->name);
	emit_string(e, "sees", NULL, traffic_kinds_name(source->sees));
	emit_u64_if(e, "bytes_to_host", NULL, source->has & TOP_HAS(TOP_BYTES_TO_HOST),
		    source->bytes[TOP_BYTES_TO_HOST]);
	emit_u64_if(e, "bytes_to_dpu", NULL, source->has & TOP_HAS(TOP_BYTES_TO_DPU),
		    source->bytes[TOP_BYTES_TO_DPU]);
	emit_close(e);
}

static void emit_device(struct emit *e, const struct top_device *device)
{
	emit_object(e, NULL);
	emit_string(e, "device", NULL, device->name);
	emit_string(e, "rdma", NULL, device->rdma);
	emit_string(e, "engine", NULL, device->info.engine);
	emit_bool(e, "emulated", NULL, device->emulated);
	emit_u64(e, "interval_ns", NULL, device->interval_ns);
	emit_array(e, "processes");
	for (size_t i = 0; i < device->nr_rows; i++)
		emit_row(e, NULL, &device->rows[i], NULL);
	emit_close(e);
	emit_row(e, "sum", &device->sum, why_no_sum(device));
	emit_row(e, "unexplained", &device->unexplained, device->unknown);
	emit_array(e, "sources");
	for (int i = 0; i < TOP_NR_SOURCES; i++)
		if (device->sources[i].sees)
			emit_source(e, &device->sources[i]);
	emit_close(e);
	emit_array(e, "hardware_counters");
	for (size_t i = 0; i < device->nr_counters; i++) {
		emit_object(e, NULL);
		emit_u64(e, "pid", NULL, device->counters[i].pid);
		emit_string(e, "name", NULL, device->counters[i].name);
		emit_u64(e, "count", NULL, device->counters[i].change);
		emit_close(e);
	}
	emit_close(e);
	emit_close(e);
}

static void print_line(enum top_line kind __maybe_unused, const char *text,
		       const struct top_device *device __maybe_unused, void *e)
{
	emit_line(e, "%s", text);
}

int top_print(struct top *top, enum emit_format format)
{
	struct emit e;
	struct top_view view = { .put = print_line, .arg = &e };

	emit_begin(&e, stdout, format);
	if (format == EMIT_TEXT) {
		top_render(top, &view);
		emit_gap(&e);
		return emit_end(&e);
	}
	sort_rows(top, &(struct layout){ .top = top, .view = &view });
	emit_s64(&e, "time_s", NULL, top->date);
	emit_u64(&e, "interval_ns", NULL, top->interval_ns);
	emit_string(&e, "side", NULL, top->on_dpu ? "dpu" : "host");
	emit_string(&e, "warning", NULL, top->warning);
	emit_array(&e, "devices");
	for (size_t i = 0; i < top->nr_devices; i++)
		emit_device(&e, &top->devices[i]);
	return emit_end(&e);
}
