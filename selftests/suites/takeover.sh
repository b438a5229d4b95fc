#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The ways to bind a function exclusively, and the ways in which that is refused.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/engine.sh"
. "$(dirname "$0")/../lib/spare.sh"

expect_driver() {
	expect_eq "$(driver_of "$dev")" "$1" "the driver"
}

# expect_in_use REGEX [ENGINE]
expect_in_use() {
	local driver

	driver=$(driver_of "$dev")
	defer unbind_if_bound "$dev"
	expect_error 1 "is in use.*$1" dpuscope bind "$dev" --engine "${2:-nvme}" --force
	expect_driver "$driver"
}

make_filesystem() {
	mkfs.ext4 -qF -O ^has_journal -E nodiscard "$1" 2M
	mkdir place
}

hold_open() {
	# shellcheck disable=SC2217
	sleep 600 <"$1" &
	wait_for 30 test "/proc/$!/fd/0" -ef "$1"
}

test_loading_claims_nothing() {
	expect_eq "$(find $pci/drivers/dpuscope-{nvme,export}/ -name '*:*')" '' "what they hold"
}

test_sysfs_binds_and_unbinds() {
	local name

	defer put "$pci/devices/$dev/driver_override" ''
	for name in nvme export; do
		put "$pci/devices/$dev/driver_override" dpuscope-$name
		put $pci/drivers/dpuscope-$name/bind "$dev"
		expect_ok dpuscope list --json
		expect_json ".devices[0].engine == \"$name\""
		allocate 4K
		[[ $name == export ]] || transfer to-host
		put $pci/drivers/dpuscope-$name/unbind "$dev"
		[[ ! -e $debugfs/$dev ]] || fail "its directory is left"
	done
}

test_the_override_is_left_as_it_was() {
	put "$pci/devices/$dev/driver_override" someone-else
	defer put "$pci/devices/$dev/driver_override" ''
	use_engine nvme
	expect_driver dpuscope-nvme
	put $debugfs/bind "$dev export"
	expect_driver dpuscope-export
	expect_eq "$(<"$pci/devices/$dev/driver_override")" someone-else
}

test_the_wrong_kind_of_function_keeps_its_driver() {
	dev=${spare[nic]}
	need_module virtio_net
	expect_error 1 'not an NVMe function' dpuscope bind "$dev" --engine nvme --force
	expect_driver virtio-pci
	dev=$(basename "$(realpath "$pci/devices/$dev/..")")
	expect_error 1 'is a bridge' dpuscope bind "$dev" --engine export --force
	expect_driver pcieport
}

test_taking_needs_force() {
	to_linux
	expect_error 1 'held by the nvme driver.*--force' dpuscope bind "$dev" --engine nvme
	expect_error 1 'held by the nvme driver.*--force' dpuscope bench -p "$dev"
	expect_error 1 'busy' put $debugfs/bind "$dev nvme"
	expect_driver nvme
}

test_unbind_gives_it_back() {
	to_linux
	defer unbind_if_bound "$dev"
	expect_ok dpuscope bind "$dev" --force --json
	expect_json '.engine == "nvme" and .previous_driver == "nvme"'
	expect_driver dpuscope-nvme
	expect_ok dpuscope bind "$dev" --engine export
	expect_ok dpuscope unbind "$dev"
	expect_driver nvme
	wait_for 60 find_disk
}

test_bench_gives_it_back_whatever_happens() {
	to_linux
	expect_ok dpuscope bench -p "$dev" --force --size 4K --runs 1 --count 1
	expect_driver nvme
	expect_error 1 'not a multiple' dpuscope bench -p "$dev" --force --size 100
	expect_driver nvme
	use_engine none
	dpuscope bench -p "$dev" --force --size 4K --count 1000000000 &
	wait_for 60 has_moved_past 0
	kill $!
	run wait $!
	expect_driver nvme
}

test_a_mounted_disk_is_refused() {
	need_module ext4
	to_linux
	make_filesystem "$disk"
	mount "$disk" place
	defer umount place
	expect_in_use "$disk is mounted on .*/place"
}

test_a_mount_in_another_namespace_is_refused() {
	need_module ext4
	to_linux
	make_filesystem "$disk"
	# shellcheck disable=SC2016
	unshare -m sh -c 'mount "$0" place && : >mounted && exec sleep 600' "$disk" &
	wait_for 30 test -e mounted
	expect_in_use 'another namespace'
}

test_a_partition_for_swap_is_refused() {
	to_linux
	addpart "$disk" 1 2048 2048
	mkswap -q "${disk}p1"
	swapon "${disk}p1"
	defer swapoff "${disk}p1"
	expect_in_use "${disk}p1 is swap"
}

test_a_held_disk_is_refused() {
	need_module dm-mod
	to_linux
	dmsetup create held --noudevsync --table "0 8 linear $disk 0"
	defer dmsetup remove --noudevsync held
	expect_in_use "$disk is held by dm-"
}

test_a_loop_device_is_refused() {
	[[ -e /dev/loop-control ]] || need_module loop
	to_linux
	defer losetup -d "$(losetup -f --show "$disk")"
	expect_in_use "$disk is held by loop"
}

# export_as DIRECTORY PATH: enables a namespace or a passthru of nvmet.
export_as() {
	put "$1/device_path" "$2"
	put "$1/enable" 1
}

test_what_nvmet_exports_is_refused() {
	local subsystem=config/nvmet/subsystems/shelf path

	need_module nvmet
	to_linux
	mkdir config
	mount -t configfs configfs config
	defer umount -l config
	mkdir $subsystem $subsystem/namespaces/3
	defer rmdir $subsystem
	defer rmdir $subsystem/namespaces/3
	addpart "$disk" 1 2048 2048
	ln -s "$disk" link
	cp -a "${disk}p1" /dev/elsewhere
	for path in "$PWD/link" /dev/elsewhere; do
		put $subsystem/namespaces/3/enable 0
		export_as $subsystem/namespaces/3 "$path"
		expect_in_use "$disk(p1)? is exported by the nvmet subsystem shelf"
	done
	rm /dev/elsewhere
	expect_error 1 'may be in use.*subsystem shelf' dpuscope bind "$dev" --force
	expect_error 1 'may be in use.*configfs' \
		unshare -m sh -c "umount -at configfs && exec dpuscope bind $dev --force"
	put $subsystem/namespaces/3/enable 0

	mkdir "$subsystem-whole"
	defer rmdir "$subsystem-whole"
	export_as "$subsystem-whole/passthru" "${disk%n1}"
	expect_in_use "${disk%n1} is exported by the nvmet subsystem shelf-whole"
	put "$subsystem-whole/passthru/enable" 0
	expect_ok dpuscope bind "$dev" --force
	expect_ok dpuscope unbind "$dev"
}

test_open_files_are_refused() {
	local file

	to_linux
	for file in "$disk" "${disk%n1}" "${disk/nvme/ng}"; do
		hold_open "$file"
		expect_in_use "$file is open in process $!"
		kill $!
		run wait $!
	done
}

# The disk then belongs to the subsystem, and is nowhere below the function in sysfs.
test_a_multipath_disk_is_refused() {
	[[ -e /sys/module/nvme_core/parameters/multipath ]] || skip "needs CONFIG_NVME_MULTIPATH"
	use_odd_controller
	to_linux
	[[ $(realpath "/sys/block/${disk##*/}") == */nvme-subsystem/* ]] || fail "$disk has one path"
	hold_open "$disk"
	expect_in_use "$disk is open"
}

test_an_interface_that_is_up_is_refused() {
	local name

	dev=${spare[nic]}
	need_module virtio_net
	name=$(basename "$pci/devices/$dev"/virtio*/net/*)
	ip link set "$name" up
	expect_in_use "interface $name is up" export
	ip link set "$name" down
	expect_ok dpuscope bind "$dev" --engine export --force
	expect_ok dpuscope unbind "$dev"
	expect_driver virtio-pci

	unshare -n sh -c ': >ready && exec sleep 600' &
	wait_for 30 test -e ready
	ip link set "$name" netns $!
	expect_in_use 'another network namespace' export
}

test_vfio_is_refused() {
	((LAB_IOMMU)) || skip "needs an IOMMU"
	need_module vfio-pci
	put "$pci/devices/$dev/driver_override" vfio-pci
	defer put "$pci/devices/$dev/driver_override" ''
	put $pci/drivers/vfio-pci/bind "$dev"
	defer put $pci/drivers/vfio-pci/unbind "$dev"
	expect_in_use 'virtual machine'
}

need_lab nvme
need_command mkfs.ext4 dmsetup setpci
need_module dpuscope dpuscope-nvme dpuscope-export
spare_add nic virtio-net-pci,romfile=
spare_plug
need_linux_nvme
ktap_main
