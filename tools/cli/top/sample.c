// SPDX-License-Identifier: GPL-2.0
/* Takes one sample: totals become changes, and the rows of each process are merged. */
#include <stdarg.h>

#include "base/array.h"
#include "cli/top/top.h"

struct top_total {
	char name[3 * TOP_NAME_LEN];
	struct top_figures figures;
};

static int compare_totals(const void *a, const void *b)
{
	return strcmp(((const struct top_total *)a)->name, ((const struct top_total *)b)->name);
}

int top_subtract(struct top *top, struct top_figures *figures, const char *fmt, ...)
{
	struct top_total *total = array_append(&top->now.items, &top->now.nr, sizeof(*total));
	const struct top_total *old = NULL;
	va_list args;

	if (!total)
		return -ENOMEM;
	va_start(args, fmt);
	vsnprintf(total->name, sizeof(total->name), fmt, args);
	va_end(args);
	total->figures = *figures;
	if (top->before.nr)
		old = bsearch(total, top->before.items, top->before.nr, sizeof(*old),
			      compare_totals);
	for (int i = 0; old && i < TOP_NR_FIGURES; i++)
		if (__builtin_sub_overflow(figures->of[i], old->figures.of[i], &figures->of[i]))
			figures->of[i] = 0;
	return !!old;
}

void top_warn(struct top *top)
{
	if (!*top->warning)
		snprintf(top->warning, sizeof(top->warning), "%s", error_text());
}

static bool is_idle(const struct top_row *row)
{
	static const struct top_figures none;

	return !memcmp(&row->change, &none, sizeof(none));
}

int top_add_row(struct top_device *device, const struct top_row *row)
{
	struct top_row *added;

	if (row->exited && is_idle(row))
		return 0;
	added = array_append(&device->rows, &device->nr_rows, sizeof(*added));
	if (!added)
		return -ENOMEM;
	*added = *row;
	return 0;
}

/* Sorts the rows of one process together, with the one that knows most first. */
static int compare_for_merging(const void *left, const void *right)
{
	const struct top_row *a = left, *b = right;

	return (a->pid > b->pid) - (a->pid < b->pid) ?: a->exited - b->exited ?:
	       !(a->has & TOP_HAS_BYTES) - !(b->has & TOP_HAS_BYTES) ?: !a->has - !b->has;
}

/* Two rows with bytes stay apart. So does an exited process, whose pid may have been reused. */
static bool absorbs(const struct top_row *row, const struct top_row *next)
{
	return row->pid && row->pid == next->pid && row->exited == next->exited &&
	       !(next->has & TOP_HAS_BYTES);
}

static void merge_rows(struct top_device *device)
{
	struct top_row *last = device->rows;

	if (!device->nr_rows)
		return;
	qsort(device->rows, device->nr_rows, sizeof(*last), compare_for_merging);
	for (const struct top_row *row = last + 1; row < device->rows + device->nr_rows; row++) {
		if (!absorbs(last, row)) {
			*++last = *row;
			continue;
		}
		last->has |= row->has;
		last->change.of[TOP_MAPPED_BYTES] += row->change.of[TOP_MAPPED_BYTES];
		last->nr_queue_pairs += row->nr_queue_pairs;
	}
	device->nr_rows = last + 1 - device->rows;
}

static void add_up(struct top_device *device)
{
	struct top_row *sum = &device->sum, *rest = &device->unexplained;

	*sum = (struct top_row){ .label = "SUM", .has = TOP_HAS_BYTES | TOP_HAS_OPS };
	for (const struct top_row *row = device->rows; row < device->rows + device->nr_rows;
	     row++) {
		sum->has |= row->has & TOP_HAS_BUSY;
		sum->busy_ns += row->busy_ns;
		for (int i = 0; i < TOP_MAPPED_BYTES; i++)
			top_add(&sum->change.of[i], row->change.of[i]);
	}
	*rest = (struct top_row){
		.label = "OTHER", .comm = "unexplained",
		.source = device->own.source, .has = device->own.has,
	};
	/* The hook counts a post before the device moves it, so the sum can be ahead. */
	for (int i = TOP_BYTES_TO_HOST; i <= TOP_BYTES_TO_DPU; i++)
		if (device->own.change.of[i] > sum->change.of[i])
			rest->change.of[i] = device->own.change.of[i] - sum->change.of[i];
}

static void forget_sample(struct top *top)
{
	for (size_t i = 0; i < top->nr_devices; i++) {
		free(top->devices[i].rows);
		free(top->devices[i].counters);
	}
	top->nr_devices = 0;
	top->nr_rdmas = 0;
	top->warning[0] = '\0';

	free(top->before.items);
	top->before = top->now;
	top->now = (struct top_totals){};
	if (top->before.nr)
		qsort(top->before.items, top->before.nr, sizeof(struct top_total), compare_totals);
}

int top_sample(struct top *top)
{
	uint64_t now_ns;
	int err;

	forget_sample(top);
	err = top_list_devices(top);
	if (err)
		return err;
	now_ns = monotonic_ns();
	top->interval_ns = now_ns - top->sampled_ns;
	top->sampled_ns = now_ns;
	top->date = time(NULL);
	for (size_t i = 0; !err && i < top->nr_devices; i++)
		err = top_read_own_counters(top, &top->devices[i]);
	err = err ?: top_kernel_sample(top) ?: top_hook_sample(top) ?: top_owners_sample(top);
	for (size_t i = 0; !err && i < top->nr_devices; i++) {
		merge_rows(&top->devices[i]);
		add_up(&top->devices[i]);
	}
	top->nr_samples++;
	return err;
}

void top_free(struct top *top)
{
	forget_sample(top);
	top_kernel_free(top);
	top_hook_free(top);
	free(top->owners);
	free(top->before.items);
	free(top->devices);
	free(top->rdmas);
	free(top->wanted);
}
