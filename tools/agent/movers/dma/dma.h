/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the DMA mover share. mover.h describes the callbacks. */
#ifndef AGENT_MOVERS_DMA_DMA_H
#define AGENT_MOVERS_DMA_DMA_H

#include "agent/movers/mover.h"
#include "dma/queue.h"
#include "dma/relay.h"

/**
 * struct dma_transport - the stream or the mailbox, which a relay makes look like a socket
 * @transport: what the control thread sees
 * @relay: the thread that carries the messages, or NULL before it has started
 * @channel: the socket to that thread
 * @len: the length of @message
 * @message: the message that has arrived and has not been taken
 * @failure: why the relay gave up
 */
struct dma_transport {
	struct transport transport;
	struct dma_relay *relay;
	int channel;
	size_t len;
	union message message;
	struct error_saved failure;
};

/* This is agent->own. @buffer is the alias of the host's buffer, which exists only in a job. */
struct dma_agent {
	struct dma_card card;
	struct dma_transport control;
	struct dma_alias buffer;
};

/**
 * struct dma_lane - a lane's queue of copies, which is lane->own
 * @queue: the queue
 * @channel: its completion channel, if the job waits by interrupt
 * @host: the start of the host's buffer
 * @host_bytes: the length of that buffer
 * @dpu: the start of the flow's data
 */
struct dma_lane {
	struct dma_queue queue;
	struct ibv_comp_channel *channel;
	struct dma_place host;
	uint64_t host_bytes;
	struct dma_place dpu;
};

/* Sends @request, and checks the answer. Call dma_transport_close() either way. */
int dma_transport_open(struct dma_transport *own, struct dma_card *card,
		       const struct dma_descriptor *host,
		       const struct dpuscope_wire_request *request);
void dma_transport_close(struct dma_transport *own);

void copies_submit(struct lane *lane, uint32_t room);
void copies_commit(struct lane *lane);
uint32_t copies_reap(struct lane *lane, uint64_t *numbers);
void copies_request_event(struct lane *lane);
void copies_take_event(struct lane *lane);

#endif
