#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "dpuscope report --csv" against what one would do without it.
# lab: machine
# timeout: 600
. "$(dirname "$0")/../lib/bench.sh"
. "$(dirname "$0")/../../lib/report.sh"

samples=1000000

ours() {
	dpuscope report long.dat --csv
}

# The same rows, from the fields' fixed places.
peer() {
	trace-cmd report long.dat | awk -F '[ =]+' '/dpuscope_sample:/ {
		print substr($4, 1, length($4) - 1) "," $13 "," $21 "," $23 "," $25 "," $27 }'
}

speed() {
	local start_s=$EPOCHREALTIME end_s

	"$1" >rows
	end_s=$EPOCHREALTIME
	[[ $(tail -n $samples rows | cksum) == "$expected" ]] || fail "$1 gave other rows"
	jq -n "$samples / 1e6 / ($end_s - $start_s)"
}

memory() {
	long_trace $((10 * samples)) longer.dat
	command time -o kib -f %M dpuscope report longer.dat --csv | wc -l >rows
	expect_eq "$(<rows)" $((10 * samples + 1)) 'the number of lines'
	jq -n "$(<kib) / 1024"
}

need_command trace-cmd time
long_trace $samples long.dat || fail 'cannot make the trace'
expected=$(ours | tail -n $samples | cksum)
compare 'report --csv vs trace-cmd | awk' M/s at-least 10 'speed ours' 'speed peer'
limit 'report --csv, ten million samples' MiB at-most 64 memory
