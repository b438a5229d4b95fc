#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "dpuscope report" on traces that the lab recorded, and on made-up ones.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/report.sh"

first=0000:5e:00.0

# text_sum COUNTER <TEXT: an independent sum over the first device.
text_sum() {
	grep "dpuscope_sample: *dev=$first" | grep -o " $1=[0-9]*" |
		awk -F = '{ sum += $2 } END { printf "%.0f\n", sum }'
}

# expect_same FILE OTHER [OPTION]...
expect_same() {
	local form

	for form in --json --csv; do
		dpuscope report "$1" $form "${@:3}" 2>/dev/null | grep -v "$1: " >one
		dpuscope report "$2" $form "${@:3}" 2>/dev/null | grep -v "$2: " >other
		diff one other || fail "$1 and $2 differ with $form"
	done
}

# drop_page FILE: empty its last page but two, and flag the next, as an overrun leaves them.
drop_page() {
	head -c -12288 "$1"
	head -c 4096 /dev/zero
	tail -c 8192 "$1" | head -c 11
	printf '\x80'
	tail -c 8180 "$1"
}

test_a_recorded_job_has_the_bytes_of_its_results() {
	local moved

	moved=$(jq '[.results[] | .bytes + .warmup_bytes + .latency_pass_bytes] | add' \
		"$fixtures/bench.json")
	expect_ok dpuscope report "$fixtures/record.dat" --json
	expect_eq "$stderr" ''
	expect_json ".lost == 0 and .totals.bytes_to_host == $moved and
		(.devices[0] | .emulated and .caveat != null and .runs >= 18 and .nr_sessions == 1)"
	expect_ok dpuscope report "$fixtures/record.dat"
	expect_match "$stdout" "emulated: +yes.*worst.*MEAN +PEAK.*bytes_to_host +$moved "
}

test_each_form_of_a_trace_gives_the_same() {
	local name

	need_trace_cmd_3
	for name in record pmu_logger; do
		trace-cmd report "$fixtures/$name.dat" >text
		expect_same "$fixtures/$name.dat" text
	done
	trace-cmd report -t -l "$fixtures/trace-cmd.dat" >text
	convert_trace "$fixtures/trace-cmd.dat" v6.dat 6 none
	convert_trace "$fixtures/trace-cmd.dat" plain.dat 7 none
	for name in text v6.dat plain.dat; do
		expect_same "$fixtures/trace-cmd.dat" $name -p $first
	done
	expect_eq "$(dpuscope report - < <(cat v6.dat))" "$(dpuscope report text)" 'a pipe'
}

# read_as_trace_cmd_does START_NS ARGUMENT...: the arguments are those of trace-make.
read_as_trace_cmd_does() {
	trace-make "${@:2}" >made.dat
	expect_ok dpuscope report made.dat --json
	expect_json ".samples == 120 and .lost == 0 and .devices[0].start_ns == $1 and
		.totals.bytes_x == 120 * 4294967296 + 119 * 60"
	need_trace_cmd_3
	trace-cmd report -t made.dat >text
	expect_same made.dat text
}

# The guest's clock is measured three times on one CPU, and once on the other.
while read -r name words; do
	# shellcheck disable=SC2086
	ktap_add "reads_$name" read_as_trace_cmd_does $words
done <<END
big_endian 4999000000 big 8 4096
short_longs 4999000000 little 4 4096
big_endian_short_longs 4999000000 big 4 4096
large_pages 4999000000 little 8 65536
a_date_and_an_offset 1004998000000 little 8 4096 1,0x3b9aca00 7,-1000000
a_tsc_clock 2499000000 big 8 4096 14,4:8,4:4,8:0
a_guests_clock 4999100000 little 8 4096 12,8:1,4:1,4:2,4:3,$(printf '8:%s,' 5000000000 \
	5050000000 5100000000 100000 300000 -200000 2 2 2)4:1,8:0,8:7000,8:1,8:1,8:1,8:1,8:0
END

test_devices_and_sessions_stay_apart() {
	local file

	for file in "$fixtures"/{trace-cmd.dat,tracefs.txt}; do
		expect_ok dpuscope report "$file" --json
		expect_json '.totals == null and .lost == 0 and (.devices | length == 2)'
		expect_error 2 'choose it with -p' dpuscope report "$file" --csv
		expect_ok dpuscope report "$file" -p 5E:00.0 --json
		expect_json ".totals.bytes_to_host == 3 * 16 * 65536 and (.devices[0] | .runs == 3 and
			.cycles == $(text_sum cycles <"$fixtures/tracefs.txt") and
			(.sessions | map(.totals | has(\"rx_bytes\")) == [false, true]))"
		expect_ok dpuscope report "$file" -p $first --session 2 --csv
		expect_match "$stdout" $'^timestamp,cycles,bytes_to_host,rx_bytes,ops_to_host,ops_to_dpu\n'
	done
	expect_error 1 'no session 3' dpuscope report "$file" --session 3
	expect_error 1 'no sample of 0000:01:00.0' dpuscope report "$file" -p 1:00.0
}

test_rates_come_from_the_true_intervals() {
	{
		sample 5.010000 7 bytes=1000
		ns=30000000 sample 5.040000 8 bytes=6000
		ns=1000 last=1 sample 5.040001 9 bytes=1000
	} >t
	expect_ok dpuscope report t --json
	expect_json '.lost == 0 and (.devices[0] | .time_ns == 40001000 and
		.interval_ns.worst == 3e7 and .interval_ns.worst_at == 5.04e9 and (.counters[0] |
		.peak_per_s == 2e5 and .lowest_per_s == 1e5 and (.mean_per_s | round) == 199995))'
}

test_the_csv_has_64_bits_and_no_invented_zero() {
	{
		sample 1.000001 0 a=18446744073709551615 b=1
		sample 1.010001 1 b=2
	} >t
	expect_ok dpuscope report t --csv --labels '=1+1,say "x"'
	expect_eq "$stdout" "timestamp,cycles,\"'=1+1\",\"say \"\"x\"\"\"
1.000001,24,18446744073709551615,1
1.010001,24,,2"
	expect_error 2 'has 1 names.*2 counters' dpuscope report t --csv --labels a
	expect_error 1 'No space left' sh -c 'dpuscope report t --csv >/dev/full'
	sample 1.020001 2 a=1 >>t
	expect_error 1 'passes 64 bits' dpuscope report t
}

test_a_gap_is_counted_and_not_bridged() {
	{
		sample 1.010000 0 bytes=10
		sample 1.060000 5 bytes=10
		sample 2.030000 2 bytes=10
	} >t
	expect_ok dpuscope report t --json
	expect_match "$stderr" 'lost 7 samples in 2 gaps'
	expect_json '.samples == 3 and .lost == 7 and .totals.bytes == 30 and
		(.devices[0] | .nr_sessions == 2 and .counters[0].mean_per_s == 1000)'
	expect_ok dpuscope report t --perfetto out
	expect_json '[.traceEvents[] | select(.ph == "C") | [.ts, .args["B/s"]]][:4] ==
		[[1000000, 1000], [1010000, 0], [1050000, 1000], [1060000, 0]]' out
	expect_json 'any(.traceEvents[]; .name == "lost samples" and .dur == 40000)' out
}

test_a_full_ring_buffer_is_reported() {
	local line

	long_trace 300 whole.dat
	drop_page whole.dat >plain.dat
	convert_trace plain.dat zstd.dat 7 zstd
	trace-cmd report plain.dat >text
	expect_ok dpuscope report plain.dat --json
	expect_match "$stderr" 'ring buffer lost'
	expect_json '.dropped_events == 1 and .lost > 1 and .lost + .samples == 300'
	expect_same plain.dat zstd.dat
	expect_same plain.dat text
	for line in 'CPU:1 [LOST 9 EVENTS]' 'x: CPU:1 [9 EVENTS DROPPED]' \
		'# entries-in-buffer/entries-written: 1/10   #P:2'; do
		{ echo "$line" && sample 1.000000 9 a=1; } >t
		expect_ok dpuscope report t --json
		expect_json '.lost == 9'
	done
}

test_perfetto_gets_the_runs_and_the_rates() {
	expect_ok dpuscope report "$fixtures/trace-cmd.dat" --perfetto out
	expect_json '[.traceEvents[] | select(.name == "64K") | .args.bytes] ==
		[1048576, 1048576, 1048576]' out
	expect_json '[.traceEvents[] | select(.ph == "C") | .pid] | unique | length == 2' out
	expect_error 2 'would be overwritten' dpuscope report out --perfetto ./out
}

test_old_pmu_logger_lines() {
	local counts='Counter_0: 000000ff Counter_1: 100000000 Counter_2: 00000000 Counter_3: 0000000A'

	cat >t <<-EOF
		  <idle>-0     [000]   10.100000: bprint:   pmu_timer: Cycles: 00001000 $counts
		 Cycles: 1.5:-9 [000] d.s. 10.200000: pmu_timer: Cycles: 00001000 $counts
		[   19.200000] Cycles: 00001000 $counts
	EOF
	expect_ok dpuscope report t --csv --labels a,b,c,d
	expect_match "$stdout" $'^timestamp,cycles,a,b,c,d\n10.100000,4096,255,4294967296,0,10\n10.2'
	expect_ok dpuscope report t --json
	expect_json '.totals.Counter_0 == 765 and .devices[0].counters[0].mean_per_s == 2550'
}

test_untidy_text_gives_the_same() {
	local script

	cp "$fixtures/tracefs.txt" clean
	for script in 's/$/\r/' '1s/^/\xef\xbb\xbf/' '/^#/d' 's/$/ \t\n/' \
		's/^ *[^#]*-\([0-9]* *\[\)/ a: 1.5: b [2]-\1/' \
		's/^ *[^#]*-\([0-9]* *\[\)/ dpuscope_run: -\1/' \
		'a\ x-1 [000] 9.000000: sched_switch: prev_comm=Cycles: 1 seq=5 bytes=7'; do
		sed "$script" clean >untidy
		expect_error 1 '' cmp -s clean untidy
		expect_same clean untidy -p $first
	done
	tr '\n' '\r' <clean >untidy
	expect_same clean untidy -p $first
}

test_cut_or_damaged_text_gives_what_is_whole() {
	{
		sample 1.010000 0 bytes=1000
		sample 1.020000 1 bytes=1x00
		sample 1.030000 2 bytes=1000
		sample 1.040000 3 bytes=1000
	} | head -c -3 >t
	expect_ok dpuscope report t --json
	expect_match "$stderr" 'truncated.*1 damaged line, from line 2'
	expect_json '.truncated and .samples == 2 and .lost == 1 and .totals.bytes == 2000'
}

# cut_everywhere FILE: each row that is left must be one of the whole file's.
cut_everywhere() {
	local size cut salvaged=0

	dpuscope report "$1" -p $first --session 1 --csv >whole 2>/dev/null
	size=$(stat -c %s "$1")
	for cut in 12 40 $(seq 999 $((size / 23)) $((size - 1))) $((size - 200)) $((size - 1)); do
		head -c "$cut" "$1" >cut.dat
		run dpuscope report cut.dat -p $first --session 1 --csv
		expect_match "$status $stderr" '^[01] .*truncated'
		((status == 0)) || continue
		expect_eq "$(grep -vxFf whole <<<"$stdout")" '' "what is new after $cut bytes"
		[[ $stdout == "$(<whole)" ]] || salvaged=$((salvaged + 1))
	done
	((salvaged)) || fail "no cut of $1 gave a part of its samples"
}

test_a_cut_trace_dat_gives_what_is_whole() {
	long_trace 3000 v6.dat
	convert_trace v6.dat plain.dat 7 none
	convert_trace v6.dat zstd.dat 7 zstd
	cut_everywhere v6.dat
	cut_everywhere plain.dat
	cut_everywhere zstd.dat
	head -c -20 "$fixtures/record.dat" >cut.dat
	expect_ok dpuscope report cut.dat --csv
	expect_eq "$stdout" "$(dpuscope report "$fixtures/record.dat" --csv)" 'all but the index'
}

test_an_empty_or_foreign_file_is_an_error() {
	: >empty
	expect_error 1 'empty is empty' dpuscope report empty --json
	expect_error 1 'not a dpuscope trace' dpuscope report "$checkout/COPYING" --csv
	expect_eq "$stdout" ''
	expect_error 1 'not a dpuscope trace' dpuscope report "$BASH"
	expect_error 1 'Is a directory' dpuscope report .
	expect_error 1 'No such file' dpuscope report missing
	expect_error 1 'is JSON' dpuscope report "$fixtures/bench.json"
	gzip <"$fixtures/tracefs.txt" >packed
	expect_error 1 gunzip dpuscope report packed
	convert_trace "$fixtures/trace-cmd.dat" v6.dat 6 none
	long_trace 1 one.dat
	{ head -c -4088 one.dat && head -c 4088 /dev/zero | tr '\0' x; } >damaged.dat
	expect_error 1 'it is damaged' dpuscope report damaged.dat
	LC_ALL=C sed 's/name: dpuscope_sample/name: somebody_elses_/' v6.dat >other.dat
	expect_error 1 'no dpuscope samples' dpuscope report other.dat
}

# A CPU's data starts on a page, with three lengths and then zstd's magic.
test_a_damaged_first_chunk_is_an_error() {
	local at

	at=$(LC_ALL=C grep -obUaP '\x28\xb5\x2f\xfd' "$fixtures/record.dat" |
		awk -F: '$1 % 4096 == 12 && !found++ { print $1 }')
	cp "$fixtures/record.dat" damaged.dat
	printf x | dd of=damaged.dat bs=1 seek="$at" conv=notrunc status=none
	expect_error 1 'it is damaged' dpuscope report damaged.dat
}

test_memory_does_not_grow_with_the_trace() {
	local file

	long_trace 600000 plain.dat
	convert_trace plain.dat zstd.dat 7 zstd
	convert_trace plain.dat v7.dat 7 none
	for file in plain.dat zstd.dat v7.dat; do
		(($(peak_kib dpuscope report $file --csv) < 32 * 1024)) || fail "$file takes 32 MiB"
	done
}

test_record_refuses_bad_settings_before_it_starts() {
	expect_error 2 --period dpuscope record -p 0 --period 0
	expect_error 2 '100us to 60s' dpuscope record -p 0 --period 99us
	expect_error 2 '100us to 60s' dpuscope record -p 0 --period 61s
	expect_error 2 'at most 8 counters' dpuscope record -p 0 -e{a,b,c,d,e,f,g,h,i}
	expect_error 2 'two counters' dpuscope record -p 0 -e cs -e cs
	expect_error 2 'goes after --' dpuscope record -p 0 sleep 1
	expect_error 2 'are for --record' dpuscope bench -p 0 --period 1ms
}

need_command trace-cmd jq time
ktap_main
