#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What the other suites count on in a pair of guests.
. "$(dirname "$0")/../lib/ktap.sh"

test_functions_back_the_rdma_links() {
	expect_eq "$(ls "/sys/bus/pci/devices/$TEST_DEVICE"/virtio*/net)" eth0
	expect_ok remote sh -c "ls /sys/bus/pci/devices/$TEST_REMOTE_DEVICE/virtio*/net; rdma link"
	expect_match "$stdout" '^eth0.*rxe0/1 state ACTIVE'
	expect_match "$(rdma link)" 'rxe0/1 state ACTIVE'
}

test_the_checkout_is_read_only() {
	expect_error 1 'Read-only' touch "$checkout/planted"
}

test_user_has_ssh_sudo_and_our_path_over_ipv6() {
	expect_ok as_user ssh dpu6 'id -un; hostname; sudo printenv PATH'
	expect_eq "$stdout" "lab"$'\n'"dpu"$'\n'"$PATH"
}

test_scp_works_from_the_dpu() {
	head -c 100000 "$LAB_KERNEL_IMAGE" >sent
	expect_ok remote scp "host:$PWD/sent" /tmp/copy
	expect_ok scp dpu:/tmp/copy returned
	cmp sent returned
}

need_lab pair
ktap_main
