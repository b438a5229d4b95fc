#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The nvme engine, on controllers of several shapes. Linux's own driver is the
# witness of what the namespaces hold.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/engine.sh"
. "$(dirname "$0")/../lib/spare.sh"

# Past two commands of the longest kind, and no multiple of any.
data_bytes=$((9 * 1024 * 1024 + 4096))
data=$suite_dir/data

# seed FILE: makes it the start of the namespace.
seed() {
	to_linux
	dd if="$1" of="$disk" bs=512K oflag=direct status=none
	from_linux "$dev"
}

# witness FILE: compares it with the start of the namespace.
witness() {
	to_linux
	dd if="$disk" of=found bs=512K iflag=direct,count_bytes count="$(stat -c %s "$1")" status=none
	from_linux "$dev"
	cmp "$1" found
}

# shape NAME BLOCK_BYTES MAX_OP_BYTES
shape() {
	local dev=${spare[$1]} block=$2 ops=$(((data_bytes + $3 - 1) / $3))
	local bytes=$((data_bytes - 3 * $2))

	seed "$data"
	use_engine nvme
	allocate $((data_bytes + 4096))
	transfer to-host size=$data_bytes
	expect_result bytes=$data_bytes ops=$ops verified_bytes=$data_bytes check=earlier-pass
	cmp -n $data_bytes "$data" "$debugfs/$dev/buffer/data"
	transfer to-host size=$bytes offset=4092 first_block=3 queues=2 completion=irq
	cmp -n $bytes -i $((3 * block)):4092 "$data" "$debugfs/$dev/buffer/data"

	# The buffer now starts with what the blocks do not hold, and two of them are allowed in vain.
	bytes=$((bytes - block))
	{
		head -c "$block" "$data"
		head -c $bytes "$debugfs/$dev/buffer/data"
		tail -c $((3 * block)) "$data"
	} >wanted
	transfer to-dpu size=$bytes allow_write=1:$((bytes / block + 2))
	expect_result bytes=$bytes verified_bytes=$bytes check=read-back
	put $debugfs/unbind "$dev"
	witness wanted
}

test_512_byte_blocks_mdts_3() { shape small_3 512 32768; }
test_512_byte_blocks_mdts_10() { shape small_10 512 4194304; }
test_4096_byte_blocks_mdts_3() { shape large_3 4096 32768; }
test_4096_byte_blocks_mdts_10() { shape large_10 4096 4194304; }

test_bench_copies_files_exactly() {
	local bench=(dpuscope bench -p "$dev" --engine nvme --runs 1 --json)

	head -c 3M "$data" >input
	expect_ok "${bench[@]}" --direction to-dpu --input input --allow-write 0:6144
	expect_json '.results[0] | .verified and .check == "read-back"'
	witness input
	expect_ok "${bench[@]}" --size 3M --output output
	expect_json '.path == "nvme" and .emulated and .results[0].check == "earlier-pass"'
	cmp input output
	expect_eq "$(driver_of "$dev")" '' driver
}

test_writing_needs_consent() {
	dev=${spare[small_3]}
	head -c 64K "$data" >before
	seed before
	use_engine nvme
	allocate 64K
	expect_refusal 'destroys data.*--allow-write' to-dpu size=4K
	expect_refusal 'destroys data' both size=4K
	expect_refusal 'allowed range has only 7 blocks' to-dpu size=4K allow_write=0:7
	expect_refusal 'goes past namespace 1' to-dpu size=4K allow_write=0:99999999
	put $debugfs/unbind "$dev"
	witness before
}

test_limits_are_named() {
	dev=${spare[large_3]}
	use_engine nvme
	allocate 20M
	expect_refusal 'not a multiple of .* block size, 4096 bytes' to-host size=4608
	expect_refusal 'past namespace 1, which has 16777216 bytes' to-host size=17M
	expect_refusal 'past namespace 1' to-host size=8K first_block=4095
	expect_refusal 'past namespace 1' to-host size=4K first_block=18446744073709551615
	expect_refusal 'two ranges' both size=9M allow_write=0:4096
	expect_refusal 'multiples of 4' to-host size=4K offset=2
	transfer to-host size=4K first_block=4095
}

test_a_range_skips_what_does_not_fit() {
	expect_ok dpuscope bench -p "${spare[large_3]}" --size 64:8K --count 2 --runs 1 --json
	expect_json '[.results[].size_bytes] == [4096, 8192]'
}

test_depth_and_queues_are_what_the_controller_grants() {
	expect_ok dpuscope bench -p "${spare[small_3]}" --size 512 --count 5000 --runs 1 \
		--depth 4000 --queues 8 --json
	expect_json '.results[0] | .depth == 2047 and .queues == 2 and .verified'
}

test_a_duration_chooses_the_count() {
	local count

	use_engine nvme
	allocate 4K
	transfer to-host duration=1ns
	expect_result count=1 bytes=4096 verified=1
	transfer to-host duration=0.5s
	count=$(result count)
	((count > 1)) || fail "the count is $count"
	expect_result bytes=$((count * 4096)) verified=1
	note "$count transfers took $(result time_ns) ns"
}

test_a_dpu_window_is_refused() {
	expect_error 2 'no --dpu-window' dpuscope bench -p "${spare[small_3]}" --size 512 \
		--dpu-window 1M
}

test_metadata_is_refused() {
	use_odd_controller
	expect_error 1 'namespace 5 has 8 bytes of metadata' dpuscope bench -p "$dev" --size 512:4K
}

test_a_write_needs_one_of_several_namespaces_named() {
	local write place='bytes 32768 to 40959'
	local disk='QEMU NVMe Ctrl, serial number odd, namespace 9, blocks of 4096 bytes'

	use_odd_controller
	write=(dpuscope bench -p "$dev" --runs 1 --count 1 --size 4K:16K --allow-write 8:2)
	use_engine nvme
	expect_error 1 'several namespaces .5, 9.*--namespace' "${write[@]}" --direction to-dpu
	expect_error 1 'no active namespace 6; .* has 5, 9' "${write[@]}" --namespace 6
	expect_ok "${write[@]}" --direction both --namespace 9 --save saved
	expect_eq "$(grep overwriting <<<"$stderr")" "dpuscope: overwriting $place of $dev: $disk"
	expect_match "$stdout" "$disk.*overwritten.*$place"
	expect_json '.results | map(select(.size_bytes == 8192) | .disk) == ([40960, 32768] |
		map({ model: "QEMU NVMe Ctrl", serial: "odd", namespace: 9, block_bytes: 4096,
		      first_byte: ., last_byte: (. + 8191) }))' saved

	allocate 4K
	expect_refusal 'several namespaces' to-dpu allow_write=8:1
	transfer to-dpu allow_write=8:1 namespace=9
	expect_result 'model=QEMU NVMe Ctrl' serial=odd namespace=9 block_bytes=4096 disk_offset=32768
}

# With these ids the engine asks about each of 256 ids, and all but the first are inactive.
test_namespaces_are_found_without_a_list() {
	dev=${spare[old]}
	expect_eq "$(<"$pci/devices/$dev/device")" 0x5845
	use_engine nvme
	allocate 4K
	transfer to-dpu allow_write=0:8 check=0
	expect_result namespace=1
	expect_refusal 'no active namespace 2; the controller has 1' to-host namespace=2
}

test_a_media_error_adds_no_bytes() {
	local bench=(dpuscope bench -p "${spare[faulty]}" --runs 1)

	dev=${spare[faulty]}
	use_engine nvme
	expect_error 1 'Read from block 2048 failed: unrecovered read error' \
		"${bench[@]}" --size 2M --output output
	[[ ! -e output ]] || fail "it wrote an output"
	expect_error 1 'Write from block 4096 failed: write fault' \
		"${bench[@]}" --size 4K --direction to-dpu --allow-write 4096:8

	allocate 2M
	expect_refusal 'unrecovered read error' to-host size=2M depth=1 check=0
	expect_ok dpuscope list --json
	expect_json '.devices[0] | .bytes_to_host == 1048576 and .errors == 1'
	transfer to-host size=1M
}

# As a DPU's null back end may: each Read succeeds, and brings whatever was lying about.
test_a_device_that_stores_nothing_fails_the_check() {
	expect_error 1 'wrong data at offset' dpuscope bench -p "${spare[null]}" --size 4K \
		--runs 1 --count 1 --direction to-dpu --allow-write 0:8
}

test_only_irq_completion_interrupts() {
	use_engine nvme
	allocate 64K
	start_endless
	expect_no_match "$(</proc/interrupts)" dpuscope
	kill "$endless"
	expect_endless_fails
	start_endless completion=irq queues=2
	# shellcheck disable=SC2016
	wait_for 30 awk '/dpuscope_nvme/ && $2 + $3 { n++ } END { exit n != 2 }' /proc/interrupts
}

test_a_lone_queue_interrupts_its_own_cpu() {
	local irq cpus

	use_engine nvme
	allocate 64K
	start_endless completion=irq
	irq=$(awk -F : '/dpuscope_nvme/ { print $1 + 0 }' /proc/interrupts)
	cpus=$(awk '/^Cpus_allowed_list/ { print $2 }' "/proc/$(pgrep '^dpuscope[0-9]+/0$')/status")
	expect_match "$cpus" '^[0-9]+$'
	expect_eq "$(<"/proc/irq/$irq/smp_affinity_list")" "$cpus" "the interrupt's CPUs"
}

test_a_job_takes_and_gives_named_values() {
	local node line

	use_engine nvme
	node=/dev/$(basename "$(class_of "$dev")")
	expect_ok chardev-client "$node" alloc=65536 start-attrs=size_bytes:4096,queues:2 \
		run-attrs=count:5 latency-attrs=
	for line in 'start-attrs ok ' 'depth[0]=16' 'queues[0]=2' 'check[0]=1' 'flow_initiator[0]=2' \
		'flow_initiator[1]=0' 'flow_check[0]=earlier-pass' 'bytes[0]=20480' 'bytes[1]=0' \
		'ops[0]=5' 'verified_bytes[0]=4096' 'samples[0]=5'; do
		grep -qxF "$line" <<<"$stdout" || fail "the answers lack '$line'"
	done

	# The two forms of a call mix, and an answer never runs past its room.
	expect_ok chardev-client "$node" alloc=65536 start-attrs=size_bytes:4096 run run-short=count:2
	expect_match "$stdout" $'run ok \nnr=[1-9][0-9]\ncount.0.=2\nwarmup.0.=0\nrun-short ok'

	expect_ok chardev-client "$node" alloc=65536 start-attrs=size_bytes:4096,colour:1 \
		start-attrs=size_bytes:4096,depth:4294967297 start-attrs=depth:1 \
		run-short=count:1,warmup:0,latency:0 run-attrs=count:1,count:1,count:1,count:1,count:1
	expect_match "$stdout" 'EOPNOTSUPP this module has no parameter "colour"'
	expect_match "$stdout" 'EINVAL depth 4294967297 is out of range'
	expect_match "$stdout" 'EINVAL size 0 is out of range'
	expect_match "$stdout" 'EINVAL 3 parameters do not fit'
	expect_match "$stdout" 'E2BIG the call has only'
}

plug_controllers() {
	local name block mdts fault=file.inject-error

	for name in small_3 small_10 large_3 large_10; do
		[[ $name == small* ]] && block=512 || block=4096
		mdts=${name#*_}
		spare_disk $name 16M
		spare_add $name "nvme,drive=$name,mdts=$mdts,max_ioqpairs=2,$(
			)logical_block_size=$block,physical_block_size=$block"
	done
	spare_drive faulty "driver=raw,file.driver=blkdebug,file.image.driver=null-co,$(
		)file.image.read-zeroes=on,$fault.0.event=read_aio,$fault.0.iotype=read,$(
		)$fault.0.sector=2048,$fault.1.event=write_aio,$fault.1.iotype=write,$fault.1.sector=4096"
	spare_add faulty nvme,drive=faulty
	spare_drive null driver=null-co,read-zeroes=on
	spare_add null nvme,drive=null
	spare_drive old driver=null-co,read-zeroes=on
	spare_add old nvme,drive=old,use-intel-id=on
	spare_plug
}

need_lab nvme
need_module dpuscope dpuscope-nvme
random_file "$data" $data_bytes
plug_controllers
need_linux_nvme
ktap_main
