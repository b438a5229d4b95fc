// SPDX-License-Identifier: GPL-2.0
/* Matching, on a tree of devices like a host's with a BlueField. */
#include <kunit/test.h>

#include "../match.c"

enum { BRIDGE, FUNCTION, SIBLING, SUBFUNCTION, VIRTIO, NR_DEVICES };

static int make_tree(struct kunit *test)
{
	struct device *tree = kunit_kcalloc(test, NR_DEVICES, sizeof(*tree), GFP_KERNEL);

	if (!tree)
		return -ENOMEM;
	tree[BRIDGE].bus = &pci_bus_type;
	tree[FUNCTION].bus = &pci_bus_type;
	tree[FUNCTION].parent = &tree[BRIDGE];
	tree[SIBLING].bus = &pci_bus_type;
	tree[SIBLING].parent = &tree[BRIDGE];
	tree[SUBFUNCTION].parent = &tree[FUNCTION];
	tree[VIRTIO].parent = &tree[FUNCTION];
	test->priv = tree;
	return 0;
}

static void hardware_matches_its_function(struct kunit *test)
{
	struct device *tree = test->priv, *function = &tree[FUNCTION];
	struct dpuscope_rdma_candidate own = { function, function, .usable = true };
	struct dpuscope_rdma_candidate sub = { &tree[SUBFUNCTION], function, .usable = true };

	KUNIT_EXPECT_EQ(test, dpuscope_rdma_match(&own, function), DPUSCOPE_RDMA_MATCH_FUNCTION);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_match(&sub, function), DPUSCOPE_RDMA_MATCH_SUBFUNCTION);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_match(&own, &tree[SIBLING]), DPUSCOPE_RDMA_MATCH_NONE);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_match(&own, &tree[BRIDGE]), DPUSCOPE_RDMA_MATCH_NONE);
}

static void software_matches_through_its_netdev(struct kunit *test)
{
	struct device *tree = test->priv, *function = &tree[FUNCTION];
	struct dpuscope_rdma_candidate rxe = { &tree[VIRTIO], .software = true, .usable = true };

	KUNIT_EXPECT_EQ(test, dpuscope_rdma_match(&rxe, function), DPUSCOPE_RDMA_MATCH_SOFTWARE);
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_match(&rxe, &tree[BRIDGE]), DPUSCOPE_RDMA_MATCH_NONE);
	rxe.parent = NULL;
	KUNIT_EXPECT_EQ(test, dpuscope_rdma_match(&rxe, function), DPUSCOPE_RDMA_MATCH_NONE);
}

static void a_representor_loses_to_everything(struct kunit *test)
{
	struct device *tree = test->priv, *function = &tree[FUNCTION];
	struct dpuscope_rdma_candidate representor = { function, function };
	struct dpuscope_rdma_candidate rxe = { function, .software = true, .usable = true };
	struct dpuscope_rdma_candidate sub = { &tree[SUBFUNCTION], function, .usable = true };

	KUNIT_EXPECT_EQ(test, dpuscope_rdma_match(&representor, function),
			DPUSCOPE_RDMA_MATCH_UNUSABLE);
	KUNIT_EXPECT_LT(test, dpuscope_rdma_match(&representor, function),
			dpuscope_rdma_match(&rxe, function));
	KUNIT_EXPECT_LT(test, dpuscope_rdma_match(&rxe, function),
			dpuscope_rdma_match(&sub, function));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(hardware_matches_its_function),
	KUNIT_CASE(software_matches_through_its_netdev),
	KUNIT_CASE(a_representor_loses_to_everything),
	{}
};

static struct kunit_suite suite = {
	.name = "dpuscope-rdma-match",
	.init = make_tree,
	.test_cases = cases,
};

kunit_test_suite(suite);
