#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 1800
# run-all.sh on a real RDMA link, with our pairs and with rping.
# One pair runs under valgrind, or with SOAK=1 every pair.
# shellcheck disable=SC2016
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/runner.sh"

# This server listens on every address, and takes one client.
test_rping() {
	script rping/server 'exec rping -s -p "$2" -C 1'
	script rping/client 'exec rping -c -a "$1" -p "$2" -C 1 -v "${@:3}"'
	printf '%s\r\n' '-S 30' '-S 40' >rping/client.args
	expect_ok "$run_all" . '' 18765
	expect_match "$stdout" 'rdma-ping-0.*rdma-ping-0.*ok 1 rping'
}

test_all_pairs() {
	need_module dpuscope dpuscope-rdma
	expect_ok "$run_all" "$examples"
	expect_lines 1..9 'ok 9 09-across-mr-limits' 'All examples succeeded'
	expect_no_match "$stdout" SKIP
	expect_eq "$(ls /sys/class/dpuscope)" '' "what is still bound"
}

is_listening() {
	[[ $(rdma resource show cm_id) == *LISTEN* ]]
}

rping_needs_each_suppression() {
	local lib=${run_all%/*}/lib name

	rping -s -C 1 &
	wait_for 60 is_listening
	MEMCHECK_LOGS=$PWD "$lib/memcheck" -s rping -c -a 192.0.2.1 -C 1
	cat ./*.log
	while read -r name; do
		grep -q "used_suppression: .* $name " ./*.log || fail "rping does not need $name"
	done < <(sed -n '/^{/{n;p}' "$lib/libraries.supp")
}

# This server's listener is the module's, and would outlive it.
interrupt_unloads() {
	mkdir -p copy/04
	cp "$examples"/*.sh copy
	cp "$examples"/04-*/server copy/04
	script copy/04/client 'exec sleep 1000'
	"$run_all" copy &
	wait_for 60 is_listening
	kill $!
	run wait $!
	expect_eq "$status" 143 "the runner's status"
	! is_listening || fail "something still listens"
	[[ ! -d /sys/module/dpuscope ]] || fail "the module is still loaded"
}

if soaking; then
	ktap_add suppressions rping_needs_each_suppression
	ktap_add interrupt_unloads interrupt_unloads
fi
for pair in "$examples"/*/; do
	name=$(basename "$pair")
	soaking || [[ $name == 03-* ]] || continue
	ktap_add "valgrind_$name" passes_under_valgrind "$pair"
done

need_lab pair
need_command rping valgrind
hide_libc_debug_files
# The pairs must find the function from the address.
unset TEST_DEVICE
ktap_main
