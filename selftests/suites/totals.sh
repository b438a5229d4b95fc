#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An engine's totals through the sampler, the profile, perf and pmu_logger.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/sampler.sh"
. "$(dirname "$0")/../lib/spare.sh"

logger=/sys/kernel/debug/cci_pmu_logger

use_nvme() {
	use_engine nvme
	allocate 4M
}

load_logger() {
	modprobe pmu_logger "$@"
	defer unload_logger
}

unload_logger() {
	[[ ! -d $logger ]] || rmmod pmu_logger
}

# logged COLUMN FILE: the sum of that hexadecimal column.
logged() {
	local value sum=0

	while read -r value; do
		sum=$((sum + 16#$value))
	done < <(sed -n "s/.*$1: \([0-9a-f]*\).*/\1/p" "$2")
	echo $sum
}

test_samples_runs_and_operations_agree() {
	use_nvme
	capture
	setting period_us 1000
	setting counter4 busy_ns
	setting counter5 0x1
	expect_eq "$(setting counter5)" bytes_to_host
	setting control 1
	transfer to-host size=64K count=100
	setting enable_ops 1
	transfer to-host size=4K count=3
	setting control 0
	expect_whole_series
	expect_eq "$(sum_of bytes_to_host) $(sum_of ops_to_host)" "$((6553600 + 12288)) 103"
	expect_eq "$(sum_of busy_ns)" "$(total busy_ns)"
	expect_match "$(grep dpuscope_run: "$trace")" "dev=$dev run=0 direction=to-host \
initiator=host op=rma size_bytes=65536 count=100 bytes=6553600 ops=100 errors=0 time_ns=[1-9]"
	expect_eq "$(grep -c 'dpuscope_op: .* bytes=4096$' "$trace")" 3
	expect_eq "$(grep -c dpuscope_op: "$trace")" 3
}

test_readings_of_a_busy_engine_are_consistent() {
	local job

	use_nvme
	capture
	setting period_us 2000
	setting counter4 busy_ns
	transfer to-host size=1M count=1000000000 &
	job=$!
	setting control 1
	wait_for 60 has_samples 100 'bytes_to_host=[1-9]'
	setting control 0
	dpuscope top -n "$dev" --json -d 0.05 20 >top.json
	as_user dpuscope top -n "$dev" --json -d 0.2 5 >user.json
	kill $job
	run wait $job
	expect_eq "$(awk -F '[ =]' '{ for (i = 1; i < NF; i++) of[$i] = $(i + 1) }
		of["busy_ns"] > of["interval_ns"]' "$trace")" '' 'samples that are over 100% busy'
	expect_ok jq -s 'map(.devices[0])' top.json
	expect_json 'all(.unexplained.bytes_to_host == 0 and .sum.efftime <= 1) and
		any(.sum.bytes_to_host > 0)'
	expect_ok jq -s 'map(.devices[0])' user.json
	expect_json 'all(.processes == []) and any(.unexplained.bytes_to_host > 0)'
}

test_the_profile_has_each_piece_of_a_cut_transfer() {
	local rows self=$BASHPID

	use_nvme
	transfer to-host size=4K count=5
	# QEMU's controller takes 512 KiB in one command.
	transfer to-host size=1025K count=2 queues=2
	expect_eq "$(profile_rows)" 'engine host:rma:to-host 512_1K 2 2048 0
engine host:rma:to-host 1K_4K 5 20480 0
engine host:rma:to-host 256K_1M 4 2097152 0'
	expect_match "$(ask profile)" 'source=engine group=read '
	expect_kept profile nonsense 'takes reset'
	setting profile reset
	expect_eq "$(profile_rows)" ''

	(transfer to-host size=8K count=3)
	rows=$(ask processes)
	expect_match "$rows" "pid=$self uid=0 comm=[^ ]+ bytes_to_host=2119680 ops_to_host=11 busy_ns=[1-9]"
	expect_match "$rows" 'exited=1 bytes_to_host=24576 ops_to_host=3 busy_ns=[0-9]+ p99_ns=[1-9]'
}

test_a_device_that_does_its_own_dma_has_no_totals() {
	use_engine export
	expect_kept counter0 bytes_to_host 'no source'
}

test_perf_stat_counts_across_an_unbind() {
	local pmu

	use_nvme
	pmu=$(basename "$(class_of "$dev")")
	transfer to-host size=4K
	cat >job <<-END
		set -e
		echo to-host size=64K count=10 >$debugfs/$dev/transfer
		echo $dev >$debugfs/unbind
		rmmod dpuscope-nvme dpuscope-export
		if rmmod dpuscope 2>/dev/null; then exit 1; fi
		modprobe -a dpuscope-nvme dpuscope-export
		echo $dev nvme >$debugfs/bind
		echo 4K >$debugfs/$dev/buffer/size
		echo to-host size=4K count=2 >$debugfs/$dev/transfer
		# perf may drop the interval in which its command ends, so wait for a whole one.
		wanted=\$((\$(grep -c ops_to_host counts || :) + 2))
		until [ \$(grep -c ops_to_host counts) -ge \$wanted ]; do sleep 0.1; done
	END
	expect_ok perf stat -a -I 200 -x, -o counts -e "$pmu/bytes_to_host/,$pmu/ops_to_host/" sh job
	expect_eq "$(awk -F, '/bytes_to_host/ { b += $2 } /ops_to_host/ { o += $2 }
		END { print b, o }' counts)" "$((655360 + 8192)) 12"
	expect_kept counter4 "own type=$(<"/sys/bus/event_source/devices/$pmu/type") config=1" \
		"dpuscope's own"
	expect_kept counter4 "own type=$(<"/sys/bus/event_source/devices/$pmu/type") config=7" \
		'perf has no event'
}

test_pmu_logger_serves_its_consumer() {
	local refused

	use_nvme
	load_logger
	expect_eq "$(cd $logger && echo *)" \
		'control counter0 counter1 counter2 counter3 enable_console enable_ftrace period_jiffies values'
	expect_eq "$(cat $logger/{control,period_jiffies,enable_ftrace,enable_console} | xargs)" \
		'disabled 10 Y N'
	put $logger/period_jiffies 3
	put $logger/counter0 0x3
	put $logger/counter1 1
	for refused in period_jiffies=0 counter0=0x63 counter0=zz; do
		run put "$logger/${refused%=*}" "${refused#*=}"
		((status)) || fail "$refused was taken"
	done
	expect_eq "$(cat $logger/{period_jiffies,counter0} | xargs)" '3 0x3'

	put $tracefs/trace ''
	put $tracefs/tracing_on 1
	put $logger/control 1
	transfer to-host size=64K count=100
	expect_match "$(<$logger/values)" '^Cycles: [0-9a-f]{8,}( Counter_[0-3]: [0-9a-f]{8}){4}$'
	put $logger/control 1
	expect_eq "$(<$logger/control)" disabled
	expect_ok trace-cmd extract
	trace-cmd report >text
	expect_match "$(tail -n 1 text)" 'bprint: .*Cycles: [0-9a-f]{8,}( Counter_[0-3]: [0-9a-f]{8}){4}$'
	expect_eq "$(logged Counter_0 text) $(logged Counter_1 text)" '100 6553600'

	put $logger/control 0
	put $debugfs/unbind "$dev"
	expect_eq "$(<$logger/control)" enabled
	rmmod pmu_logger
}

test_pmu_logger_takes_another_pmus_codes() {
	load_logger pmu_type=1
	run put $logger/control 1
	((status)) || fail "it started with no device"
	use_engine none
	run put $logger/counter0 0x63
	((status)) || fail "the software PMU has no event 0x63"
	put $logger/counter2 0x0
	put $tracefs/trace ''
	put $tracefs/tracing_on 1
	put $logger/control 1
	put $logger/control 1
	(($(logged Counter_2 $tracefs/trace) > 0)) || fail "cpu-clock stood still"
	expect_eq "$(logged Counter_0 $tracefs/trace)" 0
}

# A second NIC, with nothing at its far end, is free to lose its driver.
test_a_netdev_that_is_replaced_shows_no_jump() {
	local virtio

	modprobe virtio_net
	spare_add nic virtio-net-pci,romfile=
	spare_plug
	dev=${spare[nic]}
	wait_for 60 compgen -G "$pci/devices/$dev/virtio*/net/*"
	virtio=$(basename "$pci/devices/$dev"/virtio*)
	use_engine none
	capture
	ip link set "$(basename "$pci/devices/$dev/$virtio"/net/*)" up
	setting control 1
	wait_for 30 has_samples 1 'tx_bytes=[1-9]'
	put /sys/bus/virtio/drivers/virtio_net/unbind "$virtio"
	wait_for 30 has_samples 1 'last=0 *$'
	put /sys/bus/virtio/drivers/virtio_net/bind "$virtio"
	setting values >/dev/null
	put "$trace" ''
	wait_for 30 has_samples 2 'tx_bytes='
	expect_eq "$(sum_of tx_bytes)" 0
}

need_lab nvme
need_tracing
need_user
need_command perf trace-cmd netlink-client
need_module dpuscope dpuscope-nvme dpuscope-export
ktap_main
