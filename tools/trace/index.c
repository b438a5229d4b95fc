// SPDX-License-Identifier: GPL-2.0
/*
 * Where the data of a trace.dat lies.
 *
 * libtracecmd refuses a trace.dat that was cut short, since the index of its
 * data points past the end or, from version 7 on, stood there. This gives a copy
 * of such a file an index of what is left. See trace-cmd.dat.v6(5) and v7(5).
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "trace/format.h"

#define SECTION_HEADER_BYTES	16
#define SECTION_COMPRESSED	0x1
#define MAX_CPUS		8192

/* An option that points to a section has that section's id. */
enum {
	ID_OPTIONS = 0,
	ID_BUFFER = 3,
	ID_HEADER_INFO = 16,
	ID_EVENT_FORMATS = 18,
	ID_CMDLINES = 21,
};

/* @cut is set by the first read that passes the end; all later ones give 0. */
struct dat {
	int fd;
	uint64_t bytes;
	uint64_t at;
	bool cut;
	bool big_endian;
	uint32_t page_bytes;
	bool zstd;
	bool writable;
	bool write_failed;
};

/* Who wants to hear of the data that the tables of version 6 point to. */
struct v6_walk {
	trace_extent_handler found;
	void *arg;
	int err;
};

struct section {
	unsigned int id;
	unsigned int flags;
	uint64_t start;
	uint64_t end;
};

static bool fits(const struct dat *dat, uint64_t at, uint64_t len)
{
	return at <= dat->bytes && len <= dat->bytes - at;
}

static void skip(struct dat *dat, uint64_t len)
{
	dat->cut |= !fits(dat, dat->at, len);
	dat->at = dat->cut ? dat->bytes : dat->at + len;
}

static void get_bytes(struct dat *dat, void *data, size_t len)
{
	dat->cut = dat->cut || pread(dat->fd, data, len, dat->at) != (ssize_t)len;
	if (dat->cut)
		memset(data, 0, len);
	skip(dat, len);
}

static uint64_t get(struct dat *dat, size_t len)
{
	unsigned char bytes[8];
	uint64_t value = 0;

	get_bytes(dat, bytes, len);
	for (size_t i = 0; i < len; i++)
		value = value << 8 | bytes[dat->big_endian ? i : len - 1 - i];
	return value;
}

static void skip_string(struct dat *dat)
{
	while (get(dat, 1))
		;
}

static void put_at(struct dat *dat, uint64_t at, uint64_t value, size_t len)
{
	unsigned char bytes[8];

	for (size_t i = 0; i < len; i++, value >>= 8)
		bytes[dat->big_endian ? len - 1 - i : i] = value;
	dat->write_failed |= pwrite(dat->fd, bytes, len, at) != (ssize_t)len;
}

static void put(struct dat *dat, uint64_t value, size_t len)
{
	put_at(dat, dat->at, value, len);
	dat->at += len;
}

static void seek(struct dat *dat, uint64_t at)
{
	dat->cut = false;
	dat->at = 0;
	skip(dat, at);
}

static uint64_t page_align(const struct dat *dat, uint64_t at)
{
	return (at + dat->page_bytes - 1) / dat->page_bytes * dat->page_bytes;
}

static void skip_formats(struct dat *dat)
{
	for (uint32_t nr = get(dat, 4); nr && !dat->cut; nr--)
		skip(dat, get(dat, 8));
}

/* Returns the number of CPUs. */
static uint32_t v6_skip_headers(struct dat *dat)
{
	for (int i = 0; i < 2; i++) {
		skip_string(dat);
		skip(dat, get(dat, 8));
	}
	skip_formats(dat);
	for (uint32_t nr = get(dat, 4); nr && !dat->cut; nr--) {
		skip_string(dat);
		skip_formats(dat);
	}
	skip(dat, get(dat, 4));
	skip(dat, get(dat, 4));
	skip(dat, get(dat, 8));
	return get(dat, 4);
}

static bool v6_next_is(struct dat *dat, const char *word)
{
	char found[10];

	get_bytes(dat, found, sizeof(found));
	if (!memcmp(found, word, sizeof(found)))
		return true;
	dat->at -= dat->cut ? 0 : sizeof(found);
	return false;
}

/* The table of one buffer's CPUs. Returns whether all of their data is there. */
static bool v6_check_table(struct dat *dat, uint32_t nr_cpus, struct v6_walk *walk)
{
	bool whole = v6_next_is(dat, "flyrecord");

	for (uint32_t cpu = 0; cpu < nr_cpus && !dat->cut && (whole || dat->writable); cpu++) {
		uint64_t start = get(dat, 8), len = get(dat, 8);
		struct trace_extent extent = { start, start + len, dat->page_bytes, false };

		if (dat->cut || !len)
			continue;
		if (fits(dat, start, len)) {
			if (walk && !walk->err)
				walk->err = walk->found(&extent, walk->arg);
			continue;
		}
		whole = false;
		len = start < dat->bytes ? dat->bytes - start : 0;
		if (dat->writable)
			put_at(dat, dat->at - 8, len - len % dat->page_bytes, 8);
	}
	return whole && !dat->cut;
}

static enum trace_dat_state v6_check(struct dat *dat, struct v6_walk *walk)
{
	uint32_t nr_cpus = v6_skip_headers(dat);
	bool options = v6_next_is(dat, "options  "), whole = true;
	unsigned int id;

	while (options && (id = get(dat, 2))) {
		uint64_t option = dat->at - 2, len = get(dat, 4);
		struct dat instance = *dat;

		skip(dat, len);
		if (id != ID_BUFFER || dat->cut)
			continue;
		seek(&instance, get(&instance, 8));
		whole &= v6_check_table(&instance, nr_cpus, walk);
		/* Readers pass over an option that they do not know. */
		if (instance.cut && dat->writable)
			put_at(dat, option, UINT16_MAX, 2);
		dat->write_failed |= instance.write_failed;
	}
	whole &= v6_check_table(dat, nr_cpus, walk);
	return dat->cut || nr_cpus > MAX_CPUS ? TRACE_DAT_HOPELESS :
	       whole ? TRACE_DAT_WHOLE : TRACE_DAT_CUT;
}

/* A length is filled in last. So 0 is an empty buffer, or one whose writer was stopped. */
static bool v7_at_section(struct dat dat)
{
	skip(&dat, 8);
	return get(&dat, 8);
}

/* Moves past the section. A buffer's may end after the file does. */
static bool v7_next_section(struct dat *dat, struct section *section)
{
	uint64_t len;

	section->start = dat->at;
	section->id = get(dat, 2);
	section->flags = get(dat, 2);
	skip(dat, 4);
	len = get(dat, 8);
	if (dat->cut)
		return false;
	if (!len && section->id == ID_BUFFER && !v7_at_section(*dat))
		len = UINT64_MAX;
	skip(dat, len);
	section->end = dat->at;
	return !dat->cut || section->id == ID_BUFFER;
}

static enum trace_dat_state v7_check(struct dat dat)
{
	bool formats = false, data = false, indexed = false;
	struct section section;

	skip(&dat, 8);
	while (dat.at < dat.bytes && v7_next_section(&dat, &section)) {
		formats |= section.id == ID_EVENT_FORMATS;
		data |= section.id == ID_BUFFER;
		indexed = section.id == ID_OPTIONS || (indexed && section.id != ID_BUFFER);
	}
	if (!dat.cut && indexed && data)
		return TRACE_DAT_WHOLE;
	return formats && data ? TRACE_DAT_CUT : TRACE_DAT_HOPELESS;
}

/* One CPU's data is a count and that many chunks. Returns where the whole ones end. */
static uint64_t v7_keep_chunks(struct dat *dat)
{
	uint64_t start = dat->at, end = start;
	uint32_t nr = get(dat, 4), kept;

	for (kept = 0; kept < nr; kept++) {
		uint32_t len = get(dat, 4);

		skip(dat, 4ULL + len);
		if (dat->cut || !len)
			break;
		end = dat->at;
	}
	if (kept && kept < nr && dat->writable)
		put_at(dat, start, kept, 4);
	return end;
}

/* Nothing marks the end of one CPU's plain pages, but the next one's start earlier. */
static uint64_t v7_keep_pages(struct dat *dat)
{
	uint64_t end = dat->at, previous = 0;

	while (fits(dat, end, dat->page_bytes)) {
		uint64_t time;

		seek(dat, end);
		time = get(dat, 8);
		if (time < previous)
			break;
		previous = time;
		end += dat->page_bytes;
	}
	return end;
}

static void v7_index_buffer(struct dat data, struct dat *index, const struct section *section,
			    unsigned int number)
{
	uint64_t option = index->at, end = section->start + SECTION_HEADER_BYTES;
	uint32_t nr_cpus = 0;
	char names[32];
	/* The buffer's name, which is empty for the first, and its clock's. */
	int len = snprintf(names, sizeof(names), "%.0u%clocal", number, '\0');

	put(index, ID_BUFFER, 2);
	put(index, 0, 4);
	put(index, section->start, 8);
	for (int i = 0; i <= len; i++)
		put(index, names[i], 1);
	put(index, data.page_bytes, 4);
	put(index, 0, 4);
	for (data.bytes = section->end; nr_cpus < MAX_CPUS; nr_cpus++) {
		uint64_t start = page_align(&data, end);

		seek(&data, start);
		end = section->flags & SECTION_COMPRESSED ? v7_keep_chunks(&data) :
							    v7_keep_pages(&data);
		if (end <= start)
			break;
		put(index, nr_cpus, 4);
		put(index, start, 8);
		put(index, end - start, 8);
	}
	put_at(index, index->at - 20ULL * nr_cpus - 4, nr_cpus, 4);
	put_at(index, option + 2, index->at - option - 6, 4);
	index->write_failed |= data.write_failed;
}

/* The new options go after the old end, and the file's header points to them. */
static void v7_repair(struct dat *dat)
{
	struct dat index = *dat;
	unsigned int nr_buffers = 0;
	uint64_t start = dat->bytes;
	struct section section;

	put(&index, start, 8);
	skip(dat, 8);
	index.at = start;
	put(&index, ID_OPTIONS, 8);
	put(&index, 0, 8);
	while (dat->at < dat->bytes && v7_next_section(dat, &section)) {
		if (section.id == ID_BUFFER)
			v7_index_buffer(*dat, &index, &section, nr_buffers++);
		if (section.id < ID_HEADER_INFO || section.id > ID_CMDLINES)
			continue;
		put(&index, section.id, 2);
		put(&index, 8, 4);
		put(&index, section.start, 8);
	}
	put(&index, ID_OPTIONS, 2);
	put(&index, 8, 4);
	put(&index, 0, 8);
	put_at(&index, start + 8, index.at - start - SECTION_HEADER_BYTES, 8);
	/* libtracecmd walks all sections for their names, and must step over the cut one. */
	if (dat->cut && fits(dat, section.start, SECTION_HEADER_BYTES)) {
		put_at(&index, section.start, section.id == ID_BUFFER ? ID_BUFFER : UINT16_MAX, 2);
		put_at(&index, section.start + 8, start - section.start - SECTION_HEADER_BYTES, 8);
	}
	dat->write_failed = index.write_failed;
}

/* Returns the version, or 0. */
static int read_header(struct dat *dat, int fd)
{
	char version[2];

	*dat = (struct dat){ .fd = fd, .bytes = lseek(fd, 0, SEEK_END) };
	skip(dat, strlen(TRACE_DAT_MAGIC));
	get_bytes(dat, version, sizeof(version));
	dat->big_endian = get(dat, 1);
	skip(dat, 1);
	dat->page_bytes = get(dat, 4);
	if (version[0] == '7') {
		char name[sizeof("zstd")] = "";

		dat->zstd = pread(fd, name, sizeof(name), dat->at) > 0 &&
			    !memcmp(name, "zstd", sizeof(name));
		skip_string(dat);
		skip_string(dat);
	}
	if (dat->cut || dat->page_bytes < 1024 || (dat->page_bytes & (dat->page_bytes - 1)))
		return 0;
	return version[1] ? INT_MAX : version[0] - '0';
}

enum trace_dat_state trace_dat_check(int fd)
{
	struct dat dat;

	switch (read_header(&dat, fd)) {
	case 0:
		return TRACE_DAT_HOPELESS;
	case 6:
		return v6_check(&dat, NULL);
	case 7:
		return v7_check(dat);
	default:
		/* A later version is libtracecmd's to judge. */
		return TRACE_DAT_WHOLE;
	}
}

int trace_dat_repair(int fd)
{
	struct dat dat;
	int version = read_header(&dat, fd);

	dat.writable = true;
	if (version == 6)
		v6_check(&dat, NULL);
	else
		v7_repair(&dat);
	return dat.write_failed ? error_errno(errno ?: ENOSPC, "cannot repair its copy") : 0;
}

int trace_dat_find_pages(int fd, trace_extent_handler found, void *arg)
{
	struct v6_walk walk = { found, arg, 0 };
	struct section section;
	struct dat dat;
	int version = read_header(&dat, fd), err = 0;

	if (version == 6)
		v6_check(&dat, &walk);
	if (version != 7 || !dat.zstd)
		return walk.err;
	skip(&dat, 8);
	while (!err && dat.at < dat.bytes && v7_next_section(&dat, &section)) {
		struct trace_extent extent = {
			0, section.start + SECTION_HEADER_BYTES, dat.page_bytes, true,
		};
		struct dat data = dat;

		data.bytes = section.end;
		while (!err && section.id == ID_BUFFER && (section.flags & SECTION_COMPRESSED)) {
			extent.start = page_align(&data, extent.end) + 4;
			seek(&data, extent.start - 4);
			extent.end = v7_keep_chunks(&data);
			if (extent.end <= extent.start)
				break;
			err = found(&extent, arg);
		}
	}
	return err;
}
