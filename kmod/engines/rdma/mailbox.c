// SPDX-License-Identifier: GPL-2.0
#include "mailbox.h"

#define SLOT_BYTES	DPUSCOPE_WIRE_MAX_MESSAGE

static bool is_receive(u32 slot)
{
	return slot < DPUSCOPE_WIRE_CONTROL_RING;
}

static enum dma_data_direction direction_of(u32 slot)
{
	return is_receive(slot) ? DMA_FROM_DEVICE : DMA_TO_DEVICE;
}

static int map_slot(struct dpuscope_rdma_mailbox *box, struct ib_device *ibdev, u32 slot)
{
	void *data = kzalloc(SLOT_BYTES, GFP_KERNEL);
	u64 addr;

	if (!data)
		return -ENOMEM;
	addr = ib_dma_map_single(ibdev, data, SLOT_BYTES, direction_of(slot));
	if (ib_dma_mapping_error(ibdev, addr)) {
		kfree(data);
		return -ENOMEM;
	}
	box->slots[slot].data = data;
	box->slots[slot].addr = addr;
	return 0;
}

int dpuscope_rdma_mailbox_init(struct dpuscope_rdma_mailbox *box, struct ib_device *ibdev,
			       const struct dpuscope_rdma_link_ops *ops)
{
	struct ib_pd *pd = ib_alloc_pd(ibdev, 0);
	u32 slot;
	int ret;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	ret = dpuscope_rdma_link_init(&box->link, ops, pd,
				      dpuscope_rdma_shape_of(DPUSCOPE_RDMA_MAILBOX_SENDS,
							     DPUSCOPE_WIRE_CONTROL_RING), 0);
	for (slot = 0; !ret && slot < DPUSCOPE_RDMA_MAILBOX_SLOTS; slot++)
		ret = map_slot(box, ibdev, slot);
	return ret;
}

void dpuscope_rdma_mailbox_free(struct dpuscope_rdma_mailbox *box)
{
	struct ib_pd *pd = box->link.pd;
	u32 slot;

	if (!pd)
		return;
	dpuscope_rdma_link_free(&box->link);
	for (slot = 0; slot < DPUSCOPE_RDMA_MAILBOX_SLOTS && box->slots[slot].data; slot++) {
		ib_dma_unmap_single(pd->device, box->slots[slot].addr, SLOT_BYTES,
				    direction_of(slot));
		kfree(box->slots[slot].data);
	}
	ib_dealloc_pd(pd);
}

static void take_slot(struct dpuscope_rdma_mailbox *box, u32 slot)
{
	ib_dma_sync_single_for_cpu(box->link.pd->device, box->slots[slot].addr, SLOT_BYTES,
				   direction_of(slot));
}

static struct ib_sge give_slot(struct dpuscope_rdma_mailbox *box, u32 slot, u32 len)
{
	struct ib_pd *pd = box->link.pd;

	ib_dma_sync_single_for_device(pd->device, box->slots[slot].addr, SLOT_BYTES,
				      direction_of(slot));
	return (struct ib_sge){ box->slots[slot].addr, len, pd->local_dma_lkey };
}

static int post_receive(struct dpuscope_rdma_mailbox *box, u32 slot)
{
	struct ib_sge sge = give_slot(box, slot, SLOT_BYTES);
	struct ib_recv_wr wr = { .wr_id = slot, .sg_list = &sge, .num_sge = 1 };

	return ib_post_recv(box->link.qp, &wr, NULL);
}

int dpuscope_rdma_mailbox_prime(struct dpuscope_rdma_link *link)
{
	struct dpuscope_rdma_mailbox *box = container_of(link, struct dpuscope_rdma_mailbox, link);
	int ret = 0;
	u32 slot;

	for (slot = 0; !ret && is_receive(slot); slot++)
		ret = post_receive(box, slot);
	return ret;
}

int dpuscope_rdma_mailbox_send(struct dpuscope_rdma_mailbox *box,
			       const struct dpuscope_wire_header *message)
{
	u32 slot = DPUSCOPE_WIRE_CONTROL_RING + box->sent % DPUSCOPE_RDMA_MAILBOX_SENDS;
	u32 len = le16_to_cpu(message->len);
	struct ib_sge sge;
	struct ib_send_wr wr = {
		.wr_id = slot,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_SIGNALED,
	};
	int ret;

	if (box->sent - READ_ONCE(box->delivered) >= DPUSCOPE_RDMA_MAILBOX_SENDS)
		return -ENOBUFS;
	take_slot(box, slot);
	memcpy(box->slots[slot].data, message, len);
	sge = give_slot(box, slot, len);
	ret = ib_post_send(box->link.qp, &wr, NULL);
	if (!ret)
		WRITE_ONCE(box->sent, box->sent + 1);
	return ret;
}

static int error_of(const struct ib_wc *wc)
{
	if (wc->status == IB_WC_WR_FLUSH_ERR)
		return -ECONNRESET;
	/* The second is rxe's word for it. */
	if (is_receive(wc->wr_id) &&
	    (wc->status == IB_WC_LOC_LEN_ERR || wc->status == IB_WC_LOC_QP_OP_ERR))
		return -EMSGSIZE;
	return -EIO;
}

int dpuscope_rdma_mailbox_poll(struct dpuscope_rdma_mailbox *box, union dpuscope_rdma_message *to,
			       size_t *len, const char **why)
{
	struct ib_wc wc;
	int ret;

	*why = "the device failed";
	while ((ret = ib_poll_cq(box->link.cq, 1, &wc)) > 0) {
		if (wc.status != IB_WC_SUCCESS) {
			*why = ib_wc_status_msg(wc.status);
			return error_of(&wc);
		}
		if (is_receive(wc.wr_id))
			break;
		WRITE_ONCE(box->delivered, box->delivered + 1);
	}
	if (ret <= 0)
		return ret;

	/* An empty write with immediate uses up a receive too, and brings no message. */
	*len = wc.opcode == IB_WC_RECV ? min_t(u32, wc.byte_len, SLOT_BYTES) : 0;
	take_slot(box, wc.wr_id);
	memcpy(to, box->slots[wc.wr_id].data, *len);
	/* A QP that takes no receive is broken, which its CQ or the silence will show. */
	post_receive(box, wc.wr_id);
	return 1;
}
