#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 1800
# A new kernel comes to a host on which DKMS also manages OFED. This mounts over the system's
# directories, so it runs only under selftests/matrix/system.
. "$(dirname "$0")/../lib/ktap.sh"
. "$checkout/selftests/lib/ofed.sh"

installed=updates/dkms

# An OFED whose ib_core has one function, and which leaves its tree as the real one does.
add_ofed() {
	local source=/usr/src/mlnx-ofed-kernel-25.10 tree=/usr/src/ofa_kernel/x86_64/$release

	mock_tree $source/tree
	echo 'obj-m := ib_core.o' >$source/Kbuild
	cat >$source/ib_core.c <<-END
		#include <linux/module.h>
		MODULE_LICENSE("GPL");
		MODULE_DESCRIPTION("mock");
		int ib_register_client(void *client);
		int ib_register_client(void *client) { return 0; }
		EXPORT_SYMBOL(ib_register_client);
	END
	install /dev/stdin $source/leave-tree <<-END
		#!/bin/sh -e
		mkdir -p ${tree%/*}
		cp -rT tree $tree
		grep mlx_compat tree/Module.symvers | cat Module.symvers - >$tree/Module.symvers
	END
	cat >$source/dkms.conf <<-END
		PACKAGE_NAME=mlnx-ofed-kernel
		PACKAGE_VERSION=25.10
		AUTOINSTALL=yes
		MAKE[0]="make -C \$kernel_source_dir M=\$dkms_tree/mlnx-ofed-kernel/25.10/build"
		MAKE[0]+=" CONFIG_DEBUG_INFO_BTF_MODULES="
		BUILT_MODULE_NAME[0]=ib_core
		DEST_MODULE_LOCATION[0]=/updates/dkms
		POST_BUILD=leave-tree
	END
	dkms add mlnx-ofed-kernel/25.10
}

new_host() {
	local dir

	for dir in /var/lib/dkms /usr/src /lib/modules; do
		mkdir -p $dir
		mount -t tmpfs test $dir
		defer umount $dir
	done
	mkdir -p "$modules"
	ln -s "$kernel/build" "$modules/build"
	(cd "$kernel/modules" && cp --parents modules.{order,builtin,builtin.modinfo} \
		kernel/drivers/infiniband/core/ib_core.ko "$modules")
	depmod "$release"
	small_sources
	echo 'dpuscope-rdma-y := kmod/engines/rdma/main.o' >one-object
	sed -i -e '/^dpuscope-rdma-y/d' -e '/^dpuscope-export-y/r one-object' m/Kbuild
	sed s/@VERSION@/1/ "$checkout/scripts/dkms.conf" >m/dkms.conf
	mv m /usr/src/dpuscope-1
	dkms add dpuscope/1
	add_ofed
}

# expect_engine HEADERS: "ofed", "" for the kernel's own, or "none".
expect_engine() {
	local headers=none

	ls "$modules/$installed"/dpuscope-export.ko* || fail "the other module is missing"
	! compgen -G "$modules/$installed/dpuscope-rdma.ko*" ||
		headers=$(modinfo -k "$release" -F headers dpuscope-rdma)
	expect_eq "$headers" "$1" "the engine's headers"
}

test_the_engine_follows_an_ofed_that_is_built_with_it() {
	new_host
	expect_ok dkms autoinstall -k "$release"
	expect_match "$(modinfo -k "$release" -n ib_core)" $installed
	expect_engine ofed
}

test_an_ofed_that_does_not_build_costs_no_module() {
	new_host
	echo '#error too new a kernel' >>/usr/src/mlnx-ofed-kernel-*/ib_core.c
	run dkms autoinstall -k "$release"
	expect_engine ''
}

test_installing_dpuscope_alone_leaves_ofed_alone() {
	new_host
	expect_ok dkms install dpuscope/1 -k "$release"
	expect_engine ''
	expect_match "$(dkms status mlnx-ofed-kernel)" ': added$'
}

test_ofed_without_its_tree_costs_only_the_engine_until_one_is_named() {
	new_host
	expect_ok dkms install mlnx-ofed-kernel/25.10 -k "$release"
	mv /usr/src/ofa_kernel/x86_64/* /usr/src/mine
	expect_ok dkms install dpuscope/1 -k "$release"
	expect_engine none
	expect_match "$stdout$(cat /var/lib/dkms/dpuscope/1/*/*/log/make.log)" 'leaving out the rdma'

	defer rm /etc/dkms/dpuscope.conf
	echo 'MAKE[0]+=" DPUSCOPE_OFED=/usr/src/mine"' >/etc/dkms/dpuscope.conf
	expect_ok dkms remove dpuscope/1 --all
	expect_ok dkms install dpuscope/1 -k "$release"
	expect_engine ofed
}

test_a_kernel_that_is_too_old_is_skipped() {
	new_host
	mkdir -p /lib/modules/5.4.0/build/include/generated
	echo '#define UTS_RELEASE "5.4.0"' >/lib/modules/5.4.0/build/include/generated/utsrelease.h
	run dkms build dpuscope/1 -k 5.4.0
	expect_match "$stdout$stderr" BUILD_EXCLUSIVE
}

[[ ${TEST_SYSTEM-} ]] || skip "needs selftests/matrix/system"
need_command dkms
kernel=$("$checkout/selftests/lab/kernel" "$TEST_KERNEL") || fail "there is no kernel to build for"
release=$(<"$kernel/release")
modules=/lib/modules/$release
ktap_main
