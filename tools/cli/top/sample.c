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

static __printf(3, 0) struct top_total *keep(struct top *top, const struct top_figures *figures,
					     const char *fmt, va_list args)
{
	struct top_total *total = array_append(&top->now.items, &top->now.nr, sizeof(*total));

	if (total) {
		vsnprintf(total->name, sizeof(total->name), fmt, args);
		total->figures = *figures;
	}
	return total;
}

static const struct top_figures *recall(const struct top *top, const struct top_total *key)
{
	const struct top_total *old = NULL;

	if (top->before.nr)
		old = bsearch(key, top->before.items, top->before.nr, sizeof(*old), compare_totals);
	return old ? &old->figures : NULL;
}

int top_keep(struct top *top, const struct top_figures *figures, const char *fmt, ...)
{
	const struct top_total *total;
	va_list args;

	va_start(args, fmt);
	total = keep(top, figures, fmt, args);
	va_end(args);
	return total ? 0 : -ENOMEM;
}

const struct top_figures *top_recall(const struct top *top, const char *fmt, ...)
{
	struct top_total key;
	va_list args;

	va_start(args, fmt);
	vsnprintf(key.name, sizeof(key.name), fmt, args);
	va_end(args);
	return recall(top, &key);
}

int top_subtract(struct top *top, struct top_figures *figures, const char *fmt, ...)
{
	const struct top_figures *old;
	const struct top_total *total;
	va_list args;

	va_start(args, fmt);
	total = keep(top, figures, fmt, args);
	va_end(args);
	if (!total)
		return -ENOMEM;
	old = recall(top, total);
	for (int i = 0; old && i < TOP_NR_FIGURES; i++)
		if (__builtin_sub_overflow(figures->of[i], old->of[i], &figures->of[i]))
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

/* With no process the sum is 0. With only processes that have no figures, it is unknown. */
static void add_up(struct top_device *device)
{
	struct top_row *sum = &device->sum;

	*sum = (struct top_row){
		.label = "SUM", .has = device->nr_rows ? 0 : TOP_HAS_BYTES | TOP_HAS_OPS,
	};
	for (const struct top_row *row = device->rows; row < device->rows + device->nr_rows;
	     row++) {
		sum->has |= row->has & ~TOP_HAS_MAPPED;
		sum->busy_ns += row->busy_ns;
		for (int i = 0; i < TOP_MAPPED_BYTES; i++)
			top_add(&sum->change.of[i], row->change.of[i]);
	}
}

/* Each figure of a device is over the time between two readings of that device. */
static int time_rows(struct top *top, struct top_device *device)
{
	struct top_figures time = { { device->sampled_ns } };
	int known = top_subtract(top, &time, "time %s", device->name);

	/* A device that is new has been idle, or unseen, since the previous sample. */
	device->interval_ns = known > 0 ? time.of[0] :
			      top->interval_ns + (device->sampled_ns - top->sampled_ns);
	for (size_t i = 0; i < device->nr_rows; i++)
		device->rows[i].interval_ns = device->interval_ns;
	device->sum.interval_ns = device->interval_ns;
	device->unexplained.interval_ns = device->interval_ns;
	return known < 0 ? known : 0;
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
	for (size_t i = 0; !err && i < top->nr_devices; i++) {
		top->devices[i].sampled_ns = now_ns;
		err = top_kernel_sample(top, &top->devices[i]) ?:
		      top_read_own_counters(top, &top->devices[i]);
	}
	top->kernel_missed = *top->warning;
	err = err ?: top_hook_sample(top) ?: top_kernel_observe(top) ?: top_owners_sample(top);
	for (size_t i = 0; !err && i < top->nr_devices; i++) {
		merge_rows(&top->devices[i]);
		add_up(&top->devices[i]);
		err = top_find_other(top, &top->devices[i]) ?: time_rows(top, &top->devices[i]);
	}
	top->nr_samples++;
	return err;
}

void top_free(struct top *top)
{
	forget_sample(top);
	top_kernel_free(top);
	top_hook_free(top);
	free(top->map.members);
	free(top->owners);
	free(top->before.items);
	free(top->devices);
	free(top->rdmas);
	free(top->wanted);
}
