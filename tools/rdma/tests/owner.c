// SPDX-License-Identifier: GPL-2.0
/* No device of the lab has counters for each process, so this builds the kernel's reply. */
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <rdma/rdma_netlink.h>

#include "base/tests/unit.h"
#include "rdma/owner.h"

static void put_set(struct nl_msg *msg, uint32_t id, uint32_t pid)
{
	static const char *const names[] = { "rx_write_requests", "out_of_buffer" };
	struct nlattr *set = nla_nest_start(msg, RDMA_NLDEV_ATTR_STAT_COUNTER_ENTRY), *table;

	nla_put_u32(msg, RDMA_NLDEV_ATTR_PORT_INDEX, 1);
	nla_put_u32(msg, RDMA_NLDEV_ATTR_STAT_COUNTER_ID, id);
	if (pid)
		nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_PID, pid);
	table = nla_nest_start(msg, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct nlattr *entry = nla_nest_start(msg, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY);

		nla_put_string(msg, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, names[i]);
		nla_put_u64(msg, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, (1ULL << 32) + i);
		nla_nest_end(msg, entry);
	}
	nla_nest_end(msg, table);
	nla_nest_end(msg, set);
}

static int describe(const struct rdma_entry *entry, void *text)
{
	sprintf(strchr(text, '\0'), "%s %u %u %s %llu;", entry->device, entry->set, entry->tid,
		entry->name, (unsigned long long)entry->value);
	return 0;
}

TEST(only_the_sets_of_one_process_are_given)
{
	struct nl_msg *msg = nlmsg_alloc();
	struct nlattr *table = nla_nest_start(msg, RDMA_NLDEV_ATTR_STAT_COUNTER);
	char text[512] = "";
	struct rdma_visitor visitor = { describe, text };

	put_set(msg, 4, 0);
	put_set(msg, 5, 1234);
	nla_nest_end(msg, table);
	assert_ok(rdma_parse_counters(nlmsg_hdr(msg), "mlx5_0", &visitor));
	assert_string_equal(text, "mlx5_0 5 1234 rx_write_requests 4294967296;"
				  "mlx5_0 5 1234 out_of_buffer 4294967297;");
	nlmsg_free(msg);
}

UNIT_MAIN(cmocka_unit_test(only_the_sets_of_one_process_are_given))
