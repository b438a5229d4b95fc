#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What was released keeps working with today's module. A case's name says where its
# command and its agent come from: the released commit, or today's tree.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/cli.sh"
. "$(dirname "$0")/../lib/profile.sh"
. "$(dirname "$0")/../lib/release.sh"

size=100003

# with COMMAND AGENT FUNCTION: each of the first two is "released" or "current".
with() {
	[[ $1 == current ]] || PATH=${released_command%/*}:$PATH
	agent=dpuscope-agent
	[[ $2 == current ]] || agent=$released_agent
	"$3"
}

bench_with_agent() {
	expect_ok bench --agent-path "$agent" --json "$@"
}

bench_moves_a_file_each_way() {
	bench_with_agent --input "$far/data" --output copy --runs 2
	cmp "$data" copy
	expect_json ".results | length == 1 and (.[0] | .size_bytes == $size and .bytes == 2 * $size and
		.direction == \"to-host\" and .initiator == \"dpu\" and .op == \"rma\" and
		.depth == 16 and .queues == 1 and .verified and .verified_bytes == .bytes)"
	[[ $agent != "$released_agent" ]] || expect_json '.results[0].retransmissions == null'
	random_file sent $size
	bench_with_agent --direction to-dpu --initiator host --input sent --output "$far/copy" \
		--offset 3 --runs 1
	expect_json ".results[0] | .bytes == $size and .initiator == \"host\" and .verified"
	remote cmp - "$far/copy" <sent
}

# A run has more operations than the receiver has receives, so both ends must agree on credit.
bench_figures_agree_with_the_device() {
	local op to_host to_dpu moved

	for op in send write-imm; do
		to_host=$(total bytes_to_host) to_dpu=$(total bytes_to_dpu)
		bench_with_agent --size 65 --direction both --op $op --depth 8 --window 64K \
			--count 301 --warmup 0 --runs 2 --completion irq
		expect_json '[.results[] | [.size_bytes, .direction, .initiator]] ==
			[[65, "to-host", "dpu"], [65, "to-dpu", "host"]]'
		moved='map(.bytes + .warmup_bytes + .latency_pass_bytes) | add'
		expect_json "(.results[] | .op == \"$op\" and .depth == 8 and
			.bytes == 602 * 65 and .errors == 0 and .verified and
			.time_ns == ([.runs[].time_ns] | add) and
			(.bytes_per_s - .bytes * 1e9 / .time_ns | fabs) <= 1 and
			(.latency_ns | [1, .min, .p50, .max] | . == sort)),
			(.results | group_by(.direction) | map($moved)) ==
			[$(($(total bytes_to_dpu) - to_dpu)), $(($(total bytes_to_host) - to_host))]"
	done
}

new_parameters_are_refused_by_name() {
	expect_error 1 'does not have the parameter rate' dpuscope bench \
		-p "$TEST_DEVICE" --remote "$TEST_REMOTE" --agent-path "$agent" --size 64 --rate 100
	expect_error 1 'does not have the parameter dpu_window_bytes' dpuscope bench \
		-p "$TEST_DEVICE" --remote "$TEST_REMOTE" --agent-path "$agent" --size 64 \
		--dpu-window 4K
}

only_the_host_is_recorded() {
	hide_kernel_symbols
	bench_with_agent --size 64K --count 16 --runs 1 --no-latency --record t.dat
	expect_match "$stderr" 'warning: only the host is recorded: .* is an earlier release'
	expect_ok dpuscope report t.dat --json
	expect_json '(.devices | length) == 1 and .totals.bytes_to_host == 1048576'
	expect_error 1 'earlier release, which lacks the command sample' dpuscope record \
		-p "$TEST_DEVICE" --remote "$TEST_REMOTE" --agent-path "$agent" -- true
}

a_load_is_refused_by_name() {
	expect_error 1 'release, 0.1.0, cannot run a load' bench --agent-path "$agent" --size 64 \
		--load 'to-dpu size=4K'
}

recv_stores_what_send_sent() {
	dpuscope recv -p "$TEST_DEVICE" -o copy -s 1M --json </dev/null >out 2>err &
	wait_for 60 handover_is_there
	tar -c descriptor.bin buffer.json |
		remote sh -c "cd $far && tar x && $agent send -f data --json" >sender.json
	finish $!
	expect_eq "$status" 0 'the status'
	cmp "$data" copy
	expect_json ".bytes == $size and .verified and .time_ns > 0 and
		[.bytes, .time_ns] == $(jq -c '[.bytes, .time_ns]' sender.json)"
}

# Both commands must read the trace, whichever of them wrote it.
record_and_top_count_a_job() {
	local bytes=$((3 * 16 * 65536)) reader

	hide_kernel_symbols
	start_top -n "$TEST_DEVICE"
	expect_ok dpuscope record -p "$TEST_DEVICE" --period 20ms -- \
		dpuscope bench -p "$TEST_DEVICE" --remote "$TEST_REMOTE" --agent-path "$agent" \
		--size 64K --count 16 --runs 3 --warmup 0 --no-latency
	stop_top
	expect_total '.source == "engine"' bytes_to_host $bytes
	expect_total '.source == "engine"' ops 48
	for reader in "$released_command" "$current_command"; do
		expect_ok "$reader" report trace.dat --json
		expect_json ".lost == 0 and .damaged_records == 0 and .devices[0].runs == 3 and
			(.totals | to_entries[:4] | from_entries) ==
			{bytes_to_host: $bytes, bytes_to_dpu: 0, ops_to_host: 48, ops_to_dpu: 0}"
	done
}

ioctls_run_a_job() {
	local before

	find_class
	random_file sent $size
	before=$(total bytes_to_dpu)
	expect_ok "$released_client" "/dev/${class##*/}" \
		"$TEST_REMOTE $agent serve --input $far/data --output $far/copy -" $size <sent 3>arrived
	cmp "$data" arrived
	remote cmp - "$far/copy" <sent
	expect_json ".protocol == 1 and .page_bytes == 4096 and .agent_device == \"rxe0\" and
		.alloc_ns > 0 and .depth == 5 and .queues == 2 and .workers > 0 and
		.max_op_bytes >= $size and .host_cpu_ns > 0 and
		[.flows[].buffer_offset] == [.to_host_base + 3, 3]"
	expect_json ".flows[] | .initiator == 2 and .check != \"\" and .bytes == 40 * $size and
		.ops == 40 and .errors == 0 and .verified_bytes >= $size and .samples == 40 and
		([1] + .latency_ns + [.time_ns] | . == sort)"
	expect_eq $(($(total bytes_to_dpu) - before)) $((40 * size)) "the device's count"
}

# add_pairings FUNCTION COMMAND,AGENT...
add_pairings() {
	local pairing

	for pairing in "${@:2}"; do
		ktap_add "${pairing/,/_command,}_agent,$1" with "${pairing%,*}" "${pairing#*,}" "$1"
	done
}

need_lab pair
need_release
need_command trace-cmd
current_command=$(command -v dpuscope)
need_bound rdma
need_far_directory
share_data $size
for name in bench_moves_a_file_each_way bench_figures_agree_with_the_device \
	recv_stores_what_send_sent record_and_top_count_a_job; do
	add_pairings $name released,released current,released
done
add_pairings bench_moves_a_file_each_way released,current
add_pairings recv_stores_what_send_sent released,current
add_pairings new_parameters_are_refused_by_name current,released
add_pairings only_the_host_is_recorded current,released
add_pairings a_load_is_refused_by_name current,released
add_pairings ioctls_run_a_job released,released released,current
ktap_main
