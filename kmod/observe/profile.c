// SPDX-License-Identifier: GPL-2.0
/*
 * Counts operations by size. The host never sees the operations that a DPU initiates, but both
 * sides cut a run by the same plan. The sizes are therefore computed after the run, untimed.
 */
#include <linux/sched.h>

#include "watch.h"

#define NR_APIS	(DPUSCOPE_NR_ENGINE_APIS + DPUSCOPE_NR_MAP_DIRECTIONS)

const char *const dpuscope_bucket_names[DPUSCOPE_NR_BUCKETS] = {
	"0_64", "64_512", "512_1K", "1K_4K", "4K_64K", "64K_256K", "256K_1M", "1M_4M", "4M_UP",
};

static u32 api_of(const struct dpuscope_job *job, u32 direction)
{
	bool by_host = job->flow[direction].info.initiator == DPUSCOPE_INITIATOR_HOST;

	return (job->params.op * 2 + by_host) * DPUSCOPE_NR_DIRECTIONS + direction;
}

static void name_engine_api(struct dpuscope_profile_row *row, u32 api)
{
	u32 direction = api % DPUSCOPE_NR_DIRECTIONS, op = api / DPUSCOPE_NR_DIRECTIONS / 2;
	bool by_host = api / DPUSCOPE_NR_DIRECTIONS % 2;

	row->source = "engine";
	if (op == DPUSCOPE_OP_SEND)
		row->group = "send";
	else
		row->group = by_host == (direction == DPUSCOPE_TO_HOST) ? "read" : "write";
	snprintf(row->api, sizeof(row->api), "%s:%s:%s", by_host ? "host" : "dpu",
		 dpuscope_op_names[op], dpuscope_direction_names[direction]);
}

/* Counts the plan's operations into @buckets. Returns false if the run had another number. */
static bool replay(const struct dpuscope_job *job, u32 direction, struct dpuscope_tally *buckets)
{
	u64 ops = job->run.flow[direction].ops;
	struct dpuscope_cursor cursor;
	struct dpuscope_tally *bucket;
	struct dpuscope_step step;
	u32 queue;

	for (queue = 0; queue < job->params.queues; queue++) {
		dpuscope_cursor_init(&cursor, &job->layout, &job->split, direction, job->run.count,
				     queue, job->params.queues, job->grain);
		while (cursor.left) {
			if (!ops--)
				return false;
			dpuscope_cursor_peek(&cursor, &step);
			dpuscope_cursor_take(&cursor, &step);
			bucket = &buckets[dpuscope_bucket_of(step.len)];
			bucket->count++;
			bucket->bytes += step.len;
			if (ops % SZ_64K == 0)
				cond_resched();
		}
	}
	return !ops;
}

void dpuscope_profile_add_run(struct dpuscope_profile *profile, const struct dpuscope_job *job,
			      u32 direction)
{
	const struct dpuscope_flow_figures *result = &job->run.flow[direction];
	struct dpuscope_cell *cells = profile->cells[api_of(job, direction)];
	struct dpuscope_tally buckets[DPUSCOPE_NR_BUCKETS] = {};
	u64 size = job->params.size_bytes;
	u32 i, mean;

	mean = dpuscope_bucket_of(result->ops ? DIV_ROUND_UP(result->bytes, result->ops) :
						min(size, job->split.max_op));
	/* Use the mean size if no transfer was split, or if the run did not follow the plan. */
	if (result->bytes == result->ops * size || result->bytes != job->run.count * size ||
	    !replay(job, direction, buckets)) {
		memset(buckets, 0, sizeof(buckets));
		buckets[mean] = (struct dpuscope_tally){ result->ops, result->bytes };
	}

	mutex_lock(&profile->cells_lock);
	for (i = 0; i < DPUSCOPE_NR_BUCKETS; i++) {
		cells[i].done.count += buckets[i].count;
		cells[i].done.bytes += buckets[i].bytes;
	}
	cells[mean].errors += result->errors;
	mutex_unlock(&profile->cells_lock);
}

void dpuscope_profile_reset(struct dpuscope_device *dev)
{
	struct dpuscope_profile *profile = &dev->watch->profile;
	u32 direction;

	mutex_lock(&profile->cells_lock);
	memset(profile->cells, 0, sizeof(profile->cells));
	for (direction = 0; direction < DPUSCOPE_NR_MAP_DIRECTIONS; direction++)
		dpuscope_observer_sum(dev->watch->observer.counts->buckets[direction],
				      DPUSCOPE_NR_BUCKETS, profile->mapped_before[direction]);
	mutex_unlock(&profile->cells_lock);
}

static void fill_row(struct dpuscope_watch *watch, u32 api, struct dpuscope_profile_row *row)
{
	u32 direction = api - DPUSCOPE_NR_ENGINE_APIS;
	const struct dpuscope_tally *before;

	if (api < DPUSCOPE_NR_ENGINE_APIS) {
		name_engine_api(row, api);
		row->cell = watch->profile.cells[api][row->bucket];
		return;
	}
	row->source = "observer";
	row->group = "dma map";
	snprintf(row->api, sizeof(row->api), "map:%s", dpuscope_direction_names[direction]);
	dpuscope_observer_sum(&watch->observer.counts->buckets[direction][row->bucket], 1,
			      &row->cell.done);
	before = &watch->profile.mapped_before[direction][row->bucket];
	row->cell.done.count -= before->count;
	row->cell.done.bytes -= before->bytes;
}

int dpuscope_profile_walk(struct dpuscope_device *dev, long *position,
			  int (*visit)(const struct dpuscope_profile_row *row, void *arg),
			  void *arg)
{
	struct dpuscope_profile_row row;
	int ret = 0;

	mutex_lock(&dev->watch->profile.cells_lock);
	while (!ret && *position < NR_APIS * DPUSCOPE_NR_BUCKETS) {
		row = (struct dpuscope_profile_row){ .bucket = *position % DPUSCOPE_NR_BUCKETS };
		fill_row(dev->watch, *position / DPUSCOPE_NR_BUCKETS, &row);
		if (row.cell.done.count || row.cell.errors)
			ret = visit(&row, arg);
		*position += !ret;
	}
	mutex_unlock(&dev->watch->profile.cells_lock);
	return ret;
}
