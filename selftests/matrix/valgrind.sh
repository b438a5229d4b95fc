#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 1800
# Each stored trace is read with this system's libraries, under valgrind.
. "$(dirname "$0")/../lib/ktap.sh"

reads() {
	expect_ok valgrind -q --error-exitcode=99 --leak-check=full --errors-for-leak-kinds=definite \
		dpuscope report "$checkout/selftests/fixtures/$1" --json
	expect_json '.samples > 0 and .damaged_records == 0 and .truncated == false'
}

need_command valgrind jq
cd "$checkout/selftests/fixtures" || exit
for trace in {report,stored/*}/*.dat {report,stored/*}/trace*.txt; do
	ktap_add "$trace" reads "$trace"
done
ktap_main
