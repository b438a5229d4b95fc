// SPDX-License-Identifier: GPL-2.0
#include "fake_qp.h"

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr,
		     struct ibv_send_wr **bad __maybe_unused)
{
	struct fake_qp *fake = qp->qp_context;

	fake->doorbells++;
	for (; wr; wr = wr->next) {
		struct fake_request *entry = &fake->sends[fake->sends_posted++ % FAKE_RING];

		assert_in_range(fake->sends_posted - fake->sends_freed, 1, fake->cap.max_send_wr);
		entry->wr = *wr;
		entry->sge = wr->num_sge ? *wr->sg_list : (struct ibv_sge){};
		if (wr->send_flags & IBV_SEND_INLINE) {
			assert_int_not_equal(wr->opcode, IBV_WR_RDMA_READ);
			assert_in_range(entry->sge.length, 0, fake->cap.max_inline_data);
		}
	}
	return 0;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr,
		     struct ibv_recv_wr **bad __maybe_unused)
{
	struct fake_qp *fake = qp->qp_context;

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
