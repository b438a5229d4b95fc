#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The share of one CPU that sampling into ftrace each millisecond takes from a busy loop.
# With these options the emulator counts instructions, and each takes one nanosecond.
# lab: --topology nvme --cpus 1 --qemu-arg=-icount --qemu-arg=shift=0,sleep=off
# timeout: 400
. "$(dirname "$0")/../lib/bench.sh"
. "$(dirname "$0")/../../lib/sampler.sh"

loop_ms() {
	local start_us=${EPOCHREALTIME/./}

	awk 'BEGIN { for (i = 0; i < 2000000; i++); }'
	jq -n "$((${EPOCHREALTIME/./} - start_us)) / 1000"
}

sampled_loop_ms() {
	local ms

	: >"$trace"
	setting control 1
	ms=$(loop_ms)
	setting control 0
	# A sampler that did not run would cost nothing.
	has_samples $((${ms%.*} * 9 / 10)) || fail "too few samples in $ms ms"
	echo "$ms"
}

need_lab nvme
need_tracing
need_module dpuscope dpuscope-nvme
use_engine nvme
capture
setting period_us 1000
# The first loop also loads its programs.
loop_ms >/dev/null

compare "a busy loop, sampled at 1 ms" ms at-most 1.01 sampled_loop_ms loop_ms
