#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The sampler on a NIC that keeps its driver: settings, and netdev, RDMA and perf counters.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/sampler.sh"

slots() {
	cat "$debugfs/$dev"/counter[0-7] | xargs
}

netdev_bytes() {
	cat "$pci/devices/$dev"/{,*/}net/*/statistics/rx_bytes 2>/dev/null || :
}

load() {
	modprobe dpuscope "$@"
	defer modprobe -r dpuscope
}

load_rdma() {
	modprobe dpuscope-rdma
	defer unload_rdma
}

# modprobe -r would take dpuscope along.
unload_rdma() {
	[[ ! -d /sys/module/dpuscope_rdma ]] || rmmod dpuscope-rdma
}

test_echo_and_trace_cmd_are_enough() {
	local before_start after_start before_stop sum

	load "bdf=$dev"
	expect_eq "$(slots)" 'rx_bytes tx_bytes rx_packets tx_packets none none none none'
	setting period_us 20000
	setting counter4 rx_dropped
	before_start=$(netdev_bytes)
	setting control 1
	after_start=$(netdev_bytes)
	expect_eq "$(setting control)" enabled

	hide_kernel_symbols
	expect_ok trace-cmd record -e dpuscope sh -c "$TEST_REMOTE head -c 300000 /dev/zero >/dev/null"
	defer trace-cmd reset
	before_stop=$(netdev_bytes)
	setting control 0
	trace-cmd report >text
	expect_match "$(tail -n 1 text)" "dpuscope_sample: +dev=$dev seq=[1-9][0-9]* \
interval_ns=[0-9]+ cycles=[1-9][0-9]* cycles_hz=[1-9][0-9]* first=0 last=0 \
rx_bytes=[0-9]+ tx_bytes=[0-9]+ rx_packets=[0-9]+ tx_packets=[0-9]+ rx_dropped=[0-9]+$"
	sum=$(sum_of rx_bytes text)
	((before_stop - after_start > 300000)) || fail "the netdev saw too little"
	((sum > 0 && sum <= $(netdev_bytes) - before_start)) || fail "the trace has $sum bytes"
}

test_deltas_add_up_to_the_netdev_totals() {
	local before_start after_start before_stop sum

	load "bdf=$dev"
	capture
	setting period_us 5000
	before_start=$(netdev_bytes)
	setting control start
	after_start=$(netdev_bytes)
	remote head -c 300000 /dev/zero >/dev/null
	setting values >/dev/null
	setting period_us 7000
	wait_for 30 has_samples 5
	before_stop=$(netdev_bytes)
	setting control stop
	sum=$(sum_of rx_bytes)
	# These two are equal, unless a stray packet came just then.
	((sum >= before_stop - after_start && sum <= $(netdev_bytes) - before_start)) ||
		fail "the samples have $sum bytes, and the netdev $((before_stop - after_start))"
	expect_whole_series
}

test_a_stop_logs_the_partial_interval_once() {
	load "bdf=$dev"
	capture
	setting period_us 60000000
	setting enable_console 1
	setting control 1
	setting control 1
	expect_match "$(setting values)" '^seq=0 interval_ns=[1-9][0-9]* cycles=[1-9][0-9]* rx_bytes='
	setting control 0
	setting control 0
	expect_eq "$(grep -c 'seq=0 .* first=1 last=1 ' "$trace")" 1
	expect_match "$(dmesg | tail -n 5)" "dpuscope: dev=$dev seq=0 .* last=1 rx_bytes="

	setting enable_ftrace 0
	setting control 1
	setting control 0
	expect_eq "$(grep -c dpuscope_sample "$trace")" 1
}

test_the_period_has_two_views_in_two_places() {
	local class tick_us

	load "bdf=$dev"
	find_class
	expect_eq "$(setting period_jiffies)" 10
	tick_us=$(($(setting period_us) / 10))
	put "$class/period_jiffies" 7
	expect_eq "$(setting period_jiffies)" 7
	put "$class/period_us" $((tick_us * 20))
	expect_eq "$(setting period_jiffies) $(<"$class/period_jiffies")" '20 20'
	setting period_us 100
	expect_eq "$(<"$class/period_us")" 100
	put "$class/counter7" tx_errors
	expect_eq "$(setting counter7)" tx_errors
	run put "$class/period_us" 0
	((status)) || fail "sysfs took a period of 0"
}

test_bad_settings_change_nothing() {
	local text

	load "bdf=$dev"
	for text in 0 99 60000001; do
		expect_kept period_us "$text" "period of $text us is out of range"
	done
	for text in '' -1 1ms 99999999999999999999; do
		expect_kept period_us "$text" period_us
	done
	expect_kept period_jiffies 0 period_jiffies
	expect_kept period_jiffies 4294967306 period_jiffies
	expect_kept control 10 'takes 1, start, 0 or stop'
	expect_kept enable_ftrace nonsense 'takes 1 or 0'
	expect_kept counter0 warp 'unknown counter "warp"'
	expect_kept counter0 0x63 'unknown counter "0x63"'
	expect_kept counter0 bytes_to_host 'no source.*needs an engine'
	expect_kept counter0 'rx_bytes tx_bytes' 'give one counter'
	expect_kept counter0 "$(printf '%064d' 0)" 'longer than 63'
	expect_kept counter4 'x type=4000000 config=1' 'perf has no event of type 4000000'
	expect_kept counter4 'x type=1 cpus=4000' 'not a list of online CPUs'
	expect_kept counter4 'x config=1' 'needs type=N'
	expect_kept counter4 'cycles type=1' 'reserved'
	expect_kept counter4 'a,b type=1' 'no label'
	expect_kept counter4 'rx_bytes type=1' 'two counters would be called rx_bytes'

	setting counter4 'clock type=1'
	expect_kept period_us 100 'counter clock needs a period of at least 1000 us'
	setting control 1
	expect_kept period_us 100 'at least 1000 us'
	expect_kept counter0 tx_bytes 'is being sampled'
	setting control 0

	for text in 0 1 2 3 4; do
		setting counter$text none
	done
	expect_kept control 1 'no counter to sample'
	setting counter0 default
	expect_match "$(slots)" '^rx_bytes tx_bytes'
}

test_netlink_takes_all_of_a_change_or_none() {
	local before nine=(slot=rx_{bytes,packets,errors,dropped} slot=tx_{bytes,packets,errors,dropped})

	load "bdf=$dev"
	nine+=(slot=maps_both)
	before=$(ask get)
	expect_error 1 'at most 8' ask set period_us=5000 "${nine[@]}"
	expect_error 1 'unknown counter "warp"' ask set period_us=5000 control=1 slot=rx_bytes slot=warp
	expect_error 1 'out of range' ask set period_us=0 enable_observer=1 slot=rx_bytes
	expect_error 1 'no counter to sample' ask set period_us=5000 enable_observer=1 control=1 slot=
	expect_error 1 CAP_SYS_ADMIN as_user netlink-client set "bdf=$dev" control=1
	expect_error 1 'No such device' netlink-client counters bdf=ffff:ff:1f.7
	expect_eq "$(as_user netlink-client get "bdf=$dev")" "$before"
	expect_match "$(setting observer)" on=0

	expect_ok ask set period_us=5000 control=1 slot=tx_bytes slot= slot=faults,1,2
	expect_eq "$(slots)" 'tx_bytes none faults type=1 config=0x2 none none none none none'
	expect_ok ask set control=0 default_slots=1
	expect_match "$stdout" 'default_slots=1 slot=rx_bytes .*control=0'
	expect_match "$(ask counters)" 'name=rx_bytes source=netdev total=[0-9]'
}

test_a_perf_event_counts_on_each_cpu() {
	local one all

	load "bdf=$dev"
	capture
	setting counter0 'one type=1 config=0 cpus=0'
	setting counter1 'all type=1 config=0'
	setting counter2 'faults type=1 config=2'
	setting control 1
	wait_for 30 has_samples 20
	setting control 0
	one=$(sum_of one) all=$(sum_of all)
	# cpu-clock gains a nanosecond for each that passes.
	expect_eq $(((2 * one / $(sum_of interval_ns) + 1) / 2)) 1 'one CPU'
	expect_eq $(((2 * all / one + 1) / 2)) "$(nproc --all)" 'all CPUs'
	(($(sum_of faults) > 0)) || fail "no page fault was counted"
}

test_rdma_counters_come_and_go_with_their_module() {
	load "bdf=$dev"
	load_rdma
	grep -q '^rcvd_pkts ' "$debugfs/$dev/counters" || skip "needs rxe"
	expect_match "$(slots)" '^[a-z_]+ [a-z_]+ rcvd_pkts sent_pkts '
	capture
	setting control 1
	bench --size 64K --runs 1 --count 8 >/dev/null
	wait_for 30 has_samples 1 'rcvd_pkts=[1-9]'
	unload_rdma
	setting control 0
	expect_match "$(tail -n 1 "$trace")" 'last=1 rx_bytes=[0-9]+ tx_bytes=[0-9]+$'
	expect_whole_series
}

test_a_run_by_the_dpu_shows_while_it_lasts() {
	local job

	load
	load_rdma
	use_engine rdma
	expect_match "$(slots)" '^bytes_to_host bytes_to_dpu ops_to_host ops_to_dpu '
	capture
	setting control 1
	allocate 64K
	# shellcheck disable=SC2086
	$TEST_REMOTE dpuscope-agent serve - <"$debugfs/$dev/buffer/descriptor" &
	transfer to-host size=64K count=10
	expect_eq "$(profile_rows)" 'engine dpu:rma:to-host 4K_64K 10 655360 0'

	transfer to-host size=64K count=1000000000 &
	job=$!
	wait_for 60 has_samples 5 'bytes_to_host=[1-9]'
	expect_eq "$(grep -c dpuscope_run: "$trace")" 1 'runs that have ended'
	expect_match "$(ask processes)" "pid=$job .*bytes_to_host=[1-9]"
	kill $job
	run wait $job
	setting control 0
	expect_eq "$(sum_of bytes_to_host)" "$(total bytes_to_host)"
}

test_starting_and_stopping_races_with_unbind_and_unload() {
	local i toggler

	load "bdf=$dev"
	capture
	setting period_us 1000
	setting counter4 'clock type=1'
	for ((i = 0; i < 30; i++)); do
		setting control 1
		setting control 0
	done
	expect_eq "$(grep -c last=1 "$trace")" 30
	put "$trace" ''

	while setting control 1 && setting control 0; do :; done 2>/dev/null &
	toggler=$!
	wait_for 30 has_samples 3 last=1
	put $debugfs/unbind "$dev"
	wait $toggler
	expect_eq "$(grep -c first=1 "$trace")" "$(grep -c last=1 "$trace")" 'starts and stops'

	put $debugfs/bind "$dev"
	setting counter4 maps_both
	setting period_us 100
	setting control 1
	rmmod dpuscope
}

# It resets the whole machine's tracing.
need_lab pair
need_tracing
need_remote
need_user
need_command trace-cmd netlink-client
[[ ! -d /sys/module/dpuscope ]] || skip "needs to load the module itself"
ktap_main
