// SPDX-License-Identifier: GPL-2.0
/* Reads the records of one CPU of a trace.dat, and holds only a few of its pages at a time. */
#include <kbuffer.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/error.h"
#include "trace/dat.h"

#define PLAIN_PAGES	16

/* A page starts with a time, and then a long that holds its length and this flag. */
#define COMMIT_BYTES_MASK	((1U << 27) - 1)
#define COMMIT_MISSED_STORED	(1U << 30)

/* Returns the size of a long in the kernel that wrote the pages. */
static size_t long_bytes(struct tep_handle *tep)
{
	return tep_get_header_page_size(tep) == 4 ? 4 : 8;
}

static bool has_more(const struct dat_cpu *cpu)
{
	return cpu->nr_chunks < 0 ? cpu->data.at < cpu->data.end : cpu->nr_chunks && !cpu->data.cut;
}

/* Replaces the pages in memory with the next ones. Returns false if those are damaged. */
static bool read_pages(struct dat_cpu *cpu)
{
	uint64_t len = MIN(cpu->data.end - cpu->data.at, (uint64_t)PLAIN_PAGES * cpu->page_bytes);

	if (cpu->nr_chunks < 0)
		return dat_load(&cpu->data, len, &cpu->pages);
	cpu->nr_chunks--;
	return dat_unpack(&cpu->data, &cpu->pages);
}

int dat_cpu_start(struct dat_cpu *cpu)
{
	const struct dat_file *file = cpu->data.file;

	cpu->kbuffer = kbuffer_alloc(long_bytes(file->tep) == 4 ? KBUFFER_LSIZE_4 : KBUFFER_LSIZE_8,
				     file->big_endian ? KBUFFER_ENDIAN_BIG : KBUFFER_ENDIAN_LITTLE);
	if (!cpu->kbuffer)
		return error_errno(ENOMEM, "cannot read %s", file->trace->name);
	/* If even the first chunk is bad, the index may not point to data at all. */
	return has_more(cpu) && !read_pages(cpu) ? dat_unreadable(file) : 0;
}

void dat_cpu_free(struct dat_cpu *cpu)
{
	if (cpu->kbuffer)
		kbuffer_free(cpu->kbuffer);
	free(cpu->pages.memory);
}

/* Returns the length of @event with its header, or 0 if it makes no sense. */
static uint64_t event_bytes(const struct dat_file *file, const char *event, size_t room)
{
	uint32_t header = dat_number(file, event, 4);
	uint32_t type = file->big_endian ? header >> 27 : header & 31;
	uint64_t word;

	if (room < 8)
		return 0;
	if (type == KBUFFER_TYPE_TIME_EXTEND || type == KBUFFER_TYPE_TIME_STAMP)
		return 8;
	if (type && type != KBUFFER_TYPE_PADDING)
		return 4 + 4 * type;
	word = dat_number(file, event + 4, 4);
	if (type == KBUFFER_TYPE_PADDING)
		return word % 4 ? 0 : 4 + word;
	return word > 4 ? 4 + (word + 3) / 4 * 4 : 0;
}

/* libtraceevent trusts a page's lengths. Wrong ones make it read past the page, or loop. */
static bool page_is_sound(const struct dat_file *file, const char *page, size_t page_bytes)
{
	size_t long_len = long_bytes(file->tep);
	uint64_t commit = dat_number(file, page + sizeof(uint64_t), long_len);
	size_t at = sizeof(uint64_t) + long_len, end = at + (commit & COMMIT_BYTES_MASK);

	if (end % 4 || end + (commit & COMMIT_MISSED_STORED ? long_len : 0) > page_bytes)
		return false;
	for (uint64_t bytes; at < end; at += bytes) {
		bytes = event_bytes(file, page + at, end - at);
		if (!bytes || bytes > end - at)
			return false;
	}
	return true;
}

/* Gives the next sound page to the kbuffer. Returns false if there is none. */
static bool next_page(struct dat_cpu *cpu)
{
	const struct dat_file *file = cpu->data.file;

	for (;;) {
		uint64_t at = dat_take(&cpu->pages, cpu->page_bytes).at;

		if (cpu->pages.cut && !has_more(cpu))
			return false;
		if (cpu->pages.cut)
			file->trace->damaged += !read_pages(cpu);
		else if (!page_is_sound(file, cpu->pages.memory + at, cpu->page_bytes))
			file->trace->damaged++;
		else
			return !kbuffer_load_subbuffer(cpu->kbuffer, cpu->pages.memory + at);
	}
}

bool dat_cpu_next(struct dat_cpu *cpu)
{
	struct tep_record *record = &cpu->record;

	/* Only the first record of a page can follow a loss. */
	record->missed_events = 0;
	record->data = record->data ? kbuffer_next_event(cpu->kbuffer, &record->ts) : NULL;
	while (!record->data) {
		if (!next_page(cpu))
			return false;
		record->data = kbuffer_read_event(cpu->kbuffer, &record->ts);
		record->missed_events = kbuffer_missed_events(cpu->kbuffer);
	}
	record->ts = dat_clock_convert(&cpu->data.file->clock, cpu, record->ts);
	record->size = kbuffer_event_size(cpu->kbuffer);
	return true;
}
