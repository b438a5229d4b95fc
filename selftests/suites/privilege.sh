#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An unprivileged user, also as root of a user namespace, can neither control a
# device nor read a buffer. Where a file's mode is the first guard, a second
# round opens the file to all, so that the module's own check is what refuses.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/rdma.sh"

tracing=/sys/kernel/tracing
logger_dir=/sys/kernel/debug/cci_pmu_logger
secret=the-contents-of-the-buffer

# Not sudo, which takes most of a second here.
user() {
	setpriv --reuid "$uid" --regid "$gid" --clear-groups "$@"
}

namespace_root() {
	user unshare --user --map-root-user --net --mount "$@"
}

# can_open WHO REDIRECTION FILE...: prints those that open.
can_open() {
	# shellcheck disable=SC2016
	"$1" bash -c 'for file; do
		if eval "{ : $0\"\$file\"; }" 2>/dev/null; then echo "$file"; fi
	done' "${@:2}"
}

# open_to_all FILE...: until the case ends.
open_to_all() {
	local mode file
	local -A by_mode

	while read -r mode file; do
		by_mode[$mode]+=" $file"
	done < <(stat -c '%a %n' "$@")
	for mode in "${!by_mode[@]}"; do
		# shellcheck disable=SC2086
		defer chmod "$mode" ${by_mode[$mode]}
	done
	chmod a+rwX "$@"
}

state() {
	cat "$class"/{engine,state,buffer_size,control,period_us,counter?} \
		"$device_dir"/{enable_*,observer}
	head -c ${#secret} "$device_dir/buffer/data"
}

expect_nothing_changed() {
	expect_eq "$(state)" "$state_before" 'the state'
}

expect_none_opens() {
	expect_eq "$(can_open "$1" '<' "${@:2}"; can_open "$1" '>>' "${@:2}")" '' 'what opens'
}

debugfs_is_closed() {
	local files

	mapfile -t files < <(find $debugfs $logger_dir -type f)
	((${#files[@]} > 30)) || fail "there are only ${#files[@]} files"
	open_to_all /sys/kernel/debug
	expect_none_opens "$1" "${files[@]}"
	open_to_all "${files[@]}"
	expect_none_opens "$1" "${files[@]}"
	expect_error 1 'not permitted' "$1" cat "$device_dir/buffer/data"
	expect_nothing_changed
}

sysfs_is_read_only() {
	local files=("$class"/{control,period_*,counter?}) all

	mapfile -t all < <(find "$class/" "$pmu_dir/" -type f)
	expect_eq "$(can_open "$1" '>>' "${all[@]}")" '' 'what opens'
	open_to_all "${files[@]}"
	run "$1" tee "${files[@]}" <<<1
	expect_eq "$(grep -c 'not permitted' <<<"$stderr")" ${#files[@]} refusals
	run "$1" cat "${all[@]}"
	expect_match "$stdout" "$TEST_DEVICE"
	expect_no_match "$stdout" "$secret"
	expect_nothing_changed
}

netlink_only_answers_queries() {
	local request queries=(device get counters profile processes)
	local controls=(bind unbind 'set control=1' observe reset)

	expect_eq $((${#queries[@]} + ${#controls[@]})) \
		"$(grep -cP '^\tDPUSCOPE_CMD_(?!UNSPEC)' "$checkout/uapi/dpuscope_netlink.h")" commands
	for request in "${controls[@]}"; do
		# shellcheck disable=SC2086
		expect_error 1 'not permitted.*CAP_SYS_ADMIN' \
			"$1" timeout 20 netlink-client $request "bdf=$TEST_DEVICE"
	done
	# shellcheck disable=SC2016
	expect_ok "$1" bash -ec 'for query; do netlink-client "$query" "bdf=$0"; done' \
		"$TEST_DEVICE" "${queries[@]}"
	expect_match "$stdout" bytes_to_host
	expect_no_match "$stdout" "$secret|pid="
	expect_nothing_changed
}

the_char_device_is_closed() {
	expect_error 1 'Permission denied' "$1" chardev-client "$node"
	open_to_all "$node"
	expect_error 1 'not permitted' "$1" chardev-client "$node"
	expect_none_opens "$1" "$node"
}

# An administrator may open perf to all. It then gives the totals that sysfs has, and no samples.
the_pmu_only_counts() {
	local paranoid=/proc/sys/kernel/perf_event_paranoid type

	type=$(<"$pmu_dir/type")
	defer put $paranoid "$(<$paranoid)"
	put $paranoid 1
	expect_error 1 'Permission denied' "$1" pmu-client "$type" count
	put $paranoid -1
	expect_ok "$1" pmu-client "$type" count
	expect_error 1 'Invalid argument' "$1" pmu-client "$type" sample
	expect_error 1 'Invalid argument' "$1" pmu-client "$type" task
}

modules_stay_as_they_are() {
	local parameters=(/sys/module/{dpuscope,pmu_logger}/parameters/*)

	expect_eq "$(stat -c %a "${parameters[@]}" | sort -u)" 444 "the parameters' mode"
	expect_eq "$(can_open "$1" '>>' "${parameters[@]}")" '' 'what opens'
	expect_error 1 'not permitted' "$1" rmmod pmu_logger
}

for who in user namespace_root; do
	for check in debugfs_is_closed sysfs_is_read_only netlink_only_answers_queries \
		the_char_device_is_closed the_pmu_only_counts modules_stay_as_they_are; do
		ktap_add "$check,$who" "$check" "$who"
	done
done

test_the_checks_can_fail() {
	expect_eq "$(namespace_root id -u) $(user id -u)" "0 $uid"
	expect_eq "$(can_open env '<' "$device_dir/buffer/data")" "$device_dir/buffer/data"
	expect_eq "$(can_open env '>>' "$node")" "$node"
	expect_match "$(netlink-client processes)" pid=
}

# Prints how often the driver was asked for its counters while CMD ran.
driver_reads() {
	local before

	before=$(awk '$1 == "dpuscope_test" { print $2 }' $tracing/kprobe_profile)
	"$@" >output
	awk -v before="$before" '$1 == "dpuscope_test" { print $2 - before }' $tracing/kprobe_profile
}

uptime_cs() {
	local now

	read -r now _ </proc/uptime
	echo $((10#${now/./}))
}

# On a card, each of these reads is a firmware command.
test_queries_cannot_flood_the_driver() {
	local dump=(netlink-client counters "bdf=$TEST_DEVICE" repeat=100) start_cs reads allowed

	echo 'p:dpuscope_test rxe_ib_get_hw_stats' >>$tracing/kprobe_events
	defer eval "echo -:dpuscope_test >>$tracing/kprobe_events"
	put $tracing/events/kprobes/dpuscope_test/enable 1
	defer put $tracing/events/kprobes/dpuscope_test/enable 0

	start_cs=$(uptime_cs)
	reads=$(driver_reads user "${dump[@]}")
	allowed=$((($(uptime_cs) - start_cs) / 10 + 2))
	note "100 dumps made $reads reads, of $allowed allowed"
	((reads >= 1 && reads <= allowed)) || fail "too many"
	expect_eq "$(grep -c 'name=sent_pkts .*total=' output)" 100 answers
	(($(driver_reads "${dump[@]}") >= 100)) || fail "root did not get fresh totals"
}

# The umask is the most careless, and the directory is open to all.
test_files_keep_the_token_and_the_data() {
	local who token receiver

	allocate 0
	echo $secret >input
	install -m 600 /dev/null received
	mkfifo newline
	(umask 0 && exec dpuscope recv -p "$TEST_DEVICE" -o received -s 4K --json 0<>newline &>log) &
	receiver=$!
	wait_for 30 test -s descriptor.bin -a -s buffer.json
	token=$(od -An -tx1 -j32 -N16 descriptor.bin | tr -d ' ')
	expect_ok dpuscope-agent send --json -f input
	for who in user namespace_root; do
		expect_none_opens "$who" descriptor.bin buffer.json
	done
	echo >newline
	wait $receiver
	cmp input received
	for who in user namespace_root; do
		expect_none_opens "$who" received
	done
	expect_no_match "$stdout$(<log)$(dmesg)" "$token|$secret"

	(umask 077 && dpuscope bench -p "$TEST_DEVICE" --remote 'sh -c' --runs 1 --input input \
		--output output --tag t --save results.json >/dev/null)
	expect_eq "$(stat -c %a output results.json {times,bw}_t.csv | sort -u)" 600 "their mode"
	expect_no_match "$(cat results.json ./*.csv)" "$secret"
}

need_lab pair
need_user
uid=$(id -u "$TEST_USER") gid=$(id -g "$TEST_USER")
need_module dpuscope dpuscope-rdma
use_engine rdma
need_module pmu_logger
find_class
node=/dev/${class##*/} pmu_dir=/sys/bus/event_source/devices/${class##*/}
allocate 4K || fail "cannot make a buffer"
# A job gives root a row among the processes.
dpuscope-agent serve "$device_dir/buffer/descriptor" &
transfer to-host || fail "cannot run a job"
put "$device_dir/buffer/data" $secret
state_before=$(state)
ktap_main
