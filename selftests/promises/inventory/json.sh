#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Print the JSON fields of the commands that need no module.
. "$(dirname "$0")/../../lib/ktap.sh"
. "$(dirname "$0")/../../lib/synthetic.sh"
set -e
trap 'ktap_trap_error $?' ERR

stored=$checkout/selftests/fixtures/stored/0.1.0
traces=$checkout/selftests/fixtures/report

cd "$suite_dir"
dpuscope model --gen 4 --lanes 16 --mps 256 --size 64K --json >model.json

dpuscope compare "$stored"/{bench.json,bench.json} --json >compare.1.json 2>/dev/null
jq '.environment.kernel = "other" | .results[0].runs[].time_ns |= (. * 0.9 | floor)' \
	"$stored/bench.json" >faster
dpuscope compare "$stored/bench.json" faster --json >compare.2.json 2>/dev/null
printf '%s\n' bytes,time_usec 4096,10 >once
dpuscope compare once once --json >compare.3.json 2>/dev/null

dpuscope report "$traces/record.dat" --json >report.1.json
dpuscope report "$traces/trace-cmd.dat" --json >report.2.json
dpuscope report "$traces/pmu_logger.dat" --json >report.3.json
head -c -5 "$traces/tracefs.txt" | dpuscope report - --json >report.4.json 2>/dev/null

mkdir -m 1777 shm
DPUSCOPE_SHM_DIR=$PWD/shm dpuscope profile --json -o profile.json -- mock-verbs open lists

synthetic_host 16 0xa2d6
dpuscope doctor 5e:00.0 --json >doctor.1.json
put "$function/current_link_width" 8
dpuscope doctor 5e:00.0 --json >doctor.2.json 2>/dev/null || (($? == 1))

jq -rnf "$checkout/selftests/promises/inventory/fields.jq" -- *.json
