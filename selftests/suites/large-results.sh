#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The memory that "dpuscope compare" and "report" take for large files of several shapes.
# RESULT_BYTES sets their size.
. "$(dirname "$0")/../lib/ktap.sh"

bytes=${RESULT_BYTES:-3000000}
sample=$checkout/selftests/fixtures/stored/0.1.0/bench.json

# repeat HEAD ITEM TAIL: each # in ITEM becomes a number that varies.
repeat() {
	head=$1 item=$2 tail=$3 awk -v bytes="$bytes" 'BEGIN {
		parts = split(ENVIRON["item"], part, "#")
		printf "%s", ENVIRON["head"]
		for (n = 0; done < bytes; n++) {
			text = parts == 1 ? part[1] : part[1] (1000 + n * 7919 % 8999) part[2]
			printf "%s", text
			done += length(text)
		}
		print ENVIRON["tail"]
	}'
}

run_text='{"bytes":64,"time_ns":1000}'
result_head='{"size_bytes":64,"median_bytes_per_s":1,"runs":['
one_result="\"results\":[$result_head$run_text]}]"

many_runs() {
	repeat "{\"results\":[$result_head" \
		$'\n        {\n          "bytes": 64,\n          "time_ns": #\n        },' "$run_text]}]}"
}

minified_runs() {
	repeat "{\"results\":[$result_head" '{"bytes":64,"time_ns":#},' "$run_text]}]}"
}

many_results() {
	local result

	result=$(jq -c '.results[0]' "$sample")
	repeat '{"results":[' "$result," "$result]}"
}

many_jobs() {
	jq -c --argjson bytes "$bytes" '.results |= (.[0] |
		[. + {offset_bytes: range($bytes / (tojson | length))}])' "$sample"
}

short_results() {
	repeat '{"results":[' "$result_head$run_text]}," "$result_head$run_text]}]}"
}

many_findings() {
	repeat "{$one_result,\"findings\":[" '{"code":"step","text":"at #"},' '{}]}'
}

a_long_environment() {
	repeat "{$one_result,\"environment\":{\"a\":[" '[#],' '0]}}'
}

a_long_string() {
	repeat "{$one_result,\"environment\":{\"command_line\":\"" 'dpuscope bench ' '"}}'
}

csv() {
	repeat $'bytes,time_usec\n' $'1048576,#.125\n' ''
}

utf16() {
	bytes=$((bytes / 2)) minified_runs | iconv -t UTF-16
}

# expect_within_3_times COMMAND...: beyond what it takes for a short file, and 4 MiB.
expect_within_3_times() {
	local base peak seconds size

	size=$(stat -c %s file)
	expect_ok command time -f %M -o base.txt "${@/#file/$sample}"
	expect_ok command time -f '%M %e' -o peak.txt "$@"
	read -r base <base.txt
	read -r peak seconds <peak.txt
	echo "# $2: $((peak >> 10)) MiB and $seconds s for a file of $((size >> 20)) MiB"
	(((peak - base - 4096) * 1024 <= 3 * size)) || fail "it took $peak KiB"
}

shape() {
	"$1" >file
	expect_within_3_times dpuscope compare file file
	expect_within_3_times dpuscope report file --html page.html
	[[ $1 != many_jobs ]] || expect_within_3_times dpuscope report file --csv
}

for name in many_runs minified_runs many_results many_jobs short_results many_findings \
	a_long_environment a_long_string csv utf16; do
	ktap_add "$name" shape "$name"
done

limited() (
	ulimit -v "$1"
	"${@:2}"
)

# The limit rises from what a short file needs, so that each large allocation fails in turn.
runs_out() {
	local kib=4096 failures=0

	"$1" >file
	until limited $kib dpuscope compare "$sample" "$sample" &>/dev/null; do
		((kib += 512, kib < 1 << 17)) || skip 'dpuscope does not run with a limit'
	done
	while run limited $((kib += bytes / 4096)) dpuscope compare file file; ((status)); do
		expect_match "$status $stderr" '^1 dpuscope: out of memory while reading file,'
		((++failures < 20)) || fail 'no limit was enough'
	done
	((failures)) || fail 'memory never ran out'
}

for name in minified_runs csv utf16; do
	ktap_add "memory_runs_out_for_$name" runs_out "$name"
done

need_command jq gnuplot
ktap_main
