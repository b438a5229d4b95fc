// SPDX-License-Identifier: GPL-2.0
/* The real lane on a strict fake queue, against a host that follows dpuscope_wire.h. */
#include <stdlib.h>
#include <string.h>

#include "agent/lane.h"
#include "fake_qp.h"
#include "uapi/dpuscope_wire.h"

#define DATA_BYTES	(64 << 10)
#define DPU_SHIFT	14
#define HOST_SHIFT	13
#define HOST_BYTES	(2 * DATA_BYTES)
/* Spans lie far apart, as a device's addresses may. */
#define KEY_SHIFT	32
#define MAX_STEPS	1000000

static struct {
	struct route route;
	struct lane lane;
	struct fake_qp fake;
	struct ibv_mr mrs[DATA_BYTES >> DPU_SHIFT];
	struct ibv_mr *mr_table[DATA_BYTES >> DPU_SHIFT];
	struct host_key keys[HOST_BYTES >> HOST_SHIFT];
	uint8_t data[DATA_BYTES];
	uint8_t host[HOST_BYTES];
} rig;

/* The host's view of a run. */
struct host {
	struct dpuscope_cursor cursor;
	uint64_t total_ops;
	uint64_t ops;
	uint64_t bytes;
	uint64_t credit;
	bool closed;
};

static void set_up(uint32_t direction, enum role role, uint32_t op, uint64_t size, uint32_t depth)
{
	uint32_t ring = (depth + 3) / 4 * 4;

	lane_free(&rig.lane);
	memset(&rig, 0, sizeof(rig));
	for (uint32_t i = 0; i < ARRAY_SIZE(rig.mrs); i++) {
		rig.mrs[i].lkey = i;
		rig.mr_table[i] = &rig.mrs[i];
	}
	for (uint32_t i = 0; i < ARRAY_SIZE(rig.keys); i++)
		rig.keys[i] = (struct host_key){ .addr = (uint64_t)i << KEY_SHIFT, .rkey = i };
	for (uint32_t i = 0; i < DATA_BYTES; i++)
		(direction == DPUSCOPE_TO_HOST ? rig.data : rig.host + 5)[i] = i % 251 + 1;

	rig.route = (struct route) {
		.direction = direction, .role = role, .op = op,
		.queues = 1, .depth = depth, .ring = ring,
		.split = { 6000, 1 << HOST_SHIFT, 1 << DPU_SHIFT },
		.data = rig.data, .mrs = rig.mr_table, .dpu_shift = DPU_SHIFT,
		.keys = op == DPUSCOPE_OP_SEND ? NULL : rig.keys, .host_shift = HOST_SHIFT,
	};
	dpuscope_layout_init(&rig.route.layout, size, 0, 5, direction, DPUSCOPE_PATTERN_SEQ);
	fake_qp_init(&rig.fake, caps_queues(role, role == ROLE_RECEIVER ? ring : depth,
					    caps_inline_bytes(direction, role, size)));
	rig.lane.route = &rig.route;
	rig.lane.qp = &rig.fake.qp;
	rig.lane.cq = &rig.fake.cq;
	rig.lane.inline_bytes = rig.fake.cap.max_inline_data;
	assert_int_equal(lane_init(&rig.lane), 0);
	assert_int_equal(lane_greet(&rig.lane), 0);
	fake_qp_finish_send(&rig.fake, IBV_WC_SUCCESS);
}

static struct host arm(uint64_t count, bool timing)
{
	struct host host = { .credit = rig.route.ring };
	struct dpuscope_cursor walk;
	struct dpuscope_step step;

	dpuscope_cursor_init(&host.cursor, &rig.route.layout, &rig.route.split, rig.route.direction,
			     count, rig.lane.queue, rig.route.queues, DPUSCOPE_PLAN_ALIGN);
	for (walk = host.cursor; walk.left; host.total_ops++) {
		dpuscope_cursor_peek(&walk, &step);
		dpuscope_cursor_take(&walk, &step);
	}
	assert_int_equal(lane_arm(&rig.lane, count, timing), 0);
	return host;
}

static struct dpuscope_step next_step(struct host *host)
{
	struct dpuscope_step step;

	assert_true(host->cursor.left);
	dpuscope_cursor_peek(&host->cursor, &step);
	dpuscope_cursor_take(&host->cursor, &step);
	host->ops++;
	host->bytes += step.len;
	return step;
}

static uint8_t *local_bytes(struct ibv_sge sge)
{
	uint64_t offset = sge.addr - (uintptr_t)rig.data;

	assert_int_equal(offset >> DPU_SHIFT, sge.lkey);
	assert_int_equal((offset + sge.length - 1) >> DPU_SHIFT, sge.lkey);
	return rig.data + offset;
}

static uint8_t *remote_bytes(const struct fake_request *request)
{
	uint64_t span = request->wr.wr.rdma.rkey;
	uint64_t within = request->wr.wr.rdma.remote_addr - (span << KEY_SHIFT);

	assert_in_range(within, 0, (1 << HOST_SHIFT) - request->sge.length);
	return rig.host + (span << HOST_SHIFT) + within;
}

/* The host posts a receive for each one used, and says so as late as the protocol allows. */
static void use_host_receive(struct host *host)
{
	uint64_t part = rig.route.ring / DPUSCOPE_WIRE_CREDIT_PARTS;
	uint64_t posted = dpuscope_plan_min(host->ops + rig.route.ring, host->total_ops);

	assert_true(host->ops <= host->credit);
	if (posted >= host->credit + part || (posted == host->total_ops && posted > host->credit)) {
		fake_qp_receive(&rig.fake, IBV_WC_RECV, 0);
		host->credit += part;
	}
}

static void serve_initiator(struct host *host, const struct fake_request *request)
{
	struct dpuscope_step step;
	uint8_t *remote;

	if (!request->sge.length) {
		assert_int_equal(host->ops, host->total_ops);
		fake_qp_receive(&rig.fake, IBV_WC_RECV, 0);
		host->closed = true;
		return;
	}
	step = next_step(host);
	assert_int_equal(request->sge.length, step.len);
	remote = rig.route.keys ? remote_bytes(request) : rig.host + step.host_offset;
	if (request->wr.opcode == IBV_WR_RDMA_READ)
		memcpy(local_bytes(request->sge), remote, step.len);
	else
		memcpy(remote, local_bytes(request->sge), step.len);
	if (rig.route.op != DPUSCOPE_OP_RMA)
		use_host_receive(host);
}

/* The device does at most @pace requests between the lane's steps. */
static struct host run_initiator(uint64_t count, bool timing, uint32_t pace)
{
	struct host host = arm(count, timing);
	struct progress progress = {};

	for (int i = 0; i < MAX_STEPS && lane_running(&rig.lane); i++) {
		lane_step(&rig.lane);
		assert_in_range(rig.fake.sends_posted - rig.fake.sends_done, 0, rig.route.depth);
		if (rig.route.op != DPUSCOPE_OP_RMA && host.ops < host.total_ops)
			assert_in_range(rig.fake.sends_posted - rig.fake.sends_done, 0,
					host.credit - host.ops);
		for (uint32_t n = 0; n < pace && fake_qp_next_send(&rig.fake); n++) {
			serve_initiator(&host, fake_qp_next_send(&rig.fake));
			fake_qp_finish_send(&rig.fake, IBV_WC_SUCCESS);
		}
	}
	assert_int_equal(rig.lane.state, LANE_DONE);
	assert_true(host.closed);
	lane_progress(&rig.lane, &progress);
	assert_int_equal(progress.bytes, host.bytes);
	assert_int_equal(progress.ops, host.total_ops);
	assert_int_equal(rig.fake.sends_freed, rig.fake.sends_posted);
	return host;
}

static void run_receiver(uint64_t count, uint32_t pace)
{
	bool send = rig.route.op == DPUSCOPE_OP_SEND, answered = false;
	struct host host = arm(count, false);

	for (int i = 0; i < MAX_STEPS && lane_running(&rig.lane); i++) {
		for (uint32_t n = 0; n < pace && host.cursor.left && host.ops < host.credit; n++) {
			struct dpuscope_step step = next_step(&host);
			struct ibv_sge sge = fake_qp_receive(&rig.fake, send ? IBV_WC_RECV :
							     IBV_WC_RECV_RDMA_WITH_IMM, step.len);

			assert_int_equal(sge.length, send ? step.len : 0);
			memcpy(send ? local_bytes(sge) : rig.data + step.dpu_offset,
			       rig.host + step.host_offset, step.len);
		}
		if (!host.cursor.left && !host.closed) {
			assert_int_equal(fake_qp_receive(&rig.fake, IBV_WC_RECV, 0).length, 0);
			host.closed = true;
		}
		lane_step(&rig.lane);
		for (uint32_t n = 0; n < pace && fake_qp_next_send(&rig.fake); n++) {
			assert_false(answered);
			answered = host.closed;
			host.credit += rig.route.ring / DPUSCOPE_WIRE_CREDIT_PARTS;
			fake_qp_finish_send(&rig.fake, IBV_WC_SUCCESS);
		}
	}
	assert_int_equal(rig.lane.state, LANE_DONE);
	assert_true(answered);
	assert_int_equal(rig.fake.receives_posted, rig.fake.receives_used);
}

static void sweep(uint32_t direction, enum role role, uint32_t op)
{
	static const uint32_t sizes[] = { 1, 64, 4097, DATA_BYTES };
	static const uint32_t depths[] = { 1, 2, 3, 16, 67, 500 };
	static const uint32_t counts[] = { 1, 4, 5, 523 };
	static const uint32_t paces[] = { 1, 3, 1000 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes) * ARRAY_SIZE(depths); i++) {
		uint32_t size = sizes[i % ARRAY_SIZE(sizes)];

		set_up(direction, role, op, size, depths[i / ARRAY_SIZE(sizes)]);
		for (size_t j = 0; j < ARRAY_SIZE(counts) * ARRAY_SIZE(paces); j++) {
			uint32_t count = counts[j % ARRAY_SIZE(counts)];

			if (role == ROLE_RECEIVER)
				run_receiver(count, paces[j / ARRAY_SIZE(counts)]);
			else
				run_initiator(count, false, paces[j / ARRAY_SIZE(counts)]);
			assert_memory_equal(rig.data, rig.host + 5, size);
		}
	}
}

static void writes_stay_within_slots_and_keys(void **state __maybe_unused)
{
	sweep(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_RMA);
}

static void reads_stay_within_slots_and_keys(void **state __maybe_unused)
{
	sweep(DPUSCOPE_TO_DPU, ROLE_INITIATOR, DPUSCOPE_OP_RMA);
}

static void senders_stay_within_credit(void **state __maybe_unused)
{
	sweep(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_SEND);
	sweep(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_WRITE_IMM);
}

static void receivers_give_only_credit_that_is_posted(void **state __maybe_unused)
{
	sweep(DPUSCOPE_TO_DPU, ROLE_RECEIVER, DPUSCOPE_OP_SEND);
	sweep(DPUSCOPE_TO_DPU, ROLE_RECEIVER, DPUSCOPE_OP_WRITE_IMM);
}

static void small_writes_are_chained_inline_and_seldom_signalled(void **state __maybe_unused)
{
	set_up(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_RMA, 64, 64);
	run_initiator(6400, false, 1);
	assert_in_range(rig.fake.doorbells, 1, 6400 / 15);
	assert_in_range(rig.fake.completions_added, 1, 6400 / 15);
	assert_true(rig.fake.sends[1].wr.send_flags & IBV_SEND_INLINE);
}

static void a_timed_run_has_one_sample_a_transfer(void **state __maybe_unused)
{
	set_up(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_RMA, 20000, 16);
	run_initiator(100, false, 3);
	assert_int_equal(rig.lane.latency->samples, 0);
	run_initiator(100, true, 3);
	assert_int_equal(rig.lane.latency->samples, 100);
	assert_in_range(rig.lane.latency->max, 1, rig.lane.time.end_ns - rig.lane.time.start_ns);
}

static void a_stripe_is_timed_and_an_empty_one_still_closes(void **state __maybe_unused)
{
	set_up(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_RMA, 5000, 16);
	rig.route.queues = 4;
	rig.lane.queue = 1;
	assert_int_equal(run_initiator(2, true, 1).bytes, 2 * (5000 - 4096));
	assert_true(rig.lane.stripes[1].start_ns && rig.lane.stripes[1].end_ns);
	assert_int_equal(rig.lane.latency->samples, 0);
	rig.lane.queue = 2;
	assert_int_equal(run_initiator(2, true, 1).bytes, 0);
	assert_int_equal(rig.lane.time.end_ns, 0);
}

static void on_iwarp_the_clock_stops_at_the_answer(void **state __maybe_unused)
{
	uint64_t answer_ns;

	set_up(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_RMA, 64, 16);
	rig.route.early_completion = true;
	arm(1, true);
	for (int i = 0; i < 2; i++) {
		lane_step(&rig.lane);
		fake_qp_finish_send(&rig.fake, IBV_WC_SUCCESS);
	}
	answer_ns = monotonic_ns();
	fake_qp_receive(&rig.fake, IBV_WC_RECV, 0);
	lane_step(&rig.lane);
	assert_int_equal(rig.lane.state, LANE_DONE);
	assert_true(rig.lane.time.end_ns >= answer_ns);
	assert_int_equal(rig.lane.latency->samples, 0);
}

static void a_failed_operation_adds_no_bytes(void **state __maybe_unused)
{
	struct progress progress = {};

	set_up(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_RMA, 64, 16);
	arm(100, false);
	lane_step(&rig.lane);
	for (int i = 0; i < 16; i++)
		fake_qp_finish_send(&rig.fake, i < 6 ? IBV_WC_SUCCESS :
				    i == 6 ? IBV_WC_REM_ACCESS_ERR : IBV_WC_WR_FLUSH_ERR);
	lane_step(&rig.lane);
	assert_int_equal(rig.lane.state, LANE_FAILED);
	assert_refused(lane_explain(&rig.lane), "remote access error");
	lane_progress(&rig.lane, &progress);
	assert_int_equal(progress.bytes, 6 * 64);
	assert_int_equal(progress.errors, 16 - 6);
}

static void a_target_answers_one_token(void **state __maybe_unused)
{
	set_up(DPUSCOPE_TO_DPU, ROLE_TARGET, DPUSCOPE_OP_RMA, 64, 16);
	for (int run = 0; run < 3 * CAPS_TOKEN_SLOTS; run++) {
		arm(10, false);
		lane_step(&rig.lane);
		assert_false(lane_step(&rig.lane));
		assert_null(fake_qp_next_send(&rig.fake));
		fake_qp_receive(&rig.fake, IBV_WC_RECV, 0);
		lane_step(&rig.lane);
		assert_non_null(fake_qp_next_send(&rig.fake));
		fake_qp_finish_send(&rig.fake, IBV_WC_SUCCESS);
		lane_step(&rig.lane);
		assert_int_equal(rig.lane.state, LANE_DONE);
	}
}

static void what_the_host_should_not_send_fails_the_lane(void **state __maybe_unused)
{
	set_up(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_RMA, 64, 16);
	arm(100, false);
	fake_qp_receive(&rig.fake, IBV_WC_RECV, 0);
	lane_step(&rig.lane);
	assert_int_equal(rig.lane.state, LANE_FAILED);
	assert_refused(lane_explain(&rig.lane), "out of turn");

	set_up(DPUSCOPE_TO_DPU, ROLE_RECEIVER, DPUSCOPE_OP_SEND, 64, 16);
	arm(100, false);
	fake_qp_receive(&rig.fake, IBV_WC_RECV, 63);
	lane_step(&rig.lane);
	assert_int_equal(rig.lane.state, LANE_FAILED);
	assert_refused(lane_explain(&rig.lane), "wrong length");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(writes_stay_within_slots_and_keys),
		cmocka_unit_test(reads_stay_within_slots_and_keys),
		cmocka_unit_test(senders_stay_within_credit),
		cmocka_unit_test(receivers_give_only_credit_that_is_posted),
		cmocka_unit_test(small_writes_are_chained_inline_and_seldom_signalled),
		cmocka_unit_test(a_timed_run_has_one_sample_a_transfer),
		cmocka_unit_test(a_stripe_is_timed_and_an_empty_one_still_closes),
		cmocka_unit_test(on_iwarp_the_clock_stops_at_the_answer),
		cmocka_unit_test(a_failed_operation_adds_no_bytes),
		cmocka_unit_test(a_target_answers_one_token),
		cmocka_unit_test(what_the_host_should_not_send_fails_the_lane),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
