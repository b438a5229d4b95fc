#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 600
# Files and mappings that are in use while a device or a module goes.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/faults.sh"

# load_with ENGINE
load_with() {
	start_loader
	loader load dpuscope
	loader load "dpuscope-$1"
	use_engine "$1"
	find_class
}

# race ENGINE SECONDS. The override lets the driver's own bind file take the function.
race() {
	local places=("$debugfs" "$class" "/sys/bus/event_source/devices/${class##*/}"
		/sys/module/dpuscope/parameters)

	if [[ $1 != rdma ]]; then
		places+=("$pci/drivers/dpuscope-$1")
		put "$pci/devices/$dev/driver_override" "dpuscope-$1"
		defer put "$pci/devices/$dev/driver_override" ''
	fi
	# Samples on a serial console would take all the time that there is.
	defer put /proc/sys/kernel/printk "$(</proc/sys/kernel/printk)"
	put /proc/sys/kernel/printk 6
	race-files "$dev" "$1" "$2" "${places[@]}" >out 2>err &
	racer=$!
	wait_for 60 test -s out -o -s err
}

# expect_race_ends ENGINE
expect_race_ends() {
	wait "$racer" || fail "$(<err)"
	note "$(<out)"
	expect_match "$(<out)" 'operations=([0-9]+) writes_taken=[1-9][0-9]* requests_taken=[1-9]'
	figure racing_operations "${BASH_REMATCH[1]}"
	unbind_if_bound "$dev"
	use_engine "$1"
	expect_working "$1"
}

writers_race() {
	local seconds=4

	! soaking || seconds=25
	load_with "$1"
	race "$1" $seconds
	expect_race_ends "$1"
}

# A write to the bind file may load the module too, so the loader can be refused.
writers_race_with_rmmod() {
	local unloads=0

	load_with "$1"
	race "$1" 15
	until has_ended "$racer"; do
		! loader unload "dpuscope-$1" || unloads=$((unloads + 1))
		loader load "dpuscope-$1" || :
		sleep 2
	done
	((unloads)) || fail "the module was never unloaded"
	expect_race_ends "$1"
}

open_files_outlive_unbind() {
	local file fd readers=() writers=()

	load_with "$1"
	allocate 4K
	find "$debugfs/$dev" "$class/" -name power -prune -o -type f -printf '%m%p\n' >files
	while read -r file; do
		if [[ $file == [46]* ]]; then
			exec {fd}<"${file:3}"
			readers+=("$fd")
		fi
		if [[ $file == [26]* ]]; then
			exec {fd}>"${file:3}"
			writers+=("$fd")
		fi
	done <files
	((${#readers[@]} && ${#writers[@]})) || fail "found no files"
	put $debugfs/unbind "$dev"
	loader unload "dpuscope-$1"
	expect_error 1 'temporarily unavailable' loader unload dpuscope

	# The old files must not reach the new device.
	loader load "dpuscope-$1"
	use_engine "$1"
	for fd in "${readers[@]}"; do
		expect_error 1 'No such device|Input/output error' read -r -u "$fd"
		exec {fd}<&-
	done
	for fd in "${writers[@]}"; do
		expect_error 1 'No such device|Input/output error' eval "echo 1 >&$fd"
		exec {fd}>&-
	done
	expect_working "$1"
}

a_mapping_outlives_unbind_and_the_engine() {
	load_with "$1"
	expect_ok chardev-client "/dev/${class##*/}" alloc=3000001 map zero-then-mark \
		"sh=echo $dev >$debugfs/unbind && rmmod dpuscope-$1 && ! rmmod dpuscope" \
		still-marked run map
	expect_match "$stdout" $'sh ok \nstill-marked ok \nrun ENODEV .*was unbound\nmap ENODEV'
	loader load "dpuscope-$1"
	use_engine "$1"
	expect_working "$1"
}

# The kernel frees a module whose load fails, whoever has its files open.
test_a_failed_load_has_no_file_to_open() {
	start_loader
	until [[ -e $debugfs/error || -e /dev/dpuscope0 ]]; do :; done &
	expect_error 1 'No such device' loader load dpuscope "bdf=$dev,ff:1f.7"
	expect_error 1 'Invalid argument' loader load dpuscope "bdf=$dev,$dev"
	! has_ended $! || fail "there was a file"
}

need_engines
for engine in "${engines[@]}"; do
	soaking || [[ $engine != export ]] || continue
	ktap_add "$engine,writers_race" writers_race "$engine"
	for name in open_files_outlive_unbind a_mapping_outlives_unbind_and_the_engine; do
		ktap_add "$engine,$name" "$name" "$engine"
	done
	! soaking || ktap_add "$engine,writers_race_with_rmmod" writers_race_with_rmmod "$engine"
done
ktap_main
