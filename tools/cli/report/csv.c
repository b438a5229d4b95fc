// SPDX-License-Identifier: GPL-2.0
/* "dpuscope report --csv": prints a row for each sample. */
#include <string.h>

#include "cli/report/report.h"
#include "output/cell.h"

#define U64_DIGITS	20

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

static int print_row(void *arg, struct timeline_device *device,
		     const struct timeline_sample *sample)
{
	const struct timeline *timeline = arg;
	char row[(TIMELINE_MAX_COUNTERS + 2) * (U64_DIGITS + 1) + 1];
	char *end = row + sizeof(row), *at = end;

	*--at = '\n';
	for (unsigned int i = device->nr_counters; i--;) {
		if (sample->present >> i & 1)
			at = put_number(at, sample->deltas[i]);
		*--at = ',';
	}
	at = put_number(at, sample->raw->cycles);
	*--at = ',';
	if (sample->time_ns || timeline->clock.hz)
		at = put_time(at, sample->time_ns);
	if (!fwrite_unlocked(at, end - at, 1, stdout))
		return error_errno(errno, "cannot write to standard output");
	return 0;
}

int report_csv(struct timeline *timeline)
{
	static char buffer[64 * 1024];
	const struct timeline_visitor visitor = { .sample = print_row, .arg = timeline };
	const struct timeline_device *device = timeline->devices[0];

	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	fputs("timestamp,cycles", stdout);
	for (unsigned int i = 0; i < device->nr_counters; i++) {
		putchar(',');
		cell_print(stdout, device->counters[i].label);
	}
	putchar('\n');
	return timeline_replay(timeline, &visitor);
}
