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

#include "lib/trace_format.h"

#define MAX_CHUNK_BYTES	(16 << 20)
#define PLAIN_PAGES	16

/* @pages has @len bytes, of which those before @next_page have been loaded into @kbuffer. */
struct trace_pages {
	struct trace *trace;
	struct tep_handle *tep;
	struct trace_extent left;
	ZSTD_DCtx *context;
	struct kbuffer *kbuffer;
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

	if (!cpu)
		return NULL;
	*cpu = (struct trace_pages){ .trace = trace, .tep = tep, .left = *extent };
	cpu->context = ZSTD_createDCtx();
	cpu->kbuffer = tep_kbuffer(tep);
	if (cpu->context && cpu->kbuffer)
		return cpu;
	trace_pages_close(cpu);
	return NULL;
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

static bool read_plain(struct trace_pages *cpu)
{
	size_t room = (size_t)PLAIN_PAGES * cpu->left.page_bytes;
	uint64_t left = cpu->left.end - cpu->left.start;
	size_t len = left < room ? left : room;

	cpu->pages = cpu->pages ?: malloc(room);
	cpu->next_page = 0;
	cpu->len = 0;
	if (cpu->pages && pread(cpu->trace->fd, cpu->pages, len, cpu->left.start) == (ssize_t)len)
		cpu->len = len;
	cpu->left.start += len;
	return cpu->len;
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
		kbuffer_load_subbuffer(cpu->kbuffer, cpu->pages + cpu->next_page);
		cpu->next_page += page_bytes;
		cpu->loaded = (size_t)kbuffer_subbuffer_size(cpu->kbuffer) < page_bytes;
		cpu->trace->damaged += !cpu->loaded;
	}
	return true;
}

struct tep_record *trace_pages_next(struct trace_pages *cpu)
{
	struct tep_record *record = &cpu->record;

	for (;;) {
		record->data = cpu->loaded ? kbuffer_read_event(cpu->kbuffer, &record->ts) : NULL;
		record->size = record->data ? kbuffer_event_size(cpu->kbuffer) : 0;
		if (record->size > 0 &&
		    record->size <= cpu->pages + cpu->next_page - (char *)record->data)
			break;
		cpu->trace->damaged += !!record->data;
		if (!load_page(cpu))
			return NULL;
	}
	record->missed_events = kbuffer_missed_events(cpu->kbuffer);
	kbuffer_next_event(cpu->kbuffer, NULL);
	return record;
}
