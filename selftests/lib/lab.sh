# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# For the suites that test the lab from the machine. Source ktap.sh first.

[[ -z ${LAB_ROLE-} ]] || skip "runs on the machine, not in a guest"

lab() {
	"$checkout/selftests/lab/run" --memory 1G --share . --log-dir logs "$@"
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
