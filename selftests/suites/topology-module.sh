#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The module, doctor and bench choose the same RDMA device and address, on real netdevs.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/device.sh"

# expect_choice RDMA ADDRESS: doctor and the module both choose these for the function.
expect_choice() {
	run dpuscope doctor "$dev" --engine rdma --json
	expect_json "any(.checks[]; .code == \"port\" and (.text | startswith(\"$1 \"))) and
		any(.checks[]; .code == \"address\" and (.text | startswith(\"$2 on \")))"
	allocate 4K
	expect_json ".rdma_device == \"$1\" and .addr == \"$2\"" "$device_dir/buffer/info"
	allocate 0
}

link_local_address() {
	ip -j -6 address show dev eth0 scope link | jq -r 'first(.[].addr_info[].local | values)'
}

move() {
	expect_ok dpuscope bench --remote "$TEST_REMOTE" --size 64K --count 2 --runs 1 --json "$@"
	expect_json '.results[0].verified'
}

test_each_kind_of_address_in_turn() {
	need_module 8021q
	use_engine rdma
	ip link add link eth0 name vlan7 type vlan id 7
	defer ip link delete vlan7
	ip address add 198.51.100.1/24 dev vlan7
	ip link set vlan7 up
	expect_choice rxe0 192.0.2.1
	defer ip address replace 192.0.2.1/24 dev eth0
	ip address delete 192.0.2.1/24 dev eth0
	expect_choice rxe0 198.51.100.1
	ip link set vlan7 down
	expect_choice rxe0 2001:db8::1
	expect_error 1 'vlan7 has no IP address, or is down' dpuscope bench -p vlan7 --size 64
	defer ip address replace 2001:db8::1/64 dev eth0 nodad
	ip address delete 2001:db8::1/64 dev eth0
	expect_choice rxe0 "$(link_local_address)"
}

test_the_first_device_by_name_unless_one_is_named() {
	need_module macvlan
	ip link add link eth0 name upper0 up type macvlan
	defer ip link delete upper0
	rdma link add early0 type rxe netdev upper0
	defer rdma link delete early0
	defer unbind_if_bound "$dev"
	expect_ok dpuscope bind early0 --json
	expect_json '.via == "early0" and .rdma_device == "early0"'
	expect_error 1 'bound through early0, and not rxe0' dpuscope bench -p rxe0 --size 64
	expect_ok dpuscope unbind "$dev"
	rdma dev set early0 name a0
	defer rdma dev set a0 name early0
	expect_ok dpuscope bind "$dev" --json
	expect_json '.via == "a0"'
	expect_ok dpuscope unbind "$dev"
	expect_ok dpuscope list --all --json
	expect_json ".devices[] | select(.device == \"$dev\") | .rdma_device == \"a0\""
}

test_the_agent_finds_the_link_of_a_link_local_address() {
	move -p "$dev" --addr "$(link_local_address)%eth0"
}

test_doctor_proves_the_path() {
	expect_ok dpuscope doctor eth0 --remote "$TEST_REMOTE" --connect
	expect_match "$stdout" 'ok +route .*ok +connect +rdma: 4 transfers of 1M'
	run dpuscope doctor eth0 --remote "$TEST_REMOTE" --connect --agent-path absent
	expect_match "$status $stdout" '^1 .*problem +connect +rdma: .*status 127'
}

need_lab pair
need_root
need_device
need_remote
need_module dpuscope dpuscope-rdma
need_debugfs
ktap_main
