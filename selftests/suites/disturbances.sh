#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 900
# What may happen around "dpuscope bench" or "recv" while data moves, on each engine.
# A PCIe link that goes down is in the suite recovery.
# shellcheck disable=SC2119
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/faults.sh"
. "$(dirname "$0")/../lib/loss.sh"
. "$(dirname "$0")/../lib/spare.sh"

cpu=/sys/devices/system/cpu/cpu1

expect_motion() {
	if [[ $engine == export ]]; then
		wait_for 60 grep -q resource0 "/proc/$firmware/maps"
	else
		wait_for 60 has_moved_past "$(total bytes_to_host)"
	fi
}

# Sets $cli. Its CPU is also that of the job's worker.
start_run() {
	local pinned=(taskset -c 1 dpuscope) initiator=host

	[[ $engine != dma ]] || initiator=dpu
	if [[ $engine == export ]]; then
		mkfifo newline
		exec {newline}<>newline
		"${pinned[@]}" recv -p "$dev" -s 16M -o output <&"$newline" >out 2>err &
	else
		"${pinned[@]}" bench -p "$dev" --initiator $initiator --size 64K --count 1000000000 \
			--output output >out 2>err &
	fi
	cli=$!
	[[ $engine == nvme ]] || wait_for 60 handover_is_there
	if [[ $engine == export ]]; then
		edu-firmware "$dev" descriptor.bin fill &
		firmware=$!
	elif has_agent; then
		descriptor=descriptor.bin start_agent
		defer end_agent
	fi
	expect_motion
}

# expect_end STATUS REGEX: of the command line. Only a newline tells recv to look.
expect_end() {
	[[ $engine != export ]] || echo >&"$newline"
	wait_for $deadline_s has_ended "$cli"
	finish "$cli"
	expect_eq "$status" "$1" "the status"
	expect_match "$stderr" "$2"
	[[ ! -e output ]] || fail "it wrote an output"
}

# expect_agent_ends REGEX: by itself.
expect_agent_ends() {
	local start_s=$SECONDS

	has_agent || return 0
	run wait_agent
	expect_match "$stdout" "$1"
	((SECONDS - start_s <= deadline_s)) || fail "the agent took $((SECONDS - start_s)) s to end"
}

stop_firmware() {
	kill -KILL "$firmware" 2>/dev/null || :
	run wait "$firmware"
	# edu does a DMA 100 ms after it was told to, and nothing calls that off.
	sleep 0.2
}

renew_network() {
	[[ -e $pci/devices/$dev ]] || put $pci/rescan 1
	wait_for 60 test -e /sys/class/net/eth0
	ip -batch - <<-END
		link set eth0 mtu 9000 up
		address replace 192.0.2.1/24 dev eth0
		address replace 2001:db8::1/64 dev eth0 nodad
	END
	[[ -e /sys/class/infiniband/rxe0 ]] || rdma link add rxe0 type rxe netdev eth0
}

kill_the_cli() {
	kill -KILL "$cli"
	expect_end 137 ''
	expect_eq "$(<"$class/state")" idle "the state"
	expect_agent_ends 'the host'
}

is_stopped() {
	[[ $(<"/proc/$cli/stat") == *') T '* ]]
}

# Nothing in the kernel may wait for it.
stop_the_cli() {
	kill -STOP "$cli"
	wait_for $deadline_s is_stopped
	put $debugfs/unbind "$dev"
	expect_agent_ends 'the host'
	kill -CONT "$cli"
	expect_end 1 'interrupted by a signal|was unbound'
}

kill_the_agent() {
	end_agent
	# With no connection to break, the host can only notice the agent's silence.
	if [[ $engine == dma ]]; then
		expect_end 1 'agent.*was silent'
	else
		expect_end 1 'agent.*(disconnected|is gone|is cut off)'
	fi
}

stop_the_agent() {
	signal_agent STOP
	expect_end 1 'agent.*was silent'
	signal_agent CONT
	expect_agent_ends 'the host'
}

# rxe takes no connection once its link has been down. With the device gone
# before the link is back, the agent hears nothing more, and must give up by itself.
take_the_link_down() {
	defer renew_network
	lose_link
	expect_end 1 'link is down|check the link|disconnected'
	rdma link delete rxe0
	renew_network
	expect_agent_ends 'lost the host: (it has stopped answering|.*retry)'
}

delete_the_rdma_link() {
	defer renew_network
	rdma link delete rxe0
	expect_end 1 'RDMA device was removed'
	expect_agent_ends 'the host'
	renew_network
}

remove_the_function() {
	! has_agent || defer renew_network
	defer put $pci/rescan 1
	put "$pci/devices/$dev/remove" 1
	expect_end 1 'was removed'
	wait_for $deadline_s test ! -e "$debugfs/$dev"
	if has_agent; then
		wait_for $deadline_s test ! -e /sys/class/infiniband/rxe0
		renew_network
	else
		put $pci/rescan 1
	fi
	expect_agent_ends 'the host'
}

unbind() {
	put $debugfs/unbind "$dev"
	expect_end 1 'the device was unbound'
	expect_agent_ends 'the device was unbound'
}

unload_the_modules() {
	expect_error 1 'in use' rmmod dpuscope
	expect_motion
	defer modprobe "dpuscope-$engine"
	rmmod "dpuscope-$engine"
	expect_end 1 'module is being unloaded'
	expect_agent_ends 'module is being unloaded'
}

# This one must not end the run.
take_the_cpu_offline() {
	put "$debugfs/$dev/control" 1
	defer put $cpu/online 1
	put $cpu/online 0
	expect_motion
	put $cpu/online 1
	expect_motion
	kill -TERM "$cli"
	wait_for $deadline_s has_ended "$cli"
	expect_end 1 interrupted
	expect_agent_ends 'the host'
}

# disturb ENGINE FUNCTION
disturb() {
	local engine=$1 start_s=$SECONDS

	[[ $engine != export ]] || dev=${spare[edu]}
	use_engine "$engine"
	find_class
	start_run
	"$2"
	[[ $engine != export ]] || stop_firmware
	unbind_if_bound "$dev"
	use_engine "$engine"
	expect_working "$engine"
	note "it took $((SECONDS - start_s)) s"
	figure disturbances 1
}

need_engines
need_module dpuscope "${engines[@]/#/dpuscope-}"
common=(kill_the_cli stop_the_cli unbind unload_the_modules take_the_cpu_offline remove_the_function)
if [[ $LAB_TOPOLOGY == pair ]] && soaking; then
	add_cases disturb rdma kill_the_agent stop_the_agent delete_the_rdma_link \
		take_the_link_down "${common[@]}"
elif [[ $LAB_TOPOLOGY == pair ]]; then
	add_cases disturb rdma take_the_link_down
elif [[ $LAB_TOPOLOGY == bluefield ]] && soaking; then
	add_cases disturb dma kill_the_agent stop_the_agent "${common[@]}"
elif [[ $LAB_TOPOLOGY == bluefield ]]; then
	add_cases disturb dma kill_the_cli kill_the_agent unbind unload_the_modules
elif soaking; then
	spare_add edu edu
	spare_plug
	add_cases disturb nvme "${common[@]}"
	add_cases disturb export "${common[@]}"
else
	add_cases disturb nvme stop_the_cli unload_the_modules
fi
ktap_main
