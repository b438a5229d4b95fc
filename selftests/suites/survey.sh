#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "dpuscope survey" on the simulated card, whose settings give the true figures. The unit
# tests try the search on many more values.
# timeout: 1200
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/cli.sh"
. "$(dirname "$0")/../lib/signals.sh"

# survey OPTS OPTION...: the agent sees a card with those options, and each login is counted.
survey() {
	dpuscope survey -p "$TEST_DEVICE" --remote "echo >>logins; $TEST_REMOTE env CARD_OPTS=$1" \
		"${@:2}"
}

# read_survey OPTS OPTION...: leaves the saved file in $stdout.
read_survey() {
	rm -f logins saved
	expect_ok survey "$@" --save saved
	note "$1: $(jq -c '[.elapsed_ns, (.survey[] | [.latency_ns, .peak_bytes_per_s,
		.peak_ops_per_s, .knee_depth, (.cliffs[] | .axis, .at_bytes), .unfinished])]' saved)"
	expect_eq "$(wc -l <logins)" 1 'the number of logins'
	(($(wc -l <<<"$stdout") <= 24)) || fail "the summary is longer than a screen"
	stdout=$(<saved)
}

# recovers LATENCY_US RATE_MIB OPS REACH_KIB BUDGET_S OPTION...: a reach of 0 is none.
recovers() {
	expect_reading "def near(planted; share): (. / planted - 1 | fabs) <= share;
		.elapsed_ns <= $5 * 1e9 and (.survey | map(select(.engine == \"dma\")) |
		length > 0 and all((.latency_ns | near($1 * 1000; 0.1)) and
		(.peak_bytes_per_s | near($2 * 1048576; 0.1)) and (.peak_ops_per_s | near($3; 0.1)) and
		any(.searched[]; .axis == \"window\") and (.cliffs | if $4 == 0 then length == 0 else
		length == 1 and .[0].axis == \"window\" and (.[0].at_bytes | near($4 * 1024; 0.25))
		end)))" read_survey "latency=$1us,rate=$2M,ops=$3,reach=$4K" --budget "$5" "${@:6}"
	expect_ok dpuscope compare saved saved
}

test_a_bad_request_is_refused_before_the_login() {
	expect_error 2 'no time at all' survey log=0 --budget 0
	expect_error 2 'destroys its data' survey log=0 --engine nvme --direction to-dpu
	expect_error 1 'No space left' survey log=0 --save /dev/full
	[[ ! -e logins ]] || fail "it logged in"
}

test_ctrl_c_keeps_what_was_found() {
	setsid env --default-signal=INT dpuscope survey -p "$TEST_DEVICE" --engine dma --window 8M \
		--remote "$TEST_REMOTE env CARD_OPTS=latency=2ms,ops=1000" --save saved >out 2>err &
	wait_for 60 test -s saved
	kill -INT -- -$!
	expect_end $!
	expect_eq "$status" 1 'the status'
	expect_match "$(<out)" 'dma to-host: unfinished: interrupted'
	expect_json '.interrupted and (.results | length > 0) and (.survey[0] |
		.unloaded_latency_ns > 2e6 and .peak_bytes_per_s == null and .unfinished != [])' saved
	expect_ok dpuscope list --json
	expect_json '.devices == []'
}

need_lab bluefield
need_module dpuscope dpuscope-dma dpuscope-rdma
ktap_add recovers_planted_values recovers 2000 20 2000 6144 30 --engine dma --direction to-host \
	--window 32M
in_soak ktap_add recovers_them_beside_rdma recovers 5000 50 1000 24576 300
in_soak ktap_add finds_no_cliff_on_an_even_card recovers 1000 10 5000 0 120 --engine dma
in_soak ktap_add recovers_a_slow_card recovers 20000 4 200 1024 180 --engine dma
ktap_main
