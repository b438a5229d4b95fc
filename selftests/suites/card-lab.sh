#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The simulated card between two guests, and beside rxe0.
# shellcheck source=selftests/lib/card.sh
. "$(dirname "$0")/../lib/card.sh"

on_dpu=(ssh -n dpu)
on_host=()

expect_exchange() {
	expect_ok "${on_host[@]}" card-client serve "$1" "${on_dpu[@]}" card-client exchange
	expect_eq "$stdout" "$exchanged"
}

test_each_guest_sees_its_function_beside_rxe() {
	local list='ibv_devices | grep -oE "(mlx5_|rxe)[0-9]" | sort | xargs'

	expect_eq "$(sh -c "$list")" 'mlx5_0 rxe0'
	expect_eq "$(remote sh -c "$list")" 'mlx5_1 rxe0'
	expect_ok rdma link
	expect_match "$stdout" 'rxe0/1 state ACTIVE'
	expect_no_match "$stdout" mlx5
}

# The size spans several of the windows through which the DPU maps the host's RAM.
test_copies_land_in_the_host_guest() {
	expect_exchange $((72 << 20))
}

test_it_needs_no_root() {
	on_host=(sudo -u lab) on_dpu+=(sudo -u lab)
	expect_exchange 65536
}

test_the_rdma_engine_still_works() {
	need_module dpuscope
	defer dpuscope unbind "$TEST_DEVICE"
	expect_ok dpuscope bench -p "$TEST_DEVICE" --engine rdma --remote "$TEST_REMOTE" --size 64K \
		--count 4 --runs 1 --json
	expect_json '[.. | .verified? | values] | length > 0 and all'
}

test_doctor_moves_data_on_both_engines() {
	run dpuscope doctor "$TEST_DEVICE" --remote "$TEST_REMOTE" --connect --json
	expect_json '[.checks[] | select(.code == "connect") | "\(.status) \(.text | split(":")[0])"] ==
		["ok rdma", "ok dma"]'
}

test_a_fault_strikes_one_process() {
	run card-client serve 65536 "${on_dpu[@]}" env CARD_OPTS=fault=error card-client exchange
	expect_eq "$stdout" "local protection error, reason $injected"
	expect_exchange 65536
}

test_a_key_dies_with_its_process() {
	expect_key_to_die_with_its_process
}

# The host gets its pages back, and the card works on.
test_the_importer_may_be_killed() {
	card-client serve 1048576 "${on_dpu[@]}" card-client flood >output &
	wait_for 60 grep -q flooding output
	remote kill -9 "$(awk '{ print $NF }' output)"
	wait $! || :
	expect_exchange 65536
}

test_rate_and_latency_are_as_configured() {
	expect_model_times 1000000
}

restore_rxe() {
	rdma link add rxe0 type rxe netdev eth0
	remote rdma link add rxe0 type rxe netdev eth0
}

test_it_needs_no_rxe() {
	rdma link delete rxe0
	remote rdma link delete rxe0
	defer restore_rxe
	expect_exchange 65536
}

need_lab bluefield
ktap_main
