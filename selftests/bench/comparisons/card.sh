#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Our loops against perftest and against a model device, on the simulated card.
# lab: machine
# timeout: 900
. "$(dirname "$0")/../lib/bench.sh"
# shellcheck source=selftests/lib/loops.sh
. "$checkout/selftests/lib/loops.sh"
# shellcheck source=selftests/lib/perftest.sh
. "$checkout/selftests/lib/perftest.sh"

latency_ns=2000 bytes_per_s=25000000000 ops_per_s=50000000
model=latency=${latency_ns}ns,rate=$bytes_per_s,ops=$ops_per_s
# The operations in a reading, on a card with no limits and on the model.
declare -A count=([free]=4194304 [model]=524288)
declare -A options=([free]='data=0,counts=1' [model]="data=0,counts=1,$model")
declare -A direction=([write]=0 [read]=1)
counted_ops=25600
# A reading is short, and the differences are of a few percent.
BENCH_PAIRS=$((3 * ${BENCH_PAIRS:-5}))
# A core's speed can change twofold within seconds. So the programs of a round share one core,
# at the same time, and the card leaves out the stretches in which one was not running.
export CLIENT_PREFIX
CLIENT_PREFIX="taskset -c $(taskset -cp $$ | grep -o '[0-9]*$')"

# our_loop OPTS LOOP write|read SIZE DEPTH COUNT [NAME=NUMBER]...: LOOP is the agent's
# rdma or dma, or the kernel's.
our_loop() {
	local prefix run=("size_bytes=$4" "depth=$5" "count=$6" "${@:7}")

	read -ra prefix <<<"${CLIENT_PREFIX-}"
	if [[ $2 == kernel ]]; then
		CARD_OPTS=$1 "${prefix[@]}" card-kernel "direction=$((1 - direction[$3]))" "${run[@]}"
	else
		"$checkout/selftests/card/run" --card-opts "$1" -- "${prefix[@]}" card-agent "$2" \
			"direction=${direction[$3]}" "${run[@]}"
	fi
}

# metered COMMAND...: the card's figure, in millions of operations a second.
metered() {
	"$@" >output 2>errors || { cat output errors >&2; return 1; }
	grep '^{' errors | tee counts.json | jq '.requests_per_s / 1e6'
}

# our_rate free|model LOOP write|read SIZE DEPTH [NAME=NUMBER]...
our_rate() {
	metered our_loop "${options[$1]}" "${@:2:4}" "${count[$1]}" "${@:6}"
}

# perftest_rate free|model write|read SIZE DEPTH OPTION...
perftest_rate() {
	metered card_pair "${options[$1]}" "ib_$2_bw" -F -N -s "$3" -t "$4" -n "${count[$1]}" "${@:5}"
}

# fastest N free|model write|read SIZE DEPTH: the N fastest of the options on stdin's lines.
fastest() {
	local tried

	while read -r tried; do
		echo "$(bench_reading "perftest_rate ${*:2} $tried" </dev/null) $tried"
	done | sort -gr | cut -d' ' -f2- | awk -v n="$1" '!seen[$0]++ && n-- > 0'
}

# best_perftest free|model write|read SIZE DEPTH 'LIST:MODERATION...': its fastest options,
# from a trial apart from the pairs. The three best of the first round get two more readings.
best_perftest() {
	local batch inline inlines=('')

	[[ $2 == read ]] || (($3 > 256)) || inlines=(' -I 0' " -I $3")
	for batch in $5; do
		for inline in "${inlines[@]}"; do
			printf '%s\n' "-l ${batch%:*} -Q ${batch#*:}$inline"{,' --use_old_post_send'}
		done
	done | fastest 3 "${@:1:4}" | sed p | fastest 1 "${@:1:4}"
}

# show_batching WHO COMMAND
show_batching() {
	bench_reading "$2" >/dev/null
	jq -r --arg who "$1" 'def per(n): .requests / n * 10 | round / 10;
		"    \($who): \(per(.doorbells)) operations a doorbell, \(per(.completions)) a completion"
		' counts.json
}

# against_perftest LABEL free|model write|read SIZE DEPTH 'LIST:MODERATION...' LOOP...
against_perftest() {
	local loop best='' label

	for loop in "${@:7}"; do
		label="$loop $1"
		bench_chosen "$label" || continue
		best=${best:-$(best_perftest "${@:2:5}")}
		compare "$label" Mop/s at-least 1 "our_rate $2 $loop ${*:3:3}" \
			"perftest_rate ${*:2:4} $best" at_once
		show_batching "$loop" "our_rate $2 $loop ${*:3:3}"
	done
	[[ ! $best ]] || show_batching "perftest $best" "perftest_rate ${*:2:4} $best"
}

# our_instructions OPS LOOP write|read SIZE DEPTH: those in our program, but for its libraries
# and for the stand-in for the kernel's driver.
our_instructions() {
	CLIENT_PREFIX='valgrind -q --tool=callgrind --compress-strings=no --callgrind-out-file=calls' \
		our_loop data=0 "${@:2}" "$1" >/dev/null
	# The line after "calls=" has the cost of the function that is called.
	awk '/^ob=/ { ours = /\/card-(agent|kernel)$/ } /^fn=/ { driver = /^fn=ib_(post|poll)_/ }
		/^calls=/ { getline; next }
		ours && !driver && /^[0-9+*-]/ { sum += $2 } END { print sum }' calls
}

# instructions LOOP write|read SIZE DEPTH. Two lengths of run take the start-up out.
instructions() {
	jq -n "($(our_instructions $((2 * counted_ops)) "$@") -
		$(our_instructions $counted_ops "$@")) / $counted_ops"
}

# true_rate SIZE DEPTH: the model's operations a second, if each were posted the moment it could be.
true_rate() {
	jq -n "([1 / $ops_per_s, $1 / $bytes_per_s] | max) as \$service
		| [1 / \$service, $2 / (\$service + $latency_ns / 1e9)] | min"
}

# share LOOP write|read SIZE DEPTH: the median reading, as a percentage of the model's rate.
share() {
	local reading

	for ((reading = 0; reading < BENCH_PAIRS; reading++)); do
		our_rate model "$@"
	done | jq -s "sort | .[length / 2 | floor] * 1e8 / $(true_rate "$3" "$4")"
}

# The model has no service time here, so that its latency is the true one.
our_latency_error() {
	our_loop "data=0,latency=${latency_ns}ns" "$1" read 64 1 20000 timed=1 |
		jq "(.median_ns / $latency_ns - 1) * 100 | fabs"
}

# perftest has no figure if other work spoils its measure of the CPU's frequency.
perftest_latency_error() {
	local median_us

	for _ in 1 2 3; do
		median_us=$(card_pair "data=0,latency=${latency_ns}ns" ib_read_lat -F -s 64 -n 20000 |
			awk '/#bytes/ { getline; print $5 }')
		[[ $median_us != [1-9]* ]] || break
	done
	jq -n "($median_us * 1000 / $latency_ns - 1) * 100 | fabs"
}

need_command ib_write_bw ib_read_bw ib_read_lat valgrind
need_loops
echo "These figures are of software on the simulated card, and none is a real card's."

for verb in write read; do
	against_perftest "${verb}s 64 B, depth 16: rate" free $verb 64 16 '16:16 8:8' rdma
	against_perftest "${verb}s 64 B, depth 128: rate" free $verb 64 128 '128:128 64:64 32:32' rdma
done

for loop in rdma dma; do
	for verb in write read; do
		limit "$loop ${verb}s 64 B, depth 128: own" instr at-most 20 \
			"instructions $loop $verb 64 128"
	done
done
for depth in 16 128; do
	limit "kernel writes 64 B, depth $depth: own" instr at-most 80 \
		"instructions kernel write 64 $depth"
done

for loop in rdma dma kernel; do
	limit "$loop writes 4 KiB, depth 16: share" % at-least 97 "share $loop write 4096 16"
	limit "$loop writes 1 KiB, depth 128: share" % at-least 97 "share $loop write 1024 128"
done
# On a slow core the card's own work lowers every program's share, and this line shows it.
against_perftest "writes 4 KiB, depth 16: model" model write 4096 16 '1:1 1:2 2:2 4:4' rdma
echo "At 64 B and depth 16, the model's true rate is $(jq -n "$(true_rate 64 16) / 1e4 | round / 100") Mop/s."
against_perftest "writes 64 B, depth 16: model" model write 64 16 '1:1 1:2 2:1 2:2 4:4' \
	rdma dma kernel

for loop in rdma dma kernel; do
	compare "$loop reads 64 B: latency's error" % at-most 1 "our_latency_error $loop" \
		perftest_latency_error
done
