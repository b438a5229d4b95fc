// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "channel.h"
#include "control.h"
#include "memory.h"

#define RING		DPUSCOPE_WIRE_CONTROL_RING
#define MESSAGES_BYTES	((RING + CONTROL_SENDS) * sizeof(union message))

/* Longer than the host waits for us, so that it is the one to report a slow link. */
#define DELIVERY_MS	(DPUSCOPE_WIRE_SILENCE_MS + 2000)
/* For a last message in either direction, which news of the end may overtake. */
#define LINGER_MS	250

enum { FD_CQ, FD_EVENTS, FD_SIGNAL, FD_LIFELINE, FD_CALLER, NR_FDS };

static void lose(struct control *control, const char *why)
{
	if (!control->lost)
		control->lost = why;
}

static bool is_over(const struct control *control)
{
	return control->lost || control->signal;
}

static void post_receive(struct control *control, uint32_t index)
{
	struct ibv_sge sge = {
		.addr = (uintptr_t)&control->messages[index],
		.length = sizeof(union message),
		.lkey = control->mr->lkey,
	};
	struct ibv_recv_wr wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 }, *bad;

	if (ibv_post_recv(control->connection.id->qp, &wr, &bad))
		lose(control, "the connection takes no more receives");
}

static void post_send(struct control *control, const void *message, size_t len)
{
	uint32_t index = RING + control->sent % CONTROL_SENDS;
	struct ibv_sge sge = {
		.addr = (uintptr_t)&control->messages[index],
		.length = len,
		.lkey = control->mr->lkey,
	};
	struct ibv_send_wr wr = {
		.wr_id = index,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	}, *bad;

	memcpy(&control->messages[index], message, len);
	if (control->sent++ == control->delivered)
		control->delivery_deadline_ns = clock_after_ms(DELIVERY_MS);
	if (ibv_post_send(control->connection.id->qp, &wr, &bad))
		lose(control, "the connection takes no more messages");
}

static void take_completion(struct control *control, const struct ibv_wc *wc)
{
	if (wc->status == IBV_WC_WR_FLUSH_ERR) {
		lose(control, "it closed the connection");
	} else if (wc->wr_id < RING &&
		   (wc->status == IBV_WC_LOC_LEN_ERR || wc->status == IBV_WC_LOC_QP_OP_ERR)) {
		/* The second is rxe's word for it. */
		lose(control, "it sent a message that is too long");
	} else if (wc->status != IBV_WC_SUCCESS) {
		lose(control, ibv_wc_status_str(wc->status));
	} else if (wc->wr_id >= RING) {
		control->delivered++;
		control->delivery_deadline_ns = clock_after_ms(DELIVERY_MS);
	} else {
		/* A write with immediate data would pass an old message off as new. */
		control->received_bytes[wc->wr_id] = wc->opcode == IBV_WC_RECV ? wc->byte_len : 0;
		control->received++;
	}
}

static void reap(struct control *control)
{
	struct ibv_wc wcs[RING + CONTROL_SENDS];
	int nr;

	channel_clear(control->channel);
	ibv_req_notify_cq(control->connection.cq, 0);
	nr = ibv_poll_cq(control->connection.cq, ARRAY_SIZE(wcs), wcs);
	if (nr < 0)
		lose(control, "the completion queue failed");
	for (int i = 0; i < nr; i++)
		take_completion(control, &wcs[i]);
}

static void pulse(struct control *control)
{
	struct dpuscope_wire_pulse message = {
		.header.type = cpu_to_le16(DPUSCOPE_WIRE_PULSE),
		.header.len = cpu_to_le16(sizeof(message)),
		.run_seq = cpu_to_le32(control->run_seq),
	};

	control->pulse_due_ns = clock_after_ms(control->progress ? DPUSCOPE_WIRE_PULSE_RUN_MS :
							   DPUSCOPE_WIRE_PULSE_IDLE_MS);
	if (control->sent - control->delivered >= CONTROL_SENDS / 2)
		return;
	if (control->progress)
		control->progress(control->progress_arg, message.flow);
	post_send(control, &message, sizeof(message));
}

static void take_signal(struct control *control)
{
	struct signalfd_siginfo info;

	if (read(control->signal_fd, &info, sizeof(info)) == sizeof(info))
		control->signal = info.ssi_signo;
}

/* A later version's descriptor may be longer, and its rest is dropped here. */
static void take_lifeline(struct control *control)
{
	char rest[256];
	ssize_t len = read(control->lifeline_fd, rest, sizeof(rest));

	if (!len || (len < 0 && errno != EAGAIN && errno != EINTR))
		lose(control, "standard input ended");
}

/* Sleeps until something happens, and deals with it. Returns whether @fd is readable. */
static bool pump(struct control *control, int fd, uint64_t deadline_ns)
{
	bool over = is_over(control);
	struct pollfd fds[NR_FDS] = {
		[FD_CQ]		= { control->channel->fd, POLLIN, 0 },
		[FD_EVENTS]	= { control->connection.events->fd, POLLIN, 0 },
		[FD_SIGNAL]	= { control->signal_fd, POLLIN, 0 },
		[FD_LIFELINE]	= { control->lifeline_fd, POLLIN, 0 },
		[FD_CALLER]	= { fd, POLLIN, 0 },
	};

	if (over) {
		fds[FD_EVENTS].fd = -1;
		fds[FD_LIFELINE].fd = -1;
	}
	poll(fds, NR_FDS, clock_ms_until(MIN(deadline_ns, control->pulse_due_ns)));
	if (fds[FD_CQ].revents)
		reap(control);
	if (fds[FD_EVENTS].revents)
		lose(control, connection_ended(&control->connection));
	if (fds[FD_SIGNAL].revents)
		take_signal(control);
	if (fds[FD_LIFELINE].revents)
		take_lifeline(control);
	/* A removed device leaves its channel readable for ever, with nothing in it. */
	if (fds[FD_CQ].revents & (POLLERR | POLLHUP))
		lose(control, "the DPU's RDMA device was removed");

	if (control->sent != control->delivered && !clock_ms_until(control->delivery_deadline_ns))
		lose(control, "it has stopped answering");
	if (is_over(control))
		control->pulse_due_ns = clock_after_ms(DPUSCOPE_WIRE_PULSE_IDLE_MS);
	else if (!clock_ms_until(control->pulse_due_ns))
		pulse(control);
	return fds[FD_CALLER].revents;
}

bool control_overtaken(const struct control *control)
{
	return control->received != control->taken || is_over(control);
}

bool control_wait(struct control *control, int fd, bool yielding)
{
	while (!yielding || !control_overtaken(control))
		if (pump(control, fd, UINT64_MAX))
			return true;
	return false;
}

int control_receive(struct control *control, union message *request)
{
	uint32_t index = control->taken % RING, len;
	uint64_t deadline_ns;

	control_wait(control, -1, true);
	if (control->signal)
		return error_set(EINTR, "stopped by a signal (%s)", strsignal(control->signal));
	deadline_ns = clock_after_ms(LINGER_MS);
	while (control->received == control->taken && clock_ms_until(deadline_ns))
		pump(control, -1, deadline_ns);
	if (control->received == control->taken)
		return error_set(ECONNRESET, "lost the host: %s", control->lost);

	len = control->received_bytes[index];
	memcpy(request, &control->messages[index], MIN(len, sizeof(*request)));
	control->taken++;
	post_receive(control, index);
	return message_check(request, len);
}

void control_send(struct control *control, const union message *message)
{
	while (!is_over(control) && control->sent - control->delivered == CONTROL_SENDS)
		pump(control, -1, UINT64_MAX);
	if (!is_over(control))
		post_send(control, message, le16_to_cpu(message->header.len));
}

void control_set_run(struct control *control, uint32_t seq, control_progress_fn *progress,
		     void *arg)
{
	uint64_t due_ns = clock_after_ms(DPUSCOPE_WIRE_PULSE_RUN_MS);

	control->run_seq = seq;
	control->progress = progress;
	control->progress_arg = arg;
	control->pulse_due_ns = MIN(control->pulse_due_ns, due_ns);
}

uint64_t control_pinned_bytes(void)
{
	return roundup(MESSAGES_BYTES, sysconf(_SC_PAGESIZE)) + adapter_queue_bytes(RING);
}

static int create_queues(struct control *control, const struct adapter *adapter)
{
	struct ibv_qp_cap queues = {
		.max_send_wr = CONTROL_SENDS,
		.max_recv_wr = RING,
		.max_send_sge = 1,
		.max_recv_sge = 1,
	};
	int ret;

	ret = posix_memalign((void **)&control->messages, sysconf(_SC_PAGESIZE), MESSAGES_BYTES);
	if (ret)
		return error_errno(ret, "cannot allocate the control messages");
	/* valgrind does not see a device write, and would take every message for undefined. */
	memset(control->messages, 0, MESSAGES_BYTES);
	control->mr = ibv_reg_mr(adapter->control_pd, control->messages, MESSAGES_BYTES,
				 IBV_ACCESS_LOCAL_WRITE);
	if (!control->mr)
		return memory_pin_error(errno, "register memory", adapter->pinned_bytes);
	control->channel = channel_create(adapter->verbs);
	if (!control->channel)
		return error_errno(errno, "cannot create a completion channel");
	return connection_create_queues(&control->connection, adapter, adapter->control_pd,
					control->channel, &queues);
}

int control_open(struct control *control, const struct adapter *adapter,
		 struct dpuscope_wire_request *request)
{
	int ret = create_queues(control, adapter);

	if (ret)
		return ret;
	for (uint32_t i = 0; i < RING; i++)
		post_receive(control, i);
	ibv_req_notify_cq(control->connection.cq, 0);
	ret = connection_connect(&control->connection, adapter, request);
	control->pulse_due_ns = clock_after_ms(DPUSCOPE_WIRE_PULSE_IDLE_MS);
	return ret;
}

void control_close(struct control *control)
{
	uint64_t deadline_ns = clock_after_ms(DELIVERY_MS);

	control->pulse_due_ns = UINT64_MAX;
	while (control->sent != control->delivered && !is_over(control) &&
	       clock_ms_until(deadline_ns))
		pump(control, -1, deadline_ns);
	connection_destroy_queues(&control->connection);
	if (control->channel)
		ibv_destroy_comp_channel(control->channel);
	if (control->mr)
		ibv_dereg_mr(control->mr);
	free(control->messages);
}
