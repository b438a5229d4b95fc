// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the headers of a trace.dat, and finds where each CPU's data lies.
 *
 * In version 6 the index of that data comes first, so in a file that was cut short
 * it points past the end. In version 7 it comes last, so such a file has lost it,
 * and the data itself is searched.
 */

#include "base/array.h"
#include "trace/dat.h"
#include "trace/dat_compat.h"
#include "trace/unzstd.h"

#define SECTION_COMPRESSED	0x1
/* This counts a CPU once for each buffer that it wrote to. */
#define MAX_CPUS		65536

/* Options and sections share one set of numbers. */
enum {
	ID_OPTIONS = 0,
	ID_BUFFER = 3,
	ID_CPU_COUNT = 8,
	ID_HEADER_INFO = 16,
	ID_FTRACE_EVENTS = 17,
	ID_EVENT_FORMATS = 18,
	ID_PRINTK = 20,
};

struct section {
	unsigned int id;
	bool compressed;
	struct dat_input body;
};

int dat_unreadable(const struct dat_file *file)
{
	return error_set(EPROTO, "%s is a trace.dat that cannot be read: it is damaged, or too new",
			 file->trace->name);
}

static int cut_too_early(const struct dat_file *file)
{
	return error_set(ENODATA, "%s is a trace.dat that is truncated before its events",
			 file->trace->name);
}

/* Returns the file from @offset to its end. */
static struct dat_input seek(const struct dat_file *file, uint64_t offset)
{
	struct dat_input in = { .file = file, .end = file->trace->bytes };

	dat_take(&in, offset);
	return in;
}

static bool is_page_size(uint32_t bytes)
{
	return bytes >= 1024 && !(bytes & (bytes - 1));
}

static int add_cpu(struct dat_file *file, const struct dat_cpu *cpu)
{
	if (file->nr_cpus == MAX_CPUS || !is_page_size(cpu->page_bytes))
		return dat_unreadable(file);
	if (!array_append(&file->cpus, &file->nr_cpus, sizeof(*cpu)))
		return -ENOMEM;
	file->cpus[file->nr_cpus - 1] = *cpu;
	return 0;
}

/* Adds the CPU whose offset and length come next in @index, unless it has no data. */
static int add_listed_cpu(struct dat_file *file, struct dat_input *index, int64_t number,
			  uint32_t page_bytes, bool compressed)
{
	struct dat_cpu cpu = { .page_bytes = page_bytes, .nr_chunks = -1, .number = number };
	struct dat_input rest = seek(file, dat_get(index, 8));
	uint64_t len = dat_get(index, 8);

	if (compressed)
		cpu.nr_chunks = dat_get(&rest, 4);
	cpu.data = compressed ? rest : dat_take(&rest, len);
	file->trace->truncated |= len && rest.cut;
	return len && !cpu.data.cut ? add_cpu(file, &cpu) : 0;
}

/* Only dpuscope's events matter, and ftrace's, which carry printed lines. */
static void read_formats(struct dat_input *in, const char *system)
{
	bool wanted = !strcmp(system, "dpuscope") || !strcmp(system, "ftrace");
	struct dat_input text = {};

	for (uint32_t nr = dat_get(in, 4); nr && !in->cut; nr--) {
		uint64_t len = dat_get(in, 8);

		if (!wanted)
			dat_take(in, len);
		else if (dat_load(in, len, &text))
			tep_parse_event(in->file->tep, text.memory, len, system);
	}
	free(text.memory);
}

/* Gives one of the headers to libtraceevent. They are the same in both versions. */
static void read_header(struct dat_input *in, unsigned int id)
{
	struct tep_handle *tep = in->file->tep;
	struct dat_input text = {};
	char name[32];

	if (id == ID_HEADER_INFO) {
		dat_get_string(in, name, sizeof(name));
		if (dat_load(in, dat_get(in, 8), &text))
			tep_parse_header_page(tep, text.memory, text.end, tep_get_long_size(tep));
		dat_get_string(in, name, sizeof(name));
		dat_take(in, dat_get(in, 8));
	} else if (id == ID_FTRACE_EVENTS) {
		read_formats(in, "ftrace");
	} else if (id == ID_EVENT_FORMATS) {
		for (uint32_t nr = dat_get(in, 4); nr && !in->cut; nr--) {
			dat_get_string(in, name, sizeof(name));
			read_formats(in, name);
		}
	} else if (dat_load(in, dat_get(in, 4), &text)) {
		tep_parse_printk_formats(tep, text.memory);
	}
	free(text.memory);
}

/* Returns the id of the next option, or 0 after the last. */
static unsigned int next_option(struct dat_input *in, struct dat_input *option)
{
	unsigned int id = dat_get(in, 2);

	*option = dat_take(in, id ? dat_get(in, 4) : 0);
	return in->cut ? 0 : id;
}

/* Moves past the label @word, of 10 bytes, if it comes next. */
static bool v6_take_label(struct dat_input *in, const char *word)
{
	struct dat_input after = *in;
	char label[10];

	dat_get_bytes(&after, label, sizeof(label));
	if (after.cut || !memcmp(label, word, sizeof(label)))
		*in = after;
	return !after.cut && in->at == after.at;
}

/* Reads the table of one buffer's CPUs. */
static int v6_read_table(struct dat_file *file, struct dat_input *in, uint32_t nr_cpus, bool top)
{
	int err = v6_take_label(in, "flyrecord") || in->cut ? 0 : dat_unreadable(file);
	struct dat_input rest, clock;

	for (int64_t cpu = 0; cpu < nr_cpus && !in->cut && !err; cpu++)
		err = add_listed_cpu(file, in, top ? cpu : -1, file->page_bytes, false);
	file->trace->truncated |= in->cut;
	/* The clock follows with its length. In an older file, padding of zeros follows. */
	rest = *in;
	clock = dat_take(&rest, dat_get(&rest, 8));
	dat_clock_take_name(&file->clock, &clock);
	return err;
}

static int v6_read(struct dat_file *file, struct dat_input in)
{
	struct dat_input options = {}, option;
	unsigned int id, nr_cpus;
	int err = 0;

	for (id = ID_HEADER_INFO; id <= ID_EVENT_FORMATS; id++)
		read_header(&in, id);
	/* The kernel's symbols and the names of processes, around this, are not needed. */
	dat_take(&in, dat_get(&in, 4));
	read_header(&in, ID_PRINTK);
	dat_take(&in, dat_get(&in, 8));
	nr_cpus = dat_get(&in, 4);
	if (v6_take_label(&in, "options  "))
		options = in;
	while (!err && options.file && (id = next_option(&in, &option))) {
		if (id == ID_CPU_COUNT)
			nr_cpus = dat_get(&option, 4);
		err = dat_clock_take_option(&file->clock, id, option);
	}
	err = err ?: v6_read_table(file, &in, nr_cpus, true);
	if (in.cut)
		return cut_too_early(file);
	/* Each instance has an option that points to a table of its own. */
	while (!err && options.file && (id = next_option(&options, &option))) {
		in = seek(file, dat_get(&option, 8));
		err = id == ID_BUFFER ? v6_read_table(file, &in, nr_cpus, false) : 0;
	}
	return err;
}

/* Returns false if the file ends before or in the section, unless that is a buffer. */
static bool v7_next_section(struct dat_input *in, struct section *section)
{
	struct dat_input after;
	uint64_t len;

	if (in->at == in->end)
		return false;
	section->id = dat_get(in, 2);
	section->compressed = dat_get(in, 2) & SECTION_COMPRESSED;
	dat_take(in, 4);
	len = dat_get(in, 8);
	/*
	 * A buffer's length is written last, so it is 0 if the writer was stopped. A
	 * buffer that is truly empty is followed by a section that has a length.
	 */
	after = *in;
	dat_take(&after, 8);
	if (!len && section->id == ID_BUFFER && !dat_get(&after, 8))
		len = UINT64_MAX;
	section->body = dat_take(in, len);
	return !section->body.cut && (!in->cut || section->id == ID_BUFFER);
}

/* Reads the option that lists one buffer's CPUs. The top buffer has no name. */
static int v7_read_buffer_option(struct dat_file *file, struct dat_input *option)
{
	struct dat_input at = seek(file, dat_get(option, 8));
	struct section section = {};
	char name[2];
	uint32_t page_bytes;
	int err = 0;

	v7_next_section(&at, &section);
	dat_get_string(option, name, sizeof(name));
	dat_clock_take_name(&file->clock, option);
	page_bytes = dat_get(option, 4);
	for (uint32_t nr = dat_get(option, 4); nr && !option->cut && !err; nr--) {
		int64_t nth = dat_get(option, 4), cpu = *name ? -1 : nth;

		err = add_listed_cpu(file, option, cpu, page_bytes, section.compressed);
	}
	return option->cut ? dat_unreadable(file) : err;
}

/* A CPU's compressed data is a count and that many chunks. Returns how many are whole. */
static uint32_t v7_pass_chunks(struct dat_input *in, uint32_t nr)
{
	uint32_t whole = 0, len;

	while (whole < nr && (len = dat_get(in, 4))) {
		dat_take(in, 4ULL + len);
		whole += !in->cut;
	}
	return whole;
}

/* Nothing marks the end of a CPU's plain pages, but the next CPU's start at an earlier time. */
static void v7_pass_pages(struct dat_input *in, uint32_t page_bytes)
{
	for (uint64_t previous = 0; in->end - in->at >= page_bytes; in->at += page_bytes) {
		struct dat_input page = *in;
		uint64_t time = dat_get(&page, 8);

		if (time < previous)
			break;
		previous = time;
	}
}

/* Finds the CPUs of a buffer without an index. The data of each starts on a page boundary. */
static int v7_search_buffer(struct dat_file *file, struct dat_input in, bool compressed)
{
	struct dat_cpu cpu = { .page_bytes = file->page_bytes, .nr_chunks = -1, .number = -1 };
	int err = 0;

	while (!err) {
		dat_take(&in, -in.at % file->page_bytes);
		if (compressed)
			cpu.nr_chunks = dat_get(&in, 4);
		cpu.data = in;
		if (compressed)
			cpu.nr_chunks = v7_pass_chunks(&in, cpu.nr_chunks);
		else
			v7_pass_pages(&in, file->page_bytes);
		cpu.data.end = in.at;
		if (!cpu.nr_chunks || cpu.data.at == in.at)
			break;
		err = add_cpu(file, &cpu);
	}
	return err;
}

static int v7_read_section(struct dat_file *file, struct section *section)
{
	struct dat_input unpacked = {}, *in = section->compressed ? &unpacked : &section->body;
	bool indexed = !file->trace->truncated;
	unsigned int id = section->id;
	struct dat_input option;
	int err = 0;

	if (id == ID_BUFFER)
		return indexed ? 0 : v7_search_buffer(file, section->body, section->compressed);
	if (id != ID_OPTIONS && id != ID_PRINTK && (id < ID_HEADER_INFO || id > ID_EVENT_FORMATS))
		return 0;
	if (section->compressed && !dat_unpack(&section->body, in))
		in->cut = true;
	if (id != ID_OPTIONS)
		read_header(in, id);
	while (!err && section->id == ID_OPTIONS && (id = next_option(in, &option)))
		err = id == ID_BUFFER && indexed ? v7_read_buffer_option(file, &option) :
						   dat_clock_take_option(&file->clock, id, option);
	free(unpacked.memory);
	return in->cut ? dat_unreadable(file) : err;
}

static int v7_read(struct dat_file *file, struct dat_input in)
{
	bool formats = false, data = false, indexed = false;
	char compression[8], version[2];
	struct dat_input ahead;
	struct section section;
	int err = 0;

	dat_get_string(&in, compression, sizeof(compression));
	dat_get_string(&in, version, sizeof(version));
	/* This points to the first options. The walk over all sections finds them too. */
	dat_take(&in, 8);
	for (ahead = in; v7_next_section(&ahead, &section);) {
		formats |= section.id == ID_EVENT_FORMATS;
		data |= section.id == ID_BUFFER;
		indexed = section.id == ID_OPTIONS || (indexed && section.id != ID_BUFFER);
	}
	file->trace->truncated = ahead.cut || !indexed;
	if (!data || (file->trace->truncated && !formats))
		return cut_too_early(file);
	if (!strcmp(compression, "zstd"))
		err = unzstd_open(&file->zstd, file->trace->name);
	while (!err && v7_next_section(&in, &section))
		err = v7_read_section(file, &section);
	return err;
}

int dat_open(struct dat_file *file, struct trace *trace)
{
	struct dat_input in;
	char version[3];

	*file = (struct dat_file){ .trace = trace, .tep = tep_alloc() };
	if (!file->tep)
		return error_errno(ENOMEM, "cannot read %s", trace->name);
	tep_set_loglevel(TEP_LOG_NONE);
	in = seek(file, strlen(TRACE_DAT_MAGIC));
	dat_get_string(&in, version, sizeof(version));
	file->big_endian = dat_get(&in, 1);
	tep_set_file_bigendian(file->tep, file->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(file->tep, dat_get(&in, 1));
	file->page_bytes = dat_get(&in, 4);
	if (!is_page_size(file->page_bytes))
		return cut_too_early(file);
	if (!strcmp(version, "6"))
		return v6_read(file, in);
	return strcmp(version, "7") ? dat_unreadable(file) : v7_read(file, in);
}

void dat_close(struct dat_file *file)
{
	while (file->nr_cpus)
		dat_cpu_free(&file->cpus[--file->nr_cpus]);
	free(file->cpus);
	free(file->clock.points);
	unzstd_close(file->zstd);
	tep_free(file->tep);
}
