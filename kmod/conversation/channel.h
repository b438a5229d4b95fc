/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A transport for an engine that has no connection to the DPU. The buffer's owner
 * relays each agent's messages through a file, as uapi/dpuscope_ioctl.h describes.
 */
#ifndef DPUSCOPE_CHANNEL_H
#define DPUSCOPE_CHANNEL_H

#include "conversation.h"

/* The engine's open_channel. */
int dpuscope_channel_open(struct dpuscope_device *dev, struct dpuscope_error *err);

/* For unpublish, before dpuscope_agents_destroy(): ends the channels that have no agent yet. */
void dpuscope_channels_shut(struct dpuscope_device *dev);

#endif
