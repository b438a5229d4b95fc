/* SPDX-License-Identifier: GPL-2.0 */
/* What all the jobs of one conversation share. */
#ifndef AGENT_AGENT_H
#define AGENT_AGENT_H

#include "descriptor.h"
#include "named_device.h"
#include "options.h"

/**
 * struct agent - the running program
 * @options: the user's command line
 * @named: the device that -p named, if it was given
 * @descriptor: the host's description of its buffer
 * @input_fd: the open input file, or -1
 * @input_bytes: the input's length when it was opened
 * @mover: the mover for the descriptor's engine
 * @own: belongs to the mover
 * @device_name: the device that the mover has opened
 */
struct agent {
	struct options options;
	struct named_device named;
	struct descriptor descriptor;
	int input_fd;
	uint64_t input_bytes;
	const struct mover *mover;
	void *own;
	const char *device_name;
};

static inline bool agent_is_sender(const struct agent *agent)
{
	return agent->options.command == COMMAND_SEND;
}

#endif
