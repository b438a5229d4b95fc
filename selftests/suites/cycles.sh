#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 1200
# Load, bind, sample, run and unload, again and again. The long form makes 200
# cycles in the two topologies together.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/faults.sh"

declare -A long_cycles=([rdma]=60 [nvme]=100 [export]=40)

# Every other unload finds the device bound, with a buffer and a running sampler.
cycle() {
	local engine=$1 i nr=2 start_s=$SECONDS

	! soaking || nr=${long_cycles[$engine]}
	nr=${CYCLES:-$nr}
	start_loader
	for ((i = 0; i < nr; i++)); do
		loader load dpuscope
		loader load "dpuscope-$engine"
		put $debugfs/bind "$dev $engine"
		put "$debugfs/$dev/control" 1
		expect_working "$engine"
		if ((i % 2)); then
			allocate 1M
		else
			put $debugfs/unbind "$dev"
		fi
		loader unload "dpuscope-$engine"
		loader unload dpuscope
		[[ ! -e $debugfs && ! -e /sys/class/dpuscope ]] || fail "cycle $i left its files"
	done
	note "$nr cycles took $((SECONDS - start_s)) s"
	figure cycles "$nr"
}

need_engines
for engine in "${engines[@]}"; do
	soaking || [[ $engine != export ]] || continue
	ktap_add "$engine,cycles" cycle "$engine"
done
ktap_main
