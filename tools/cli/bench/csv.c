// SPDX-License-Identifier: GPL-2.0
/* "bench --csv": makes the table from the JSON, as "report --csv" does, but one job at a time. */
#include <stdlib.h>

#include "base/error.h"
#include "cli/bench/bench.h"
#include "results/tidy.h"

/* Gives a document with what the table needs of @job. The caller frees *@json. */
static int write_job(const struct bench *bench, const struct bench_job *job, char **json)
{
	size_t len;
	FILE *out = open_memstream(json, &len);
	struct emit e;
	int err;

	if (!out)
		return error_errno(ENOMEM, "cannot put the table together");
	emit_begin(&e, out, EMIT_JSON_LINE);
	emit_string(&e, "device", NULL, bench->info.bdf.text);
	emit_string(&e, "tag", NULL, bench->options.tag);
	emit_array(&e, "results");
	bench_report_emit_job(&e, bench, job, 0);
	err = emit_end(&e);
	if ((fclose(out) || !*json) && !err)
		return error_errno(ENOMEM, "cannot put the table together");
	return err;
}

int bench_csv_print(const struct bench *bench)
{
	struct tidy table = { .out = stdout };
	struct emit e;
	int err;

	emit_begin(&e, stderr, EMIT_TEXT);
	bench_skips_emit(&e, bench);
	emit_end(&e);
	err = tidy_print_header(&table);
	for (size_t i = 0; i < bench->nr_jobs && !err; i++) {
		const struct member *document;
		char *json = NULL;

		err = write_job(bench, &bench->jobs[i], &json) ?:
		      member_parse(&json, "the results", &document) ?:
		      tidy_print_rows(&table, document);
		free(json);
	}
	return err;
}
