#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Help, usage errors, device names, and what list, bind and unbind leave behind.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/cli.sh"

# The host bridge: in every guest, and no use to any engine.
plain_function=0000:00:00.0

expect_no_modules() {
	expect_eq "$(grep -c ^dpuscope /proc/modules)" 0 "the number of loaded modules"
}

bind_for_case() {
	expect_ok dpuscope bind "$@"
	defer modprobe -rq dpuscope-rdma dpuscope
}

# Starts a receiver, and leaves its newline to the caller, on descriptor 3.
start_receiver() {
	mkfifo fifo
	exec 3<>fifo
	dpuscope recv -p "$TEST_DEVICE" -o data -s 4K <fifo >out 2>err 3>&- &
	wait_for 60 handover_is_there
}

test_help_needs_no_module() {
	local command

	expect_ok dpuscope --version
	expect_match "$stdout" '^dpuscope [0-9]+\.[0-9]+'
	expect_ok dpuscope --help
	expect_match "$stdout" 'list.*bind.*unbind.*bench.*recv'
	for command in $(dpuscope help | sed -n 's/^  \([a-z]*\) .*/\1/p'); do
		expect_ok dpuscope "$command" --help
		expect_match "$stdout" "^usage: dpuscope $command"
	done
	expect_ok as_user dpuscope list --json
	expect_json '. == {schema: 1, devices: []}'
	expect_no_modules
}

test_wrong_usage_is_status_2() {
	expect_error 2 'usage: dpuscope' dpuscope
	expect_error 2 "no command 'lis'" dpuscope lis
	expect_error 2 "no option '--js'" dpuscope list --js
	expect_error 2 'no device' dpuscope bench
	expect_error 2 'size of 0' dpuscope bench -p "$TEST_DEVICE" --size 0 --json
	expect_eq "$stdout" '' stdout
	expect_error 2 'size of 0' dpuscope recv -p "$TEST_DEVICE" -o data -s 0
	expect_error 2 'slash' dpuscope bench -p "$TEST_DEVICE" --tag ../up
	expect_error 2 'only the DPU knows' dpuscope bench -p "$TEST_DEVICE" --input data
	expect_error 2 'has no blocks' dpuscope bench -p "$TEST_DEVICE" --allow-write 0:8
	expect_no_modules
}

test_a_failed_write_is_a_failure() {
	expect_error 1 'No space left' sh -c 'dpuscope list --json >/dev/full'
}

test_a_malformed_or_absent_address() {
	expect_error 2 "'5e:00' is not a PCI address" dpuscope bind 5e:00
	expect_error 1 'no PCI function 0000:7f:1f.7' dpuscope bind 7f:1f.7
	expect_error 1 'lo does not belong to one PCI function' dpuscope bind lo
	expect_error 1 "$TEST_DEVICE is not bound" dpuscope unbind "$TEST_DEVICE"
	expect_error 1 'no PCI function' dpuscope bench -p 7f:1f.7 --json
	expect_json '.results == [] and (.error | test("7f:1f.7"))'
	expect_no_modules
}

test_a_function_with_no_rdma_device() {
	expect_error 1 "$plain_function has no RDMA device" dpuscope bench -p $plain_function
	expect_error 1 'no RDMA device' dpuscope bind $plain_function --engine rdma
	expect_no_modules
	bind_for_case $plain_function --json
	expect_json '.engine == "none"'
}

test_every_name_gives_the_same_device() {
	local name index

	expect_ok dpuscope list --all --json
	expect_json '.devices | map([.device, .engine, .bound]) == [[env.TEST_DEVICE, "rdma", false]]'
	bind_for_case "$TEST_DEVICE"
	index=$(device_field index)
	for name in 5E:00.0 eth0 rxe0 "$index" "dpuscope$index"; do
		expect_error 1 "$TEST_DEVICE is already bound" dpuscope bind "$name"
	done
	expect_ok as_user dpuscope list
	expect_match "$stdout" "$TEST_DEVICE +$index +rdma +idle .*eth0 +rxe0 .*emulated"
	expect_ok dpuscope unbind rxe0
	expect_eq "$(device_field index)" '' 'what is listed'
}

test_control_needs_root() {
	expect_error 1 sudo as_user dpuscope bind "$TEST_DEVICE"
	bind_for_case "$TEST_DEVICE"
	expect_error 1 sudo as_user dpuscope unbind "$TEST_DEVICE"
	expect_error 1 sudo as_user dpuscope bench -p "$TEST_DEVICE" --size 4K
}

test_a_command_unloads_what_it_loaded() {
	expect_ok bench --size 4K --count 1 --runs 1
	expect_no_modules
	expect_error 1 'status 1' dpuscope bench -p "$TEST_DEVICE" --remote false
	expect_no_modules
}

test_away_from_the_checkout_it_uses_installed_modules() {
	cp "$(command -v dpuscope)" .
	defer modprobe -rq dpuscope-rdma dpuscope
	expect_ok ./dpuscope bind "$TEST_DEVICE"
	expect_eq "$(device_field engine)" rdma 'the engine'
}

# The lab has no OFED, so /sys/module is made to show that ib_core uses OFED's mlx_compat.
test_an_engine_for_another_rdma_stack_is_not_loaded() {
	mkdir modules
	defer modprobe -rq dpuscope-rdma dpuscope
	modprobe dpuscope
	# shellcheck disable=SC2016
	expect_error 1 'OFED has replaced; rebuild it' unshare --mount sh -ec '
		mount --bind /sys/module modules
		mount -t tmpfs none /sys/module
		ln -s "$PWD"/modules/* /sys/module
		mkdir -p /sys/module/mlx_compat/holders/ib_core
		dpuscope bind "$TEST_DEVICE" --engine rdma'
	[[ ! -d /sys/module/dpuscope_rdma ]] || fail "the engine's module was loaded"
}

test_a_command_puts_the_engine_back() {
	bind_for_case "$TEST_DEVICE" --engine none
	start_receiver
	expect_eq "$(device_field engine)" rdma 'the engine in use'
	kill -TERM $!
	finish $!
	expect_eq "$(device_field engine)" none 'the engine afterwards'
	[[ ! -d /sys/module/dpuscope_rdma ]] || fail "the engine's module stayed"
}

test_a_command_leaves_other_devices_alone() {
	start_receiver
	bind_for_case $plain_function
	echo >&3
	finish $!
	expect_ok dpuscope list --json
	expect_json "[.devices[].device] == [\"$plain_function\"]"
}

test_a_device_has_one_owner() {
	start_receiver
	expect_error 1 'still running' dpuscope recv -p "$TEST_DEVICE" -o other -s 4K
	mkdir elsewhere
	expect_error 1 "$TEST_DEVICE is busy: process $! .dpuscope recv " \
		env -C elsewhere dpuscope recv -p "$TEST_DEVICE" -o other -s 4K
	expect_error 1 "busy: process $! " dpuscope bench -p "$TEST_DEVICE" --remote 'touch started'
	[[ ! -e started ]] || fail "an agent was started"
	handover_is_there
	expect_eq "$(device_field state)" ready 'its state'
	echo >&3
	finish $!
	expect_no_modules
}

test_bench_refuses_export_and_says_why() {
	expect_error 1 'does its own DMA' dpuscope bench -p "$TEST_DEVICE" --engine export --force
	expect_no_modules
}

need_lab pair
need_user
ktap_main
