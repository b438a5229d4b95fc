#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The instructions that the verbs hook adds to a post, by callgrind on the mock provider.
# lab: machine
# timeout: 120
. "$(dirname "$0")/../lib/bench.sh"
. "$(dirname "$0")/../../lib/profile.sh"

posts=100000

# events PRELOAD STEP N: instructions, then locked instructions.
events() {
	LD_PRELOAD=$1 valgrind -q --tool=callgrind --collect-bus=yes --callgrind-out-file=events \
		mock-verbs open "$2=$3"
	sed -n 's/^totals: //p' events
}

# Two lengths of run take the start-up out, and an unhooked pair the provider's own work.
added() {
	{
		events "$hook" "$1" $((2 * posts))
		events "$hook" "$1" $posts
		events "" "$1" $posts
		events "" "$1" $((2 * posts))
	} | awk -v posts=$posts '
		{ sign = NR % 2 ? 1 : -1; all += sign * $1; locked += sign * $2 }
		END {
			if (NR != 4 || locked > posts / 1000) {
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
