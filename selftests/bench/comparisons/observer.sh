#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What Linux's nvme driver keeps of its rate under the observer, and under bpftrace counting the same.
# lab: --topology nvme
# timeout: 600
. "$(dirname "$0")/../lib/bench.sh"
. "$(dirname "$0")/../../lib/sampler.sh"

# Count, bytes and sizes, by direction and by process. A read of 4 KiB maps one page.
program() {
	local probe=tracepoint:dma:dma_map_page size='args->size' dir='args->dir'

	if [[ $(setting observer) == *kprobes* ]]; then
		probe=kprobe:dma_map_page_attrs size=arg3 dir=arg4
	elif [[ -d $tracefs/events/dma/dma_map_phys ]]; then
		probe=tracepoint:dma:dma_map_phys
	fi
	printf '%s ' "$probe { @maps[pid] = count(); @bytes[pid, $dir] = sum($size);" \
		"@sizes[$dir] = hist($size); }" 'interval:ms:500 { printf("attached\n"); }'
}

iops() {
	fio --name=reads --filename="$disk" --direct=1 --rw=randread --bs=4k --ioengine=libaio \
		--iodepth=32 --time_based --runtime=2 --thread --output-format=json |
		jq '.jobs[0].read.iops'
}

under_observer() {
	setting profile reset
	setting enable_observer 1
	iops
	setting enable_observer 0
	[[ $(profile_rows) ]] || fail "the observer saw nothing"
}

has_settled() {
	grep -q attached bpftrace.out || has_ended "$1"
}

under_bpftrace() {
	local tracer

	: >bpftrace.out
	# With no source tree it takes its types from BTF. Debian's split headers defeat it.
	BPFTRACE_KERNEL_SOURCE='' bpftrace -B line -e "$(program)" >bpftrace.out &
	tracer=$!
	wait_for 120 has_settled $tracer
	grep -q attached bpftrace.out || fail "bpftrace did not attach"
	iops
	kill -TERM $tracer
	wait $tracer
	grep -q '^@maps' bpftrace.out || fail "bpftrace saw nothing"
}

need_lab nvme
need_tracing
need_command fio bpftrace
need_module dpuscope
need_linux_nvme
to_linux
use_engine none

compare "observer against bpftrace" IOPS at-least 1.0 under_observer under_bpftrace
compare "observer against nothing" IOPS none 0 under_observer iops
