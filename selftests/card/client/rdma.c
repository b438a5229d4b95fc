// SPDX-License-Identifier: GPL-2.0
/* One RDMA request from the DPU's function to the host's, and what becomes of it. */
#include "client.h"

#define LENGTH		4096
#define INLINE_LEN	200
#define DEPTH		4
#define WAIT_MS		10000
#define QUIET_MS	100
#define IMMEDIATE	0x12345678
#define ALL_ACCESS	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)

struct end {
	struct device device;
	struct queue queue;
	struct region region;
};

static char **words;

static bool has(const char *word)
{
	for (char **each = words; *each; each++)
		if (!strcmp(*each, word))
			return true;
	return false;
}

static void end_open(struct end *end, const char *address, int access)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.cap = { DEPTH, DEPTH, 2, 2, INLINE_LEN },
	};

	device_open(&end->device, address);
	end->region = region_new(&end->device, LENGTH, access);
	end->queue.cq = ibv_create_cq(end->device.verbs, 4 * DEPTH, NULL, NULL, 0);
	must(end->queue.cq, "ibv_create_cq");
	attr.send_cq = end->queue.cq;
	attr.recv_cq = end->queue.cq;
	end->queue.qp = ibv_create_qp(end->device.pd, &attr);
	must(end->queue.qp, "ibv_create_qp");
}

static void end_connect(struct end *end, const struct end *peer)
{
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		struct ibv_qp_attr attr;
		int mask = queue_attributes(&end->queue, state, &attr);

		attr.dest_qp_num = peer->queue.qp->qp_num;
		attr.qp_access_flags = has("closed-qp") ? 0 : ALL_ACCESS;
		attr.rnr_retry = has("impatient") ? 0 : 7;
		must_succeed(ibv_modify_qp(end->queue.qp, &attr, mask), "ibv_modify_qp");
	}
}

/* The two halves change places, so that a list taken in the wrong order shows. */
static void list_halves(struct ibv_sge *sges, struct region region, uint32_t length)
{
	uint32_t half = length / 2;

	sges[0] = (struct ibv_sge){ (uintptr_t)region.data + half, half, region.lkey };
	sges[1] = (struct ibv_sge){ (uintptr_t)region.data, half, region.lkey };
}

static void post_receive(struct end *end, uint32_t length)
{
	struct ibv_sge sges[2];
	struct ibv_recv_wr wr = { .sg_list = sges, .num_sge = 2 }, *bad;

	list_halves(sges, end->region, length);
	must_succeed(ibv_post_recv(end->queue.qp, &wr, &bad), "ibv_post_recv");
}

static void print_receive(struct outcome outcome)
{
	if (!outcome.completed || outcome.wc.status) {
		print_outcome(outcome);
		return;
	}
	printf("received %s of %u bytes", outcome.wc.opcode == IBV_WC_RECV ? "a send" : "a write",
	       outcome.wc.byte_len);
	if (outcome.wc.wc_flags & IBV_WC_WITH_IMM)
		printf(" with %#x", be32toh(outcome.wc.imm_data));
	putchar('\n');
}

static enum ibv_wr_opcode opcode(void)
{
	if (has("read"))
		return IBV_WR_RDMA_READ;
	if (has("send"))
		return has("imm") ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND;
	return has("imm") ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE;
}

static void post_request(struct end *from, const struct end *to, uint32_t length)
{
	struct ibv_sge sges[2];
	struct ibv_send_wr *bad, wr = {
		.sg_list = sges,
		.num_sge = 2,
		.opcode = opcode(),
		.send_flags = SIGNALED | (has("inline") ? IBV_SEND_INLINE : 0),
		.imm_data = htobe32(IMMEDIATE),
		.wr.rdma.remote_addr = (uintptr_t)to->region.data + has("beyond"),
		.wr.rdma.rkey = to->region.lkey + has("wrong-rkey"),
	};

	list_halves(sges, from->region, length);
	sges[1].lkey += has("wrong-lkey");
	must_succeed(ibv_post_send(from->queue.qp, &wr, &bad), "ibv_post_send");
}

/* Short requests move the queue on, so that a long one then wraps around its end. */
static void post_empty_writes(struct end *end, int count)
{
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_RDMA_WRITE, .send_flags = SIGNALED };

	while (count--) {
		must_succeed(ibv_post_send(end->queue.qp, &wr, &bad), "ibv_post_send");
		must(queue_poll(&end->queue, WAIT_MS).completed, "an empty write");
	}
}

void run_rdma(char **args)
{
	struct end dpu = {}, host = {};
	uint32_t length, shift, arrived = 0;
	uint8_t *source, *destination;
	bool receives;

	words = args;
	length = has("inline") ? INLINE_LEN : LENGTH;
	receives = (has("send") || has("imm")) && !has("impatient");
	end_open(&dpu, DPU_ADDRESS, IBV_ACCESS_LOCAL_WRITE);
	end_open(&host, HOST_ADDRESS, has("local-key") ? IBV_ACCESS_LOCAL_WRITE : ALL_ACCESS);
	end_connect(&dpu, &host);
	if (!has("alone"))
		end_connect(&host, &dpu);
	source = has("read") ? host.region.data : dpu.region.data;
	destination = has("read") ? dpu.region.data : host.region.data;
	for (uint32_t i = 0; i < length; i++)
		source[i] = i % 251 + 1;

	post_empty_writes(&dpu, has("wrap") ? 15 : 0);
	post_request(&dpu, &host, length);
	if (has("late"))
		print_outcome(queue_poll(&dpu.queue, QUIET_MS));
	if (receives)
		post_receive(&host, has("short") ? length - 2 : length);
	print_outcome(queue_poll(&dpu.queue, WAIT_MS));
	if (receives)
		print_receive(queue_poll(&host.queue, WAIT_MS));

	shift = has("send") ? 0 : length / 2;
	for (uint32_t i = 0; i < length; i++)
		arrived += destination[(i + shift) % length] == source[i];
	printf("%u of %u bytes arrived\n", arrived, length);
}
