#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What bench and doctor say about a real run. Each boot has other circumstances,
# and a finding must appear in just those that have its cause. No case needs a rate.
. "$(dirname "$0")/../lib/ktap.sh"

job=(dpuscope bench -p "$TEST_DEVICE" --runs 1 --count 4 --size 4K)
[[ -z ${TEST_REMOTE-} ]] || job+=(--remote "$TEST_REMOTE")

# expect_finding CODE true|false
expect_finding() {
	expect_json "any(.findings[]; .code == \"$1\") == $2"
}

is_bounced() {
	if [[ $LAB_TOPOLOGY == nvme ]] && grep -qw swiotlb=force /proc/cmdline; then
		echo true
	else
		echo false
	fi
}

need_two_nodes() {
	[[ -d /sys/devices/system/node/node1 ]] || skip "there is one NUMA node"
}

test_an_emulated_device_gets_no_share_but_its_costs() {
	expect_ok "${job[@]}" --json
	expect_json '.link.no_ceiling | test("emulated")'
	expect_json '.link.hops[0] | .device == "0000:5e:00.0" and .mps_bytes >= 128'
	expect_json '.results[0] | .ceiling_bytes_per_s == null and .ceiling_share == null'
	expect_json '.results[0] | .memcpy_bytes_per_s > 0 and
		(.host_cpu_ns_per_byte * .bytes - .host_cpu_ns | fabs) < 1'
	expect_json '(.results[0].dpu_cpu_ns_per_byte != null) == (.engine == "rdma")'
	expect_json '(.link.port_bits_per_s != null) == (.engine == "rdma")'
	expect_finding bounce-buffers "$(is_bounced)"
	expect_finding depth false
	expect_finding far-numa-node false
}

test_a_depth_that_was_chosen_gets_no_advice() {
	expect_ok "${job[@]}" --depth 1
	expect_no_match "$stdout" 'too little depth|--depth|TOO FEW'
	expect_match "$stdout" 'ceiling: +none: the device is emulated'
}

test_calibration_fills_the_depth_and_covers_the_window() {
	local calibrated=(dpuscope bench -p "$TEST_DEVICE" ${TEST_REMOTE:+--remote "$TEST_REMOTE"}
		--runs 1 --size 4K --duration 1us --json)

	expect_ok "${calibrated[@]}" --queues 2
	expect_json '.results[0] | .count == .depth * .queues and .fills_depth and .covers_window'
	expect_ok "${calibrated[@]}" --window 400K
	expect_json '.results[0] | .count == 100 and .latency_unsupported == ["p999"]'
	expect_ok "${job[@]}" --window 400K --save low.json
	expect_match "$stdout" ' - +yes +depth, window.*takes 16 transfers.*takes 100 transfers'
	expect_json '.results[0] | [.fills_depth, .covers_window] == [false, false] and
		.latency_unsupported == ["p99", "p999"] and .latency_ns.p99 > 0' low.json
}

test_a_device_with_no_node_may_use_every_cpu() {
	(($(<"/sys/bus/pci/devices/$TEST_DEVICE/numa_node") < 0)) || skip "the device has a node"
	expect_ok "${job[@]}" --json
	expect_json ".worker_cpus == \"$(</sys/devices/system/cpu/online)\""
	expect_ok "${job[@]}" --json --numa 0 --cpu 1
	expect_json '.worker_cpus == "1" and .buffer.numa_node == 0'
	expect_finding far-numa-node false
}

test_placement_follows_the_device() {
	need_two_nodes
	expect_ok "${job[@]}" --json
	expect_json '.worker_cpus == "1" and .buffer.numa_node == 1'
	expect_ok "${job[@]}" --json --numa 0
	expect_json '.worker_cpus == "0" and .buffer.numa_node == 0'
	expect_finding far-numa-node true
	expect_error 1 'not enough memory on NUMA node 0' "${job[@]}" --numa 0 \
		--window "$(awk '/MemTotal/ { print $4 "K" }' /sys/devices/system/node/node0/meminfo)"
}

workers_are_on() {
	local pid

	pid=$(pgrep '^dpuscope[0-9]+/0$') && grep -qx "Cpus_allowed_list:.$1" "/proc/$pid/status"
}

has_moved_data() {
	grep -qs '^[1-9]' /sys/class/dpuscope/*/bytes_to_host
}

test_the_workers_run_on_the_far_cpu_that_was_given() {
	need_two_nodes
	"${job[@]}" --json --cpu 0 --runs 100000 --count 1000 >out &
	wait_for 30 workers_are_on 0
	# A job that is interrupted while it is set up has no result.
	wait_for 30 has_moved_data
	kill -TERM $!
	wait $! || true
	expect_json '.worker_cpus == "0" and .buffer.numa_node == 1' out
}

test_a_cpu_or_node_that_is_not_there_is_refused() {
	expect_error 1 'there is no CPU 77; choose from 0-1' "${job[@]}" --cpu 0,77
	expect_error 1 'there is no NUMA node 5 with memory; choose from 0' "${job[@]}" --numa 5
}

test_doctor_sees_this_guest() {
	run dpuscope doctor "$TEST_DEVICE" --json ${TEST_REMOTE:+--remote "$TEST_REMOTE"}
	expect_json "[.checks[] | select(.status == \"problem\") | .code] ==
		if $(is_bounced) then [\"swiotlb\"] else [] end"
	expect_json 'any(.checks[]; .code == "link" and (.text | test("emulated")))'
	[[ -z ${TEST_REMOTE-} ]] ||
		expect_json 'any(.checks[]; .code == "route" and .status == "ok")'
	run as_user dpuscope doctor "$TEST_DEVICE"
	expect_match "$stdout" 'ok +module'
}

need_lab "${LAB_TOPOLOGY-}"
need_device
ktap_main
