// SPDX-License-Identifier: GPL-2.0
#include "agent/named_device.h"
#include "support.h"

/* A BlueField's Arm side with two subfunctions, and a virtio NIC that carries rxe. */
static const char layout[] =
"add() { mkdir -p class/$1/$2 \"$bus/$3\"; ln -s \"$bus/$3\" class/$1/$2/device; }\n"
"gid() { p=class/infiniband/$1/ports/1; mkdir -p $p/gids $p/gid_attrs/ndevs\n"
"	echo fe80::1 >$p/gids/0; echo $2 >$p/gid_attrs/ndevs/0; }\n"
"bus=$PWD/devices/pci0000:00/0000:00:00.0\n"
"for n in 0 1; do\n"
"	add infiniband mlx5_$n 0000:03:00.$n; add net p$n 0000:03:00.$n\n"
"	mkdir -p class/infiniband/mlx5_$n/ports/1/gids\n"
"	sub=0000:03:00.0/mlx5_core.sf.$((n + 2))\n"
"	add infiniband mlx5_$((n + 2)) $sub; add net enp3s0f0s$n $sub\n"
"	gid mlx5_$((n + 2)) enp3s0f0s$n\n"
"done\n"
"add net eth0 0000:5e:00.0/virtio0\n"
"gid rxe0 eth0; gid rxe1 lo\n"
"mkdir -p class/net/lo class/net/vlan/lower_eth0 bus/pci/devices\n"
"for f in 00:00.0 03:00.0 03:00.1 5e:00.0; do mkdir bus/pci/devices/0000:$f; done\n";

static int set_up(void **state)
{
	return scratch_enter(state) || system(layout) || setenv("DPUSCOPE_SYSFS", ".", 1);
}

static int check(const char *name, const char *rdma)
{
	struct named_device named;

	return named_device_resolve(&named, name) ?: named_device_check(&named, rdma);
}

TEST(a_function_covers_its_subfunctions)
{
	static const char *const names[] = { "03:00.0", "0000:03:00.0", "3:0.0", "mlx5_0", "p0" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		assert_int_equal(check(names[i], "mlx5_2"), 0);
		assert_int_equal(check(names[i], "mlx5_3"), 0);
	}
}

TEST(a_subfunction_covers_only_itself)
{
	assert_int_equal(check("mlx5_2", "mlx5_2"), 0);
	assert_int_equal(check("enp3s0f0s1", "mlx5_3"), 0);
	assert_refused(check("mlx5_3", "mlx5_2"),
		       "another part of that function and not on mlx5_3");
	assert_refused(check("enp3s0f0s1", "mlx5_2"), "not on enp3s0f0s1");
}

TEST(another_function_is_refused_by_both_names)
{
	assert_refused(check("03:00.1", "mlx5_2"),
		       "mlx5_2, which is on 0000:03:00.0 and not on 03:00.1");
	assert_refused(check("p1", "mlx5_2"), "not on p1");
	assert_refused(check("00:00.0", "mlx5_2"), "not on 00:00.0");
}

TEST(software_devices_go_by_their_netdev)
{
	assert_int_equal(check("5E:00.0", "rxe0"), 0);
	assert_int_equal(check("vlan", "rxe0"), 0);
	assert_int_equal(check("rxe0", "rxe0"), 0);
	assert_int_equal(check("lo", "rxe1"), 0);
	assert_refused(check("03:00.0", "rxe0"), "on 0000:5e:00.0");
	assert_refused(check("lo", "rxe0"), "not on lo");
	assert_refused(check("03:00.0", "rxe1"), "no PCI function");
}

TEST(absent_and_malformed_names_are_refused)
{
	static const char *const names[] = {
		"", "..", "../net/lo", "03:00", "03:00.8", "03:20.0", "03:00.0x", " 03:00.0",
	};

	assert_refused(check("04:00.0", "rxe0"), "no PCI function 0000:04:00.0");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_refused(check(names[i], "rxe0"), "is not a PCI address");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_function_covers_its_subfunctions),
		cmocka_unit_test(a_subfunction_covers_only_itself),
		cmocka_unit_test(another_function_is_refused_by_both_names),
		cmocka_unit_test(software_devices_go_by_their_netdev),
		cmocka_unit_test(absent_and_malformed_names_are_refused),
	};

	return cmocka_run_group_tests(tests, set_up, scratch_leave);
}
