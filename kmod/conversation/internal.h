/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of this directory share. */
#ifndef DPUSCOPE_CONVERSATION_INTERNAL_H
#define DPUSCOPE_CONVERSATION_INTERNAL_H

#include "conversation.h"

void dpuscope_conversation_work(struct work_struct *work);

/* These end a conversation, unless it has ended, for a fault or as a matter of course. */
__printf(3, 4)
void dpuscope_conversation_drop(struct dpuscope_conversation *conv, int code, const char *fmt, ...);
void dpuscope_conversation_let_go(struct dpuscope_conversation *conv, const char *why);
/* Like the two above, this needs the agents' lock. */
void dpuscope_conversation_send_bye(struct dpuscope_conversation *conv);

/* The first half of dpuscope_conversation_call(), which sends the request. */
int dpuscope_conversation_ask(struct dpuscope_job *job, u32 type,
			      struct dpuscope_wire_header *request, size_t len);
/* Returns when the run began for which GO was last sent. */
static inline u64 dpuscope_conversation_run_began_ns(const struct dpuscope_conversation *conv)
{
	return conv->runner->measured ? conv->load_armed_ns : conv->asked_ns;
}

/* Waits for the reply to GO, for as long as the run makes progress. */
int dpuscope_conversation_follow_run(struct dpuscope_job *job);

#endif
