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
	# A round reads ours twice: once for the ratio, and once for the control.
	printf '%s\n' 20 44 54 84 100 | sed p >ours
	printf '%s\n' 10 20 30 40 50 >peer
	: >results.jsonl
	BENCH_RESULTS=$PWD bash given.sh
}

# The ratios are 2, 2.2, 1.8, 2.1 and 2; t is 2.776 for four degrees of freedom.
test_interval_is_students_on_the_logarithms() {
	expect_ok comparison 'compare rate B/s at-least 1 "next ours" "next peer"'
	expect_json '[.ratio, .ci95[]] | map(. * 1000 | round) == [2016, 1837, 2211]' results.jsonl
	expect_match "$stdout" \
		'rate +54 vs +30 B/s +2.016x \[1.837, 2.211\], control 1x \[1, 1\]  at least 1x: met'
}

test_control_is_the_ratio_of_two_readings_of_ours() {
	seq 10 >drifting
	expect_ok comparison 'compare rate B/s none 0 "next drifting" "next peer"'
	expect_json '(.ours + .again | sort) == [range(1; 11)] and
		.control.ci95[0] < .control.ratio and .control.ratio < .control.ci95[1] and
		(([.ours, .again] | transpose | map(.[0] / .[1] | log) | add / 5 | exp) -
		.control.ratio | fabs) < 1e-9' results.jsonl
}

# The peer keeps away from one of the three places in 60 rounds once in 10^10 times.
test_each_round_has_its_own_order() {
	BENCH_PAIRS=60 expect_ok comparison \
		"compare rate B/s none 0 'echo o >>$PWD/order; echo 1' 'echo p >>$PWD/order; echo 1'"
	expect_eq "$(paste -d '' - - - <order | sort -u | xargs)" "oop opo poo"
}

# Each command does what the card's meter does, and prints how many were ready when it went on.
test_commands_at_once_start_together() {
	# shellcheck disable=SC2016
	echo 'sleep "$1"; echo >>"$METER_START"; flock -s "$METER_START" wc -l <"$METER_START"' >ready
	expect_ok comparison "compare rate B/s none 0 'sh $PWD/ready 0' 'sh $PWD/ready 0.1' at_once"
	expect_json '.ours + .peer + .again == [range(15) | 3]' results.jsonl
	expect_error 1 'status 1 from: false' \
		comparison "compare rate B/s none 0 'sh $PWD/ready 0' false at_once"
}

test_interval_that_contains_the_target_is_undecided() {
	local goal target verdict

	while read -r goal target verdict; do
		expect_ok comparison "compare rate B/s $goal $target 'next ours' 'next peer'"
		expect_json ".verdict == \"$verdict\"" results.jsonl
	done <<-END
		at-least 1.8 met
		at-least 1.9 undecided
		at-least 2.2 undecided
		at-least 2.3 missed
		at-most 2.3 met
		at-most 2.2 undecided
		at-most 1.9 undecided
		at-most 1.8 missed
	END
}

test_limit_is_judged_on_its_one_reading() {
	expect_ok comparison 'limit low MiB at-most 20 "next ours"; limit high MiB at-most 19 "next ours"'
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
