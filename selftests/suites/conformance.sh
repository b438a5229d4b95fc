#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What every engine must do. Each case runs once for each engine that fits the
# function: rdma or nvme, and in the lab export, which fits any that has no driver.
# On the simulated card the engine is dma, and $TEST_ENGINE asks for it on a real one.
# Outside the lab, no case writes to a namespace or unloads a module.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/engine.sh"

force=(${TEST_FORCE:+--force})
# The smallest size, which on a real namespace may have to be 4K.
block=4096
[[ -z ${LAB_ROLE-} ]] || block=512

# Only the tool gives a function back to its driver.
release() {
	! grep -qsxF "$dev" /sys/class/dpuscope/*/bdf || dpuscope unbind "$dev"
}

# Binds $engine until the case ends.
hold() {
	if [[ ${LAB_ROLE-} ]]; then
		use_engine "$engine"
	else
		expect_ok dpuscope bind "$dev" --engine "$engine" "${force[@]}"
		defer release
	fi
}

# Cases for any engine. They find it in $engine.

any_binds_and_unbinds() {
	expect_ok dpuscope bind "$dev" --engine "$engine" "${force[@]}" --json
	defer release
	expect_json ".engine == \"$engine\" and .state == \"idle\" and .path != null and
		(.emulated or env.LAB_ROLE == null)"
	expect_error 1 'already bound' dpuscope bind "$dev" --engine "$engine"
	expect_ok dpuscope unbind "$dev"
	[[ ! -e $debugfs/$dev ]] || fail "its directory is left"
	expect_no_match "$(driver_of "$dev")" dpuscope
}

any_buffer_is_zeroed_and_described() {
	local buffer=$debugfs/$dev/buffer

	need_debugfs
	hold
	allocate 100000
	random_file data 100000
	cat data >"$buffer/data"
	cmp data "$buffer/data"
	expect_json ".engine == \"$engine\" and .size_bytes == 100000" "$buffer/info"
	if [[ $engine == dma ]]; then
		run cat "$buffer/descriptor"
		expect_match "$status $(<"$debugfs/$dev/error")" '^1 .*command'
	else
		(($(wc -c <"$buffer/descriptor"))) || fail "the descriptor is empty"
	fi
	allocate 0
	allocate 100000
	cmp <(head -c 100000 /dev/zero) "$buffer/data"
}

any_buffer_has_one_owner() {
	need_debugfs
	hold
	allocate 64K
	if [[ $engine == nvme ]]; then
		expect_error 1 'busy' dpuscope bench -p "$dev" --size 4K
	else
		expect_error 1 'busy' dpuscope recv -p "$dev" -o out -s 4K
	fi
	run put $debugfs/bind "$dev none"
	expect_match "$stderr" 'busy'
}

any_unloading_frees_the_function() {
	need_lab "${LAB_TOPOLOGY-}"
	hold
	allocate 1M
	modprobe -r "dpuscope-$engine"
	defer modprobe "dpuscope-$engine"
	expect_no_match "$(driver_of "$dev")" dpuscope
	expect_ok dpuscope list --json
	expect_json "all(.devices[]; .engine != \"$engine\")"
}

# Cases for an engine that runs jobs.

# good_bench OPTION...: two runs, with what the engine needs besides.
good_bench() {
	local needs=(--remote "${TEST_REMOTE-}")

	has_agent || needs=("${force[@]}" ${LAB_ROLE:+--allow-write 0:16384})
	expect_ok dpuscope bench -p "$dev" --engine "$engine" "${needs[@]}" --runs 2 --json "$@"
	expect_json '.results | length > 0 and all(.[];
		.verified and .errors == 0 and .bytes == 2 * .count * .size_bytes and
		.bytes == ([.runs[].bytes] | add) and .time_ns == ([.runs[].time_ns] | add) and
		(.bytes_per_s - .bytes * 1e9 / .time_ns | fabs) <= 1 and
		([.latency_histogram[][1]] | add) == .latency_samples and
		.latency_histogram[0][0] >= .latency_ns.min and
		.latency_histogram[-1][0] >= .latency_ns.max and
		(.latency_ns | .min > 0 and .min <= .p50 and .p50 <= .p99 and .p99 <= .max))'
}

job_counts_what_it_moves() {
	hold
	good_bench --size $block,64K --count 5 --depth 3
	expect_json '[.results[].ops] == [10, 10]'
	expect_ok dpuscope list --json
	expect_json ".devices[] | select(.device == \"$dev\") |
		.bytes_to_host >= 10 * ($block + 65536) and .bytes_to_dpu == 0 and .errors == 0"
}

job_goes_both_ways_on_several_queues() {
	has_agent || need_lab nvme
	good_bench --size 16K --count 9 --queues 2 --direction both
	expect_json '[.results[] | .direction, .queues] == ["to-host", 2, "to-dpu", 2]'
}

job_stripes_one_transfer() {
	good_bench --size $((1048576 + block)) --count 1 --queues 3
}

job_fills_a_window() {
	good_bench --size 8K --count 100 --window 240K --pattern random --offset 4092 \
		--initiator "$initiator"
	expect_json '.results[0].verified_bytes >= 20 * 8192'
}

job_waits_for_interrupts() {
	good_bench --size 4K --count 50 --depth 4 --completion irq --initiator "$initiator"
}

# A run ends when its last transfer does, which is due after 0.1 s.
# shellcheck disable=SC2016
job_keeps_to_a_rate() {
	good_bench --size 4K --count 10 --queues 2 --rate 100 --arrival poisson \
		--initiator "$initiator"
	expect_json '.results[0] | .latency_ns.max as $max | .rate == 100 and
		.latency_samples == 20 and all(.runs[]; .time_ns >= 1e8 and .time_ns <= 1e8 + $max)'
}

job_runs_beside_a_load() {
	local load="size=20K depth=4 queues=2 window=140K pattern=random initiator=$initiator"

	has_agent || need_lab nvme
	# After a retransmission, the foreign traffic may be unknown with rdma too.
	expect_reading "all(.results[]; .foreign_bytes_per_s == null and .no_foreign != null) ==
		(.engine == \"nvme\")" \
		good_bench --size 4K --count 40 --depth 2 --direction both --load "to-host $load"
	expect_json '.results | length == 2 and all(.load | .verified and .queues == 2 and
		.verified_bytes == 2 * 7 * 20480 and .bytes <= .moved_bytes and .time_ns > 0)'
	good_bench --size 4K --count 40 --initiator "$initiator" --completion irq \
		--load 'to-dpu size=64K completion=irq'
	expect_json '.results[0].load | .spec == "to-dpu size=64K depth=16 completion=irq" and
		.verified_bytes == 2 * 65536 and .moved_bytes >= 2 * 16 * 65536'
}

job_runs_from_the_example_in_c() {
	local agent=()

	[[ $engine != dma ]] || skip "only the command makes this engine's key"
	! has_agent || agent=("$TEST_REMOTE dpuscope-agent serve -")
	hold
	expect_ok example-histogram "/dev/$(basename "$(dirname \
		"$(grep -lxF "$dev" /sys/class/dpuscope/*/bdf)")")" "${agent[@]}"
	expect_match "$stdout" '^409600 bytes in [1-9]'
	expect_eq "$(awk '/^up to [1-9]/ { n += $NF } END { print n }' <<<"$stdout")" 100 \
		"the latencies in the histogram"
}

job_ends_when_unbound() {
	local needs=()

	! has_agent || needs=(--remote "$TEST_REMOTE")
	hold
	dpuscope bench -p "$dev" "${needs[@]}" --size 64K --count 100000000 2>errors &
	wait_for 60 has_moved_past 0
	dpuscope unbind "$dev"
	run wait $!
	expect_eq "$status" 1 "bench's status"
	expect_match "$(<errors)" unbound
}

with_engine() {
	engine=$1
	# The host initiates wherever it can, which tests the kernel's loop.
	[[ $engine == dma ]] && initiator=dpu || initiator=host
	"$2"
}

add_engine() {
	local name

	need_module "dpuscope-$1"
	for name in $(compgen -A function any_) $([[ $1 == export ]] || compgen -A function job_); do
		ktap_add "$1.${name#*_}" with_engine "$1" "$name"
	done
}

need_device
need_module dpuscope
if [[ $(<"$pci/devices/$dev/class") == 0x010802 ]]; then
	need_consent_to_force
	add_engine nvme
elif [[ ${LAB_TOPOLOGY-} == bluefield || ${TEST_ENGINE-} == dma ]]; then
	need_remote
	add_engine dma
elif [[ ${LAB_TOPOLOGY-} != edu ]]; then
	need_remote
	add_engine rdma
fi
[[ ${LAB_TOPOLOGY:-pair} =~ pair|bluefield ]] || add_engine export
ktap_main
