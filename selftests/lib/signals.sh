# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# For cases that send a signal to a program which waits. Source it after ktap.sh.

# full_fifo NAME: a FIFO whose reader takes nothing, and which has no room left.
full_fifo() {
	local fd

	mkfifo "$1"
	exec {fd}<>"$1"
	dd if=/dev/zero bs=4K count=1K oflag=nonblock status=none 1<>"$1" 2>/dev/null || :
	defer eval "exec $fd>&-"
}

sleeps() {
	[[ $(<"/proc/$1/stat") == *'(dpuscope) S '* ]]
}

# catches_and_sleeps PID: it has a handler for SIGTERM, which is bit 14, and waits.
catches_and_sleeps() {
	[[ $(<"/proc/$1/status") =~ SigCgt:.([0-9a-f]+) ]] &&
		((0x${BASH_REMATCH[1]} >> 14 & 1)) && sleeps "$1"
}

is_over() {
	! kill -0 "$1" 2>/dev/null
}

# expect_end PID: sets $status. It takes a few seconds at most; the rest is for a loaded machine.
expect_end() {
	wait_for 20 is_over "$1"
	run wait "$1"
}

# expect_ended_by SIGNAL PID
expect_ended_by() {
	wait_for 30 catches_and_sleeps "$2"
	kill "-$1" "$2"
	expect_end "$2"
}
