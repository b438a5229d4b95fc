// SPDX-License-Identifier: GPL-2.0
/*
 * trace-repeat COUNT <SMALL.dat >LARGE.dat
 *
 * A long trace.dat without the wait: the busiest sample of a recorded one, COUNT
 * times and numbered anew. Both are version 6, in this machine's byte order.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PAGE_BYTES	4096
#define PAGE_HEAD_BYTES	16
#define STEP_NS		1000000

enum { TYPE_LONG = 0, TYPE_PADDING = 29 };

static char input[16 << 20];
static size_t input_len;

static uint64_t get(const char *at, size_t len)
{
	uint64_t value = 0;

	memcpy(&value, at, len);
	return value;
}

static void put(char *at, uint64_t value, size_t len)
{
	memcpy(at, &value, len);
}

/* The number after @key, after @field, in the sample's format. */
static unsigned long format_number(const char *format, const char *field, const char *key)
{
	return strtoul(strstr(strstr(format, field), key) + strlen(key), NULL, 10);
}

/* A sample is too long for a short header, so its data starts 8 bytes in. */
static const char *find_busiest(const char *format, size_t start)
{
	size_t id = format_number(format, "ID", ": ");
	size_t delta = 8 + format_number(format, " deltas[", "offset:");
	const char *best = NULL;

	for (const char *page = input + start; page < input + input_len; page += PAGE_BYTES) {
		const char *at = page + PAGE_HEAD_BYTES, *end = at + get(page + 8, 2);

		while (at < end) {
			unsigned int type = *at & 31;

			if (type == TYPE_LONG && get(at + 8, 2) == id &&
			    (!best || get(at + delta, 8) > get(best + delta, 8)))
				best = at;
			if (type == TYPE_LONG || type == TYPE_PADDING)
				at += 4 + get(at + 4, 4);
			else
				at += type > TYPE_PADDING ? 8 : 4 + 4 * type;
		}
	}
	return best;
}

static void write_pages(const char *format, const char *sample, uint64_t count)
{
	size_t seq = 8 + format_number(format, " seq;", "offset:");
	size_t interval = 8 + format_number(format, " interval_ns;", "offset:");
	size_t first = 8 + format_number(format, " first;", "offset:");
	size_t last = 8 + format_number(format, " last;", "offset:");
	size_t len = 4 + get(sample + 4, 4);

	for (uint64_t done = 0; done < count;) {
		char page[PAGE_BYTES] = "", *at = page + PAGE_HEAD_BYTES;

		put(page, (done + 1000) * STEP_NS, 8);
		for (; done < count && at + len <= page + PAGE_BYTES; done++, at += len) {
			memcpy(at, sample, len);
			put(at, STEP_NS << 5, 4);
			put(at + seq, done, 8);
			put(at + interval, STEP_NS, 8);
			put(at + first, !done, 1);
			put(at + last, done + 1 == count, 1);
		}
		put(page + 8, at - page - PAGE_HEAD_BYTES, 8);
		fwrite(page, sizeof(page), 1, stdout);
	}
}

static char *find(const char *text, size_t len)
{
	return memmem(input, input_len, text, len);
}

int main(int argc, char **argv)
{
	uint64_t count = argc == 2 ? strtoull(argv[1], NULL, 10) : 0, start, per_page;
	const char *format, *sample;
	char *table;

	input_len = fread(input, 1, sizeof(input) - PAGE_BYTES, stdin);
	format = find("name: dpuscope_sample\n", strlen("name: dpuscope_sample\n"));
	table = find("flyrecord", sizeof("flyrecord"));
	if (table)
		table += sizeof("flyrecord");
	start = table ? get(table, 8) : 0;
	sample = format && table ? find_busiest(format, start) : NULL;
	if (!count || !sample) {
		fputs("usage: trace-repeat COUNT <VERSION-6-TRACE-WITH-SAMPLES\n", stderr);
		return 2;
	}
	per_page = (PAGE_BYTES - PAGE_HEAD_BYTES) / (4 + get(sample + 4, 4));
	/* All goes to the first CPU. The others' entries start on page boundaries, too. */
	put(table + 8, (count + per_page - 1) / per_page * PAGE_BYTES, 8);
	for (table += 16; get(table, 8) && !(get(table, 8) % PAGE_BYTES); table += 16)
		put(table + 8, 0, 8);
	fwrite(input, start, 1, stdout);
	write_pages(format, sample, count);
	return fflush(stdout) || ferror(stdout);
}
