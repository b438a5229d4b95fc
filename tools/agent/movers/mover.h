/* SPDX-License-Identifier: GPL-2.0 */
/* The table through which the agent drives a way of moving bytes. */
#ifndef AGENT_MOVERS_MOVER_H
#define AGENT_MOVERS_MOVER_H

#include "agent/control/transport.h"
#include "agent/job/lane.h"

#define noinline	__attribute__((__noinline__))

/**
 * struct mover - the agent's half of an engine
 * @stall_ms: a run fails once none of the job's operations has completed for this long.
 *	With 0 that is left to the host, which can tell a slow network from a stalled one
 *
 * @open: open the device, set agent->device_name, and make @request of the host.
 *	Set *@transport, on which HELLO is the next message
 * @close: undo @open, however far it came. There is no job
 *
 * @job_setup: check the job's parameters, and fill in job->limits
 * @flow_setup: let the device reach flow->region, which is mapped and not yet filled
 * @flow_connect: make a queue for each of the flow's lanes, with space for lane->depth and
 *	lane->ahead, and set their event_fd. Set flow->inline_bytes and
 *	flow->early_completion, if they apply
 * @answer: optional: answer GREET, PUT_KEYS, GET_KEYS and COUNTERS, which a job otherwise lacks
 * @job_teardown: stop the device and undo the three above, however far they came
 * @lane_begin: optional: get ready for a run. The lane's cursor is set
 * @lane_end: optional: every lane has finished the run. Do what must come before DONE,
 *	but would disturb a lane that is still timed
 *
 * @submit: queue up to @room operations, and get them from lane_take(). The queue has
 *	space for @room more, and the cursor has some left. Fewer may be queued, or none
 * @commit: hand what @submit queued to the device. It is called only if there is any.
 *	@reap may come between the two, and after a failure the commit may never come
 * @reap: store the numbers of up to DPUSCOPE_BATCH operations that have completed, in
 *	order, and return how many. Each stands for all the operations before it too
 * @flush: optional: all operations have completed. Return true once their data is known
 *	to have arrived. @reap is called between tries
 * @request_event: make lane->event_fd readable at the next completion
 * @take_event: lane->event_fd is readable, so consume the event
 *
 * Up to @lane_end, a callback fails by returning an error with a text. It may block,
 * but those for a job must give up at task_cancelled(). From @submit on, callbacks are the
 * timed path. They run in the lane's worker, and must not sleep, allocate or print. They
 * fail by calling lane_fail(), after which @reap still returns the successes that it has.
 */
struct mover {
	unsigned int stall_ms;

	int (*open)(struct agent *agent, const struct dpuscope_wire_request *request,
		    struct transport **transport);
	void (*close)(struct agent *agent);

	int (*job_setup)(struct job *job);
	int (*flow_setup)(struct job *job, struct flow *flow);
	int (*flow_connect)(struct job *job, struct flow *flow);
	int (*answer)(struct job *job, const union message *request, union message *reply);
	void (*job_teardown)(struct job *job);
	int (*lane_begin)(struct lane *lane);
	int (*lane_end)(struct lane *lane);

	void (*submit)(struct lane *lane, uint32_t room);
	void (*commit)(struct lane *lane);
	uint32_t (*reap)(struct lane *lane, uint64_t *numbers);
	bool (*flush)(struct lane *lane);
	void (*request_event)(struct lane *lane);
	void (*take_event)(struct lane *lane);
};

extern const struct mover rdma_mover;
extern const struct mover dma_mover;

/* Their engines, as the agent lists them for the command. */
#define MOVER_ENGINES	"rdma,dma"

#endif
