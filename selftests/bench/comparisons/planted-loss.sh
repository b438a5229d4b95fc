#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# How often "dpuscope compare" finds a loss of a fifth that is planted in the simulated card.
# lab: --topology bluefield
# timeout: 900
. "$(dirname "$0")/../lib/bench.sh"
. "$(dirname "$0")/../lib/gate.sh"

nr_commands=$(((${BENCH_PAIRS:-5} + 1) / 2))

# on_card RATE FILE
on_card() {
	dpuscope bench -p "$TEST_DEVICE" --engine dma --size 64K,256K --runs 3 --duration 50ms \
		--remote "$TEST_REMOTE env CARD_OPTS=latency=1ms,rate=$1" --no-latency --no-verify \
		--rounds 6 --save "$2" >/dev/null
}

need_lab bluefield
need_module dpuscope dpuscope-dma

for ((n = 0; n < nr_commands; n++)); do
	on_card 50M "old-$n.json"
	on_card 40M "new-$n.json"
done
limit "20% slower: pairs with an alarm" % at-least 95 "alarm_share 'old-*.json' 'new-*.json'"
