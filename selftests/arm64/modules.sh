#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 900
# The modules on arm64: what depends on its counter, its registers and its pages.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/arm64.sh"
. "$(dirname "$0")/../lib/sampler.sh"
. "$(dirname "$0")/../lib/spare.sh"

test_every_module_loads_and_the_function_binds() {
	expect_eq "$(uname -m)" aarch64 'the machine'
	need_module dpuscope-rdma dpuscope-export pmu_logger
	expect_ok dpuscope bind "$TEST_DEVICE" --json
	defer dpuscope unbind "$TEST_DEVICE"
	expect_json '.engine == "rdma"'
}

# A trace is made of the pages of the machine that recorded it.
test_a_trace_counts_cycles_and_opens_on_x86() {
	local report

	expect_ok dpuscope record -p "$TEST_DEVICE" --period 5ms -- sleep 2
	expect_ok dpuscope report trace.dat --json
	expect_json '.lost == 0 and (.devices[0] | .samples > 1 and
		(.cycles / .cycles_hz * 1e9 / .time_ns - 1 | fabs) < 0.1)'
	report=$(jq -c .devices <<<"$stdout")
	# shellcheck disable=SC2016
	expect_ok remote sh -c 'cat >"$0" && dpuscope report "$0" --json && rm "$0"' \
		/tmp/arm64.dat <trace.dat
	expect_json ".devices == $report"
}

test_the_observer_sees_what_linux_maps() {
	dev=${spare[disk]}
	to_linux
	use_engine none
	setting enable_observer 1
	dd if="$disk" of=/dev/null iflag=direct bs=4k count=3 status=none
	dd if=/dev/zero of="$disk" oflag=direct bs=48k count=2 status=none
	expect_eq "$(profile_rows)" 'observer map:to-host 1K_4K 3 12288 0
observer map:to-dpu 4K_64K 2 98304 0'
}

# NVMe's own pages stay at 4 KiB. Each read through Linux moves the next bounce
# buffer of that CPU on by as much, so that some round finds it unaligned.
test_nvme_moves_a_file_both_ways() {
	local bytes=$((1024 * 1024 + 512)) round bench

	dev=${spare[disk]}
	bench=(dpuscope bench -p "$dev" --engine nvme --runs 1 --offset 4100)
	taskset -p 1 $BASHPID
	for round in 1 2 3; do
		random_file input $bytes
		expect_ok "${bench[@]}" --direction to-dpu --input input --allow-write 0:4096
		to_linux
		dd if="$disk" of=found bs=512K iflag=direct,count_bytes count=$bytes status=none
		dd if="$disk" of=/dev/null bs=4k iflag=direct count=$round status=none
		from_linux "$dev"
		cmp input found
	done
	expect_ok "${bench[@]}" --size $bytes --output output
	cmp input output
}

move_to_arm64 "$0"
need_module dpuscope dpuscope-nvme
spare_disk disk 16M
spare_add disk nvme,drive=disk,max_ioqpairs=2
spare_plug
need_linux_nvme
ktap_main
