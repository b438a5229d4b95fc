// SPDX-License-Identifier: GPL-2.0
#include "fake_qp.h"

static void add_send(struct fake_qp *fake, const struct ibv_send_wr *wr, struct ibv_sge sge)
{
	struct fake_request *entry = &fake->sends[fake->sends_built++ % FAKE_RING];

	assert_in_range(fake->sends_built - fake->sends_freed, 1, fake->cap.max_send_wr);
	*entry = (struct fake_request){ *wr, sge };
	if (wr->send_flags & IBV_SEND_INLINE) {
		assert_int_not_equal(wr->opcode, IBV_WR_RDMA_READ);
		assert_in_range(sge.length, 0, fake->cap.max_inline_data);
	}
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr,
		     struct ibv_send_wr **bad __maybe_unused)
{
	struct fake_qp *fake = qp->qp_context;

	assert_false(fake->building);
	fake->doorbells++;
	for (; wr; wr = wr->next)
		add_send(fake, wr, wr->num_sge ? *wr->sg_list : (struct ibv_sge){});
	fake->sends_posted = fake->sends_built;
	return 0;
}

static void wr_start(struct ibv_qp_ex *qp)
{
	struct fake_qp *fake = qp->qp_base.qp_context;

	assert_false(fake->building);
	fake->building = true;
}

static int wr_complete(struct ibv_qp_ex *qp)
{
	struct fake_qp *fake = qp->qp_base.qp_context;

	assert_true(fake->building);
	fake->building = false;
	fake->sends_posted = fake->sends_built;
	fake->doorbells++;
	return 0;
}

static void begin_request(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode, uint32_t rkey,
			  uint64_t addr)
{
	struct fake_qp *fake = qp->qp_base.qp_context;

	assert_true(fake->building);
	fake->built = (struct ibv_send_wr) {
		.wr_id = qp->wr_id, .send_flags = qp->wr_flags, .opcode = opcode,
		.wr.rdma = { addr, rkey },
	};
}

static void wr_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr)
{
	begin_request(qp, IBV_WR_RDMA_WRITE, rkey, addr);
}

static void wr_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr,
			 __be32 data __maybe_unused)
{
	begin_request(qp, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, addr);
}

static void wr_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr)
{
	begin_request(qp, IBV_WR_RDMA_READ, rkey, addr);
}

static void wr_send(struct ibv_qp_ex *qp)
{
	begin_request(qp, IBV_WR_SEND, 0, 0);
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t addr, uint32_t length)
{
	struct fake_qp *fake = qp->qp_base.qp_context;

	add_send(fake, &fake->built, (struct ibv_sge){ addr, length, lkey });
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *addr, size_t length)
{
	struct fake_qp *fake = qp->qp_base.qp_context;

	fake->built.send_flags |= IBV_SEND_INLINE;
	wr_set_sge(qp, 0, (uintptr_t)addr, length);
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr,
		     struct ibv_recv_wr **bad __maybe_unused)
{
	struct fake_qp *fake = qp->qp_context;

	assert_false(fake->polling);
	for (; wr; wr = wr->next) {
		struct fake_request *entry = &fake->receives[fake->receives_posted++ % FAKE_RING];

		assert_in_range(fake->receives_posted - fake->receives_used, 1,
				fake->cap.max_recv_wr);
		entry->wr.wr_id = wr->wr_id;
		entry->sge = wr->num_sge ? *wr->sg_list : (struct ibv_sge){};
	}
	return 0;
}

static int poll_cq(struct ibv_cq *cq, int room, struct ibv_wc *wcs)
{
	struct fake_qp *fake = cq->cq_context;
	int nr = 0;

	while (nr < room && fake->completions_polled < fake->completions_added) {
		const struct fake_completion *next =
			&fake->completions[fake->completions_polled++ % FAKE_RING];

		wcs[nr++] = next->wc;
		fake->sends_freed = next->frees_through ?: fake->sends_freed;
	}
	return nr;
}

static int next_poll(struct ibv_cq_ex *cq)
{
	struct fake_qp *fake = cq->cq_context;
	bool found;

	assert_true(fake->polling);
	found = poll_cq(&fake->cq, 1, &fake->current);
	cq->wr_id = fake->current.wr_id;
	cq->status = fake->current.status;
	return found ? 0 : ENOENT;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr __maybe_unused)
{
	struct fake_qp *fake = cq->cq_context;

	assert_false(fake->polling);
	fake->polling = fake->completions_polled < fake->completions_added;
	return fake->polling ? next_poll(cq) : ENOENT;
}

static void end_poll(struct ibv_cq_ex *cq)
{
	struct fake_qp *fake = cq->cq_context;

	assert_true(fake->polling);
	fake->polling = false;
}

/* After an error, a completion has no opcode. */
static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex *cq)
{
	struct fake_qp *fake = cq->cq_context;

	assert_true(fake->polling && cq->status == IBV_WC_SUCCESS);
	return fake->current.opcode;
}

static uint32_t read_vendor_err(struct ibv_cq_ex *cq)
{
	struct fake_qp *fake = cq->cq_context;

	assert_true(fake->polling);
	return fake->current.vendor_err;
}

static void complete(struct fake_qp *fake, struct fake_completion completion)
{
	fake->completions[fake->completions_added++ % FAKE_RING] = completion;
	assert_in_range(fake->completions_added - fake->completions_polled, 1,
			adapter_cq_entries(&fake->cap));
}

void fake_qp_init(struct fake_qp *fake, struct ibv_qp_cap cap)
{
	assert_in_range(adapter_cq_entries(&cap), 1, FAKE_RING);
	memset(fake, 0, sizeof(*fake));
	fake->cap = cap;
	fake->context.ops.post_send = post_send;
	fake->context.ops.post_recv = post_recv;
	fake->context.ops.poll_cq = poll_cq;
	fake->builder = (struct ibv_qp_ex) {
		.wr_start = wr_start, .wr_complete = wr_complete, .wr_rdma_write = wr_write,
		.wr_rdma_write_imm = wr_write_imm, .wr_rdma_read = wr_read, .wr_send = wr_send,
		.wr_set_sge = wr_set_sge, .wr_set_inline_data = wr_set_inline_data,
	};
	fake->poller = (struct ibv_cq_ex) {
		.start_poll = start_poll, .next_poll = next_poll, .end_poll = end_poll,
		.read_opcode = read_opcode, .read_vendor_err = read_vendor_err,
	};
	fake->qp.context = &fake->context;
	fake->qp.qp_context = fake;
	fake->cq.context = &fake->context;
	fake->cq.cq_context = fake;
}

const struct fake_request *fake_qp_next_send(const struct fake_qp *fake)
{
	if (fake->sends_done == fake->sends_posted)
		return NULL;
	return &fake->sends[fake->sends_done % FAKE_RING];
}

void fake_qp_finish_send(struct fake_qp *fake, enum ibv_wc_status status)
{
	const struct ibv_send_wr *wr = &fake->sends[fake->sends_done++ % FAKE_RING].wr;

	if (status != IBV_WC_SUCCESS || (wr->send_flags & IBV_SEND_SIGNALED))
		complete(fake, (struct fake_completion) {
			.wc = { .wr_id = wr->wr_id, .status = status },
			.frees_through = fake->sends_done,
		});
}

struct ibv_sge fake_qp_receive(struct fake_qp *fake, enum ibv_wc_opcode opcode, uint32_t len)
{
	const struct fake_request *entry = &fake->receives[fake->receives_used++ % FAKE_RING];

	assert_true(fake->receives_used <= fake->receives_posted);
	complete(fake, (struct fake_completion) {
		.wc = { .wr_id = entry->wr.wr_id, .opcode = opcode, .byte_len = len },
	});
	return entry->sge;
}
