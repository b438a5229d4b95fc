/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The control thread's use of a transport. That thread does nothing slow, and all its
 * waiting is done here, so that the pulse is always sent and the host always watched.
 */
#ifndef AGENT_CONTROL_CONTROL_H
#define AGENT_CONTROL_CONTROL_H

#include "transport.h"

/**
 * struct control - the caller sets the first three members, and zeroes the rest
 * @transport: an open transport
 * @signal_fd: a signalfd, or -1. Any signal ends the conversation
 * @input_fd: standard input, if its end means that the host has gone, or -1
 */
struct control {
	struct transport *transport;
	int signal_fd;
	int input_fd;

	/* private: */
	uint64_t taken;
	uint64_t sent;
	uint64_t delivery_deadline_ns;
	uint64_t pulse_due_ns;
	uint32_t run_seq;
	struct job *running;
	int signal;
};

/* Sends HELLO, and starts the pulse. */
void control_start(struct control *control, const union message *hello);

/* Stops the pulse, and gives the messages that were sent some time to arrive. */
void control_finish(struct control *control);

/* Waits for a request that passes message_check(). An error ends the conversation. */
int control_receive(struct control *control, union message *request);

/* A failure shows in the next control_receive(). */
void control_send(struct control *control, const union message *message);

/* True if a request is waiting or the conversation is over. The last then needs no reply. */
bool control_overtaken(const struct control *control);

/* Returns true once @fd is readable. If @yielding, returns false at control_overtaken(). */
bool control_wait(struct control *control, int fd, bool yielding);

/* Makes the pulse carry the progress of @running, until it is called again with NULL. */
void control_set_run(struct control *control, uint32_t seq, struct job *running);

#endif
