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
		64 1 window_bytes=4096
		64 1 window_bytes=4096 pattern=1 depth=3 no_inline=1
		200 1 window_bytes=51200 offset_bytes=3 depth=100
		5000 3 window_bytes=65536 max_op=2000
		5000 3 max_op=2000 timed=1 depth=2
		64 1 window_bytes=4096 dpu_window_bytes=3200 depth=100
		5000 3 max_op=2000 dpu_window_bytes=2000000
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
}

a_slow_device_gets_eight_completions_in_a_depth() {
	run_loop data=0,ops=1000 "$1" size_bytes=64 depth=16 count=48
	expect_json '.completions == 24 + 1' counts.json
	expect_json '.time_ns >= 48e6'
}

for loop in rdma dma kernel; do
	for name in every_shape_arrives a_device_that_keeps_up_gets_whole_batches \
		a_slow_device_gets_eight_completions_in_a_depth; do
		ktap_add "$loop.$name" $name $loop
	done
	[[ $loop == kernel ]] ||
		ktap_add $loop.queues_have_their_own_slots queues_have_their_own_slots $loop
done

need_loops
ktap_main
