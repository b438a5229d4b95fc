#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perftest's message rate under the verbs hook, against its rate without.
# lab: --topology pair
# timeout: 300
. "$(dirname "$0")/../lib/bench.sh"
. "$(dirname "$0")/../../lib/profile.sh"

# About a second's, in the lab and on a card.
if [[ ${LAB_ROLE-} ]]; then messages=4096; else messages=5000000; fi

# rate [PREFIX...]: the host writes to the DPU. Prints millions of messages a second.
rate() {
	local command=(ib_write_bw -s 64 -n "$messages" -F --noPeak -p 18621)

	remote timeout 60 "${command[@]}" >/dev/null &
	wait_for 30 remote sh -c 'ss -Hltn "sport = 18621" | grep -q .'
	"$@" "${command[@]}" "${BENCH_PEER:-dpu}" | awk '$1 == 64 { print $5 }'
	wait $!
}

hooked_rate() {
	rate dpuscope profile --json -o profile.json --
	jq -e 'any(.rows[]; .group == "write")' profile.json >/dev/null
}

need_remote
need_command ib_write_bw
compare "ib_write_bw, 64 B, under the hook" Mpps at-least 0.97 hooked_rate rate
