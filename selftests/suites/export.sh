#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The export engine, with QEMU's edu device as the DPU and edu-firmware as its firmware.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/engine.sh"
. "$(dirname "$0")/../lib/spare.sh"

memory_bytes=4000
buffer_bytes=13000
bits=28

is_bouncing() {
	[[ $(</proc/cmdline) == *swiotlb=*force* ]]
}

# Puts random bytes in the device's memory, and what a fill makes of them in "expected".
load_device() {
	local buffer=$debugfs/$dev/buffer

	random_file memory $memory_bytes
	cat memory{,,,} >expected
	truncate -s $buffer_bytes expected
	use_engine export dma_bits=$bits
	allocate $memory_bytes
	cat memory >"$buffer/data"
	put "$buffer/sync" device
	edu-firmware "$dev" "$buffer/descriptor" load
	allocate 0
}

# receive FIRMWARE OPTION...: recv, with FIRMWARE run before its newline.
receive() {
	{
		wait_for 60 handover_is_there
		"$1" "$dev" descriptor.bin fill
		echo
	} | dpuscope recv -p "$dev" --engine export --dma-bits $bits -s $buffer_bytes \
		-o output "${@:2}"
}

test_the_device_reads_and_writes_the_buffer() {
	local buffer=$debugfs/$dev/buffer

	load_device
	allocate $buffer_bytes
	edu-firmware "$dev" "$buffer/descriptor" fill
	put "$buffer/sync" cpu
	cmp expected "$buffer/data"
}

test_recv_checks_against_a_file() {
	load_device
	put $debugfs/unbind "$dev"
	expect_ok receive edu-firmware --expect expected --json
	expect_json ".bytes == $buffer_bytes and .time_ns == null and .verified"
	cmp expected output
	expect_eq "$(driver_of "$dev")" '' driver
}

test_recv_fails_if_nothing_came() {
	random_file expected $buffer_bytes
	expect_error 1 'offset' receive true --expect expected
}

test_recv_verifies_nothing_by_itself() {
	expect_ok receive true --json
	expect_json '.verified != true'
}

test_addresses_fit_the_mask_and_cover_the_buffer() {
	local address size total=0

	! is_bouncing || skip "needs DMA that is not bounced"
	use_engine export dma_bits=26
	allocate 5000000
	expect_json '.dma_bits == 26' "$debugfs/$dev/buffer/info"
	while read -r address size; do
		((address + size <= 1 << 26)) || fail "$address is out of reach"
		total=$((total + size))
	done < <(jq -r '.segments[] | "\(.bus_address) \(.size_bytes)"' "$debugfs/$dev/buffer/info")
	expect_eq $total 5000000 total
}

test_a_buffer_beyond_the_mask_is_refused() {
	! is_bouncing || skip "needs DMA that is not bounced"
	expect_error 1 'addresses have 24 bits' \
		dpuscope recv -p "$dev" --engine export --dma-bits 24 -s 32M -o output
	expect_error 1 '24 to 64 bits' dpuscope bind "$dev" --engine export --dma-bits 12
}

test_a_buffer_leaves_low_memory_to_others() {
	local pages

	((!LAB_IOMMU)) || skip "needs a guest with no IOMMU"
	! is_bouncing || skip "needs DMA that is not bounced"
	grep -qE '^ +managed +[1-9]' <(sed -n '/zone *Normal/,/managed/p' /proc/zoneinfo) ||
		skip "needs memory above 4 GiB"
	pages=$(awk '$1 == "Node" { low = $4 ~ /^DMA/ } low && $1 == "managed" { n += $2 }
		END { print n }' /proc/zoneinfo)
	use_engine export dma_bits=32
	run allocate $((pages * 4096 * 9 / 10))
	expect_match "$(<"$debugfs/$dev/error")" 'not enough low memory'
	allocate 64M
}

test_bus_mastering_lasts_as_long_as_the_buffer() {
	local mask

	mask=$(<"$pci/devices/$dev/dma_mask_bits")
	use_engine export dma_bits=40
	expect_eq "$(bus_master) $(<"$pci/devices/$dev/dma_mask_bits")" '0 40'
	allocate 4K
	expect_eq "$(bus_master)" 1
	allocate 0
	expect_eq "$(bus_master)" 0
	allocate 4K
	put $debugfs/unbind "$dev"
	expect_eq "$(bus_master) $(<"$pci/devices/$dev/dma_mask_bits")" "0 $mask"
}

test_bench_says_why_not() {
	run dpuscope bench -p "$dev" --engine export
	((status != 0)) || fail "expected failure"
	expect_match "$stderr" 'own DMA'
}

# Bounce buffers may lie anywhere below 4 GiB, so the kernel's would be out of edu's reach.
test_forced_bouncing() {
	is_bouncing || skip "needs swiotlb=force"
	expect_error 1 'bounces all DMA' dpuscope bind "$dev" --engine export
	use_engine export dma_bits=32
	allocate 4K
	expect_json .bounced "$debugfs/$dev/buffer/info"
}

need_lab "${LAB_TOPOLOGY-}"
need_module dpuscope dpuscope-export
if [[ $LAB_TOPOLOGY != edu ]]; then
	! is_bouncing || bits=32
	spare_add edu edu,dma_mask=$(((1 << bits) - 1))
	spare_plug
	dev=${spare[edu]}
fi
ktap_main
