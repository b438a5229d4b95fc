#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "dpuscope bench --like" on the simulated card, whose settings give the true rates, and on rdma.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/cli.sh"

# profile FILE [FILTER]: a program on the host that writes 4 KiB at a time, and waits for each.
profile() {
	jq -n 'def row($group; $bucket; $count; $size):
			{source: "hook", $group, api: $group, $bucket, $count, bytes: ($count * $size)};
		{schema: 1, side: "host", bytes_per_s: 51200, rows: [row("write"; "1K_4K"; 900; 4096)],
		timing: {bytes_per_s: 102400, depth: 1.02, queue_pairs: 1, requests_per_doorbell: 1,
			p50_ns: 2e7, idle_share: 0.5}} |'"${2:-.}" >"$1"
}

# like CARD_OPTS OPTION...
like() {
	dpuscope bench -p "$TEST_DEVICE" --remote "$TEST_REMOTE env CARD_OPTS=$1" --like profile.json \
		--no-latency --duration 20ms "${@:2}"
}

# A request takes 40 ms, of which the card serves it for 10 ms. Leaves the saved file in $stdout.
read_trials() {
	expect_ok like latency=30ms,ops=100 --engine dma --runs 3 --duration 0.3s --save saved.json
	expect_match "$stdout" 'the program +- +1.0 +1 +1.0 +50.00 KiB/s'
	expect_match "$stdout" 'emulated: +yes.*nothing in flight for 50% of its time'
	note "$(jq -c '.like.trials | map([.engine, .depth, .batch, .ops_per_s])' saved.json)"
	stdout=$(<saved.json)
}

test_more_depth_gains_what_the_card_allows() {
	profile profile.json '.timing.bytes_per_s = 51200'
	expect_reading '.like.trials | .[0].vs_program > 1, .[1].vs_replay > 1.5' read_trials
	expect_json '.like.trials | (.[0] | .depth == 1 and .batch == 1 and .ops_per_s <= 25 and
		.vs_program <= 2) and .[1].depth == 4' saved.json
	expect_json '.like.trials | all(.engine == "rdma" or .ops_per_s <= 100) and
		any(.change == "batch" and .batch == 16) and
		any(.change == "engine" and .engine == "rdma" and .bytes_per_s > 0)' saved.json
	expect_json '.results | all(.size_bytes == 4096 and .direction == "to-dpu" and .verified)' \
		saved.json
	expect_ok dpuscope compare saved.json saved.json
}

test_a_mix_is_replayed_class_by_class_and_a_missing_engine_is_skipped() {
	profile profile.json '.timing.depth = 128 | .timing.requests_per_doorbell = 128 |
		.rows = [row("read"; "0_64"; 900; 64), row("send"; "64_512"; 100; 500),
			row("write"; "0_64"; 1; 8), row("cq read"; "0_64"; 50; 8) + {api: "ibv_poll_cq(rx)"}]'
	expect_ok like dpu.model=connectx --runs 1 --json
	expect_json '.results[:2] | map([.size_bytes, .direction, .initiator, .op]) ==
		[[64, "to-host", "host", "rma"], [500, "to-dpu", "host", "send"]]'
	expect_json '(57600 / .results[0].median_bytes_per_s + 50000 / .results[1].median_bytes_per_s) *
		.like.trials[0].bytes_per_s / 107600 - 1 | fabs < 0.001'
	expect_json '.like.cannot_reproduce | join(" ") | test("each class runs alone.*50 receives.*1 operations of rare")'
	expect_json '.like.skipped | any(.engine == "dma" and .change == "engine")'
}

test_a_window_below_the_programs_size_is_refused_before_the_login() {
	profile profile.json
	expect_error 2 'smaller than the size 4 KiB' dpuscope bench -p "$TEST_DEVICE" \
		--remote "echo >>logins; $TEST_REMOTE" --like profile.json --window 1K
	[[ ! -e logins ]] || fail 'it logged in'
}

need_lab bluefield
need_device
need_remote
need_module dpuscope dpuscope-rdma dpuscope-dma
ktap_main
