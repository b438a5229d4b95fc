#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 2400
# The lab's promises that take a real guest to show. lab-verdicts has the others.
# The time allows for building the debug kernel.
# shellcheck disable=SC2016
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/lab.sh"

# build_planted KERNEL
build_planted() {
	cp "$checkout/selftests/lab/planted.c" .
	echo 'obj-m := planted.o' >Kbuild
	make -s -C "$("$checkout/selftests/lab/kernel" "$1")/build" M="$PWD" \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules
}

# The first boot's kernel panics, because its init ends.
test_streams_status_and_image_survive_a_boot_that_dies() {
	local words="a  b'\$c\"" status=0 boots=2

	wrap_qemu '(($(wc -l <boots) > 1)) ||
		set -- "$@" -append "console=ttyS0 quiet panic=-1 rdinit=/bin/busybox -- false"'
	head -c 1M /dev/urandom >'disk, 1'
	head -c 300000 /dev/urandom >input
	cat >script <<-'END'
		set -e
		cat
		echo "$1" >&2
		function=/sys/bus/pci/devices/0000:5e:00.0
		test ! -e $function/driver
		test -e $function/iommu_group
		grep -qx 1 $function/numa_node
		modprobe nvme
		until test -b /dev/nvme0n1; do sleep 0.1; done
		cat /dev/nvme0n1 >copy
		exit 42
	END
	lab --topology nvme --iommu --numa --image 'disk, 1' --timeout 120 -- \
		sh script "$words" <input >output 2>errors || status=$?
	expect_eq "$(grep -v '^lab: ' errors)" "$words" stderr
	expect_eq "$status" 42 status
	cmp input output
	cmp 'disk, 1' copy
	# Like any boot, the second may crash by chance.
	! grep -qs 'Kernel panic' logs/host.boot2.log || boots=3
	expect_boots $boots
	expect_match "$(<errors)" 'lab: the host guest died before the command started; booting again'
	expect_match "$(<logs/host.boot1.log)" 'Kernel panic'
}

# One boot shows four things: the repair of a stale breakpoint, removal, a warning in the DPU,
# and a guest that dies in the command.
test_each_guests_fault_is_named_and_the_command_runs_once() {
	build_planted 6.1
	cat >script <<-'END'
		set -e
		echo began >>runs
		insmod planted.ko stale=1
		grep -qvx 0 /sys/module/stale_int3/parameters/repairs
		ssh -n dpu insmod "$PWD/planted.ko" warn=1
		lab-monitor device_del dut
		while test -e /sys/bus/pci/devices/0000:5e:00.0; do sleep 0.1; done
		echo b >/proc/sysrq-trigger
	END
	expect_verdict '' --kernel 6.1 --timeout 120 -- sh script
	expect_match "$stderr" 'lab: FAILED: the host guest died while running'
	expect_match "$stderr" 'planted warning.*lab: FAILED: the dpu guest logged a kernel warning'
	expect_eq "$(<runs)" began 'what the command wrote'
}

test_debug_kernel_reports_leaks_and_lock_order() {
	build_planted debug
	expect_verdict 'the host guest leaked kernel memory' --kernel debug --topology edu -- \
		insmod planted.ko leak=1 invert=1 stale=1
	expect_match "$stderr" 'WARNING: possible circular locking.*unreferenced object'
}

ktap_main
