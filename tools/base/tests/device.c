// SPDX-License-Identifier: GPL-2.0
/* Tests the lookup of devices on a synthetic sysfs, since the lab has no mlx5 function. */
#include <stdio.h>
#include <stdlib.h>

#include "base/device.h"
#include "base/engine.h"
#include "base/tests/scratch.h"

#define PORT0	"0000:5e:00.0"
#define PORT1	"0000:5e:00.1"
#define VIRTIO	"0000:03:00.0"
#define DISK	"10000:af:1f.7"
#define USB	"0000:00:14.0"

static void add_function(const char *bdf, const char *class)
{
	char name[128], target[128];

	snprintf(name, sizeof(name), "devices/%s/class", bdf);
	scratch_put(name, class);
	snprintf(name, sizeof(name), "bus/pci/devices/%s", bdf);
	snprintf(target, sizeof(target), "../../../devices/%s", bdf);
	scratch_link(name, target);
}

static void add_child(const char *class_and_name, const char *parent)
{
	char name[128], target[128];

	snprintf(name, sizeof(name), "devices/%s/uevent", parent);
	scratch_put(name, "");
	snprintf(name, sizeof(name), "class/%s/device", class_and_name);
	snprintf(target, sizeof(target), "../../../devices/%s", parent);
	scratch_link(name, target);
}

static void build_tree(void)
{
	setenv("DPUSCOPE_SYSFS", ".", 1);
	add_function(PORT0, "0x020000\n");
	add_function(PORT1, "0x020000\n");
	add_function(VIRTIO, "0x020000\n");
	add_function(DISK, "0x010802\n");
	add_function(USB, "0x0c0330\n");
	add_child("net/ens1f0", PORT0);
	add_child("net/ens1f1", PORT1);
	add_child("net/eth0", VIRTIO "/virtio0");
	add_child("net/usb0", USB "/usb1/1-1/1-1:1.0");
	add_child("infiniband/mlx5_10", PORT0 "/mlx5_core.sf.2");
	add_child("infiniband/mlx5_2", PORT0);
	add_child("dpuscope/dpuscope3", PORT1);
	scratch_put("class/infiniband/rxe0/parent", "eth0\n");
	scratch_put("class/infiniband/siw0/ports/1/gid_attrs/ndevs/0", "vlan7\n");
	scratch_link("class/net/vlan7/lower_eth0", "../eth0");
	scratch_link("class/net/bond0/lower_ens1f0", "../ens1f0");
	scratch_link("class/net/bond0/lower_ens1f1", "../ens1f1");
}

TEST(every_kind_of_name_finds_its_function)
{
	static const char *const names[][2] = {
		{ PORT0, PORT0 }, { "5E:00.0", PORT0 }, { "0:3:0.0", VIRTIO },
		{ "10000:AF:1F.7", DISK }, { "ens1f1", PORT1 }, { "eth0", VIRTIO },
		{ "vlan7", VIRTIO }, { "mlx5_2", PORT0 }, { "mlx5_10", PORT0 }, { "rxe0", VIRTIO },
		{ "siw0", VIRTIO }, { "3", PORT1 }, { "dpuscope3", PORT1 },
	};
	struct bdf bdf;

	build_tree();
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		assert_ok(device_resolve(names[i][0], &bdf));
		assert_string_equal(bdf.text, names[i][1]);
	}
}

TEST(a_malformed_name_is_a_usage_error)
{
	static const char *const names[] = {
		"5e:00", "5e:00.8", "5e:20.0", "15e:00.0", "5e:00.0 ", "5e:00.00", "zz:00.0", ":",
		"0:0:5e:00.0", "-1:00.0", "0x5e:00.0", "", "..", "net/eth0",
	};
	struct bdf bdf;

	build_tree();
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_error(device_resolve(names[i], &bdf), EUSAGE, "is not a");
}

TEST(a_name_that_gives_no_one_function_says_so)
{
	struct bdf bdf;

	build_tree();
	assert_error(device_resolve("5f:00.0", &bdf), ENODEV, "no PCI function 0000:5f:00.0");
	assert_error(device_resolve("4", &bdf), ENODEV, "no device dpuscope4");
	assert_error(device_resolve("eth9", &bdf), ENODEV, "called 'eth9'");
	assert_error(device_resolve("bond0", &bdf), ENODEV, "one PCI function");
	assert_error(device_resolve("usb0", &bdf), ENODEV, "one PCI function");
}

TEST(the_engine_that_fits)
{
	char name[32];

	build_tree();
	assert_string_equal(engine_fitting(PORT0), "rdma");
	assert_string_equal(engine_fitting(VIRTIO), "rdma");
	assert_string_equal(engine_fitting(DISK), "nvme");
	assert_null(engine_fitting(PORT1));
	assert_true(device_find_rdma(PORT0, name, sizeof(name)));
	assert_string_equal(name, "mlx5_2");
	assert_true(device_find_netdev(VIRTIO, name, sizeof(name)));
	assert_string_equal(name, "eth0");
}

UNIT_MAIN(scratch_test(every_kind_of_name_finds_its_function),
	  scratch_test(a_malformed_name_is_a_usage_error),
	  scratch_test(a_name_that_gives_no_one_function_says_so),
	  scratch_test(the_engine_that_fits))
