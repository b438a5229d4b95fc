// SPDX-License-Identifier: GPL-2.0
/* "dpuscope report --csv": prints a row for each sample. */
#include <string.h>

#include "cli/report/report.h"

#define U64_DIGITS	20

/* A spreadsheet runs a cell that starts as a formula does, even inside quotes. */
static void print_label(const char *label)
{
	bool formula = strchr("=+-@\t\r", label[strspn(label, " ")]) || strchr("\t\r", *label);
	bool quoted = formula || strpbrk(label, ",;\"\t\r\n");

	printf(",%s%s", quoted ? "\"" : "", formula ? "'" : "");
	for (; *label; label++) {
		if (*label == '"')
			putchar('"');
		putchar(*label);
	}
	if (quoted)
		putchar('"');
}

/* These two write backwards from @end. With printf(), formatting would take most of the time. */
static char *put_number(char *end, uint64_t value)
{
	do {
		*--end = '0' + value % 10;
		value /= 10;
	} while (value);
	return end;
}

static char *put_time(char *end, uint64_t ns)
{
	end = put_number(end, ns % NSEC_PER_SEC / NSEC_PER_USEC + 1000000);
	*end = '.';
	return put_number(end, ns / NSEC_PER_SEC);
}

static int print_row(void *arg __maybe_unused, struct timeline_device *device,
		     const struct timeline_sample *sample)
{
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
	at = put_time(at, sample->time_ns);
	if (!fwrite_unlocked(at, end - at, 1, stdout))
		return error_errno(errno, "cannot write to standard output");
	return 0;
}

int report_csv(struct timeline *timeline)
{
	static char buffer[64 * 1024];
	const struct timeline_visitor visitor = { .sample = print_row };
	const struct timeline_device *device = timeline->devices[0];

	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	fputs("timestamp,cycles", stdout);
	for (unsigned int i = 0; i < device->nr_counters; i++)
		print_label(device->counters[i].label);
	putchar('\n');
	return timeline_replay(timeline, &visitor);
}
