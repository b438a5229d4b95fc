// SPDX-License-Identifier: GPL-2.0
/*
 * trace-make little|big LONG_BYTES PAGE_BYTES [OPTION_ID,VALUE,...]... >TRACE.dat
 *
 * Writes a trace.dat of version 6, as a machine that we do not have would. Samples
 * take turns on two CPUs of the top buffer and two of an instance. An option's
 * VALUE is BYTES:NUMBER, or else text.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CPUS		2
#define NR_PAGES	3
#define PAGE_SAMPLES	10
#define SAMPLE_BYTES	84
#define STEP_NS		1000000ULL
#define TABLE_BYTES	(10 + 16 * CPUS)
/* The headers fit before this, and it is a multiple of any page size. */
#define DATA_START	65536

#define FIELD(type, name, offset, size) \
	"\tfield:" type " " name ";\toffset:" #offset ";\tsize:" #size ";\tsigned:0;\n"

#define QUOTE(...)	#__VA_ARGS__
#define STRING(...)	QUOTE(__VA_ARGS__)
#define PRINT_FORMAT \
	"dev=%s seq=%llu interval_ns=%llu cycles=%llu cycles_hz=%llu first=0 last=0 %s=%llu"

static const char format[] = "name: dpuscope_sample\nID: 7\nformat:\n"
	FIELD("unsigned short", "common_type", 0, 2) FIELD("int", "common_pid", 4, 4) "\n"
	FIELD("char", "dev[16]", 8, 16) FIELD("u64", "seq", 24, 8)
	FIELD("u64", "interval_ns", 32, 8) FIELD("u64", "cycles", 40, 8)
	FIELD("u64", "cycles_hz", 48, 8) FIELD("u64", "deltas", 56, 8)
	FIELD("u32", "last", 64, 4) FIELD("u32", "nr", 68, 4)
	FIELD("__data_loc char[]", "names", 72, 4)
	"\nprint fmt: " STRING(PRINT_FORMAT) ", "
	STRING(REC->dev, REC->seq, REC->interval_ns, REC->cycles, REC->cycles_hz,
	       __get_str(names), REC->deltas) "\n";

static const char page_format[] = FIELD("u64", "timestamp", 0, 8)
	"\tfield:local_t commit;\toffset:8;\tsize:%zu;\tsigned:1;\n" FIELD("int", "overwrite", 8, 1)
	"\tfield:char data;\toffset:%zu;\tsize:%zu;\tsigned:0;\n";

static char file[1 << 20];
static size_t at, long_bytes, page_bytes;
static bool big_endian;

static void put_at(size_t offset, uint64_t value, size_t len)
{
	for (size_t i = 0; i < len; i++, value >>= 8)
		file[offset + (big_endian ? len - 1 - i : i)] = value;
}

static void put(uint64_t value, size_t len)
{
	put_at(at, value, len);
	at += len;
}

static void put_string(const char *text)
{
	at += sprintf(file + at, "%s", text) + 1;
}

static void put_sized(const char *text)
{
	put(strlen(text), 8);
	at += sprintf(file + at, "%s", text);
}

static void put_headers(void)
{
	char page[256];

	snprintf(page, sizeof(page), page_format, long_bytes, 8 + long_bytes,
		 page_bytes - 8 - long_bytes);
	put_string("\027\010\104tracing6");
	put(big_endian, 1);
	put(long_bytes, 1);
	put(page_bytes, 4);
	put_string("header_page");
	put_sized(page);
	put_string("header_event");
	put_sized("\n");
	put(0, 4);
	put(1, 4);
	put_string("dpuscope");
	put(1, 4);
	put_sized(format);
	/* There are no symbols and no printk formats. */
	put(0, 8);
	put_sized("1 init\n");
	put(CPUS, 4);
}

static void put_option(char *values)
{
	size_t start;

	put(strtoul(strsep(&values, ","), NULL, 0), 2);
	start = at += 4;
	for (char *value; (value = strsep(&values, ","));)
		if (strchr(value, ':'))
			put(strtoll(strchr(value, ':') + 1, NULL, 0), strtoul(value, NULL, 0));
		else
			put_string(value);
	put_at(start - 4, at - start, 4);
}

static void put_sample(uint64_t seq, uint64_t delta_ns)
{
	put(big_endian ? SAMPLE_BYTES / 4 << 27 | delta_ns : delta_ns << 5 | SAMPLE_BYTES / 4, 4);
	put(7, 2);
	put(1, 6);
	put_string("0000:5e:00.0");
	at += 3;
	put(seq, 8);
	put(STEP_NS, 8);
	put(2400, 8);
	put(2400000, 8);
	put(0x100000000 + seq, 8);
	put(0, 4);
	put(1, 4);
	put(8 << 16 | 76, 4);
	put_string("bytes_x");
}

/* @turn is which of each 2 * CPUS samples are this CPU's. */
static void put_pages(unsigned int turn)
{
	uint64_t seq = turn;

	for (size_t page = 0; page < NR_PAGES; page++) {
		at = DATA_START + (turn * NR_PAGES + page) * page_bytes;
		put((5000 + seq) * STEP_NS, 8);
		put(PAGE_SAMPLES * (4 + SAMPLE_BYTES), long_bytes);
		for (int i = 0; i < PAGE_SAMPLES; i++, seq += 2 * CPUS)
			put_sample(seq, i ? 2 * CPUS * STEP_NS : 0);
	}
}

int main(int argc, char **argv)
{
	size_t instance;

	if (argc < 4) {
		fputs("usage: trace-make little|big LONG_BYTES PAGE_BYTES [OPTION]...\n", stderr);
		return 2;
	}
	big_endian = !strcmp(argv[1], "big");
	long_bytes = strtoul(argv[2], NULL, 0);
	page_bytes = strtoul(argv[3], NULL, 0);
	put_headers();
	put_string("options  ");
	for (int i = 4; i < argc; i++)
		put_option(argv[i]);
	instance = at + 6;
	put_option((char []){ "3,8:0,other" });
	put(0, 2);
	put_at(instance, at + TABLE_BYTES, 8);
	for (unsigned int turn = 0; turn < 2 * CPUS; turn++) {
		if (turn % CPUS == 0)
			put_string("flyrecord");
		put(DATA_START + turn * NR_PAGES * page_bytes, 8);
		put(NR_PAGES * page_bytes, 8);
	}
	for (unsigned int turn = 0; turn < 2 * CPUS; turn++)
		put_pages(turn);
	return !fwrite(file, DATA_START + 2 * CPUS * NR_PAGES * page_bytes, 1, stdout);
}
