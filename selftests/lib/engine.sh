# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# What the engines' suites share. These work on the function $dev.

# shellcheck source=selftests/lib/cli.sh
. "${BASH_SOURCE[0]%/*}/cli.sh"

dev=${TEST_DEVICE-}
debugfs=/sys/kernel/debug/dpuscope
pci=/sys/bus/pci

unbind_if_bound() {
	[[ ! -d $debugfs/$1 ]] || put $debugfs/unbind "$1"
}

# use_engine ENGINE [OPTION]: binds it through debugfs, until the case ends.
use_engine() {
	put $debugfs/bind "$dev $*"
	defer unbind_if_bound "$dev"
}

# Prints nothing if there is none.
driver_of() {
	local link

	link=$(readlink "$pci/devices/$1/driver") || :
	echo "${link##*/}"
}

# On a real host, only its owner may let a test take the function from its driver.
need_consent_to_force() {
	[[ ${LAB_ROLE-}${TEST_FORCE-} || -z $(driver_of "$dev") ]] ||
		skip "needs TEST_FORCE=1, to take $dev from its driver"
}

# Prints 1 or 0.
bus_master() {
	echo $((0x$(setpci -s "$dev" COMMAND) >> 2 & 1))
}

allocate() {
	put "$debugfs/$dev/buffer/size" "$1"
}

transfer() {
	put "$debugfs/$dev/transfer" "$*"
}

# expect_result KEY=VALUE...: of the last transfer.
expect_result() {
	local word text

	text=$(<"$debugfs/$dev/transfer")
	for word; do
		expect_match "$text" "(^|[[:space:]])$word([[:space:]]|$)"
	done
}

# expect_refusal REGEX WORD...: the transfer fails, and says why.
expect_refusal() {
	run transfer "${@:2}"
	((status != 0)) || fail "the transfer succeeded"
	expect_match "$(<"$debugfs/$dev/transfer")" "$1"
}

random_file() {
	head -c "$2" /dev/urandom >"$1"
}

is_moving() {
	TEST_DEVICE=$dev has_moved_past "$1"
}

# start_endless [WORD]...: a run that is under way when this returns, with its pid in $endless.
start_endless() {
	local before

	before=$(TEST_DEVICE=$dev device_field bytes_to_host)
	transfer to-host size=64K count=1000000000 "$@" &
	endless=$!
	wait_for 60 is_moving "$before"
}

expect_endless_fails() {
	run wait "$endless"
	((status != 0)) || fail "the run succeeded"
}

use_odd_controller() {
	dev=0000:00:10.0
	[[ -e $pci/devices/$dev ]] || skip "needs the controller of selftests/lib/odd-nvme.cfg"
}

# The disk that Linux's own driver gives $dev. Multipath keeps it elsewhere in sysfs.
find_disk() {
	local path

	for path in "$pci/devices/$dev"/nvme/nvme*/nvme*n1; do
		[[ ${path##*/} =~ ^nvme([0-9]+)(c[0-9]+)?n1$ ]] || return 1
		disk=/dev/nvme${BASH_REMATCH[1]}n1
	done
	[[ -b $disk ]] && head -c 512 "$disk" &>/dev/null
}

# Loads Linux's nvme driver for the suite, but lets it have only what to_linux gives it.
need_linux_nvme() {
	put $pci/drivers_autoprobe 0
	need_module nvme
	put $pci/drivers_autoprobe 1
}

from_linux() {
	[[ $(driver_of "$1") != nvme ]] || put $pci/drivers/nvme/unbind "$1"
}

# Sets $disk.
to_linux() {
	put $pci/drivers/nvme/bind "$dev"
	defer from_linux "$dev"
	wait_for 60 find_disk
}
