#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab: --topology pair
# timeout: 7200
# shellcheck source=selftests/bench/lib/rdma.sh
. "$(dirname "$0")/../lib/rdma.sh"

runs=100
loop_runs=${BENCH_LOOP_RUNS:-$runs}

# seconds_for SCALE CMD...
seconds_for() {
	local start=$EPOCHREALTIME

	"${@:2}" >/dev/null
	awk "BEGIN { print ($EPOCHREALTIME - $start) * $1 }"
}

bench_runs() {
	rdma_bench .bytes --size 4K --runs $runs --input "$dpu_dir/input" --output output --tag loop
}

# One turn of the DOCA-style loop: a receiver, one scp for both files, and one ssh.
loop_turn() {
	local receiver hold

	rm -f descriptor.bin buffer.json
	dpuscope recv -p "$TEST_DEVICE" -o output -s 4K <fifo 2>recv.log &
	receiver=$!
	exec {hold}>fifo
	until [[ -s descriptor.bin && -s buffer.json ]]; do
		kill -0 $receiver || fail "$(<recv.log)"
		sleep 0.01
	done
	scp -q descriptor.bin buffer.json "$dpu:$dpu_dir"
	# shellcheck disable=SC2029
	ssh "$dpu" "cd $dpu_dir && dpuscope-agent send -f input"
	echo >&$hold
	exec {hold}>&-
	wait $receiver
}

loop() {
	local i

	for ((i = 0; i < loop_runs; i++)); do
		loop_turn
	done
}

[[ $loop_runs =~ ^[1-9][0-9]*$ ]] || fail "BENCH_LOOP_RUNS is a positive number, not '$loop_runs'"
[[ $TEST_REMOTE =~ ^ssh\ ([^ ]+)$ ]] || skip "scp needs TEST_REMOTE to be 'ssh NAME'"
dpu=${BASH_REMATCH[1]}
need_bound rdma
dpu_dir=$(remote mktemp -d) || exit
defer remote rm -rf "$dpu_dir"
remote sh -c "head -c 4096 /dev/urandom >$dpu_dir/input" || exit
mkfifo fifo

label="$runs runs of 4 KiB: scp and ssh"
((loop_runs == runs)) || label+=" (scaled from $loop_runs)"
compare "$label" s at-most 0.05 "seconds_for 1 bench_runs" "seconds_for $runs/$loop_runs loop"
