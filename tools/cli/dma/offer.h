/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The command's part of the engine dma. It opens the buffer to the DPU, writes the
 * descriptor, and relays the conversation between the module and the agent.
 */
#ifndef DPUSCOPE_CLI_DMA_OFFER_H
#define DPUSCOPE_CLI_DMA_OFFER_H

#include "cli/remote.h"
#include "client/binding.h"
#include "client/chardev.h"
#include "dma/key.h"
#include "dma/relay.h"

/**
 * struct offer - all zero with any other engine, when these calls do nothing
 * @card: the host's function
 * @dev: the device whose buffer is offered
 * @buffer: the buffer's key
 * @export_ns: how long it took to make that key
 * @mailbox: the mailbox, or NULL with a stream
 * @mailbox_key: its key
 * @descriptor: what the agent needs
 * @relay: carries the conversation
 */
struct offer {
	struct dma_card card;
	struct chardev *dev;
	struct dma_export buffer;
	uint64_t export_ns;
	struct dpuscope_wire_mailbox *mailbox;
	struct dma_export mailbox_key;
	struct dpuscope_wire_dma_descriptor descriptor;
	struct dma_relay *relay;
};

/*
 * Call this before binding. If @engine needs the card, it opens it, or names what the card
 * lacks. If @engine is only the default and the card could do dma, it says so on stderr.
 */
int offer_open(struct offer *offer, const struct binding_request *request,
	       const struct engine *engine);

/* If the card is simulated, these mark what the module cannot know to be emulated. */
void offer_mark_device(const struct offer *offer, struct device_info *info);
void offer_mark_buffer(const struct offer *offer, struct dpuscope_buffer_params *buffer);

/* Exports the allocated buffer, and sets @dev's descriptor. A mailbox then awaits agents. */
int offer_export(struct offer *offer, struct chardev *dev, enum dpuscope_wire_transport transport);

/* Carries the conversation over @remote, which has been sent the descriptor. */
int offer_connect(struct offer *offer, struct remote *remote);

/* Returns 0, or why the stream over @remote failed; it then stops @remote. */
int offer_check(struct offer *offer, struct remote *remote);

/* Call this after RECEIVED. It destroys the buffer's key, and checks that the data has stayed. */
int offer_seal(struct offer *offer);

/* Call this before chardev_close(). It lets the agent go, and then destroys the keys. */
void offer_withdraw(struct offer *offer);

void offer_close(struct offer *offer);

#endif
