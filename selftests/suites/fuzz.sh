#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 600
# A short pass of each fuzz target, from its seeds alone. "make fuzz" is the long form.
. "$(dirname "$0")/../lib/ktap.sh"

# These read files, and are slower.
declare -A few_runs=([dat-index]=1000 [dat-records]=4000 [options]=5000 [settings]=5000)

fuzz_target() {
	local runs=${few_runs[$1]-20000}

	expect_ok "$checkout/selftests/fuzz/run" "$1" "$PWD" -seed=1 -runs="$runs"
	expect_match "$stderr" "Done $runs runs"
}

need_command clang
"$checkout/selftests/fuzz/run" build >&2 || fail "the fuzz targets do not build"
for seeds in "$checkout"/selftests/fuzz/seeds/*.txt; do
	target=$(basename "$seeds" .txt)
	ktap_add "$target" fuzz_target "$target"
done
ktap_main
