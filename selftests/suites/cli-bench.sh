#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "dpuscope bench" with a real agent: its files, its figures, and what goes wrong.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/cli.sh"
. "$(dirname "$0")/../lib/loss.sh"
. "$(dirname "$0")/../lib/signals.sh"

awkward=$'it\'s  "$HOME" `id` \\ \xff;.bin'

# start_long_bench OPTION...: in the background, until two of its runs have finished.
start_long_bench() {
	local before

	before=$(total bytes_to_host)
	# In a session of its own, so that a signal can go to the group as Ctrl-C does.
	setsid env --default-signal=INT,QUIT dpuscope bench -p "$TEST_DEVICE" --size 64K --count 16 \
		--remote "$TEST_REMOTE 'echo \$\$ >$far/pid; exec'" --runs 100000 --json "$@" \
		>out 2>err &
	wait_for 60 has_moved_past $((before + 2 * 16 * 65536))
}

signal_agent() {
	remote sh -c "kill -$1 \$(cat $far/pid)"
}

test_a_file_arrives_whole_whatever_its_name() {
	expect_ok bench --input "$far/$awkward" --output "$awkward" --runs 3 --json --save saved
	cmp "$data" "$awkward"
	expect_eq "$(<saved)" "$stdout" 'the saved JSON'
	iconv -f UTF-8 -t UTF-8 saved >/dev/null
	expect_json '.schema == 1 and .device == env.TEST_DEVICE and .engine == "rdma" and
		.error == null and (.environment | .agent.protocol >= 1 and .kernel != null and
		(.command_line | contains("HOME")))'
	expect_json '.results | length == 1 and (.[0] | .size_bytes == 1000003 and .count == 1 and
		.bytes == 3000009 and .warmup_bytes == 0 and .direction == "to-host" and
		.initiator == "dpu" and .op == "rma" and .depth == 16 and .queues == 1 and
		.verified and .verified_bytes == .bytes and .ci95_bytes_per_s == null)'
}

test_a_file_goes_to_the_dpu() {
	cp "$data" "./-$awkward"
	expect_ok bench --direction to-dpu --input "-$awkward" --output "$far/$awkward.2" \
		--offset 3 --runs 2
	expect_match "$stdout" 'to-dpu: +rma by the dpu.*1000003 +1 .* yes'
	[[ -z ${LAB_ROLE-} ]] || expect_match "$stdout" 'emulated: +yes'
	remote cmp "$far/$awkward" "$far/$awkward.2"
}

test_a_longer_input_gives_its_first_bytes() {
	expect_ok bench --input "$far/$awkward" --output first --size 010K --runs 1
	head -c 10240 "$data" | cmp - first
}

test_the_figures_agree_with_each_other_and_the_device() {
	local before

	before=$(device_field bytes_to_host)
	expect_ok bench --size 1,4097,16K:32K --runs 6 --duration 20ms --json
	expect_json '[.results[].size_bytes] == [1, 4097, 16384, 32768]'
	expect_json '.results[] | .bytes == 6 * .count * .size_bytes and .errors == 0 and
		.bytes == ([.runs[].bytes] | add) and .time_ns == ([.runs[].time_ns] | add) and
		(.bytes_per_s - .bytes * 1e9 / .time_ns | fabs) <= 1 and .verified and
		.warmup_bytes > 0'
	expect_json '.results[] | [.ci95_bytes_per_s[0], .median_bytes_per_s, .ci95_bytes_per_s[1]],
		(.latency_ns | [1, .min, .p50, .p99, .p999, .max]) | . == sort'
	expect_json "[.results[] | .bytes + .warmup_bytes + .latency_pass_bytes] | add ==
		$(device_field bytes_to_host) - $before"
}

test_both_directions_give_two_results() {
	expect_ok bench --size 4K --direction both --op send --queues 2 --count 50 --warmup 1 \
		--runs 2 --no-latency --json
	expect_json '[.results[] | [.direction, .initiator]] ==
		[["to-host", "dpu"], ["to-dpu", "host"]]'
	expect_json '.results[] | .bytes == 409600 and .warmup_bytes == 204800 and
		.latency_pass_bytes == 0 and .queues == 2 and .verified'
}

# retransmissions_are_counted DIRECTION INITIATOR [remote]: only the initiator sends again.
retransmissions_are_counted() {
	lose_large_packets 25 "${@:3}"
	expect_ok bench --size 64K --count 1 --runs 2 --direction "$1" --initiator "$2" --json
	expect_json '(.results[0] | .retransmissions > 0 and .path_mtu_bytes == 4096 and
		(.host_relaxed_ordering | type) == "boolean" and .dpu_relaxed_ordering == false) and
		any(.findings[]; .code == "retransmissions")'
}

test_the_hosts_retransmissions_are_counted() {
	retransmissions_are_counted to-dpu host remote
}

test_the_dpus_retransmissions_are_counted() {
	retransmissions_are_counted to-host dpu
}

test_unchecked_data_is_not_called_verified() {
	expect_ok bench --size 4K --count 4 --runs 1 --no-verify --initiator host --json
	expect_json '.results[0] | .verified == false and .verified_bytes == 0 and .check == null and
		.initiator == "host"'
}

test_a_tag_appends_under_sudo() {
	printf 'bytes,time_usec\n1,2\n' >times_t.csv
	chown "$TEST_USER" times_t.csv
	expect_ok as_user sudo dpuscope bench -p "$TEST_DEVICE" --size 4K --runs 2 --tag t \
		--output copy --remote "sh -c 'id -un >ran-as; exec $TEST_REMOTE \"\$0\"'" --json
	expect_eq "$(<ran-as)" "$TEST_USER" 'who ran the remote command'
	expect_eq "$(stat -c %U copy ./*.csv | uniq)" "$TEST_USER" "the files' owner"
	expect_match "$(<bw_t.csv)" $'^bytes,bw_KiBps(\n4096,[0-9]+\\.[0-9]{3}){2}$'
	expect_json "[.results[0].runs[].time_ns] ==
		[$(sed -n '3,$s/.*,//p' times_t.csv | paste -sd,) | . * 1000 | round]"
}

test_a_missing_input() {
	expect_error 1 "$far/absent: No such file" bench --input "$far/absent" --output copy --json
	expect_json '.results == [] and (.error | test("absent"))'
	expect_error 1 'absent: No such file' bench --direction to-dpu --input absent
	expect_eq "$(ls -A)" '' 'what is left'
}

test_an_input_shorter_than_the_size() {
	local size

	expect_error 1 'on the DPU has 1000003 bytes.*shorter.* 268435456' \
		bench --input "$far/$awkward" --size 256MiB
	for size in 2G=2147483648 4G=4294967296 4294967297=4294967297; do
		expect_error 1 "has 1000003 bytes.*shorter.* ${size#*=}\$" \
			bench --direction to-dpu --input "$data" --size "${size%=*}"
	done
}

test_more_than_memory_is_refused() {
	local kills

	kills=$(grep oom_kill /proc/vmstat)
	expect_error 1 memory dpuscope bench -p "$TEST_DEVICE" --size 15T
	expect_error 1 memory dpuscope recv -p "$TEST_DEVICE" -o copy \
		-s "$(awk '/MemTotal/ { print $2 }' /proc/meminfo)K"
	expect_eq "$(grep oom_kill /proc/vmstat)" "$kills"
}

test_outputs_are_checked_before_the_job() {
	local before

	before=$(total bytes_to_host)
	expect_error 1 'cannot write no/copy' bench --size 4K --output no/copy
	expect_error 1 'cannot write no/json' bench --size 4K --save no/json
	mkdir bw_t.csv
	expect_error 1 'cannot write bw_t.csv' bench --size 4K --tag t
	expect_eq "$(total bytes_to_host)" "$before" 'what has moved'
}

test_a_full_disk_loses_nothing() {
	small_disk disk 16k
	cd disk
	echo old >copy
	expect_error 1 'copy: No space left' bench --size 64K --runs 1 --output copy --json
	expect_json '.results[0].verified and (.error | test("No space"))'
	expect_eq "$(ls -A):$(<copy)" copy:old 'what is left'

	echo bytes,time_usec >times_t.csv
	{ echo bytes,bw_KiBps; seq -f '%g,1' 1000 1580; } >bw_t.csv
	cp ./*.csv ..
	cat /dev/zero >filler || :
	expect_error 1 'bw_t.csv: No space left' bench --size 4K --runs 5 --tag t
	cmp times_t.csv ../times_t.csv
	cmp bw_t.csv ../bw_t.csv
}

test_a_reference_shows_a_flipped_byte() {
	cp "$data" flipped
	dd if="$data" bs=1 skip=777777 count=1 | tr '\0-\377' '\1-\377\0' |
		dd of=flipped bs=1 seek=777777 conv=notrunc
	expect_error 1 'offset 777777' bench --input "$far/$awkward" --expect flipped \
		--output copy --json
	expect_json '.results[0] | .verified == false and .check == "reference-file" and .runs == []'
	[[ ! -e copy ]] || fail "wrong data was stored"
}

test_a_byte_flipped_in_the_buffer_is_found() {
	local pid start byte=0

	need_lab pair
	# Each run writes the window's first slot at its start only, and checks it at its end.
	start_long_bench --window 1M
	pid=$!
	start=$(sed -n 's/-.*dpuscope[0-9]*$//p' "/proc/$pid/maps" | tail -n 1)
	# The data is random, so it may hold either of these two bytes already.
	while kill -0 $pid 2>/dev/null; do
		byte=$((!byte))
		printf %d $byte | dd of="/proc/$pid/mem" bs=1 seek=$((16#$start + 4321)) conv=notrunc || break
	done
	finish $pid
	expect_eq "$status" 1 'the status'
	expect_match "$stderr" 'offset 4321'
	expect_json '.results[0].verified == false'
}

test_a_missing_agent() {
	expect_error 1 'status 127.*agent-path' bench --size 4K --agent-path /no/such/agent
}

test_a_low_memlock_limit() {
	need_lab pair
	expect_error 1 '(64 KiB|65536|64K)' dpuscope bench -p "$TEST_DEVICE" --size 8M --runs 1 \
		--remote "ssh -l $TEST_USER dpu 'echo login noise; ulimit -l 64;'"
	expect_match "$stderr" 'memlock|ulimit -l'
}

test_a_killed_agent_fails_the_job() {
	start_long_bench
	signal_agent KILL
	finish $!
	expect_eq "$status" 1 'the status'
	expect_json '(.error | test("agent")) and .interrupted == false and
		(.results[0] | (.runs | length >= 2) and .verified == false)'
}

test_a_stopped_agent_fails_the_job() {
	start_long_bench
	signal_agent STOP
	defer signal_agent KILL
	SECONDS=0
	finish $!
	note "it failed after $SECONDS s"
	expect_eq "$status" 1 'the status'
	expect_json '.error | test("agent")'
	expect_ok bench --size 4K --count 1 --runs 1
}

test_ctrl_c_keeps_the_runs_that_finished() {
	start_long_bench --tag t --output copy
	kill -INT -- -$!
	finish $!
	expect_eq "$status" 1 'the status'
	expect_json ".interrupted and (.results[0] | .verified and .errors == 0 and
		.complete == false and .bytes == (.runs | length) * 1048576 and
		(.runs | length >= 2 and length == $(wc -l <bw_t.csv) - 1))"
	expect_eq "$(wc -l <times_t.csv)" "$(wc -l <bw_t.csv)" 'the rows of times'
	[[ ! -e copy ]] || fail "an unfinished buffer was stored"
}

# Each of the outputs comes after the signal, and each would wait for ever.
test_ctrl_backslash_ends_it_although_no_output_is_read() {
	mkfifo saved
	full_fifo out
	start_long_bench --save saved
	kill -QUIT -- -$!
	expect_end $!
	expect_eq "$status" 1 'the status'
	expect_match "$(<err)" 'cannot write saved: Interrupted.*interrupted'
	expect_eq "$(device_field state)" idle 'the state'
}

test_an_agent_that_was_never_used_says_nothing() {
	expect_error 2 'window 4 KiB is smaller' dpuscope bench -p "$TEST_DEVICE" --size 8K --window 4K \
		--remote "cd / && FOO=1 $TEST_REMOTE"
	expect_no_match "$stderr" dpuscope-agent
}

# Runs the file "script", and leaves what its terminal showed in "screen".
on_a_terminal() {
	socat -u 'EXEC:sh script,pty,setsid,ctty,stderr' - >screen
	stdout=$(<json)
}

test_progress_is_for_terminals() {
	need_command socat
	printf '%s\n' "dpuscope bench -p $TEST_DEVICE --remote '$TEST_REMOTE' --size 64K \
		--duration 1s --runs 1 --no-latency --json >json" >script
	# The line is drawn every 250 ms, and a stall during calibration can make the run shorter.
	expect_reading '.results[0].time_ns > 3e8' on_a_terminal
	expect_match "$(<screen)" $'\r64 KiB \\(1/1\\), run 1/1: [0-9.]+ [KMG]iB moved.*\r +\r$'
	expect_json '.results[0].verified' json
}

test_only_the_traffic_of_others_is_foreign() {
	local job=(bench --size 16K --duration 0.2s --runs 2 --no-latency --json)

	need_lab pair
	# A load that was held up before a run catches up during it.
	expect_reading '.results[0].load.bytes_per_s <= 60 * 65536' \
		expect_ok "${job[@]}" --load 'to-dpu size=64K depth=2 rate=50'
	expect_json '.results[0] | .foreign_bytes_per_s == 0 or .retransmissions > 0'
	expect_json 'all(.findings[]; .code != "foreign-traffic")'
	# On a busy machine, ssh is too slow to pass the threshold. Plain TCP passes it 50 times over.
	socat -u TCP-LISTEN:7471,reuseaddr - > >(head -c 1 >flowing && cat >/dev/null) &
	remote socat -u /dev/zero TCP:192.0.2.1:7471,retry=60 &
	wait_for 60 test -s flowing
	expect_reading '(.results[0] | .foreign_bytes_per_s > 131072 and .no_foreign == null),
		any(.findings[]; .code == "foreign-traffic")' expect_ok "${job[@]}" --depth 1
}

test_without_remote_it_waits_for_an_agent() {
	dpuscope bench -p "$TEST_DEVICE" --size 4K --count 1 --runs 1 >out 2>err &
	wait_for 60 handover_is_there
	remote dpuscope-agent serve - <descriptor.bin
	finish $!
	expect_eq "$status" 0 'the status'
	expect_match "$stderr" 'dpuscope-agent serve descriptor.bin$'
	expect_eq "$(echo *)" 'err out' 'what is left'
}

need_user
need_bound rdma
need_far_directory
share_data 1000003 "$awkward"
ktap_main
