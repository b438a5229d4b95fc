#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 2400
# The lab's promises, seen from the machine. The time allows for building the
# debug kernel.
# shellcheck disable=SC2016
. "$(dirname "$0")/../lib/ktap.sh"

lab() {
	"$checkout/selftests/lab/run" --memory 1G --share . --log-dir logs "$@"
}

# build_planted KERNEL
build_planted() {
	cp "$checkout/selftests/lab/planted.c" .
	echo 'obj-m := planted.o' >Kbuild
	make -s -C "$("$checkout/selftests/lab/kernel" "$1")/build" M="$PWD" \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules
}

# expect_verdict REGEX OPTION...: status 255, and the verdict as the last line.
expect_verdict() {
	run lab "${@:2}"
	expect_eq "$status" 255 status
	expect_match "${stderr##*$'\n'}" "^lab: FAILED: $1"
}

# wrap_qemu SCRIPT: each start of the host guest's QEMU adds a line to "boots", and then
# runs SCRIPT, which may change the arguments.
wrap_qemu() {
	mkdir bin
	cat >bin/qemu-system-x86_64 <<-END
		#!/bin/bash
		if [[ \$* == *LAB_ROLE=host* ]]; then
			echo boot >>${PWD@Q}/boots
			$1
		fi
		exec $(type -P qemu-system-x86_64) "\$@"
	END
	chmod +x bin/*
	PATH=$PWD/bin:$PATH
}

expect_boots() {
	expect_eq "$(wc -l <boots)" "$1" 'the number of boots'
}

test_bad_options_are_named() {
	expect_error 2 "not 'ring'" lab --topology ring
	expect_error 2 'needs a value' lab --kernel
	expect_error 2 'needs --topology nvme' lab --image /etc/passwd
	expect_error 2 "not 'riscv'" lab --dpu-arch riscv
	expect_error 2 'needs --topology pair' lab --dpu-arch arm64 --topology nvme
	expect_error 2 'not a directory' lab --share absent
	expect_error 2 'put -- before' lab ls
	expect_error 255 "'absent' is no kernel" lab --kernel absent
}

test_booting_again_has_an_end() {
	wrap_qemu 'exit 0'
	expect_verdict 'the host guest died while booting' --topology edu -- true
	expect_boots 3
}

test_arguments_that_qemu_refuses_are_tried_once() {
	wrap_qemu :
	expect_verdict 'the host guest died while booting' --topology edu --qemu-arg=-absent -- true
	expect_match "$stderr" 'absent: invalid option'
	expect_boots 1
}

# The first boot's kernel panics, because its init ends.
test_streams_status_and_image_survive_a_boot_that_dies() {
	local words="a  b'\$c\"" status=0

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
	expect_boots 2
	expect_match "$(<errors)" 'lab: the host guest died before the command started; booting again'
	expect_match "$(<logs/host.boot1.log)" 'Kernel panic'
}

test_a_warning_in_the_dpu_fails_the_run() {
	build_planted 6.12
	expect_verdict 'the dpu guest .*logged a kernel warning' -- \
		ssh dpu insmod "$PWD/planted.ko" warn=1
	expect_match "$stderr" 'planted warning'
}

test_a_hang_fails_the_run() {
	expect_verdict 'the host guest timed out after 1 s' --topology edu --timeout 1 -- sleep 100
}

test_removal_works_and_a_guest_that_dies_in_the_command_is_not_booted_again() {
	cat >script <<-'END'
		set -e
		echo began >>runs
		lab-monitor device_del dut
		while test -e /sys/bus/pci/devices/0000:5e:00.0; do sleep 0.1; done
		echo b >/proc/sysrq-trigger
	END
	expect_verdict 'the host guest died while running' --kernel 6.1 --topology edu \
		--timeout 120 -- sh script
	expect_eq "$(<runs)" began 'what the command wrote'
}

test_debug_kernel_reports_leaks_and_lock_order() {
	build_planted debug
	expect_verdict 'the host guest leaked kernel memory' --kernel debug --topology edu -- \
		insmod planted.ko leak=1 invert=1
	expect_match "$stderr" 'WARNING: possible circular locking.*unreferenced object'
}

[[ -z ${LAB_ROLE-} ]] || skip "runs on the machine, not in a guest"
ktap_main
