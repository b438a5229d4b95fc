// SPDX-License-Identifier: GPL-2.0
/* "dpuscope report --csv": prints a row for each sample, with the tracks' counts beside it. */
#include <string.h>

#include "cli/report/report.h"
#include "output/cell.h"
#include "trace/join.h"

#define U64_DIGITS	20
/* This is enough for one device. */
#define ROW_LEN		((TIMELINE_MAX_COUNTERS + 2) * (U64_DIGITS + 1) + 2)
#define FLUSH_LEN	(64 * 1024)

/* Rows are collected here, which is quicker than a call of fwrite() for each. */
struct csv {
	const struct timeline *timeline;
	size_t len;
	char text[FLUSH_LEN + ROW_LEN];
};

static const char digit_pairs[100][3] = {
	"00", "01", "02", "03", "04", "05", "06", "07", "08", "09",
	"10", "11", "12", "13", "14", "15", "16", "17", "18", "19",
	"20", "21", "22", "23", "24", "25", "26", "27", "28", "29",
	"30", "31", "32", "33", "34", "35", "36", "37", "38", "39",
	"40", "41", "42", "43", "44", "45", "46", "47", "48", "49",
	"50", "51", "52", "53", "54", "55", "56", "57", "58", "59",
	"60", "61", "62", "63", "64", "65", "66", "67", "68", "69",
	"70", "71", "72", "73", "74", "75", "76", "77", "78", "79",
	"80", "81", "82", "83", "84", "85", "86", "87", "88", "89",
	"90", "91", "92", "93", "94", "95", "96", "97", "98", "99",
};

/* These two write backwards from @end. With printf(), formatting would take most of the time. */
static char *put_number(char *end, uint64_t value)
{
	for (; value >= 100; value /= 100) {
		end -= 2;
		memcpy(end, digit_pairs[value % 100], 2);
	}
	*--end = digit_pairs[value][1];
	if (value >= 10)
		*--end = digit_pairs[value][0];
	return end;
}

static char *put_time(char *end, uint64_t ns)
{
	end = put_number(end, ns % NSEC_PER_SEC / NSEC_PER_USEC + 1000000);
	*end = '.';
	return put_number(end, ns / NSEC_PER_SEC);
}

static inline char *put_cells(char *at, const struct timeline_device *device, uint64_t present,
			      const uint64_t *deltas)
{
	for (unsigned int i = device->nr_counters; i--;) {
		if (present >> i & 1)
			at = put_number(at, deltas[i]);
		*--at = ',';
	}
	return at;
}

static int flush(struct csv *csv)
{
	size_t len = csv->len;

	csv->len = 0;
	if (fwrite_unlocked(csv->text, 1, len, stdout) < len)
		return error_errno(errno, "cannot write to standard output");
	return 0;
}

static inline int print_from(struct csv *csv, const char *at, const char *end)
{
	memcpy(csv->text + csv->len, at, end - at);
	csv->len += end - at;
	return csv->len < FLUSH_LEN ? 0 : flush(csv);
}

static int print_row(void *arg, struct timeline_device *device,
		     const struct timeline_sample *sample)
{
	char row[ROW_LEN], *end = row + sizeof(row), *at = end;
	struct csv *csv = arg;

	if (device->index)
		return 0;
	*--at = '\n';
	at = put_cells(at, device, sample->present, sample->deltas);
	if (!device->is_track)
		at = put_number(at, sample->raw->cycles);
	*--at = ',';
	if (sample->time_ns || csv->timeline->clock.hz)
		at = put_time(at, sample->time_ns);
	return print_from(csv, at, end);
}

static int print_joined_row(void *arg, uint64_t time_ns, uint64_t cycles,
			    const struct join_cells *cells)
{
	struct csv *csv = arg;
	const struct timeline *timeline = csv->timeline;
	char row[ROW_LEN], *end = row + sizeof(row);
	int err = 0;

	for (unsigned int i = 0; i < timeline->nr_devices && !err; i++) {
		char *at = end;

		if (i == timeline->nr_devices - 1)
			*--at = '\n';
		at = put_cells(at, timeline->devices[i], cells[i].present, cells[i].deltas);
		if (!i) {
			at = put_number(at, cycles);
			*--at = ',';
			at = put_time(at, time_ns);
		}
		err = print_from(csv, at, end);
	}
	return err;
}

static void print_label(const char *label)
{
	putchar(',');
	cell_print(stdout, label);
}

static void print_track_labels(const struct timeline_device *device)
{
	char label[TRACE_DEVICE_LEN + DPUSCOPE_COUNTER_NAME_LEN];

	for (unsigned int i = 0; i < device->nr_counters; i++) {
		snprintf(label, sizeof(label), "%s:%s", device->name, device->counters[i].name);
		print_label(label);
	}
}

int report_csv(struct timeline *timeline)
{
	struct csv csv = { .timeline = timeline };
	const struct timeline_visitor visitor = { .sample = print_row, .arg = &csv };
	const struct timeline_device *device = timeline->devices[0];
	int err;

	fputs("timestamp,cycles", stdout);
	for (unsigned int i = 0; i < device->nr_counters; i++)
		print_label(device->counters[i].label);
	for (unsigned int i = 1; timeline_has_tracks(timeline) && i < timeline->nr_devices; i++)
		print_track_labels(timeline->devices[i]);
	putchar('\n');
	if (timeline_has_tracks(timeline))
		err = join_replay(timeline, print_joined_row, &csv);
	else
		err = timeline_replay(timeline, &visitor);
	return err ?: flush(&csv);
}
