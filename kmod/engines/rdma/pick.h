/* SPDX-License-Identifier: GPL-2.0 */
/* Waiting for an agent, and choosing among several. */
#ifndef DPUSCOPE_RDMA_PICK_H
#define DPUSCOPE_RDMA_PICK_H

#include "peer.h"

/* The engine's peer_wait. */
int dpuscope_rdma_pick_wait(struct dpuscope_device *dev, struct dpuscope_peer *about,
			    struct dpuscope_error *err);

/*
 * Gives @job the newest serving agent, or for a sender's job the one that has
 * waited longest, until dpuscope_rdma_peer_release(). Fails the job and returns
 * NULL if there is none.
 */
struct dpuscope_rdma_peer *dpuscope_rdma_pick(struct dpuscope_job *job);

#endif
