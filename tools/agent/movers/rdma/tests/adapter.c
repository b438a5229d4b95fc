// SPDX-License-Identifier: GPL-2.0
#include "agent/movers/rdma/adapter.h"
#include "agent/tests/support.h"

/* What a ConnectX card reports. */
static const struct ibv_device_attr mlx5 = {
	.max_mr_size = UINT64_MAX,
	.max_qp_wr = 32768,
	.max_cqe = 4194303,
	.max_qp_rd_atom = 16,
	.max_qp_init_rd_atom = 16,
};

TEST(mlx5_limits_are_kept)
{
	struct ibv_port_attr port = { .max_msg_sz = 1U << 30 };
	struct adapter adapter;
	uint32_t depth;

	assert_true(adapter_set_limits(&adapter, &mlx5, &port));
	depth = adapter.limits.max_depth;
	assert_int_equal(adapter.limits.max_op_bytes, 1U << 30);
	assert_int_equal(adapter.limits.span_bytes, DPUSCOPE_MAX_SIZE);
	assert_int_equal(adapter.reads_out, 16);
	assert_int_equal(adapter.reads_in, 16);
	assert_int_equal(adapter_queues(ROLE_INITIATOR, depth, 0).max_send_wr, mlx5.max_qp_wr);

	/* mlx5 holds a quarter of the requests that it advertises. */
	depth = adapter_smaller_depth(adapter_smaller_depth(depth));
	assert_int_equal(adapter_queues(ROLE_INITIATOR, depth, 0).max_send_wr, 8192);
	assert_int_equal(adapter_smaller_depth(8192), depth);
}

TEST(the_smallest_limit_counts)
{
	struct ibv_port_attr port = { .max_msg_sz = UINT32_MAX };
	struct ibv_device_attr device = mlx5;
	struct ibv_qp_cap queues;
	struct adapter adapter;

	device.max_cqe = 32767;
	device.max_mr_size = (1ULL << 32) - 1;
	device.max_qp_rd_atom = 256;
	assert_true(adapter_set_limits(&adapter, &device, &port));
	queues = adapter_queues(ROLE_RECEIVER, adapter.limits.max_depth, 0);
	assert_int_equal(adapter_cq_entries(&queues), device.max_cqe);
	assert_int_equal(adapter.limits.span_bytes, 1ULL << 31);
	assert_int_equal(adapter.limits.max_op_bytes, 1U << 30);
	assert_int_equal(adapter.reads_in, 128);

	device.max_qp_wr = 0;
	assert_false(adapter_set_limits(&adapter, &device, &port));
}

TEST(only_small_outgoing_data_is_inline)
{
	assert_int_equal(adapter_inline_bytes(DPUSCOPE_TO_HOST, ROLE_INITIATOR, 64), 64);
	assert_int_equal(adapter_inline_bytes(DPUSCOPE_TO_HOST, ROLE_INITIATOR, 1ULL << 32), 0);
	assert_int_equal(adapter_inline_bytes(DPUSCOPE_TO_DPU, ROLE_INITIATOR, 64), 0);
	assert_int_equal(adapter_inline_bytes(DPUSCOPE_TO_HOST, ROLE_TARGET, 64), 0);
}

TEST(the_host_gets_only_the_access_it_needs)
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
		struct adapter device = { .iwarp = rows[i].iwarp };

		assert_int_equal(adapter_access(&device, rows[i].direction, rows[i].role,
						rows[i].op),
				 rows[i].remote | IBV_ACCESS_LOCAL_WRITE);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mlx5_limits_are_kept),
		cmocka_unit_test(the_smallest_limit_counts),
		cmocka_unit_test(only_small_outgoing_data_is_inline),
		cmocka_unit_test(the_host_gets_only_the_access_it_needs),
	};

	return unit_run(tests, ARRAY_SIZE(tests));
}
