// SPDX-License-Identifier: GPL-2.0
/* Prints the table of "bench --csv" and "report --csv". What is unknown is an empty cell. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "output/cell.h"
#include "results/parameters.h"
#include "results/support.h"
#include "results/tidy.h"

#define RUN_HEADINGS	",round,run,count,bytes,time_ns,bytes_per_s,ops_per_s,round_p50_ns,round_p99_ns"

enum kind { NUMBER, TEXT, FLAG };

/* A member of a result. A percentile is unknown with fewer than @min_samples. */
struct column {
	const char *name;
	enum kind kind;
	const char *path;
	double min_samples;
};

/* A result that lacks one of these has its document's. */
static const struct column origin_columns[] = {
	{ "tag", TEXT }, { "device", TEXT }, { "path", TEXT }, { "emulated", FLAG },
};

static const struct column job_columns[] = {
	{ "auto_depth", FLAG },
	{ "median_bytes_per_s", NUMBER },
	{ "ceiling_bytes_per_s", NUMBER },
	{ "latency_min_ns", NUMBER, "latency_ns/min" },
	{ "latency_p50_ns", NUMBER, "latency_ns/p50" },
	{ "latency_p99_ns", NUMBER, "latency_ns/p99", SUPPORT_P99_SAMPLES },
	{ "latency_p999_ns", NUMBER, "latency_ns/p999", SUPPORT_P999_SAMPLES },
	{ "latency_max_ns", NUMBER, "latency_ns/max" },
	{ "latency_samples", NUMBER },
	{ "unloaded_latency_ns", NUMBER },
	{ "rate_held", FLAG },
	{ "load_bytes_per_s", NUMBER, "load/bytes_per_s" },
	{ "foreign_bytes_per_s", NUMBER },
	{ "errors", NUMBER },
	{ "verified", FLAG },
	{ "complete", FLAG },
};

static int flush(FILE *out)
{
	if (fflush(out) || ferror(out))
		return error_errno(errno ?: EIO, "cannot write the table");
	return 0;
}

int tidy_print_header(const struct tidy *table)
{
	FILE *out = table->out;

	fputs(table->file ? "file,result" : "result", out);
	for (size_t i = 0; i < ARRAY_SIZE(origin_columns); i++)
		fprintf(out, ",%s", origin_columns[i].name);
	for (size_t i = 0; i < parameters_count(); i++)
		fprintf(out, ",%s", parameters_field(i)->name);
	fputs(RUN_HEADINGS, out);
	for (size_t i = 0; i < ARRAY_SIZE(job_columns); i++)
		fprintf(out, ",%s", job_columns[i].name);
	putc('\n', out);
	return flush(out);
}

static void print_number(FILE *out, double number)
{
	putc(',', out);
	if (isfinite(number))
		fprintf(out, number == floor(number) ? "%.0f" : "%.15g", number);
}

static void print_text(FILE *out, const char *text)
{
	putc(',', out);
	cell_print(out, text ?: "");
}

static void print_column(FILE *out, const struct column *column, const struct member *object)
{
	const char *path = column->path ?: column->name;

	if (column->kind == TEXT)
		print_text(out, member_string(object, path));
	else if (column->kind == FLAG)
		print_text(out, member_is_true(object, path) ? "true" :
			   member_of(object, path) ? "false" : NULL);
	else if (column->min_samples &&
		 member_number(object, "latency_samples") < column->min_samples)
		print_number(out, NAN);
	else
		print_number(out, member_value(member_at(object, path)));
}

/* One result, with the text of the cells that come before and after those of each run. */
struct job {
	const struct member *document;
	const struct member *result;
	const char *file;
	size_t number;
	char *before;
	char *after;
};

static void print_before(FILE *out, const struct job *job)
{
	struct parameters parameters;

	if (job->file) {
		cell_print(out, job->file);
		putc(',', out);
	}
	fprintf(out, "%zu", job->number);
	for (size_t i = 0; i < ARRAY_SIZE(origin_columns); i++)
		print_column(out, &origin_columns[i],
			     member_of(job->result, origin_columns[i].name) ? job->result :
									      job->document);
	parameters_read(&parameters, job->document, job->result);
	for (size_t i = 0; i < parameters_count(); i++) {
		if (parameters.values[i].word)
			print_text(out, parameters.values[i].word);
		else
			print_number(out, parameters.values[i].number);
	}
}

static void print_after(FILE *out, const struct job *job)
{
	for (size_t i = 0; i < ARRAY_SIZE(job_columns); i++)
		print_column(out, &job_columns[i], job->result);
}

static int format(void (*print)(FILE *, const struct job *), const struct job *job, char **text)
{
	size_t len;
	FILE *out = open_memstream(text, &len);

	if (out)
		print(out, job);
	if (!out || fclose(out) || !*text)
		return error_errno(ENOMEM, "cannot put the table together");
	return 0;
}

static const struct member *find_round(const struct member *rounds, double round)
{
	member_for_each(figures, rounds)
		if (member_number(figures, "round") == round)
			return figures;
	return NULL;
}

static void print_runs(FILE *out, const struct job *job)
{
	enum { RUNS, ROUNDS, SIZE, OPS, BYTES, NR_KEYS };
	static const char *const keys[] = { "runs", "round_figures", "size_bytes", "ops", "bytes" };
	const struct member *found[NR_KEYS], *figures = NULL;
	double ops_per_byte, last_round = 0;
	size_t number = 0;

	member_pick(job->result, keys, NR_KEYS, found);
	ops_per_byte = member_value(found[OPS]) / member_value(found[BYTES]);
	member_for_each(run, found[RUNS]) {
		double bytes = member_number(run, "bytes"), time_ns = member_number(run, "time_ns");
		double round_number = fmax(member_number(run, "round"), 1);

		if (round_number != last_round) {
			figures = find_round(found[ROUNDS], round_number);
			last_round = round_number;
			number = 0;
		}
		fputs(job->before, out);
		print_number(out, round_number);
		print_number(out, ++number);
		print_number(out, bytes / member_value(found[SIZE]));
		print_number(out, bytes);
		print_number(out, time_ns);
		print_number(out, round(1e9 * bytes / time_ns));
		print_number(out, round(1e12 * bytes * ops_per_byte / time_ns) / 1000);
		print_number(out, member_number(figures, "p50_ns"));
		print_number(out, member_number(figures, "p99_ns"));
		fprintf(out, "%s\n", job->after);
	}
}

int tidy_print_rows(struct tidy *table, const struct member *document)
{
	FILE *out = table->out;

	member_for_each(result, member_of(document, "results")) {
		struct job job = { document, result, table->file, ++table->nr_results };
		int err = format(print_before, &job, &job.before) ?:
			  format(print_after, &job, &job.after);

		if (!err)
			print_runs(out, &job);
		free(job.before);
		free(job.after);
		if (err)
			return err;
		if (ferror(out))
			break;
	}
	return flush(out);
}
