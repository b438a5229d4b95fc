#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A request that does not fit in the machine or in its cgroup is refused, and nothing is killed.
# It uses the engine rdma on the topology pair, and nvme on the topology nvme.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/cgroup.sh"
. "$(dirname "$0")/../lib/engine.sh"

oom_kills() {
	awk '$1 == "oom_kill" { print $2 }' /proc/vmstat
}

# limit_to SIZE: makes $cgroup, and counts the kills so far.
limit_to() {
	memory_cgroup small
	put "$cgroup/memory.max" "$1"
	kills=$(oom_kills)
}

expect_no_kill() {
	expect_eq "$(oom_kills)" "$kills" 'the number of OOM kills'
}

# small_bench OPTION...
small_bench() {
	in_cgroup dpuscope bench -p "$dev" --runs 1 --count 1 "$@"
}

# The agent runs beside the module. Its queues are short, because it is only a target.
serve() {
	use_engine rdma
	allocate 4K
	dpuscope-agent serve "$device_dir/buffer/descriptor" &
}

# Huge pages take all but 600 MiB of the machine.
queues_past_the_machine() {
	kills=$(oom_kills)
	serve
	defer put /proc/sys/vm/nr_hugepages 0
	put /proc/sys/vm/nr_hugepages \
		"$(awk '/^MemAvailable/ { print int(($2 / 1024 - 600) / 2) }' /proc/meminfo)"
	expect_refusal '64 queues of depth [0-9]+ needs [0-9]{4} MiB .* the host can spare' \
		to-host size=64 queues=64 depth=65536 initiator=host
	expect_no_kill
}

queues_past_the_cgroup() {
	limit_to 32M
	serve
	expect_error 1 '2 queues of depth [0-9]+ needs .* cgroup is limited to 32 MiB' \
		in_cgroup transfer to-host size=64 queues=2 depth=65536 initiator=host
	expect_no_kill
}

a_buffer_leaves_room_in_its_cgroup() {
	limit_to 32M
	use_engine rdma
	expect_error 1 'buffer .* needs 36 MiB .* limited to 32 MiB' in_cgroup allocate 31M
	in_cgroup head -c 16M /dev/zero >on-tmpfs
	expect_error 1 'needs 19 MiB .* can spare 1[0-5] of its 32 MiB' in_cgroup allocate 14M
	in_cgroup allocate 8M
	in_cgroup allocate 9M
	expect_no_kill
}

cache_counts_as_spare() {
	limit_to 32M
	to_linux
	# A disk's cache lasts while the disk is open.
	exec 3<"$disk"
	in_cgroup head -c 28M <&3 >/dev/null
	(($(<"$cgroup/memory.current") > 24 << 20)) || fail "the cache is not in the cgroup"
	dev=$other_function use_engine export
	dev=$other_function in_cgroup allocate 20M
	exec 3<&-
	expect_no_kill
}

nvme_queues_past_the_cgroup() {
	limit_to 12M
	use_engine nvme
	allocate 4K
	expect_error 1 'queues of depth 2047 needs .* cgroup is limited to 12 MiB' \
		in_cgroup transfer to-host queues=64 depth=2047
	in_cgroup transfer to-host
	expect_no_kill
}

a_baseline_that_does_not_fit_is_left_out() {
	limit_to 28M
	to_linux
	expect_ok small_bench --force --size 4K,16M --save saved
	expect_match "$stderr" 'memcpy.. at 16M is unknown: .* needs 36.* its cgroup can spare'
	expect_json '.results | .[0].memcpy_bytes_per_s > 0 and .[1].memcpy_bytes_per_s == null' saved
	expect_eq "$(driver_of "$dev")" nvme 'the driver'
	expect_no_kill
}

# Only the baseline calls mbind().
a_kill_in_the_baseline_loses_nothing() {
	need_command strace
	to_linux
	run strace -qq -o /dev/null -e inject=mbind:signal=KILL \
		dpuscope bench -p "$dev" --force --size 4K --runs 2 --count 1 --save saved
	expect_eq "$status" 137 'the status'
	expect_json '.error == null and .results[0].complete' saved
	expect_eq "$(driver_of "$dev")" nvme 'the driver'
}

outputs_and_reports_count_too() {
	limit_to 28M
	from_linux "$dev"
	expect_error 1 'output, which is on a tmpfs, needs 20' small_bench --size 16M --output output
	expect_error 1 'report of 100000 runs needs 1[0-9]{2}' small_bench --size 4K --runs 100000
	expect_no_kill
}

# shellcheck disable=SC2119
need_lab
if [[ $LAB_TOPOLOGY == pair ]]; then
	need_module dpuscope dpuscope-rdma
	cases=(queues_past_the_machine queues_past_the_cgroup a_buffer_leaves_room_in_its_cgroup)
else
	need_module dpuscope dpuscope-nvme dpuscope-export
	need_linux_nvme
	other_function=0000:00:10.0
	cases=(cache_counts_as_spare nvme_queues_past_the_cgroup outputs_and_reports_count_too
		a_baseline_that_does_not_fit_is_left_out a_kill_in_the_baseline_loses_nothing)
fi
for name in "${cases[@]}"; do
	ktap_add "$name" "$name"
done
ktap_main
