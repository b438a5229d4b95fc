// SPDX-License-Identifier: GPL-2.0
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/error.h"
#include "cli/dma/offer.h"

/* In a run, an agent reads its mailbox only as often as it pulses, and BYE takes two reads. */
#define LINGER_MS	(3 * DPUSCOPE_WIRE_PULSE_IDLE_MS)

int offer_open(struct offer *offer, const struct binding_request *request,
	       const struct engine *engine)
{
	const char *bdf = request->bdf.text;
	int err;

	if (!request->engine && engine->listens && dma_card_fits(bdf))
		error_note("using the engine %s by default; %s", engine->name,
			   "this card also has a DMA engine, which --engine dma measures");
	if (!engine->exports_key)
		return 0;
	err = dma_card_open(&offer->card, DMA_HOST, bdf, NULL) ?:
	      dma_caps_check(&offer->card.caps, DMA_HOST);
	if (err)
		offer_close(offer);
	return err;
}

void offer_mark_device(const struct offer *offer, struct device_info *info)
{
	info->emulated |= offer->card.caps.simulated;
}

void offer_mark_buffer(const struct offer *offer, struct dpuscope_buffer_params *buffer)
{
	if (offer->card.caps.simulated)
		buffer->flags |= DPUSCOPE_BUFFER_EMULATED;
}

/* The relay's thread calls this, so it leaves the device's error text to the main thread. */
static int open_channel(void *arg)
{
	const struct chardev *dev = arg;
	int channel = ioctl(dev->fd, DPUSCOPE_IOC_CHANNEL_OPEN);

	return channel < 0 ? -errno : channel;
}

static int open_mailbox(struct offer *offer)
{
	size_t len = sizeof(*offer->mailbox);
	void *memory = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return error_errno(errno, "cannot allocate the mailbox");
	offer->mailbox = memory;
	return dma_export_create(&offer->mailbox_key, &offer->card, memory, len) ?:
	       dma_relay_host_mailbox(&offer->relay, offer->mailbox, open_channel, offer->dev);
}

int offer_export(struct offer *offer, struct chardev *dev, enum dpuscope_wire_transport transport)
{
	uint64_t start_ns = monotonic_ns();
	int err;

	if (!offer->card.verbs)
		return 0;
	offer->dev = dev;
	err = dma_export_create(&offer->buffer, &offer->card, dev->data, dev->buffer.size_bytes);
	offer->export_ns = monotonic_ns() - start_ns;
	if (!err && transport == DPUSCOPE_WIRE_MAILBOX)
		err = open_mailbox(offer);
	if (err)
		return error_prefix(err, "%s: cannot open its memory to the DPU", dev->bdf.text);
	dma_descriptor_build(&offer->descriptor, &(struct dma_descriptor){
		.transport = transport,
		.simulated = offer->card.caps.simulated,
		.sys_image_guid = offer->card.caps.sys_image_guid,
		.buffer = offer->buffer.ticket,
		.mailbox = offer->mailbox_key.ticket,
	});
	dev->descriptor = &offer->descriptor;
	dev->descriptor_len = sizeof(offer->descriptor);
	return 0;
}

int offer_connect(struct offer *offer, struct remote *remote)
{
	int channel;

	if (!offer->dev)
		return 0;
	channel = open_channel(offer->dev);
	if (channel < 0)
		return error_errno(-channel, "%s: cannot open a channel for the agent",
				   offer->dev->bdf.text);
	remote->out_is_lent = true;
	return dma_relay_stream(&offer->relay, channel, remote->out.fd, remote->in_fd);
}

/* A relay that has failed no longer uses the remote command's files, so they may be closed. */
int offer_check(struct offer *offer, struct remote *remote)
{
	int err = offer->relay ? dma_relay_failure(offer->relay) : 0;

	if (err == -EPIPE)
		return remote_failed(remote);
	if (!err)
		return 0;
	remote_stop(remote, 0);
	return error_prefix(err, "cannot talk to the agent through '%s'", remote->command);
}

static void withdraw_key(struct dma_export *key)
{
	if (dma_export_withdraw(key))
		error_note("%s; the key goes when this command ends", error_text());
}

/* A sender that was stopped in a run, and dropped for its silence, may have gone on since. */
int offer_seal(struct offer *offer)
{
	if (!offer->dev)
		return 0;
	withdraw_key(&offer->buffer);
	return chardev_call(offer->dev, DPUSCOPE_IOC_RECHECK, NULL);
}

/*
 * The module ends the job and says BYE, so that the agent stops its copies and drops its
 * aliases before the keys go. Our mapping and the key keep the pages until then.
 */
void offer_withdraw(struct offer *offer)
{
	struct error_saved saved;

	if (!offer->dev)
		return;
	error_save(&saved);
	chardev_free(offer->dev);
	dma_relay_stop(offer->relay, LINGER_MS);
	withdraw_key(&offer->buffer);
	withdraw_key(&offer->mailbox_key);
	if (offer->mailbox)
		munmap(offer->mailbox, sizeof(*offer->mailbox));
	offer->dev->descriptor = NULL;
	*offer = (struct offer){ .card = offer->card };
	error_restore(&saved);
}

void offer_close(struct offer *offer)
{
	dma_card_close(&offer->card);
}
