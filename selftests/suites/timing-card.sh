#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "profile --timing" against the simulated card's settings, and each finding on a program.
# A busy machine only lengthens times, so the upper bounds are on the fastest request,
# or on the median of many short ones.
# shellcheck source=selftests/lib/card.sh
. "$(dirname "$0")/../lib/card.sh"
# shellcheck source=selftests/lib/perftest.sh
. "$(dirname "$0")/../lib/perftest.sh"
. "$(dirname "$0")/../lib/profile.sh"

profiler=(dpuscope profile --timing --json -o profile.json --)

# planted OPTS SETTING...: the profile is also left in $stdout.
planted() {
	expect_ok on_card "$1" "${profiler[@]}" slow-verbs "${@:2}"
	stdout=$(<profile.json)
}

# perftest OPTS PROGRAM OPTION...: the profile is also left in $stdout.
perftest() {
	need_command "$2"
	CLIENT_PREFIX=${profiler[*]} expect_ok card_pair "$@" -F -N
	stdout=$(<profile.json)
}

# finds 'CODE...' CMD...: if a program is held up with nothing in flight, it is rightly found idle.
finds() {
	expect_reading ".findings | map(.code) | join(\" \") |
		if . == \"$1\" then true else . end" "${@:2}"
}

# known OPTS FILTER SETTING...: with 32 requests on each queue pair, 8 at a time, of 40 ms each.
known() {
	planted "latency=40ms,$1" count=32 depth=8 size=64 "${@:3}"
	expect_json '.emulated and .complete and all(.queue_pairs[]; .requests == 32 and
		.unfinished == 0 and .max_in_flight == 8 and .depth > 5 and .depth <= 8.001 and
		.min_ns > 39.6e6 and .min_ns < 80e6 and .ops_per_s <= 200)' profile.json
	expect_json "$2" profile.json
}

ktap_add each_request_is_timed known data=0 '.timing | .latency_samples == 32 and
	.requests_per_doorbell == 1 and .signalled_share == 1 and .inline_share == 0 and
	(.in_flight * .busy_ns / (.latency_histogram | map(.[0] * .[1]) | add) - 1 | fabs) < 0.02'
ktap_add unsignalled_requests_end_with_the_next_completion known data=0 '.timing |
	.latency_samples == 8 and .signalled_share == 0.25 and .p99_ns == null' every=4
ktap_add sq_sig_all_signals_all known data=0 '.timing.latency_samples == 32' every=0
ktap_add a_list_is_one_doorbell known data=0 '.timing | .doorbells == 8 and .inline_share == 1' \
	batch=4 inlined=1
ktap_add a_batch_is_one_doorbell known data=0 '.timing | .doorbells == 8 and .inline_share == 1 and
	.latency_samples == 16' post_ex=1 batch=4 every=2 inlined=1
ktap_add the_extended_interfaces_are_timed known '' '.timing | .latency_samples == 32 and
	.empty_polls > 0' post_ex=1 poll_ex=1 every=0
ktap_add a_shared_completion_queue_is_split_by_queue_pair known data=0 '.timing.in_flight > 15 and
	.timing.depth <= 8.001 and .timing.polls == .queue_pairs[0].polls and
	(.queue_pairs | map([.cq, .latency_samples])) == [[1, 32], [1, 32], [1, 32]]' qps=3
ktap_add one_thread_posts_and_another_polls known data=0 '.timing.latency_samples == 32' \
	apart=1 qps=2 every=2 post_ex=1

test_threads_apart_lose_nothing_at_full_speed() {
	planted data=0 apart=1 qps=4 depth=512 size=64 count=20000
	expect_json '.lacks == [] and (.timing | .latency_samples == 80000 and .unfinished == 0 and
		.max_in_flight <= 512)' profile.json
}

test_the_counts_are_the_cards() {
	perftest data=0,dpu.counts=1 ib_write_bw -s 64 -t 16 -n 4096 -l 4 -Q 2 -I 64 --use_old_post_send
	expect_json ".timing | [.requests, .bytes, .doorbells, .latency_samples] ==
		$(grep '^{' <<<"$stderr" | jq -c '[.requests, .bytes, .doorbells, .completions]') and
		.inline_share == 1" profile.json
}

test_perftest_with_one_small_request_at_a_time() {
	finds 'depth small-operations unbatched' \
		perftest data=0,latency=200us ib_write_bw -s 64 -t 1 -n 500
	expect_json '.timing | .in_flight == 1 and .p50_ns > 198e3 and .p50_ns < 220e3' profile.json
}

test_perftest_with_too_little_depth() {
	finds depth perftest data=0,latency=200us,rate=10G ib_read_bw -s 65536 -t 4 -n 1000
}

test_perftest_that_signals_once_for_its_whole_depth() {
	finds depth perftest data=0,latency=1ms ib_write_bw -s 16384 -t 8 -Q 8 -n 400
	expect_json '.findings[0].text | endswith("a full link would look the same.")' profile.json
}

test_perftest_with_small_requests_in_lists() {
	# The fastest request is in the first list, unless the program is held up for 24 ms then.
	expect_reading '.timing | .p50_ns >= 2 * .min_ns' \
		perftest data=0,ops=2000 ib_write_bw -s 64 -t 128 -l 16 -Q 16 -n 768
	expect_codes findings small-operations
}

test_a_well_tuned_perftest_finds_only_the_link() {
	# The queue holds the work of 40 ms, and the link is idle if the program is held up longer.
	expect_reading '.timing.bytes_per_s >= 0.85 * 200 * 1048576' \
		perftest data=0,latency=10us,rate=200M ib_write_bw -s 65536 -t 128 -n 1000
	expect_codes findings link
	expect_json '.timing.bytes_per_s <= 200 * 1048576 and
		(.findings[0].text | test("of the 200.0 MiB/s that the port"))' profile.json
}

# The port says 100 Gb/s, so only the queueing shows the limit.
test_a_limit_below_the_port_shows_as_a_queue() {
	perftest data=0,ops=2000 ib_write_bw -s 65536 -t 256 -n 800
	expect_codes findings link
	expect_json '.findings[0].text | test("they queue")' profile.json
}

test_registration_in_the_data_path() {
	planted data=0 reregister=1 size=4096 depth=64 count=2000
	expect_json 'any(.findings[]; .code == "registration") and (.timing | .registrations == 1999 and
		.registration_ns < .all_registration_ns)' profile.json
	expect_ok on_card data=0 dpuscope profile -- slow-verbs reregister=1 size=4096
	expect_match "$stderr" 'finding: +\[registration\] .* 1001 times, for 1000 requests'
}

test_a_program_that_works_between_requests() {
	finds idle planted data=0,latency=10us think_us=500 count=200
	expect_json '.timing.idle_ns >= 199 * 499e3' profile.json
}

test_a_program_that_polls_late() {
	expect_reading 'any(.findings[].text; test("finished before the program looked"))' \
		planted data=0,latency=10us lag_us=500 count=400 depth=4
	expect_codes findings idle
}

# Its latencies spread as those of a queue do, but the card has no limit on its rate.
test_a_program_that_polls_between_bursts_does_not_blame_the_link() {
	planted data=0,latency=200us size=8192 depth=64 qps=2 batch=8 think_us=50
	expect_json 'all(.findings[]; .code != "link")' profile.json
}

test_a_wrong_key() {
	expect_error 3 'local protection error' on_card '' "${profiler[@]}" slow-verbs wrong_key=5
	expect_codes findings errors
	expect_json '.timing.latency_samples == 4 and
		(.findings[0].text | test("local protection error. Check the lkey"))' profile.json
}

need_command slow-verbs jq
ktap_main
