#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The time that "dpuscope record" takes around a command, against that of trace-cmd alone.
# With two emulated CPUs, a guest can crash while the kernel patches its trace points.
# lab: --topology nvme --cpus 1
# timeout: 300
. "$(dirname "$0")/../lib/bench.sh"

ours() {
	dpuscope record -p "$TEST_DEVICE" -o trace.dat -- true
}

peer() {
	trace-cmd record -q -o trace.dat -e dpuscope true
}

seconds() {
	local start_s end_s

	rm -f trace.dat
	start_s=$EPOCHREALTIME
	"$1" >log 2>&1 || fail "$1 failed: $(<log)"
	end_s=$EPOCHREALTIME
	trace-cmd report trace.dat >text
	[[ $1 == peer ]] || grep -q dpuscope_sample: text || fail 'trace-cmd finds no sample'
	jq -n "$end_s - $start_s"
}

need_lab nvme
need_device
need_command trace-cmd
need_module dpuscope dpuscope-nvme
dpuscope bind "$TEST_DEVICE" --engine nvme >/dev/null || fail "cannot bind $TEST_DEVICE"
defer dpuscope unbind "$TEST_DEVICE"
# trace-cmd leaves tracing off.
defer put /sys/kernel/tracing/tracing_on "$(</sys/kernel/tracing/tracing_on)"
compare 'record -- true vs trace-cmd record' s at-most 0.8 'seconds ours' 'seconds peer'
