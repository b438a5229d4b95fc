// SPDX-License-Identifier: GPL-2.0
/*
 * card-agent rdma|dma [NAME=NUMBER]...
 *
 * Makes one run with the agent's own job, workers and mover on the simulated card, and
 * prints its figures as JSON. This file takes the host's part, with no conversation.
 * settings.h gives the names.
 */
#include <err.h>
#include <glob.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/job/workers.h"
#include "agent/movers/dma/dma.h"
#include "agent/movers/rdma/rdma.h"
#include "settings.h"

#define PATIENCE_MS	30000

static struct settings settings;
static struct agent agent = { .input_fd = -1 };
static struct job job = { .agent = &agent };
static struct region host;

static void must(int ret)
{
	if (ret)
		errx(1, "%s", error_text());
}

static void open_rdma(void)
{
	struct dpuscope_wire_request request = message_request(&agent.descriptor);
	struct sockaddr_in *address = (struct sockaddr_in *)&agent.descriptor.host;
	struct transport *transport;

	address->sin_family = AF_INET;
	address->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	agent.mover = &rdma_mover;
	must(rdma_mover.open(&agent, &request, &transport));
	/* The card would look at this idle QP in every poll, and charge the lane for it. */
	rdma_transport_close(&((struct rdma_agent *)agent.own)->control);
}

/* The lanes are connected to themselves, so the host's buffer is in the agent's domain. */
static void put_host_key(void)
{
	const struct rdma_agent *own = agent.own;
	struct ibv_mr *mr = ibv_reg_mr(own->adapter.pd, host.data, host.size_bytes,
				       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ |
				       IBV_ACCESS_REMOTE_WRITE);
	static union message message;

	if (!mr)
		err(1, "cannot register the host's buffer");
	message.keys.direction = cpu_to_le32(job.params.direction);
	message.keys.nr = cpu_to_le32(1);
	message.keys.keys[0].addr = cpu_to_le64((uintptr_t)host.data);
	message.keys.keys[0].rkey = cpu_to_le32(mr->rkey);
	must(keys_put(&job, &message.keys));
}

static void open_dma(void)
{
	static struct dma_export export;
	static struct dma_card card;
	static struct dma_agent own;

	must(dma_card_open(&card, DMA_HOST, NULL, NULL) ?:
	     dma_export_create(&export, &card, host.data, host.size_bytes));
	agent.descriptor.dma.simulated = card.caps.simulated;
	agent.descriptor.dma.sys_image_guid = card.caps.sys_image_guid;
	agent.descriptor.dma.buffer = export.ticket;
	agent.mover = &dma_mover;
	agent.own = &own;
	must(dma_card_open(&own.card, DMA_DPU, NULL, &agent.descriptor.dma));
}

static uint8_t *slot_data(uint64_t slot)
{
	return host.data + dpuscope_layout_data(&job.layout, job.params.direction, slot);
}

static void fill_slots(void)
{
	for (uint64_t slot = 0; slot < job.layout.slots; slot++)
		for (uint64_t i = 0; i < job.layout.size; i++)
			slot_data(slot)[i] = i % 251 + 1;
}

static void compare_slots(const struct flow *flow)
{
	const struct dpuscope_dpu_window *window = &job.dpu_window;

	for (uint64_t slot = 0; slot < job.layout.slots; slot++)
		if (memcmp(slot_data(slot), flow->region.data, job.layout.size))
			errx(1, "slot %ju differs from the DPU's data", slot);
	for (uint64_t slot = 0; slot < window->slots; slot++) {
		bool filled = flow->direction == DPUSCOPE_TO_HOST ||
			      dpuscope_dpu_slot_used(window, slot, job.count, job.params.queues);
		const uint8_t *data = flow->region.data + slot * window->stride;

		if (filled == !!memcmp(data, slot_data(0), job.layout.size))
			errx(1, "the DPU's slot %ju %s the data", slot, filled ? "lacks" : "has");
	}
}

static unsigned int count_awake_threads(void)
{
	unsigned int nr = 0;
	glob_t paths;

	if (glob("/proc/self/task/*/stat", 0, NULL, &paths))
		errx(1, "cannot list the threads");
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		FILE *file = fopen(paths.gl_pathv[i], "r");
		char state;

		if (!file || fscanf(file, "%*d (%*[^)]) %c", &state) != 1)
			err(1, "cannot read %s", paths.gl_pathv[i]);
		nr += state != 'S';
		fclose(file);
	}
	globfree(&paths);
	return nr;
}

/*
 * A worker reads the clock before it first sleeps. If the model's clock ran by then, the run
 * would begin a tick later, and that time is the seed of its random arrivals.
 */
static void await_sleeping_workers(void)
{
	for (int waited_ms = 0; count_awake_threads() > 1; waited_ms++) {
		if (waited_ms == PATIENCE_MS)
			errx(1, "the workers do not go to sleep");
		poll(NULL, 0, 1);
	}
}

static void run(const struct flow *flow)
{
	struct dpuscope_wire_done done = {};
	const struct dpuscope_wire_progress *moved = &done.flow[flow->direction];

	job.count = settings.count;
	job.timing = settings.timed;
	if (settings.tick_ns)
		await_sleeping_workers();
	must(run_arm(&job));
	model_start(&settings);
	poll(&(struct pollfd){ workers_go(job.workers), POLLIN, 0 }, 1, -1);
	must(run_finish(&job, &done));
	print_figures(le64_to_cpu(moved->ops), le64_to_cpu(moved->bytes), flow->time_ns,
		      &flow->latency);
}

int main(int argc, char **argv)
{
	const struct dpuscope_params *params = &job.params;
	bool dma = argc > 1 && !strcmp(argv[1], "dma");
	struct flow *flow;

	if (argc < 2 || (!dma && strcmp(argv[1], "rdma")))
		errx(2, "takes rdma or dma, and then NAME=NUMBER");
	parse_settings(argv + 2, &settings, &job.params);
	flow = &job.flows[params->direction];
	*flow = (struct flow){ .direction = params->direction, .role = ROLE_INITIATOR };
	dpuscope_layout_init(&job.layout, params->size_bytes, params->window_bytes,
			     params->offset_bytes, params->direction, params->pattern);
	must(region_map(&host, job.layout.bytes));
	fill_slots();
	agent.descriptor.size_bytes = host.size_bytes;
	agent.options.no_inline = settings.no_inline;
	if (dma)
		open_dma();
	else
		open_rdma();

	must(job_start(&job));
	job.split.max_op = settings.max_op ?: job.limits.max_op_bytes;
	job.split.dpu_span = job.limits.span_bytes;
	job.depth = params->depth;
	must(job_connect(&job));
	if (!dma)
		put_host_key();
	run(flow);
	if (settings.compare)
		compare_slots(flow);
	job_free(&job);
	return 0;
}
