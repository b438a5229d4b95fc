# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# The function $dev and its drivers, for the engines that hold it exclusively.

# shellcheck source=selftests/lib/cli.sh
. "${BASH_SOURCE[0]%/*}/cli.sh"

pci=/sys/bus/pci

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

# Succeeds if $engine works with an agent.
has_agent() {
	[[ $engine == rdma || $engine == dma ]]
}

# Prints 1 or 0.
bus_master() {
	echo $((0x$(setpci -s "$dev" COMMAND) >> 2 & 1))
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
