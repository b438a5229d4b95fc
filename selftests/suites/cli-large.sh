#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The sizes that take too long to try on every kernel.
# timeout: 600
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/cli.sh"

test_256M_goes_through_whole() {
	local make_input="yes \$(seq 1000) | head -c 256M"

	remote sh -c "$make_input >$far/big"
	expect_ok bench --input "$far/big" --size 256MiB --output big --runs 1 --json
	expect_json '.results[0] | .bytes == 268435456 and .verified_bytes == .bytes'
	sh -c "$make_input" | cmp - big
}

# buffer_has SIZE BYTES
buffer_has() {
	(($(awk '/MemAvailable/ { print $2 }' /proc/meminfo) > $2 / 1024 + 2 ** 19)) ||
		skip "needs more than $1 of free memory"
	dpuscope recv -p "$TEST_DEVICE" -o copy -s "$1" >out 2>err &
	wait_for 120 handover_is_there
	expect_json ".size_bytes == $2" buffer.json
	expect_eq "$(device_field buffer_bytes)" "$2" "the buffer's size"
	kill $!
	finish $!
}

need_bound rdma
need_far_directory
ktap_add a_buffer_of_2G buffer_has 2G $((2 ** 31))
ktap_add a_buffer_of_4G buffer_has 4G $((2 ** 32))
ktap_add a_buffer_past_32_bits buffer_has 4294967297 $((2 ** 32 + 1))
ktap_main
