// SPDX-License-Identifier: GPL-2.0
/* Carries the conversation through a relay of tools/dma/, over the stream or the mailbox. */
#include <sys/socket.h>
#include <unistd.h>

#include "dma.h"

/* How long the last messages may take to reach the host, once the agent is done. */
#define LINGER_MS	2000

/* Returns the length of the next message, 0 if the relay has ended, or -1 if there is none. */
static ssize_t receive(struct dma_transport *own, int flags)
{
	ssize_t len;

	/* A socket that was closed with messages unread says so once, before what it had sent. */
	do
		len = recv(own->channel, &own->message, sizeof(own->message), flags);
	while (len < 0 && (errno == ECONNRESET || errno == EINTR));
	return len < 0 && errno != EAGAIN ? 0 : len;
}

/* The thread's recorded error may belong to a request, so this leaves it as it is. */
static const char *why_lost(struct dma_transport *own)
{
	struct error_saved recorded;

	error_save(&recorded);
	if (!dma_relay_failure(own->relay))
		error_set(EPIPE, "it closed the connection");
	error_save(&own->failure);
	error_restore(&recorded);
	return own->failure.text;
}

/* The channel is not polled while a message waits to be taken, or after its end. */
static void service(struct transport *transport)
{
	struct dma_transport *own = (struct dma_transport *)transport;
	ssize_t len = transport->fds[0].revents ? receive(own, MSG_DONTWAIT) : -1;

	if (len < 0)
		return;
	transport->fds[0].fd = -1;
	own->len = len;
	if (len)
		transport->received++;
	else
		transport_lose(transport, why_lost(own));
}

static size_t take_message(struct transport *transport, union message *message)
{
	struct dma_transport *own = (struct dma_transport *)transport;

	memcpy(message, &own->message, own->len);
	transport->fds[0].fd = own->channel;
	return own->len;
}

/*
 * The relay has its own deadlines, so a message counts as delivered once it has it. If the
 * relay has ended, service() finds that out after the host's last messages.
 */
static void send_message(struct transport *transport, const void *message, size_t len)
{
	struct dma_transport *own = (struct dma_transport *)transport;

	if (send(own->channel, message, len, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
	    errno != EPIPE && errno != ECONNRESET)
		transport_lose(transport, "it has stopped taking messages");
	transport->delivered++;
}

int dma_transport_open(struct dma_transport *own, struct dma_card *card,
		       const struct dma_descriptor *host,
		       const struct dpuscope_wire_request *request)
{
	ssize_t len;

	own->channel = dma_relay_connect(&own->relay, card, host);
	if (own->channel < 0)
		return own->channel;
	own->transport = (struct transport) {
		.service = service,
		.take = take_message,
		.send = send_message,
		.fds = { { own->channel, POLLIN, 0 }, { .fd = -1 } },
		.shares_device = host->transport == DPUSCOPE_WIRE_MAILBOX,
	};
	send(own->channel, request, sizeof(*request), MSG_NOSIGNAL);
	len = receive(own, 0);
	if (len <= 0)
		return error_set(ECONNRESET, "cannot reach the host: %s", why_lost(own));
	return message_check_answer(&own->message, len, &own->transport.features);
}

void dma_transport_close(struct dma_transport *own)
{
	if (!own->relay)
		return;
	close(own->channel);
	dma_relay_stop(own->relay, LINGER_MS);
}
