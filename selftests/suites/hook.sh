#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The verbs hook and "profile -- CMD", on the mock provider. Needs no device and no module.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/profile.sh"

test_the_upper_edge_of_a_bucket_is_inclusive() {
	local edge steps=(size=0 write wr)

	for edge in 64 512 1024 4096 65536 262144 1048576 4194304; do
		steps+=("size=$edge" write wr "size=$((edge + 1))" write wr)
	done
	profile mock-verbs open "${steps[@]}" size=4294967295 write wr
	for api in 'ibv_post_send(write)' ibv_wr_rdma_write; do
		expect_rows ".api == \"$api\"" "$api 0_64 2 64" "$api 64_512 2 577" \
			"$api 512_1K 2 1537" "$api 1K_4K 2 5121" "$api 4K_64K 2 69633" \
			"$api 64K_256K 2 327681" "$api 256K_1M 2 1310721" "$api 1M_4M 2 5242881" \
			"$api 4M_UP 2 4299161600"
	done
}

test_a_list_counts_up_to_the_refused_request() {
	profile mock-verbs open lists
	expect_rows '.group == "recv"' 'ibv_post_recv null 2 0' 'ibv_post_srq_recv null 3 0'
	expect_rows '.group != "recv"' 'ibv_post_send('{send,send_imm,send_inv,tso}') 0_64 1 8' \
		'ibv_post_send('{read,write,write_imm,atomic_write,cmp_swp,fetch_add}') 0_64 1 8' \
		'ibv_post_send(other) null 1 0'
	expect_errors 'ibv_post_recv 1' 'ibv_post_srq_recv 1' 'ibv_post_send(send) 2' \
		'ibv_post_send(write) 1'
}

test_each_setter_gives_its_length() {
	profile mock-verbs open setters
	expect_rows true 'ibv_wr_send 0_64 2 10' 'ibv_wr_send 64_512 1 100' \
		'ibv_wr_rdma_read 1K_4K 1 2000' 'ibv_wr_atomic_write 0_64 1 8' \
		'ibv_wr_atomic_fetch_add 0_64 1 8'
}

test_a_batch_counts_only_when_it_is_accepted() {
	profile mock-verbs open batches interleave wr-in-turn=10
	expect_rows true 'ibv_wr_rdma_read 64_512 1 100' 'ibv_wr_rdma_write 0_64 1010 64640'
	expect_errors 'ibv_wr_rdma_write 3'
}

test_mlx5_may_rewrite_wr_complete() {
	profile mock-verbs open wr=5 reconnect wr=7
	expect_rows true 'ibv_wr_rdma_write 0_64 12 768'
	expect_errors 'ibv_wr_rdma_write 1'
}

test_only_a_good_receive_has_a_length() {
	profile mock-verbs open poll
	expect_rows true 'ibv_poll_cq(tx) null 1 0' 'ibv_poll_cq(rx) 512_1K 2 1300' \
		'ibv_cq_ex(tx) null 2 0' 'ibv_cq_ex(rx) 512_1K 2 1300' 'ibv_cq_ex(rx_unsized) null 2 0'
	expect_errors 'ibv_poll_cq('{failed,flushed}') 1' 'ibv_cq_ex('{failed,flushed}') 2'
}

test_a_region_counts_once() {
	profile mock-verbs open size=8192 register
	expect_rows true 'ibv_reg_mr 4K_64K 3 24576' 'ibv_reg_dmabuf_mr 4K_64K 1 8192'
	expect_errors 'ibv_reg_mr 1'
}

test_every_way_to_a_context() {
	profile mock-verbs open-dv write=1 import write=10 open-by-handle write=100
	expect_rows true 'ibv_post_send(write) 0_64 111 7104'
	profile mock-verbs-loader "$mock_libraries/program.so" open write=3
	expect_rows true 'ibv_post_send(write) 0_64 3 192'
}

test_an_address_may_pass_to_another_device() {
	mock_sysfs
	expect_ok dpuscope profile -p mock0 --json -o profile.json -- mock-verbs \
		open write wr close open=mock1 write=10 wr=10 close open write=100 wr=100
	expect_rows true {'ibv_post_send(write)',ibv_wr_rdma_write}' 0_64 101 6464'
	expect_ok dpuscope profile -p 5e:00.0 -- mock-verbs open=mock1 write
	expect_match "$stderr" 'no verbs calls on 0000:5e:00.0, only on other devices'
}

test_threads_lose_nothing() {
	profile mock-verbs open threads=100000 threads=1
	expect_rows true {'ibv_post_send(write)',ibv_wr_rdma_write}' 0_64 800008 51200512'
}

test_a_sheet_outlives_its_thread() {
	private_ledgers
	mapfile -t steps < <(yes threads=1 | head -n 50)
	start_hooked open "${steps[@]}" mark=ready pause
	wait_for 30 has_marks ready 1
	(($(stat -c %s shm/*) < 64 * 1024)) || fail "400 threads took $(stat -c %s shm/*) bytes"
	expect_ok dpuscope profile --pid $! --json -o profile.json
	expect_rows true {'ibv_post_send(write)',ibv_wr_rdma_write}' 0_64 400 25600'
}

test_fork_and_exec_lose_nothing() {
	private_ledgers
	profile mock-verbs open write=7 wr=7 fork=3 write=100000 wr=100000
	expect_rows true {'ibv_post_send(write)',ibv_wr_rdma_write}' 0_64 400007 25600448'
	expect_json '.processes == 4 and .complete' profile.json
	profile sh -c 'mock-verbs open write=5 exec open write=6; sleep 1.2; mock-verbs open write'
	expect_rows true 'ibv_post_send(write) 0_64 12 768'
	expect_no_ledgers
}

test_counts_survive_sigkill() {
	private_ledgers
	expect_error 137 'ibv_post_send\(write\) +0_64 +9 +576 +100.0 +100.0' \
		dpuscope profile -- mock-verbs open write=9 kill
	expect_no_ledgers
	start_hooked open write=4 kill
	wait $! || true
	expect_ok dpuscope profile --pid $! --json -o profile.json
	expect_rows true 'ibv_post_send(write) 0_64 4 256'
}

test_dead_ledgers_do_not_pile_up() {
	private_ledgers
	for _ in {1..20}; do
		start_hooked open write kill
		wait $! || true
	done
	expect_eq "$(find shm -type f | wc -l)" 1 "the number of ledgers"

	dpuscope profile -- mock-verbs open write mark=ready await=go mark=ready &
	wait_for 30 has_marks ready 1
	kill -KILL $!
	touch go
	wait_for 30 has_marks ready 2
	# shellcheck disable=SC2016
	wait_for 30 eval 'LD_PRELOAD=$hook mock-verbs open write; [[ -z $(ls -A shm) ]]'
}

test_a_session_keeps_its_own_ledgers() {
	private_ledgers
	dpuscope profile --json -o first.json -- \
		sh -c 'mock-verbs open write=3; mock-verbs mark=ready await=go' &
	wait_for 30 has_marks ready 1
	profile mock-verbs open write=5
	touch go
	wait $!
	expect_rows true 'ibv_post_send(write) 0_64 5 320'
	expect_eq "$(rows true first.json)" 'ibv_post_send(write) 0_64 3 192'

	# Anyone can list a session's id, so that alone must add nothing.
	# shellcheck disable=SC2016
	profile sh -c 'DPUSCOPE_SESSION=${DPUSCOPE_SESSION%:*}:1 mock-verbs open write'
	expect_json '.rows == []' profile.json
}

test_the_program_runs_when_set_up_fails() {
	local steps=(open register lists setters batches poll threads=10 say=done)

	private_ledgers
	expect_ok env LD_PRELOAD="$hook" DPUSCOPE_SHM_DIR=/nonexistent mock-verbs "${steps[@]}"
	expect_eq "$stdout$stderr" "done"
	for bytes in 10 1000; do
		# Under "make coverage", writing the counts would pass the limit too.
		GCOV_PREFIX=/dev/null profile prlimit --fsize=$bytes mock-verbs "${steps[@]}"
		expect_match "$stderr" 'incomplete'
		expect_json '.complete == false' profile.json
	done
	expect_no_ledgers
}

test_the_streams_are_the_commands() {
	expect_ok dpuscope profile -- mock-verbs open write=3 size=100 write say=hello
	expect_eq "$stdout" hello
	expect_match "$stderr" '^API +Size +Count +Amount +% Count +% Amount.write +Any +4 +292 '
	expect_match "$stderr" '0_64 +3 +192 +75.0 +65.8'
	# With standard output closed, the ledger must not take its place.
	profile sh -c 'exec mock-verbs open write say=0123456789abcdef0123456789 <&- >&-'
	expect_rows true 'ibv_post_send(write) 0_64 1 64'
}

test_status_and_signals_are_passed_on() {
	local code=0

	expect_error 7 'saw no verbs calls.*statically.*dlopen' dpuscope profile -- sh -c 'exit 7'
	dpuscope profile --json -o profile.json -- mock-verbs open write mark=ready pause &
	wait_for 30 has_marks ready 1
	kill -TERM $!
	wait $! || code=$?
	expect_eq $code 143
	expect_json '.schema == 1 and .exit_status == 143 and .rows[0].count == 1' profile.json
}

test_the_library_is_found_under_a_prefix() {
	install -D "$(command -v dpuscope)" prefix/bin/dpuscope
	expect_error 1 'no libdpuscope-verbs.so' prefix/bin/dpuscope profile -- true
	install -D "$hook" prefix/lib/dpuscope/libdpuscope-verbs.so
	expect_ok env LD_PRELOAD=libm.so.6 prefix/bin/dpuscope profile -- printenv LD_PRELOAD
	expect_eq "$stdout" "libm.so.6:$(pwd -P)/prefix/lib/dpuscope/libdpuscope-verbs.so"
	mv prefix 'a b'
	expect_error 1 'cannot hold a space' 'a b/bin/dpuscope' profile -- true
}

test_the_users_asan_options_are_kept_and_do_not_stop_the_program() {
	cc -fsanitize=address -x c -o sanitized - <<<'int main(void) { return 7; }' ||
		skip "the compiler has no AddressSanitizer"
	expect_error 7 'saw no verbs calls' \
		env ASAN_OPTIONS=detect_leaks=0 dpuscope profile -- ./sanitized
	expect_ok env ASAN_OPTIONS=detect_leaks=0 dpuscope profile -- printenv ASAN_OPTIONS
	expect_match "$stdout" '^detect_leaks=0:'
}

test_bad_input() {
	private_ledgers
	expect_error 127 'cannot run no-such-program' dpuscope profile -- no-such-program
	expect_error 1 'missing/out' dpuscope profile -o missing/out -- touch ran
	expect_error 1 'nosuch0' dpuscope profile -p nosuch0 -- touch ran
	expect_error 1 /nonexistent env DPUSCOPE_SHM_DIR=/nonexistent dpuscope profile -- touch ran
	[[ ! -e ran ]] || fail "the command ran"
	expect_error 1 'ibv_post_send.*/dev/full' dpuscope profile -o /dev/full -- mock-verbs open write
	expect_error 1 'process 1 has no counts' dpuscope profile --pid 1
	expect_error 2 'needs a command' dpuscope profile
	expect_error 2 "goes after '--'" dpuscope profile true
	expect_error 2 'needs -p' dpuscope profile --reset -- true
	expect_no_ledgers
}

need_command mock-verbs jq prlimit
ktap_main
