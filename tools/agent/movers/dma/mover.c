// SPDX-License-Identifier: GPL-2.0
/* The DMA mover's table, and how it sets up the card, the keys and the queues. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>

#include "agent/job/memory.h"
#include "agent/job/task.h"
#include "dma.h"

/* The host gives up after 8 s without progress, and it cannot tell why there is none. */
#define STALL_MS	6000
/* The length of an operation has 32 bits. */
#define MAX_OP_BYTES	(1U << 30)

static int open_agent(struct agent *agent, const struct dpuscope_wire_request *request,
		      struct transport **transport)
{
	const struct dma_descriptor *host = &agent->descriptor.dma;
	static struct dma_agent own;

	own = (struct dma_agent){};
	agent->own = &own;
	agent->device_name = own.card.caps.device;
	*transport = &own.control.transport;
	return dma_card_open(&own.card, DMA_DPU, agent->options.device, host) ?:
	       dma_caps_check(&own.card.caps, DMA_DPU) ?:
	       dma_transport_open(&own.control, &own.card, host, request);
}

static void close_agent(struct agent *agent)
{
	struct dma_agent *own = agent->own;

	dma_transport_close(&own->control);
	dma_card_close(&own->card);
}

static int job_setup(struct job *job)
{
	const struct dma_descriptor *host = &job->agent->descriptor.dma;
	struct dma_agent *own = job->agent->own;
	const struct dma_caps *caps = &own->card.caps;

	if (job->params.op != DPUSCOPE_OP_RMA)
		return error_set(EOPNOTSUPP, "the engine dma has no %s, but only rma",
				 dpuscope_op_names[job->params.op]);
	job_for_each_flow(flow, job)
		if (flow->role != ROLE_INITIATOR)
			return error_set(EOPNOTSUPP, "with the engine dma, only the DPU initiates");
	job->limits = (struct limits) {
		.max_op_bytes = MIN(caps->max_copy_bytes, MAX_OP_BYTES),
		.span_bytes = DPUSCOPE_MAX_SIZE,
		.max_depth = MIN(caps->max_depth, DPUSCOPE_MAX_DEPTH),
	};
	/* A load uses the alias of the measured job, which outlasts it. */
	return job->measured ? 0 : dma_alias_create(&own->buffer, &own->card, host, &host->buffer);
}

/* flow->own is the data's registration, which allows no remote access. */
static int flow_setup(struct job *job, struct flow *flow)
{
	const struct dma_agent *own = job->agent->own;
	unsigned int access = IBV_ACCESS_LOCAL_WRITE;

	if (job->agent->options.relaxed_ordering)
		access |= IBV_ACCESS_RELAXED_ORDERING;
	flow->own = ibv_reg_mr(own->card.pd, flow->region.data, flow->region.size_bytes, access);
	return flow->own ? 0 : memory_pin_error(errno, "register memory (REG_MR)");
}

static int connect_lane(const struct job *job, struct lane *lane)
{
	struct dma_lane *copies = calloc(1, sizeof(*copies));
	struct dma_agent *own = job->agent->own;
	const struct ibv_mr *mr = lane->flow->own;

	if (!copies)
		return error_set(ENOMEM, "no memory for a queue");
	lane->own = copies;
	copies->host = (struct dma_place){ own->buffer.lkey, own->buffer.addr };
	copies->host_bytes = own->buffer.len;
	copies->dpu = (struct dma_place){ mr->lkey, (uintptr_t)mr->addr };
	if (job->params.completion == DPUSCOPE_COMPLETION_IRQ) {
		copies->channel = ibv_create_comp_channel(own->card.verbs);
		if (!copies->channel)
			return error_errno(errno, "cannot create a completion channel");
		lane->event_fd = copies->channel->fd;
		fcntl(lane->event_fd, F_SETFL, O_NONBLOCK);
	}
	return dma_queue_create(&copies->queue, &own->card, lane->depth + lane->ahead,
				copies->channel);
}

static int flow_connect(struct job *job, struct flow *flow)
{
	for (uint32_t queue = 0; queue < job->params.queues; queue++) {
		int ret = task_cancelled() ?: connect_lane(job, &flow->lanes[queue]);

		if (ret)
			return error_prefix(ret, "queue %u of %u", queue + 1, job->params.queues);
	}
	return 0;
}

/*
 * A copy to the host may complete before the host's CPU can see it, and a fenced copy from
 * the host pushes it there. That copy takes the engine's time, so it is not made in a flush,
 * while other lanes may still be timed.
 */
static int lane_end(struct lane *lane)
{
	const struct dma_agent *own = lane->job->agent->own;
	struct dma_lane *copies = lane->own;
	int ret = dma_queue_read_back(&copies->queue, &own->buffer, STALL_MS);

	if (ret)
		error_prefix(ret, "%s queue %u: the read-back after the run",
			     dpuscope_direction_names[lane->flow->direction], lane->queue);
	return ret;
}

/* Destroying a queue stops its copies, so that the alias goes while nothing uses it. */
static void job_teardown(struct job *job)
{
	struct dma_agent *own = job->agent->own;

	for (struct lane *lane = job->lanes; lane < job->lanes + job->nr_lanes; lane++) {
		struct dma_lane *copies = lane->own;

		if (!copies)
			continue;
		dma_queue_destroy(&copies->queue);
		if (copies->channel)
			ibv_destroy_comp_channel(copies->channel);
		free(copies);
		lane->own = NULL;
	}
	if (!job->measured)
		dma_alias_drop(&own->buffer);
	job_for_each_flow(flow, job) {
		if (flow->own)
			ibv_dereg_mr(flow->own);
		flow->own = NULL;
	}
}

const struct mover dma_mover = {
	.stall_ms	= STALL_MS,
	.open		= open_agent,
	.close		= close_agent,
	.job_setup	= job_setup,
	.flow_setup	= flow_setup,
	.flow_connect	= flow_connect,
	.job_teardown	= job_teardown,
	.lane_end	= lane_end,
	.submit		= copies_submit,
	.commit		= copies_commit,
	.reap		= copies_reap,
	.request_event	= copies_request_event,
	.take_event	= copies_take_event,
};
