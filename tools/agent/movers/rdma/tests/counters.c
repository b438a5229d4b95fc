// SPDX-License-Identifier: GPL-2.0
/* Tests the sum of a port's retransmissions, on a made-up sysfs. */
#include "agent/movers/rdma/counters.h"
#include "base/tests/scratch.h"

#define PORT	"class/infiniband/mlx5_2/ports/2/hw_counters/"

TEST(only_what_can_be_read_afresh_is_known)
{
	uint64_t total;

	setenv("DPUSCOPE_SYSFS", ".", 1);
	scratch_put(PORT "lifespan", "10\n");
	scratch_put(PORT "rx_write_requests", "1000\n");
	assert_false(counters_read_retransmissions("mlx5_2", 2, &total));

	scratch_put(PORT "local_ack_timeout_err", "3\n");
	scratch_put(PORT "packet_seq_err", "40\n");
	assert_true(counters_read_retransmissions("mlx5_2", 2, &total));
	assert_int_equal(total, 43);
	assert_false(counters_read_retransmissions("mlx5_2", 1, &total));

	scratch_put(PORT "lifespan", "10000\n");
	assert_false(counters_read_retransmissions("mlx5_2", 2, &total));
	scratch_put(PORT "lifespan", "10\n");
	scratch_put(PORT "roce_adp_retrans", "");
	assert_false(counters_read_retransmissions("mlx5_2", 2, &total));
}

UNIT_MAIN(scratch_test(only_what_can_be_read_afresh_is_known))
