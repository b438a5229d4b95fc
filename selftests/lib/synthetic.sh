# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# SYNTHETIC sysfs trees, shaped like a BlueField host and its Arm side. They follow
# the kernel's documented formats, and were not saved from a card.

# files DIRECTORY NAME=TEXT...
files() {
	local directory=$1 item

	shift
	mkdir -p "$directory"
	for item; do
		[[ ${item%%=*} != */* ]] || mkdir -p "$directory/$(dirname "${item%%=*}")"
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

# roce_port SYS NAME NETDEV GID
roce_port() {
	files "$1/class/infiniband/$2" node_type='1: CA'
	files "$1/class/infiniband/$2/ports/1" state='4: ACTIVE' link_layer=Ethernet \
		rate='100 Gb/sec (4X EDR)' gids/0=fe80:0000:0000:0000:0ac0:ebff:fe00:0001 \
		gids/1="$4" gid_attrs/ndevs/{0,1}="$3"
	files "$1/class/net/$3" mtu=9000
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
	roce_port "$sys" mlx5_0 ens1f0 0000:0000:0000:0000:0000:ffff:c000:0201
	ln -s "$function" "$sys/class/infiniband/mlx5_0/device"
	ln -s "$function" "$sys/class/net/ens1f0/device"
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

# synthetic_dpu NETDEV: the Arm side, whose route to the host is over NETDEV.
# Sets $dpu to a command for --remote that stays on this machine.
# shellcheck disable=SC2034
synthetic_dpu() {
	roce_port dpu/sys mlx5_2 enp3s0f0s0 0000:0000:0000:0000:0000:ffff:c000:0202
	files dpu/bin ip="#!/bin/sh\necho 192.0.2.1 dev $1 src 192.0.2.2" id='#!/bin/sh\necho 0'
	chmod +x dpu/bin/*
	dpu="env DPUSCOPE_SYSFS=dpu/sys PATH=dpu/bin:\"\$PATH\" sh -c"
}
