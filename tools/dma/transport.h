/* SPDX-License-Identifier: GPL-2.0 */
/* What the relay's thread gives to a transport. Private to the folder. */
#ifndef DPUSCOPE_DMA_TRANSPORT_H
#define DPUSCOPE_DMA_TRANSPORT_H

#include <poll.h>
#include <pthread.h>

#include "base/error.h"
#include "dma/relay.h"

#define RELAY_FOREVER	UINT64_MAX

/**
 * struct dma_relay - the first member of a transport's state, which is one allocation
 * @run: carries messages until the conversation is over; an error becomes the relay's failure
 * @finish: closes the channels and frees what the transport holds, whether or not @run ran
 */
struct dma_relay {
	int (*run)(struct dma_relay *relay);
	void (*finish)(struct dma_relay *relay);

	/* private: */
	pthread_t thread;
	int stop_fd;
	uint64_t deadline_ns;
	int err;
	struct error_saved failure;
};

/* Starts the thread and sets *@started. If that fails, it finishes and frees @relay. */
int relay_start(struct dma_relay *relay, struct dma_relay **started);

/* Has dma_relay_stop() been called? */
bool relay_is_stopping(const struct dma_relay *relay);

/*
 * Waits for @fds, of which it fills in the first itself. Returns false when the time that
 * dma_relay_stop() allows has run out.
 */
bool relay_wait(struct dma_relay *relay, struct pollfd *fds, nfds_t nr, uint64_t timeout_ns);

/* Returns the length of the channel's next message, 0 if none is there, or -1 at its end. */
int relay_take(int channel, uint8_t message[DPUSCOPE_WIRE_MAX_MESSAGE]);

/* Returns 0; -EPIPE, with no text, if the channel has ended; or another error. */
int relay_give(int channel, const void *message, size_t len);

void relay_set_nonblocking(int fd);

/* The agent's end of a mailbox. It closes @channel, also if it fails. */
int relay_agent_mailbox(struct dma_relay **relay, int channel, struct dma_card *card,
			const struct dma_descriptor *host);

#endif
