// SPDX-License-Identifier: GPL-2.0
/* The real workers and lanes, on a device that is slow or has stalled. */
#include <sched.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "agent/job/workers.h"
#include "agent/movers/mover.h"
#include "agent/tests/support.h"

#define STALL_MS	300
#define OPS_PER_LANE	10

static struct itimerspec pace;
static atomic_uint served;

static int connect_flow(struct job *job, struct flow *flow)
{
	for (uint32_t i = 0; i < job->params.queues; i++) {
		flow->lanes[i].event_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
		timerfd_settime(flow->lanes[i].event_fd, 0, &pace, NULL);
	}
	return 0;
}

static void submit(struct lane *lane, uint32_t room)
{
	lane_take(lane, room, false, &(struct dpuscope_series){});
}

/* One operation completes at each tick, and the second queue waits until the first is done. */
static uint32_t reap(struct lane *lane, uint64_t *numbers)
{
	if (read(lane->event_fd, numbers, sizeof(*numbers)) < 0 ||
	    lane->posted == lane->completed || served / OPS_PER_LANE != lane->queue)
		return 0;
	served++;
	numbers[0] = lane->completed;
	return 1;
}

static void ignore(struct lane *lane __maybe_unused)
{
}

static int run_at(uint64_t rate, uint64_t count, uint32_t completion, long tick_ns)
{
	static const struct mover mover = {
		.stall_ms = STALL_MS, .flow_connect = connect_flow, .submit = submit, .reap = reap,
		.commit = ignore, .request_event = ignore, .take_event = ignore,
	};
	struct agent agent = { .mover = &mover };
	struct job job = {
		.agent = &agent, .depth = 1, .count = count,
		.params = { .queues = count > 1 ? 2 : 1, .completion = completion, .rate = rate },
		.split.max_op = 1, .flows[0].role = ROLE_INITIATOR,
	};
	uint64_t start_ns = monotonic_ns();
	int ret;

	served = 0;
	pace = (struct itimerspec){ { 0, tick_ns }, { 0, tick_ns } };
	dpuscope_layout_init(&job.layout, 1, 0, 0, DPUSCOPE_TO_HOST, DPUSCOPE_PATTERN_SEQ);
	assert_ok(job_connect(&job) ?: run_arm(&job));
	assert_int_equal(poll(&(struct pollfd){ workers_go(job.workers), POLLIN, 0 }, 1, 20000), 1);
	assert_true(monotonic_ns() - start_ns >= STALL_MS * NSEC_PER_MSEC);
	ret = run_finish(&job, &(struct dpuscope_wire_done){});
	workers_destroy(job.workers);
	return ret;
}

static int run(uint32_t completion, long tick_ns)
{
	return run_at(0, 2 * OPS_PER_LANE, completion, tick_ns);
}

TEST(a_stall_is_found_when_polling_and_when_sleeping)
{
	assert_error(run(DPUSCOPE_COMPLETION_POLL, 0), ETIMEDOUT,
		     "completed for 0.3 s; the run stopped at 0 bytes and 0 operations");
	assert_error(run(DPUSCOPE_COMPLETION_IRQ, 0), ETIMEDOUT, "completed for 0.3 s");
}

/* One CPU makes one worker. With two, the first could be held up while the second counts time. */
TEST(a_queue_may_wait_while_another_makes_progress)
{
	cpu_set_t all, one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	assert_ok(sched_getaffinity(0, sizeof(all), &all));
	assert_ok(sched_setaffinity(0, sizeof(one), &one));
	assert_ok(run(DPUSCOPE_COMPLETION_IRQ, 2 * STALL_MS * NSEC_PER_MSEC / OPS_PER_LANE));
	assert_ok(sched_setaffinity(0, sizeof(all), &all));
}

TEST(waiting_for_the_schedule_is_no_stall_and_takes_no_cpu)
{
	clock_t before = clock();

	assert_ok(run_at(1, 1, DPUSCOPE_COMPLETION_POLL, NSEC_PER_MSEC));
	assert_true(clock() - before < CLOCKS_PER_SEC / 5);
	assert_error(run_at(100, 1, DPUSCOPE_COMPLETION_IRQ, 0), ETIMEDOUT, "completed for 0.3 s");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stall_is_found_when_polling_and_when_sleeping),
		cmocka_unit_test(a_queue_may_wait_while_another_makes_progress),
		cmocka_unit_test(waiting_for_the_schedule_is_no_stall_and_takes_no_cpu),
	};

	return unit_run(tests, ARRAY_SIZE(tests));
}
