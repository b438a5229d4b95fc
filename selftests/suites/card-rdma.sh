#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# RDMA on the simulated card, its mode that moves no data, and its counts.
# shellcheck source=selftests/lib/card.sh
. "$(dirname "$0")/../lib/card.sh"
# shellcheck source=selftests/lib/perftest.sh
. "$(dirname "$0")/../lib/perftest.sh"

whole='4096 of 4096 bytes arrived'
none='0 of 4096 bytes arrived'
no_queue=16

# row 'WORDS' LINE...
row() {
	ktap_add "rdma_${1//[ -]/_}" expect_client '' "rdma $1" "${@:2}"
}

row write success "$whole"
row read success "$whole"
row send success 'received a send of 4096 bytes' "$whole"
row 'send imm' success 'received a send of 4096 bytes with 0x12345678' "$whole"
row 'write imm' success 'received a write of 4096 bytes with 0x12345678' "$whole"
row 'write inline wrap' success '200 of 200 bytes arrived'
row 'send inline' success 'received a send of 200 bytes' '200 of 200 bytes arrived'
row 'send late' 'no completion' success 'received a send of 4096 bytes' "$whole"
row 'send impatient' "RNR retry counter exceeded, reason $overrun" "$none"
row 'send short' "remote invalid request error, reason $wrong_length" \
	"local length error, reason $wrong_length" "$none"
row 'write wrong-lkey' "local protection error, reason $no_key" "$none"
row 'write wrong-rkey' "remote access error, reason $no_key" "$none"
row 'write imm wrong-rkey' "remote access error, reason $no_key" \
	'Work Request Flushed Error, reason 0' "$none"
row 'read beyond' "remote access error, reason $out_of_range" "$none"
row 'read local-key' "remote access error, reason $no_access" "$none"
row 'write closed-qp' "remote access error, reason $no_access" "$none"
row 'write alone' "transport retry counter exceeded, reason $no_queue" "$none"

ktap_add without_data_a_write_needs_no_peer expect_client data=0 'rdma write alone' success "$none"
ktap_add without_data_a_send_uses_a_receive expect_client data=0 'rdma send' success \
	'received a send of 4096 bytes' "$none"

test_two_processes_exchange_checked_sends() {
	local options

	need_command ibv_rc_pingpong
	for options in -c -ce -cN; do
		expect_ok card_pair '' ibv_rc_pingpong -g 0 -n 20 -s 20000 "$options"
		expect_match "$stdout" '20 iters in'
		expect_no_match "$(<server.log)" 'invalid data'
	done
}

# perftest exits with 0 even if a busy machine spoils its measure of the CPU's frequency.
# expect_counts OPTS REQUESTS DOORBELLS COMPLETIONS PROGRAM OPTION...
expect_counts() {
	need_command "$5"
	expect_ok card_pair "dpu.counts=1,$1" "${@:5}" -F -N -s 64 -t 16 -n "$2"
	grep '^{' <<<"$stderr" >counts.json
	expect_json ".requests == $2 and .bytes == 64 * $2 and .completions == $4" counts.json
	expect_json "$3" counts.json
}

ktap_add perftest_reads expect_counts '' 64 '.doorbells <= 16' 16 ib_read_bw -l 4 -Q 4
ktap_add perftest_sends expect_counts '' 64 '.doorbells <= 64' 64 ib_send_bw -Q 1
ktap_add each_post_send_is_a_doorbell expect_counts data=0 4096 '.doorbells == 1024' 2048 \
	ib_write_bw -l 4 -Q 2 -I 64 --use_old_post_send
# The first four batches, which come before the first poll, count as one.
ktap_add each_wr_complete_is_a_doorbell expect_counts data=0 4096 '.doorbells == 1021' 1024 \
	ib_read_bw -l 4 -Q 4

ktap_main
