// SPDX-License-Identifier: GPL-2.0
/* Names the disk that bench uses, and the bytes of it that are overwritten. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "cli/bench/bench.h"
#include "cli/progress.h"

struct disk_text {
	char text[BENCH_DISK_TEXT_LEN];
};

static struct disk_text describe_disk(const struct bench *bench, const struct dpuscope_setup *setup)
{
	struct disk_text disk;

	snprintf(disk.text, sizeof(disk.text),
		 "%s, serial number %s, namespace %u, blocks of %u bytes", bench->info.via,
		 setup->disk.serial[0] ? setup->disk.serial : "unknown", setup->params.namespace,
		 setup->disk.block_bytes);
	return disk;
}

static struct disk_text describe_bytes(uint64_t first, uint64_t bytes)
{
	struct disk_text range;

	snprintf(range.text, sizeof(range.text), "bytes %" PRIu64 " to %" PRIu64, first,
		 first + bytes - 1);
	return range;
}

static struct disk_text describe_writes(const struct dpuscope_setup *setup, uint64_t bytes)
{
	return describe_bytes(setup->flow[DPUSCOPE_TO_DPU].disk_offset, bytes);
}

/* Returns the size of the job's load if that writes to a disk, and else 0. */
static uint64_t load_writes(const struct bench_job *job)
{
	const struct bench_load_spec *load = job->request.load;
	bool writes = load && load->params.direction == DPUSCOPE_TO_DPU;

	return writes && job->setup.disk.block_bytes ? load->params.size_bytes : 0;
}

/* A load's blocks follow those of its job, so they move with the job's size. */
static void announce_load(const struct bench *bench, const struct bench_job *job)
{
	if (!load_writes(job) ||
	    (job > bench->jobs && job[-1].load.disk_offset == job->load.disk_offset))
		return;
	progress_note("the load is overwriting %s of %s: %s",
		      describe_bytes(job->load.disk_offset, load_writes(job)).text,
		      bench->info.bdf.text, describe_disk(bench, &job->setup).text);
}

static void show_load(struct emit *e, const struct bench *bench)
{
	uint64_t first = UINT64_MAX, end = 0;

	for (const struct bench_job *job = bench->jobs; job < bench->jobs + bench->nr_jobs; job++) {
		if (!load_writes(job))
			continue;
		first = MIN(first, job->load.disk_offset);
		end = MAX(end, job->load.disk_offset + load_writes(job));
	}
	if (end)
		emit_shown(e, "overwritten", "within %s, by the load",
			   describe_bytes(first, end - first).text);
}

/* Every size starts at the same block, so the longest one that is allowed covers the others. */
static uint64_t longest_write(const struct bench_options *options, uint32_t block_bytes)
{
	const struct list *sizes = grid_sizes(&options->grid);
	uint64_t longest = 0;

	/* A command that chooses its sizes as it goes may use all the blocks. */
	if (!sizes->nr)
		return options->params.write_blocks * block_bytes;
	for (size_t i = 0; i < sizes->nr; i++) {
		uint64_t bytes = sizes->values[i].number;

		if (!(bytes % block_bytes) && bytes / block_bytes <= options->params.write_blocks)
			longest = MAX(longest, bytes);
	}
	return longest;
}

void bench_disk_announce(struct bench *bench, const struct bench_job *job)
{
	const struct dpuscope_setup *setup = &job->setup;
	struct disk_text disk = describe_disk(bench, setup), range;
	uint32_t block_bytes = setup->disk.block_bytes;

	announce_load(bench, job);
	if (!bench->engine->is_disk || !bench_job_has(job, DPUSCOPE_TO_DPU))
		return;
	/* Each job looks for the namespace anew, and a DPU may have replaced it. */
	if (!strcmp(disk.text, bench->announced_disk))
		return;
	snprintf(bench->announced_disk, sizeof(bench->announced_disk), "%s", disk.text);
	if (!block_bytes) {
		progress_note("overwriting %s: the loaded module is too old to name the namespace",
			      bench->info.bdf.text);
		return;
	}
	range = describe_writes(setup, MAX(longest_write(&bench->options, block_bytes),
					   setup->params.size_bytes));
	progress_note("overwriting %s of %s: %s", range.text, bench->info.bdf.text, disk.text);
}

void bench_disk_show(struct emit *e, const struct bench *bench)
{
	const struct bench_job *last = bench_last_job(bench), *longest = NULL;

	if (!last->setup.disk.block_bytes)
		return;
	emit_shown(e, "disk", "%s", describe_disk(bench, &last->setup).text);
	for (const struct bench_job *job = bench->jobs; job <= last; job++)
		if (bench_job_has(job, DPUSCOPE_TO_DPU) &&
		    (!longest || job->setup.params.size_bytes > longest->setup.params.size_bytes))
			longest = job;
	if (longest)
		emit_shown(e, "overwritten", "%s",
			   describe_writes(&longest->setup, longest->setup.params.size_bytes).text);
	show_load(e, bench);
}

void bench_disk_emit(struct emit *e, const struct bench *bench, const struct bench_job *job,
		     unsigned int direction)
{
	const struct dpuscope_setup *setup = &job->setup;
	uint64_t first = setup->flow[direction].disk_offset;

	if (!setup->disk.block_bytes) {
		emit_null(e, "disk", NULL);
		return;
	}
	emit_object(e, "disk");
	emit_string(e, "model", NULL, bench->info.via);
	emit_string(e, "serial", NULL, setup->disk.serial);
	emit_u64(e, "namespace", NULL, setup->params.namespace);
	emit_u64(e, "block_bytes", NULL, setup->disk.block_bytes);
	emit_u64(e, "first_byte", NULL, first);
	emit_u64(e, "last_byte", NULL, first + setup->params.size_bytes - 1);
	emit_close(e);
}
