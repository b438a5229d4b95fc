#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The files that each release stored must open, whole. The figures are those of the
# job in fixtures/stored/record. The agent's two files are in its unit test "stored".
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/report.sh"

runs=7 ops=$((7 * 16)) bytes=$((7 * 16 * 65536))

any_results_have_every_run() {
	local file median

	median=$(jq '[.results[0].runs[] | .bytes * 1e9 / .time_ns] | sort[3]' "$dir/bench.json")
	for file in bench.json times_sample.csv bw_sample.csv; do
		expect_ok dpuscope compare "$dir/$file" "$dir/bench.json" --json
		expect_json ".results | length == 1 and (.[0] | .size_bytes == 65536 and
			.old_runs == $runs and (.old_median_bytes_per_s - $median | fabs) <= 2)"
	done
}

any_traces_have_every_sample() {
	local file samples time_ns

	samples=$(grep -c dpuscope_sample: "$dir/trace.txt")
	time_ns=$(($(grep -o 'interval_ns=[0-9]*' "$dir/trace.txt" | cut -d = -f 2 | paste -sd +)))
	for file in trace.dat trace.txt; do
		expect_ok dpuscope report "$dir/$file" --json
		expect_json ".samples == $samples and .lost == 0 and .damaged_records == 0 and
			.truncated == false and .totals == {bytes_to_host: $bytes, bytes_to_dpu: 0,
			ops_to_host: $ops, ops_to_dpu: 0} and (.devices[0] | .device == \"0000:5e:00.0\" and
			.runs == $runs and .time_ns == $time_ns and .emulated)"
	done
}

any_page_shows_the_profile_and_the_results() {
	expect_ok dpuscope report "$dir"/{profile.json,bench.json,trace.dat} --html page.html
	sed 's/<[^>]*>/ /g' page.html | tr -s ' ' >text
	grep -q "write dpu:rma:to-host 4K_64K $ops 7.000 MiB" text || fail "the profile's row is missing"
	grep -q "sample to-host 64K $runs " text || fail "the result's row is missing"
	grep -qF "$(jq -r .environment.kernel "$dir/bench.json")" text || fail "the kernel is missing"
}

any_file_names_no_private_path() {
	convert_trace "$dir/trace.dat" plain.dat 6 none
	run grep -laE '/(home|root|tmp|opt)/|/selftests/' plain.dat "$dir"/*
	expect_eq "$status $stdout" '1 ' "the files with one"
}

with_release() {
	dir=$1
	"$2"
}

test_this_release_has_its_samples() {
	local release

	release=$(dpuscope --version)
	[[ -d $checkout/selftests/fixtures/stored/${release##* } ]] ||
		fail "add them with selftests/fixtures/stored/record"
}

need_command jq gnuplot trace-cmd
for dir in "$checkout"/selftests/fixtures/stored/*/; do
	for name in $(compgen -A function any_); do
		ktap_add "$(basename "$dir").${name#any_}" with_release "$dir" "$name"
	done
done
ktap_main
