#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "dpuscope report --html" and "--svg", drawn by gnuplot and laid out by Chromium.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/report.sh"

# The lab has no card, so this stands for the results of one.
made_up_hardware() {
	jq '.emulated = false | .tag = "card" | .findings = [{code: "depth", text: "Go deeper."}] |
		.results[] |= (.ceiling_bytes_per_s = 2 * .median_bytes_per_s)' "$fixtures/bench.json"
}

made_up_profile() {
	jq -n --arg group "$1" '{schema: 1, emulated: true, rows: [
		{$group, api: $group, bucket: "1K_4K", count: 5, bytes: 20480},
		{group: "recv", api: "ibv_post_recv", bucket: null, count: 2, bytes: 0},
		{group: "send", api: "ibv_post_send", bucket: "0_64", count: 9, bytes: 90}]}'
}

test_the_page_has_every_part_in_order() {
	made_up_profile write >profile.json
	view profile.json "$fixtures"/{record.dat,bench.json}
	expect_json '.headings == ["Findings", "Bandwidth", "Latency", "Counter timeline",
		"Size buckets", "Environment"] and (.banner | startswith("Emulated"))'
	expect_json '.charts | length == 7 and all(.[]; any(.texts[]; startswith("EMULATED"))) and
		(.["timeline-1-1"].texts | contains(["run", "64K", "bytes_to_host"])) and
		(.latency.texts | contains(["p50"])) and (.bandwidth.texts | index("link ceiling") | not)'
	expect_no_match "$(grep -o '[a-z]*://[^/]*' page.html | sort -u | grep -v www.w3.org || true)" .
}

test_tags_overlay_with_their_ceiling_and_findings() {
	need_trace_cmd_3
	made_up_hardware >other.json
	trace-cmd report "$fixtures/record.dat" | grep -v ' seq=5[0-9] ' >gappy
	printf '%s\n' bytes,bw_KiBps 4096,{10,30,20} >bw_old.csv
	view other.json "$fixtures/bench.json" gappy bw_old.csv
	expect_json '.cells | index(["bw_old", "4K", "3", "20.00 KiB/s"]) != null'
	expect_json '.charts.bandwidth.texts | contains(["bw_old", "card to-host", "bench to-host (emulated)",
		"link ceiling", "PARTLY EMULATED"])'
	expect_json '(.findings | contains(["Go deeper.", "lost 10 samples"])) and
		(.cells | index("50.0%") != null) and
		(.charts["timeline-1-1"].texts | index("lost samples") != null)'
	expect_ok dpuscope report other.json --html page.html
	expect_no_match "$(<page.html)" 'EMULATED|class="emulated"'
}

test_a_percentile_needs_its_samples() {
	local samples cells

	while read -r samples cells; do
		jq ".results[] |= (.latency_samples = $samples | .latency_ns += {p99: 77, p999: 88})" \
			"$fixtures/bench.json" >few.json
		expect_ok dpuscope report few.json --html page.html --svg charts
		expect_match "$(<page.html)" "$cells<td>yes"
		expect_eq "$(grep -o '<text>p99[.9]*<' charts/latency.svg | wc -l)" \
			$(((samples >= 100) + (samples >= 1000))) 'the percentiles in the key'
	done <<-'END'
		99 s<td>-<td>-
		100 <td>77 ns<td>-
		999 <td>77 ns<td>-
		1000 <td>77 ns<td>88 ns
	END
}

test_a_count_that_is_too_low_is_flagged() {
	jq '.results[].count = 16 | .results[0].count = 4 | .results[1].window_bytes = 67108864' \
		"$fixtures/bench.json" >low.json
	expect_ok dpuscope report low.json --html page.html
	expect_match "$(<page.html)" 'In 1 of 3 results[^<]*fill the depth.*In 1 of 3 results[^<]* the window'
}

test_the_bytes_of_a_run_are_not_called_a_size() {
	expect_ok dpuscope report "$checkout/selftests/fixtures/stored/0.1.0/times_sample.csv" \
		--html page.html
	expect_match "$(<page.html)" 'in runs of 1 MiB.*Bytes in a run.*<th>Bytes in a run'
	expect_no_match "$(<page.html)" 'Transfer size|<th>Size'
}

test_series_of_different_engines_name_theirs() {
	jq '.engine = "dma" | .tag = "a"' "$fixtures/bench.json" >a.json
	jq '.engine = "rdma" | .tag = "b"' "$fixtures/bench.json" >b.json
	expect_ok dpuscope report a.json b.json --html page.html
	expect_match "$(<page.html)" '>dma: a to-host<.*>rdma: b to-host<'
}

test_users_text_stays_text() {
	# shellcheck disable=SC2016
	export words='<img src=x>&amp;"'\''`touch ran` @0@ x_1^2 \n é%s'

	made_up_hardware | jq '.tag = env.words | .findings[0] = {code: env.words, text: env.words} |
		.environment[env.words] = env.words' >a.json
	made_up_profile "$words" >b.json
	sample 1.000000 0 a=1 >$'<script>\xff\n.txt'
	view a.json b.json ./*.txt --labels "$words" --svg charts
	expect_json '.charts | (.bandwidth.texts | index(env.words + " to-host") != null) and
		all(.["buckets-count", "timeline-1-1"]; .texts | index(env.words) != null)'
	expect_json '.findings[0] == env.words * 3 and (.cells | index(env.words) != null)'
	[[ ! -e ran ]] || fail 'gnuplot ran a command'
	expect_ok xmllint --noout charts/{bandwidth,latency,timeline-1-1,buckets-count}.svg
}

test_a_million_samples_keep_their_peak() {
	awk 'BEGIN { for (i = 0; i < 1e6; i++) printf "t-1 [0] %.3f: dpuscope_sample: dev=d seq=%d %s%d\n",
		1 + i / 1000, i, "interval_ns=1000000 cycles=1 cycles_hz=1 first=0 last=0 n=",
		i == 777777 ? 5000 : 10 + i % 7 }' >long
	view long
	expect_json '.charts["timeline-1-1"].tallest_shade > 140 and (.cells | index("5000000/s") != null)'
	(($(stat -c %s page.html) < 5000000)) || fail 'the page has 5 MB'
}

test_odd_results_still_give_a_page() {
	local filter

	for filter in '.results = []' '.results |= .[:1]' '.results[].latency_ns = null' \
		'del(.results[].runs, .results[].direction)' \
		'.results[] |= (.median_bytes_per_s = 0 | .ci95_bytes_per_s = null)' \
		'.results[0] |= (.median_bytes_per_s = 1e-305 | .ci95_bytes_per_s = [1e6, 1e7])' \
		'.results[0].median_bytes_per_s = null | .environment = null | .findings = 1'; do
		jq "$filter" "$fixtures/bench.json" >odd.json
		expect_ok dpuscope report odd.json --html page.html
		expect_no_match "$(<page.html)" '[> ]-?(nan|inf)[ <%]'
	done
}

test_a_csv_file_is_read_as_compare_reads_it() {
	printf '%s\r\n' $'bytes\tbw_KiBps' $'4096\t'{10,30,20} | iconv -t UTF-16 >bw_old.csv
	expect_ok dpuscope report bw_old.csv --html page.html
	expect_match "$(<page.html)" '<td>4K<td>3<td>20.00 KiB/s'
}

# all_load SAMPLE FILTER [REGEX]: the three commands load the file, or all refuse it with REGEX.
all_load() {
	local sample=$checkout/selftests/fixtures/stored/0.1.0/$1 refusal

	eval "$2" <"$sample" >file.txt
	if [[ ${3:-} ]]; then
		expect_error 1 "$3" dpuscope compare file.txt "$sample"
		refusal=$stderr
		expect_error 1 "$3" dpuscope report file.txt --html page.html
		expect_eq "$stderr" "$refusal" 'what report --html says'
		expect_error 1 "$3" dpuscope report file.txt
		expect_eq "$stderr" "$refusal" 'what report says'
		return
	fi
	expect_ok dpuscope compare file.txt "$sample" --json
	expect_json '.results[0] | .old_runs == 7 and (.change | fabs) < 1e-6'
	expect_ok dpuscope report - --html page.html < <(cat file.txt)
	expect_match "$(<page.html)" '<td>7<td>10.94 MiB/s'
	expect_error 1 'file.txt is (JSON|CSV), not a trace' dpuscope report file.txt
}

while IFS='@' read -r name sample filter regex; do
	ktap_add "one_loader_$name" all_load "$sample" "$filter" "$regex"
done <<'END'
json_with_a_bom@bench.json@sed '1s/^/\xef\xbb\xbf/'
json_in_utf16@bench.json@iconv -t UTF-16
json_with_no_schema@bench.json@jq 'del(.schema)'
csv_with_a_title@bw_sample.csv@sed '1s/^/\xef\xbb\xbfMonday\n\n/'
csv_in_utf16@times_sample.csv@tr , '\t' | iconv -t UTF-16
cut_json@bench.json@head -c 300@is cut short
a_later_schema@bench.json@jq '.schema = 2'@later schema
foreign_json@bench.json@jq '[.]'@not that of 'dpuscope bench'
a_missing_size@bench.json@jq 'del(.results[0].size_bytes)'@result 1: it needs a number
a_bad_run@bench.json@jq '.results[0].runs[2].time_ns = -1'@result 1: run 3 needs positive
a_bad_row@bw_sample.csv@sed '3s/,.*/,x/'@line 3: 'x' is not a positive
only_a_header@bw_sample.csv@sed -n 1p@has no runs
END

test_a_failure_keeps_the_earlier_page() {
	put page.html earlier
	expect_error 1 'needs gnuplot.*gnuplot-nox' env PATH=/nowhere "$(command -v dpuscope)" \
		report "$fixtures/bench.json" --html page.html
	head -c 300 "$fixtures/bench.json" >cut.json
	expect_error 1 'cut.json is cut short' dpuscope report cut.json --html page.html
	put foreign.json '{"a": 1}'
	expect_error 1 "not that of 'dpuscope bench'" dpuscope report foreign.json --html page.html
	expect_error 1 'not a dpuscope trace.*CSV with the header' dpuscope report - --html page.html \
		<<<$'bytes\n4096'
	expect_error 2 'looks like an input' dpuscope report --html cut.json foreign.json
	expect_eq "$(<page.html) $(find . -type f | wc -l)" 'earlier 3' 'what is left'
}

need_command gnuplot jq trace-cmd xmllint chromium
ktap_main
