/* SPDX-License-Identifier: GPL-2.0 */
/* Answers the host's requests, in the order that the protocol allows, over any transport. */
#ifndef AGENT_CONTROL_CONVERSATION_H
#define AGENT_CONTROL_CONVERSATION_H

#include "control.h"

/* What a sender's last run moved. */
struct sent {
	uint64_t bytes;
	uint64_t time_ns;
};

/*
 * Serves from HELLO until BYE, or for a sender until its job's END, which fills
 * in @sent. Returns 0 if the host ended it and said that all was well.
 */
int conversation_serve(struct agent *agent, struct control *control, struct sent *sent);

/* Answers a request that is in turn, other than GO, END and BYE. It sets @reply's body. */
int request_answer(struct job *job, const union message *request, union message *reply);

#endif
