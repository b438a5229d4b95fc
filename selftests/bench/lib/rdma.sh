# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the comparisons of the rdma engine share.
# shellcheck source=selftests/bench/lib/bench.sh
. "${BASH_SOURCE[0]%/*}/bench.sh"
# shellcheck source=selftests/lib/cli.sh
. "$bench_lib/../../lib/cli.sh"

need_root

# Where logins are outside the readings, one of them can serve for all.
rdma_share_login() {
	local ssh="ssh -o ControlPath=$suite_dir/ssh" rest=${TEST_REMOTE#ssh }

	[[ $TEST_REMOTE == "ssh "* ]] || return 0
	sh -c "$ssh -fNM $rest" || fail "cannot log in with $TEST_REMOTE"
	defer sh -c "$ssh -O exit $rest 2>/dev/null"
	TEST_REMOTE="$ssh $rest"
}

# rdma_bench FILTER OPTION...: print a figure from the one result, whose data must be right.
rdma_bench() {
	bench --json "${@:2}" >result.json
	jq -e ".results[0] | select(.verified) | $1" result.json
}
