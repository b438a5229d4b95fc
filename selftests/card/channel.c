// SPDX-License-Identifier: GPL-2.0
/* Completion channels and the file of asynchronous events. Each is a pair of sockets. */
#include <fcntl.h>
#include <rdma/ib_user_verbs.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "card.h"

static void release_channel(struct object *object)
{
	struct channel *channel = (struct channel *)object;

	real_close(channel->reader);
	real_close(channel->writer);
}

struct channel *channel_of_fd(const struct context *context, int fd)
{
	struct object *object;

	LIST_FOREACH(object, &context->objects, link)
		if (object->type == OBJECT_CHANNEL && ((struct channel *)object)->fd == fd)
			return (struct channel *)object;
	return NULL;
}

struct channel *channel_new(struct context *context, size_t event_size)
{
	struct channel *channel, *closed;
	int fds[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds))
		return NULL;
	/* A channel that had the same number has been closed by the program. */
	closed = channel_of_fd(context, fds[0]);
	if (closed && closed != context->async)
		object_destroy(&closed->object);

	channel = object_new(context, OBJECT_CHANNEL, sizeof(*channel));
	if (!channel) {
		real_close(fds[0]);
		real_close(fds[1]);
		return NULL;
	}
	channel->object.release = release_channel;
	channel->fd = fds[0];
	channel->reader = fcntl(fds[0], F_DUPFD_CLOEXEC, 0);
	channel->writer = fds[1];
	channel->event_size = event_size;
	return channel;
}

/* A completion event is the first member of an asynchronous one. */
bool channel_send(struct channel *channel, uint64_t element, uint32_t type)
{
	struct ib_uverbs_async_event_desc event = { .element = element, .event_type = type };

	return send(channel->writer, &event, channel->event_size, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

uint32_t channel_purge(struct channel *channel, uint64_t element)
{
	struct ib_uverbs_async_event_desc event = {};
	uint32_t purged = 0;
	int unread = 0;

	ioctl(channel->reader, FIONREAD, &unread);
	for (; unread > 0; unread -= channel->event_size) {
		if (recv(channel->reader, &event, channel->event_size, MSG_DONTWAIT) <= 0)
			break;
		if (event.element == element)
			purged++;
		else
			channel_send(channel, event.element, event.event_type);
	}
	return purged;
}
