#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A buffer past every 32-bit limit, with no CMA.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/device.sh"

test_8G_is_allocated_and_reached_to_its_end() {
	local end=$((8 << 30))

	(($(awk '/^MemAvailable/ { print $2 }' /proc/meminfo) > 9 << 20)) || skip "needs 9 GiB free"
	use_engine rdma
	allocate 8G
	expect_eq "$(<"$device_dir/buffer/size")" $end
	printf last | dd of="$device_dir/buffer/data" bs=1 seek=$((end - 4)) status=none
	expect_eq "$(dd if="$device_dir/buffer/data" bs=1 skip=$((end - 4)) status=none)" last
	cmp -n 4 -i $((end / 2 - 4)):0 "$device_dir/buffer/data" /dev/zero
}

need_device
need_module dpuscope dpuscope-rdma
ktap_main
