// SPDX-License-Identifier: GPL-2.0
/* Turns a file of results into text, and reads it if it is JSON. results_csv.c reads the rest. */
#include <iconv.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "output/emit.h"
#include "results/results.h"

/* The packed form of JSON has lengths of 32 bits. */
#define MAX_FILE_BYTES	(3U << 30)
#define MAX_CSV_SIZES	4096
#define FNV_BASIS	0xcbf29ce484222325ULL
#define FNV_PRIME	0x100000001b3ULL
#define HEAD_BYTES	16384
#define SPACE		" \t\r\n"

/* This is FNV-1a. Of 100,000 jobs, two have the same key in one file of a billion. */
static uint64_t hash_bytes(uint64_t hash, const void *data, size_t len)
{
	for (const unsigned char *at = data; len--; at++)
		hash = (hash ^ *at) * FNV_PRIME;
	return hash;
}

uint64_t results_key(const struct parameters *parameters, uint32_t mask)
{
	uint64_t hash = FNV_BASIS;

	for (size_t i = 0; i < parameters_count(); i++) {
		const struct parameter *value = &parameters->values[i];
		uint64_t number = isnan(value->number) ? UINT64_MAX : (uint64_t)value->number;

		if (!(mask & 1U << i))
			continue;
		hash = value->word ? hash_bytes(hash, value->word, strlen(value->word) + 1) :
				     hash_bytes(hash, &number, sizeof(number));
	}
	return hash;
}

/* Returns the slot that has @key, or the free one in which it belongs. */
static uint32_t *find_slot(const struct results *results, uint64_t key)
{
	size_t at = hash_bytes(FNV_BASIS, &key, sizeof(key)) >> 32;

	for (;; at++) {
		uint32_t *slot = &results->slots[at % results->nr_slots];

		if (!*slot || results->groups[*slot - 1].key == key)
			return slot;
	}
}

/* Keeps at least half of the slots free. */
static bool grow_slots(struct results *results)
{
	if (2 * results->nr < results->nr_slots)
		return true;
	free(results->slots);
	results->nr_slots = 4 * results->nr + 16;
	results->slots = calloc(results->nr_slots, sizeof(*results->slots));
	for (size_t i = 0; results->slots && i < results->nr; i++)
		*find_slot(results, results->groups[i].key) = i + 1;
	return results->slots;
}

/* Returns the group with the key of @like, which is copied if it is new. NULL means -ENOMEM. */
static struct results_group *find_group(struct results *results, const struct results_group *like)
{
	uint32_t *slot = grow_slots(results) ? find_slot(results, like->key) : NULL;

	if (!slot)
		return NULL;
	if (!*slot) {
		if (!array_append(&results->groups, &results->nr, sizeof(*like)))
			return NULL;
		*slot = results->nr;
		results->groups[*slot - 1] = *like;
	}
	return &results->groups[*slot - 1];
}

static int add_rate(struct results_group *group, double bytes_per_s)
{
	double *rate;

	if (!(bytes_per_s > 0) || !isfinite(bytes_per_s))
		return error_set(EINVAL, "a run has no rate that makes sense");
	rate = group ? array_append(&group->rates, &group->nr, sizeof(*rate)) : NULL;
	if (!rate)
		return -ENOMEM;
	*rate = bytes_per_s;
	return 0;
}

int results_add(struct results *results, uint64_t run_bytes, double bytes_per_s)
{
	const struct results_group like = {
		.size_bytes = run_bytes, .run_bytes = run_bytes, .key = run_bytes, .direction = "",
	};
	struct results_group *group = find_group(results, &like);

	if (results->nr > MAX_CSV_SIZES)
		return error_set(EFBIG, "there are more than %d sizes", MAX_CSV_SIZES);
	return add_rate(group, bytes_per_s);
}

/* Returns the group of @result's job, which then lists @result. NULL means -ENOMEM. */
static struct results_group *join_group(struct results *results, const struct member *result,
					uint64_t size_bytes)
{
	struct results_group *group, like = {
		.size_bytes = size_bytes,
		.direction = member_string(result, "direction"),
		.json = result,
	};
	struct parameters parameters;
	const struct member **repeat;

	parameters_of_job(&parameters, results->json, result);
	like.key = results_key(&parameters, RESULTS_ALL_PARAMETERS);
	group = find_group(results, &like);
	if (!group || group->json == result)
		return group;
	repeat = array_append(&group->repeats, &group->nr_repeats, sizeof(*repeat));
	if (!repeat)
		return NULL;
	*repeat = result;
	return group;
}

static int take_result(struct results *results, const struct member *result, size_t number)
{
	const struct member *runs = member_of(result, "runs");
	uint64_t size_bytes = fmax(member_number(result, "size_bytes"), 0);
	struct results_group *group;
	size_t nr_runs = 0;

	if (!size_bytes)
		return error_set(EINVAL, "it needs a number in size_bytes");
	if (!member_is_array(runs))
		results->without_runs = number;
	if (!member_first_of_array(runs))
		return 0;
	group = join_group(results, result, size_bytes);
	member_for_each(run, runs) {
		double bytes = member_number(run, "bytes"), time_ns = member_number(run, "time_ns");
		int err;

		nr_runs++;
		if (!(bytes >= 1 && time_ns >= 1))
			return error_set(EINVAL,
					 "run %zu needs positive numbers in bytes and time_ns",
					 nr_runs);
		err = add_rate(group, 1e9 * bytes / time_ns);
		if (err)
			return err;
		group->run_bytes = group->run_bytes ?: bytes;
		results->has_rounds = results->has_rounds || member_number(run, "round") > 1;
	}
	return 0;
}

static int take_document(struct results *results)
{
	const struct member *all = member_of(results->json, "results");
	size_t number = 0;

	if (member_number(results->json, "schema") > EMIT_SCHEMA)
		return error_set(EPROTO, "%s has a later schema than %d; use a later dpuscope",
				 results->name, EMIT_SCHEMA);
	results->is_profile = !member_is_array(all);
	if (results->is_profile && !member_is_array(member_of(results->json, "rows")))
		return error_set(EINVAL,
				 "%s is JSON, but not that of 'dpuscope bench' or 'profile'",
				 results->name);
	member_for_each(result, all) {
		int err = take_result(results, result, ++number);

		if (err)
			return error_prefix(err, "%s, result %zu", results->name, number);
	}
	return 0;
}

/* A line of a trace starts with the name of a process, which may be "{name}". */
static bool is_json(const char *text)
{
	const char *first = text + strspn(text, SPACE), *next = first + !!*first;

	next += strspn(next, SPACE);
	return *first == '{' ? !!strchr("\"'/}", *next) : *first == '[' && *next == '{';
}

/* A spreadsheet's "Unicode text" is UTF-16, and so is what PowerShell's > writes. */
static bool is_utf16(const char *text)
{
	return !strncmp(text, "\xff\xfe", 2) || !strncmp(text, "\xfe\xff", 2);
}

/* Replaces *@text with UTF-8. After a failure it holds the part that could be converted. */
static int convert_utf16(const char *name, char **text, size_t *len)
{
	size_t room = *len / 2 * 3, left = room;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	char *utf8, *in = *text, *out;
	bool done;

	/* glibc gives EINVAL for both causes. */
	if (converter == (iconv_t)-1)
		return error_set(ENOTSUP,
				 "out of memory while reading %s, or iconv's module for UTF-16 is not installed",
				 name);
	utf8 = calloc(room + 1, 1);
	out = utf8;
	done = utf8 && !iconv(converter, &in, len, &out, &left);
	iconv_close(converter);
	if (!utf8)
		return error_errno(ENOMEM, "cannot read %s", name);
	free(*text);
	*len = room - left;
	*text = realloc(utf8, *len + 1) ?: utf8;
	return done ? 0 : error_set(EILSEQ, "%s cannot be read as UTF-16; save it as UTF-8", name);
}

static int parse(struct results *results, size_t len)
{
	const char *name = results->name, *text = results->text;
	int err;

	if (!strncmp(text, "PK\3\4", 4) || !strncmp(text, "\xd0\xcf\x11\xe0", 4))
		return error_set(EINVAL, "%s is a workbook or an archive; save the sheet as CSV",
				 name);
	if (strlen(text) != len)
		return error_set(EINVAL, "%s is binary or compressed; give JSON or CSV, in UTF-8",
				 name);
	text = text_skip_bom(text);
	if (!text[strspn(text, SPACE)])
		return error_set(ENODATA, "%s is empty", name);
	if (!is_json(text))
		return results_parse_csv(results, text);
	memset(results->text, ' ', text - results->text);
	err = member_parse(&results->text, name, &results->json);
	results->is_cut = err == -ENODATA && member_is_array(member_of(results->json, "rows"));
	return err && !results->is_cut ? err : take_document(results);
}

bool results_recognize(int fd)
{
	struct results head = { .name = "" };
	char *text = calloc(HEAD_BYTES + 1, 1);
	ssize_t got = text ? pread(fd, text, HEAD_BYTES, 0) : 0;
	size_t len = got;
	bool known;

	if (got > 0 && is_utf16(text))
		convert_utf16("", &text, &len);
	known = text && (is_json(text_skip_bom(text)) || results_parse_csv(&head, text) != -ENOMSG);
	results_free(&head);
	free(text);
	return known;
}

/* Gives back the hash table, the text of a CSV file, and the room that rates had for growth. */
static void trim(struct results *results)
{
	free(results->slots);
	results->slots = NULL;
	if (!results->json) {
		free(results->text);
		results->text = NULL;
	}
	for (size_t i = 0; i < results->nr; i++) {
		struct results_group *at = &results->groups[i];

		if (at->nr)
			at->rates = reallocarray(at->rates, at->nr, sizeof(double)) ?: at->rates;
	}
}

/* A file that is too long is left for file_read_all() to refuse. */
static int check_memory(int fd, const char *name)
{
	struct stat st;

	if (fstat(fd, &st) || st.st_size < MEMORY_SMALL_BYTES || st.st_size > MAX_FILE_BYTES)
		return 0;
	return memory_check(st.st_size + st.st_size / 2, "reading %s", name);
}

int results_load(struct results *results, int fd, const char *name)
{
	size_t len;
	int err;

	*results = (struct results){ .name = name };
	err = check_memory(fd, name);
	if (err)
		return err;
	err = file_read_all(fd, name, MAX_FILE_BYTES, &results->text, &len);
	if (!err && is_utf16(results->text))
		err = convert_utf16(name, &results->text, &len);
	err = err ?: parse(results, len);
	if (err == -ENOMEM)
		return error_set(ENOMEM,
				 "out of memory while reading %s, which can take 3 times its size; free some memory, or raise this process's limit",
				 name);
	if (err)
		return err;
	trim(results);
	return results->json || results->nr ? 0 : error_set(ENODATA, "%s has no runs", name);
}

/* With --no-verify the check is null, and data that is not verified is no fault. */
static const char *find_fault(const struct member *result)
{
	const struct member *check = member_find(result, "check");

	if (member_number(result, "errors") > 0)
		return "has operations that failed";
	if (member_is_false(result, "complete"))
		return "did not finish its runs";
	if (member_is_false(result, "verified") && !(check && member_is_null(check)))
		return "did not pass the check of its data";
	return NULL;
}

bool results_find_failure(const struct results *results, char *why, size_t size)
{
	struct member_buffer buffer;
	const char *error = member_text(member_of(results->json, "error"), &buffer);
	size_t number = 0;

	if (results->is_cut)
		return snprintf(why, size, "%s is cut short, and lacks what followed the cut",
				results->name);
	if (member_is_true(results->json, "interrupted"))
		return snprintf(why, size, "%s is from a command that was interrupted",
				results->name);
	if (error)
		return snprintf(why, size, "%s is from a command that failed: %s", results->name,
				error);
	if (results->is_profile && member_number(results->json, "exit_status") > 0)
		return snprintf(why, size, "%s is of a program that ended with status %.0f",
				results->name, member_number(results->json, "exit_status"));
	if (results->is_profile && member_is_false(results->json, "complete"))
		return snprintf(why, size, "%s lacks some of the program's calls", results->name);
	member_for_each(result, member_of(results->json, "results")) {
		const char *fault = find_fault(result);

		number++;
		if (fault)
			return snprintf(why, size, "result %zu of %s %s", number, results->name,
					fault);
	}
	return false;
}

void results_free(struct results *results)
{
	for (size_t i = 0; i < results->nr; i++) {
		free(results->groups[i].rates);
		free(results->groups[i].repeats);
	}
	free(results->slots);
	free(results->groups);
	free(results->text);
}
