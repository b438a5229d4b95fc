#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 900
# Finding OFED for a kernel and building against it, on mock trees.
. "$(dirname "$0")/../lib/ktap.sh"
. "$checkout/selftests/lib/ofed.sh"

unset DPUSCOPE_OFED DPUSCOPE_OFED_SOURCES DPUSCOPE_OFED_ROOT
other=5.15.0-1-other

# expect_tree DIR [CHOICE]: an empty DIR is the kernel's own stack.
expect_tree() {
	expect_ok "$checkout/kmod/compat/ofed" "$kdir" "${2-}" "$PWD" "$PWD"
	expect_eq "${stdout% *}" "${1:+$(pwd -P)/$1}"
}

# expect_no_engine REGEX
expect_no_engine() {
	expect_error 0 "leaving out the rdma engine: .*$1.*set DPUSCOPE_OFED" \
		"$checkout/kmod/compat/ofed" "$kdir" '' "$PWD" "$PWD"
	expect_eq "$stdout" unavailable
}

# mock_core RELEASE FOLDER [VERSION [DEPENDS]]: an ib_core that exports ib_register_client.
mock_core() {
	mkdir -p "lib/modules/$1/$2"
	as -o "lib/modules/$1/$2/ib_core.ko" <<-END
		.globl __crc_ib_register_client
		__crc_ib_register_client = ${3-0x0fed0001}
		.section .modinfo, "a"
		.asciz "depends=${4-mlx_compat}"
	END
}

own_core() {
	mock_core "$release" "${1:-kernel/drivers/infiniband/core}" \
		"$(awk '$2 == "ib_register_client" { print $1 }' "$kdir/Module.symvers")" ''
}

# As RHEL's weak-modules leaves it.
weak_core() {
	local link=lib/modules/$release/weak-updates/mlnx-ofa_kernel

	own_core
	mock_core $other extra/mlnx-ofa_kernel "$@"
	mkdir -p "$link"
	ln -s "$PWD/lib/modules/$other/extra/mlnx-ofa_kernel/ib_core.ko" "$link"
}

# run_depmod ORDER
run_depmod() {
	echo "search $1" >depmod.conf
	depmod -b "$PWD" -C "$PWD/depmod.conf" "$release" 2>/dev/null
}

finds() {
	mock_tree "${1/RELEASE/$release}" "${2-}"
	expect_tree "${1/RELEASE/$release}"
	expect_eq "$stderr" ''
}

# ignores TREE RECORDED_RELEASE LINK
ignores() {
	local tree=${1/RELEASE/$release} link=${3/RELEASE/$release}

	mock_tree "$tree" "$2"
	mkdir -p "${link%/*}"
	[[ $link == "$tree" ]] || ln -s "$PWD/$tree" "$link"
	expect_tree ''
	[[ $link != */default ]] || expect_match "$stderr" 'OFED is installed, but not for'
}

test_no_ofed() {
	expect_tree ''
	expect_eq "$stderr" ''
}

test_the_right_tree_wins_over_the_default() {
	mock_tree "ofa_kernel/x86_64/$other" $other
	mock_tree "ofa_kernel/x86_64/$release"
	ln -s "x86_64/$other" ofa_kernel/default
	expect_tree "ofa_kernel/x86_64/$release"
}

test_override() {
	mock_tree "ofa_kernel/x86_64/$release"
	mock_tree mine
	mock_tree $other
	expect_tree '' none
	expect_tree mine "$PWD/mine"
	expect_eq "$stderr" ''
	expect_tree $other "$PWD/$other"
	expect_match "$stderr" "made for $other"
}

test_bad_trees_are_refused() {
	local find=("$checkout/kmod/compat/ofed" "$kdir")

	expect_error 1 'absolute path' "${find[@]}" off
	expect_error 1 'no directory' "${find[@]}" "$PWD/absent"
	mock_tree 'a b'
	expect_error 1 'has a space' "${find[@]}" "$PWD/a b"
	mock_tree "ofa_kernel/x86_64/$release"
	rm ofa_kernel/*/*/Module.symvers
	expect_error 1 'lacks Module.symvers' "${find[@]}" "$PWD/ofa_kernel/x86_64/$release"
	expect_no_engine 'lacks Module.symvers'
}

test_weak_updates_are_followed() {
	weak_core
	expect_no_engine "weak-updates/.*no tree for $other"
	mock_tree "ofa_kernel/x86_64/$other" $other
	expect_tree "ofa_kernel/x86_64/$other"
	expect_eq "$stderr" ''
	run_depmod 'updates extra weak-updates built-in'
	expect_tree "ofa_kernel/x86_64/$other"
	expect_tree "ofa_kernel/x86_64/$other" "$PWD/ofa_kernel/x86_64/$other"
	expect_eq "$stderr" ''
	expect_tree '' none
	expect_match "$stderr" 'will not load beside .*weak-updates'
}

test_depmod_decides_which_core_is_loaded() {
	weak_core
	mock_tree "ofa_kernel/x86_64/$other" $other
	run_depmod 'built-in weak-updates'
	expect_tree ''
}

test_a_kernel_without_symbol_versions() {
	weak_core 0
	mock_tree "ofa_kernel/x86_64/$other" $other
	expect_tree "ofa_kernel/x86_64/$other"
}

test_a_tree_that_an_upgrade_left_behind_is_passed_over() {
	mock_core "$release" updates/dkms 0x0fed0007
	xz lib/modules/*/updates/dkms/ib_core.ko
	mock_tree "ofa_kernel/x86_64/$release"
	expect_no_engine 'has other symbol versions'
	expect_tree "ofa_kernel/x86_64/$release" "$PWD/ofa_kernel/x86_64/$release"
	expect_match "$stderr" 'will not load'
	mock_tree "ofa_kernel-dkms/x86_64/$release"
	sed -i s/0x0fed0001/0x0fed0007/ ofa_kernel-dkms/*/*/Module.symvers
	expect_tree "ofa_kernel-dkms/x86_64/$release"
}

test_a_tree_without_its_modules_is_not_used() {
	own_core
	mock_tree "ofa_kernel/x86_64/$release"
	expect_tree ''
	expect_match "$stderr" 'OFED is installed, but not for'
}

test_ofed_in_the_place_of_the_kernels_modules() {
	mock_core "$release" kernel/drivers/infiniband/core
	expect_no_engine "kernel/drivers.*no tree for"
}

has_symbol_versions() {
	grep -qx CONFIG_MODVERSIONS=y "$kdir/include/config/auto.conf"
}

# expect_client_version VERSION: the engine asks for that version of ib_register_client.
expect_client_version() {
	has_symbol_versions || return 0
	expect_match "$(modprobe --dump-modversions m/dpuscope-rdma.ko)" "$1.ib_register_client"
}

test_a_rebuilt_core_of_the_kernels_own_needs_no_tree() {
	has_symbol_versions || skip "only symbol versions tell it from OFED's, and $release has none"
	own_core updates
	expect_tree ''
	expect_eq "$stderr" ''
}

# As DKMS does it: kbuild alone, with no Makefile of ours.
kbuild() {
	DPUSCOPE_OFED_SOURCES=$PWD DPUSCOPE_OFED_ROOT=$PWD \
		make -j2 -C "$kdir" M="$PWD/m" CONFIG_DEBUG_INFO_BTF_MODULES= \
		dpuscope-rdma-y=kmod/engines/rdma/main.o "$@"
}

test_only_the_rdma_engine_builds_against_it() {
	local tree=ofa_kernel/x86_64/$release probed=m/kmod/compat/probed

	small_sources
	mock_tree "$tree"
	expect_ok kbuild modules
	expect_match "$stdout" 'PROBE .*rdma.h with .*/ofa_kernel/'
	expect_eq "$(modinfo -F headers m/dpuscope-rdma.ko)" ofed
	expect_client_version 0x0fed0001
	# That is how "dpuscope doctor" tells which stack the engine was built for.
	expect_match "$(modinfo -F depends m/dpuscope-rdma.ko)" mlx_compat
	expect_eq "$(<${probed}_rdma.h)" '#define DPUSCOPE_HAVE_RDMA_STAT_OPTIONAL'
	expect_eq "$(modinfo -F headers m/dpuscope-export.ko)$(modinfo -F depends m/dpuscope-export.ko)" ''
	expect_eq "$(<$probed.h)" '' "what the other modules' probes saw"

	# An upgrade, with files as old as its package.
	sed -i s/alloc_hw_stats/alloc_hw_port_stats/ "$tree/include/rdma/ib_verbs.h"
	sed -i s/0x0fed0001/0x0fed0003/ "$tree/Module.symvers"
	find "$tree" -type f -exec touch -d 2020-01-01 {} +
	expect_ok kbuild modules
	expect_match "$stdout" 'CC .*rdma/main.o'
	expect_match "$(<${probed}_rdma.h)" ALLOC_HW_PORT_STATS
	expect_client_version 0x0fed0003

	expect_ok kbuild DPUSCOPE_OFED=none modules
	expect_eq "$(modinfo -F headers m/dpuscope-rdma.ko)" ''
	expect_eq "$(modinfo -F depends m/dpuscope-rdma.ko)" ib_core
	expect_no_match "$(modprobe --dump-modversions m/dpuscope-rdma.ko)" 0x0fed000

	expect_error 2 'absolute path' kbuild DPUSCOPE_OFED=off modules

	rm m/*.ko
	mock_core "$release" updates 0x0fed0007
	expect_ok kbuild modules
	expect_match "$stdout" 'leaving out the rdma engine'
	expect_eq "$(echo m/*.ko)" m/dpuscope-export.ko
}

PATH=$PATH:/usr/sbin:/sbin
need_command make modinfo modprobe depmod as xz
kdir=$("$checkout/selftests/lab/kernel" "${TEST_KERNEL:-6.12}")/build || fail "there is no kernel to build for"
release=$(<"${kdir%/build}/release")

ktap_add finds_a_package finds ofa_kernel/x86_64/RELEASE
ktap_add finds_a_dkms_build_made_under_another_kernel finds ofa_kernel-dkms/x86_64/RELEASE $other
ktap_add finds_the_layout_without_an_architecture finds ofa_kernel/RELEASE
ktap_add finds_a_default_directory finds ofa_kernel/default
ktap_add ignores_another_default_directory ignores ofa_kernel/default $other ofa_kernel/default
ktap_add ignores_a_default_link_to_another_kernel \
	ignores ofa_kernel-dkms/x86_64/$other "$release" ofa_kernel/default
ktap_add ignores_a_misnamed_link ignores ofa_kernel/x86_64/$other $other ofa_kernel/x86_64/RELEASE
ktap_add ignores_another_architecture ignores ofa_kernel/aarch64/RELEASE "$release" ofa_kernel/default
ktap_main
