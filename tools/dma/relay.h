/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread that carries a conversation between a channel and a transport. A channel is a
 * file descriptor with one whole message to each read and write: the module's on the host,
 * and a socket in the agent. The thread takes no signals.
 */
#ifndef DPUSCOPE_DMA_RELAY_H
#define DPUSCOPE_DMA_RELAY_H

#include "dma/card.h"
#include "dma/descriptor.h"

struct dma_relay;

/*
 * The agent's end of whichever transport @host names; a stream is standard input and
 * output. Returns the channel, which is a blocking SOCK_SEQPACKET socket, or an error.
 *
 * Send the request on it with MSG_NOSIGNAL, receive the answer, and go on with HELLO.
 * The answer may take long, if other senders hold all the seats of a mailbox. The relay
 * has its own deadlines. When it gives up, recv() returns what is left and then 0, and
 * dma_relay_failure() says why. To finish, close the channel and call dma_relay_stop().
 */
int dma_relay_connect(struct dma_relay **relay, struct dma_card *card,
		      const struct dma_descriptor *host);

/*
 * Either end of a stream, which reads @in_fd and writes @out_fd, and makes both
 * non-blocking. They stay the caller's. It closes @channel, also if it fails.
 */
int dma_relay_stream(struct dma_relay **relay, int channel, int in_fd, int out_fd);

/* Returns a new channel for an agent that has come, or a negative errno to make it wait. */
typedef int dma_channel_fn(void *arg);

/* The host's end of the mailbox at @memory, which is zeroed and exported. */
int dma_relay_host_mailbox(struct dma_relay **relay, struct dpuscope_wire_mailbox *memory,
			   dma_channel_fn *open_channel, void *arg);

/*
 * 0 while the transport works, and after the channel has ended it. Otherwise it records
 * and returns the cause: -EPIPE if the other end has gone, and -EILSEQ if a stream's
 * bytes were changed. The cause is set before the relay closes the channel.
 */
int dma_relay_failure(struct dma_relay *relay);

/* Gives the channel's last messages up to @linger_ms to arrive, and frees it. NULL is fine. */
void dma_relay_stop(struct dma_relay *relay, unsigned int linger_ms);

#endif
