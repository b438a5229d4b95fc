#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rdma-core's own test of mlx5dv_wr_memcpy, unchanged, on the simulated card.
# shellcheck source=selftests/lib/card.sh
. "$(dirname "$0")/../lib/card.sh"

# Debian's python3-pyverbs has the tests here, some of them compressed.
tests=/usr/share/doc/rdma-core/tests

run_tests() {
	run on_card "$1" timeout 60 /usr/bin/python3 -B "$suite_dir/tests/run_tests.py" -v \
		--dev mlx5_1 test_mlx5_dma_memcpy
}

# A skipped test would add its count after the word OK.
expect_pass() {
	run_tests "$1"
	expect_match "$stderr" $'Ran 4 tests in [0-9.]+s\n\nOK$'
}

test_generation_2() {
	expect_pass generation=2,memlock=unlimited
}

test_generation_3() {
	expect_pass generation=3,memlock=unlimited
}

test_it_notices_a_dropped_copy() {
	run_tests fault=drop,memlock=unlimited
	expect_match "$stderr" 'FAIL: test_dma_memcpy_data.*FAILED \(failures=1\)'
}

[[ -e $tests/run_tests.py ]] || skip "needs $tests, from python3-pyverbs"
cp -rL "$tests" "$suite_dir"
find "$suite_dir/tests" -name '*.gz' -exec gunzip {} +
# Newer tests ask "rdma link" for the port's netdev. The card is not listed there, and that command
# fails on a kernel with no RDMA, so this one lists nothing.
mkdir "$suite_dir/bin"
printf '%s\n' '#!/bin/sh' "echo '[]'" >"$suite_dir/bin/rdma"
chmod +x "$suite_dir/bin/rdma"
PATH=$suite_dir/bin:$PATH
ktap_main
