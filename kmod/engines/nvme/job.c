// SPDX-License-Identifier: GPL-2.0
/* Sets up and tears down an NVMe job: its blocks, queues, PRP lists and interrupts. */
#include <linux/interrupt.h>
#include <linux/ktime.h>
#include <linux/pci.h>
#include <linux/slab.h>

#include "core/memory.h"
#include "job.h"

#define SCRATCH_BYTES		SZ_2M
/* Commands in flight get this long to finish. After that, the controller is reset. */
#define DRAIN_TIMEOUT_MS	1000
#define DELETE_TIMEOUT_MS	5000

static int fail_with(struct dnvme_job *nj, int code, const struct dpuscope_error *err)
{
	return dpuscope_job_fail(nj->core, code, "%s", err->text);
}

static u32 count_flows(const struct dpuscope_job *job)
{
	return job->params.direction == DPUSCOPE_BOTH ? 2 : 1;
}

static int check_params(struct dnvme_job *nj)
{
	const struct dpuscope_job *job = nj->core;
	const struct dpuscope_params *p = &job->params;

	if (p->offset_bytes % 4)
		return dnvme_job_fail(nj, -EINVAL,
				      "NVMe needs host addresses that are multiples of 4, so the offset cannot be %llu",
				      p->offset_bytes);
	if (dpuscope_job_has(job, DPUSCOPE_TO_DPU) && !p->write_blocks)
		return dnvme_job_fail(nj, -EPERM,
				      "to-dpu is an NVMe Write, and destroys data; name the blocks that may be lost with --allow-write FIRST:COUNT");
	return 0;
}

/* A load's blocks and queues follow those of the measured job. */
static const struct dnvme_job *measured_by(const struct dnvme_job *nj)
{
	return nj->core->measured ? nj->core->measured->priv : NULL;
}

static u64 first_free_block(const struct dnvme_job *nj)
{
	const struct dnvme_job *measured = measured_by(nj);

	if (!measured)
		return nj->core->params.first_block;
	return measured->first_block[DPUSCOPE_TO_HOST] +
	       (measured->core->params.size_bytes >> measured->ns.block_shift);
}

static bool fits(const struct dnvme_namespace *ns, u64 first, u64 blocks)
{
	return first < ns->blocks && blocks <= ns->blocks - first;
}

static int allow_writes(struct dnvme_job *nj, u64 blocks)
{
	const struct dpuscope_params *p = &nj->core->params;
	const struct dnvme_namespace *ns = &nj->ns;
	u64 first = nj->first_block[DPUSCOPE_TO_DPU];

	/* A range past the end suggests that the user means another device or block size. */
	if (!fits(ns, p->first_block, p->write_blocks))
		return dnvme_job_fail(nj, -EINVAL,
				      "the allowed range %llu:%llu goes past namespace %u, which has %llu blocks of %u bytes",
				      p->first_block, p->write_blocks, ns->id, ns->blocks,
				      1U << ns->block_shift);
	if (measured_by(nj) &&
	    (first < p->first_block || first - p->first_block + blocks > p->write_blocks))
		return dnvme_job_fail(nj, -EDOM,
				      "it writes the blocks %llu:%llu, which follow those of the measured job, but the allowed range is %llu:%llu",
				      first, blocks, p->first_block, p->write_blocks);
	if (blocks > p->write_blocks)
		return dnvme_job_fail(nj, -EDOM,
				      "%llu bytes are %llu blocks, but the allowed range has only %llu blocks of %u bytes",
				      p->size_bytes, blocks, p->write_blocks,
				      1U << ns->block_shift);
	nj->writable_blocks = blocks;
	return 0;
}

/* With both directions, the Reads come from just after the blocks that are written. */
static int place_blocks(struct dnvme_job *nj)
{
	const struct dpuscope_params *p = &nj->core->params;
	const struct dnvme_namespace *ns = &nj->ns;
	u64 blocks = p->size_bytes >> ns->block_shift, first = first_free_block(nj);
	u32 flows = count_flows(nj->core);

	if (blocks << ns->block_shift != p->size_bytes)
		return dnvme_job_fail(nj, -EDOM,
				      "%llu bytes is not a multiple of the namespace's block size, %u bytes",
				      p->size_bytes, 1U << ns->block_shift);
	if (!fits(ns, first, flows * blocks))
		return dnvme_job_fail(nj, -EDOM,
				      "%s%llu bytes from block %llu go past namespace %u, which has %llu bytes (%llu blocks)",
				      flows > 1 ? "two ranges of " : "", p->size_bytes, first,
				      ns->id, ns->blocks << ns->block_shift, ns->blocks);
	nj->first_block[DPUSCOPE_TO_DPU] = first;
	nj->first_block[DPUSCOPE_TO_HOST] = first + (flows - 1) * blocks;
	return dpuscope_job_has(nj->core, DPUSCOPE_TO_DPU) ? allow_writes(nj, blocks) : 0;
}

/* The admin queue's vector is shared only if there is no other. */
static u32 count_io_vectors(const struct dnvme_function *fn)
{
	return fn->nr_vectors - (fn->nr_vectors > 1);
}

static int grant_queues(struct dnvme_job *nj)
{
	struct dpuscope_params *p = &nj->core->params;
	u32 flows = count_flows(nj->core), most = nj->fn->ctrl.max_queues;
	u32 taken = measured_by(nj) ? measured_by(nj)->nr_lanes : 0;

	if (most < flows)
		return dnvme_job_fail(nj, -EOPNOTSUPP,
				      "the controller has one I/O queue, and each direction needs its own");
	if (p->completion == DPUSCOPE_COMPLETION_IRQ)
		most = min(most, count_io_vectors(nj->fn));
	if (most < flows)
		return dnvme_job_fail(nj, -EOPNOTSUPP,
				      "the function has too few MSI-X vectors (%u); use --completion poll",
				      nj->fn->nr_vectors);
	if (most <= taken)
		return dnvme_job_fail(nj, -EOPNOTSUPP,
				      "the measured job has all of the %u queues that it could use; lower --queues",
				      most);
	nj->first_queue = taken + 1;
	p->queues = min(p->queues, (most - taken) / flows);
	p->depth = min(p->depth, nj->fn->ctrl.max_depth);
	nj->nr_lanes = p->queues * flows;
	return 0;
}

static void describe(struct dnvme_job *nj)
{
	struct dpuscope_job *job = nj->core;
	u32 block_bytes = 1U << nj->ns.block_shift, direction;
	u32 max_op = nj->fn->ctrl.max_op_bytes;

	/* An operation that starts inside a page touches one more page. */
	if (job->params.offset_bytes % DNVME_PAGE_BYTES)
		max_op = min(max_op, (DNVME_MAX_OP_PAGES - 1) * DNVME_PAGE_BYTES);
	job->split.max_op = round_down(max_op, block_bytes);
	job->grain = max_t(u64, block_bytes, DPUSCOPE_PLAN_ALIGN);
	job->always_signals = true;
	job->steers_interrupts = job->params.completion == DPUSCOPE_COMPLETION_IRQ;
	job->params.namespace = nj->ns.id;
	job->disk.block_bytes = block_bytes;
	strscpy(job->disk.serial, nj->fn->ctrl.serial, sizeof(job->disk.serial));
	dpuscope_for_each_flow(direction, job) {
		struct dpuscope_flow_setup *info = &job->flow[direction].info;

		info->disk_offset = nj->first_block[direction] << nj->ns.block_shift;
		strscpy(info->check, direction == DPUSCOPE_TO_HOST ? "earlier-pass" : "read-back",
			sizeof(info->check));
	}
}

static u64 longest_op(const struct dpuscope_job *job)
{
	return min(job->params.size_bytes, job->split.max_op);
}

static u64 scratch_bytes(const struct dpuscope_job *job)
{
	return min_t(u64, longest_op(job), SCRATCH_BYTES);
}

static u64 memory_bytes(const struct dnvme_job *nj)
{
	const struct dpuscope_job *job = nj->core;
	u32 entries = dnvme_controller_entries(&nj->fn->ctrl, job->params.depth);
	u64 scratch = scratch_bytes(job);

	return nj->nr_lanes * (sizeof(*nj->lanes) + dnvme_queue_memory_bytes(entries)) +
	       dnvme_prp_memory_bytes(job->layout.bytes, longest_op(job)) +
	       dpuscope_buffer_memory_bytes(scratch) + dnvme_prp_memory_bytes(scratch, scratch);
}

static int build_lists(struct dnvme_job *nj)
{
	struct dpuscope_job *job = nj->core;
	u64 start_ns = ktime_get_ns();

	if (dnvme_prp_build(&nj->prp, nj->fn->ctrl.dev, job->buffer, job->layout.bytes,
			    longest_op(job)))
		return dnvme_job_fail(nj, -ENOMEM, "no memory for the PRP lists of %llu bytes",
				      job->layout.bytes);
	job->register_ns = ktime_get_ns() - start_ns;
	return 0;
}

static int create_scratch(struct dnvme_job *nj)
{
	struct device *dev = nj->fn->ctrl.dev;
	struct dpuscope_job *job = nj->core;
	u64 bytes = scratch_bytes(job);
	struct dpuscope_buffer *scratch;
	struct dpuscope_error err;

	if (!job->checking)
		return 0;
	scratch = dpuscope_buffer_create(dev, bytes, dev_to_node(dev), false, &err);
	if (IS_ERR(scratch))
		return dnvme_job_fail(nj, PTR_ERR(scratch), "no scratch buffer for checking: %s",
				      err.text);
	nj->scratch = scratch;
	if (dnvme_prp_build(&nj->scratch_prp, dev, scratch, bytes, bytes))
		return dnvme_job_fail(nj, -ENOMEM, "no memory for the scratch buffer's PRP lists");
	return 0;
}

static int vector_of(const struct dnvme_lane *nl)
{
	if (nl->job->core->params.completion != DPUSCOPE_COMPLETION_IRQ)
		return DNVME_POLLED;
	return nl->queue.id % nl->job->fn->nr_vectors;
}

static int create_queues(struct dnvme_job *nj)
{
	struct dnvme_controller *ctrl = &nj->fn->ctrl;
	u32 i, depth = nj->core->params.depth;
	struct dpuscope_error err;
	int ret;

	nj->lanes = dpuscope_memory_alloc(nj->nr_lanes, sizeof(*nj->lanes), dev_to_node(ctrl->dev));
	if (!nj->lanes)
		return dnvme_job_fail(nj, -ENOMEM, "no memory for %u queues", nj->nr_lanes);
	for (i = 0; i < nj->nr_lanes; i++) {
		struct dnvme_lane *nl = &nj->lanes[i];

		nl->job = nj;
		if (dnvme_controller_alloc_queue(ctrl, &nl->queue, nj->first_queue + i, depth))
			return dnvme_job_fail(nj, -ENOMEM,
					      "no contiguous memory for a queue of depth %u; try a lower one",
					      depth);
		nl->created = true;
		ret = dnvme_admin_create_queue(ctrl, &nl->queue, vector_of(nl), &err);
		if (ret) {
			nl->queue.broken = true;
			return fail_with(nj, ret, &err);
		}
	}
	return 0;
}

int dnvme_job_setup(struct dpuscope_job *job)
{
	struct dnvme_function *fn = job->dev->attachment.priv;
	struct dnvme_job *nj = kzalloc_node(sizeof(*nj), GFP_KERNEL, dev_to_node(fn->ctrl.dev));
	struct dpuscope_error err;
	int ret;

	if (!nj)
		return dpuscope_job_fail(job, -ENOMEM, "%s: out of memory", pci_name(fn->pdev));
	nj->core = job;
	nj->fn = fn;
	job->priv = nj;
	ret = check_params(nj);
	if (ret)
		return ret;

	/* Starting the function again would take the measured job's queues away. */
	ret = job->measured ? 0 : dnvme_function_start(fn, &err);
	/* A DPU may attach or replace a namespace at any time, so each job looks it up again. */
	ret = ret ?:
	      dnvme_admin_find_namespace(&fn->ctrl, job->params.namespace,
					 dpuscope_job_has(job, DPUSCOPE_TO_DPU), &nj->ns, &err);
	if (ret)
		return fail_with(nj, ret, &err);
	ret = place_blocks(nj) ?: grant_queues(nj);
	if (ret)
		return ret;
	describe(nj);
	job->engine_bytes = memory_bytes(nj);
	return 0;
}

static irqreturn_t lane_interrupt(int irq, void *data)
{
	struct dnvme_lane *nl = data;

	dpuscope_lane_wake(nl->lane);
	return IRQ_HANDLED;
}

static int request_interrupt(struct dnvme_lane *nl)
{
	int irq = pci_irq_vector(nl->job->fn->pdev, vector_of(nl));
	int ret = request_irq(irq, lane_interrupt, 0, KBUILD_MODNAME, nl);

	if (ret)
		return dnvme_job_fail(nl->job, ret,
				      "queue %u cannot have an interrupt (%pe); use fewer queues, or --completion poll",
				      nl->queue.id, ERR_PTR(ret));
	nl->irq = irq;
	/* Waking a thread on another CPU would add an IPI to every latency. */
	irq_set_affinity_hint(irq, dpuscope_lane_cpus(nl->lane));
	return 0;
}

static void release_interrupts(const struct dnvme_job *nj)
{
	struct dnvme_lane *nl;

	for (nl = nj->lanes; nl < nj->lanes + nj->nr_lanes; nl++) {
		if (!nl->irq)
			continue;
		irq_set_affinity_hint(nl->irq, NULL);
		free_irq(nl->irq, nl);
		nl->irq = 0;
	}
}

int dnvme_lanes_setup(struct dpuscope_job *job)
{
	struct dnvme_job *nj = job->priv;
	struct dpuscope_lane *lane;
	struct dnvme_lane *nl;
	int ret;

	ret = create_scratch(nj) ?: build_lists(nj) ?: create_queues(nj);
	if (ret)
		return ret;
	nl = nj->lanes;
	dpuscope_for_each_lane(lane, job) {
		lane->priv = nl;
		nl->lane = lane;
		nl->first_block = nj->first_block[lane->direction];
		nl->opcode = lane->direction == DPUSCOPE_TO_HOST ? DNVME_READ : DNVME_WRITE;
		if (vector_of(nl) != DNVME_POLLED && request_interrupt(nl))
			return dpuscope_job_error(job);
		nl++;
	}
	return 0;
}

static bool drain(struct dnvme_lane *nl, u64 since_ns)
{
	struct dnvme_outcome out;

	while (nl->queue.in_flight && !nl->queue.broken)
		if (dnvme_controller_poll(&nl->job->fn->ctrl, &nl->queue, since_ns,
					  DRAIN_TIMEOUT_MS, &out) < 0)
			return false;
	return !nl->queue.broken;
}

/* Returns false if a queue could not be deleted, so that the controller needs a reset. */
static bool delete_queues(struct dnvme_job *nj)
{
	struct dnvme_controller *ctrl = &nj->fn->ctrl;
	u64 since_ns = ktime_get_ns();
	struct dpuscope_error err;
	bool deleted = true;
	u32 i;

	ctrl->admin_timeout_ms = DELETE_TIMEOUT_MS;
	for (i = 0; deleted && i < nj->nr_lanes && nj->lanes[i].created; i++)
		deleted = drain(&nj->lanes[i], since_ns) &&
			  !dnvme_admin_delete_queue(ctrl, &nj->lanes[i].queue, &err);
	ctrl->admin_timeout_ms = DNVME_ADMIN_TIMEOUT_MS;
	return deleted;
}

static void free_dma_memory(struct dnvme_job *nj)
{
	u32 i;

	for (i = 0; nj->lanes && i < nj->nr_lanes; i++)
		dnvme_queue_free(&nj->lanes[i].queue, nj->fn->ctrl.dev);
	dnvme_prp_free(&nj->prp);
	dnvme_prp_free(&nj->scratch_prp);
	if (nj->scratch)
		dpuscope_buffer_destroy(nj->scratch);
}

bool dnvme_job_teardown(struct dpuscope_job *job)
{
	struct dnvme_job *nj = job->priv;
	bool stopped = true;

	if (!nj)
		return true;
	if (nj->lanes) {
		release_interrupts(nj);
		/* Stopping the function frees every vector, so none may have a handler. */
		if (measured_by(nj))
			release_interrupts(measured_by(nj));
		/* Tearing down the load may have stopped the function, with all its queues. */
		stopped = !nj->fn->started || delete_queues(nj) || dnvme_function_stop(nj->fn);
	}
	if (stopped)
		free_dma_memory(nj);
	else if (nj->scratch)
		dpuscope_buffer_abandon(nj->scratch);
	kvfree(nj->lanes);
	kfree(nj);
	job->priv = NULL;
	return stopped;
}
