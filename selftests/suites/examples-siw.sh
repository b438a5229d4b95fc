#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 900
# Two of run-all.sh's pairs on a siw link that "dpuscope softroce" makes.
# With SOAK=1, every pair, and one under valgrind, which is slow on this kernel.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/runner.sh"

passes() {
	run "$run_all" "$1"
	expect_pair_passed "$1"
}

remove_siw() {
	dpuscope softroce down --type siw >/dev/null
}

need_lab pair
need_module siw dpuscope dpuscope-rdma
netdev=$(</sys/class/infiniband/rxe0/parent)
rdma link delete rxe0 || fail "cannot delete rxe0"
defer rdma link add rxe0 type rxe netdev "$netdev"
defer remove_siw
expect_ok dpuscope softroce up --type siw
expect_match "$(rdma link)" '^link siw0/1 state ACTIVE'
expect_ok dpuscope softroce verify --type siw
in_soak hide_libc_debug_files

for pair in "$examples"/*/; do
	name=$(basename "$pair")
	soaking || [[ $name == 0[25]-* ]] || continue
	ktap_add "$name" passes "$pair"
	[[ $name != 02-* ]] || in_soak ktap_add "valgrind_$name" passes_under_valgrind "$pair"
done
ktap_main
