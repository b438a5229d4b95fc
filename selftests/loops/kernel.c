// SPDX-License-Identifier: GPL-2.0
/*
 * card-kernel [NAME=NUMBER]...
 *
 * Makes one run that the host initiates, with the kernel's own loop and RDMA lane on
 * driver.c, and prints its figures as JSON. This file stands in for the job's set-up and
 * its worker. settings.h gives the names.
 */
#include <err.h>

#include "core/internal.h"
#include "engines/rdma/queue.h"
#include "settings.h"

/* One key covers the whole of either side. */
#define SPAN_SHIFT	63
#define MAX_OP_BYTES	SZ_1G

static const struct dpuscope_engine engine = {
	.lane_begin = dpuscope_rdma_lane_begin,
	.submit = dpuscope_rdma_lane_submit,
	.commit = dpuscope_rdma_lane_commit,
	.reap = dpuscope_rdma_lane_reap,
	.flush = dpuscope_rdma_lane_flush,
};

static struct dpuscope_device device = { .engine = &engine };
static struct dpuscope_lane lane = { .role = DPUSCOPE_ROLE_INITIATOR };
static struct dpuscope_buffer buffer;
static struct dpuscope_job job = {
	.dev = &device, .buffer = &buffer, .lanes = &lane, .nr_lanes = 1,
};

static struct dpuscope_flow_figures accounted;

void *dpuscope_memory_alloc(size_t n, size_t size, int node)
{
	return calloc(n, size);
}

int dpuscope_job_fail(struct dpuscope_job *failed, int code, const char *fmt, ...)
{
	errx(1, "the job failed with %d: %s", code, fmt);
}

void dpuscope_job_account(struct dpuscope_job *moved, u32 direction, u64 bytes, u64 ops, u64 errors)
{
	accounted.bytes += bytes;
	accounted.ops += ops;
}

static void connect_lane(void)
{
	static struct ib_mr mr, *mrs[] = { &mr };
	static struct dpuscope_rdma_key key;
	static struct dpuscope_rdma_route route = {
		.region.mrs = mrs, .keys = &key, .host_shift = SPAN_SHIFT, .dpu_shift = SPAN_SHIFT,
	};
	static struct dpuscope_rdma_queue queue = {
		.lane = &lane, .route = &route, .phase = DPUSCOPE_RDMA_RUNNING,
	};

	lane.job = &job;
	lane.priv = &queue;
	lane.direction = job.params.direction;
	lane.depth = job.params.depth;
	route.opcode = lane.direction == DPUSCOPE_TO_DPU ? IB_WR_RDMA_WRITE : IB_WR_RDMA_READ;
	queue.sq.size = dpuscope_rdma_shape_lane(lane.role, lane.depth, 0).sends;
	driver_open(queue.sq.size);
	if (dpuscope_rdma_lane_expect_notice(&queue) || dpuscope_loop_create(&lane))
		errx(1, "cannot make the lane");
}

static void run_paced(void)
{
	struct dpuscope_wait wait = DPUSCOPE_WAIT_INIT;

	while (dpuscope_loop_step_paced(&lane, &wait) != DPUSCOPE_STEP_DONE)
		;
}

int main(int argc, char **argv)
{
	const struct dpuscope_params *params = &job.params;
	const struct dpuscope_flow_figures *figures;
	struct settings settings;

	parse_settings(argv + 1, &settings, &job.params);
	if (params->queues > 1)
		errx(2, "there is only one queue");
	dpuscope_layout_init(&job.layout, params->size_bytes, params->window_bytes,
			     params->offset_bytes, params->direction, params->pattern);
	job.dpu_window = dpuscope_dpu_window_of(params, 0);
	job.split.max_op = settings.max_op ?: MAX_OP_BYTES;
	job.run.count = settings.count;
	job.timing = settings.timed;
	connect_lane();

	dpuscope_loop_begin(&lane);
	model_start(&settings);
	if (params->rate)
		run_paced();
	while (dpuscope_loop_step(&lane) != DPUSCOPE_STEP_DONE)
		;
	dpuscope_loop_collect(&job, lane.direction);
	figures = &job.run.flow[lane.direction];
	if (figures->bytes != accounted.bytes || figures->ops != accounted.ops)
		errx(1, "the device's totals differ from the run's");
	print_figures(figures->ops, figures->bytes, figures->time_ns,
		      &job.flow[lane.direction].run_latency);
	driver_close();
	return 0;
}
