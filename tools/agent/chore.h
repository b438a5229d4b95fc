/* SPDX-License-Identifier: GPL-2.0 */
/* Slow work, done on a thread of its own so that the pulse goes on. One at a time. */
#ifndef AGENT_CHORE_H
#define AGENT_CHORE_H

/* How much to hash, fill or copy between calls of chore_cancelled(). */
#define CHORE_PIECE_BYTES	(4UL << 20)

struct control;

/* Returns what @work does, with its error text. It is always waited for. */
int chore_run(struct control *control, int (*work)(void *arg), void *arg);

/* For the work: an error if its result is no longer wanted, or else 0. */
int chore_cancelled(void);

#endif
