/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of the reader of trace.dat files, whose format trace-cmd.dat.v6(5)
 * and v7(5) describe. libtraceevent parses the events' formats and the pages.
 *
 * libtracecmd is not used: it refuses a file that was cut short, keeps in memory
 * all that it has read, and crashes on some damaged files.
 */
#ifndef DPUSCOPE_TRACE_DAT_H
#define DPUSCOPE_TRACE_DAT_H

#include <endian.h>
#include <event-parse.h>
#include <string.h>

#include "trace/format.h"

/*
 * The bytes from @at to @end of @memory, or of the file if @memory is NULL. A read
 * that passes @end sets @cut and gives zeros, as do all later reads.
 */
struct dat_input {
	const struct dat_file *file;
	char *memory;
	uint64_t at;
	uint64_t end;
	bool cut;
};

/* One measurement of a virtual machine's clock against that of its host. */
struct dat_clock_point {
	uint32_t cpu;
	uint64_t time;
	uint64_t offset;
	uint64_t scale;
	uint64_t scale_shift;
};

/* How to convert the pages' times. @points are in the order of their CPUs and times. */
struct dat_clock {
	struct dat_clock_point *points;
	size_t nr_points;
	bool interpolate;
	uint32_t tsc_mult;
	uint32_t tsc_shift;
	uint64_t offset_ns;
	/* This is set if a buffer's clock does not count nanoseconds. */
	const char *tick_name;
	/* This is set if the file says that it recorded a clock that does. */
	bool counts_ns;
};

/* What one CPU wrote to one trace buffer. */
struct dat_cpu {
	/* The part that is still to be read is this many chunks, or plain pages if that is -1. */
	struct dat_input data;
	int64_t nr_chunks;
	uint32_t page_bytes;
	/* The clock's points apply only to the top buffer, so @number is -1 in an instance. */
	int64_t number;
	size_t point;
	/* @kbuffer walks the current page, and @pages holds those that were read with it. */
	struct dat_input pages;
	struct kbuffer *kbuffer;
	struct tep_record record;
};

/* An open trace.dat. @zstd is NULL unless the file is compressed with that, and not zlib. */
struct dat_file {
	struct trace *trace;
	struct tep_handle *tep;
	bool big_endian;
	uint32_t page_bytes;
	struct ZSTD_DCtx_s *zstd;
	struct dat_clock clock;
	struct dat_cpu *cpus;
	size_t nr_cpus;
};

/* Reads a number of 1, 2, 4 or 8 bytes. tep_read_number() is a fifth of a reading's work. */
static inline uint64_t dat_number(const struct dat_file *file, const char *at, size_t len)
{
	uint64_t wide;
	uint32_t word;
	uint16_t half;

	if (len == sizeof(wide)) {
		memcpy(&wide, at, len);
		return file->big_endian ? be64toh(wide) : le64toh(wide);
	}
	if (len == sizeof(word)) {
		memcpy(&word, at, len);
		return file->big_endian ? be32toh(word) : le32toh(word);
	}
	if (len == sizeof(half)) {
		memcpy(&half, at, len);
		return file->big_endian ? be16toh(half) : le16toh(half);
	}
	return (unsigned char)*at;
}

/* Moves past the next @len bytes, and returns them as an input of their own. */
struct dat_input dat_take(struct dat_input *in, uint64_t len);
void dat_get_bytes(struct dat_input *in, void *data, size_t len);
/* Reads a number of @len bytes, in the file's byte order. */
uint64_t dat_get(struct dat_input *in, size_t len);
/* Reads a string and its NUL, and keeps as much as fits in @size bytes. */
void dat_get_string(struct dat_input *in, char *text, size_t size);

/*
 * These read the next @len bytes, or the next compressed block, into @out. They reuse
 * @out->memory, which the caller frees, and add a NUL. After a failure @out is empty.
 */
bool dat_load(struct dat_input *in, uint64_t len, struct dat_input *out);
bool dat_unpack(struct dat_input *in, struct dat_input *out);

/* Reads the headers and finds the CPUs' data. Call dat_close() even after a failure. */
int dat_open(struct dat_file *file, struct trace *trace);
void dat_close(struct dat_file *file);
/* Records and returns the error for a file that makes no sense. */
int dat_unreadable(const struct dat_file *file);

/* Obeys the option @id if it is about times. */
int dat_clock_take_option(struct dat_clock *clock, unsigned int id, struct dat_input option);
/*
 * Reads a clock's name, or a list of names with the chosen one in brackets. Returns whether
 * all clocks so far count nanoseconds.
 */
bool dat_clock_take_name(struct dat_clock *clock, struct dat_input *in);
uint64_t dat_clock_convert(const struct dat_clock *clock, struct dat_cpu *cpu, uint64_t time);

int dat_cpu_start(struct dat_cpu *cpu);
/* Moves to the next record, or returns false. Damage is counted in the file's trace. */
bool dat_cpu_next(struct dat_cpu *cpu);
void dat_cpu_free(struct dat_cpu *cpu);

#endif
