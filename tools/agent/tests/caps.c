// SPDX-License-Identifier: GPL-2.0
#include "agent/memory.h"
#include "support.h"
#include "uapi/dpuscope.h"

static void mlx5_limits_are_kept(void **state __maybe_unused)
{
	struct caps caps = support_mlx5_caps();
	struct ibv_qp_cap queues = caps_queues(ROLE_INITIATOR, caps.max_depth, 0);

	assert_int_equal(caps.max_op_bytes, 1U << 30);
	assert_int_equal(caps.span_bytes, DPUSCOPE_MAX_SIZE);
	assert_int_equal(caps.reads_out, 16);
	assert_int_equal(caps.reads_in, 16);
	assert_int_equal(queues.max_send_wr, support_mlx5.max_qp_wr);
}

static void the_smallest_limit_counts(void **state __maybe_unused)
{
	struct ibv_port_attr port = { .max_msg_sz = UINT32_MAX };
	struct ibv_device_attr device = support_mlx5;
	struct ibv_qp_cap queues;
	struct caps caps;

	device.max_cqe = 32767;
	device.max_mr_size = (1ULL << 32) - 1;
	device.max_qp_rd_atom = 256;
	assert_true(caps_init(&caps, &device, &port, true));
	queues = caps_queues(ROLE_RECEIVER, caps.max_depth, 0);
	assert_int_equal(caps_cq_entries(&queues), device.max_cqe);
	assert_int_equal(caps.span_bytes, 1ULL << 31);
	assert_int_equal(caps.max_op_bytes, 1U << 30);
	assert_int_equal(caps.reads_in, 128);

	device.max_qp_wr = 0;
	assert_false(caps_init(&caps, &device, &port, false));
}

/* mlx5 holds a quarter of the requests that it advertises. */
static void depth_falls_to_what_a_queue_holds(void **state __maybe_unused)
{
	uint32_t depth = caps_smaller_depth(caps_smaller_depth(support_mlx5_caps().max_depth));

	assert_int_equal(caps_queues(ROLE_INITIATOR, depth, 0).max_send_wr, 8192);
	assert_int_equal(caps_smaller_depth(8192), depth);
}

static void only_small_outgoing_data_is_inline(void **state __maybe_unused)
{
	assert_int_equal(caps_inline_bytes(DPUSCOPE_TO_HOST, ROLE_INITIATOR, 64), 64);
	assert_int_equal(caps_inline_bytes(DPUSCOPE_TO_HOST, ROLE_INITIATOR, 1ULL << 32), 0);
	assert_int_equal(caps_inline_bytes(DPUSCOPE_TO_DPU, ROLE_INITIATOR, 64), 0);
	assert_int_equal(caps_inline_bytes(DPUSCOPE_TO_HOST, ROLE_TARGET, 64), 0);
}

static void the_host_gets_only_the_access_it_needs(void **state __maybe_unused)
{
	static const struct {
		bool iwarp;
		uint32_t direction;
		enum role role;
		uint32_t op;
		unsigned int remote;
	} rows[] = {
		{ false, DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_RMA, 0 },
		{ true, DPUSCOPE_TO_HOST, ROLE_INITIATOR, DPUSCOPE_OP_RMA, 0 },
		{ false, DPUSCOPE_TO_HOST, ROLE_TARGET, DPUSCOPE_OP_RMA, IBV_ACCESS_REMOTE_READ },
		{ false, DPUSCOPE_TO_DPU, ROLE_INITIATOR, DPUSCOPE_OP_RMA, 0 },
		{ true, DPUSCOPE_TO_DPU, ROLE_INITIATOR, DPUSCOPE_OP_RMA, IBV_ACCESS_REMOTE_WRITE },
		{ false, DPUSCOPE_TO_DPU, ROLE_TARGET, DPUSCOPE_OP_RMA, IBV_ACCESS_REMOTE_WRITE },
		{ false, DPUSCOPE_TO_DPU, ROLE_RECEIVER, DPUSCOPE_OP_SEND, 0 },
		{ false, DPUSCOPE_TO_DPU, ROLE_RECEIVER, DPUSCOPE_OP_WRITE_IMM,
		  IBV_ACCESS_REMOTE_WRITE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct caps caps = { .iwarp = rows[i].iwarp };

		assert_int_equal(caps_access(&caps, rows[i].direction, rows[i].role, rows[i].op),
				 rows[i].remote | IBV_ACCESS_LOCAL_WRITE);
	}
}

static void memory_is_the_least_of_machine_and_cgroups(void **state)
{
	assert_true(memory_available_bytes(*state) == UINT64_MAX);
	support_shell(*state, "mkdir -p proc/self sys/fs/cgroup/a/b\n"
		      "printf 'MemFree: 1 kB\nMemAvailable:   8388608 kB\n' >proc/meminfo\n"
		      "printf '1:cpu:/x\n0::/a/b\n' >proc/self/cgroup\n"
		      "echo max >sys/fs/cgroup/a/b/memory.max");
	assert_int_equal(memory_available_bytes(*state), 8ULL << 30);
	support_shell(*state, "cd sys/fs/cgroup/a; echo 5000 >memory.max\n"
		      "printf 'anon 1000\nfile 3000\n' >memory.stat");
	assert_int_equal(memory_available_bytes(*state), 4000);
	assert_refused(memory_check(DPUSCOPE_MAX_SIZE), "available");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mlx5_limits_are_kept),
		cmocka_unit_test(the_smallest_limit_counts),
		cmocka_unit_test(depth_falls_to_what_a_queue_holds),
		cmocka_unit_test(only_small_outgoing_data_is_inline),
		cmocka_unit_test(the_host_gets_only_the_access_it_needs),
		cmocka_unit_test_setup_teardown(memory_is_the_least_of_machine_and_cgroups,
						support_make_root, support_remove_root),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
