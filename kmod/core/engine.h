/* SPDX-License-Identifier: GPL-2.0 */
/* The table through which the core drives a way of moving bytes. */
#ifndef DPUSCOPE_ENGINE_H
#define DPUSCOPE_ENGINE_H

#include <linux/bits.h>
#include <linux/list.h>

#include "buffer.h"
#include "job.h"
#include "text.h"

/* XXH64 with seed 0, and the first of the bytes that went into it. */
struct dpuscope_digest {
	u64 hash;
	u8 first_byte;
};

/**
 * enum dpuscope_engine_flag - what the core may assume of an engine
 * @DPUSCOPE_ENGINE_AGENT: it works with an agent. The DPU may initiate, and does by default
 * @DPUSCOPE_ENGINE_LANES: the host has queues, and may initiate. Without this a job
 *	has no lanes and no workers, and run_finish waits for the whole run
 * @DPUSCOPE_ENGINE_LISTENS: a buffer takes the address and the port on which it is offered
 * @DPUSCOPE_ENGINE_SELF_DRIVEN: the device starts its own DMA. There are no jobs, the
 *	buffer stays synced for the device, and the user may give the width of its addresses
 * @DPUSCOPE_ENGINE_USES_PORT: its data passes the function's port, whose counters therefore
 *	show that a slow operation is making progress
 */
enum dpuscope_engine_flag {
	DPUSCOPE_ENGINE_AGENT		= BIT(0),
	DPUSCOPE_ENGINE_LANES		= BIT(1),
	DPUSCOPE_ENGINE_LISTENS		= BIT(2),
	DPUSCOPE_ENGINE_SELF_DRIVEN	= BIT(3),
	DPUSCOPE_ENGINE_USES_PORT	= BIT(4),
};

/**
 * struct dpuscope_engine - an engine, in a module named dpuscope-NAME
 * @name: as users give it
 * @flags: enum dpuscope_engine_flag
 * @ops_mask: BIT(DPUSCOPE_OP_*) for each operation that its jobs can use
 *
 * @claim: a user binds @pdev. It must lead to dpuscope_device_attach(), directly or
 *	through a probe. Only the bind lock is held
 * @release: for a pci_driver: a user unbinds @pdev. It must lead to
 *	dpuscope_device_detach(), through a remove. Only the bind lock is held
 * @detach: optional: the core is done with the attachment, and the buffer is gone
 *
 * @publish: optional: dev->buffer is new; let the device or its agent find it
 * @unpublish: optional: undo that; there is no job. @why is NULL if the owner let
 *	go. Return false if the device may still reach the buffer, which is then
 *	never freed
 * @descriptor: optional: append what descriptor.bin holds
 * @info: optional: append members to buffer.json, each as ",\n  \"name\": value".
 *	These two may be called during a run, between publish and unpublish
 * @open_channel: for an engine whose agents are relayed by the buffer's owner: return the
 *	descriptor of a new channel, or -errno. It is called like those two. Such an engine
 *	has no descriptor.bin of the kernel's, and no jobs through debugfs
 * @peer_wait: with an agent: wait for one, as struct dpuscope_peer says, but
 *	not past a signal or dpuscope_device_halted(). Called with no job
 *
 * @job_pick: optional: choose the agent, waiting for one if need be. For a
 *	sender, lower params.size_bytes to what it has; -ENOENT if none is waiting
 * @job_setup: check the parameters, and fill in what struct dpuscope_job lists. It
 *	keeps no memory that grows with the job, because that has not been checked yet
 * @lanes_setup: register the buffer, and make a queue for each lane; optional for an engine
 *	with no lanes
 * @job_teardown: stop the device and undo as much of the three above as they
 *	did. If the job made a run and has no error, let the agent store its output. Once
 *	the job has failed, it must not wait long. Return false as for unpublish
 * @digest: hash part of a direction's data on the DPU. Called between runs
 * @run_prepare: optional: get ready for job->run.count transfers. If the job is
 *	checking, fill the DPU's destination with job->poison. Receivers have posted
 * @run_start: optional: tell the DPU to start, without waiting for it
 * @run_finish: optional: the lanes are done; wait for the DPU. Where it initiates,
 *	report its last progress, and set that flow's run.flow[].time_ns and
 *	run_latency. Set run.dpu_cpu_ns
 * @retransmissions: optional: between runs, give the total of both sides so far. Return
 *	false if it is not known
 * @stall_hint: optional: the run has stalled. Write what may explain that into @text
 *
 * @lane_begin: optional: a run begins; called before the lane's first submit
 * @submit: queue a request's operations, or shorten the request and queue those. -EAGAIN
 *	queues none, and asks the core to try again later
 * @commit: hand what was queued to the device: from 1 to DPUSCOPE_MAX_BATCH operations
 * @reap: return how many more operations have succeeded, signalled or not. They are the
 *	oldest, unless the job always signals: then store their tags, in an array of the
 *	lane's depth. Called even with none in flight
 * @flush: optional: the lane's requests are all reaped. -EAGAIN, until its data is
 *	known to have arrived; reap is called between tries
 * @arm: for a target or for interrupt completion: have dpuscope_lane_wake() called
 *	when there is something to reap. Return true if there may be already
 *
 * The callbacks from @detach to @stall_hint may sleep. All of them except @descriptor,
 * @info and @open_channel are called with the device's work_lock held. Those from @submit
 * on are the timed path: they run in the lane's thread, and must not sleep, allocate or log.
 *
 * A device has one job, and that job's load if there is one: see job->measured. A load goes
 * through the same callbacks. It starts at run_prepare, and its run_start comes when it is to stop.
 *
 * Callbacks for jobs and lanes fail by returning dpuscope_job_fail(). If reap has
 * also found requests that succeeded, it fails the job and returns them.
 */
struct dpuscope_engine {
	const char *name;
	u32 flags;
	u32 ops_mask;

	int (*claim)(struct pci_dev *pdev, const struct dpuscope_bind_params *params,
		     struct dpuscope_error *err);
	void (*release)(struct pci_dev *pdev);
	void (*detach)(struct dpuscope_device *dev);

	int (*publish)(struct dpuscope_device *dev, const struct dpuscope_buffer_params *params,
		       struct dpuscope_error *err);
	bool (*unpublish)(struct dpuscope_device *dev, const char *why);
	void (*descriptor)(struct dpuscope_device *dev, struct dpuscope_text *out);
	void (*info)(struct dpuscope_device *dev, struct dpuscope_text *out);
	int (*open_channel)(struct dpuscope_device *dev, struct dpuscope_error *err);
	int (*peer_wait)(struct dpuscope_device *dev, struct dpuscope_peer *peer,
			 struct dpuscope_error *err);

	int (*job_pick)(struct dpuscope_job *job);
	int (*job_setup)(struct dpuscope_job *job);
	int (*lanes_setup)(struct dpuscope_job *job);
	bool (*job_teardown)(struct dpuscope_job *job);
	int (*digest)(struct dpuscope_job *job, u32 direction, u64 offset, u64 len,
		      struct dpuscope_digest *digest);
	int (*run_prepare)(struct dpuscope_job *job);
	int (*run_start)(struct dpuscope_job *job);
	int (*run_finish)(struct dpuscope_job *job);
	bool (*retransmissions)(struct dpuscope_job *job, u64 *total);
	void (*stall_hint)(struct dpuscope_job *job, char *text, size_t size);

	void (*lane_begin)(struct dpuscope_lane *lane);
	int (*submit)(struct dpuscope_lane *lane, struct dpuscope_request *req);
	int (*commit)(struct dpuscope_lane *lane);
	int (*reap)(struct dpuscope_lane *lane, u32 *tags);
	int (*flush)(struct dpuscope_lane *lane);
	bool (*arm)(struct dpuscope_lane *lane);

	/* private: */
	struct list_head entry;
};

/* Unregistering aborts the engine's jobs and takes it off every device. */
int dpuscope_engine_register(struct dpuscope_engine *engine);
void dpuscope_engine_unregister(struct dpuscope_engine *engine);

/**
 * dpuscope_device_attach() - give a function an engine, binding it if need be
 * @pdev: the function
 * @engine: a registered engine
 * @attachment: copied. On failure the engine's detach is not called
 * @err: filled in on failure
 *
 * Return: 0, or -EBUSY if it has an engine, or another -errno.
 */
int dpuscope_device_attach(struct pci_dev *pdev, const struct dpuscope_engine *engine,
			   const struct dpuscope_attachment *attachment,
			   struct dpuscope_error *err);

/*
 * The hardware or its driver is going. Fails the job with @why, a constant
 * string, frees the buffer and calls the engine's detach, all without waiting
 * for userspace. The device is left with no engine, or unbound if a probe alone
 * had bound it. Does nothing unless @pdev has @engine.
 */
void dpuscope_device_detach(struct pci_dev *pdev, const struct dpuscope_engine *engine,
			    const char *why);

/*
 * For error recovery and shutdown. Halting fails the job with @why, a constant
 * string, and frees the buffer. The engine stays, but starts nothing until resume.
 */
void dpuscope_device_halt(struct pci_dev *pdev, const char *why);
void dpuscope_device_resume(struct pci_dev *pdev);

/* Returns why the device is halted, or NULL. dev->wait is woken when it is halted. */
static inline const char *dpuscope_device_halted(const struct dpuscope_device *dev)
{
	return READ_ONCE(dev->halted);
}

/*
 * A sender is waiting. The core will start jobs with for_sender set, one after
 * another, until job_pick finds none. Any context, between publish and
 * unpublish. Returns false if the buffer's owner takes no senders.
 */
bool dpuscope_device_offer(struct dpuscope_device *dev);
bool dpuscope_device_receiving(struct dpuscope_device *dev);

#endif
