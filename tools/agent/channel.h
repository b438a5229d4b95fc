/* SPDX-License-Identifier: GPL-2.0 */
/* Completion channels that are waited for with poll(). */
#ifndef AGENT_CHANNEL_H
#define AGENT_CHANNEL_H

#include <fcntl.h>
#include <infiniband/verbs.h>

/* Returns NULL and sets errno on failure. */
static inline struct ibv_comp_channel *channel_create(struct ibv_context *verbs)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(verbs);

	if (channel)
		fcntl(channel->fd, F_SETFL, O_NONBLOCK);
	return channel;
}

/* Takes one event, if there is one. Its CQ must be asked again for the next. */
static inline void channel_clear(struct ibv_comp_channel *channel)
{
	struct ibv_cq *cq;
	void *context;

	if (!ibv_get_cq_event(channel, &cq, &context))
		ibv_ack_cq_events(cq, 1);
}

#endif
