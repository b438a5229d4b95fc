#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The agent's own promises and errors. Most cases run it beside the module, on
# the device looped to itself, where a case can signal it and limit it.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/cgroup.sh"
. "$(dirname "$0")/../lib/cli.sh"

labels='bytes:|time:|BW:'

# offer SIZE: a buffer that takes jobs, and its descriptor.
offer() {
	allocate "$1"
	defer allocate 0
	cat "$device_dir/buffer/descriptor" >descriptor.bin
	cat "$device_dir/buffer/info" >buffer.json
}

# serve OPTION...: start an agent, by way of $launcher if that is set.
serve() {
	${launcher-} dpuscope-agent serve "$@" descriptor.bin 2>agent.err &
	agent=$!
}

# expect_exit STATUS REGEX: of the agent.
expect_exit() {
	local code=0

	wait "$agent" || code=$?
	expect_match "$(<agent.err)" "$2"
	expect_eq $code "$1" "the agent's status"
}

let_go() {
	allocate 0
	expect_exit 0 "$1"
}

receive() {
	mkfifo newline
	dpuscope recv -p "$TEST_DEVICE" -o received -s "$1" 0<>newline &
	receiver=$!
	wait_for 20 handover_is_there
}

expect_received() {
	echo >newline
	wait "$receiver"
	cmp received "$1"
}

# patch OFFSET BYTES: of descriptor.bin.
patch() {
	printf %b "$2" | dd of=descriptor.bin bs=1 seek="$1" conv=notrunc status=none
}

test_wrong_usage_is_status_2() {
	expect_ok dpuscope-agent send --help
	expect_no_match "$stdout" "$labels"
	expect_error 2 'serve or send' dpuscope-agent
	expect_error 2 'one descriptor' dpuscope-agent serve
	expect_error 2 'needs a file' dpuscope-agent send
	expect_error 2 'needs a value' dpuscope-agent send -f
	expect_error 2 'unknown option --time;' dpuscope-agent send --time:
	expect_error 2 'unknown option --rel; is it --relaxed-ordering' dpuscope-agent serve --rel -
	expect_error 2 'unknown option --in;' dpuscope-agent serve --in --input -
	expect_error 2 'unknown option --out=a;' dpuscope-agent serve - --out=a
	expect_error 1 'absent: No such file' dpuscope-agent send --json --file=absent
	expect_error 2 'not an IPv4 or IPv6' dpuscope-agent serve --addr dpu -
}

test_bad_files_are_named_before_it_announces() {
	: >empty
	expect_error 1 'absent: No such file' dpuscope-agent serve --announce --input absent -
	expect_error 1 'empty is empty' dpuscope-agent serve --announce --input empty -
	expect_error 1 'cannot write absent/out' dpuscope-agent serve --announce --output absent/out -
	expect_eq "$stdout" ""
	expect_error 1 'standard input is empty' dpuscope-agent serve --announce -
	expect_eq "$stdout" "dpuscope-agent: ready input_bytes=-1 engines=rdma,dma connections=many"
	expect_error 1 'No such file' dpuscope-agent send -f 'bytes: time: BW'
	expect_no_match "$stdout$stderr" "$labels"
}

test_damaged_descriptors_are_named() {
	offer 4K
	head -c 40 descriptor.bin >short
	expect_error 1 'short is cut short, at 40 of 56' dpuscope-agent serve short
	expect_error 1 'buffer.json is not a descriptor' dpuscope-agent serve buffer.json
	sed -i 's/: 4096/: 8192/' buffer.json
	expect_error 1 'buffer of 8192 bytes, and the descriptor for one of 4096' \
		dpuscope-agent send -f short
	patch 32 'a wrong token...'
	expect_error 1 'token is wrong' dpuscope-agent serve descriptor.bin
	allocate 0
	expect_error 1 'descriptor is stale' dpuscope-agent serve descriptor.bin
	patch 4 '\007\0\011\0'
	expect_error 1 'host speaks 7 to 9, and this agent 1 to' dpuscope-agent serve descriptor.bin
}

test_device_and_address_must_fit_the_route() {
	offer 4K
	expect_error 1 "which is on $TEST_DEVICE and not on 00:00.0" \
		dpuscope-agent serve -p 00:00.0 descriptor.bin
	expect_error 1 'no PCI function 0000:03:1f.7' dpuscope-agent serve -p 3:1f.7 descriptor.bin
	expect_error 1 'addr is not an address of an RDMA netdev' \
		dpuscope-agent serve --addr 192.0.2.2 descriptor.bin
	expect_error 1 'listens on IPv4' dpuscope-agent serve --addr 2001:db8::1 descriptor.bin
	serve -p rxe0 --addr 192.0.2.1
	transfer to-host size=4K
	let_go '^$'
}

test_sender_prints_three_lines_that_agree() {
	local lines=$'^bytes: 70001\ntime: ([0-9.]+) usec\nBW: ([0-9.]+) KiB/s$'

	random_file input 70001
	receive 1M
	expect_ok "$checkout/tools/agent/run.sh" log "$TEST_DEVICE" input
	expect_match "$stdout$stderr" "$lines"
	expect_eq "$(<log.log)" "$stdout"
	stdout=$(jq -n "70001 / 1024 / ${BASH_REMATCH[1]} * 1e6 / ${BASH_REMATCH[2]} - 1")
	expect_json 'fabs < 1e-6'
	expect_ok dpuscope-agent send --json -f input
	expect_json '.bytes == 70001 and (.bytes / .time_ns * 1e9 - .bytes_per_s | fabs) <= 1'
	run "$checkout/tools/agent/run.sh" log "$TEST_DEVICE" absent
	expect_eq $status 1
	expect_received input
}

test_longer_file_sends_its_start_with_a_warning() {
	random_file 'BW: 1' 5000
	head -c 4097 'BW: 1' >start
	receive 4097
	expect_ok dpuscope-agent send -f 'BW: 1'
	expect_match "$stderr" 'first 4097 of the 5000 bytes'
	expect_no_match "$stderr" "$labels"
	expect_received start
}

test_short_input_fails_only_its_job() {
	random_file input 4096
	offer 8K
	serve --input input
	run transfer to-host size=4097
	expect_eq $status 1
	transfer to-host size=4096
	cmp -n 4096 input "$device_dir/buffer/data"
	let_go 'has 4096 bytes, fewer than the size of 4097'
}

test_full_disk_keeps_the_old_output() {
	small_disk disk 64K
	echo old >disk/output
	offer 128K
	serve --output disk/output
	run transfer to-dpu size=128K
	expect_eq $status 1
	let_go 'No space left'
	expect_eq "$(ls -A disk; cat disk/output)" $'output\nold'
}

# The reader comes later than the host would wait without a pulse.
test_pulse_goes_on_while_a_fifo_waits() {
	random_file input 200000
	mkfifo fifo
	offer 200000
	cat input >"$device_dir/buffer/data"
	serve --output fifo
	{ sleep 7; cmp input fifo; } &
	transfer to-dpu size=200000
	wait $!
	let_go '^$'
}

test_a_signal_ends_the_wait_for_a_fifo() {
	mkfifo fifo
	exec 3<>fifo
	offer 200000
	launcher='env --default-signal' serve --output fifo
	transfer to-dpu size=200000 &
	timeout 30 head -c 1 <&3 >first
	kill -QUIT $agent
	expect_exit 1 'cannot write fifo: Interrupted.*stopped by a signal'
	run wait $!
	expect_eq $status 1
}

test_options_are_reported_with_the_result() {
	local bench=(dpuscope bench -p "$TEST_DEVICE" --size 64 --count 1 --runs 1 --json)

	expect_ok "${bench[@]}" --remote 'sh -c'
	expect_json '.results[0] | .inline_bytes == 64 and .path_flags == []'
	MLX5_SCATTER_TO_CQE=0 expect_ok "${bench[@]}" --remote 'sh -c' \
		--agent-arg --no-inline --agent-arg --relaxed-ordering
	expect_json '.results[0] | .inline_bytes == 0 and (.path_flags | length) == 2'
}

test_memlock_limit_and_need_are_given() {
	local limited='setpriv --bounding-set -ipc_lock prlimit --memlock'

	offer 8M
	launcher=$limited=65536 serve
	expect_exit 1 'limit is 64 KiB and the agent needs 8[0-9]{3} KiB'
	launcher=$limited=65536:1048576 serve
	run transfer to-host size=2M
	expect_eq $status 1
	transfer to-host size=512K
	let_go 'limit is 1024 KiB and the agent needs 2[0-9]{3} KiB'
}

test_more_than_its_cgroup_allows_is_refused() {
	memory_cgroup agent
	put "$cgroup/memory.max" 48M
	offer 64M
	serve
	put "$cgroup/cgroup.procs" $agent
	run transfer to-host size=64M
	expect_eq $status 1
	let_go 'on the DPU, .* needs 6[0-9.]+ MiB of memory, and its cgroup can spare 4[0-9.]+ MiB'
}

test_end_of_input_means_that_the_host_has_gone() {
	offer 4K
	mkfifo lifeline
	dpuscope-agent serve --announce - <lifeline >agent.out 2>agent.err &
	agent=$!
	exec 3>lifeline
	cat descriptor.bin >&3
	transfer to-host size=4K
	exec 3>&-
	expect_exit 1 'lost the host: standard input ended'
	expect_eq "$(<agent.out)" "dpuscope-agent: ready input_bytes=-1 engines=rdma,dma connections=many"
}

test_signal_ends_a_run_and_writes_nothing() {
	local before

	before=$(total bytes_to_dpu)
	offer 4K
	serve --output output
	transfer to-dpu size=4K count=1000000000 &
	wait_for 20 has_moved_past "$before" bytes_to_dpu
	kill -TERM $agent
	expect_exit 1 'stopped by a signal'
	run wait $!
	expect_eq $status 1
	[[ ! -e output ]] || fail "an unchecked output was written"
}

need_lab pair
need_bound rdma
ktap_main
