#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# How often "dpuscope compare" finds a loss between identical commands.
# lab: --topology nvme
# timeout: 900
. "$(dirname "$0")/../lib/bench.sh"
. "$(dirname "$0")/../lib/gate.sh"

nr_commands=$((2 * ${BENCH_PAIRS:-5}))

# quiet_share ROUNDS: the percentage of all ordered pairs of commands in which nothing is lost.
quiet_share() {
	local n

	for ((n = 0; n < nr_commands; n++)); do
		dpuscope bench -p "$TEST_DEVICE" --size 4K,64K,1M --runs $(($1 > 1 ? 3 : 10)) \
			--duration 30ms --no-latency --rounds "$1" --save "$1-$n.json" >/dev/null
	done
	cp "$1"-*.json "${BENCH_RESULTS:-..}"
	jq -n "100 - $(alarm_share "$1-*.json" "$1-*.json")"
}

need_device
need_module dpuscope dpuscope-nvme
dpuscope bind "$TEST_DEVICE" --engine nvme --force >/dev/null
defer dpuscope unbind "$TEST_DEVICE"

limit "6 rounds: pairs with no alarm" % at-least 95 "quiet_share 6"
! bench_chosen "1 round" || echo "1 round: $(bench_reading "quiet_share 1")% of pairs have no alarm"
