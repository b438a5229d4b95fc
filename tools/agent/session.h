/* SPDX-License-Identifier: GPL-2.0 */
/* Answering the host's requests, in the order that the protocol allows. */
#ifndef AGENT_SESSION_H
#define AGENT_SESSION_H

#include "control.h"
#include "job.h"

/* A sender's last run. */
struct sent {
	uint64_t bytes;
	uint64_t time_ns;
};

/*
 * Serves from HELLO until BYE, or for a sender until its job's END, which fills
 * in @sent. Returns 0 if the host ended it and said that all was well.
 */
int session_serve(struct site *site, struct control *control, struct sent *sent);

#endif
