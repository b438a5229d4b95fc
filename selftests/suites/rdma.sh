#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 600
# The rdma engine and the agent, through debugfs. cmp checks the data, apart
# from the module's own check.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/loss.sh"
. "$(dirname "$0")/../lib/rdma.sh"

# More than one MR holds on rxe (2 MiB) or siw (1 MiB).
large=$((2 * 1024 * 1024 + 4097))

# Each side keeps what it sends, and a copy of what it should get.
make_data() {
	random_file "$suite_dir/to-host.bin" $large
	random_file "$suite_dir/to-dpu.bin" $large
	tar -C "$suite_dir" -c to-host.bin to-dpu.bin | remote tar -C "$dpu_dir" -x
}

# publish [KEY=VALUE]...: a new buffer, with a new token.
publish() {
	allocate "8M $*"
}

serve_files() {
	start_agent --input to-host.bin --output received.bin
}

# The cases that need only a working agent share one.
need_agent() {
	if [[ -e $suite_dir/serving ]] && signal_agent 0; then
		return
	fi
	publish
	serve_files
	: >"$suite_dir/serving"
}

# For a case that brings its own buffer and agents.
start_afresh() {
	rm -f "$suite_dir/serving"
	allocate 0
	end_agent
	defer end_agent
}

# move DIRECTION SIZE COUNT [KEY=VALUE]...
move() {
	local size=$2 count=$3 offset=0 direction directions=("$1")

	[[ $1 != both ]] || directions=(to-host to-dpu)
	[[ ! $* =~ offset=([0-9]+) ]] || offset=${BASH_REMATCH[1]}
	[[ $1 == to-host ]] ||
		dd if="$suite_dir/to-dpu.bin" of="$device_dir/buffer/data" bs=1M count="$size" \
			seek="$offset" iflag=count_bytes oflag=seek_bytes conv=notrunc status=none
	transfer "$1" "size=$size" "count=$count" "${@:4}"

	for direction in "${directions[@]}"; do
		expect_eq "$(result bytes "$direction")" $((size * count)) "$direction bytes"
		expect_eq "$(result verified "$direction")" 1 "$direction verified"
	done
	[[ $1 == to-dpu ]] ||
		cmp -n "$size" -i "0:$(result buffer_offset to-host)" "$suite_dir/to-host.bin" \
			"$device_dir/buffer/data"
	[[ $1 == to-host ]] ||
		on_dpu "cmp -n $size to-dpu.bin received.bin && truncate -s 0 received.bin"
}

moves() {
	need_agent
	[[ $* != *write-imm* || $path != iwarp ]] || skip "iWARP has no write-imm"
	move "$@"
}

add_move() {
	local name="$*"

	ktap_add "${name// /,}" moves "$@"
}

add_moves() {
	local way

	for way in 'to-host initiator=dpu' 'to-host initiator=host' 'to-dpu initiator=dpu' \
		'to-dpu initiator=host' {to-host,to-dpu}' op='{send,write-imm}; do
		add_move "${way% *}" $large 1 "${way#* }"
	done
	# Both directions at once cover the same eight ways in half the jobs.
	for way in initiator={dpu,host} op={send,write-imm}; do
		add_move both 1 3 "$way" depth=1
		# More operations than the ring has receives, and no multiple of its credit.
		add_move both 64 701 "$way" depth=64 completion=irq
		add_move both 4097 41 "$way" queues=3 window=64K pattern=random offset=13
		# Stripes, of which the last queue's is empty.
		add_move both 9000 2 "$way" queues=4
	done
	add_move both 64 300 initiator=host depth=65536
	add_move both 64 300 op=send depth=65536
	add_move to-host 4097 4 window=6M offset=2095000
}

test_names_its_path() {
	need_agent
	move to-host 4096 1
	expect_eq "$(result path)" "$path"
	expect_json '.port > 0 and .protocol_min <= .protocol_max' "$device_dir/buffer/info"
	[[ -d /sys/class/infiniband/$via ]] || fail "$via is no RDMA device"
	[[ -z ${LAB_ROLE-} ]] || expect_eq "$(result emulated)" 1
}

test_splits_at_the_mr_limit() {
	need_lab
	need_agent
	move to-host $large 1 initiator=host
	expect_eq "$(result ops)" "$([[ $path == iwarp ]] && echo 3 || echo 2)"
}

# The module's check covers the window, and the agent's files hold one transfer.
test_a_window_on_the_dpu_is_used_and_checked() {
	local way

	need_agent
	for way in initiator={dpu,host} op=send; do
		move both 100 50 "$way" queues=3 dpu_window=2K latency=0
		expect_eq "$(result verified_bytes to-dpu)" $((15 * 100)) "$way: checked bytes"
	done
	# This run leaves most of the slots unused, and they must keep their poison.
	move both 600001 3 initiator=host queues=2 dpu_window=6M
	expect_eq "$(result verified_bytes to-dpu)" $((3 * 600001))
	expect_error 1 'dpu_window 128 is too small.* 228' transfer to-dpu size=100 queues=2 \
		dpu_window=128
}

test_reads_have_a_latency() {
	local way

	need_agent
	for way in 'to-host initiator=host' 'to-dpu initiator=dpu'; do
		move "${way% *}" 64 20 "${way#* }" depth=1
		expect_eq "$(result latency_samples)" 20
		(($(result latency_min_ns) > 0))
		(($(result latency_max_ns) <= $(result time_ns)))
	done
}

test_iwarp_refuses_write_imm_and_has_no_write_latency() {
	[[ $path == iwarp ]] || skip "needs iWARP"
	need_agent
	expect_error 1 'iWARP.*write-imm' transfer to-host size=64 op=write-imm
	move both 64 5 op=send depth=1
	expect_eq "$(result latency_min_ns)" ''
}

test_the_agent_outlives_a_failed_job() {
	need_agent
	expect_error 1 'on the DPU: .*to-host.bin' transfer to-host size=$((large + 1))
	move to-host 4097 1
}

# The module's deadlines are well within 10 s; the rest is for a loaded machine.
expect_run_fails() {
	local start_s=$SECONDS

	expect_endless_fails
	((SECONDS - start_s <= 20)) || fail "the run took $((SECONDS - start_s)) s to fail"
	expect_match "$(result error)" "$1"
}

test_the_agent_outlives_a_killed_writer() {
	need_agent
	start_endless initiator=host
	kill -TERM "$endless"
	expect_run_fails interrupted
	move both 4097 2
}

test_a_killed_agent_fails_the_run() {
	local initiator

	start_afresh
	publish
	for initiator in dpu host; do
		serve_files
		start_endless initiator=$initiator
		end_agent
		expect_run_fails 'disconnected|is gone'
	done
	serve_files
	move both 4097 2
}

test_a_stopped_agent_fails_the_run() {
	start_afresh
	publish
	serve_files
	start_endless initiator=host
	signal_agent STOP
	expect_run_fails 'was silent'
	signal_agent CONT
	run wait_agent
	expect_eq "$status" 1 "the agent's status"
	serve_files
	move both 4097 2
}

test_the_agent_leaves_when_the_host_lets_go() {
	start_afresh
	publish
	serve_files
	move to-dpu 1 1
	allocate 0
	expect_ok wait_agent
}

test_a_wrong_token_is_refused() {
	start_afresh
	publish port=18600
	cp "$device_dir/buffer/descriptor" stale.bin
	allocate 0
	publish port=18600
	descriptor=stale.bin start_agent
	run wait_agent
	expect_match "$status $stdout" '^1 .*token is wrong'
	expect_error 1 'no agent came.*token is wrong' transfer to-host size=1
}

test_ipv6() {
	need_lab
	start_afresh
	publish addr=2001:db8::1
	expect_json '.addr == "2001:db8::1"' "$device_dir/buffer/info"
	serve_files
	move both 4097 2
}

test_listens_only_on_the_device() {
	start_afresh
	expect_error 1 "no address of $via" publish addr=0.0.0.0
	expect_error 1 "no address of $via" publish addr=127.0.0.1
	expect_error 1 'link-local' publish addr=fe80::1
	expect_error 1 'no IPv4 or IPv6 address' publish addr=192.0.2.1x
}

test_a_function_without_rdma_is_refused() {
	need_lab
	expect_error 1 'no RDMA device.*dpuscope softroce up' write $debugfs/bind '0000:00:00.0 rdma'
}

lower_mtu() {
	need_lab
	[[ $via == rxe* ]] || skip "TCP adapts to the smaller MTU"
	defer ip link set eth0 mtu "$(</sys/class/net/eth0/mtu)"
	ip link set eth0 mtu 1500
}

test_a_path_mtu_above_the_ports_is_refused() {
	need_agent
	lower_mtu
	expect_error 1 'path MTU of 4096, .* an MTU of 1024' transfer to-dpu size=64K count=4
}

# The data is lost, while the control messages are short and get through. Each read is answered
# by one packet: if rxe loses only part of an answer, it can log a kernel warning and fail the QP.
test_a_run_of_the_dpu_without_progress_fails() {
	local before

	[[ $via == rxe* ]] || skip "TCP adapts to the smaller MTU"
	need_lab
	need_agent
	before=$(total bytes_to_dpu)
	transfer to-dpu size=4K count=1000000000 2>errors &
	endless=$!
	wait_for 60 has_moved_past "$before" bytes_to_dpu
	lower_mtu
	SECONDS=0
	expect_endless_fails
	note "it failed after $SECONDS s"
	((SECONDS <= 20)) || fail "the run took $SECONDS s to fail"
	expect_match "$(<errors)" 'to-dpu: queue 0 completed nothing for 8 s.* stopped at [1-9]'
	expect_match "$(<errors)" 'path MTU is 4096, .* only 1024'
}

# rxe sends the lost packets again for ever, so the port is never quiet.
test_a_run_of_the_host_without_progress_fails() {
	[[ $via == rxe* ]] || skip "TCP would lose the control messages too"
	soaking || skip "takes 10 s; set SOAK=1"
	need_agent
	lose_large_packets 1 remote
	SECONDS=0
	expect_error 1 'completed nothing for .*though the port moved.* 0 of 262144 bytes' \
		transfer to-dpu size=64K count=4 initiator=host
	note "it failed after $SECONDS s"
	((SECONDS <= 20)) || fail "the run took $SECONDS s to fail"
}

# At this rate, the run's one operation takes longer than a stalled run may.
test_a_slow_operation_is_no_stall() {
	local initiator

	need_lab
	soaking || skip "takes 25 s; set SOAK=1"
	need_agent
	tc qdisc add dev eth0 root handle 1: tbf rate 800kbit burst 16k limit 4m
	defer tc qdisc del dev eth0 root
	# As on a card, the connections take turns, and control messages do not wait behind the data.
	tc qdisc add dev eth0 parent 1:1 fq flow_limit 4096
	for initiator in dpu host; do
		SECONDS=0
		move to-dpu $((1 << 20)) 1 "initiator=$initiator"
		((SECONDS > 9)) || fail "it took only $SECONDS s"
	done
}

renew_rdma_device() {
	rdma link delete "$via"
	rdma link add "$via" type "${via%0}" netdev eth0
}

test_a_downed_link_fails_the_run() {
	local keep_ipv6=/proc/sys/net/ipv6/conf/eth0/keep_addr_on_down

	need_lab
	start_afresh
	publish
	serve_files
	start_endless
	defer put $keep_ipv6 "$(<$keep_ipv6)"
	defer ip link set eth0 up
	put $keep_ipv6 1
	lose_link
	expect_run_fails 'link is down|check the link|disconnected'
	ip link set eth0 up
	end_agent
	# rxe fails any QP that finds no route, even the one that makes connections.
	if [[ $via == rxe* ]]; then
		renew_rdma_device
		write $debugfs/bind "$TEST_DEVICE rdma"
		publish
	fi
	serve_files
	move both 4097 2
}

test_a_deleted_rdma_device_fails_the_run() {
	need_lab
	start_afresh
	publish
	serve_files
	start_endless initiator=host
	renew_rdma_device
	expect_endless_fails
	expect_match "$(<"$device_dir/error")" 'RDMA device was removed'
	end_agent
	write $debugfs/bind "$TEST_DEVICE rdma"
	publish
	serve_files
	move both 4097 2
}

# use_software OLD NEW: rxe or siw, in both guests of the lab.
use_software() {
	local script="rdma link delete ${1}0 && rdma link add ${2}0 type $2 netdev eth0"

	bash -c "$script" && remote bash -c "$script"
}

need_root
need_device
need_remote
need_command jq
if [[ ${RDMA_TYPE-} == siw ]]; then
	need_lab pair
	need_module siw
	remote modprobe siw
	use_software rxe siw || fail "cannot set up siw"
	defer use_software siw rxe
fi
need_module dpuscope dpuscope-rdma
need_debugfs
use_engine rdma
find_class
path=$(<"$class/path")
publish || fail "cannot make a buffer"
via=$(jq -r .rdma_device "$device_dir/buffer/info")
open_dpu
make_data || fail "cannot copy the data to the DPU"
add_moves
ktap_main
