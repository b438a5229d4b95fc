// SPDX-License-Identifier: GPL-2.0
/* The real lane and mover on a strict fake queue, against a host that follows dpuscope_wire.h. */
#include "agent/movers/rdma/rdma.h"
#include "fake_qp.h"

#define DATA_BYTES	(64 << 10)
#define DPU_SHIFT	14
#define HOST_SHIFT	13
#define HOST_BYTES	(2 * DATA_BYTES)
/* Spans lie far apart, as a device's addresses may. */
#define KEY_SHIFT	32
#define MANY_KEYS	300
#define MAX_STEPS	1000000

static struct {
	struct agent agent;
	struct job job;
	struct lane lane;
	struct rdma_queue queue;
	struct fake_qp fake;
	struct ibv_mr mrs[MANY_KEYS];
	uint8_t data[DATA_BYTES];
	uint8_t host[HOST_BYTES];
} rig;

static union message request, reply;
static struct rdma_keys *keys;
static struct flow *flow;
/* The queue pair has ibv_wr_*(), and its CQ has ibv_start_poll(). */
static bool has_builder;

/* The host's view of a run. */
struct host {
	struct dpuscope_cursor cursor;
	uint64_t total_ops;
	uint64_t ops;
	uint64_t bytes;
	uint64_t credit;
	bool closed;
};

static int put_keys(uint32_t direction, uint64_t first, uint32_t nr)
{
	request.keys.direction = cpu_to_le32(direction);
	request.keys.first = cpu_to_le64(first);
	request.keys.nr = cpu_to_le32(nr);
	for (uint32_t i = 0; i < nr; i++) {
		request.keys.keys[i].addr = cpu_to_le64((first + i) << KEY_SHIFT);
		request.keys.keys[i].rkey = cpu_to_le32(first + i);
	}
	return keys_put(&rig.job, &request.keys);
}

static void set_up(uint32_t direction, enum role role, uint32_t op, uint64_t size, uint32_t depth)
{
	lane_free(&rig.lane);
	memset(&rig, 0, sizeof(rig));
	keys = calloc(1, sizeof(*keys) + MANY_KEYS * sizeof(*keys->mrs));
	*keys = (struct rdma_keys){ .dpu_shift = DPU_SHIFT, .nr_mrs = MANY_KEYS };
	for (uint32_t i = 0; i < MANY_KEYS; i++) {
		rig.mrs[i] = (struct ibv_mr){ .lkey = i, .rkey = i };
		keys->mrs[i] = &rig.mrs[i];
	}
	for (uint32_t i = 0; i < DATA_BYTES; i++)
		(direction == DPUSCOPE_TO_HOST ? rig.data : rig.host + 5)[i] = i % 251 + 1;

	rig.agent.mover = &rdma_mover;
	rig.job = (struct job) {
		.agent = &rig.agent, .params = { .op = op, .queues = 1 }, .depth = depth,
		.ring = (depth + 3) / 4 * 4, .split = { 6000, 1 << HOST_SHIFT, 1 << DPU_SHIFT },
	};
	flow = &rig.job.flows[direction];
	*flow = (struct flow) {
		.direction = direction, .role = role, .region.data = rig.data, .own = keys,
		.inline_bytes = adapter_inline_bytes(direction, role, size),
	};
	dpuscope_layout_init(&rig.job.layout, size, 0, 5, direction, DPUSCOPE_PATTERN_SEQ);
	assert_ok(lane_init(&rig.lane, &rig.job, flow, 0) ?: keys_expect(&rig.job, flow));
	assert_ok(keys->wanted ? put_keys(direction, 0, keys->wanted) : 0);
	fake_qp_init(&rig.fake, adapter_queues(role, rig.lane.depth, flow->inline_bytes));
	rig.lane.own = &rig.queue;
	rig.queue.connection = (struct connection){ .qp = &rig.fake.qp, .cq = &rig.fake.cq };
	rig.queue.connection.builder = has_builder ? &rig.fake.builder : NULL;
	rig.queue.connection.poller = has_builder ? &rig.fake.poller : NULL;
	assert_ok(queue_init(&rig.lane) ?: queue_greet(&rig.lane));
	fake_qp_finish_send(&rig.fake, IBV_WC_SUCCESS);
}

static struct host arm(uint64_t count, bool timing)
{
	struct host host = { .credit = rig.job.ring };
	struct dpuscope_cursor walk;
	struct dpuscope_step step;

	dpuscope_cursor_init(&host.cursor, &rig.job.layout, &rig.job.split, flow->direction,
			     count, rig.lane.queue, rig.job.params.queues, DPUSCOPE_PLAN_ALIGN);
	for (walk = host.cursor; walk.left; host.total_ops++) {
		dpuscope_cursor_peek(&walk, &step);
		dpuscope_cursor_take(&walk, &step);
	}
	rig.job.count = count;
	rig.job.timing = timing;
	assert_ok(lane_arm(&rig.lane));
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

static uint8_t *remote_bytes(const struct fake_request *sent)
{
	uint64_t span = sent->wr.wr.rdma.rkey;
	uint64_t within = sent->wr.wr.rdma.remote_addr - (span << KEY_SHIFT);

	assert_in_range(within, 0, (1 << HOST_SHIFT) - sent->sge.length);
	return rig.host + (span << HOST_SHIFT) + within;
}

/* The host posts a receive for each one used, and says so as late as the protocol allows. */
static void use_host_receive(struct host *host)
{
	uint64_t part = rig.job.ring / DPUSCOPE_WIRE_CREDIT_PARTS;
	uint64_t posted = dpuscope_plan_min(host->ops + rig.job.ring, host->total_ops);

	assert_true(host->ops <= host->credit);
	if (posted >= host->credit + part || (posted == host->total_ops && posted > host->credit)) {
		fake_qp_receive(&rig.fake, IBV_WC_RECV, 0);
		host->credit += part;
	}
}

static void serve_initiator(struct host *host, const struct fake_request *sent)
{
	struct dpuscope_step step;
	uint8_t *remote;

	if (!sent->sge.length) {
		assert_int_equal(host->ops, host->total_ops);
		fake_qp_receive(&rig.fake, IBV_WC_RECV, 0);
		host->closed = true;
		return;
	}
	assert_int_equal(sent->wr.opcode, adapter_opcode(rig.job.params.op, flow->direction));
	step = next_step(host);
	assert_int_equal(sent->sge.length, step.len);
	remote = keys->host ? remote_bytes(sent) : rig.host + step.host_offset;
	if (sent->wr.opcode == IBV_WR_RDMA_READ)
		memcpy(local_bytes(sent->sge), remote, step.len);
	else
		memcpy(remote, local_bytes(sent->sge), step.len);
	if (rig.job.params.op != DPUSCOPE_OP_RMA)
		use_host_receive(host);
}

/* The device does at most @pace requests between the lane's steps. */
static struct host run_initiator(uint64_t count, bool timing, uint32_t pace)
{
	struct host host = arm(count, timing);

	for (int i = 0; i < MAX_STEPS && lane_running(&rig.lane); i++) {
		lane_step(&rig.lane, 0);
		assert_in_range(rig.fake.sends_posted - rig.fake.sends_done, 0, rig.job.depth);
		if (rig.job.params.op != DPUSCOPE_OP_RMA && host.ops < host.total_ops)
			assert_in_range(rig.fake.sends_posted - rig.fake.sends_done, 0,
					host.credit - host.ops);
		for (uint32_t n = 0; n < pace && fake_qp_next_send(&rig.fake); n++) {
			serve_initiator(&host, fake_qp_next_send(&rig.fake));
			fake_qp_finish_send(&rig.fake, IBV_WC_SUCCESS);
		}
	}
	assert_int_equal(rig.lane.state, LANE_DONE);
	assert_true(host.closed);
	assert_int_equal(lanes_progress(&rig.lane, 1).bytes, host.bytes);
	assert_int_equal(lanes_progress(&rig.lane, 1).ops, host.total_ops);
	assert_int_equal(rig.fake.sends_freed, rig.fake.sends_posted);
	return host;
}

static void run_receiver(uint64_t count, uint32_t pace)
{
	bool send = rig.job.params.op == DPUSCOPE_OP_SEND, answered = false;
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
		lane_step(&rig.lane, 0);
		for (uint32_t n = 0; n < pace && fake_qp_next_send(&rig.fake); n++) {
			assert_false(answered);
			answered = host.closed;
			host.credit += rig.job.ring / DPUSCOPE_WIRE_CREDIT_PARTS;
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

TEST(writes_stay_within_the_queue_and_keys)
{
	sweep(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_RMA);
}

TEST(reads_stay_within_the_queue_and_keys)
{
	sweep(DPUSCOPE_TO_DPU, ROLE_INITIATOR, DPUSCOPE_OP_RMA);
}

TEST(senders_stay_within_credit)
{
	sweep(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_SEND);
	sweep(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_WRITE_IMM);
}

TEST(receivers_give_only_credit_that_is_posted)
{
	sweep(DPUSCOPE_TO_DPU, ROLE_RECEIVER, DPUSCOPE_OP_SEND);
	sweep(DPUSCOPE_TO_DPU, ROLE_RECEIVER, DPUSCOPE_OP_WRITE_IMM);
}

TEST(small_writes_are_chained_inline_and_seldom_signalled)
{
	set_up(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_RMA, 64, 64);
	run_initiator(6400, false, 1);
	assert_in_range(rig.fake.doorbells, 1, 6400 / 7);
	assert_in_range(rig.fake.completions_added, 1, 6400 / 7);
	assert_true(rig.fake.sends[1].wr.send_flags & IBV_SEND_INLINE);
}

TEST(a_device_that_keeps_up_gives_one_completion_a_batch)
{
	set_up(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_RMA, 64, 16);
	run_initiator(6400, false, 1000);
	assert_in_range(rig.fake.completions_added, 6400 / 16, 6400 / 14);
}

TEST(a_lane_that_never_waits_stops_copying_inline)
{
	set_up(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_RMA, 64, 16);
	run_initiator(200, false, 1);
	assert_true(rig.fake.sends[200].wr.send_flags & IBV_SEND_INLINE);
	run_initiator(200, true, 1000);
	assert_true(rig.fake.sends[400].wr.send_flags & IBV_SEND_INLINE);
	run_initiator(200, false, 1000);
	assert_false(rig.fake.sends[600].wr.send_flags & IBV_SEND_INLINE);
}

TEST(a_timed_run_has_one_sample_a_transfer)
{
	set_up(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_RMA, 20000, 16);
	run_initiator(100, false, 3);
	assert_int_equal(rig.lane.latency->samples, 0);
	run_initiator(100, true, 3);
	assert_int_equal(rig.lane.latency->samples, 100);
	assert_in_range(rig.lane.latency->max, 1, rig.lane.time.end_ns - rig.lane.time.start_ns);
}

TEST(a_stripe_is_timed_and_an_empty_one_still_closes)
{
	set_up(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_RMA, 5000, 16);
	rig.job.params.queues = 4;
	rig.lane.queue = 1;
	assert_int_equal(run_initiator(2, true, 1).bytes, 2 * (5000 - 4096));
	assert_true(rig.lane.stripes[1].start_ns && rig.lane.stripes[1].end_ns);
	assert_int_equal(rig.lane.latency->samples, 0);
	rig.lane.queue = 2;
	assert_int_equal(run_initiator(2, true, 1).bytes, 0);
	assert_int_equal(rig.lane.time.end_ns, 0);
}

TEST(on_iwarp_the_clock_stops_at_the_answer)
{
	uint64_t answer_ns;

	set_up(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_RMA, 64, 16);
	flow->early_completion = true;
	arm(1, true);
	for (int i = 0; i < 2; i++) {
		lane_step(&rig.lane, 0);
		fake_qp_finish_send(&rig.fake, IBV_WC_SUCCESS);
	}
	answer_ns = monotonic_ns();
	fake_qp_receive(&rig.fake, IBV_WC_RECV, 0);
	lane_step(&rig.lane, 0);
	assert_int_equal(rig.lane.state, LANE_DONE);
	assert_true(rig.lane.time.end_ns >= answer_ns);
	assert_int_equal(rig.lane.latency->samples, 0);
}

TEST(a_failed_operation_adds_no_bytes)
{
	set_up(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_RMA, 64, 16);
	arm(100, false);
	lane_step(&rig.lane, 0);
	lane_step(&rig.lane, 0);
	assert_int_equal(rig.lane.held, 2);
	for (int i = 0; i < 16; i++)
		fake_qp_finish_send(&rig.fake, i < 6 ? IBV_WC_SUCCESS :
				    i == 6 ? IBV_WC_REM_ACCESS_ERR : IBV_WC_WR_FLUSH_ERR);
	lane_step(&rig.lane, 0);
	assert_refused(lane_error(&rig.lane), "remote access error");
	assert_int_equal(lanes_progress(&rig.lane, 1).bytes, 6 * 64);
	assert_int_equal(lanes_progress(&rig.lane, 1).errors, 16 - 6);
}

/* A worker may sleep after a step that waits, and what is already in the CQ would not wake it. */
TEST(one_step_looks_past_notices)
{
	set_up(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_SEND, 64, 4);
	arm(100, false);
	lane_step(&rig.lane, 0);
	fake_qp_receive(&rig.fake, IBV_WC_RECV, 0);
	fake_qp_receive(&rig.fake, IBV_WC_RECV, 0);
	fake_qp_finish_send(&rig.fake, IBV_WC_SUCCESS);
	lane_step(&rig.lane, 0);
	assert_int_equal(rig.lane.completed, 1);
}

TEST(a_target_answers_one_notice)
{
	set_up(DPUSCOPE_TO_DPU, ROLE_TARGET, DPUSCOPE_OP_RMA, 64, 16);
	for (int run = 0; run < 3 * ADAPTER_NOTICES; run++) {
		arm(10, false);
		lane_step(&rig.lane, 0);
		assert_int_equal(lane_step(&rig.lane, 0), DPUSCOPE_STEP_WAITING);
		assert_null(fake_qp_next_send(&rig.fake));
		fake_qp_receive(&rig.fake, IBV_WC_RECV, 0);
		lane_step(&rig.lane, 0);
		assert_non_null(fake_qp_next_send(&rig.fake));
		fake_qp_finish_send(&rig.fake, IBV_WC_SUCCESS);
		lane_step(&rig.lane, 0);
		assert_int_equal(rig.lane.state, LANE_DONE);
	}
}

TEST(what_the_host_should_not_send_fails_the_lane)
{
	set_up(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_RMA, 64, 16);
	arm(100, false);
	fake_qp_receive(&rig.fake, IBV_WC_RECV, 0);
	lane_step(&rig.lane, 0);
	assert_refused(lane_error(&rig.lane), "out of turn");

	set_up(DPUSCOPE_TO_DPU, ROLE_RECEIVER, DPUSCOPE_OP_SEND, 64, 16);
	arm(100, false);
	fake_qp_receive(&rig.fake, IBV_WC_RECV, 63);
	lane_step(&rig.lane, 0);
	assert_refused(lane_error(&rig.lane), "wrong length");
}

TEST(the_hosts_keys_come_whole_and_in_order)
{
	set_up(DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_RMA, 20000, 16);
	rig.job.layout.base[DPUSCOPE_TO_HOST] = 3 << HOST_SHIFT;
	rig.job.flows[1] = (struct flow){ .role = ROLE_TARGET, .own = &(struct rdma_keys){} };
	keys->known = 0;
	assert_ok(keys_expect(&rig.job, flow));
	assert_refused(put_keys(2, 3, 1), "direction 2");
	assert_refused(put_keys(DPUSCOPE_TO_DPU, 0, 1), "no use for");
	assert_refused(put_keys(DPUSCOPE_TO_HOST, 4, 1), "no use for");
	assert_refused(put_keys(DPUSCOPE_TO_HOST, 3, 4), "no use for");
	assert_ok(put_keys(DPUSCOPE_TO_HOST, 3, 2));
	assert_refused(lane_arm(&rig.lane), "before it had sent its to-host keys");
	assert_ok(put_keys(DPUSCOPE_TO_HOST, 5, 1));
	assert_refused(put_keys(DPUSCOPE_TO_HOST, 6, 1), "no use for");
}

static int get_keys(uint64_t first)
{
	return keys_get(&rig.job, &(struct dpuscope_wire_keys){ .first = cpu_to_le64(first) },
			&reply);
}

TEST(many_keys_take_several_replies)
{
	set_up(DPUSCOPE_TO_HOST, ROLE_TARGET, DPUSCOPE_OP_RMA, 64, 16);
	assert_ok(get_keys(0));
	assert_int_equal(le32_to_cpu(reply.keys.nr), DPUSCOPE_WIRE_MAX_KEYS);
	assert_in_range(le16_to_cpu(reply.header.len), 0, DPUSCOPE_WIRE_MAX_MESSAGE);
	assert_ok(get_keys(254));
	assert_int_equal(le32_to_cpu(reply.keys.nr), 46);
	assert_int_equal(le32_to_cpu(reply.keys.keys[45].rkey), 299);
	assert_refused(get_keys(MANY_KEYS), "no use for");
	flow->role = ROLE_INITIATOR;
	assert_refused(get_keys(0), "no use for");
}

static int switch_builder(void **state __maybe_unused)
{
	has_builder = !has_builder;
	return 0;
}

#define WITH_BUILDER(test) { #test "_with_ibv_wr", test, switch_builder, switch_builder, NULL }

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(writes_stay_within_the_queue_and_keys),
		cmocka_unit_test(reads_stay_within_the_queue_and_keys),
		cmocka_unit_test(senders_stay_within_credit),
		cmocka_unit_test(receivers_give_only_credit_that_is_posted),
		cmocka_unit_test(small_writes_are_chained_inline_and_seldom_signalled),
		cmocka_unit_test(a_device_that_keeps_up_gives_one_completion_a_batch),
		cmocka_unit_test(a_timed_run_has_one_sample_a_transfer),
		cmocka_unit_test(a_stripe_is_timed_and_an_empty_one_still_closes),
		cmocka_unit_test(on_iwarp_the_clock_stops_at_the_answer),
		cmocka_unit_test(a_failed_operation_adds_no_bytes),
		cmocka_unit_test(one_step_looks_past_notices),
		cmocka_unit_test(a_target_answers_one_notice),
		cmocka_unit_test(what_the_host_should_not_send_fails_the_lane),
		cmocka_unit_test(the_hosts_keys_come_whole_and_in_order),
		cmocka_unit_test(many_keys_take_several_replies),
		WITH_BUILDER(writes_stay_within_the_queue_and_keys),
		WITH_BUILDER(reads_stay_within_the_queue_and_keys),
		WITH_BUILDER(senders_stay_within_credit),
		WITH_BUILDER(small_writes_are_chained_inline_and_seldom_signalled),
		WITH_BUILDER(a_lane_that_never_waits_stops_copying_inline),
		WITH_BUILDER(a_timed_run_has_one_sample_a_transfer),
		WITH_BUILDER(a_failed_operation_adds_no_bytes),
		WITH_BUILDER(one_step_looks_past_notices),
	};

	return unit_run(tests, ARRAY_SIZE(tests));
}
