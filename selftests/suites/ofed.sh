#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 900
# Finding OFED for a kernel and building against it, on mock trees.
. "$(dirname "$0")/../lib/ktap.sh"

unset DPUSCOPE_OFED DPUSCOPE_OFED_SOURCES
other=5.15.0-1-other

# mock_tree DIR [RECORDED_RELEASE]: unlike the kernel's, its ib_device has only the old
# callback for counters, and its ib_register_client another version.
mock_tree() {
	mkdir -p "$1"/{compat,include/{linux,rdma,uapi/rdma}}
	echo "KVERSION=${2:-$release}" >"$1/configure.mk.kernel"
	echo '#define MOCK_CONFIG' >"$1/compat/config.h"
	echo '#define MOCK_UAPI' >"$1/include/uapi/rdma/ib_user_verbs.h"
	printf '%s\n' '#include_next <linux/types.h>' '#define MOCK_SHADOW' \
		>"$1/include/linux/types.h"
	cat >"$1/include/linux/compat-2.6.h" <<-END
		#if !defined(CONFIG_MODULES) || !defined(__user)
		#error this comes before the headers that kbuild includes
		#endif
		#include "../../compat/config.h"
		void mlx_backport_dependency_symbol(void);
	END
	cat >"$1/include/rdma/ib_verbs.h" <<-END
		#include <linux/types.h>
		#include <rdma/ib_user_verbs.h>
		struct ib_device { struct { void *alloc_hw_stats; } ops; };
		struct rdma_hw_stats { struct { int flags; } *descs; };
		enum { IB_STAT_FLAG_OPTIONAL = 1 };
		int ib_register_client(void *client);
		#if defined(MOCK_CONFIG) && defined(MOCK_UAPI)
		#define MOCK_VERBS
		#else
		#error the flags for OFED are incomplete
		#endif
	END
	printf '%s\t%s\t%s\tEXPORT_SYMBOL\t\n' \
		0x0fed0001 ib_register_client /build/drivers/infiniband/core/ib_core \
		0x0fed0002 mlx_backport_dependency_symbol /build/compat/mlx_compat >"$1/Module.symvers"
}

# expect_tree DIR [CHOICE]: an empty DIR is the kernel's own stack.
expect_tree() {
	expect_ok "$checkout/kmod/compat/ofed" "$kdir" "${2-}" "$PWD"
	expect_eq "${stdout% *}" "${1:+$(pwd -P)/$1}"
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
	expect_error 1 'lacks Module.symvers' "${find[@]}" '' "$PWD"
}

# The real Kbuild and probes, around two tiny modules that record what they saw.
small_sources() {
	local engine

	mkdir -p m/kmod/{compat/probes,engines/{rdma,export}}
	sed -E '/^obj-m/{/-(rdma|export)\.o/!d}' "$checkout/Kbuild" >m/Kbuild
	cp "$checkout"/kmod/compat/{ofed,probe} m/kmod/compat
	cp -r "$checkout"/kmod/compat/probes/rdma m/kmod/compat/probes
	printf '%s\n' '#include <linux/types.h>' '#if !defined(MOCK_SHADOW) && !defined(MOCK_CONFIG)' \
		'#error no OFED' '#endif' >m/kmod/compat/probes/ofed_leaked.c
	for engine in rdma export; do
		cat >m/kmod/engines/$engine/main.c <<-END
			#include <linux/module.h>
			MODULE_LICENSE("GPL");
			MODULE_DESCRIPTION("mock");
			#if defined(MOCK_SHADOW) || defined(MOCK_CONFIG)
			MODULE_INFO(headers, "ofed");
			#endif
		END
	done
	cat >>m/kmod/engines/rdma/main.c <<-END
		#include <rdma/ib_verbs.h>
		static void *uses[] __used = { ib_register_client,
		#ifdef MOCK_VERBS
			mlx_backport_dependency_symbol,
		#endif
		};
	END
}

# As DKMS does it: kbuild alone, with no Makefile of ours.
kbuild() {
	DPUSCOPE_OFED_SOURCES=$PWD make -j2 -C "$kdir" M="$PWD/m" CONFIG_DEBUG_INFO_BTF_MODULES= \
		dpuscope-rdma-y=kmod/engines/rdma/main.o "$@"
}

test_only_the_rdma_engine_builds_against_it() {
	local tree=ofa_kernel/x86_64/$release probed=m/kmod/compat/probed

	small_sources
	mock_tree "$tree"
	expect_ok kbuild modules
	expect_match "$stdout" 'PROBE .*rdma.h with .*/ofa_kernel/'
	expect_eq "$(modinfo -F headers m/dpuscope-rdma.ko)" ofed
	expect_match "$(modprobe --dump-modversions m/dpuscope-rdma.ko)" '0x0fed0001.ib_register_client'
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
	expect_match "$(modprobe --dump-modversions m/dpuscope-rdma.ko)" '0x0fed0003.ib_register_client'

	expect_ok kbuild DPUSCOPE_OFED=none modules
	expect_eq "$(modinfo -F headers m/dpuscope-rdma.ko)" ''
	expect_eq "$(modinfo -F depends m/dpuscope-rdma.ko)" ib_core
	expect_no_match "$(modprobe --dump-modversions m/dpuscope-rdma.ko)" 0x0fed000

	expect_error 2 'absolute path' kbuild DPUSCOPE_OFED=off modules
}

PATH=$PATH:/usr/sbin:/sbin
need_command make modinfo modprobe
kdir=$("$checkout/selftests/lab/kernel" 6.12)/build || fail "there is no kernel to build for"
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
