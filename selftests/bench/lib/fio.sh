# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The nvme engine against fio on Linux's own driver. They take turns with the
# function, and both only read, always from its first block.
# shellcheck source=selftests/lib/engine.sh
. "$bench_lib/../../lib/engine.sh"

reading_s=${BENCH_SECONDS:-2}

# our_iops SIZE DEPTH [OPTION]...: with checking and latency recording on, as a user has them.
our_iops() {
	dpuscope bench -p "$dev" --engine nvme --force --size "$1" --depth "$2" "${@:3}" \
		--runs 1 --duration "${reading_s}s" --json |
		jq -e '.results[0] | select(.verified and .latency_ns.p50) | .ops * 1e9 / .time_ns'
}

# fio_iops SIZE DEPTH [OPTION]...: without batching, fio would be no fair peer.
fio_iops() {
	wait_for 60 find_disk
	timeout -k 5 $((reading_s + 60)) fio --name=peer --filename="$disk" --readonly --direct=1 \
		--rw=randread --norandommap --bs="$1" --size="$1" --iodepth="$2" \
		--ioengine=io_uring "${@:3}" --fixedbufs --registerfiles --iodepth_batch_submit="$2" \
		--iodepth_batch_complete_min=1 --iodepth_batch_complete_max="$2" --gtod_reduce=1 \
		--time_based --ramp_time=200ms --runtime="$reading_s" --output-format=json |
		jq -e '.jobs[0] | select(.error == 0) | .read.iops'
}

# compare_with_fio SUFFIX
compare_with_fio() {
	need_device
	need_consent_to_force
	need_command fio
	need_module dpuscope dpuscope-nvme
	# On a real host, the driver would claim other functions too.
	if [[ ${LAB_ROLE-} && ! -d /sys/module/nvme ]]; then
		modprobe nvme poll_queues=2 || fail "cannot load nvme"
		defer modprobe -r nvme
	fi
	[[ $(driver_of "$dev") == nvme ]] || skip "needs a function that the nvme driver holds"

	if (($(</sys/module/nvme/parameters/poll_queues))); then
		compare "fio 4 KiB depth 1$1" IOPS at-least 1.5 "our_iops 4K 1" "fio_iops 4K 1 --hipri"
		compare "fio 4 KiB depth 32$1" IOPS at-least 1.3 "our_iops 4K 32" "fio_iops 4K 32 --hipri"
	else
		# fio cannot poll, which would make the targets too easy.
		compare "fio 4 KiB depth 1, unpolled$1" IOPS none 0 "our_iops 4K 1" "fio_iops 4K 1"
		compare "fio 4 KiB depth 32, unpolled$1" IOPS none 0 "our_iops 4K 32" "fio_iops 4K 32"
	fi
	compare "fio 512 KiB depth 8$1" IOPS at-least 1.1 "our_iops 512K 8" "fio_iops 512K 8"
	# fio has a buffer for each command in flight, where dpuscope reuses one by default.
	compare "fio 512 KiB, 8 buffers$1" IOPS none 0 "our_iops 512K 8 --window 4M" "fio_iops 512K 8"
}
