#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 1500
# Fails each allocation and user copy in turn, through load, bind, buffer, connect,
# run and record. The quick form takes every so many; STRIDE=N sets how many.
# shellcheck disable=SC2119
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/faults.sh"
. "$(dirname "$0")/../lib/inject.sh"

# rxe makes a socket for each QP, and the kernel reports no memory for that as ENFILE.
cause='memory|ENOMEM|ENFILE|EFAULT|[Bb]ad address'
stale='"stale" is not|sync takes'

# attempt N WHERE CMD...: leaves $status, and the most telling words in $why.
attempt() {
	local errors=$debugfs/error start_s=$SECONDS

	if [[ $* == *"$debugfs/$dev/"* ]]; then
		errors=$debugfs/$dev/error
		run put "$debugfs/$dev/buffer/sync" stale
	elif [[ -e $errors ]]; then
		run put $debugfs/unbind stale
	fi
	"$2" "$1" "${@:3}"
	((SECONDS - start_s <= deadline_s)) || fail "failure $1 took $((SECONDS - start_s)) s"
	why=$stdout$stderr
	((status == 0)) || [[ ! -e $errors || $(<"$errors") =~ $stale ]] || why=$(<"$errors")
}

# fail_each QUICK_STRIDE AFTER WHERE CMD...: until CMD has no Nth left, and must succeed.
# WHERE is an in_* function. AFTER follows each attempt, to judge and undo it.
fail_each() {
	local stride=$1 after=$2 n injected=0 refused=0 vague='' start_s=$SECONDS

	! soaking || stride=${long_stride:-1}
	stride=${STRIDE:-$stride}
	for ((n = 1; ; n += stride)); do
		attempt $n "${@:3}"
		was_injected || break
		injected=$((injected + 1))
		if ((status)); then
			refused=$((refused + 1))
			[[ $why =~ $cause ]] || vague+=$'\n'"failure $n: $why"
		fi
		$after
	done
	note "$injected failures up to $n, of which $refused were fatal, in $((SECONDS - start_s)) s"
	figure allocations_failed $injected
	((status == 0)) || fail "with no failure left: $why$vague"
	$after
	((injected)) || fail "nothing was injected"
	[[ -z $vague ]] || fail "these do not name the cause:$vague"
}

# One function at a time can be spared. kmemleak has a reserve, so failing its records
# only doubles the time; but DMA debugging turns itself off for good.
spare_checker() {
	require_our_calls
	if [[ $1 == maps && $engine != rdma ]]; then
		filter_function reject add_dma_entry
	else
		filter_function reject __create_object
	fi
}

after_bind() {
	if ((status)); then
		[[ ! -e $debugfs/$dev && ! -e /dev/${class##*/} ]] || fail "failure $n left the device"
		[[ $engine == rdma || ! -e $pci/devices/$dev/driver ]] || fail "failure $n left the driver"
	else
		expect_eq "$(echo "$debugfs/$dev"/{,buffer/}*)" "$files" "the files after failure $n"
		expect_engine "$engine"
		put $debugfs/unbind "$dev"
	fi
}

bind() {
	use_engine "$engine"
	find_class
	files=$(echo "$debugfs/$dev"/{,buffer/}*)
	put $debugfs/unbind "$dev"
	spare_checker records
	fail_each 29 after_bind in_shell put $debugfs/bind "$dev $engine"
	use_engine "$engine"
}

after_change() {
	if ((status)); then
		expect_engine none
	else
		expect_engine "$engine"
		put $debugfs/bind "$dev none"
	fi
}

change_engine() {
	use_engine none
	spare_checker maps
	if [[ $engine == rdma ]]; then
		fail_each 1 after_change in_program netlink-client bind "bdf=$dev" engine=rdma
	else
		fail_each 41 after_change in_shell put $debugfs/bind "$dev $engine"
	fi
	put $debugfs/bind "$dev $engine"
}

after_unbind() {
	((status)) || put $debugfs/bind "$dev $engine"
	allocate 4K
	put "$debugfs/$dev/enable_observer" 1
}

unbind() {
	use_engine "$engine"
	status=1 after_unbind
	spare_checker records
	fail_each 11 after_unbind in_shell put $debugfs/unbind "$dev"
	allocate 0
}

after_buffer() {
	expect_eq "$(<"$debugfs/$dev/buffer/size")" $((status ? 0 : 20480)) "the size after failure $n"
	allocate 0
}

buffer() {
	use_engine "$engine"
	spare_checker maps
	fail_each 5 after_buffer in_shell put "$debugfs/$dev/buffer/size" 20K
}

# Reading also lists the counters of every source.
reads() {
	local name

	use_engine "$engine"
	allocate 4K
	spare_checker records
	for name in buffer/{info,data} counters values transfer; do
		[[ $name != */data ]] || put "$debugfs/$dev/$name" line
		fail_each 3 : in_shell eval "read -r <$debugfs/$dev/$name"
	done
	fail_each 3 : in_shell put "$debugfs/$dev/buffer/data" line
	allocate 0
}

# The file never shows an earlier run's success.
after_run() {
	[[ $stderr != *"$debugfs"* ]] || return 0
	if ((status)); then
		expect_result status=failed
	else
		expect_result status=ok verified=1
	fi
}

start_serving() {
	use_engine "$engine"
	allocate 64K
	[[ $engine == rdma ]] || return 0
	start_agent
	defer end_agent
	transfer to-host size=1
}

stop_serving() {
	allocate 0
	[[ $engine != rdma ]] || wait_agent
}

job() {
	local line='both size=12K queues=2 completion=irq allow_write=0:24'

	[[ $engine == nvme ]] || line='both size=12K'
	start_serving
	spare_checker maps
	fail_each 19 after_run in_shell put "$debugfs/$dev/transfer" "$line"
	stop_serving
}

after_record() {
	((status == 0)) || expect_eq "$(<"$debugfs/$dev/control")" disabled "control after failure $n"
	put "$debugfs/$dev/control" 0
}

record() {
	use_engine "$engine"
	spare_checker records
	fail_each 13 after_record in_program netlink-client set "bdf=$dev" control=1 slot=maps_both \
		slot=busy_ns slot=clock,1,0
}

in_kthreadd() {
	in_task 2 "$@"
}

threads() {
	start_serving
	spare_checker records
	filter_stack require "${everywhere[@]}"
	fail_each 7 after_run in_kthreadd put "$debugfs/$dev/transfer" 'to-host size=4K'
	fail_each 7 after_record in_kthreadd put "$debugfs/$dev/control" 1
	stop_serving
}

# send_in FUNCTION QUICK_STRIDE: a sender's connections and its job are made in workqueues.
send_in() {
	local cause="$cause|could not set up|resources"

	use_engine rdma
	allocate 4K
	on_dpu "base64 -d <<<$(base64 -w0 "$device_dir/buffer/descriptor") >descriptor.bin"
	on_dpu "base64 -d <<<$(base64 -w0 "$device_dir/buffer/info") >buffer.json; echo data >input"
	spare_checker records
	require_below "$1"
	fail_each "$2" : in_any_task on_dpu 'timeout 40 dpuscope-agent send -f input'
	allocate 0
}

connect() {
	send_in listener_event 17
}

# The rest of its allocations are those of any job.
senders_job() {
	long_stride=7 send_in dpuscope_receive_work 53
}

stop_sampler() {
	put "$debugfs/$dev/control" 0
}

command_line() {
	use_engine "$engine"
	spare_checker maps
	long_stride=9 fail_each 1 : in_program dpuscope bench -p "$dev" --size 4K --runs 1 --count 1
	spare_checker records
	long_stride=9 fail_each 1 stop_sampler in_program dpuscope record -p "$dev" -- true
}

# sweep ENGINE FUNCTION: which leaves it bound, with no buffer.
sweep() {
	local engine=$1

	"$2"
	expect_working "$engine"
}

in_loader() {
	in_task "$loader_pid" "$@"
}

after_load() {
	((status)) || loader unload "$module"
	[[ ! -e /sys/module/${module//-/_} ]] || fail "failure $n left $module"
}

# It moves our code, so it follows the cases that know where that is.
test_load() {
	local module

	unload_all
	start_loader
	spare_checker records
	for module in dpuscope "dpuscope-${engines[0]}"; do
		fail_each 17 after_load in_loader loader load "$module"
		loader load "$module"
	done
	use_engine "${engines[0]}"
	expect_working "${engines[0]}"
}

need_engines
need_module dpuscope "${engines[@]/#/dpuscope-}"
need_injection __create_object add_dma_entry listener_event dpuscope_receive_work
if [[ $LAB_TOPOLOGY == pair ]]; then
	add_cases sweep rdma change_engine buffer connect job
	! soaking || add_cases sweep rdma senders_job reads record unbind bind
else
	# This spares each bind a walk through ACPI's interrupt routing.
	put "$pci/devices/$dev/enable" 1
	defer put "$pci/devices/$dev/enable" 0
	add_cases sweep export bind
	add_cases sweep nvme change_engine buffer job record
	! soaking || add_cases sweep nvme threads unbind command_line
	! soaking || add_cases sweep export buffer reads
fi
ktap_main
