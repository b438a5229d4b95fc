#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab: --topology pair
# timeout: 300
# shellcheck source=selftests/bench/lib/rdma.sh
. "$(dirname "$0")/../lib/rdma.sh"

# peak_mib BUFFER_MIB OPTION...: the agent's peak resident memory, less its buffer.
peak_mib() {
	TEST_REMOTE="$TEST_REMOTE /usr/bin/time -f %M -o $report" rdma_bench .bytes "${@:2}" >/dev/null
	remote cat "$report" | awk -v buffer="$1" '{ print $1 / 1024 - buffer }'
}

need_command /usr/bin/time
need_bound rdma
rdma_share_login
report=$(remote mktemp) || exit
defer remote rm -f "$report"

limit "agent beyond a 64 MiB buffer" MiB at-most 16 "peak_mib 64 --size 64M --count 1 --runs 1"
limit "agent beyond 2 x 1 MiB, 16 queues" MiB at-most 16 \
	"peak_mib 2 --size 1M --count 1 --runs 1 --direction both --queues 8 --depth 128"
compare "agent after 100 times the operations" MiB at-most 1.05 \
	"peak_mib 0 --size 64 --count 1000 --runs 10" "peak_mib 0 --size 64 --count 100 --runs 1"
