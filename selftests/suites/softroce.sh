#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# dpuscope softroce, on the lab's own netdev.
. "$(dirname "$0")/../lib/ktap.sh"

restore_rxe0() {
	[[ -e /sys/class/infiniband/rxe0 ]] || rdma link add rxe0 type rxe netdev "$netdev"
}

test_what_up_did_not_make_stays() {
	expect_ok dpuscope softroce up --json
	expect_json '.links == [{name: "rxe0", type: "rxe", netdev: "'"$netdev"'",
		addr: "192.0.2.1", state: "active", made_by_up: false}]'
	expect_ok dpuscope softroce down
	expect_match "$stderr" 'rxe0 stays'
	expect_ok as_user dpuscope softroce verify "$netdev"
	expect_error 1 'has the rxe device rxe0' dpuscope softroce up --type siw
}

test_up_then_down() {
	defer restore_rxe0
	rdma link del rxe0
	expect_error 1 'no rxe or siw device' dpuscope softroce verify
	expect_error 1 'use sudo' as_user dpuscope softroce up
	expect_eq "$(rdma link)" ''
	expect_ok dpuscope softroce up "$netdev"
	expect_match "$(rdma link)" "rxe0/1 state ACTIVE .* netdev $netdev"
	expect_ok dpuscope softroce down --json
	expect_json '.links[0] | .state == "removed" and .made_by_up'
	expect_eq "$(rdma link)" ''
}

# The devices' indexes then start from 0 again.
reload_the_stack() {
	rdma link del rxe0
	modprobe -r rdma_rxe rdma_ucm iw_cm ib_cm
	[[ ! -d /sys/module/ib_core ]] || fail "ib_core is still loaded: $(</proc/modules)"
	modprobe -a rdma_rxe rdma_ucm
}

test_a_namesake_is_not_ours() {
	defer restore_rxe0
	defer modprobe -a rdma_rxe rdma_ucm
	reload_the_stack
	expect_ok dpuscope softroce up
	reload_the_stack
	restore_rxe0
	expect_ok dpuscope softroce down
	expect_match "$(rdma link)" rxe0
}

test_siw() {
	defer restore_rxe0
	rdma link del rxe0
	if [[ $LAB_KERNEL != debug ]]; then
		expect_error 1 'no siw driver' dpuscope softroce up --type siw
		return
	fi
	expect_ok dpuscope softroce up --type siw --json
	expect_json '.links[0] | .name == "siw0" and .type == "siw" and .made_by_up'
	expect_ok dpuscope softroce down
	expect_eq "$(rdma link)" ''
}

test_bad_words() {
	expect_error 2 'up, verify or down' dpuscope softroce
	expect_error 2 "'sideways' is not" dpuscope softroce sideways
	expect_error 1 "no netdev 'nowhere'" dpuscope softroce up nowhere
}

need_lab pair
netdev=$(</sys/class/infiniband/rxe0/parent)
ktap_main
