#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "dpuscope recv" and "dpuscope-agent send", driven as the DOCA benchmark's scripts do.
# The engine is dma on the simulated card, and rdma elsewhere.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/cli.sh"

# start_receiver INPUT OPTION...: sets $receiver.
start_receiver() {
	# The job may open it late, and an earlier receiver's words must not be taken for its own.
	: >err
	dpuscope recv -p "$TEST_DEVICE" -o copy -s 1M "${@:2}" <"$1" >out 2>err 3>&- &
	receiver=$!
}

# With its newline left to the caller, on descriptor 3.
start_held_receiver() {
	[[ -p fifo ]] || mkfifo fifo
	exec 3<>fifo
	start_receiver fifo "$@"
	wait_for 60 handover_is_there
}

# send DIRECTORY: with the two files that are there.
send() {
	tar -C "$1" -c descriptor.bin buffer.json |
		remote sh -c "cd $far && tar x && dpuscope-agent send -f data"
}

# tampered DIRECTORY OFFSET BYTES: a copy of the two files, with the descriptor changed.
tampered() {
	mkdir "$1"
	cp descriptor.bin buffer.json "$1"
	printf %b "$3" | dd of="$1/descriptor.bin" bs=1 seek="$2" conv=notrunc status=none
}

expect_stored() {
	finish "$receiver"
	expect_eq "$status" 0 'the status'
	cmp "$data" copy
	[[ ! -e descriptor.bin && ! -e buffer.json ]] || fail "the two files stayed"
}

cpu_ticks() {
	awk '{ print $14 + $15 }' "/proc/$receiver/stat"
}

# A loop that spins uses all the time that it gets, however loaded the machine is.
expect_asleep() {
	local before

	before=$(cpu_ticks)
	sleep 1
	(($(cpu_ticks) - before < 30)) || fail "the receiver spins"
}

test_the_loop_runs_as_an_ordinary_user() {
	cat >loop.sh <<-'END'
		set -e
		far=$1
		mkfifo fifo
		for run in 1 2; do
			sudo dpuscope recv -p "$TEST_DEVICE" -o "copy$run" -s 1m --engine "$2" \
				<fifo >>log 2>&1 &
			exec 3>fifo
			until [ -s descriptor.bin ] && [ -s buffer.json ]; do
				[ -d /proc/$! ]
				sleep 0.1
			done
			stat -c '%U %a' descriptor.bin buffer.json >>modes
			scp -q descriptor.bin buffer.json "dpu:$far/user"
			ssh dpu "cd $far/user && ./run.sh log $TEST_REMOTE_DEVICE ../data" >said 2>&1
			echo >&3
			exec 3>&-
			wait $!
			for label in bytes: time: BW:; do
				grep "$label" said | tail -n 1
			done
		done
	END
	need_lab pair
	remote sh -c "mkdir -m 777 $far/user && cp $checkout/tools/agent/run.sh $far/user"
	expect_ok as_user sh loop.sh "$far" "$engine"
	expect_match "$stdout" $'^(bytes: 300001\ntime: [0-9.]+ usec\nBW: [0-9.]+ KiB/s\n?){2}$'
	expect_eq "$(uniq modes)" "$TEST_USER 600" "the two files' owner and mode"
	expect_eq "$(stat -c %U copy1)" "$TEST_USER" "the output's owner"
	cmp "$data" copy1
	cmp "$data" copy2
}

test_a_small_buffer_gets_the_first_bytes() {
	start_held_receiver -s 4097 --expect "$data" --json
	send .
	echo >&3
	finish "$receiver"
	expect_json '.bytes == 4097 and .time_ns > 0 and .verified and .check == "reference-file"'
	head -c 4097 "$data" | cmp - copy
}

test_no_transfer_is_a_failure() {
	echo old | tee copy descriptor.bin >buffer.json
	expect_error 1 'no complete transfer' dpuscope recv -p "$TEST_DEVICE" -o copy -s 4K <<<''
	expect_eq "$(ls -A):$(<copy)" copy:old 'what is left'
}

test_a_fifo_may_be_opened_again_for_the_newline() {
	mkfifo fifo
	: >fifo &
	start_receiver fifo
	wait_for 60 handover_is_there
	expect_asleep
	send .
	timeout 60 sh -c 'echo >fifo'
	expect_stored
}

test_closing_the_fifo_after_a_transfer_stores_it() {
	start_held_receiver
	send .
	exec 3>&-
	expect_stored
}

test_with_no_input_the_first_transfer_ends_it() {
	start_receiver /dev/null
	wait_for 60 handover_is_there
	expect_asleep
	send .
	expect_stored
}

test_bad_descriptors_are_refused_and_do_no_harm() {
	local port=() words

	start_held_receiver
	tampered stale 0 ''
	kill -KILL "$receiver"
	finish "$receiver"
	[[ $engine == dma ]] || port=(--port "$(od -An -tu2 -j10 -N2 stale/descriptor.bin | xargs)")
	start_receiver fifo "${port[@]}"
	wait_for 60 grep -q 'press Enter' err
	expect_error 1 'stale' send stale

	tampered secret 32 'not the token...'
	[[ $engine == dma ]] && words=checksum || words='token|secret'
	expect_error 1 "$words" send secret
	tampered version 4 '\x07\0\x09\0'
	expect_error 1 '7.*9' send version
	expect_match "$stderr" 'version.* 1'

	send .
	kill -TERM "$receiver"
	expect_stored
}

test_a_full_disk_leaves_no_part_of_the_output() {
	small_disk disk 64k
	start_held_receiver -o disk/copy
	send .
	echo >&3
	finish "$receiver"
	expect_eq "$status:$(ls -A disk)" 1: 'the status and what is left'
	expect_match "$stderr" 'disk/copy: No space left'
}

[[ ${LAB_TOPOLOGY-} == bluefield ]] && engine=dma || engine=rdma
need_user
need_bound "$engine"
need_far_directory
share_data 300001
ktap_main
