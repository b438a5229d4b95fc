#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Commands that load, bind and put back at the same time, or are killed while they do.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/engine.sh"

short=(dpuscope bench -p "$dev" --force --size 4K --runs 1 --count 1)
endless=(dpuscope bench -p "$dev" --force --size 4K --count 1000000000)
host_bridge=0000:00:00.0

begin() {
	to_linux
	defer modprobe -rq dpuscope-nvme dpuscope
}

expect_all_put_back() {
	expect_eq "$(driver_of "$dev")" nvme 'the driver'
	expect_eq "$(grep -c ^dpuscope /proc/modules)" 0 'the number of loaded modules'
}

is_moving() {
	[[ -d $debugfs/$dev ]] && has_moved_past 0
}

# at_most_running N
at_most_running() {
	jobs -pr >running
	(($(wc -l <running) <= $1))
}

# start_watcher DEV: sets $watcher.
start_watcher() {
	dpuscope record -p "$1" 2>watcher.err &
	watcher=$!
	wait_for 60 grep -q 'Ctrl-C stops' watcher.err
}

end() {
	kill "$1"
	run wait "$1"
}

test_one_command_works_and_the_rest_are_told_who() {
	local n winner told=0

	begin
	for n in 1 2 3 4; do
		"${endless[@]}" 2>err$n &
	done
	wait_for 60 at_most_running 1
	winner=$(<running)
	wait_for 60 is_moving
	told=$(cat err? | grep -cF "$dev is busy: process $winner (dpuscope bench -p $dev --force")
	expect_eq "$told" 3 'the number of commands that were told'
	expect_error 1 "busy: process $winner " dpuscope bind "$dev" --engine export --force
	expect_error 1 "busy: process $winner " dpuscope record -p "$dev" --engine none -- true
	end "$winner"
	expect_all_put_back
}

test_a_watcher_does_not_keep_the_disk() {
	local owner

	begin
	"${endless[@]}" &
	owner=$!
	wait_for 60 is_moving
	start_watcher "$dev"
	end $owner
	expect_eq "$(driver_of "$dev")" nvme 'the driver while the watcher runs'
	wait_for 60 find_disk
	expect_ok "${short[@]}"
	end "$watcher"
	expect_eq "$status" 0 "the watcher's status"
	expect_all_put_back
}

test_the_last_command_unloads_what_the_first_loaded() {
	begin
	start_watcher $host_bridge
	"${endless[@]}" &
	wait_for 60 is_moving
	end "$watcher"
	[[ ! -d $debugfs/$host_bridge ]] || fail "$host_bridge is still bound"
	wait_for 60 has_moved_past "$(total bytes_to_host)"
	end $!
	expect_all_put_back
}

test_a_bind_outlasts_a_watcher() {
	begin
	start_watcher "$dev"
	expect_ok dpuscope bind "$dev" --force
	end "$watcher"
	expect_eq "$(driver_of "$dev")" dpuscope-nvme 'the driver'
	expect_ok dpuscope unbind "$dev"
	expect_eq "$(driver_of "$dev")" nvme 'the driver'
}

test_unbind_takes_the_device_from_a_stopped_command() {
	begin
	"${endless[@]}" &
	wait_for 60 is_moving
	kill -STOP $!
	expect_ok dpuscope unbind "$dev"
	expect_match "$stderr" "taken from process $! "
	wait_for 60 find_disk
	expect_ok dpuscope bind "$dev" --force
	kill -CONT $!
	run wait $!
	expect_eq "$(driver_of "$dev")" dpuscope-nvme 'the driver after the first command'
	expect_ok dpuscope unbind "$dev"
}

# kill_at CALL STRACE_OPTION... -- COMMAND...: CALL is as in strace's -e inject.
kill_at() {
	run strace -qq -o /dev/null -e "inject=$1:signal=KILL" "${@:2}"
}

expect_unbind_repairs() {
	expect_eq "$status" 137 'the status'
	expect_eq "$(driver_of "$dev")" '' 'the driver after the kill'
	expect_ok dpuscope unbind "$dev"
	expect_eq "$(driver_of "$dev")" nvme 'the driver'
	wait_for 60 find_disk
}

test_a_kill_between_two_drivers_can_be_repaired() {
	begin
	kill_at close -P $pci/drivers/nvme/unbind -- "${short[@]}"
	expect_unbind_repairs
	kill_at openat -P $pci/drivers/nvme/bind -- "${short[@]}"
	modprobe -r dpuscope-nvme dpuscope
	expect_unbind_repairs
	expect_error 1 'is not bound' dpuscope unbind "$dev"

	# The next command repairs it too.
	kill_at close -P $pci/drivers/nvme/unbind -- "${short[@]}"
	expect_ok "${short[@]}"
	expect_eq "$(driver_of "$dev")" nvme 'the driver'
}

test_a_kill_and_an_unload_can_be_repaired() {
	begin
	"${endless[@]}" &
	wait_for 60 is_moving
	kill -KILL $!
	run wait $!
	modprobe -r dpuscope-nvme dpuscope
	expect_unbind_repairs
}

# kill_at_each CALL
kill_at_each() {
	local n

	begin
	for ((n = 1; ; n++)); do
		kill_at "$1:when=$n" -- "${short[@]}"
		((status == 137)) || break
		run dpuscope unbind "$dev"
		expect_eq "$(driver_of "$dev")" nvme "the driver after a kill at call $n"
		wait_for 60 find_disk
	done
	((status == 0 && n > 1)) || fail "the command was never killed, or did not finish"
	note "figure kills=$((n - 1))"
}

for call in sendmsg ioctl symlink unlink; do
	in_soak ktap_add "a_kill_at_each_$call" kill_at_each $call
done
need_lab nvme
need_command strace
[[ ! -d /sys/module/dpuscope ]] || skip "needs to load the module itself"
need_linux_nvme
ktap_main
