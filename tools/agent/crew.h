/* SPDX-License-Identifier: GPL-2.0 */
/* The threads that drive a job's lanes. Only the control thread calls these. */
#ifndef AGENT_CREW_H
#define AGENT_CREW_H

#include "lane.h"

struct crew;

/* What a thread does when its lanes have nothing for it. */
enum crew_idle {
	CREW_SPIN,
	/* Polls, but lets other threads run first: rxe and siw do their work in threads. */
	CREW_YIELD,
	CREW_SLEEP,
};

/**
 * crew_create() - start a job's threads, which sleep until crew_arm()
 * @out: the crew
 * @verbs: the lanes' device
 * @movers: lanes that are not ROLE_TARGET; each gets a thread while there are CPUs
 * @targets: the other lanes, which share a thread that never spins
 * @idle: for the movers' threads
 */
int crew_create(struct crew **out, struct ibv_context *verbs, uint32_t movers, uint32_t targets,
		enum crew_idle idle);

/* Gives @lane, whose route is set, to a thread. Returns the channel for its CQ. */
struct ibv_comp_channel *crew_assign(struct crew *crew, struct lane *lane);

/* Hands over the armed lanes. Those that the host initiates start now, the rest at crew_go(). */
void crew_arm(struct crew *crew);
void crew_go(struct crew *crew);

/* Becomes readable when every lane is done, or one has failed. */
int crew_fd(const struct crew *crew);

/* Takes the lanes back, stopping them if need be. Returns the threads' CPU time in the run. */
uint64_t crew_collect(struct crew *crew);

/* Ends the threads and any run. Then destroy the lanes' CQs, and last the crew. Both take NULL. */
void crew_stop(struct crew *crew);
void crew_destroy(struct crew *crew);

#endif
