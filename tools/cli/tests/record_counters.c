// SPDX-License-Identifier: GPL-2.0
/* Tests record's choice of counters for a ConnectX, which the lab does not have. */
#include <stdio.h>

#include "base/tests/unit.h"
#include "cli/record_counters.h"

enum { ENGINE = 0, PORT = 4, NETDEV = 8 };

static struct counter connectx[] = {
	{ .name = "bytes_to_host" }, { .name = "bytes_to_dpu" },
	{ .name = "ops_to_host" }, { .name = "ops_to_dpu" },
	{ .name = "port_rcv_bytes" }, { .name = "port_xmit_bytes" },
	{ .name = "port_rcv_packets" }, { .name = "port_xmit_packets" },
	{ .name = "rx_bytes" }, { .name = "tx_bytes" },
	{ .name = "rx_packets" }, { .name = "tx_packets" },
};

static char unseen[512];

/* Starts with the four counters from @first on, and returns the names that were added. */
static const char *added(int first, uint64_t period_us)
{
	struct traffic_meter meters[] = {
		{ .source = TRAFFIC_PORT, .sees = TRAFFIC_RDMA },
		{ .source = TRAFFIC_NETDEV, .sees = TRAFFIC_ETHERNET },
	};
	struct traffic traffic = { meters, 2, TRAFFIC_RDMA | TRAFFIC_ETHERNET, "" };
	struct counters counters = { connectx, ARRAY_SIZE(connectx) };
	struct sampler_settings settings = {};
	static char names[512];
	size_t len = 0;

	for (size_t i = 0; i < ARRAY_SIZE(connectx); i++) {
		connectx[i].meaning = DPUSCOPE_MEANS_BYTES_TO_HOST + i % TRAFFIC_NR_FIGURES;
		connectx[i].min_period_us = i < PORT ? 100 : 1000;
	}
	for (int i = 0; i < TRAFFIC_NR_FIGURES; i++) {
		meters[0].counters[i].name = connectx[PORT + i].name;
		meters[1].counters[i].name = connectx[NETDEV + i].name;
		sampler_add_named(&settings, connectx[first + i].name);
	}
	record_complete_counters(&settings, period_us, &counters, &traffic, unseen, sizeof(unseen));
	names[0] = '\0';
	for (size_t i = TRAFFIC_NR_FIGURES; i < settings.nr_counters; i++)
		len += snprintf(names + len, sizeof(names) - len, "%s ", settings.counters[i].name);
	return names;
}

TEST(each_kind_of_traffic_gets_its_bytes)
{
	assert_string_equal(added(ENGINE, 1000),
			    "port_rcv_bytes port_xmit_bytes rx_bytes tx_bytes ");
	assert_string_equal(unseen, "");
	assert_string_equal(added(PORT, 1000), "rx_bytes tx_bytes rx_packets tx_packets ");
	assert_string_equal(added(NETDEV, 1000),
			    "port_rcv_bytes port_xmit_bytes port_rcv_packets port_xmit_packets ");
}

TEST(what_cannot_be_sampled_is_unknown)
{
	assert_string_equal(added(ENGINE, 100), "");
	assert_contains(unseen, "rdma+ethernet traffic is unknown");
	assert_contains(unseen, "needs a --period of at least 1");

	for (int i = PORT; i < NETDEV; i++)
		snprintf(connectx[i].unknown, sizeof(connectx[i].unknown), "it is stuck");
	assert_string_equal(added(ENGINE, 1000), "rx_bytes tx_bytes rx_packets tx_packets ");
	assert_contains(unseen, "rdma traffic is unknown");
	assert_contains(unseen, "it is stuck");
	for (int i = PORT; i < NETDEV; i++)
		connectx[i].unknown[0] = '\0';
}

UNIT_MAIN(cmocka_unit_test(each_kind_of_traffic_gets_its_bytes),
	  cmocka_unit_test(what_cannot_be_sampled_is_unknown))
