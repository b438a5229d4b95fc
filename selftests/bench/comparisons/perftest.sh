#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab: --topology pair
# timeout: 900
# shellcheck source=selftests/bench/lib/rdma.sh
. "$(dirname "$0")/../lib/rdma.sh"

depth=16
# Not perftest's own port, on which another user's server may be waiting.
port=$((20000 + RANDOM % 10000))
declare -A sizes=([64]='64 B' [4096]='4 KiB' [1048576]='1 MiB')
declare -A other=([host]=dpu [dpu]=host) address device counts

# on host|dpu CMD...
on() {
	if [[ $1 == host ]]; then "${@:2}"; else remote "${@:2}"; fi
}

# The RDMA devices are those that dpuscope itself uses.
find_ends() {
	local netdev ends

	netdev=$(find "/sys/bus/pci/devices/$TEST_DEVICE/" -maxdepth 3 -regex '.*/net/[^/]*' \
		-printf %f -quit)
	rdma_bench .bytes --size 64 --count 1 --runs 1 >/dev/null &&
		ends=$(jq -r '"\(.via) \(.environment.agent.device) \(.emulated)"' result.json) &&
		read -r 'device[host]' 'device[dpu]' emulated <<<"$ends" &&
		address[host]=$(ip -j -4 address show dev "$netdev" | jq -er '.[0].addr_info[0].local') &&
		address[dpu]=$(remote ip -j route get "${address[host]}" | jq -er '.[0].prefsrc')
}

# Runs its arguments until they end, or stdin does. The DPU gets no signal when we are interrupted.
# shellcheck disable=SC2016
tethered='exec 3<&0; "$@" & job=$!; { read -r _ <&3; kill $job; } >/dev/null 2>&1 &
	wait $job; status=$?; kill $! 2>/dev/null; exit $status'

# perftest INITIATOR COLUMN PROGRAM OPTION...: print a column of the client's result.
# The client is the initiator.
perftest() {
	local target=${other[$1]} server line=
	local command=(sh -c "${tethered//$'\n'/}" sh timeout 120 stdbuf -oL "${@:3}" -F -p "$port")

	exec {server}< <(on "$target" "${command[@]}" -d "${device[$target]}" <tether 2>&1)
	until [[ $line == *"Waiting for client"* ]]; do
		read -r -u $server line || fail "the server of $3 did not start on the $target"
	done
	if ! on "$1" "${command[@]}" -d "${device[$1]}" "${address[$target]}" <tether \
		>client.log 2>&1; then
		cat client.log >&2
		return 1
	fi
	cat <&$server >/dev/null
	awk -v column="$2" '/#bytes/ { getline; print $column }' client.log
}

# perftest_rate write|read INITIATOR SIZE CHAIN
perftest_rate() {
	local options=(-s "$3" -t "$depth" -n "${counts[$3]}" --noPeak) mpps

	options+=(--post_list="$4" --cq-mod="$4")
	[[ $1 == read ]] || (($3 > 64)) || options+=(--inline_size=64)
	# The message rate has six decimals and the bandwidth two, so take the finer.
	if (($3 > 4096)); then
		perftest "$2" 4 "ib_$1_bw" "${options[@]}"
	else
		mpps=$(perftest "$2" 5 "ib_$1_bw" "${options[@]}")
		awk -v mpps="$mpps" -v size="$3" 'BEGIN { print mpps * 1e6 * size / 2 ^ 20 }'
	fi
}

# best_chain write|read INITIATOR SIZE: perftest's fastest, in a trial apart from the pairs.
best_chain() {
	local chain

	if (($3 > 4096)); then
		echo 1
		return
	fi
	for chain in 4 8 16; do
		echo "$(bench_reading "perftest_rate $* $chain") $chain"
	done | sort -g | awk 'END { print $NF }'
}

# direction write|read INITIATOR
direction() {
	if [[ $1 == write ]]; then echo "to-${other[$2]}"; else echo "to-$2"; fi
}

our_rate() {
	rdma_bench '.bytes_per_s / 1048576' --direction "$(direction "$1" "$2")" --initiator "$2" \
		--size "$3" --depth $depth --count "${counts[$3]}" --runs 1 --no-latency
}

our_latency() {
	rdma_bench '.latency_ns.p50 / 1000' --direction "to-$1" --initiator "$1" \
		--size 64 --depth 1 --count "${counts[latency]}" --runs 1
}

compare_rates() {
	local label="$2 $1s ${sizes[$3]}: ib_$1_bw"

	bench_chosen "$label" || return 0
	compare "$label" MiB/s "$rate_goal" 1 "our_rate $*" "perftest_rate $* $(best_chain "$@")"
}

need_command ib_write_bw ib_read_bw ib_read_lat ip
need_bound rdma
rdma_share_login
remote sh -c 'command -v ib_write_bw' >/dev/null || skip "needs perftest on the DPU"
find_ends || fail "perftest needs an IPv4 address on the netdev of $TEST_DEVICE"
# Each end opens this anew: ssh makes its stdin non-blocking, for all who share that.
mkfifo tether
exec 9<>tether

# Transfers in a reading: about half a second's, when emulated and on a 100 Gb/s card.
# SoftRoCE's own cost hides that of both programs, so there the ratios have no target.
if [[ $emulated == true ]]; then
	rate_goal=none latency_goal=none
	counts=([64]=2048 [4096]=1024 [1048576]=16 [latency]=500)
else
	rate_goal=at-least latency_goal=at-most
	counts=([64]=4194304 [4096]=1048576 [1048576]=8192 [latency]=100000)
fi

for initiator in dpu host; do
	for verb in write read; do
		for size in 64 4096 1048576; do
			compare_rates $verb $initiator $size
		done
	done
	compare "$initiator reads 64 B: ib_read_lat" us "$latency_goal" 1 \
		"our_latency $initiator" "perftest $initiator 5 ib_read_lat -s 64 -n ${counts[latency]}"
done
