# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# SYNTHETIC sysfs trees, shaped like a BlueField host and its Arm side. They follow
# the source of mlx5 and of the RDMA core, and were not saved from a card.

# files DIRECTORY NAME=TEXT...
files() {
	local directory=$1 item paths=()

	shift
	for item; do
		item=$directory/${item%%=*}
		[[ -d ${item%/*} ]] || paths+=("${item%/*}")
	done
	[[ -d $directory && ${#paths[@]} == 0 ]] || mkdir -p "$directory" "${paths[@]}"
	for item; do
		printf '%b\n' "${item#*=}" >"$directory/${item%%=*}"
	done
}

# config_space DIRECTORY MPS_CODE MRRS_CODE: a header, and the PCIe capability at 0x40.
config_space() {
	local control

	printf -v control '\\x%02x\\x%02x' $(($2 << 5)) $(($3 << 4))
	{
		printf '\xb3\x15\0\0\0\0\x10%045d\x40%011d' 0 0
		printf '\x10\0\2\0\0\0\0\0%b%0182d' "$control" 0
	} | tr 0 '\0' >"$1/config"
}

# pci_function DIRECTORY VENDOR DEVICE CLASS GT/S LANES
pci_function() {
	files "$1" vendor="$2" subsystem_vendor="$2" device="$3" class="$4" numa_node=1 \
		{current,max}_link_speed="$5.0 GT/s PCIe" {current,max}_link_width="$6" \
		aer_dev_correctable='RxErr 0\nBadTLP 0\nTOTAL_ERR_COR 0' \
		aer_dev_nonfatal='CmpltTO 0\nTOTAL_ERR_NONFATAL 0' \
		aer_dev_fatal='DLP 0\nTOTAL_ERR_FATAL 0'
	# MPS 256 and MRRS 4096. No code may give the byte of the digit 0, which is replaced.
	config_space "$1" 1 5
	ln -s "$1" "$sys/bus/pci/devices/"
}

# The functions below add to the tree in $sys.
last_ifindex=0

# add_netdev NAME PARENT [FILE=TEXT]...: PARENT is a device's directory, or empty.
add_netdev() {
	files "$sys/class/net/$1" mtu=9000 flags=0x1003 dev_port=0 ifindex=$((++last_ifindex)) "${@:3}"
	[[ -z $2 ]] || ln -sT "$2" "$sys/class/net/$1/device"
}

# stack_netdev UPPER LOWER...: a VLAN, or a bond if its name says so.
stack_netdev() {
	local lower

	add_netdev "$1" ''
	for lower in "${@:2}"; do
		ln -s "../$lower" "$sys/class/net/$1/lower_$lower"
		[[ ! $1 =~ ^bond[0-9]+$ ]] || mkdir -p "$sys"/class/net/{"$1/bonding","$lower/bonding_slave"}
	done
}

# add_port NAME PARENT PORT [FILE=TEXT]...: an active port of an RDMA device, with no GIDs.
add_port() {
	local device=$sys/class/infiniband/$1

	files "$device" node_type='1: CA' sys_image_guid=08c0:eb03:0000:0001
	[[ -L $device/device ]] || ln -s "$2" "$device/device"
	files "$device/ports/$3" state='4: ACTIVE' phys_state='5: LinkUp' link_layer=Ethernet \
		rate='100 Gb/sec (4X EDR)' sm_lid=0x0 "${@:4}"
	mkdir -p "$device/ports/$3"/{gids,gid_attrs/ndevs}
}

# add_gid NAME PORT INDEX NETDEV GID: it takes two entries, for RoCE v1 and v2.
add_gid() {
	files "$sys/class/infiniband/$1/ports/$2" gids/{"$3",$(($3 + 1))}="$5" \
		gid_attrs/ndevs/{"$3",$(($3 + 1))}="$4"
}

# roce_port NAME PARENT NETDEV [GID] [PORT]: the default GIDs, GID, and an empty entry.
roce_port() {
	add_port "$1" "$2" "${5:-1}" gids/4=0000:0000:0000:0000:0000:0000:0000:0000
	add_gid "$1" "${5:-1}" 0 "$3" fe80:0000:0000:0000:0ac0:ebff:fe00:0001
	[[ -z ${4-} ]] || add_gid "$1" "${5:-1}" 2 "$3" "$4"
}

# infiniband_port NAME PARENT [PORT]
infiniband_port() {
	add_port "$1" "$2" "${3:-1}" link_layer=InfiniBand sm_lid=0x1 \
		gids/0=fe80:0000:0000:0000:08c0:eb03:0000:00a1
}

# switchdev NAME FUNCTION UPLINK: a function whose RDMA device has a port for each representor.
switchdev() {
	add_port "$1" "$2" 1
	add_port "$1" "$2" 2
	add_netdev "$3" "$2" phys_port_name="p${2: -1}" mtu=9216
}

# subfunction NAME FUNCTION SFNUM NETDEV [GID]: with its representor, which is en3fFpfFsfSFNUM.
subfunction() {
	local parent=$2/mlx5_core.sf.${1#*_} port=pf${2: -1}sf$3

	files "$parent" sfnum="$3"
	add_netdev "en3f${2: -1}$port" "$2" phys_port_name="$port" mtu=9216
	add_netdev "$4" "$parent"
	roce_port "$1" "$parent" "$4" "${5-}"
}

# synthetic_host GT/S DEVICE_ID: a healthy two-node host with a x16 card, whose function
# is behind the card's own switch. Sets $sys, $root_port, $edge (the switch's upper
# port) and $function to directories, and points the tools at the tree.
synthetic_host() {
	sys=$PWD/host/sys
	root_port=$sys/devices/pci0000:5a/0000:5a:00.0
	edge=$root_port/0000:5b:00.0
	function=$edge/0000:5c:00.0/0000:5e:00.0
	mkdir -p "$sys/bus/pci/devices"
	pci_function "$root_port" 0x8086 0x347a 0x060400 "$1" 16
	pci_function "$edge" 0x15b3 0x1978 0x060400 "$1" 16
	pci_function "${function%/*}" 0x15b3 0x1978 0x060400 "$1" 16
	pci_function "$function" 0x15b3 "$2" 0x020000 "$1" 16
	add_netdev ens1f0 "$function" phys_port_name=p0
	roce_port mlx5_0 "$function" ens1f0 ::ffff:192.0.2.1
	files "$function" iommu_group/type=identity
	mkdir -p "$sys/bus/pci_express/drivers/aer" "$root_port/0000:5a:00.0:pcie002"
	ln -s "$sys/bus/pci_express/drivers/aer" "$root_port/0000:5a:00.0:pcie002/driver"
	files "$sys" module/dpuscope/version="$(dpuscope --version | cut -d ' ' -f 2)" \
		module/ib_core/refcnt=1 kernel/security/lockdown='[none] integrity confidentiality'
	files "$sys/devices/system" node/node0/cpulist=0-15 node/node1/cpulist=16-31 \
		cpu/cpu{0,16}/cpufreq/scaling_governor=performance
	files host/proc cmdline='ro iommu=pt' \
		mounts='none /sys/kernel/debug debugfs rw 0 0\nnone /sys/kernel/tracing tracefs rw 0 0'
	export DPUSCOPE_SYSFS=$sys
}

# synthetic_dpu: the Arm side of a card with two ports, as NVIDIA's image sets it up, and with
# 192.0.2.2 on the first subfunction. A script stands in for ovs-vsctl, and reads dpu/ovs/.
# Sets $dpu_sys to the tree, and $dpu to a command for --remote that stays on this machine.
# shellcheck disable=SC2016,SC2034
synthetic_dpu() {
	local sys=$PWD/dpu/sys n function port address=::ffff:192.0.2.2

	dpu_sys=$sys
	for n in 0 1; do
		function=$sys/devices/pci0000:00/0000:03:00.$n
		mkdir -p "$function"
		switchdev mlx5_$n "$function" p$n
		add_netdev pf${n}hpf "$function" phys_port_name=c1pf$n mtu=9216
		subfunction mlx5_$((n + 2)) "$function" 0 enp3s0f${n}s0 "$address"
		address=
		for port in p$n pf${n}hpf en3f${n}pf${n}sf0; do
			ln -s ../ovs-system "$sys/class/net/$port/master"
			files dpu/ovs "$port=ovsbr$((n + 1))"
		done
	done
	add_netdev tmfifo_net0 '' mtu=1500
	files dpu ovs/other_config:hw-offload='"true"' \
		bin/ovs-vsctl='#!/bin/bash\nexec cat "dpu/ovs/${!#}"'
	chmod +x dpu/bin/*
	dpu="env DPUSCOPE_SYSFS=dpu/sys PATH=dpu/bin:\"\$PATH\" sh -c"
}
