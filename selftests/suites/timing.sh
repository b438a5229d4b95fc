#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "profile --timing" on the mock provider: its bookkeeping, top's times, and the released programs.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/profile.sh"
. "$(dirname "$0")/../lib/release.sh"

refused=$((0xbad))

test_rates_are_over_the_elapsed_time() {
	profile mock-verbs open size=1000 write=300 size=3000 write=100 read=7 sleep-ms=100
	expect_json '.elapsed_ns >= 1e8 and (.ops_per_s * .elapsed_ns / 1e9 | round) == 407 and
		(.bytes_per_s * .elapsed_ns / 1e9 / 621000 - 1 | fabs) < 0.001 and
		(.rows | map(.ops_per_s) | add) / .ops_per_s > 0.999' profile.json
	expect_json '.mix | map([.operation, .direction, .size_bytes, .count]) == [["write", "to-dpu",
		1000, 300], ["write", "to-dpu", 3000, 100], ["read", "to-host", 3000, 7]]' profile.json
	expect_json '.timing == null and .queue_pairs == []' profile.json
	expect_codes lacks timing
}

test_timing_changes_no_count() {
	local steps=(open lists setters batches interleave reconnect poll register threads=2000)

	profile mock-verbs "${steps[@]}"
	mv profile.json plain.json
	timed mock-verbs "${steps[@]}"
	expect_eq "$(rows)" "$(rows true plain.json)"
	expect_eq "$(jq .errors profile.json)" "$(jq .errors plain.json)"
	# shellcheck disable=SC2016
	expect_json '(.rows | map(select(.api | test("post_send|ibv_wr")))) as $posts |
		.timing.requests == ($posts | map(.count) | add) and
		.timing.bytes == ($posts | map(.bytes) | add) and
		(.timing | .inline_share * .requests | round) == 2 and
		.timing.doorbells == 32004' profile.json
}

test_a_refused_request_was_never_in_flight() {
	timed mock-verbs open signal=1 signal=$refused signal-wr=$refused signal-wr=2 complete=1 \
		complete=2
	expect_json '.timing | .requests == 2 and .doorbells == 2 and .signalled_share == 1 and
		.latency_samples == 2 and .max_in_flight == 2 and .unfinished == 0' profile.json
	expect_codes findings errors
}

test_a_completion_finds_its_own_request() {
	timed mock-verbs open signal=1 sleep-ms=300 signal=2 complete=2 complete=7 complete=1
	expect_json '.timing | .latency_samples == 2 and .max_ns - .min_ns >= 2.9e8' profile.json
	expect_codes lacks p99 posts findings
}

test_a_failure_or_a_reset_empties_the_queue() {
	timed mock-verbs open signal=1 write=5 signal=2 fail=1 reconnect signal=3 reconnect \
		sleep-ms=50 signal=4 complete=4
	expect_json '.timing | .requests == 9 and .unfinished == 8 and .latency_samples == 1 and
		.idle_ns >= 5e7 and (.ops_per_s * .active_ns / 1e9 | round) == 1' profile.json
	expect_json '.findings[0].text | test("status 12, transport retry")' profile.json
}

# The first queue pair keeps one unsignalled request, while the second has one now and then.
test_a_quiet_queue_pair_stays_in_flight() {
	local ending

	for ending in ping destroy-former; do
		timed mock-verbs open write another-qp ping sleep-ms=50 ping $ending
		expect_json '.timing | .in_flight >= 1 and .in_flight < 2 and .depth == 1' profile.json
	done
}

test_unseen_completions_give_no_times() {
	for steps in write=200 'ping=200 pile=140000'; do
		# shellcheck disable=SC2086
		timed mock-verbs open $steps
		expect_json '.timing | .requests >= 200 and .requests_per_doorbell == 1 and
			[.p50_ns, .in_flight, .idle_ns, .ops_per_s] == [null, null, null, null]' \
			profile.json
		expect_codes lacks completions
	done
}

test_a_spread_of_latencies_is_no_queue_with_one_signal_in_flight() {
	timed mock-verbs open size=4096 ping write=99 signal=1 sleep-ms=50 empty=9 complete=1 \
		write=99 signal=2 sleep-ms=50 empty=9 complete=2
	expect_json '.timing.p50_ns > 2 * .timing.min_ns and .timing.empty_polls == 18 and
		all(.findings[]; .code != "link")' profile.json
}

test_work_between_unsignalled_requests_is_no_lack_of_depth() {
	local steps=() i

	for i in {1..7}; do
		steps+=(write=15 sleep-ms=20 "signal=$i" empty=9 "complete=$i")
	done
	timed mock-verbs open size=4096 "${steps[@]}"
	expect_json '.timing.idle_share < 0.5' profile.json
	expect_codes findings idle
}

# Some of the signals come while the hook holds the queue pair's lock.
test_a_signal_handler_can_destroy_the_queue_pair() {
	timed timeout 60 mock-verbs fork=30 open ping clean-up-at-signal
	expect_json '.timing.queue_pairs == 31' profile.json
}

test_locking_all_memory_does_not_fill_the_ledger() {
	local kib

	private_ledgers
	DPUSCOPE_TIMING=1 start_hooked open ping lock-memory mark=ready pause >said
	wait_for 30 has_marks ready 1
	[[ -s said ]] || skip "mlockall() is not allowed"
	kib=$(awk '$1 ~ /-/ { ours = /\/shm\// } ours && $1 == "Rss:" { kib += $2 }
		END { print kib }' /proc/$!/smaps)
	((kib > 0 && kib < 1024)) || fail "the ledger takes $kib KiB"
}

test_records_are_shared_once_they_run_out() {
	timed mock-verbs open-dv churn=1100
	expect_json '.timing.latency_samples == 1100 and (.queue_pairs | length == 1024 and
		(map(.requests) | add) == 1100 and any(.qp_num == null))' profile.json
}

test_what_cannot_be_timed_is_still_counted() {
	timed mock-verbs open ping=3 fork=1 ping=4 ping-wr=5
	expect_json '.timing.requests == 12 and .complete and
		any(.lacks[]; .code == "untimed" and (.text | test("^9 ")))' profile.json
	expect_json '(.timing | .p50_ns >= 0 and [.bytes_per_s, .in_flight, .idle_ns] == [null, null,
		null]) and .queue_pairs[0].bytes_per_s > 0' profile.json
	GCOV_PREFIX=/dev/null timed prlimit --fsize=100000 mock-verbs open ping=3
	expect_rows '.group == "write"' 'ibv_post_send(write) 0_64 3 192'
	expect_codes lacks untimed findings
}

test_a_profile_says_what_it_lacks() {
	timed true
	expect_json '.elapsed_ns > 0 and .ops_per_s == null and .findings == []' profile.json
	expect_codes lacks calls
	timed mock-verbs open recv
	expect_json '.lacks[0].text | test("side that posts")' profile.json
	expect_error 137 'P99.*Signal 9 cut the program short' \
		dpuscope profile --timing -- mock-verbs open ping=200 kill
	expect_error 2 'needs a command.*DPUSCOPE_TIMING=1' dpuscope profile --timing --pid 1
}

test_a_service_can_be_timed_and_watched() {
	local pid

	private_ledgers
	mock_sysfs
	start_top -n mock0
	DPUSCOPE_TIMING=1 start_hooked open ping=200 signal=1 mark=ready await=go complete=1 \
		mark=ready pause
	pid=$!
	wait_for 30 has_marks ready 1
	next_interval
	next_interval
	touch go
	wait_for 30 has_marks ready 2
	next_interval
	expect_ok dpuscope profile --pid $pid --json
	expect_json '.timing.latency_samples == 201 and .elapsed_ns > .timing.active_ns'
	stop_top
	expect_json 'any(.p99_ns > 0 and .ops > 0 and (.p99_unsupported | not)) and
		any(.ops == 0 and .efftime > 0.5) and all(.efftime <= 1) and last.efftime == 0' rows.json
	expect_json "last.busy_ns == $(jq .timing.busy_ns <<<"$stdout")" rows.json
}

test_the_release_and_today_read_each_others_ledgers() {
	local old_hook

	need_release
	private_ledgers
	old_hook=$("$released_command" profile -- printenv LD_PRELOAD 2>/dev/null)
	DPUSCOPE_TIMING=1 start_hooked open ping=5 mark=ready pause
	wait_for 30 has_marks ready 1
	expect_ok "$released_command" profile --pid $! --json -o profile.json
	expect_rows true 'ibv_post_send(write) 0_64 5 320' 'ibv_poll_cq(tx) null 5 0'
	expect_json .complete profile.json

	hook=$old_hook start_hooked open write=200 mark=ready pause
	wait_for 30 has_marks ready 2
	expect_ok dpuscope profile --pid $! --json -o profile.json
	expect_rows true 'ibv_post_send(write) 0_64 200 12800'
	expect_json '.complete and .elapsed_ns == null and .ops_per_s == null' profile.json
	expect_codes lacks end elapsed timing
}

test_the_page_shows_times_findings_and_gaps() {
	need_command gnuplot
	timed mock-verbs 'open=<b>' ping=200
	mv profile.json timed.json
	profile mock-verbs open write=200
	expect_ok dpuscope report timed.json profile.json \
		"$checkout/selftests/fixtures/stored/0.1.0/profile.json" --html page.html
	for text in '<code>unbatched' 'Latency from post to completion' 'Empty polls' '&lt;b&gt;/1 of' \
		'idle time need' 'An earlier dpuscope made this profile'; do
		grep -qF "$text" page.html || fail "the page lacks: $text"
	done
}

need_command mock-verbs jq prlimit
ktap_main
