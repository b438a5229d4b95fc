// SPDX-License-Identifier: GPL-2.0
#include "pick.h"

/**
 * struct search - one wait for an agent
 * @listener: where
 * @job: takes the peer, or NULL
 * @nr_mismatches: the listener's, when the wait began
 * @mismatch: there has been another
 * @peer: found; only a job may follow the pointer
 * @about: that peer
 */
struct search {
	struct dpuscope_rdma_listener *listener;
	struct dpuscope_job *job;
	u32 nr_mismatches;
	bool mismatch;
	struct dpuscope_rdma_peer *peer;
	struct dpuscope_peer about;
};

static struct dpuscope_rdma_peer *best(struct dpuscope_rdma_listener *listener, u32 role)
{
	struct dpuscope_rdma_peer *peer, *newest = NULL;

	lockdep_assert_held(&listener->peers_lock);
	list_for_each_entry(peer, &listener->peers, entry) {
		if (peer->role != role || !peer->talk.greeted || peer->lost || peer->served)
			continue;
		if (role == DPUSCOPE_WIRE_SENDER)
			return peer;
		newest = peer;
	}
	return newest;
}

static bool search_ends(void *arg)
{
	struct search *search = arg;
	struct dpuscope_rdma_listener *listener = search->listener;
	bool for_sender = search->job && search->job->for_sender;

	if (search->peer)
		return true;
	spin_lock(&listener->peers_lock);
	search->mismatch = listener->nr_mismatches != search->nr_mismatches;
	search->peer = best(listener, for_sender ? DPUSCOPE_WIRE_SENDER : DPUSCOPE_WIRE_SERVE);
	if (search->peer) {
		search->about = search->peer->about;
		search->peer->job = search->job;
		search->peer->served = for_sender;
	}
	spin_unlock(&listener->peers_lock);
	return search->peer || search->mismatch;
}

static struct search search_of(struct dpuscope_device *dev, struct dpuscope_job *job)
{
	struct search search = { .listener = dpuscope_rdma_listener_of(dev), .job = job };

	spin_lock(&search.listener->peers_lock);
	search.nr_mismatches = search.listener->nr_mismatches;
	spin_unlock(&search.listener->peers_lock);
	return search;
}

static int explain(struct search *search, struct dpuscope_error *err)
{
	struct dpuscope_rdma_listener *listener = search->listener;
	const char *advice = "run 'dpuscope-agent serve' on the DPU, with the descriptor";
	int ret;

	spin_lock(&listener->peers_lock);
	ret = dpuscope_error_set(err, search->mismatch ? -EPROTONOSUPPORT : -ETIMEDOUT,
				 "no agent came to %pISpc: %s", &listener->address.any,
				 listener->trouble.text[0] ? listener->trouble.text : advice);
	spin_unlock(&listener->peers_lock);
	return ret;
}

int dpuscope_rdma_pick_wait(struct dpuscope_device *dev, struct dpuscope_peer *about,
			    struct dpuscope_error *err)
{
	struct search search = search_of(dev, NULL);
	long left;

	left = wait_event_interruptible_timeout(dev->wait,
						dpuscope_device_halted(dev) || search_ends(&search),
						msecs_to_jiffies(about->timeout_ms));
	if (search.peer) {
		search.about.timeout_ms = about->timeout_ms;
		*about = search.about;
		return 0;
	}
	if (left < 0)
		return dpuscope_error_set(err, -EINTR, "interrupted while waiting for an agent");
	if (left && !search.mismatch)
		return dpuscope_error_set(err, -ENODEV, "%s: %s", dpuscope_device_name(dev),
					  dpuscope_device_halted(dev) ?: "it was halted");
	return explain(&search, err);
}

struct dpuscope_rdma_peer *dpuscope_rdma_pick(struct dpuscope_job *job)
{
	struct search search = search_of(job->dev, job);
	struct dpuscope_error err;
	int ret;

	if (job->for_sender) {
		search_ends(&search);
		if (!search.peer)
			dpuscope_job_fail(job, -ENOENT, "no sender is waiting");
		return search.peer;
	}
	dpuscope_job_wait(job, search_ends, &search, DPUSCOPE_PEER_TIMEOUT_MS);
	if (!search.peer) {
		ret = explain(&search, &err);
		dpuscope_job_fail(job, ret, "%s", err.text);
	}
	return search.peer;
}
