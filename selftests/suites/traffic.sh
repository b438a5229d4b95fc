#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What top and stat make of each source of counters, on made-up sysfs trees.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/profile.sh"

bdf=0000:5e:00.0
function=sys/bus/pci/devices/$bdf
ports=sys/class/infiniband/mock0/ports

# set_file FILE TEXT: in one step, since top may be reading it.
set_file() {
	mkdir -p "${1%/*}"
	put new "$2"
	mv new "$1"
}

# add_port DIRECTORY LINK_LAYER [NETDEV]: it has a GID if it has a netdev.
add_port() {
	set_file "$1/link_layer" "$2"
	set_file "$1/counters/port_rcv_data" 1000
	set_file "$1/counters/port_xmit_data" 2000
	[[ ${3-} ]] || return 0
	set_file "$1/gids/0" fe80:0000:0000:0000:0000:0000:0000:0001
	set_file "$1/gid_attrs/ndevs/0" "$3"
}

# add_netdev NAME [PORT_NAME]
add_netdev() {
	count_netdev "$1" 0 0
	ln -s "$PWD/$function" "sys/class/net/$1/device"
	[[ -z ${2-} ]] || set_file "sys/class/net/$1/phys_port_name" "$2"
}

# count_netdev NAME RECEIVED SENT
count_netdev() {
	set_file "sys/class/net/$1/statistics/rx_bytes" "$2"
	set_file "sys/class/net/$1/statistics/tx_bytes" "$3"
}

connectx() {
	private_ledgers
	mock_sysfs
	add_port $ports/1 Ethernet eth0
	add_netdev eth0 p0
}

# expect_other TO_HOST TO_DPU SOURCE: over all intervals.
expect_other() {
	expect_eq "$(jq -r 'map(.devices[0].unexplained) |
		[(map(.bytes_to_host) | add), (map(.bytes_to_dpu) | add), last.source] | join(" ")' \
		intervals.json)" "$*" OTHER
}

test_rdma_and_ethernet_both_count() {
	connectx
	start_top -n $bdf
	set_file $ports/1/counters/port_rcv_data 1250
	count_netdev eth0 30 7000
	stop_top
	expect_other 1030 7000 port+netdev
	expect_json 'last.devices[0].sources | map(.sees) == ["rdma", "ethernet"]' intervals.json
	expect_ok dpuscope top -n $bdf -d 0.01 1
	expect_match "$stdout" 'port sees rdma: to-host 0.00.*netdev sees ethernet: to-host 0.00'
}

test_ipoib_counts_once() {
	connectx
	add_port $ports/1 InfiniBand
	start_top -n $bdf
	set_file $ports/1/counters/port_rcv_data 1250
	count_netdev eth0 900 0
	stop_top
	expect_other 1000 0 port
}

test_a_switchdev_function_counts_once() {
	local port

	connectx
	rm -r $ports/1/gid*
	add_port $ports/2 Ethernet
	add_port $ports/3 Ethernet
	add_netdev pf0hpf c1pf0
	add_netdev enp3s0f0s0
	start_top -n $bdf
	for port in 1 2 3; do
		set_file $ports/$port/counters/port_rcv_data 1250
	done
	count_netdev eth0 50000 50000
	count_netdev pf0hpf 50000 50000
	count_netdev enp3s0f0s0 1 2
	stop_top
	expect_other 1001 2 port+netdev
}

test_two_real_ports_add_up() {
	connectx
	add_port $ports/2 Ethernet eth1
	add_netdev eth1 p1
	start_top -n $bdf
	set_file $ports/1/counters/port_rcv_data 1250
	set_file $ports/2/counters/port_rcv_data 1250
	count_netdev eth0 0 1
	count_netdev eth1 0 2
	stop_top
	expect_other 2000 3 port+netdev
}

test_a_stuck_counter_is_unknown() {
	local value

	connectx
	for value in 4294967295 18446744073709551615; do
		set_file $ports/1/counters/port_rcv_data $value
		expect_ok dpuscope top -n $bdf -d 0.01 --json 1
		expect_json '.devices[0].unexplained | .bytes_to_host == null and .bytes_to_dpu == 0 and
			(.unknown | test("port_rcv_bytes of mock0/1 has stopped at its maximum"))'
		expect_ok dpuscope stat --json
		expect_json '(.unknown | map(.name) == ["port_rcv_bytes"]) and
			all(.counters[]; .name != "port_rcv_bytes")'
	done
	expect_ok dpuscope stat --prometheus
	expect_no_match "$stdout" port_rcv_bytes
	expect_ok dpuscope stat
	expect_match "$stdout" "unknown on $bdf: .*stopped at its maximum"
	set_file $ports/1/counters/port_rcv_data 'N/A (no PMA)'
	expect_ok dpuscope top -n $bdf -d 0.01 1
	expect_match "$stdout" 'OTHER( +-){3} +0.00 .*OTHER is unknown: port_rcv_bytes .* cannot be read'
}

test_a_reset_is_unknown_for_one_interval() {
	connectx
	start_top -n $bdf
	set_file $ports/1/counters/port_xmit_data 5
	stop_top
	expect_json 'map(.devices[0].unexplained | select(.bytes_to_dpu != 0) | .unknown) ==
		["port_xmit_bytes of mock0/1 was reset"]' intervals.json
}

test_rdma_that_nothing_counts_is_unknown() {
	connectx
	rm -r $ports/1/counters
	expect_ok dpuscope top -n $bdf -d 0.01 --json 1
	expect_json '.devices[0] | .sources[0].bytes_to_host == 0 and (.unexplained |
		.bytes_to_host == null and (.unknown | test("mock0 counts no bytes")))'
	expect_ok dpuscope stat --json
	expect_json '.unknown[0].reason | test("mock0 counts no bytes")'

	set_file $ports/1/hw_counters/rx_bytes 10
	set_file $ports/1/hw_counters/tx_bytes 10
	start_top -n $bdf
	set_file $ports/1/hw_counters/tx_bytes 110
	stop_top
	expect_other 0 100 driver+netdev
}

test_on_a_dpu_what_leaves_goes_to_the_host() {
	connectx
	mkdir -p sys/bus/acpi/devices/MLNXBF04:00
	start_top -n $bdf
	start_hooked open size=100 write=3 mark=ready pause
	wait_for 30 has_marks ready 1
	count_netdev eth0 7 0
	stop_top
	expect_total true bytes_to_host 300
	expect_other 0 7 port+netdev
	expect_json 'all(.side == "dpu")' intervals.json
	expect_ok dpuscope top --side host -d 0.01 --json 1
	expect_json '.side == "host"'
	expect_error 2 'host or dpu' dpuscope top --side left 1
}

test_stat_needs_no_binding() {
	connectx
	count_netdev eth0 30 40
	expect_ok dpuscope stat --json
	expect_json ".devices == [] and .unbound_devices[0].device == \"$bdf\" and .unknown == [] and
		(.counters | map([.name, .total, .sees])) == [
			[\"port_rcv_bytes\", 4000, \"rdma\"], [\"port_xmit_bytes\", 8000, \"rdma\"],
			[\"rx_bytes\", 30, \"ethernet\"], [\"tx_bytes\", 40, \"ethernet\"]]"
	expect_ok dpuscope stat --prometheus
	expect_match "$stdout" 'dpuscope_devices 0.*source="rdma",name="port_xmit_bytes"\} 8000'
}

test_a_plain_nic_can_be_named() {
	connectx
	rm -r sys/class/infiniband
	start_top -n eth0
	count_netdev eth0 30 40
	stop_top
	expect_other 30 40 netdev
	expect_ok dpuscope stat -p eth0
	expect_match "$stdout" 'tx_bytes +40 +bytes +ethernet'
}

need_command mock-verbs jq
ktap_main
