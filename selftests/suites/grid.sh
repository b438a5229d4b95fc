#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Grids, rounds and --resume, with both engines of the simulated card.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/cli.sh"
. "$(dirname "$0")/../lib/release.sh"

# Each login adds a line to the file "logins".
counted() {
	dpuscope bench -p "$TEST_DEVICE" --remote "echo >>logins; $TEST_REMOTE" "$@"
}

test_one_login_serves_two_engines_in_rounds() {
	expect_ok counted --engine dma,rdma --op rma,send --size 64,4K --rounds 2 --runs 2 \
		--count 4 --save saved
	expect_eq "$(wc -l <logins)" 1 'the logins'
	expect_match "$stdout" 'ENGINE +OP +SIZE.*rdma +send +4K'
	expect_match "$stdout" 'skipped: +2 jobs \(first: engine dma, size 64, op send\): .*copies'
	expect_json '[.results[] | [.engine, .op, .size_bytes]] == [["dma", "rma", 64],
		["dma", "rma", 4096], ["rdma", "rma", 64], ["rdma", "rma", 4096],
		["rdma", "send", 64], ["rdma", "send", 4096]] and
		[.skipped_jobs[] | [.engine, .op, .size_bytes]] == [["dma", "send", 64],
		["dma", "send", 4096]] and
		all(.results[]; .complete and .verified and [.runs[].round] == [1, 1, 2, 2] and
			.bytes == 16 * .size_bytes and [.round_figures[].ops] == [8, 8]) and
		([.fits[].series] | sort) == [{engine: "dma", op: "rma"},
			{engine: "rdma", op: "rma"}, {engine: "rdma", op: "send"}]' saved
}

test_a_share_of_the_peak_that_is_no_rate_is_skipped() {
	expect_ok dpuscope bench -p "$TEST_DEVICE" --remote "$TEST_REMOTE env CARD_OPTS=ops=40" \
		--engine dma --size 64 --depth 2 --rate 1%,90% --runs 1 --count 2 --json
	expect_json '[.results[] | .rate_percent, .complete] == [90, true] and
		(.skipped_jobs | length == 1 and (.[0].reason | test("below the lowest rate")))'
}

test_the_csv_is_that_of_the_saved_file() {
	local table

	expect_ok bench --engine dma --op rma,send --size 64,4K --direction both --rounds 2 --runs 1 \
		--count 4 --save saved --csv
	expect_match "$stderr" 'skipped: +2 jobs'
	table=$stdout
	expect_eq "$(wc -l <<<"$table")" 9 'a header, and 2 rounds of 2 sizes in 2 directions'
	expect_ok dpuscope report saved --csv
	expect_eq "$table" "$stdout" 'the table'
	expect_error 2 'give --csv or --json, not both' bench --csv --json
}

# A round has 12 copies of 4K. The card stalls in the fifth, so that a late kill is still in time.
test_a_killed_grid_is_whole_and_is_resumed() {
	local stalling="$TEST_REMOTE env CARD_OPTS=fault=stall,min=4K,nth=50"
	local grid=(--engine dma --size "64,4K" --direction "to-dpu,both" --rounds 6 --runs 1
		--count 4 --rate 9000 --save saved)

	dpuscope bench -p "$TEST_DEVICE" --remote "$stalling" "${grid[@]}" >out 2>err &
	wait_for 60 grep -qs '"rounds": [2-5]' saved
	kill -KILL $!
	wait $! || :
	cp saved killed
	expect_json '.interrupted and (.results | length == 6) and
		any(.results[]; .complete | not)' killed

	expect_error 1 'another grid.*its depth is \[ 16 \], not \[ 2 \]' \
		bench "${grid[@]}" --depth 2 --resume
	sed 's/"hostname": "/&other-/' killed >other
	expect_error 1 'another machine.*hostname is other-' bench "${grid[@]}" --save other --resume
	cmp saved killed

	expect_ok bench "${grid[@]}" --resume
	expect_json '.error == null and (.resumed_after | length == 1) and
		all(.results[]; .complete and .rounds == 6 and .ci95_bytes_per_s ==
			([.round_figures[].median_bytes_per_s] | [min, max]) and
			.latency_samples == 24 and ([.latency_histogram[][1]] | add) == 24)' saved
	# shellcheck disable=SC2016
	expect_eq "$(jq -s '[.[].results | sort_by(.job) | map(.runs)] | transpose |
		all(.[0] as $old | .[1][:$old | length] == $old)' killed saved)" true 'the old runs stay'
	expect_eq "$(echo .saved*)" '.saved*' 'the hidden files'

	cp saved whole
	expect_ok bench "${grid[@]}" --resume
	expect_eq "$(jq -c '.results, .fits' saved)" "$(jq -c '.results, .fits' whole)" 'what was read'
}

test_a_resumed_sweep_is_one_series() {
	local sweep=(--engine dma --size 64:8K --direction to-dpu --runs 1 --count 16 --save saved)

	expect_ok bench "${sweep[@]}"
	expect_json '.fits | length == 1' saved
	jq '.results |= .[:4]' saved >half
	mv half saved
	expect_ok bench "${sweep[@]}" --resume
	expect_json '(.results | length == 8) and (.fits | length == 1)' saved
}

test_a_full_disk_is_refused_before_any_job() {
	small_disk disk 16k
	expect_error 1 'disk/saved: No space left.* 144 results' counted --depth 1:128 --save disk/saved
	expect_error 1 '/dev/full: No space left' counted --size 4K --save /dev/full
	[[ ! -e logins ]] || fail 'it logged in'
}

test_a_disk_that_fills_keeps_the_jobs_that_fitted() {
	small_disk disk 64k
	expect_error 1 'No space left' bench --engine dma --size 1:16+1 --runs 1 --count 1 \
		--save disk/saved
	expect_json '.results | length > 0 and all(.complete)' disk/saved
	expect_eq "$(ls -A disk)" saved 'what is left'
}

test_a_released_agent_gets_a_login_for_each_round() {
	need_release
	expect_ok counted --engine rdma --agent-path "$released_agent" --size 4K --rounds 2 --runs 1 \
		--count 2 --json
	expect_json '.results[0] | .rounds == 2 and .verified'
	expect_eq "$(wc -l <logins)" 2 'the logins'
}

need_lab bluefield
need_bound dma
need_module dpuscope-rdma
ktap_main
