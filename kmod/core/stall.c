// SPDX-License-Identifier: GPL-2.0
/*
 * Waits for a run for as long as it makes progress, whoever initiates it.
 *
 * Progress is a completion on any queue. Over a slow network the next one may be far off,
 * so the traffic of the port counts too. But the port also carries retransmissions and
 * other programs' data, so it counts only up to what could precede a completion.
 * A job with a rate also gets the time that can pass before its next transfer is due.
 */
#include <linux/sizes.h>

#include "internal.h"
#include "source.h"

#define CHECK_MS	250
/* Between two checks, the control messages come to a fifth of this. */
#define QUIET_BYTES	SZ_4K
/* This allows for headers, and for sending each packet a few times. */
#define TRAFFIC_FACTOR	4

/**
 * struct watch - what has happened in a run
 * @job: the job
 * @port: the port's counters. They are opened only when a check finds no completion
 * @completed: the sum of all bytes and operations that had completed at the last check
 * @idle_checks: the checks since @completed grew
 * @quiet_checks: the checks since @completed grew or the port was busy
 * @port_known: @port_bytes was read since @completed grew
 * @port_bytes: the port's total at the last check
 * @traffic: how much @port_bytes has grown since @completed did
 */
struct watch {
	struct dpuscope_job *job;
	struct dpuscope_reader *port;
	u64 completed;
	u32 idle_checks;
	u32 quiet_checks;
	bool port_known;
	u64 port_bytes;
	u64 traffic;
};

static struct dpuscope_flow_figures completed_in(struct dpuscope_job *job, u32 direction)
{
	struct dpuscope_flow_figures sum = {};
	struct dpuscope_lane *lane;

	dpuscope_for_each_lane(lane, job)
		if (lane->direction == direction)
			dpuscope_loop_add_progress(lane, &sum);
	spin_lock_irq(&job->report_lock);
	sum.bytes = max(sum.bytes, job->reported[direction].bytes);
	sum.ops = max(sum.ops, job->reported[direction].ops);
	spin_unlock_irq(&job->report_lock);
	return sum;
}

static bool counts_data(const struct dpuscope_job *job, const struct dpuscope_counter *counter)
{
	if (counter->meaning == DPUSCOPE_MEANS_BYTES_TO_HOST)
		return dpuscope_job_has(job, DPUSCOPE_TO_HOST);
	return counter->meaning == DPUSCOPE_MEANS_BYTES_TO_DPU &&
	       dpuscope_job_has(job, DPUSCOPE_TO_DPU);
}

/* Software RDMA may count only packets. Its bytes then show in the netdev's statistics. */
static struct dpuscope_reader *open_port(struct dpuscope_job *job)
{
	static const enum dpuscope_source_kind kinds[] = {
		DPUSCOPE_SOURCE_RDMA_PORT, DPUSCOPE_SOURCE_RDMA_DRIVER, DPUSCOPE_SOURCE_NETDEV,
	};
	struct dpuscope_reader *reader;
	u32 kind, i;

	for (kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
		reader = dpuscope_reader_open(job->dev, kinds[kind]);
		for (i = 0; reader && i < reader->nr; i++)
			if (counts_data(job, &reader->counters[i]))
				return reader;
		dpuscope_reader_close(reader);
	}
	return NULL;
}

/* Returns what the port has moved in the job's directions since the last check. */
static u64 read_traffic(struct watch *watch)
{
	u64 total = 0, before = watch->port_bytes;
	bool known = watch->port_known;
	u32 i;

	if (!(watch->job->dev->engine->flags & DPUSCOPE_ENGINE_USES_PORT))
		return 0;
	if (!watch->port)
		watch->port = open_port(watch->job);
	if (!watch->port || dpuscope_source_read(watch->port))
		return 0;
	for (i = 0; i < watch->port->nr; i++)
		if (counts_data(watch->job, &watch->port->counters[i]))
			total += watch->port->values[i];
	watch->port_bytes = total;
	watch->port_known = true;
	return known && total > before ? total - before : 0;
}

/* Each queue completes in order, so only its operations up to the next signal matter. */
static bool traffic_is_too_much(const struct watch *watch)
{
	const struct dpuscope_job *job = watch->job;
	u64 longest = min(job->params.size_bytes, job->split.max_op);

	longest = min_not_zero(longest, min_not_zero(job->split.host_span, job->split.dpu_span));
	return watch->traffic > TRAFFIC_FACTOR * job->nr_lanes * (longest + DPUSCOPE_SIGNAL_BYTES);
}

static u32 checks_in_a_stall(const struct dpuscope_job *job)
{
	return (DPUSCOPE_STALL_TIMEOUT_MS + dpuscope_pace_longest_gap_ms(&job->params)) / CHECK_MS;
}

static bool has_stalled(struct watch *watch)
{
	struct dpuscope_flow_figures figures;
	u64 completed = 0, traffic;
	u32 direction;

	dpuscope_for_each_flow(direction, watch->job) {
		figures = completed_in(watch->job, direction);
		completed += figures.bytes + figures.ops;
	}
	if (completed != watch->completed) {
		*watch = (struct watch){
			.job = watch->job, .port = watch->port, .completed = completed,
		};
		return false;
	}
	traffic = read_traffic(watch);
	watch->traffic += traffic;
	watch->idle_checks++;
	watch->quiet_checks = traffic < QUIET_BYTES ? watch->quiet_checks + 1 : 0;
	if (traffic_is_too_much(watch))
		return watch->idle_checks >= checks_in_a_stall(watch->job);
	return watch->quiet_checks >= checks_in_a_stall(watch->job);
}

/* Names the first queue that has not finished. Without one, only the DPU knows which it is. */
static u32 find_stalled(struct dpuscope_job *job, char *who, size_t size)
{
	struct dpuscope_lane *lane;
	u32 direction;

	dpuscope_for_each_lane(lane, job) {
		if (!dpuscope_loop_done(lane)) {
			snprintf(who, size, "queue %u", lane->queue);
			return lane->direction;
		}
	}
	snprintf(who, size, "the DPU");
	dpuscope_for_each_flow(direction, job)
		if (completed_in(job, direction).bytes < job->run.count * job->params.size_bytes)
			return direction;
	return dpuscope_job_has(job, DPUSCOPE_TO_HOST) ? DPUSCOPE_TO_HOST : DPUSCOPE_TO_DPU;
}

static int fail_for_stall(const struct watch *watch)
{
	struct dpuscope_job *job = watch->job;
	char who[24], whole[32] = "", port[64] = "", hint[112] = "";
	u32 direction = find_stalled(job, who, sizeof(who));
	struct dpuscope_flow_figures done = completed_in(job, direction);

	if (!job->measured)
		snprintf(whole, sizeof(whole), " of %llu", job->run.count * job->params.size_bytes);
	if (traffic_is_too_much(watch))
		snprintf(port, sizeof(port), ", though the port moved %llu KiB",
			 watch->traffic >> 10);
	if (job->dev->engine->stall_hint)
		job->dev->engine->stall_hint(job, hint, sizeof(hint));
	return dpuscope_job_fail(job, -ETIMEDOUT,
				 "%s: %s completed nothing for %lu s%s; the run stopped at %llu%s bytes and %llu operations%s%s",
				 dpuscope_direction_names[direction], who,
				 watch->idle_checks * CHECK_MS / MSEC_PER_SEC, port, done.bytes,
				 whole, done.ops, *hint ? "; " : "", hint);
}

/* Time is counted in checks, so that a pause of the whole machine is not taken for a stall. */
int dpuscope_job_follow(struct dpuscope_job *job, bool (*done)(void *arg), void *arg)
{
	struct watch watch = { .job = job };

	while (dpuscope_job_wait(job, done, arg, CHECK_MS) && !dpuscope_job_error(job))
		if (has_stalled(&watch))
			fail_for_stall(&watch);
	dpuscope_reader_close(watch.port);
	return dpuscope_job_error(job);
}
EXPORT_SYMBOL_GPL(dpuscope_job_follow);
