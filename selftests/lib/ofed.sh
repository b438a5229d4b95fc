# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# A mock OFED, and sources that are quick to build against it. The suite sets $release.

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

# The real Kbuild and probes, around two tiny modules that record what they saw.
small_sources() {
	local engine

	mkdir -p m/kmod/{compat/probes,engines/{rdma,export}}
	sed -E '/^obj-m/{/-(rdma|export)\.o/!d}' "$checkout/Kbuild" >m/Kbuild
	cp "$checkout"/kmod/compat/{dkms-prepare,ofed,probe,too-old} m/kmod/compat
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
