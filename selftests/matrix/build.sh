#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 3600
# Every module builds with W=1 and no warning, for each of Debian's kernels.
. "$(dirname "$0")/../lib/ktap.sh"

# builds KERNEL: where the lab would, so that booting it builds nothing again.
builds() {
	local dir release

	dir=$("$checkout/selftests/lab/kernel" "$1")
	release=$(<"$dir/release")
	note "$1 is $release"
	rm -rf "$checkout/build/"{kbuild,modules}"/$release"
	expect_ok env KBUILD_EXTRA_WARN=1 flock "$checkout/build/.lock" \
		make -s -k -C "$checkout" -j"$(nproc)" KDIR="$dir/build" modules
	expect_eq "$stdout$stderr" '' "the build's messages"
	ls "$checkout/build/modules/$release"/{dpuscope{,-dma,-rdma,-nvme,-export},pmu_logger}.ko
	# A probe with a mistake says no everywhere, and this one would turn the observer off.
	grep DMA_KNOWN_ARGUMENTS "$checkout/build/kbuild/$release/kmod/compat/probed.h"
}

for kernel in 5.10 6.1 6.12 backports; do
	ktap_add "builds_for_$kernel" builds $kernel
done
ktap_main
