// SPDX-License-Identifier: GPL-2.0
/* Gives the estimate the packets that RoCE really sends, with and without other traffic. */
#include <math.h>

#include "base/clock.h"
#include "base/tests/unit.h"
#include "results/foreign.h"

#define MTU_BYTES	1024
#define ROCE_IPV4	58
#define ROCE_IPV6_VLAN	86
#define RETH_BYTES	16
#define AETH_BYTES	4
#define MIB		(1 << 20)

static const struct traffic_total zero = { .has = { true, true, true, true } };

/* Adds RDMA writes to the host, with an ACK for every packet. */
static void add_writes(struct traffic_total *total, uint64_t ops, uint64_t size, uint64_t header)
{
	uint64_t packets = ops * ((size + MTU_BYTES - 1) / MTU_BYTES);

	total->of[TRAFFIC_BYTES_IN] += ops * (size + RETH_BYTES + -size % 4) + packets * header;
	total->of[TRAFFIC_PACKETS_IN] += packets;
	total->of[TRAFFIC_BYTES_OUT] += packets * (header + AETH_BYTES);
	total->of[TRAFFIC_PACKETS_OUT] += packets;
}

static struct foreign_own writes(uint64_t ops, uint64_t size)
{
	return (struct foreign_own){ { ops * size }, { ops }, MTU_BYTES, .runs = 1 };
}

static struct foreign in_a_second(const struct traffic_total *after, const struct foreign_own *own)
{
	return foreign_between(&zero, after, NSEC_PER_SEC, own);
}

TEST(headers_and_acks_are_not_foreign)
{
	static const uint64_t sizes[] = { 1, 64, 1023, 1025, 4096, MIB };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		struct foreign_own own = writes(1000000, sizes[i / 2]);
		struct traffic_total after = zero;
		struct foreign foreign;

		add_writes(&after, 1000000, sizes[i / 2], i % 2 ? ROCE_IPV4 : ROCE_IPV6_VLAN);
		foreign = in_a_second(&after, &own);
		assert_true(foreign_bytes_per_s(&foreign) == 0);
		after.has[TRAFFIC_PACKETS_IN] = false;
		after.has[TRAFFIC_PACKETS_OUT] = false;
		foreign = in_a_second(&after, &own);
		assert_true(foreign_bytes_per_s(&foreign) == 0);
	}
}

TEST(another_stream_is_found_and_never_overstated)
{
	struct traffic_total after = zero, other = zero;
	struct foreign_own own = writes(100, MIB);
	struct foreign foreign;

	add_writes(&other, 50, MIB, ROCE_IPV4);
	after = other;
	add_writes(&after, 100, MIB, ROCE_IPV4);
	foreign = in_a_second(&after, &own);
	assert_in_range(foreign.bytes[DPUSCOPE_TO_HOST], 44 * MIB, other.of[TRAFFIC_BYTES_IN]);
	assert_true(foreign_is_large(foreign_bytes_per_s(&foreign), 100 * MIB));
	assert_false(foreign_is_large(foreign_bytes_per_s(&foreign), 2000.0 * MIB));
	assert_false(foreign_is_large(1000, 1000));
}

TEST(what_the_counters_cannot_tell_is_unknown)
{
	struct foreign_own own = writes(100, MIB);
	struct traffic_total after = zero;
	struct foreign foreign = in_a_second(&after, &own), sum = { .time_ns = 1 };

	assert_contains(foreign.unknown, "less than the job");
	foreign_add(&sum, &foreign);
	assert_true(isnan(foreign_bytes_per_s(&sum)));
	add_writes(&after, 120, MIB, ROCE_IPV4);
	foreign = foreign_between(&after, &zero, 1, &own);
	assert_contains(foreign.unknown, "reset");
	own.resent_bytes = 32 * MIB;
	foreign = in_a_second(&after, &own);
	assert_contains(foreign.unknown, "retransmissions");
}

static struct traffic_meter meter(enum traffic_source source, unsigned int sees, uint64_t bytes)
{
	return (struct traffic_meter){
		.source = source, .sees = sees, .counters = { { "in", bytes }, { "out", 0 } },
	};
}

static uint64_t total_of(unsigned int port_sees, unsigned int netdev_sees)
{
	struct traffic_meter meters[] = {
		meter(TRAFFIC_PORT, port_sees, 1), meter(TRAFFIC_NETDEV, netdev_sees, 10),
	};
	struct traffic traffic = { meters, 2, TRAFFIC_RDMA | TRAFFIC_ETHERNET, "" };
	struct traffic_total total = traffic_total_of(&traffic);

	assert_null(total.unknown);
	assert_false(total.has[TRAFFIC_PACKETS_IN]);
	return total.of[TRAFFIC_BYTES_IN];
}

TEST(no_packet_is_counted_twice)
{
	struct traffic blind = { .carried = TRAFFIC_RDMA, .blind = "no bytes" }, disk = {};

	assert_int_equal(total_of(TRAFFIC_RDMA, TRAFFIC_ETHERNET), 11);
	assert_int_equal(total_of(TRAFFIC_RDMA, TRAFFIC_RDMA | TRAFFIC_ETHERNET), 10);
	assert_int_equal(total_of(TRAFFIC_RDMA | TRAFFIC_ETHERNET, TRAFFIC_ETHERNET), 1);
	assert_contains(traffic_total_of(&blind).unknown, "no counter sees all");
	assert_contains(traffic_total_of(&disk).unknown, "no netdev or RDMA port");
}

UNIT_MAIN(cmocka_unit_test(headers_and_acks_are_not_foreign),
	  cmocka_unit_test(another_stream_is_found_and_never_overstated),
	  cmocka_unit_test(what_the_counters_cannot_tell_is_unknown),
	  cmocka_unit_test(no_packet_is_counted_twice))
