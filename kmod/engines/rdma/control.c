// SPDX-License-Identifier: GPL-2.0
/* A conversation's transport: SENDs on a connection whose PD has no key to the buffer. */
#include <linux/delay.h>

#include "listener.h"

#define ENTRY_BYTES	DPUSCOPE_WIRE_MAX_MESSAGE
#define NR_RECEIVES	DPUSCOPE_WIRE_CONTROL_RING
/* A request, the END and the BYE that may overtake it, and one whose completion is late. */
#define NR_SENDS	4
/* How long BYE is given to arrive. A disconnect would otherwise overtake it. */
#define LINGER_MS	300

/**
 * struct control - a control connection. One thread may send while another polls
 * @conn: the connection
 * @conv: the conversation that it carries
 * @entries: the memory for the receives, and after it that for the sends
 * @sent: how many messages have been posted
 * @delivered: how many of them have completed
 * @sent_at: when the last was posted, in jiffies
 * @hung_up: rdma_cm has reported the end of the connection
 * @abandoned: the QP could not be destroyed, and so outlives @conv
 */
struct control {
	struct dpuscope_rdma_conn conn;
	struct dpuscope_conversation *conv;
	struct {
		void *data;
		u64 addr;
	} entries[NR_RECEIVES + NR_SENDS];
	u32 sent;
	u32 delivered;
	unsigned long sent_at;
	bool hung_up;
	bool abandoned;
};

static enum dma_data_direction direction_of(u32 entry)
{
	return entry < NR_RECEIVES ? DMA_FROM_DEVICE : DMA_TO_DEVICE;
}

static int map_entry(struct control *control, struct ib_device *ibdev, u32 entry)
{
	void *data = kzalloc(ENTRY_BYTES, GFP_KERNEL);
	u64 addr;

	if (!data)
		return -ENOMEM;
	addr = ib_dma_map_single(ibdev, data, ENTRY_BYTES, direction_of(entry));
	if (ib_dma_mapping_error(ibdev, addr)) {
		kfree(data);
		return -ENOMEM;
	}
	control->entries[entry].data = data;
	control->entries[entry].addr = addr;
	return 0;
}

static void free_control(struct control *control)
{
	struct ib_pd *pd = control->conn.pd;
	u32 i;

	dpuscope_rdma_conn_free(&control->conn);
	for (i = 0; i < ARRAY_SIZE(control->entries) && control->entries[i].data; i++) {
		ib_dma_unmap_single(pd->device, control->entries[i].addr, ENTRY_BYTES,
				    direction_of(i));
		kfree(control->entries[i].data);
	}
	if (pd)
		ib_dealloc_pd(pd);
	kfree(control);
}

static void *entry_for_cpu(struct control *control, u32 entry)
{
	ib_dma_sync_single_for_cpu(control->conn.pd->device, control->entries[entry].addr,
				   ENTRY_BYTES, direction_of(entry));
	return control->entries[entry].data;
}

static struct ib_sge entry_for_device(struct control *control, u32 entry, u32 len)
{
	struct ib_pd *pd = control->conn.pd;

	ib_dma_sync_single_for_device(pd->device, control->entries[entry].addr, ENTRY_BYTES,
				      direction_of(entry));
	return (struct ib_sge){ control->entries[entry].addr, len, pd->local_dma_lkey };
}

static int post_receive(struct control *control, u32 entry)
{
	struct ib_sge sge = entry_for_device(control, entry, ENTRY_BYTES);
	struct ib_recv_wr wr = { .wr_id = entry, .sg_list = &sge, .num_sge = 1 };

	return ib_post_recv(control->conn.qp, &wr, NULL);
}

static int post_receives(struct dpuscope_rdma_conn *conn)
{
	int ret = 0, entry;

	for (entry = 0; !ret && entry < NR_RECEIVES; entry++)
		ret = post_receive(container_of(conn, struct control, conn), entry);
	return ret;
}

static void on_completion(struct ib_cq *cq, void *conn)
{
	struct control *control = container_of(conn, struct control, conn);

	rcu_read_lock();
	if (!READ_ONCE(control->abandoned))
		dpuscope_conversation_wake(control->conv);
	rcu_read_unlock();
}

static void on_hangup(struct dpuscope_rdma_conn *conn)
{
	WRITE_ONCE(container_of(conn, struct control, conn)->hung_up, true);
	on_completion(conn->cq, conn);
}

static const struct dpuscope_rdma_conn_ops conn_ops = {
	.completion = on_completion,
	.post_receives = post_receives,
	.hangup = on_hangup,
};

/* The CQ is not armed until the first poll, so no message is seen before that. */
static int control_open(struct dpuscope_conversation *conv, void *arg)
{
	struct control *control = kzalloc(sizeof(*control), GFP_KERNEL);
	const struct dpuscope_rdma_request *request = arg;
	struct ib_pd *pd;
	int ret, entry;

	if (!control)
		return -ENOMEM;
	conv->priv = control;
	control->conv = conv;
	pd = ib_alloc_pd(request->id->device, 0);
	ret = PTR_ERR_OR_ZERO(pd) ?:
	      dpuscope_rdma_conn_init(&control->conn, &conn_ops, pd,
				      dpuscope_rdma_shape_of(NR_SENDS, NR_RECEIVES), 0);
	for (entry = 0; !ret && entry < ARRAY_SIZE(control->entries); entry++)
		ret = map_entry(control, pd->device, entry);
	ret = ret ?: dpuscope_rdma_conn_accept(&control->conn, request);
	if (ret)
		free_control(control);
	return ret;
}

static int control_send(struct dpuscope_conversation *conv,
			const struct dpuscope_wire_header *message)
{
	struct control *control = conv->priv;
	u32 entry = NR_RECEIVES + control->sent % NR_SENDS, len = le16_to_cpu(message->len);
	struct ib_sge sge;
	struct ib_send_wr wr = {
		.wr_id = entry,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_SIGNALED,
	};
	int ret;

	if (control->sent - READ_ONCE(control->delivered) >= NR_SENDS)
		return -ENOBUFS;
	memcpy(entry_for_cpu(control, entry), message, len);
	sge = entry_for_device(control, entry, len);
	ret = ib_post_send(control->conn.qp, &wr, NULL);
	control->sent += !ret;
	control->sent_at = jiffies;
	return ret;
}

/* Handles one completion. Returns 1, or 0 if there is none, or -EIO if the QP has failed. */
static int poll_one(struct control *control)
{
	struct ib_wc wc;
	int ret = ib_poll_cq(control->conn.cq, 1, &wc);

	if (ret < 0)
		dpuscope_conversation_lost(control->conv, "the device failed");
	if (ret <= 0)
		return ret ? -EIO : 0;

	if (wc.status == IB_WC_SUCCESS && wc.wr_id >= NR_RECEIVES) {
		WRITE_ONCE(control->delivered, control->delivered + 1);
	} else if (wc.status == IB_WC_SUCCESS) {
		/* An empty write with immediate uses up a receive too, and brings no message. */
		dpuscope_conversation_receive(control->conv, entry_for_cpu(control, wc.wr_id),
					      wc.opcode == IB_WC_RECV ? wc.byte_len : 0);
		/* If this fails the QP is broken, which its CQ or the silence will show. */
		post_receive(control, wc.wr_id);
	} else if (wc.wr_id < NR_RECEIVES &&
		   (wc.status == IB_WC_LOC_LEN_ERR || wc.status == IB_WC_LOC_QP_OP_ERR)) {
		/* The message was too long. rxe reports that with the second status. */
		dpuscope_conversation_receive(control->conv, NULL, ENTRY_BYTES + 1);
	} else {
		dpuscope_conversation_lost(control->conv, wc.status == IB_WC_WR_FLUSH_ERR ? NULL :
					   ib_wc_status_msg(wc.status));
	}
	return wc.status == IB_WC_SUCCESS ? 1 : -EIO;
}

/* The messages that an agent sent before it disconnected are received first. */
static bool control_poll(struct dpuscope_conversation *conv)
{
	struct control *control = conv->priv;
	bool hung_up = READ_ONCE(control->hung_up);
	int budget = NR_RECEIVES;

	while (budget && poll_one(control) > 0)
		budget--;
	if (!budget ||
	    ib_req_notify_cq(control->conn.cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0)
		return true;
	if (hung_up)
		dpuscope_conversation_lost(conv, NULL);
	return false;
}

static void control_close(struct dpuscope_conversation *conv)
{
	struct control *control = conv->priv;

	while (control->delivered != control->sent && !READ_ONCE(control->hung_up) &&
	       time_is_after_jiffies(control->sent_at + msecs_to_jiffies(LINGER_MS)) &&
	       poll_one(control) >= 0)
		usleep_range(100, 200);

	if (dpuscope_rdma_conn_stop(&control->conn)) {
		dpuscope_rdma_conn_settle(control->conn.pd->device);
		free_control(control);
	} else {
		WRITE_ONCE(control->abandoned, true);
		synchronize_rcu();
	}
}

const struct dpuscope_transport dpuscope_rdma_transport = {
	.open = control_open,
	.send = control_send,
	.poll = control_poll,
	.close = control_close,
};
