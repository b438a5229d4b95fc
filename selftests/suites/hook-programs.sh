#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The verbs hook under other people's programs, whose true counts their options give.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/profile.sh"

listens() {
	[[ $(ss -Hltn "sport = $1") ]] || rdma resource show cm_id | grep -q "LISTEN.*:$1\\b"
}

# pair PORT SERVER... -- CLIENT...: both run here, into server.json and profile.json.
# With client=timed, the client is timed.
pair() {
	local port=$1 server=() word

	for word in "${@:2}"; do
		[[ $word != -- ]] || break
		server+=("$word")
	done
	dpuscope profile --json -o server.json -- timeout 100 "${server[@]}" &
	wait_for 60 listens "$port"
	"${client:-profile}" timeout 100 "${@:${#server[@]} + 3}"
	wait $!
}

# perftest PROGRAM OPTION...
perftest() {
	local command=("$@" -d rxe0 -x 1 -F -p 18601)

	pair 18601 "${command[@]}" -- "${command[@]}" "$address"
}

test_perftest_old_posting() {
	perftest ib_write_bw -s 4096 -n 200 --use_old_post_send
	expect_rows '.group == "write"' 'ibv_post_send(write) 1K_4K 200 819200'
	expect_json '.errors == []' profile.json
}

test_perftest_lists() {
	perftest ib_read_bw -s 4097 -n 200 -l 4 --use_old_post_send
	expect_rows '.group == "read"' 'ibv_post_send(read) 4K_64K 200 819400'
}

test_perftest_new_posting() {
	LD_PRELOAD=$mock_libraries/connectx.so perftest ib_write_bw -s 512 -n 200 -I 0
	expect_match "$stdout" 'ibv_wr\* API +: ON'
	expect_rows '.group == "write"' 'ibv_wr_rdma_write 64_512 200 102400'
}

test_perftest_atomics() {
	perftest ib_atomic_bw -n 50 --use_old_post_send
	expect_rows '.group == "atomic"' 'ibv_post_send(fetch_add) 0_64 50 400'
}

test_perftest_shared_receive_queue() {
	perftest ib_send_bw -s 1024 -n 100 --use-srq --use_old_post_send
	expect_rows '.group == "send"' 'ibv_post_send(send) 512_1K 100 102400'
	mv server.json profile.json
	expect_rows '.api == "ibv_poll_cq(rx)"' 'ibv_poll_cq(rx) 512_1K 100 102400'
	expect_rows '.group == "recv"' 'ibv_post_srq_recv null 100 0'
}

# Each round the client names two buffers in 16 bytes, and the server reads one and writes the other.
test_rping() {
	pair 18602 rping -s -a "$address" -p 18602 -C 10 -S 1000 -- \
		rping -c -a "$address" -p 18602 -C 10 -S 1000
	expect_rows '.group == "send"' 'ibv_post_send(send) 0_64 20 320'
	expect_rows '.api == "ibv_poll_cq(rx)"' 'ibv_poll_cq(rx) 0_64 20 320'
	mv server.json profile.json
	expect_rows '.group == "read" or .group == "write"' 'ibv_post_send('{read,write}') 512_1K 10 10000'
}

# rping posts in one thread, and waits for completion events in another.
test_rping_timed() {
	client=timed pair 18602 rping -s -a "$address" -p 18602 -C 10 -- \
		rping -c -a "$address" -p 18602 -C 10
	expect_json '.emulated and (.timing | .requests == 20 and .latency_samples >= 19 and
		.armings > 1 and .min_ns > 0) and all(.findings[]; .code != "errors")' profile.json
}

test_perftest_timed() {
	client=timed LD_PRELOAD=$mock_libraries/connectx.so perftest ib_write_bw -s 64 -t 1 -n 200
	expect_json '.timing | .latency_samples == 200 and .in_flight == 1' profile.json
	expect_json '["small-operations", "unbatched"] - (.findings | map(.code)) == []' profile.json
}

# pingpong API OPTION...
pingpong() {
	local command=(ibv_rc_pingpong -d rxe0 -g 1 -p 18603 -s 2000 -n 50 -e "${@:2}")

	pair 18603 "${command[@]}" -- "${command[@]}" "$address"
	expect_rows true 'ibv_post_recv null 500 0' "$1 1K_4K 50 100000" 'ibv_poll_cq(tx) null 50 0' \
		'ibv_poll_cq(rx) 1K_4K 50 100000' 'ibv_reg_mr 1K_4K 1 2000'
}

test_rc_pingpong() {
	pingpong 'ibv_post_send(send)'
}

test_rc_pingpong_new_posting() {
	pingpong ibv_wr_send -N
}

test_fi_pingpong() {
	local command=(fi_pingpong -p verbs -e msg -d rxe0 -S 3000 -I 20)

	pair 18604 "${command[@]}" -B 18604 -- "${command[@]}" -P 18604 "$address"
	expect_rows '.bucket == "1K_4K" and .group != "mr reg"' \
		{'ibv_post_send(send)','ibv_poll_cq(rx)'}' 1K_4K 20 60000'
}

need_lab pair
need_command ib_write_bw rping ibv_rc_pingpong fi_pingpong
address=192.0.2.1
ktap_main
