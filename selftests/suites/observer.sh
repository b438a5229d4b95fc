#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The observer, against what fio and dd ask of Linux's own nvme driver.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/sampler.sh"
. "$(dirname "$0")/../lib/profile.sh"

is_on() {
	[[ $(setting observer) == *on=$1* ]]
}

probes() {
	grep -c dma_ /sys/kernel/debug/kprobes/list || :
}

read_once=(dd of=/dev/null iflag=direct count=1 status=none)

# The driver's own probing has ended by the time the disk can be read.
watch_linux() {
	to_linux
	use_engine none
}

test_fio_maps_exactly_its_bytes() {
	local job by_segment=0

	watch_linux
	job=(--filename="$disk" --direct=1 --zero_buffers --thread --output=/dev/null)
	capture
	expect_eq "$(setting counter0) $(setting counter1)" 'mapped_bytes_to_host mapped_bytes_to_dpu'
	setting period_us 10000
	setting control 1
	expect_ok fio "${job[@]}" --name=small --rw=randread --bs=4k --size=400k \
		--name=large --rw=read --bs=128k --offset=8m --size=2m \
		--name=out --rw=write --bs=16k --offset=512m --size=160k
	! grep -q dma_iova_link /sys/kernel/debug/kprobes/list || by_segment=1
	setting control 0
	expect_eq "$(sum_of mapped_bytes_to_host)" $((409600 + 2097152))
	expect_eq "$(sum_of mapped_bytes_to_dpu)" 163840
	if ((by_segment)); then
		# This nvme driver maps each run of pages by itself, and fio's may lie anywhere.
		(($(sum_of maps_to_host) >= 116 && $(sum_of maps_to_host) <= 612 &&
			$(sum_of maps_to_dpu) >= 10 && $(sum_of maps_to_dpu) <= 40)) ||
			fail "$(profile_rows)"
	else
		expect_eq "$(sum_of maps_to_host) $(sum_of maps_to_dpu)" '116 10'
		expect_eq "$(profile_rows)" 'observer map:to-host 1K_4K 100 409600 0
observer map:to-host 64K_256K 16 2097152 0
observer map:to-dpu 4K_64K 10 163840 0'
		expect_match "$(ask profile)" \
			'group=dma map name=map:to-dpu bucket=4 count=10 bytes=163840'
	fi
	# The block layer may leave a write's mapping to a kworker, but not a read's.
	expect_match "$(ask processes)" 'comm=fio exited=1 mapped_to_host=2506752 '
	expect_match "$(setting observer)" 'missed=0'
	ask reset
	expect_eq "$(profile_rows)" ''
}

test_it_is_detached_unless_someone_holds_it() {
	local holder

	watch_linux
	"${read_once[@]}" bs=4k if="$disk"
	expect_eq "$(profile_rows)" ''
	expect_eq "$(probes)" 0
	expect_error 1 CAP_SYS_ADMIN as_user netlink-client observe "bdf=$dev"

	netlink-client observe "bdf=$dev" &
	holder=$!
	wait_for 30 is_on 1
	setting enable_observer 1
	setting enable_observer 0
	"${read_once[@]}" bs=4k if="$disk"
	kill -KILL $holder
	# The file says "off" before the probes are gone. They are gone once the holder has ended.
	run wait $holder
	wait_for 30 is_on 0
	"${read_once[@]}" bs=4k if="$disk"
	expect_eq "$(profile_rows)" 'observer map:to-host 1K_4K 1 4096 0'
	expect_eq "$(probes)" 0

	netlink-client observe "bdf=$dev" &
	wait_for 30 is_on 1
	put $debugfs/unbind "$dev"
	expect_eq "$(probes)" 0
}

test_other_users_see_only_their_own_processes() {
	watch_linux
	setting enable_observer 1
	chmod o+r "$disk"
	"${read_once[@]}" bs=8k if="$disk"
	as_user "${read_once[@]}" bs=4k if="$disk"
	expect_match "$(ask processes)" 'uid=0 comm=dd exited=1 mapped_to_host=8192 '
	expect_match "$(as_user netlink-client processes)" \
		"^bdf=$dev pid=[0-9]+ uid=$(id -u "$TEST_USER") comm=dd exited=1 mapped_to_host=4096 maps=1 $"
	expect_eq "$(unshare --pid --fork netlink-client processes)" '' 'in another pid namespace'
}

test_exited_processes_make_room_for_new_ones() {
	watch_linux
	setting enable_observer 1
	fork-readers "$disk" 2200
	"${read_once[@]}" bs=4k if="$disk"
	ask processes >rows
	(($(wc -l <rows) > 1000 && $(wc -l <rows) <= 2049)) || fail "$(wc -l <rows) rows"
	grep -q 'comm=dd ' rows || fail "the newest process has no row"
	expect_eq "$(profile_rows)" "observer map:to-host 1K_4K 2201 $((2201 * 4096)) 0"
}

test_top_and_profile_turn_it_on_while_they_run() {
	watch_linux
	expect_ok dpuscope profile -p "$dev" --json -- "${read_once[@]}" bs=4k if="$disk"
	expect_json '.rows | map(del(.ops_per_s, .bytes_per_s)) == [{source: "observer",
		group: "dma map", api: "map:to-host", bucket: "1K_4K", count: 1, bytes: 4096}]' \
		<(sed -n '/^{/,$p' <<<"$stderr")
	wait_for 30 is_on 0

	start_top -n "$dev"
	"${read_once[@]}" bs=16k if="$disk"
	stop_top
	expect_total '.command == "dd" and .source == "observer"' mapped_bytes 16384
	expect_json 'map(.devices[0]) | all(.sum.mapped_bytes == null and
		.sum.bytes_to_host == (if .processes == [] then 0 else null end))' intervals.json
	wait_for 30 is_on 0
}

need_lab nvme
need_tracing
need_user
need_command fio netlink-client fork-readers
need_module dpuscope
need_linux_nvme
ktap_main
