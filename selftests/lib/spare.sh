# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# More QEMU devices for one suite, as the functions of a card in the lab's spare slot.
#
#	spare_disk small 64M			a disk of zeros, which forgets what is written
#	spare_add first nvme,drive=small	${spare[first]} is its address
#	spare_plug				the card comes, until the suite or case ends

declare -A spare
spare_port=/sys/bus/pci/devices/0000:00:11.0
spare_devices=()
# QEMU may still know the names of an earlier suite.
spare_tag=t$$

spare_bus() {
	printf '0000:%02x' "$(<$spare_port/secondary_bus_number)"
}

# spare_disk NAME SIZE [NULL-CO OPTION]...
spare_disk() {
	local options

	options=$(IFS=,; echo "size=$2,read-zeroes=on${3:+,${*:3}}")
	spare_drive "$1" "snapshot=on,driver=null-co,$options"
}

# spare_drive NAME OPTIONS
spare_drive() {
	local answer

	answer=$(lab-monitor drive_add 0 "if=none,id=$spare_tag-$1,$2")
	[[ $answer == OK ]] || fail "QEMU refused the drive $1: $answer"
}

# spare_add NAME DEVICE
spare_add() {
	local number=${#spare_devices[@]} device=${2/drive=/drive=$spare_tag-}

	[[ $device != nvme,* ]] || device+=,serial=$1
	spare_devices+=("$device,id=$spare_tag-$1,bus=spare,addr=0.$number,multifunction=on")
	spare[$1]=$(spare_bus):00.$number
}

spare_is_empty() {
	[[ $(lab-monitor info pci) != *"$spare_tag-"* ]]
}

spare_unplug() {
	[[ ${spare_devices[0]} =~ ,id=([^,]*) ]]
	[[ ! -e $spare_port/$(spare_bus):00.0 ]] || lab-monitor device_del "${BASH_REMATCH[1]}"
	wait_for 60 spare_is_empty
}

# A function gets files for its BARs once they have their addresses.
spare_is_ready() {
	compgen -G "$spare_port/*:00.$((${#spare_devices[@]} - 1))/resource[0-5]" >/dev/null
}

# The guest notices the card when function 0 comes, so that one is last.
spare_plug() {
	local i

	defer spare_unplug
	for ((i = ${#spare_devices[@]} - 1; i >= 0; i--)); do
		lab-monitor device_add "${spare_devices[i]}" || fail "QEMU refused ${spare_devices[i]}"
	done
	wait_for 60 spare_is_ready
}
