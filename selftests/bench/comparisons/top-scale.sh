#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# top's processor time for each process, among 1,000 and among 100. Linear growth is
# a ratio of 1, and quadratic growth one of 10; the target leaves room for the caches.
# lab: machine
# timeout: 120
. "$(dirname "$0")/../lib/bench.sh"
. "$(dirname "$0")/../../lib/profile.sh"

rows=20000

# The children end with their parent.
start_processes() {
	mkdir "shm$1"
	DPUSCOPE_SHM_DIR=$PWD/shm$1 start_hooked open fork=$(($1 - 1)) write mark="ready$1" pause
	wait_for 60 has_marks "ready$1" "$1"
}

cost_us() {
	local TIMEFORMAT='%3U %3S'

	{ time DPUSCOPE_SHM_DIR=$PWD/shm$1 dpuscope top -d 1ms $((rows / $1)) >report; } 2>seconds
	[[ $(grep -c ' hook ' report) == "$rows" ]] || fail "top left processes out: $(<seconds)"
	# The baseline is a sample too.
	awk -v rows=$((rows + $1)) '{ print ($1 + $2) * 1e6 / rows }' seconds
}

need_command mock-verbs
mock_sysfs
start_processes 100
start_processes 1000
compare "a process among 1,000 and among 100" us at-most 1.5 "cost_us 1000" "cost_us 100"
