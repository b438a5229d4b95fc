#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Binding and buffers, through debugfs, sysfs and the char device. No agent takes part.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/cgroup.sh"

top=/sys/kernel/debug/dpuscope
dir=$top/$TEST_DEVICE

# refused FILE TEXT REGEX: the write fails, and the nearest error file says why.
refused() {
	local errors=$top/error

	[[ $1 != "$dir"/* ]] || errors=$dir/error
	run put "$1" "$2"
	((status)) || fail "'$2' was taken by $1"
	expect_match "$(<"$errors")" "$3"
}

unbind_if_bound() {
	[[ ! -d $top/$1 ]] || put $top/unbind "$1"
}

bind_for_case() {
	put $top/bind "$*"
	defer unbind_if_bound "$1"
}

class_of() {
	dirname "$(grep -lx "$1" /sys/class/dpuscope/*/bdf)"
}

client() {
	expect_ok chardev-client "/dev/$(basename "$(class_of "$TEST_DEVICE")")" "$@"
}

other_function() {
	basename "$(printf '%s\n' /sys/bus/pci/devices/* | head -n 1)"
}

test_bad_binds_say_why() {
	refused $top/bind 5e:00 'not a PCI address'
	refused $top/bind '' 'not a PCI address'
	refused $top/bind ffff:ff:1f.7 'no PCI function ffff:ff:1f.7'
	refused $top/bind "$TEST_DEVICE warp" 'no engine "warp"'
	refused $top/bind "$(other_function) rdma" 'no RDMA device'
	refused $top/bind "$(printf '%600s' x)" 'at most 511'
	refused $top/unbind "$TEST_DEVICE" 'is not bound'
	expect_eq "$(ls /sys/class/dpuscope)" ''
}

test_binding_again_changes_only_an_idle_engine() {
	local class

	bind_for_case "$TEST_DEVICE"
	class=$(class_of "$TEST_DEVICE")
	expect_eq "$(<"$class/engine")" none
	refused $top/bind "${TEST_DEVICE^^}" 'already bound, with engine none'
	refused "$dir/buffer/size" 1M 'engine none'

	put $top/bind "$TEST_DEVICE rdma"
	expect_eq "$(cat "$class"/{engine,state} | xargs)" 'rdma idle'
	put "$dir/buffer/size" 1M
	expect_eq "$(cat "$class"/{state,buffer_size} | xargs)" 'ready 1048576'
	refused $top/bind "$TEST_DEVICE none" 'has a buffer'
	put "$dir/buffer/size" 0
	put $top/bind "$TEST_DEVICE none"
	expect_eq "$(<"$class/engine")" none
}

test_an_index_stays_with_its_address() {
	local other first second

	other=$(other_function)
	bind_for_case "$TEST_DEVICE"
	first=$(class_of "$TEST_DEVICE")
	expect_eq "$(basename "$(realpath "$first/device")")" "$TEST_DEVICE"
	put $top/unbind "$TEST_DEVICE"
	bind_for_case "$other"
	second=$(class_of "$other")
	[[ $second != "$first" ]] || fail "$first went to another address"
	put $top/bind "$TEST_DEVICE"
	expect_eq "$(class_of "$TEST_DEVICE")" "$first"
	expect_eq "$(find $top -mindepth 1 -maxdepth 1 -type d | wc -l)" 2
}

test_sizes() {
	local pair

	bind_for_case "$TEST_DEVICE" rdma
	for pair in 1=1 4097=4097 010K=10240 16MiB=16777216 0=0 1m=1048576; do
		put "$dir/buffer/size" "${pair%=*}"
		expect_eq "$(<"$dir/buffer/size")" "${pair#*=}"
	done
	put "$dir/buffer/data" kept
	refused "$dir/buffer/size" 1.5G 'not a size'
	refused "$dir/buffer/size" 99999999999T '64 bits'
	refused "$dir/buffer/size" "$(awk '/^MemTotal/ { print $2 "K" }' /proc/meminfo)" 'can spare'
	expect_eq "$(head -c 4 "$dir/buffer/data")" kept
}

test_data_starts_as_zeros_and_ends_at_the_size() {
	bind_for_case "$TEST_DEVICE" rdma
	head -c 2100001 /dev/urandom >sample
	put "$dir/buffer/size" 2100001
	cat sample >"$dir/buffer/data"
	cmp sample "$dir/buffer/data"
	expect_error 1 'No space left' dd if=/dev/zero of="$dir/buffer/data" bs=1 seek=2100001 count=1
	put "$dir/buffer/size" 2100001
	cmp <(head -c 2100001 /dev/zero) "$dir/buffer/data"
	expect_json ".schema == 1 and .size_bytes == 2100001 and .device == \"$TEST_DEVICE\"" \
		"$dir/buffer/info"
}

test_bad_transfers_say_why() {
	bind_for_case "$TEST_DEVICE" rdma
	expect_eq "$(<"$dir/transfer")" status=none
	refused "$dir/transfer" to-host 'no buffer'
	put "$dir/buffer/size" 4K
	expect_eq "$(<"$dir/transfer")" status=none
	refused "$dir/transfer" 'sideways' 'to-host, to-dpu, both'
	expect_match "$(<"$dir/transfer")" $'^status=failed\nerror=.*sideways'
	refused "$dir/transfer" 'to-host op=send initiator=host' 'needs initiator dpu'
	refused "$dir/transfer" 'to-host size=4097' 'needs a buffer of 4097 bytes'
	expect_match "$(<"$dir/transfer")" 'status=failed'
}

test_unbind_wakes_a_writer_that_waits_for_an_agent() {
	local writer

	bind_for_case "$TEST_DEVICE" rdma
	put "$dir/buffer/size" 4K
	# A child that ends meanwhile must not wake it.
	{
		sleep 0.3 &
		put "$dir/transfer" to-host 2>message
	} &
	writer=$!
	wait_for 10 grep -qx running "$(class_of "$TEST_DEVICE")/state"
	sleep 1
	refused "$dir/transfer" to-host busy
	put $top/unbind "$TEST_DEVICE"
	run wait $writer
	expect_match "$(<message)" 'No such device'
}

test_one_owner_at_a_time() {
	bind_for_case "$TEST_DEVICE" rdma
	client alloc=4096 "sh=echo 1M >$dir/buffer/size" "sh=cat $dir/buffer/data"
	expect_eq "$(grep -c '^sh ECHILD' <<<"$stdout")" 2
	expect_match "$(<"$dir/error")" 'is busy'
	put "$dir/buffer/size" 1M
	client alloc=4096 map free
	expect_eq "$(grep -c EBUSY <<<"$stdout")" 3
}

test_ioctl_structures_may_grow() {
	bind_for_case "$TEST_DEVICE" rdma
	client run alloc-older alloc-newer alloc-unknown alloc-null unknown run alloc=0
	expect_eq "$(cut -d ' ' -f 2 <<<"$stdout" | xargs)" \
		'ENOBUFS ok ok E2BIG EFAULT ENOTTY ESRCH EINVAL'
}

test_a_mapping_outlives_unbind() {
	bind_for_case "$TEST_DEVICE" rdma
	client alloc=3000001 map-private map-beyond map zero-then-mark \
		"sh=echo $TEST_DEVICE >$top/unbind" still-marked run map
	expect_eq "$(cut -d ' ' -f 2 <<<"$stdout" | xargs)" \
		'ok EINVAL EINVAL ok ok ok ok ENODEV ENODEV'
	expect_match "$stdout" 'the buffer was freed because the device was unbound'
}

# in_cgroup CMD...
in_cgroup() (
	put "$cgroup/cgroup.procs" $BASHPID
	"$@"
)

test_a_process_in_a_cgroup_can_map_its_buffer() {
	need_lab
	memory_cgroup mapper
	bind_for_case "$TEST_DEVICE" rdma
	expect_ok in_cgroup chardev-client "/dev/$(basename "$(class_of "$TEST_DEVICE")")" \
		alloc=3000001 map zero-then-mark
	expect_eq "$(cut -d ' ' -f 2 <<<"$stdout" | xargs)" 'ok ok ok'
}

test_a_buffer_is_charged_to_its_cgroup() {
	need_lab
	memory_cgroup charged
	bind_for_case "$TEST_DEVICE" rdma
	in_cgroup put "$dir/buffer/size" 16M
	[[ $(dmesg) != *'charging buffers to memory cgroups is unavailable'* ]] ||
		skip "charging buffers to memory cgroups is unavailable on this kernel"
	(($(<"$cgroup/memory.current") >= 16 << 20)) || fail "$(<"$cgroup/memory.current") bytes"
}

test_control_needs_cap_sys_admin() {
	local node

	need_command setpriv
	bind_for_case "$TEST_DEVICE" rdma
	node=/dev/$(basename "$(class_of "$TEST_DEVICE")")
	expect_error 1 'not permitted' setpriv --bounding-set -sys_admin chardev-client "$node"
	expect_error 1 'not permitted' setpriv --bounding-set -sys_admin cat "$dir/buffer/data"
	expect_error 1 'not permitted' setpriv --bounding-set -sys_admin tee $top/unbind </dev/null
	expect_error 1 'CAP_SYS_ADMIN|root' setpriv --bounding-set -sys_admin \
		dpuscope unbind "$TEST_DEVICE"
	expect_eq "$(find $top "$node" ! -type d -perm /077)" ''
}

test_unloading_takes_everything_with_it() {
	need_lab pair
	bind_for_case "$TEST_DEVICE" rdma
	put "$dir/buffer/size" 1M
	rmmod dpuscope_rdma
	expect_eq "$(cat "$(class_of "$TEST_DEVICE")"/{engine,state} | xargs)" 'none idle'
	rmmod dpuscope
	expect_error 1 'No such device' modprobe dpuscope "bdf=$TEST_DEVICE,ff:1f.7"
	[[ ! -e $top ]] || fail "a failed load left $top"
	modprobe dpuscope "bdf=$TEST_DEVICE,$(other_function)"
	expect_eq "$(cat /sys/class/dpuscope/*/engine | xargs)" 'none none'
	rmmod dpuscope
	modprobe dpuscope-rdma
}

need_device
need_module dpuscope dpuscope-rdma
ktap_main
