#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The manual's examples, run as they are printed. The full sweeps need SOAK=1.
# timeout: 900
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/engine.sh"

# example PAGE TEXT: print the page's first literal block that holds TEXT.
example() {
	awk -v text="$2" '
		/^[^ ]/ && index(block, text) { exit }
		/^[^ ]/ { block = ""; inside = /::( sh)?$/; next }
		inside { block = block substr($0, 3) "\n" }
		END { printf "%s", block; exit !index(block, text) }' \
		"$checkout/Documentation/$1.rst"
}

# follow PAGE TEXT: every command of that example must succeed.
follow() {
	example "$@" >example.sh || fail "$1.rst has no example with '$2'"
	expect_ok bash -eo pipefail example.sh
}

need_soak() {
	[[ ${SOAK-} ]] || skip "runs with SOAK=1"
}

# The examples put their files in the DPU's home directory.
use_far_home() {
	remote sh -c 'head -c 1M /dev/urandom >data'
	defer remote rm -f data run.sh log.log descriptor.bin buffer.json
}

test_getting_started() {
	use_far_home
	follow start 'dpuscope doctor'
	follow start '--output copy'
	remote cat data | cmp - copy
}

test_a_job_with_echo_and_cat() {
	defer rm -f /tmp/first-megabyte
	defer unbind_if_bound "$dev"
	follow interfaces '> transfer'
	expect_match "$stdout" 'status=ok.*verified=1'
	cmp -n 1M /bin/bash /tmp/first-megabyte
}

test_the_first_sweep_and_its_page() {
	need_soak
	follow start '--html'
	expect_json '.results | length == 15 and all(.verified)' sweep.json
	[[ -s report.html ]] || fail "there is no page"
}

test_the_receiver_and_its_sender() {
	need_soak
	use_far_home
	remote cp "$checkout/tools/agent/run.sh" .
	follow usage mkfifo
	remote cat data | cmp - copy
}

test_moving_over() {
	need_soak
	use_far_home
	follow migrating --tag
	expect_eq "$(wc -l <times_first.csv) $(wc -l <bw_first.csv)" '11 11' lines
	follow migrating 'dpuscope top'
	expect_eq "$(grep -c SUM <<<"$stdout")" 3 reports
}

need_lab pair
need_module dpuscope dpuscope-rdma
ktap_main
