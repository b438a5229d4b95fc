#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Binding and buffers, through debugfs, sysfs and the char device. No agent takes part.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/cgroup.sh"
. "$(dirname "$0")/../lib/device.sh"

# refused FILE TEXT REGEX
refused() {
	expect_error 1 "$3" write "$1" "$2"
}

client() {
	expect_ok chardev-client "/dev/$(basename "$(class_of)")" "$@"
}

other_function() {
	basename "$(printf '%s\n' /sys/bus/pci/devices/* | head -n 1)"
}

test_bad_binds_say_why() {
	refused $debugfs/bind 5e:00 'not a PCI address'
	refused $debugfs/bind '' 'not a PCI address'
	refused $debugfs/bind ffff:ff:1f.7 'no PCI function ffff:ff:1f.7'
	refused $debugfs/bind "$TEST_DEVICE warp" 'no engine "warp"'
	refused $debugfs/bind "$(other_function) rdma" 'no RDMA device'
	refused $debugfs/bind "$(printf '%600s' x)" 'at most 511'
	refused $debugfs/unbind "$TEST_DEVICE" 'is not bound'
	expect_eq "$(ls /sys/class/dpuscope)" ''
}

test_binding_again_changes_only_an_idle_engine() {
	local class

	use_engine none
	class=$(class_of)
	expect_eq "$(<"$class/engine")" none
	refused $debugfs/bind "${TEST_DEVICE^^}" 'already bound, with engine none'
	refused "$device_dir/buffer/size" 1M 'engine none'

	put $debugfs/bind "$TEST_DEVICE rdma"
	expect_eq "$(cat "$class"/{engine,state} | xargs)" 'rdma idle'
	allocate 1M
	expect_eq "$(cat "$class"/{state,buffer_size} | xargs)" 'ready 1048576'
	refused $debugfs/bind "$TEST_DEVICE none" 'has a buffer'
	allocate 0
	put $debugfs/bind "$TEST_DEVICE none"
	expect_eq "$(<"$class/engine")" none
}

test_an_index_stays_with_its_address() {
	local other first second

	other=$(other_function)
	use_engine none
	first=$(class_of)
	expect_eq "$(basename "$(realpath "$first/device")")" "$TEST_DEVICE"
	put $debugfs/unbind "$TEST_DEVICE"
	dev=$other use_engine none
	second=$(class_of "$other")
	[[ $second != "$first" ]] || fail "$first went to another address"
	put $debugfs/bind "$TEST_DEVICE"
	expect_eq "$(class_of)" "$first"
	expect_eq "$(find $debugfs -mindepth 1 -maxdepth 1 -type d | wc -l)" 2
}

test_sizes() {
	local pair

	use_engine rdma
	for pair in 1=1 4097=4097 010K=10240 16MiB=16777216 0=0 1m=1048576; do
		put "$device_dir/buffer/size" "${pair%=*}"
		expect_eq "$(<"$device_dir/buffer/size")" "${pair#*=}"
	done
	put "$device_dir/buffer/data" kept
	refused "$device_dir/buffer/size" 1.5G 'not a size'
	refused "$device_dir/buffer/size" 99999999999T '64 bits'
	refused "$device_dir/buffer/size" "$(awk '/^MemTotal/ { print $2 "K" }' /proc/meminfo)" \
		'can spare'
	expect_eq "$(head -c 4 "$device_dir/buffer/data")" kept
	expect_match "$(<"$device_dir/error")" 'can spare'
	allocate 1
	expect_eq "$(<"$device_dir/error")" '' 'the error after a success'
}

test_data_starts_as_zeros_and_ends_at_the_size() {
	use_engine rdma
	random_file sample 2100001
	allocate 2100001
	cat sample >"$device_dir/buffer/data"
	cmp sample "$device_dir/buffer/data"
	expect_error 1 'No space left' \
		dd if=/dev/zero of="$device_dir/buffer/data" bs=1 seek=2100001 count=1
	allocate 2100001
	cmp <(head -c 2100001 /dev/zero) "$device_dir/buffer/data"
	expect_json ".schema == 1 and .size_bytes == 2100001 and .device == \"$TEST_DEVICE\"" \
		"$device_dir/buffer/info"
}

test_bad_transfers_say_why() {
	use_engine rdma
	expect_eq "$(<"$device_dir/transfer")" status=none
	refused "$device_dir/transfer" to-host 'no buffer'
	allocate 4K
	expect_eq "$(<"$device_dir/transfer")" status=none
	refused "$device_dir/transfer" 'sideways' 'to-host, to-dpu, both'
	expect_match "$(<"$device_dir/transfer")" $'^status=failed\nerror=.*sideways'
	refused "$device_dir/transfer" 'to-host op=send initiator=host' 'needs initiator dpu'
	refused "$device_dir/transfer" 'to-host size=4097' 'needs a buffer of 4097 bytes'
	expect_match "$(<"$device_dir/transfer")" 'status=failed'
}

test_unbind_wakes_a_writer_that_waits_for_an_agent() {
	local writer

	use_engine rdma
	allocate 4K
	# A child that ends meanwhile must not wake it.
	{
		sleep 0.3 &
		put "$device_dir/transfer" to-host 2>message
	} &
	writer=$!
	wait_for 10 grep -qx running "$(class_of)/state"
	sleep 1
	refused "$device_dir/transfer" to-host busy
	put $debugfs/unbind "$TEST_DEVICE"
	run wait $writer
	expect_match "$(<message)" 'No such device'
}

test_one_owner_at_a_time() {
	use_engine rdma
	client alloc=4096 "sh=echo 1M >$device_dir/buffer/size" "sh=cat $device_dir/buffer/data"
	expect_eq "$(grep -c '^sh ECHILD' <<<"$stdout")" 2
	expect_match "$(<"$device_dir/error")" 'is busy'
	allocate 1M
	client alloc=4096 map free
	expect_eq "$(grep -c EBUSY <<<"$stdout")" 3
}

test_ioctl_structures_may_grow() {
	use_engine rdma
	client run alloc-older alloc-newer alloc-unknown alloc-null unknown run alloc=0
	expect_eq "$(cut -d ' ' -f 2 <<<"$stdout" | xargs)" \
		'ENOBUFS ok ok E2BIG EFAULT ENOTTY ESRCH EINVAL'
}

test_a_mapping_outlives_unbind() {
	use_engine rdma
	client alloc=3000001 map-private map-beyond map zero-then-mark \
		"sh=echo $TEST_DEVICE >$debugfs/unbind" still-marked run map
	expect_eq "$(cut -d ' ' -f 2 <<<"$stdout" | xargs)" \
		'ok EINVAL EINVAL ok ok ok ok ENODEV ENODEV'
	expect_match "$stdout" 'the buffer was freed because the device was unbound'
}

test_a_process_in_a_cgroup_can_map_its_buffer() {
	need_lab
	memory_cgroup mapper
	use_engine rdma
	expect_ok in_cgroup chardev-client "/dev/$(basename "$(class_of)")" \
		alloc=3000001 map zero-then-mark
	expect_eq "$(cut -d ' ' -f 2 <<<"$stdout" | xargs)" 'ok ok ok'
}

test_a_buffer_is_charged_to_its_cgroup() {
	need_lab
	memory_cgroup charged
	use_engine rdma
	in_cgroup put "$device_dir/buffer/size" 16M
	[[ $(dmesg) != *'charging buffers to memory cgroups is unavailable'* ]] ||
		skip "charging buffers to memory cgroups is unavailable on this kernel"
	(($(<"$cgroup/memory.current") >= 16 << 20)) || fail "$(<"$cgroup/memory.current") bytes"
}

test_control_needs_cap_sys_admin() {
	local node

	need_command setpriv
	use_engine rdma
	node=/dev/$(basename "$(class_of)")
	expect_error 1 'not permitted' setpriv --bounding-set -sys_admin chardev-client "$node"
	expect_error 1 'not permitted' setpriv --bounding-set -sys_admin \
		cat "$device_dir/buffer/data"
	expect_error 1 'not permitted' setpriv --bounding-set -sys_admin tee $debugfs/unbind </dev/null
	expect_error 1 'CAP_SYS_ADMIN|root' setpriv --bounding-set -sys_admin \
		dpuscope unbind "$TEST_DEVICE"
	expect_eq "$(find $debugfs "$node" ! -type d -perm /077)" ''
}

test_unloading_takes_everything_with_it() {
	need_lab pair
	use_engine rdma
	allocate 1M
	rmmod dpuscope_rdma
	expect_eq "$(cat "$(class_of)"/{engine,state} | xargs)" 'none idle'
	rmmod dpuscope
	expect_error 1 'No such device' modprobe dpuscope "bdf=$TEST_DEVICE,ff:1f.7"
	[[ ! -e $debugfs ]] || fail "a failed load left $debugfs"
	modprobe dpuscope "bdf=$TEST_DEVICE,$(other_function)"
	expect_eq "$(cat /sys/class/dpuscope/*/engine | xargs)" 'none none'
	rmmod dpuscope
	modprobe dpuscope-rdma
}

need_device
need_module dpuscope dpuscope-rdma
ktap_main
