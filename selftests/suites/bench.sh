#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The arithmetic and the verdicts of "make bench", on readings that are given.
. "$(dirname "$0")/../lib/ktap.sh"

# comparison LINE: run it as a comparison whose "next FILE" gives FILE's lines in turn.
comparison() {
	cat >given.sh <<-END
		. "$checkout/selftests/bench/lib/bench.sh"
		next() { echo \$1 >>"$PWD/order"; head -n 1 "$PWD/\$1"; sed -i 1d "$PWD/\$1"; }
		$1
	END
	printf '%s\n' 20 44 54 84 100 >ours
	printf '%s\n' 10 20 30 40 50 >peer
	: >results.jsonl
	BENCH_RESULTS=$PWD bash given.sh
}

# The ratios are 2, 2.2, 1.8, 2.1 and 2; t is 2.776 for four degrees of freedom.
test_interval_is_students_on_the_logarithms() {
	expect_ok comparison 'compare rate B/s at-least 1 "next ours" "next peer"'
	expect_json '[.ratio, .ci95[]] | map(. * 1000 | round) == [2016, 1837, 2211]' results.jsonl
	expect_match "$stdout" 'rate +54 vs +30 B/s +2.02x \[1.84, 2.21\]  at least 1x: met'
}

test_sides_take_turns_at_going_first() {
	expect_ok comparison 'compare rate B/s none 0 "next ours" "next peer"'
	expect_eq "$(xargs <order)" "ours peer peer ours ours peer peer ours ours peer"
}

test_target_is_missed_only_outside_the_interval() {
	local goal target verdict

	while read -r goal target verdict; do
		expect_ok comparison "compare rate B/s $goal $target 'next ours' 'next peer'"
		expect_json ".verdict == \"$verdict\"" results.jsonl
	done <<-END
		at-least 2.2 met
		at-least 2.3 missed
		at-most 1.9 met
		at-most 1.8 missed
	END
}

test_limit_is_judged_on_its_one_reading() {
	expect_ok comparison 'limit low MiB at-most 20 "next ours"; limit high MiB at-most 20 "next ours"'
	expect_eq "$(jq -r .verdict results.jsonl | xargs)" "met missed"
}

test_failed_reading_gives_no_ratio() {
	local reading

	for reading in 'false; echo 1' 'echo 0.0' 'echo null' 'true'; do
		expect_error 1 "from: $reading" comparison "compare rate B/s at-least 1 'echo 1' '$reading'"
		expect_eq "$(<results.jsonl)" ""
	done
}

test_unknown_name_and_too_few_pairs_are_refused() {
	expect_error 2 "no comparison 'absent'" "$checkout/selftests/bench/run" absent
	expect_error 2 'from 5' env -u ONLY BENCH_PAIRS=4 "$checkout/selftests/bench/run"
}

need_command jq
ktap_main
