#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Which RDMA device, port and address belong to a name, and doctor's checks of the whole path.
# The sysfs trees are synthetic. Addresses and routes are real ones, on veth devices in a network
# namespace that each case has to itself.
# shellcheck disable=SC2016
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/release.sh"
. "$(dirname "$0")/../lib/synthetic.sh"

# real_netdev NAME [ADDRESS]: the namespace in which doctor and the agent run gets this netdev.
real_netdev() {
	printf '%s\n' "link add name $1 type veth" "link set $1 addrgenmode none" "link set $1 up" \
		${2:+"address add $2 dev $1"} >>netdevs
}

isolated() {
	touch netdevs
	unshare --map-root-user --net sh -c 'ip -batch netdevs && exec "$@"' sh "$@"
}

# judge NAME EXPECTED REGEX [OPTION]...: EXPECTED is all of the network that is not ok.
judge() {
	local wanted=0 faults

	run isolated dpuscope doctor ${1:+"$1"} --engine rdma --json "${@:4}"
	faults=$(jq -r '[.checks[] | select(.status != "ok" and .subject != "host") |
		"\(.status):\(.code)\(if .remedy then "" else " has no remedy" end)"] | join(" ")' \
		<<<"$stdout")
	expect_eq "$faults" "$2" "what is wrong with $1"
	[[ $2 != *problem* ]] || wanted=1
	expect_eq "$status" $wanted "the exit status"
	expect_match "$stdout" "$3"
}

# A host whose function has no netdev and no RDMA device yet. $second is its other function.
bare_host() {
	synthetic_host 16 0xa2d6
	rm -r "$sys"/class/*/*
	second=${function%0}1
	pci_function "$second" 0x15b3 0xa2d6 0x020000 16 16
}

# listed TEXT: each row of "list --all" as DEVICE NETDEV RDMA.
listed() {
	rm -r "$sys/module/dpuscope"
	expect_ok dpuscope list --all --json
	files "$sys" module/dpuscope/version="$(dpuscope --version | cut -d " " -f 2)"
	expect_eq "$(jq -r '[.devices[] | .device, .netdev, .rdma_device] | join(" ")' <<<"$stdout")" "$1"
}

test_switchdev_with_subfunctions() {
	bare_host
	switchdev mlx5_0 "$function" ens1f0
	judge 5e:00.0 problem:port 'devlink port add pci/0000:5e:00.0 flavour pcisf pfnum 0'
	subfunction mlx5_10 "$function" 8 ens1f0s8 ::ffff:192.0.2.8
	subfunction mlx5_2 "$function" 7 ens1f0s7
	listed '0000:5e:00.0 ens1f0s7 mlx5_2'
	judge 5e:00.0 problem:address 'dev ens1f0s7.*or name ens1f0s8, which has 192.0.2.8'
	add_gid mlx5_2 1 2 ens1f0s7 ::ffff:192.0.2.7
	judge 5e:00.0 '' '192.0.2.7 on ens1f0s7'
	judge mlx5_10 '' '192.0.2.8 on ens1f0s8'
	judge ens1f0s8 '' 'mlx5_10 is active'
	judge mlx5_0 problem:port 'mlx5_0 makes no connections.*name ens1f0s7'
	judge en3f0pf0sf8 problem:port 'it is a representor'
}

test_a_virtual_function_and_roce_turned_off() {
	local virtual=${PWD}/host/sys/devices/pci0000:5a/0000:5e:00.2

	bare_host
	add_port mlx5_0 "$function" 1
	add_netdev ens1f0 "$function"
	pci_function "$virtual" 0x15b3 0xa2d3 0x020000 16 16
	ln -s "$function" "$virtual/physfn"
	ln -s "$virtual" "$function/virtfn0"
	add_netdev ens1f0v0 "$virtual"
	roce_port mlx5_2 "$virtual" ens1f0v0 ::ffff:192.0.2.1
	judge ens1f0 problem:port 'pci/0000:5e:00.0 name enable_roce.*or name ens1f0v0'
	synthetic_dpu
	real_netdev enp3s0f0s0 192.0.2.2/24
	sys=$dpu_sys add_netdev pf0vf0 "$dpu_sys/devices/pci0000:00/0000:03:00.0" \
		phys_port_name=c1pf0vf0 mtu=9216
	judge ens1f0v0 problem:bridge 'add-port ovsbr1 pf0vf0' --remote "$dpu"
}

test_a_bond_and_its_vlan() {
	local name

	bare_host
	add_netdev ens1f0 "$function"
	add_netdev ens1f1 "$second"
	stack_netdev bond0 ens1f0 ens1f1
	roce_port mlx5_bond_0 "$function" bond0
	judge ens1f1 problem:address 'dev bond0'
	stack_netdev bond0.7 bond0
	add_gid mlx5_bond_0 1 2 bond0.7 ::ffff:192.0.2.1
	for name in bond0 bond0.7 mlx5_bond_0 ens1f1 5e:00.1; do
		judge $name '' '"0000:5e:00.0".*192.0.2.1 on bond0.7'
	done
	listed '0000:5e:00.0 ens1f0 mlx5_bond_0'
	files "$sys/class/net" bond0.7/mtu=1500
	judge bond0.7 warning:mtu 'set bond0 mtu 9000 && sudo ip link set bond0.7 mtu 9000'
}

test_a_bond_whose_ports_keep_their_devices() {
	bare_host
	add_netdev ens1f0 "$function"
	add_netdev ens1f1 "$second"
	stack_netdev bond0 ens1f0 ens1f1
	add_port mlx5_0 "$function" 1 gids/0=::
	roce_port mlx5_1 "$second" bond0 ::ffff:192.0.2.1
	judge bond0 '' 'mlx5_1 is active'
	judge ens1f0 problem:address 'mlx5_0 has no IP address'
}

test_the_order_of_addresses() {
	synthetic_host 16 0xa2d6
	stack_netdev vlan9 ens1f0
	stack_netdev vlan10 ens1f0
	add_gid mlx5_0 1 2 ens1f0 2001:db8::1
	judge ens1f0 '' '2001:db8::1 on ens1f0'
	add_gid mlx5_0 1 8 vlan10 ::ffff:198.51.100.1
	add_gid mlx5_0 1 200 vlan9 ::ffff:192.0.2.1
	add_gid mlx5_0 1 252 vlan9 ::ffff:192.0.2.9
	judge mlx5_0 '' '192.0.2.1 on vlan9'
	judge vlan10 '' '198.51.100.1 on vlan10'
	real_netdev vlan9 192.0.2.9/24
	judge mlx5_0 '' '192.0.2.9 on vlan9'
	files "$sys/class/net" vlan9/flags=0x1002
	judge mlx5_0 '' '198.51.100.1 on vlan10'
	judge vlan9 problem:address 'ip link set vlan9 up'
}

test_a_link_local_address() {
	bare_host
	add_netdev ens1f0 "$function"
	roce_port mlx5_0 "$function" ens1f0
	real_netdev ens1f0 fe80::ac0:ebff:fe00:1/64
	judge ens1f0 warning:address 'fe80::ac0:ebff:fe00:1 on ens1f0 is link-local'
}

test_a_second_port() {
	bare_host
	add_netdev ens1f0 "$function"
	add_netdev ens1f1 "$second"
	roce_port mlx5_0 "$function" ens1f0
	roce_port mlx5_0 "$function" ens1f1 ::ffff:192.0.2.1 2
	files "$sys/class/infiniband/mlx5_0" ports/1/state='1: DOWN'
	judge mlx5_0 '' 'port 2 of mlx5_0 is active'
	judge ens1f1 '' 'port 2 of mlx5_0 is active'
	judge ens1f0 'problem:port problem:address' 'mlx5_0 is not active'
}

test_infiniband() {
	local far=$PWD/dpu/sys/devices/0000:03:00.0 state=class/infiniband/mlx5_0/ports/1/state

	bare_host
	infiniband_port mlx5_0 "$function"
	judge mlx5_0 problem:address 'modprobe ib_ipoib'
	add_netdev ib0 "$function" mtu=2044
	judge mlx5_0 problem:address 'ip address add 192.0.2.1/24 dev ib0'
	add_netdev ib0.8001 "$function" mtu=2044
	real_netdev ib0.8001 192.0.2.1/24
	judge mlx5_0 '' 'manager is at LID 0x1.*192.0.2.1 on ib0.8001'

	mkdir -p "$far"
	sys=$PWD/dpu/sys infiniband_port mlx5_0 "$far"
	sys=$PWD/dpu/sys add_netdev ibp3s0f0 "$far" mtu=4092
	dpu="unshare --net sh -c 'ip -batch far && DPUSCOPE_SYSFS=dpu/sys sh -c \"\$0\"'"
	sed 's/ib0.8001/ibp3s0f0/; s/2\.1/2.2/' netdevs >far
	judge mlx5_0 '' 'reached through ibp3s0f0' --remote "$dpu"
	files . {host,dpu}/sys/$state='2: INIT'
	judge mlx5_0 'problem:port problem:subnet problem:port problem:subnet' \
		'host cannot run it: sudo opensm.*on the DPU: sudo opensm -B -g 0x08c0eb03000000a1' \
		--remote "$dpu"
	files "$sys" $state='1: DOWN'
	judge mlx5_0 problem:port 'mlxconfig -d 0000:5e:00.0 set LINK_TYPE_P1=2'
}

# far_fault EXPECTED REGEX COMMAND: $net is the DPU's class/net.
# shellcheck disable=SC2034
far_fault() {
	local net=$PWD/dpu/sys/class/net name=ens1f0 options=()

	synthetic_host 16 0xa2d6
	synthetic_dpu
	real_netdev enp3s0f0s0 192.0.2.2/24
	eval "$3"
	judge "$name" "$1" "$2" --remote "$dpu" "${options[@]}"
}

# The DPU's address is on this netdev, and not on its subfunction.
move_address() {
	rm netdevs "$dpu_sys"/class/infiniband/mlx5_2/ports/1/gids/[23]
	real_netdev "$@"
}

agent_says() {
	files dpu/bin dpuscope-agent="#!/bin/sh\necho '$1'"
	chmod +x dpu/bin/*
}

use_released_agent() {
	need_release
	options=(--agent-path "$released_agent")
}

while IFS='|' read -r name expected regex command; do
	ktap_add "dpu_$name" far_fault "$expected" "$regex" "$command"
done <<'END'
healthy||through enp3s0f0s0.*ovsbr1 joins pf0hpf and en3f0pf0sf0|:
without_a_name||through enp3s0f0s0|name=
after_login_noise||through enp3s0f0s0|dpu="sh -c 'echo route=none; printf %1010s hello; exec \"\$@\"' sh $dpu"
over_ipv6||2001:db8::1 is reached|add_gid mlx5_0 1 2 ens1f0 2001:db8::1; echo address add 2001:db8::2/64 dev enp3s0f0s0 nodad >>netdevs
with_older_port_names||joins pf0hpf|files "$net" pf0hpf/phys_port_name=pf0; rm "$net"/en3*/phys_port_name
with_a_userspace_datapath||ovsbr1 joins|rm "$net"/*/master
unreachable|problem:remote|no way there|dpu="sh -c 'echo no way there >&2; exit 255'"
no_agent|problem:agent unknown:port unknown:route|not found.*through enp3s0f0s0|options=(--agent-path absent)
other_protocol|problem:agent unknown:port unknown:route|98 to 99|agent_says 'dpuscope-agent 9.0 (protocol 98 to 99)'
other_release|warning:agent unknown:port unknown:route|release 9.0|agent_says 'dpuscope-agent 9.0 (protocol 1 to 99)'
released_agent|warning:agent unknown:port unknown:route warning:mtu|1500 on enp3s0f0s0|use_released_agent; files "$net" enp3s0f0s0/mtu=1500
memlock|problem:memlock|only 64|dpu="unshare --map-user=1000 $dpu"; ulimit -l 64
no_route|problem:route|no route to 192.0.2.1|move_address p0
route_over_tmfifo|problem:route|ip address add 192.0.2.2/24 dev enp3s0f0s0|move_address tmfifo_net0 192.0.2.9/24
address_on_a_representor|problem:route|takes pf0hpf.*dev enp3s0f0s0|move_address pf0hpf 192.0.2.2/24
address_on_the_uplink|problem:route|takes p0|move_address p0 192.0.2.2/24
address_of_the_host|problem:route|own address too|move_address enp3s0f0s0 192.0.2.1/24; echo link set lo up >>netdevs
address_on_the_other_port|problem:bridge|pf0hpf is in ovsbr1, but en3f1pf1sf0 is in ovsbr2|move_address enp3s0f1s0 192.0.2.2/24; sys=$dpu_sys add_gid mlx5_3 1 2 enp3s0f1s0 ::ffff:192.0.2.2
no_subfunction|problem:port problem:route|create --device 0000:03:00.0|move_address pf0hpf 192.0.2.2/24; rm -r "$dpu_sys"/class/infiniband/mlx5_[23]
port_down|problem:port|on the DPU: sudo ip link set enp3s0f0s0 up|files "$dpu_sys/class" infiniband/mlx5_2/ports/1/state='1: DOWN' net/enp3s0f0s0/flags=0x1002
smaller_mtu|warning:mtu|ip link set enp3s0f0s0 mtu 9000|files "$net" enp3s0f0s0/mtu=1500
other_mtu_with_the_same_packets||4200 on enp3s0f0s0|files "$net" enp3s0f0s0/mtu=4200
larger_mtu|warning:mtu problem:mtu|packets of 4096 bytes, but 1500 on the host takes only 1024|files "$sys" class/net/ens1f0/mtu=1500
representor_mtu|problem:mtu|ip link set pf0hpf mtu 9216|files "$net" pf0hpf/mtu=1500
own_representor_mtu|problem:mtu|ip link set en3f0pf0sf0 mtu 9216|files "$net" en3f0pf0sf0/mtu=4096
uplink_mtu|problem:mtu|ip link set p0 mtu 9216|files "$net" p0/mtu=1500
switch_mtu_only_equal|warning:mtu warning:mtu|at least 9001|files "$net" {p0,pf0hpf,en3f0pf0sf0}/mtu=9000
representor_down|problem:representor|ip link set pf0hpf up|files "$net" pf0hpf/flags=0x1002
out_of_the_bridge|problem:bridge|add-port ovsbr1 en3f0pf0sf0|rm dpu/ovs/en3f0pf0sf0 "$net"/en3f0pf0sf0/master
no_bridge|problem:bridge|add-br ovsbr1|rm dpu/ovs/[pe]* "$net"/*/master
no_offload|problem:offload|hw-offload=true|files dpu/ovs other_config:hw-offload=
silent_ovs|unknown:bridge unknown:offload|does not answer|rm -r dpu/ovs
silent_ovs_and_no_port|problem:bridge unknown:offload|pf0hpf is not in|rm -r dpu/ovs "$net"/pf0hpf/master
linux_bridge|unknown:offload|br0 joins|for n in pf0hpf en3f0pf0sf0; do ln -sfn ../br0 "$net/$n/master"; done
another_card|warning:bridge|two different cards|files "$dpu_sys" class/infiniband/mlx5_2/sys_image_guid=1
no_address_on_either_side|problem:address problem:address|192.0.2.1/24 dev ens1f0.*192.0.2.2/24 dev enp3s0f0s0|move_address p0; rm "$sys"/class/infiniband/mlx5_0/ports/1/gids/[23]
saved_tree|unknown:route|ovsbr1 joins|rm netdevs
END

test_connect_says_what_it_lacks() {
	synthetic_host 16 0xa2d6
	judge ens1f0 problem:connect 'add --remote' --connect
	expect_error 2 'cannot move data' dpuscope doctor --connect --engine none
	pci_function "${function%0}1" 0x15b3 0xa2d6 0x020000 16 16
	roce_port mlx5_1 "${function%0}1" ens1f1
	expect_error 2 'needs one function, and 2 fit' dpuscope doctor --connect
}

test_describe_refuses_wrong_options() {
	expect_error 2 'not an IPv4 or IPv6' dpuscope-agent describe --host dpu
	expect_error 2 'such as pf0' dpuscope-agent describe --host-port p
	expect_error 2 'takes only' dpuscope-agent describe -p mlx5_0
	expect_error 2 'are for describe' dpuscope-agent serve --probe -
}

need_command ip jq unshare
unshare --map-root-user --net ip link add name probe type veth 2>/dev/null ||
	skip "needs a network namespace with veth devices"
ktap_main
