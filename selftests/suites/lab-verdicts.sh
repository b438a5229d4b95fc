#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What the lab decides on the machine. No guest boots: a script answers in its place.
# shellcheck disable=SC2016
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/lab.sh"

[[ -z ${TEST_SYSTEM-} ]] || skip "the lab runs only on Debian 12"

# This spares the boot that probes for KVM.
export LAB_ACCEL=tcg

# fake_guest SCRIPT: a host guest that reports ready, and runs SCRIPT in place of the command.
fake_guest() {
	cat >guest <<-END
		[[ \$* =~ -initrd\ ([^ ]*)/ ]]
		exec <>"\${BASH_REMATCH[1]}/host.in" >"\${BASH_REMATCH[1]}/host.out"
		echo host ready
		while read -r order; do
			case \$order in
			run) $1 ;;
			dump) echo host dumped ;;
			finish) echo host finished ;;
			esac
		done
	END
	wrap_qemu 'exec bash guest "$@"'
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

test_a_hang_fails_the_run() {
	fake_guest :
	expect_verdict 'the host guest timed out after 1 s' --topology edu --timeout 1 -- true
	expect_boots 1
}

test_a_warning_alone_fails_the_run() {
	fake_guest 'echo "[ 1.0] $(<line)" >logs/host.log; echo host exited 0'
	put line 'all is well'
	expect_ok lab --topology edu -- true
	put line 'WARNING: planted'
	expect_verdict 'the host guest logged a kernel warning$' --topology edu -- true
}

ktap_main
