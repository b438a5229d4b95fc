#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "dpuscope report" on traces with other clocks, on text that was printed with other options,
# and on counters that move in steps.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/report.sh"

first=0000:5e:00.0
# These figures do not depend on where the trace's clock starts.
figures='[.samples, .lost, .damaged_records, (.devices[] | .emulated, .runs, .failed_runs, .time_ns,
	(.counters[] | del(.peak_at_ns)))]'

# expect_figures_of FILE: $stdout has them.
expect_figures_of() {
	expect_eq "$(jq -c "$figures" <<<"$stdout")" \
		"$(dpuscope report "$1" --json | jq -c "$figures")" 'the figures'
}

# expect_length SECONDS: of the first device, by the trace's clock, within a hundredth.
expect_length() {
	expect_json ".devices[0] | ((.end_ns - .start_ns) / 1e9 / $1 - 1 | fabs) < 0.01"
}

printed_with() {
	need_trace_cmd_3
	trace-cmd report -i "$fixtures/record.dat" "$@" >text
	expect_ok dpuscope report text --json
	expect_eq "$stderr" ''
	expect_figures_of "$fixtures/record.dat"
	expect_length 3.68
}

while read -r name options; do
	# shellcheck disable=SC2086
	ktap_add "printed_with_$name" printed_with $options
done <<'END'
raw_fields -R
raw_samples -r dpuscope_sample
no_plugins -N
differences --ts-diff
latency_and_differences -l -t --ts-diff
raw_times --raw-ts
raw_everything --raw-ts -l -R --ts-diff
aligned_times --align-ts
END

# named_in_a_warning REGEX OPTION...
named_in_a_warning() {
	need_trace_cmd_3
	trace-cmd report "${@:2}" -i "$fixtures/trace-cmd.dat" >text
	run dpuscope report text --json
	expect_match "$stderr" "$1"
}

ktap_add one_cpu_is_named named_in_a_warning 'lost.*--cpu' --cpu 0
ktap_add a_filtered_start_is_named named_in_a_warning 'start is missing.*-F' \
	-F 'dpuscope_sample: seq > 1'
ktap_add a_filtered_end_is_named named_in_a_warning 'end is missing.*-F' \
	-F 'dpuscope_sample: seq < 9'
ktap_add only_runs_is_named named_in_a_warning 'no dpuscope samples.*-F' -F dpuscope_run
ktap_add statistics_are_named named_in_a_warning 'no dpuscope samples.*--stat' --stat
ktap_add a_wrong_frequency_is_named named_in_a_warning 'times.*wrong.*--ts2secs' \
	--ts2secs 1100000000

# series AWK_EXPRESSION [SEQ]...: samples of 20 ms at 2.5 GHz, after the text of the expression.
# In that, i is the sample's number, and s is its time in seconds.
series() {
	local numbers=("${@:2}")

	((${#numbers[@]})) || numbers=({0..10})
	printf '%s\n' "${numbers[@]}" | awk '{
		i = $1; s = 80 + i / 50
		printf "%s dpuscope_sample: dev=0000:5e:00.0 seq=%d interval_ns=20000000", '"$1"', i
		printf " cycles=50000000 cycles_hz=2500000000 first=%d last=%d", i == 0, i == 10
		print " rx_bytes=1000" }'
}

# stamped END_SECONDS WARNING_REGEX AWK_EXPRESSION
stamped() {
	series "$3" >text
	expect_ok dpuscope report text --json
	expect_match "$stderr" "$2"
	expect_json ".samples == 11 and .lost == 0 and (.devices[0] | .end_ns == ($1 * 1e9 | round) and
		.end_ns - .start_ns == 22e7 and .counters[0].mean_per_s == 50000)"
}

while IFS=';' read -r name end warning expression; do
	ktap_add "stamped_$name" stamped "$end" "$warning" "$expression"
done <<'END'
by_cycles;80.2;^$;sprintf("t-9 [001]%12.0f:", s * 2.5e9)
by_cycles_after_four_flags;80.2;^$;sprintf("t-9   1d..1%12.0f:", s * 2.5e9)
by_cycles_after_five_flags;80.2;^$;sprintf("t-9 [001] ...1.%12.0f:", s * 2.5e9)
by_cycles_as_seconds;80.2;^$;sprintf("x: t-9 [001] %.6f:", s * 2.5)
by_nanoseconds_as_cycles;80.2;^$;sprintf("t-9 [001] %.6f:", s / 2.5)
by_nanoseconds;80.2;^$;sprintf("t-9 [001] %.0f:", s * 1e9)
by_a_counter;0.22;-C counter;sprintf("t-9 [001]%12d:", 7 + 3 * i)
by_uptime;0.22;uptime;sprintf("t-9 [001] ..... %12d:", 8000 + 2 * i)
by_uptime_as_seconds;0.22;uptime;"t-9 [001]     0.000008:"
in_the_latency_format;80.2;^$;sprintf("t-9   1..... %.0fus!:", s * 1e6)
in_the_verbose_format;80.2;^$;sprintf("t 9 1 0 00000000 00000003 [04c4b400] %.3fms (+20.000ms):", s * 1e3)
by_nothing;0.22;nocontext-info;""
END

test_a_date_keeps_its_microseconds() {
	last=1 sample 1798581026.000001 0 a=1 >text
	expect_ok dpuscope report text
	expect_match "$stdout" 'from 1798581025.990001 to 1798581026.000001'
}

test_samples_within_a_tick_are_put_in_order() {
	series 'sprintf("t-9 [001] %d:", 8000 + int(i / 4))' 1 0 3 2 6 7 4 5 10 8 9 >text
	expect_ok dpuscope report text --json
	expect_json '.samples == 11 and .lost == 0 and .devices[0].nr_sessions == 1'
}

# Each file was recorded with the clock that it is named after.
recorded_with() {
	local file=$fixtures/forms/$1.dat options

	need_trace_cmd_3
	for options in '' -t '-l --ts-diff' '-R --raw-ts' dat; do
		# shellcheck disable=SC2086
		if [[ $options == dat ]]; then cat "$file"; else trace-cmd report $options "$file"; fi >in
		expect_ok dpuscope report in --json
		expect_match "$stderr" "$2"
		expect_json ".samples == $(trace-cmd report "$file" | grep -c _sample:) and .lost == 0 and
			(.devices[0] | .nr_sessions == 1 and
				((.end_ns - .start_ns) / .time_ns - 1 | fabs) < 0.1)"
	done
}

ktap_add recorded_with_cycles recorded_with x86-tsc '^$'
ktap_add recorded_with_a_factor_for_cycles recorded_with local-tsc2nsec '^$'
ktap_add recorded_with_uptime recorded_with uptime '-C .*uptime'

test_a_recording_by_trace_cmd_2_9() {
	expect_ok dpuscope report "$fixtures/forms/trace-cmd-2.9.dat" --json
	expect_eq "$stderr" ''
	expect_json '.totals.bytes_to_host == 3 * 16 * 65536 and (.devices[0] | .runs == 3 and .emulated)'
}

test_pmu_logger_has_no_rate_without_seconds() {
	local file=$fixtures/forms/pmu_logger-x86-tsc.dat

	need_trace_cmd_3
	trace-cmd report "$file" >text
	for file in "$file" text; do
		expect_ok dpuscope report "$file" --json
		expect_match "$stderr" 'x86-tsc.*rates are unknown.*--tsc2nsec'
		expect_json '.samples > 3 and all(.devices[0].counters[]; .mean_per_s == null)'
		expect_ok dpuscope report "$file" --csv
		expect_match "$stdout" $'\n,[1-9]'
	done
	trace-cmd report --raw-ts "$fixtures/pmu_logger.dat" >text
	expect_ok dpuscope report text --json
	expect_figures_of "$fixtures/pmu_logger.dat"
	trace-cmd report "$fixtures/pmu_logger.dat" | sed 9d >text
	expect_ok dpuscope report text
	expect_match "$stderr" 'time before 1 of the lines.*--cpu'
	trace-cmd report -R "$fixtures/pmu_logger.dat" >text
	expect_error 1 '-R and -r for pmu_logger' dpuscope report text
}

test_the_kernels_option_fields() {
	expect_ok dpuscope report "$fixtures/forms/fields.txt" --json
	expect_json '.damaged_records == 0 and .totals.bytes_to_host == 2 * 16 * 65536 and
		(.devices[0] | .runs == 2 and .failed_runs == 0)'
}

test_an_overrun_in_the_latency_format_is_reported() {
	{ echo '# latency: 0 us, #11/20, CPU#0 | (M:desktop)' && series '"t-9 1..... 5us :"' 10; } >text
	expect_ok dpuscope report text --json
	expect_json '.dropped_events == 9'
}

test_a_missing_end_is_reported() {
	series 'sprintf("t-9 [001] %.6f:", s)' {0..9} >text
	expect_ok dpuscope report text --json
	expect_match "$stderr" "the end is missing: the sampler of $first"
	expect_json '.warnings | length == 1'
}

# moving COUNT PERIOD_US AWK_EXPRESSION [COUNTER]: the expression is the delta of sample i.
moving() {
	awk -v nr="$1" -v us="$2" -v name="${4:-bytes_to_host}" 'BEGIN { for (i = 0; i < nr; i++)
		printf "t-1 [0] %.6f: dpuscope_sample: dev=d seq=%d interval_ns=%d %s%d %s=%d\n",
			1 + i * us / 1e6, i, us * 1000, "cycles=1 cycles_hz=1 first=0 last=",
			i == nr - 1, name, '"$3"' }'
}

# peaks_at PER_S MOVING_ARGUMENT...: within a tenth.
peaks_at() {
	moving "${@:2}" >text
	expect_ok dpuscope report text --json
	expect_json ".devices[0].counters[0] | (.peak_per_s / $1 - 1 | fabs) <= 0.1 and
		.lowest_per_s <= .mean_per_s and .mean_per_s <= .peak_per_s"
}

ktap_add peak_of_rare_steps peaks_at 1e6 20000 100 '(i % 500 == 0) * 50000'
ktap_add peak_of_steps_in_bunches peaks_at 1e6 20000 100 '(i % 90 < 3) * 3000'
ktap_add peak_of_steps_near_the_period peaks_at 1e6 900 10000 \
	'(int((i + 1) / 1.7) - int(i / 1.7)) * 17000'
ktap_add peak_of_uneven_batches peaks_at 1e6 5000 1000 'i % 2 ? 500 : 1500'
ktap_add peak_of_a_slow_driver peaks_at 1e6 3000 10000 '(i % 100 == 40) * 1e6' rx_bytes
ktap_add peak_of_steps_after_smooth_traffic peaks_at 1e6 2000 10000 \
	'i < 1900 ? 100 : (i % 20 == 19) * 200000'
ktap_add peak_of_a_true_burst peaks_at 1e6 900 10000 '(i > 400 && i < 420) * 10000'
ktap_add peak_of_a_late_reading peaks_at 1e9 90 10000 \
	'i == 7 ? 227e5 / 1.2 : i == 8 ? 2e7 - 227e5 / 1.2 : 1e7' busy_ns

test_a_peak_says_its_interval_or_is_unknown() {
	moving 20000 100 '(i % 500 == 0) * 50000' >text
	expect_ok dpuscope report text --json
	expect_json '.devices[0] | .counters[0].peak_interval_ns >= 5e8 and (.caveat | test("steps"))'
	moving 1200 100 '(i % 500 == 0) * 50000' >text
	expect_ok dpuscope report text --json
	expect_json '.devices[0] | (.caveat | test("too short")) and (.counters[0] |
		.peak_per_s == null and .lowest_per_s == null and .total == 150000)'
}

test_a_recorded_peak_is_below_the_fastest_run() {
	expect_ok dpuscope report "$fixtures/record.dat" --json
	expect_json ".devices[0].counters[0].peak_per_s <=
		$(jq '[.results[].runs[] | .bytes * 1e9 / .time_ns] | max' "$fixtures/bench.json")"
}

need_command trace-cmd jq
ktap_main
