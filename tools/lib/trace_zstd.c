// SPDX-License-Identifier: GPL-2.0
/*
 * libtracecmd 1.3 keeps every chunk that it has decompressed until the file is
 * closed, which is gigabytes for a long trace. This holds one chunk for each CPU.
 */
#include <event-parse.h>
#include <kbuffer.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#include "lib/trace_format.h"

#define MAX_CHUNK_BYTES	(16 << 20)

/* @pages has @len bytes, of which those before @next_page have been loaded into @kbuffer. */
struct trace_zstd {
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

struct trace_zstd *trace_zstd_open(struct trace *trace, struct tep_handle *tep,
				   const struct trace_extent *extent)
{
	struct trace_zstd *cpu = calloc(1, sizeof(*cpu));

	if (!cpu)
		return NULL;
	*cpu = (struct trace_zstd){ .trace = trace, .tep = tep, .left = *extent };
	cpu->context = ZSTD_createDCtx();
	cpu->kbuffer = tep_kbuffer(tep);
	if (cpu->context && cpu->kbuffer)
		return cpu;
	trace_zstd_close(cpu);
	return NULL;
}

void trace_zstd_close(struct trace_zstd *cpu)
{
	ZSTD_freeDCtx(cpu->context);
	kbuffer_free(cpu->kbuffer);
	free(cpu->pages);
	free(cpu);
}

/* A chunk is its packed length, its true length and its data. False if it is damaged. */
static bool unpack_chunk(struct trace_zstd *cpu)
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

/* False at the end. */
static bool load_page(struct trace_zstd *cpu)
{
	size_t page_bytes = cpu->left.page_bytes;

	for (cpu->loaded = false; !cpu->loaded;) {
		if (cpu->next_page + page_bytes > cpu->len) {
			if (cpu->left.start >= cpu->left.end)
				return false;
			cpu->trace->damaged += !unpack_chunk(cpu);
			continue;
		}
		kbuffer_load_subbuffer(cpu->kbuffer, cpu->pages + cpu->next_page);
		cpu->next_page += page_bytes;
		cpu->loaded = (size_t)kbuffer_subbuffer_size(cpu->kbuffer) < page_bytes;
		cpu->trace->damaged += !cpu->loaded;
	}
	return true;
}

struct tep_record *trace_zstd_next(struct trace_zstd *cpu)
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
