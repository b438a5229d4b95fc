#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 600
# The dma engine through the real libmlx5, on the simulated card. The card's settings
# give the true rate and latency, and it injects the faults.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/cli.sh"
. "$(dirname "$0")/../lib/profile.sh"
. "$(dirname "$0")/../lib/release.sh"

# on_card OPTS OPTION...: a bench whose agent sees a card with those options.
on_card() {
	dpuscope bench -p "$dev" --engine dma --remote "$TEST_REMOTE env CARD_OPTS=$1" "${@:2}"
}

expect_next_run_works() {
	expect_ok bench --engine dma --size 64K --runs 1 --count 2 --json
	expect_json '.results[0].verified'
}

# near FIELD VALUE PERCENT: prints a filter for a result, which gives true or else the figure.
near() {
	echo "(.$1 | if (. / $2 - 1 | fabs) <= $3 / 100 then true else \"$1 is \\(.)\" end)"
}

# measures FILTER OPTS OPTION...: the result of one run on that card passes the filter.
measures() {
	expect_reading ".results[0] | $1" expect_ok on_card "${@:2}" --runs 1 --json
}

test_a_large_file_arrives_checked_and_timed() {
	# Numbered copies of the data are far quicker to make than 256M of random bytes.
	# shellcheck disable=SC2016
	local enlarge=(perl -0777 -ne 'for $i (1 .. 269) { print $i, $_ }')

	# shellcheck disable=SC2016
	remote sh -c '"$@" "$0" >"$0.large"' "$far/data" "${enlarge[@]}"
	defer remote rm "$far/data.large"
	expect_ok bench --engine dma --size 256M --input "$far/data.large" --output copy --tag T \
		--runs 2 --json
	expect_json '.engine == "dma" and .path == "bluefield-dma" and .emulated and
		(.results[0] | .verified and .bytes == 2 * 268435456 and .initiator == "dpu" and
		.max_op_bytes == 2097152 and .ops == 256 and .register_ns > 0)'
	expect_json '[.. | .unmap_ns? | numbers] | length == 1 and .[0] > 0'
	cmp -n 256M <("${enlarge[@]}" "$data" || :) copy
	expect_eq "$(stat -c %s copy)" 268435456 "the length of the copy"
	expect_eq "$(cut -d , -f 1 times_T.csv | xargs)" 'bytes 268435456 268435456'
}

test_a_file_goes_to_the_dpu_and_is_split_at_the_longest_copy() {
	expect_ok on_card longest=64K --direction to-dpu --input "$data" --output "$far/back" \
		--offset 3 --runs 1 --json
	expect_json '.results[0] | .verified and .max_op_bytes == 65536 and .ops == 16'
	remote cmp "$far/data" "$far/back"
}

test_a_window_on_the_dpu_is_used_and_checked() {
	expect_ok bench --engine dma --direction to-dpu --input "$data" --output "$far/back" \
		--queues 2 --dpu-window 4M --count 5 --runs 1 --json
	expect_json '.results[0] | .dpu_window_bytes == 4194304 and .covers_window and
		.verified_bytes == 4 * .size_bytes'
	remote cmp "$far/data" "$far/back"
	expect_error 2 'dpu-window .* too small' bench --engine dma --size 4K --queues 2 \
		--dpu-window 4K
}

test_bluefield_2_works_too() {
	export CARD_OPTS=generation=2
	expect_ok on_card generation=2 --size 17M --count 1 --runs 1 --direction both --json
	expect_json '.results | length == 2 and all(.verified and .max_op_bytes == 16777216)'
}

test_it_needs_no_rdma_device() {
	local rxe=(rdma link add rxe0 type rxe netdev eth0)

	rdma link delete rxe0
	defer "${rxe[@]}"
	remote rdma link delete rxe0
	defer remote "${rxe[@]}"
	unbind_if_bound "$dev"
	expect_next_run_works
	write $debugfs/bind "$dev dma"
}

test_the_rate_is_that_of_the_card() {
	measures "$(near bytes_per_s $((20 << 20)) 3)" latency=1ms,rate=20M --size 1M --count 20 \
		--depth 8
	measures "$(near ops_per_s 200 3)" latency=1ms,ops=200 --size 64 --count 300 --depth 128 \
		--direction to-dpu --no-latency
}

test_the_latency_is_that_of_the_card() {
	measures "$(near latency_ns.p50 5000000 10)" latency=5ms --size 64 --count 100 --depth 1
}

# At the default depth, 16 transfers wait for each other.
test_the_unloaded_latency_has_no_queueing() {
	measures "$(near unloaded_latency_ns 20000000 25), .latency_ns.p50 > 4 * .unloaded_latency_ns" \
		latency=10ms,ops=100 --size 64 --duration 400ms
}

test_a_rate_is_held_only_below_the_peak() {
	measures "$(near peak_transfers_per_s 100 15), .rate_held" ops=100 --size 64 --duration 400ms \
		--rate 40%
	expect_json '.results[0] | .rate_percent == 40 and
		(.rate - 0.4 * .peak_transfers_per_s | fabs) <= 0.51'
	expect_ok on_card ops=100 --size 64 --runs 1 --count 40 --rate 200 --depth 2 --json
	# The last transfer is due after 0.2 s, and the card has served it after 0.4 s.
	expect_json '.results[0] | .rate_held == false and .latency_ns.max >= 200e6'
}

# The card serves requests in turn. Each small one waits for the 4 of the load, at 12.5 ms each.
test_a_load_takes_its_turns_on_the_card() {
	measures "$(near latency_ns.p50 50000000 25), $(near load.bytes_per_s $((20 << 20)) 10)" \
		rate=20M --size 64 --count 20 --depth 1 --load 'to-dpu size=256K depth=4'
	expect_json '.results[0] | .verified and .load.verified and .unloaded_latency_ns == null'
	expect_error 1 'the load: to-host: wrong data at offset 131072' on_card fault=flip,min=8K \
		--size 4K --count 4 --runs 1 --load 'to-host size=256K'
	expect_error 2 'load: .*only the DPU' bench --engine dma --size 4K \
		--load 'to-dpu size=4K initiator=host'
}

# Each operation takes 20 ms and completes 40 ms later, so 3 keep the card busy. A loop that
# is slow to post again needs more, and the ends of a short run add a little to that.
test_depth_auto_finds_the_depth_that_fills_the_card() {
	measures '.depth >= 3' latency=40ms,ops=50 --size 64 --count 6 --depth auto
	expect_json '.results[0] | .auto_depth and .verified and .warmup_bytes > 0'
}

# fault OPTS REGEX OPTION...: the run fails in time with its cause, and the next one works.
fault() {
	local start_ms=$((${EPOCHREALTIME/./} / 1000)) took_ms

	expect_error 1 "$2" on_card "$1" --size 64K --count 4 --runs 1 --json "${@:3}"
	took_ms=$((${EPOCHREALTIME/./} / 1000 - start_ms))
	note "it failed after $took_ms ms"
	# The product's limit is 10 s. The rest is for the login, on a loaded machine.
	((took_ms < 15000)) || fail "it took $took_ms ms"
	[[ -z $stdout ]] || expect_json '.error != null and all(.results[]; .verified | not)'
	expect_next_run_works
}

test_a_failed_command_on_the_host_is_named() {
	CARD_OPTS=fail=ALLOW_OTHER_VHCA_ACCESS,status=3,syndrome=4660 \
		expect_error 1 'ALLOW_OTHER_VHCA_ACCESS .*status 0x3 .*syndrome 0x1234' \
		bench --engine dma --size 4K
	expect_next_run_works
}

test_what_the_engine_cannot_do_is_refused() {
	expect_error 2 'only the DPU' bench --engine dma --size 4K --initiator host
	expect_error 2 'send' bench --engine dma --size 4K --op send
	expect_error 2 'addr' bench --engine dma --size 4K --addr 192.0.2.1
}

test_an_unfit_card_is_named() {
	CARD_OPTS=model=connectx expect_error 1 'plain ConnectX' bench --engine dma --size 4K
	CARD_OPTS=memlock=64K expect_error 1 'memlock' bench --engine dma --size 1M
	expect_error 1 'different cards|not the same card' on_card card=2 --size 4K
}

test_a_released_agent_is_refused_by_name() {
	need_release
	expect_error 1 'agent.*dma' bench --engine dma --size 4K --agent-path "$released_agent"
}

test_a_default_of_rdma_mentions_the_engine_once() {
	unbind_if_bound "$dev"
	expect_ok bench --size 4K --count 1 --runs 1 --json
	expect_json '.engine == "rdma"'
	expect_eq "$(grep -c -- '--engine dma' <<<"$stderr")" 1 'lines that mention it'
	expect_ok bench --engine rdma --size 4K --count 1 --runs 1
	expect_no_match "$stderr" 'engine dma'
	write $debugfs/bind "$dev dma"
}

test_counters_traces_top_and_profile_see_the_job() {
	local before bytes=$((3 * 16 * 65536))

	before=$(total bytes_to_host)
	expect_ok dpuscope profile -p "$dev" --reset
	start_top -n "$dev"
	dpuscope bench -p "$dev" --remote "$TEST_REMOTE" --size 64K --count 16 --runs 3 \
		--record t.dat --period 5ms &
	wait $!
	stop_top
	expect_eq $(($(total bytes_to_host) - before)) $bytes 'the bytes counted'
	expect_total ".pid == $! and .source == \"engine\"" bytes_to_host $bytes
	expect_ok dpuscope report t.dat --json
	expect_json ".totals.bytes_to_host == $bytes and .devices[0].runs == 3"
	expect_ok dpuscope profile -p "$dev" --json
	expect_json "[.rows[] | select(.source == \"engine\").bytes] == [$bytes]"
}

test_echo_samples_beside_a_job() {
	local tracing=/sys/kernel/tracing

	put $tracing/trace ''
	put $tracing/events/dpuscope/dpuscope_sample/enable 1
	defer put $tracing/events/dpuscope/dpuscope_sample/enable 0
	put "$device_dir/control" 1
	expect_ok bench --size 64K --count 16 --runs 1
	put "$device_dir/control" 0
	expect_eq "$(grep -o ' bytes_to_host=[0-9]*' $tracing/trace | awk -F = '{ n += $2 } END {
		print n }')" 1048576 'the bytes sampled'
}

# The next buffer may well get the same pages, and the old descriptor must not reach it.
test_a_killed_command_leaves_no_key() {
	dpuscope recv -p "$dev" -o copy -s 1M </dev/null >out 2>err &
	wait_for 60 handover_is_there
	tar -c descriptor.bin buffer.json | remote tar -C "$far" -x
	kill -KILL $!
	finish $!
	allocate 1M
	defer allocate 0
	expect_error 1 'stale|CREATE_GENERAL_OBJECT' \
		remote sh -c "cd $far && dpuscope-agent send -f data"
	cmp <(head -c 1M /dev/zero) "$device_dir/buffer/data"
}

test_the_remote_command_may_be_noisy_but_must_be_clean() {
	local run=(dpuscope bench -p "$dev" --engine dma --size 4K --count 1 --runs 1 --remote)

	expect_ok "${run[@]}" "$TEST_REMOTE printf 'motd\\\\nprompt' \;"
	expect_error 1 '8-bit clean.*terminal' "${run[@]}" "${TEST_REMOTE/ssh/ssh -tt}"
	expect_error 1 '8-bit clean: 0x0e came where 0x0d' "${run[@]}" \
		"sh -c '$TEST_REMOTE \"\$1\" | stdbuf -o0 tr -d \\\\r' sh"
	expect_error 1 '8-bit clean' "${run[@]}" \
		"sh -c 'stdbuf -o0 tr \\\\r x | $TEST_REMOTE \"\$1\"' sh"
}

# Sets $receiver, which waits for a newline on descriptor 3.
offer_to_senders() {
	mkfifo fifo
	exec 3<>fifo
	dpuscope recv -p "$dev" -o copy -s 1M <fifo >out 2>err 3>&- &
	receiver=$!
	wait_for 60 handover_is_there
	tar -c descriptor.bin buffer.json | remote tar -C "$far" -x
	remote sh -c "head -c 1000003 /dev/urandom >$far/other"
}

test_senders_that_come_at_once_are_served_in_turn() {
	offer_to_senders
	remote sh -c "cd $far && { dpuscope-agent send -f data & dpuscope-agent send -f other &&
		wait \$!; }"
	echo >&3
	finish "$receiver"
	expect_eq "$status" 0 'the status'
	cmp -s "$data" copy || remote cat "$far/other" | cmp - copy
}

has_counted_more_than() {
	(($(total bytes_to_host) > $1))
}

# The copies that it had posted land when it goes on, over the next sender's data.
test_a_dropped_sender_that_goes_on_is_found_out() {
	local before sender

	before=$(total bytes_to_host)
	offer_to_senders
	remote sh -c "cd $far && echo \$\$ >pid &&
		CARD_OPTS=rate=150K,longest=8K exec dpuscope-agent send -f other" &
	sender=$!
	wait_for 60 has_counted_more_than "$before"
	remote sh -c "cd $far && kill -STOP \$(cat pid) && dpuscope-agent send -f data &&
		kill -CONT \$(cat pid)"
	finish "$sender"
	expect_eq "$status" 1 "the dropped sender's status"
	echo >&3
	finish "$receiver"
	expect_eq "$status" 1 'the status'
	expect_match "$(<err)" 'the data changed after it was checked'
	[[ ! -e copy ]] || fail 'it stored the data'
}

need_lab bluefield
need_bound dma
need_far_directory
share_data 1000003
ktap_add failed_command fault fail=CREATE_GENERAL_OBJECT,status=5,syndrome=43981 \
	'CREATE_GENERAL_OBJECT .*status 0x5 .*syndrome 0xabcd'
ktap_add error_completion fault fault=error,min=4K,nth=3 'copy failed|operation failed'
ktap_add stall fault fault=stall,min=4K,nth=2 'stalled|completed nothing'
ktap_add dropped_copy fault fault=drop,min=4K,nth=2 'wrong data|differ' --window 256K
ktap_add dropped_last_copy_to_the_dpu fault fault=drop,min=4K 'wrong data' --count 1 \
	--direction to-dpu
ktap_add dropped_copy_to_the_dpu_window fault fault=drop,min=4K,nth=3 \
	"offset 131072 of the DPU's window.*never have arrived" --direction to-dpu --dpu-window 1M \
	--warmup 0
ktap_add flipped_byte fault fault=flip,min=4K,nth=4 'wrong data' --depth 1
ktap_main
