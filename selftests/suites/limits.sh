#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Documentation/limits.rst: each limit is accepted, and one more is refused at
# once and by name. hostile-agent has the limit on agents, and compare its own.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/rdma.sh"

max_size=$((1 << 44)) max_offset=$((1 << 30))
absent=ffff:ff:1f.7

# The manual must state the figure that the case tests.
documented() {
	grep -qE "^$1 +$2" "$checkout/Documentation/limits.rst" || fail "limits.rst lacks: $1 $2"
}

# A request that gets as far as looking for an agent would fail with other words, 10 s later.
new_buffer() {
	allocate "$1"
	defer put "$device_dir/buffer/size" 0
}

# A usage error comes before the device is looked for, and all else after.
cli_accepts() {
	expect_error 1 "$absent" dpuscope bench -p $absent "$@"
}

cli_refuses() {
	expect_error 2 "$1" dpuscope bench -p $absent "${@:2}"
}

test_size() {
	documented 'A transfer, a window or a buffer' '16 TiB'
	expect_error 1 'can spare' allocate 16T
	expect_error 1 'buffer.*limit.* 16 TiB' allocate $((max_size + 1))
	new_buffer 4K
	expect_error 1 "needs a buffer of $max_size" transfer to-host size=16T
	expect_error 1 "size .*1 to $max_size" transfer to-host size=$((max_size + 1))
	expect_error 1 "needs a buffer of $max_size" transfer to-host window=16T
	expect_error 1 "window .* to $max_size" transfer to-host window=$((max_size + 1))

	cli_accepts --size 16T --window 16T
	cli_refuses '--size: .*16T' --size $((max_size + 1))
	cli_refuses '--window: .*16T' --window $((max_size + 1))
	expect_error 2 '16T' dpuscope recv -p $absent -o output -s $((max_size + 1))
}

test_offset() {
	documented "A transfer's offset" '1 GiB'
	new_buffer 4K
	expect_error 1 "needs a buffer of $((max_offset + 1))" transfer to-host size=1 offset=1G
	expect_error 1 "offset .*0 to $max_offset" transfer to-host offset=$((max_offset + 1))
	cli_accepts --offset 1G
	cli_refuses '--offset: .*1G' --offset $((max_offset + 1))
}

test_depth_and_queues_past_the_limit() {
	documented Depth 65,536
	documented 'Queues in each direction' 64
	new_buffer 4K
	expect_error 1 'depth 65537 .*1 to 65536' transfer to-host depth=65537
	expect_error 1 'queues 65 .*1 to 64' transfer to-host queues=65
	cli_refuses '--depth: .*65536' --depth 65537
	cli_refuses '--queues: .*64' --queues 65
}

# The agent runs beside the module, which spares a login.
test_depth_and_queues_at_the_limit() {
	local direction=to-host

	! soaking || direction=both
	new_buffer 8K
	dpuscope-agent serve "$device_dir/buffer/descriptor" &
	transfer to-host size=64 depth=65536
	transfer $direction size=64 count=64 queues=64 depth=1 completion=irq
	expect_eq "$(result queues) $(result verified)" '64 1'
	cli_accepts --depth 65536 --queues 64
}

cli_runs_at_the_limits() {
	local bench=(dpuscope bench -p "$TEST_DEVICE" --remote 'sh -c' --runs 1 --no-latency --json)

	expect_ok "${bench[@]}" --size 64 --count 64 --queues 64 --completion irq
	expect_json '.results[0] | .queues == 64 and .verified'
	expect_ok "${bench[@]}" --size 64 --count 1 --depth 65536
	expect_json '.results[0].verified'
}

test_line_length() {
	documented 'A line written to debugfs' '511 bytes'
	new_buffer "$(printf '%510s' 4K)"
	expect_eq "$(<"$device_dir/buffer/size")" 4096
	expect_error 1 'size takes a line of at most 511' allocate "$(printf '%511s' 8K)"
	expect_error 1 'transfer takes a line of at most 511' transfer "$(printf '%511s' to-host)"
	expect_eq "$(<"$device_dir/buffer/size")" 4096
}

test_bytes_in_a_run() {
	documented 'Bytes in one run' '8 EiB'
	new_buffer 4K
	expect_error 1 "count .*1 to $(((1 << 51) - 1))" transfer to-host count=$((1 << 51))
	cli_accepts --size 4K --count $(((1 << 51) - 1))
	cli_refuses "--count: .*$(((1 << 51) - 1))" --size 64,4K --count $((1 << 51))
}

test_sizes_and_runs() {
	documented 'Jobs in one ..bench..' 100,000
	documented '..--rounds..' 1,000
	documented '..--runs.., ..--warmup..' 100,000
	cli_accepts --size 1:1000+1 --depth 1:100+1 --runs 100000 --warmup 100000 --rounds 1000
	cli_refuses '100001 jobs.*at most 100000' --size 1:9091+1 --depth 1:11+1
	cli_refuses '--rounds: .*1000' --rounds 1001
	cli_refuses '--runs: .*100000' --runs 100001
	cli_refuses '--warmup: .*100000' --warmup 100001
}

need_lab pair
need_module dpuscope dpuscope-rdma
use_engine rdma
in_soak ktap_add cli_runs_at_the_limits cli_runs_at_the_limits
ktap_main
