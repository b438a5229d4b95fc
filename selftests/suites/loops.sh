#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The agent's loop under libmlx5, and the kernel's loop and RDMA lane as a program. No lab
# device takes the agent's path through ibv_wr_*(), so only this suite moves data with it.
. "$(dirname "$0")/../lib/ktap.sh"
# shellcheck source=selftests/lib/loops.sh
. "$checkout/selftests/lib/loops.sh"

# run_loop OPTS LOOP NAME=NUMBER...: the card's counts go into counts.json.
run_loop() {
	if [[ $2 == kernel ]]; then
		expect_ok env "CARD_OPTS=counts=1,$1" timeout 60 card-kernel "${@:3}"
	else
		expect_ok "$checkout/selftests/card/run" --card-opts "counts=1,$1" -- \
			timeout 60 card-agent "${@:2}"
	fi
	put counts.json "$stderr"
}

# The card's latency keeps the queue full, and so the agent builds ahead. The kernel moves no
# data here, so only its totals are checked.
every_shape_arrives() {
	local size ops settings direction

	while read -r size ops settings; do
		for direction in 0 1; do
			# shellcheck disable=SC2086
			run_loop latency=20us "$1" direction=$direction "size_bytes=$size" count=203 \
				compare=1 $settings
			expect_json ".ops == 203 * $ops and .bytes == 203 * $size"
			[[ $settings != *timed* ]] || expect_json '.samples == 203'
		done
	done <<-'END'
		64 1
		4096 1 depth=200
		64 1 window_bytes=4096
		64 1 window_bytes=4096 pattern=1 depth=3 no_inline=1
		200 1 window_bytes=51200 offset_bytes=3 depth=100
		5000 3 window_bytes=65536 max_op=2000
		5000 3 max_op=2000 timed=1 depth=2
		64 1 window_bytes=4096 dpu_window_bytes=3200 depth=100
		5000 3 max_op=2000 dpu_window_bytes=2000000
		64 1 window_bytes=4096 batch=3 depth=32
		5000 3 max_op=2000 dpu_window_bytes=2000000 timed=1 depth=2 rate=50000 arrival=1
	END
}

# With 7 transfers the last queue uses one slot fewer, and 2 transfers make stripes.
queues_have_their_own_slots() {
	local count

	for count in 2 7 100; do
		run_loop data=1 "$1" direction=1 size_bytes=9000 queues=4 dpu_window_bytes=150000 \
			count=$count compare=1
		expect_json ".bytes == $count * 9000"
	done
}

a_device_that_keeps_up_gets_whole_batches() {
	run_loop data=0 "$1" size_bytes=64 depth=16 count=16000
	expect_json '.doorbells < 1010 and .completions < 1040' counts.json
	run_loop data=0 "$1" size_bytes=64 depth=128 count=128000
	expect_json '.doorbells < 1010 and .completions < 1050' counts.json
}

a_slow_device_gets_eight_completions_in_a_depth() {
	run_loop data=0,ops=1000 "$1" size_bytes=64 depth=16 count=48
	expect_json '.completions == 24 + 1' counts.json
	expect_json '.time_ns >= 48e6'
}

a_batch_limits_each_doorbell() {
	run_loop data=0 "$1" size_bytes=64 depth=16 count=16000 batch=2
	expect_json '.doorbells >= 7990 and .doorbells < 8010' counts.json
}

# run_queue LOOP NAME=NUMBER...: the card serves a transfer in 10 us, and completes it 5 us
# later. The model's clock makes the figures independent of the machine's load.
run_queue() {
	run_loop data=0,ops=100000,latency=5us "$1" size_bytes=64 tick_ns=50 "${@:2}"
}

# expect_near EXPRESSION WANTED SHARE: the expression may use mean, and share_below(NS).
expect_near() {
	local got

	got=$(jq "def mean: (.buckets | map(.[0] * .[1]) | add) / .samples;
		def share_below(ns): (.buckets | map(select(.[0] < ns)[1]) | add) / .samples;
		$1" <<<"$stdout")
	expect_eq "$(jq -n "($got / ($2) - 1 | fabs) <= $3")" true "$1, which is $got, near $2"
}

# D/D/1: below the peak nothing waits. Above it, transfer N waits N times the difference
# between the service and the gap, although the queue holds only 16.
fixed_arrivals_wait_only_above_the_peak() {
	run_queue "$1" rate=90000 count=1800
	expect_near .min_ns 15000 0.04
	expect_near .median_ns 15000 0.04
	expect_near 'share_below(16000)' 1 0.01
	expect_near .time_ns '20e6 + 15000' 0.0001

	run_queue "$1" rate=125000 count=2000
	expect_near .max_ns '15000 + 1999 * 2000' 0.01
	expect_near mean '15000 + 1999 * 1000' 0.01
	expect_near .time_ns 20e6 0.01
}

# M/D/1 at the load r and the service S: the mean wait is r S / 2(1 - r), by Pollaczek and
# Khinchine, and the share that waits less than t <= S is (1 - r) exp(r t / S), by Erlang.
poisson_arrivals_wait_as_theory_says() {
	local r

	for r in 0.4 0.7; do
		run_queue "$1" "rate=${r#0.}0000" arrival=1 count=30000 depth=128 tick_ns=100
		expect_near mean "15000 + $r * 10000 / (2 * (1 - $r))" 0.04
		expect_near 'share_below(20000)' "(1 - $r) * ($r / 2 | exp)" 0.05
		expect_near 'share_below(25000)' "(1 - $r) * ($r | exp)" 0.05
		expect_near .time_ns "30000 * 10000 / $r" 0.002
	done
}

# In a stall of 5 ms, 250 transfers become due, and the backlog takes 5 ms more to clear.
# Counted from their posts, only the transfer in flight would have been slow.
a_stall_shows_in_each_transfer_that_was_due() {
	run_queue "$1" rate=50000 count=1000 stall_at_ns=5000000 stall_ns=5000000
	expect_near .max_ns 5e6 0.01
	expect_near '1 - share_below(50000)' 0.5 0.02
	expect_near .time_ns 20e6 0.01
}

# 2 transfers make stripes. The workers may be late on the machine's clock, but never early.
queues_share_the_rate() {
	local count completion

	for count in 2 41; do
		for completion in 0 1; do
			run_loop data=1 "$1" size_bytes=20000 queues=4 count=$count compare=1 \
				rate=$((count * 20)) completion=$completion arrival=$completion
			expect_json ".samples == $count and .time_ns >= 50e6"
			expect_json '.time_ns - .max_ns <= 50e6'
		done
	done
}

for loop in rdma dma kernel; do
	for name in every_shape_arrives a_device_that_keeps_up_gets_whole_batches \
		a_slow_device_gets_eight_completions_in_a_depth a_batch_limits_each_doorbell \
		fixed_arrivals_wait_only_above_the_peak poisson_arrivals_wait_as_theory_says \
		a_stall_shows_in_each_transfer_that_was_due; do
		ktap_add "$loop.$name" $name $loop
	done
	[[ $loop != kernel ]] || continue
	for name in queues_have_their_own_slots queues_share_the_rate; do
		ktap_add "$loop.$name" $name $loop
	done
done

need_loops
ktap_main
