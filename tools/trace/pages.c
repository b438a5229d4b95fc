// SPDX-License-Identifier: GPL-2.0
/*
 * libtracecmd 1.3 keeps all that it has decompressed until the file is closed. In
 * version 6 it keeps its mappings too, and past 2 GiB runs out of them and stops
 * without a word. This reads one CPU's pages in its place, a chunk at a time.
 */
#include <event-parse.h>
#include <kbuffer.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#include "trace/format.h"

#define MAX_CHUNK_BYTES	(16 << 20)
#define PLAIN_PAGES	16

/* A page starts with a time, and a long that has its length and these. */
#define COMMIT_BYTES_MASK	((1U << 27) - 1)
#define COMMIT_MISSED_STORED	(1U << 30)

/* @pages has @len bytes, of which those before @next_page have been loaded into @kbuffer. */
struct trace_pages {
	struct trace *trace;
	struct tep_handle *tep;
	struct trace_extent left;
	ZSTD_DCtx *context;
	struct kbuffer *kbuffer;
	size_t long_bytes;
	char *pages;
	size_t len;
	size_t next_page;
	bool loaded;
	struct tep_record record;
};

struct trace_pages *trace_pages_open(struct trace *trace, struct tep_handle *tep,
				     const struct trace_extent *extent)
{
	struct trace_pages *cpu = calloc(1, sizeof(*cpu));
	static uint64_t empty_page[4];

	if (!cpu)
		return NULL;
	*cpu = (struct trace_pages){ .trace = trace, .tep = tep, .left = *extent };
	cpu->context = ZSTD_createDCtx();
	cpu->kbuffer = tep_kbuffer(tep);
	if (!cpu->context || !cpu->kbuffer) {
		trace_pages_close(cpu);
		return NULL;
	}
	/* The library tells which long it expects only once it has a page. */
	kbuffer_load_subbuffer(cpu->kbuffer, empty_page);
	cpu->long_bytes = kbuffer_start_of_data(cpu->kbuffer) - sizeof(uint64_t);
	return cpu;
}

void trace_pages_close(struct trace_pages *cpu)
{
	ZSTD_freeDCtx(cpu->context);
	kbuffer_free(cpu->kbuffer);
	free(cpu->pages);
	free(cpu);
}

/* A chunk is its packed length, its true length and its data. False if it is damaged. */
static bool unpack_chunk(struct trace_pages *cpu)
{
	size_t packed_len, len;
	char lengths[8], *room;

	cpu->len = 0;
	cpu->next_page = 0;
	if (pread(cpu->trace->fd, lengths, sizeof(lengths), cpu->left.start) != sizeof(lengths)) {
		cpu->left.start = cpu->left.end;
		return false;
	}
	packed_len = tep_read_number(cpu->tep, lengths, 4);
	len = tep_read_number(cpu->tep, lengths + 4, 4);
	cpu->left.start += sizeof(lengths) + packed_len;
	if (packed_len > MAX_CHUNK_BYTES || len > MAX_CHUNK_BYTES)
		return false;
	room = realloc(cpu->pages, len + packed_len + 1);
	if (!room)
		return false;
	cpu->pages = room;
	if (pread(cpu->trace->fd, room + len, packed_len, cpu->left.start - packed_len) !=
	    (ssize_t)packed_len ||
	    ZSTD_decompressDCtx(cpu->context, room, len, room + len, packed_len) != len)
		return false;
	cpu->len = len;
	return true;
}

bool trace_pages_can_start(struct trace_pages *cpu)
{
	return !cpu->left.zstd || unpack_chunk(cpu);
}

static bool read_plain(struct trace_pages *cpu)
{
	size_t room = (size_t)PLAIN_PAGES * cpu->left.page_bytes;
	uint64_t left = cpu->left.end - cpu->left.start;
	size_t len = left < room ? left : room;

	/* The first piece is the longest. */
	cpu->pages = cpu->pages ?: malloc(len);
	cpu->next_page = 0;
	cpu->len = 0;
	if (cpu->pages && pread(cpu->trace->fd, cpu->pages, len, cpu->left.start) == (ssize_t)len)
		cpu->len = len;
	cpu->left.start += len;
	return cpu->len;
}

/* With its header, at @event, which has @room bytes. 0 if it makes no sense. */
static uint64_t event_bytes(struct tep_handle *tep, const char *event, size_t room)
{
	uint32_t header = tep_read_number(tep, event, 4);
	uint32_t type = tep_is_file_bigendian(tep) ? header >> 27 : header & 31;
	uint64_t word;

	if (room < 8)
		return 0;
	if (type == KBUFFER_TYPE_TIME_EXTEND || type == KBUFFER_TYPE_TIME_STAMP)
		return 8;
	if (type && type != KBUFFER_TYPE_PADDING)
		return 4 + 4 * type;
	word = tep_read_number(tep, event + 4, 4);
	if (type == KBUFFER_TYPE_PADDING)
		return word % 4 ? 0 : 4 + word;
	return word > 4 ? 4 + (word + 3) / 4 * 4 : 0;
}

/* The library believes a page's lengths, and would read outside it or go round for ever. */
static bool page_is_sound(const struct trace_pages *cpu, const char *page)
{
	uint64_t commit = tep_read_number(cpu->tep, page + sizeof(uint64_t), cpu->long_bytes);
	size_t at = sizeof(uint64_t) + cpu->long_bytes, end = at + (commit & COMMIT_BYTES_MASK);

	if (end % 4 ||
	    end + (commit & COMMIT_MISSED_STORED ? cpu->long_bytes : 0) > cpu->left.page_bytes)
		return false;
	for (uint64_t bytes; at < end; at += bytes) {
		bytes = event_bytes(cpu->tep, page + at, end - at);
		if (!bytes || bytes > end - at)
			return false;
	}
	return true;
}

/* False at the end. */
static bool load_page(struct trace_pages *cpu)
{
	size_t page_bytes = cpu->left.page_bytes;

	for (cpu->loaded = false; !cpu->loaded;) {
		if (cpu->next_page + page_bytes > cpu->len) {
			if (cpu->left.start >= cpu->left.end)
				return false;
			cpu->trace->damaged += !(cpu->left.zstd ? unpack_chunk : read_plain)(cpu);
			continue;
		}
		cpu->loaded = page_is_sound(cpu, cpu->pages + cpu->next_page);
		if (cpu->loaded)
			kbuffer_load_subbuffer(cpu->kbuffer, cpu->pages + cpu->next_page);
		cpu->next_page += page_bytes;
		cpu->trace->damaged += !cpu->loaded;
	}
	return true;
}

struct tep_record *trace_pages_next(struct trace_pages *cpu)
{
	struct tep_record *record = &cpu->record;

	while (!cpu->loaded || !(record->data = kbuffer_read_event(cpu->kbuffer, &record->ts)))
		if (!load_page(cpu))
			return NULL;
	record->size = kbuffer_event_size(cpu->kbuffer);
	record->missed_events = kbuffer_missed_events(cpu->kbuffer);
	kbuffer_next_event(cpu->kbuffer, NULL);
	return record;
}
