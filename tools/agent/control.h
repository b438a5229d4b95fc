/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The control connection. Its thread does nothing slow, and whenever it waits
 * it waits here, where the pulse is sent and the host is watched.
 */
#ifndef AGENT_CONTROL_H
#define AGENT_CONTROL_H

#include "connection.h"
#include "message.h"

#define CONTROL_SENDS	8

/* Fills in a pulse's progress. */
typedef void control_progress_fn(void *arg, struct dpuscope_wire_progress *flow);

/**
 * struct control - the connection and its messages
 * @connection: the caller resolves it before control_open(), and closes it after control_close()
 * @signal_fd: the caller's signalfd, or -1; any signal ends the session
 * @lifeline_fd: the caller's, or -1; the host has gone when this file ends
 */
struct control {
	struct connection connection;
	int signal_fd;
	int lifeline_fd;

	/* private: */
	struct ibv_comp_channel *channel;
	union message *messages;
	struct ibv_mr *mr;
	uint32_t received_bytes[DPUSCOPE_WIRE_CONTROL_RING];
	uint64_t received;
	uint64_t taken;
	uint64_t sent;
	uint64_t delivered;
	uint64_t delivery_deadline_ns;
	uint64_t pulse_due_ns;
	uint32_t run_seq;
	control_progress_fn *progress;
	void *progress_arg;
	int signal;
	const char *lost;
};

/* What control_open() pins. */
uint64_t control_pinned_bytes(void);

/* Connects, after which the caller sends HELLO. Call control_close() either way. */
int control_open(struct control *control, const struct adapter *adapter,
		 struct dpuscope_wire_request *request);

/* Gives what was sent a moment to arrive. */
void control_close(struct control *control);

/* Waits for a request that passes message_check(). An error ends the session. */
int control_receive(struct control *control, union message *request);

/* A failure shows in the next control_receive(). */
void control_send(struct control *control, const union message *message);

/* Is a request waiting, or the session over? Then the one in hand needs no reply. */
bool control_overtaken(const struct control *control);

/* Waits until @fd is readable, and returns true; or, if @yielding, until control_overtaken(). */
bool control_wait(struct control *control, int fd, bool yielding);

/* Pulses faster, and with progress, until it is called again with no @progress. */
void control_set_run(struct control *control, uint32_t seq, control_progress_fn *progress,
		     void *arg);

#endif
