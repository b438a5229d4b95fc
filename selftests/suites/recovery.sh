#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What may happen to an exclusively held function in mid-run.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/engine.sh"
. "$(dirname "$0")/../lib/spare.sh"

is_idle() {
	dpuscope list --json | jq -e '.devices[0].state == "idle"' >/dev/null
}

# interrupt_with REGEX CMD...: the run fails with these words, and the next one works.
interrupt_with() {
	allocate 64K
	start_endless "${mode[@]}"
	"${@:2}"
	expect_endless_fails
	expect_match "$(<"$debugfs/$dev/transfer")" "$1"
	wait_for 20 is_idle
	allocate 64K
	transfer to-host count=10 "${mode[@]}"
	note "figure disturbances=1"
}

# plug_card NAME [NULL-CO OPTION]: a controller for this case alone, as $dev.
plug_card() {
	spare_drive "$1" "driver=null-co,read-zeroes=on${2:+,$2}"
	spare_add "$1" "nvme,drive=$1"
	spare_plug
	dev=${spare[$1]}
}

# inject PORT ERROR: QEMU's controller has no AER, but recovery at its port reaches it too.
inject() {
	lab-monitor pcie_aer_inject_error "$@"
}

test_a_pcie_error_that_the_link_survives() {
	use_engine nvme
	interrupt_with 'PCIe error' inject rootport COMP_TIME
}

# The second shows that the first has not used the saved configuration up.
test_two_fatal_pcie_errors() {
	plug_card fatal
	use_engine nvme
	interrupt_with 'PCIe error' inject spare DLP
	mode=(completion=irq)
	interrupt_with 'PCIe error' inject spare DLP
}

test_a_reset() {
	use_engine nvme
	interrupt_with 'was reset' put "$pci/devices/$dev/reset" 1
}

test_a_pcie_error_stops_an_export() {
	plug_card export
	use_engine export
	allocate 64K
	inject spare DLP
	wait_for 20 is_idle
	expect_eq "$(bus_master)" 0
	allocate 64K
	expect_eq "$(bus_master)" 1
	note "figure disturbances=1"
}

test_removal_from_the_bus() {
	use_engine nvme
	allocate 64K
	start_endless completion=irq
	defer put $pci/rescan 1
	put "$pci/devices/$dev/remove" 1
	expect_endless_fails
	wait_for 30 test ! -e "$debugfs/$dev"
}

# Its commands take longer than a failed job waits for them, so only a reset ends them.
test_an_abort_with_commands_in_flight() {
	plug_card slow latency-ns=2000000000
	use_engine nvme
	allocate 64K
	start_endless check=0
	kill "$endless"
	expect_endless_fails
	transfer to-host check=0
}

# QEMU's reset waits for the command, so the error comes later than it would from a real disk.
test_a_command_that_does_not_complete() {
	soaking || skip "takes 15 s; set SOAK=1"
	plug_card stuck latency-ns=11000000000
	use_engine nvme
	allocate 64K
	expect_error 1 'queue 0 completed nothing for 8 s; the run stopped at 0 of 65536 bytes' \
		transfer to-host size=64K check=0
}

test_hot_removal() {
	plug_card card
	use_engine nvme
	dpuscope bench -p "$dev" --size 64K --count 1000000000 --output output 2>errors &
	wait_for 60 has_moved_past 0
	lab-monitor device_del "$spare_tag-card"
	run wait $!
	expect_eq "$status" 1 "bench's status"
	expect_match "$(<errors)" removed
	[[ ! -e output ]] || fail "it wrote an output"
	wait_for 30 test ! -e "$debugfs/$dev"
}

mode=()
need_lab nvme
need_command setpci
need_module dpuscope dpuscope-nvme dpuscope-export
ktap_main
