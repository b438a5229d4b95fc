#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# top, stat and "profile -p" with the module, a real RDMA device and two users.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/profile.sh"

# 1000 operations of 4 KiB, to which a warm-up adds a few.
bench=(dpuscope bench -p "${TEST_DEVICE-}" --remote "${TEST_REMOTE-}" --size 4K --count 1000 --runs 1)

bind_for_case() {
	expect_ok dpuscope bind "$TEST_DEVICE" --engine "$1"
	defer dpuscope unbind "$TEST_DEVICE"
}

test_all_three_agree_on_a_job() {
	local bytes

	bind_for_case rdma
	start_top -n "$TEST_DEVICE"
	"${bench[@]}" &
	wait $!
	stop_top
	expect_ok dpuscope stat -p "$TEST_DEVICE" --json
	bytes=$(jq '.counters[] | select(.name == "bytes_to_host").total' <<<"$stdout")
	((bytes >= 4096000)) || fail "stat has $bytes bytes"

	expect_total ".pid == $! and .source == \"engine\"" bytes_to_host "$bytes"
	expect_json 'map(select(.ops > 0)) | all(.average_bytes == 4096) and
		any(.busy_ns > 0 and .efftime > 0)' rows.json
	expect_json 'any(.devices[0].unexplained | .source == "netdev" and .bytes_to_dpu > 0)' intervals.json

	expect_ok dpuscope profile -p "$TEST_DEVICE" --json -o profile.json
	expect_json ".rows | map(select(.source == \"engine\") | [.group, .bucket, .bytes]) ==
		[[\"write\", \"1K_4K\", $bytes]]" profile.json
	expect_ok dpuscope profile -p "$TEST_DEVICE" --json -o profile.json -- true
	expect_json '.rows == []' profile.json
	expect_error 1 CAP_SYS_ADMIN as_user dpuscope profile -p "$TEST_DEVICE" --reset
	expect_ok dpuscope profile -p "$TEST_DEVICE" --reset --json
	expect_json '.rows == []'

	expect_ok as_user dpuscope stat --prometheus
	expect_match "$stdout" "dpuscope_bytes_total\\{device=\"$TEST_DEVICE\",direction=\"to-host\"\\} $bytes"
	expect_ok dpuscope stat --prometheus -o dpuscope.prom
	expect_ok promtool check metrics <dpuscope.prom
	expect_eq "$stdout$stderr" ""
}

test_a_p99_of_few_transfers_is_a_dash() {
	local text

	bind_for_case rdma
	dpuscope top -d 0.3 -n "$TEST_DEVICE" >text &
	text=$!
	start_top -n "$TEST_DEVICE"
	wait_for 30 grep -q SUM text
	expect_ok "${bench[@]}" --count 20 --runs 20 --depth 1
	stop_top
	kill $text
	wait $text || true
	expect_json 'map(select(.p99_ns != null)) | length > 0 and all(.p99_unsupported)' rows.json
	expect_eq "$(awk '$11 == "engine" { print $8 }' text | sort -u)" - 'the column P99'
}

test_a_watched_device_has_no_engine_metrics() {
	bind_for_case none
	expect_ok dpuscope stat --prometheus
	expect_match "$stdout" 'dpuscope_source_bytes_total\{[^}]*source="netdev"'
	expect_no_match "$stdout" dpuscope_bytes_total
}

has_queue_pair() {
	rdma resource show qp | grep -q "pid $1 "
}

test_owners_of_queue_pairs_are_listed() {
	local plain

	ibv_rc_pingpong -d rxe0 -g 1 -p 18611 &
	plain=$!
	LD_PRELOAD=$hook ibv_rc_pingpong -d rxe0 -g 1 -p 18612 &
	wait_for 60 has_queue_pair $plain
	wait_for 60 has_queue_pair $!
	expect_ok dpuscope top -n rxe0 -d 0.1 --json 1
	expect_json ".warning == null and (.devices[0] | .emulated and
		(.processes | map([.pid, .source, .queue_pairs, .bytes_to_host]) ==
		[[$!, \"hook\", 1, 0], [$plain, \"unhooked\", 1, null]]))"
	expect_ok as_user dpuscope top -d 0.1 --json 1
	expect_json '.devices[0].processes == []'
	kill $!
	run wait $!
	expect_ok dpuscope top -n rxe0 -d 0.1 --json 1
	expect_json '.devices[0].sum | .bytes_to_host == null and .ops == null and
		(.unknown | test("dpuscope profile"))'
}

test_users_see_their_own() {
	local marks=/dev/shm/marks.$$ uid

	uid=$(id -u "$TEST_USER")
	install -m 666 /dev/null $marks
	defer rm -f $marks $marks.end
	as_user dpuscope profile -- mock-verbs open=rxe0 write mark=$marks await=$marks.end &
	dpuscope profile -- mock-verbs open=rxe0 write mark=$marks await=$marks.end &
	wait_for 60 has_marks $marks 2
	run dpuscope top -d 0.1 --json 1
	echo "$stdout" >root.json
	run as_user dpuscope top -d 0.1 --json 1
	expect_json ".devices[0].processes | map(.uid) == [$uid]"
	expect_json ".devices[0].processes | map(.uid) | sort == [0, $uid]" root.json
	expect_error 1 'no counts that you may read' as_user dpuscope profile \
		--pid "$(jq '.devices[0].processes[] | select(.uid == 0).pid' root.json)"
	touch $marks.end
	wait
}

need_lab pair
need_user
need_command promtool ibv_rc_pingpong mock-verbs
need_module dpuscope dpuscope-rdma
ktap_main
