#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The instructions that the verbs hook adds to a post, by callgrind on the mock provider.
# lab: machine
# timeout: 120
. "$(dirname "$0")/../lib/bench.sh"
. "$(dirname "$0")/../../lib/profile.sh"

posts=100000

# events PRELOAD STEP N [FUNCTION]: instructions, then locked instructions, in all or in FUNCTION.
events() {
	LD_PRELOAD=$1 valgrind -q --tool=callgrind --collect-bus=yes --callgrind-out-file=events \
		${4:+"--toggle-collect=$4*"} mock-verbs open ${first:+"$first"} "$2=$3"
	sed -n 's/^totals: //p' events
}

# added STEP [FUNCTION]. With FUNCTION the hook is timed, and may lock.
# Two lengths of run take the start-up out, and an unhooked pair the provider's own work.
added() {
	export DPUSCOPE_TIMING=${2:+1}
	{
		events "$hook" "$1" $((2 * posts)) "${@:2}"
		events "$hook" "$1" $posts "${@:2}"
		events "" "$1" $posts "${@:2}"
		events "" "$1" $((2 * posts)) "${@:2}"
	} | awk -v posts=$posts -v timed="$DPUSCOPE_TIMING" '
		{ sign = NR % 2 ? 1 : -1; all += sign * $1; locked += sign * $2 }
		END {
			if (NR != 4 || (!timed && locked > posts / 1000)) {
				print NR " readings, " locked " locked instructions" >"/dev/stderr"
				exit 1
			}
			printf "%.0f\n", all / posts
		}'
}

need_command valgrind mock-verbs
private_ledgers
limit "ibv_post_send, none locked" instr at-most 40 "added write"
limit "ibv_post_recv, none locked" instr at-most 40 "added recv"
limit "ibv_wr_*, none locked" instr at-most 40 "added wr"
# Each request is signalled. It finds the queue empty, or with $first it finds one request there.
limit "ibv_post_send, timed" instr at-most 150 "added ping signal_by_post"
limit "ibv_wr_*, timed" instr at-most 150 "added ping-wr signal_by_wr"
limit "ibv_post_send, timed, queued" instr at-most 150 "first=signal=0 added ping signal_by_post"
limit "ibv_wr_*, timed, queued" instr at-most 150 "first=signal=0 added ping-wr signal_by_wr"
limit "ibv_poll_cq, timed" instr at-most 220 "added ping poll_one"
