#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A polled job's throughput while it is sampled into ftrace each millisecond, and while it is not.
# lab: --topology nvme
# timeout: 400
. "$(dirname "$0")/../lib/bench.sh"
. "$(dirname "$0")/../../lib/sampler.sh"

# pin NAME_PATTERN CPU: the kernel threads of that name.
pin() {
	local pid

	for pid in $(pgrep "$1"); do
		taskset -pc "$2" "$pid" >/dev/null
	done
}

# The job is on CPU 1.
rate() {
	taskset -c 1 dpuscope bench -p "$dev" --size 4K --depth 32 --runs 3 --duration 0.6s --json |
		jq '.results[0].bytes_per_s / 1e6'
}

# sampled_rate SAMPLER_CPU
sampled_rate() {
	setting control 1
	pin '^dpusample/' "$1"
	rate
	setting control 0
}

# In an emulator, any CPU that wakes takes time from the threads that play the device.
rate_beside_a_timer() {
	taskset -c 0 ticker >/dev/null &
	rate
	kill $!
}

need_lab nvme
need_tracing
need_command taskset pgrep ticker
need_module dpuscope dpuscope-nvme
use_engine nvme
capture
setting period_us 1000

compare "1 ms, on a CPU of its own" MB/s at-least 0.97 "sampled_rate 0" rate
compare "1 ms, against an empty timer there" MB/s none 0 "sampled_rate 0" rate_beside_a_timer
compare "1 ms, on the job's CPU" MB/s none 0 "sampled_rate 1" rate
