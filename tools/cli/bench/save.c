// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps --save whole after every job, at a cost that does not grow with the file. While the jobs
 * run, "results" is the last member. A job's results are added at its end, and those from the
 * job's earlier round become spaces. The file is written anew when it is half spaces.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/twin.h"
#include "cli/bench/bench.h"

/* No result's text is shorter than this, and no run's. */
#define LEAST_RESULT_BYTES	1500
#define LEAST_RUN_BYTES		60

struct span {
	uint64_t offset;
	uint64_t len;
};

/**
 * struct bench_save - the file, while jobs run
 * @twin: the file itself. It is closed until the first job has finished
 * @end: where the last result ends
 * @blank_bytes: how much before @end is spaces
 * @in_memory: the file is on a tmpfs
 * @unchecked_bytes: what has been written there since memory was checked
 * @spans: the text of each job of the grid, which is empty if it has none
 */
struct bench_save {
	struct twin twin;
	uint64_t end;
	uint64_t blank_bytes;
	bool in_memory;
	uint64_t unchecked_bytes;
	struct span spans[];
};

static int check_free_space(const char *name, uint64_t bytes, size_t nr_results)
{
	struct file_out out;
	struct rlimit limit;
	struct statvfs fs;
	int err;

	if (!getrlimit(RLIMIT_FSIZE, &limit) && bytes > limit.rlim_cur)
		return error_errno(EFBIG, "%s will take over %s, which ulimit -f forbids", name,
				   units_bytes(bytes).text);
	err = file_out_open(&out, name, 0);
	if (!err && !fstatvfs(out.fd, &fs) && fs.f_blocks && 2 * bytes > fs.f_bfree * fs.f_frsize)
		err = error_set(ENOSPC,
				"cannot write %s: %s: %zu result%s and their copy take over %s, and %s is free",
				name, strerror(ENOSPC), nr_results, nr_results > 1 ? "s" : "",
				units_bytes(2 * bytes).text,
				units_bytes(fs.f_bfree * fs.f_frsize).text);
	/* Only a write shows a quota that is used up. */
	err = err ?: file_out_write(&out, "\n", 1);
	file_out_abort(&out);
	return err;
}

/* A write of nothing fails on a device that is always full, and does no harm to others. */
static int check_device(const char *name)
{
	struct stat st;
	int fd, err = 0;

	if (stat(name, &st) || !S_ISCHR(st.st_mode))
		return 0;
	fd = file_open(name, O_WRONLY | O_NONBLOCK, 0);
	if (fd < 0)
		return fd;
	if (write(fd, "", 0) < 0 && errno == ENOSPC)
		err = error_errno(errno, "cannot write %s", name);
	close(fd);
	return err;
}

int bench_save_begin(struct bench *bench, size_t nr_results)
{
	const struct bench_options *options = &bench->options;
	uint64_t runs = (uint64_t)options->runs * bench_nr_rounds(options);
	uint64_t bytes = nr_results * (LEAST_RESULT_BYTES + runs * LEAST_RUN_BYTES);
	const char *name = options->save;
	bool in_memory;
	int err;

	if (!name)
		return 0;
	if (!file_is_replaced(name))
		return check_device(name);
	twin_clean(name);
	in_memory = file_is_in_memory(name);
	/* A file that is resumed already has the space for one copy of its results. */
	err = check_free_space(name, bench->nr_jobs ? bytes / 2 : bytes, nr_results);
	if (!err && in_memory && bytes >= MEMORY_SMALL_BYTES)
		err = memory_check(2 * bytes, "%s, which is on a tmpfs,", name);
	if (err)
		return err;
	bench->save = calloc(1, sizeof(*bench->save) +
				grid_count(&options->grid) * sizeof(bench->save->spans[0]));
	if (!bench->save)
		return error_errno(ENOMEM, "cannot write %s", name);
	bench->save->in_memory = in_memory;
	return 0;
}

static int check_memory(const struct bench *bench, size_t len)
{
	struct bench_save *save = bench->save;

	save->unchecked_bytes += 2 * len;
	if (!save->in_memory || save->unchecked_bytes < MEMORY_SMALL_BYTES)
		return 0;
	save->unchecked_bytes = 0;
	return memory_check(2 * len + MEMORY_SMALL_BYTES, "the rest of %s, which is on a tmpfs,",
			    bench->options.save);
}

/* Makes the text of the file's start if there is no @job, or else a comma and the job's results. */
static int render(struct bench *bench, const struct bench_job *job, const char *ending,
		  struct twin_change *change)
{
	FILE *out = open_memstream(&change->text, &change->len);
	bool failed = !out;
	struct emit e;

	if (out && job) {
		fputc(',', out);
		emit_begin_items(&e, out);
		bench_report_emit_job(&e, bench, job, 0);
	} else if (out) {
		emit_begin(&e, out, EMIT_JSON);
		bench_report_emit_unfinished(&e, bench);
	}
	if (out) {
		fputs(ending, out);
		failed = e.failed || ferror(out);
		emit_discard(&e);
		failed |= fclose(out);
	}
	return failed ? error_errno(ENOMEM, "cannot write %s", bench->options.save) :
			check_memory(bench, change->len);
}

static int write_part(struct bench *bench, const struct bench_job *job)
{
	struct bench_save *save = bench->save;
	size_t dropped = job && job == bench->jobs;
	struct twin_change part = {};
	int err;

	err = render(bench, job, "", &part) ?:
	      twin_write(&save->twin, part.text + dropped, part.len - dropped);
	free(part.text);
	save->end += part.len - dropped;
	if (job)
		save->spans[job->index] = (struct span){ save->end - (part.len - 1), part.len - 1 };
	return err;
}

static int write_all(struct bench *bench)
{
	struct bench_save *save = bench->save;
	int err;

	twin_close(&save->twin);
	save->end = 0;
	save->blank_bytes = 0;
	err = twin_open(&save->twin, bench->options.save) ?: write_part(bench, NULL);
	for (size_t i = 0; i < bench->nr_jobs && !err; i++)
		err = write_part(bench, &bench->jobs[i]);
	return err ?: twin_write(&save->twin, EMIT_STREAM_END, strlen(EMIT_STREAM_END)) ?:
	       twin_publish(&save->twin);
}

/* The old text goes with the comma after it, which is there once the new text has been added. */
static int write_change(struct bench *bench, const struct bench_job *job)
{
	struct bench_save *save = bench->save;
	struct span *span = &save->spans[job->index];
	struct twin_change change = {
		.offset = save->end,
		.blank_offset = span->offset,
		.blank_len = span->len ? span->len + 1 : 0,
	};
	int err = render(bench, job, EMIT_STREAM_END, &change);

	if (err) {
		free(change.text);
		return err;
	}
	*span = (struct span){ save->end + 1, change.len - 1 - strlen(EMIT_STREAM_END) };
	save->end = span->offset + span->len;
	save->blank_bytes += change.blank_len;
	return twin_change(&save->twin, &change);
}

int bench_save_job(struct bench *bench, const struct bench_job *job)
{
	struct bench_save *save = bench->save;
	int err = -ESTALE;

	if (!save)
		return 0;
	if (save->twin.is_open && 2 * save->blank_bytes < save->end)
		err = write_change(bench, job);
	return err == -ESTALE ? write_all(bench) : err;
}

void bench_save_end(struct bench *bench)
{
	if (bench->save)
		twin_close(&bench->save->twin);
	free(bench->save);
	bench->save = NULL;
}
