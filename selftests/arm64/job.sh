#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 900
# The main job between x86-64 and arm64, whose pages differ in size.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/arm64.sh"
. "$(dirname "$0")/../lib/cli.sh"

data_bytes=300007
# On both sides of each size of page.
sizes=1,4095,4097,16383,16385,65537

test_each_side_gives_its_machine_and_page_size() {
	local sides='[["x86_64", 4096], ["aarch64", 16384]]'

	[[ $LAB_ROLE == host ]] || sides+=' | reverse'
	expect_ok bench --size 64K --count 8 --runs 2 --json
	expect_json "[.environment | ., .agent | [.machine, .page_bytes]] == ($sides)"
	expect_json '.results[0] | .verified and .bytes == 1048576 and
		(.latency_ns | [1, .min, .p50, .max] | . == sort)'
}

# file_arrives DIRECTION INITIATOR OP: at an offset that is within a page only if that is large.
file_arrives() {
	local job=(--direction "$1" --initiator "$2" --op "$3" --offset 4099 --runs 1 --json)

	if [[ $1 == to-host ]]; then
		expect_ok bench "${job[@]}" --input "$far/data" --output copy
		cmp "$data" copy
	else
		expect_ok bench "${job[@]}" --input "$data" --output "$far/$2-$3"
		remote cmp "$far/data" "$far/$2-$3"
	fi
	expect_json ".results[0] | .verified and .bytes == $data_bytes and
		[.direction, .initiator, .op] == [\"$1\", \"$2\", \"$3\"]"
}

# sizes_arrive OPTION...: both ways at once, on two queues.
sizes_arrive() {
	expect_ok bench --direction both --size $sizes --queues 2 --count 5 --runs 1 --warmup 0 \
		--no-latency --json "$@"
	expect_json "[.results[].size_bytes] == [($sizes) | ., .]"
	expect_json '.results[] | .verified and .errors == 0 and .bytes == 5 * .size_bytes'
}

test_recv_takes_a_file_from_send() {
	local receiver

	mkfifo newline
	dpuscope recv -p "$TEST_DEVICE" -o copy -s 1M 0<>newline >out 2>err &
	receiver=$!
	wait_for 60 handover_is_there
	tar -c descriptor.bin buffer.json >handover.tar
	expect_ok remote sh -c "cd $far && tar xm &&
		dpuscope-agent send -p $TEST_REMOTE_DEVICE -f data" <handover.tar
	expect_match "$stdout" "^bytes: $data_bytes"$'\n'
	echo >newline
	finish $receiver
	expect_eq "$status" 0 "the receiver's status"
	cmp "$data" copy
}

for words in {to-host,to-dpu}' '{dpu,host}' rma' {'to-host dpu','to-dpu host'}' '{send,write-imm}; do
	read -r direction initiator op <<<"$words"
	ktap_add "a_file_goes_${direction}_by_${op}_of_the_$initiator" \
		file_arrives "$direction" "$initiator" "$op"
done
for option in --initiator={dpu,host} --op={send,write-imm}; do
	ktap_add "odd_sizes_arrive_with_${option#--}" sizes_arrive "$option"
done

need_bound rdma
need_far_directory
share_data $data_bytes
ktap_main
