#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What "dpuscope report" makes of grids and surveys: the table of runs, the charts and the PDFs.
# shellcheck disable=SC2016
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/report.sh"

released=$checkout/selftests/fixtures/stored/0.1.0

# rows: turn the CSV in $stdout, which must have no quotes, into a JSON array of objects.
rows() {
	stdout=$(jq -Rn '[inputs | split(",")] | .[0] as $names | .[1:] |
		map(select(length == ($names | length)) | [$names, .] | transpose |
		    map({(.[0]): (.[1] as $cell | $cell | try fromjson catch $cell)}) | add)' <<<"$stdout")
}

# texts CHART: print the texts of charts/CHART.svg in their order, each followed by a bar.
texts() {
	grep -o '<text>[^<]*' "charts/$1.svg" | sed 's/<text>//' | tr '\n' '|'
}

# draw JOBS [OPTION...]: write the charts of that grid to charts/.
draw() {
	rm -rf charts
	made_up "document($1 | grid)" >grid.json
	expect_ok dpuscope report grid.json --svg charts "${@:2}"
}

test_the_table_has_a_row_for_each_run_of_a_released_file() {
	expect_ok dpuscope report "$released/bench.json" --csv
	rows
	expect_json 'map(.run) == [range(1; 8)] and .[1].time_ns == 73107171 and
		.[1].bytes_per_s == 14342998 and .[1].ops_per_s == 218.857'
	expect_json 'all(.engine == "rdma" and .size_bytes == 65536 and .count == 16 and .round == 1 and
		.emulated == true and .dpu_window_bytes == 0 and .latency_p99_ns == 126353408)'
	expect_json 'all(.latency_p999_ns == "" and .rate_percent == "" and .ceiling_bytes_per_s == "" and
		.batch == "")'
}

test_a_released_file_of_both_directions_is_duplex() {
	jq '.results |= [.[0], .[0] + {direction: "to-dpu"}]' "$released/bench.json" >both.json
	expect_ok dpuscope report both.json "$released/bench.json" --csv
	rows
	expect_json 'length == 21 and all(.duplex == (.file == "both.json"))'
}

test_the_table_has_rounds_loads_and_files() {
	made_up 'document({rate_percent: 50, engine: "dma", load: {spec: "to-dpu size=1M"}}) |
		.results[0] |= (.runs |= [to_entries[] | .value + {round: (.key / 2 + 1 | floor)}] |
			.round_figures = [range(1; 4) | {round: ., p50_ns: (100 * .), p99_ns: null}])' >a.json
	expect_ok dpuscope report a.json - --csv <"$released/bench.json"
	rows
	expect_json '.[:6] | map([.round, .run, .round_p50_ns]) ==
		[[1, 1, 100], [1, 2, 100], [2, 1, 200], [2, 2, 200], [3, 1, 300], [3, 2, 300]] and
		all(.file == "a.json" and .engine == "dma" and .rate_percent == 50 and
		    .load == "to-dpu size=1M" and .rate_held == true and .round_p99_ns == "")'
	expect_json 'length == 13 and .[12].load == ""'
}

test_a_tag_stays_one_cell_of_text() {
	jq '.tag = "=1+1,\"x\""' "$released/bench.json" >a.json
	expect_ok dpuscope report a.json --csv
	expect_match "$stdout" $'\n1,"\'=1\\+1,""x""",0000:5e:00.0,'
}

test_the_table_refuses_what_it_cannot_show() {
	jq 'del(.results[0].runs)' "$released/bench.json" >summary.json
	jq '.error = "the agent died"' "$released/bench.json" >failed.json
	expect_error 1 'result 1 has no runs' dpuscope report summary.json --csv
	expect_error 1 'not a trace' dpuscope report "$released/profile.json" --csv
	expect_error 2 'second file' dpuscope report failed.json "$released/trace.txt" --csv
	expect_eq "$stdout" '' 'what was printed'
	expect_error 2 'are for traces' dpuscope report failed.json --csv --labels a
	expect_error 1 'No space left' sh -c 'dpuscope report failed.json --csv >/dev/full'
	expect_error 0 'warning: .*the agent died' dpuscope report failed.json --csv
}

test_a_grid_of_200_jobs_is_readable() {
	made_up grid_of_200 >grid.json
	view grid.json
	expect_json '.charts | keys == ["bandwidth", "heat-bandwidth", "heat-latency", "latency",
		"latency-cdf", "latency-p99", "operations"] and
		all(.[]; .overlaps == [] and (.texts | contains(["EMULATED", "to-dpu, queues 4"])))'
	expect_json '.charts.bandwidth.texts | contains(["against size", "32K"]) and
		map(select(startswith("depth"))) == ([1, 4, 16, 64, 256] | map("depth \(.)"))'
	expect_json '.charts["latency-cdf"].texts | contains(["size 64", "99.999"])'
	expect_json '.charts["heat-bandwidth"].texts | map(select(test("^[0-9.]+[MG]$"))) |
		length == 200 and .[0] == "30M" and .[9] == "6.5G" and .[199] == "8.4G"'
}

test_10000_jobs_say_what_is_left_out_and_stay_under_10_mb() {
	made_up '({} | result(1) | .latency_histogram |= .[:8]) as $one | document(empty) | .results =
		[{direction: ["to-host", "to-dpu"], size_bytes: doubling(64; 33554432), queues: [1, 2],
		  depth: [range(1; 6)], offset_bytes: [range(5)], window_bytes: [range(5)]} |
		 grid | $one + .]' -c >grid.json
	expect_ok dpuscope report grid.json --html page.html
	(($(stat -c %s page.html) < 10000000)) || fail 'the page has 10 MB'
	expect_match "$(grep -e 'charts against' -e '<text>rdma' page.html)" 'draw 2000 of 10000.*offset 0'
}

test_a_survey_has_its_table_its_series_and_its_cliffs() {
	made_up survey >survey.json
	view survey.json
	expect_json '.headings == ["Survey", "Findings", "Bandwidth", "Latency", "Against depth",
		"Against queues", "Against window", "Against offset", "Against offered load", "Environment"]'
	expect_json '.cells | index(["rdma to-dpu", "2.005 us", "11.18 GiB/s", "5000000", "16",
		"window 4M: rate ÷ 2.0"]) != null'
	expect_json '.charts | all(.[]; .overlaps == []) and
		(map_values(.texts | map(select(. == "cliff at 4M")) | length | select(. > 0)) ==
		 {"bandwidth-window": 2, "latency-window": 2})'
	expect_json '.charts.bandwidth.texts | map(select(contains("depth"))) == ["dma to-host, depth 8",
		"dma to-dpu, depth 8", "rdma to-host, depth 32", "rdma to-dpu, depth 16"]'
	expect_json '.charts["latency-rate"].texts | contains(["% of peak", "rate not held"])'
}

test_a_cliff_of_alignment_is_marked_at_that_offset() {
	made_up 'document({offset_bytes: doubling(1; 256)[]}) | .survey = [{engine: "rdma",
		direction: "to-host", cliffs: [{axis: "alignment", at_bytes: 64, ratio: 1.25}]}]' >s.json
	expect_ok dpuscope report s.json --svg charts
	expect_match "$(texts bandwidth)" 'cliff at 64\|'
}

test_x_is_what_varied() {
	draw '{window_bytes: [0, 1048576, 16777216, 268435456]}'
	expect_match "$(texts bandwidth)" '\|0\|1M\|16M\|256M\|.*against window\|.*size 4K'
	draw '{size_bytes: [range(250; 263)]}'
	expect_match "$(texts bandwidth)" '\|250\|251\|252\|'
	draw '{op: ["rma", "send"]}'
	expect_match "$(texts bandwidth)" '\|rma\|send\|.*against op'
}

test_latency_is_drawn_against_rates_and_percentages() {
	draw '{rate: [1000000, 2000000, 3000000, 6000000]}'
	expect_match "$(texts latency)" '\|1M\|.*against offered load.*Offered transfers.*rate not held'
	draw '{rate_percent: [20, 50, 80], window_bytes: [0, 8192]}' --x rate
	expect_match "$(texts latency)" '\|20\|50\|80\|.*% of peak.*window 8K'
	expect_no_match "$(texts latency)" 'not held'
}

test_x_by_and_where_choose_another_chart() {
	draw '{size_bytes: doubling(64; 4096), depth: [1, 2], queues: [1, 2]}' \
		--x depth --by size_bytes --where size=64,1k --where queues=2
	expect_match "$(texts bandwidth)" 'against depth\|.*queues 2\|.*\|size 64\|size 1K\|'
	expect_no_match "$(texts bandwidth)" 'size 128|queues 1'
}

test_what_x_and_where_leave_out_is_said() {
	made_up 'document({size_bytes: [64, 1024], rate_percent: [null, 20, 50]} | grid)' >grid.json
	expect_ok dpuscope report grid.json --svg charts --x rate --where 'size=64, 1K,5K' \
		--where rate=none,20%,50%
	expect_eq "$(grep -- '--where keeps' <<<"$stderr")" \
		'dpuscope: warning: --where keeps no result with size=5K'
	expect_match "$stderr" 'against offered load draw 4 of 6 results'
}

test_files_of_one_name_are_labelled_with_their_paths() {
	mkdir a b c
	made_up 'document({})' | tee {a,b,c}/1.json >2.json
	expect_ok dpuscope report {a,b,c}/1.json 2.json --svg charts
	expect_match "$(texts bandwidth)" '\|a/1.json to-host\|b/1.json to-host\|c/1.json to-host\|2 to-host\|'
}

refused() {
	made_up 'document({size_bytes: [64, 128], queues: [1, 2]} | grid)' >grid.json
	# shellcheck disable=SC2086
	expect_error 2 "$2" dpuscope report grid.json $1
	expect_eq "$(ls)" grid.json 'the files'
}

while IFS='@' read -r name options regex; do
	ktap_add "refuses_$name" refused "$options" "$regex"
done <<'END'
an_x_that_did_not_vary@--html p --x depth@depth did not vary: it is 16 in every result. What varied: size, queues
a_by_that_did_not_vary@--pdf p --by engine@--by: engine did not vary: it is rdma
an_x_that_where_holds@--pdf p --x size --where size=64@it is 64 in every result that --where keeps
an_unknown_name@--html p --x colour@'colour' is no parameter; give one of file, engine, size,
the_same_twice@--html p --x size --by size_bytes@both name size
a_where_with_no_value@--html p --where size@is not NAME=VALUES
a_where_that_matches_nothing@--html p --where queues=3@no result has queues=3
axes_without_charts@--csv --x size@are for the charts
END

# Of 1,000 samples, 900 take 1 us, 90 take 10 us, 9 take 100 us and 1 takes 1 ms.
test_each_nine_of_the_tail_has_the_same_height() {
	made_up 'document({}) | .results[0].latency_histogram =
		[[1000, 900], [10000, 90], [100000, 9], [1000000, 1]]' >tail.json
	mkdir bin
	printf '#!/bin/sh\ntee -a %s | %s "$@"\n' "$PWD/script" "$(command -v gnuplot)" >bin/gnuplot
	chmod +x bin/gnuplot
	PATH=$PWD/bin:$PATH expect_ok dpuscope report tail.json --svg charts
	expect_match "$(tr '\n' ';' <script)" ' e;3 0;3 1;4 2;5 3;6 3;e;plot [^;]*with steps'
	expect_match "$(texts latency-cdf)" '^50\|90\|99\|99.9\|1 µs\|10 µs\|100 µs\|1 ms\|'
}

test_every_pdf_is_marked_and_fits_a_paper() {
	local pdf

	expect_ok dpuscope report "$fixtures"/{bench.json,record.dat} "$released/profile.json" --pdf out
	for pdf in out/{bandwidth,operations,latency,timeline-1-1}.pdf; do
		expect_match "$(pdftotext "$pdf" -)" 'EMULATED: software, not hardware'
		expect_match "$(pdffonts "$pdf")" 'yes +yes +yes'
	done
	expect_match "$(pdfinfo out/bandwidth.pdf)" 'Pages: +1.*size: +24[0-9] x'
	expect_match "$(pdfinfo out/timeline-1-1.pdf)" 'Pages: +1.*size: +504 x'
}

test_only_the_emulated_engine_is_marked() {
	made_up 'document({engine: ["dma", "rdma"], size_bytes: [64, 128]} | grid |
		.emulated = (.engine == "rdma")) | .emulated = false' >mixed.json
	expect_ok dpuscope report mixed.json --svg charts --html page.html
	expect_match "$(texts bandwidth)" 'PARTLY EMULATED.*\|dma\|rdma \(emulated\)\|'
	expect_match "$(<page.html)" '<b>Partly emulated'
}

test_users_text_stays_text_in_a_pdf() {
	export words='"'\''`touch ran`@0@x_1^2\n%s%g_é1' text

	made_up 'document({load: [null, {spec: env.words}]} | grid) | .tag = env.words' >a.json
	expect_ok dpuscope report a.json --pdf out
	text=$(pdftotext -raw out/bandwidth.pdf -)
	expect_eq "$(grep -cF "$words" <<<"$text")" 2 "the tic and the key in: $text"
	[[ ! -e ran ]] || fail 'gnuplot ran a command'
}

test_the_page_says_that_a_profiled_program_failed() {
	jq '.exit_status = 139' "$released/profile.json" >crashed.json
	expect_ok dpuscope report crashed.json --html page.html
	expect_match "$(<page.html)" 'class="warning">The program ended with status 139'
}

test_a_pdf_that_cannot_be_written_says_why() {
	put file ''
	expect_error 1 'file.*Not a directory' dpuscope report "$released/bench.json" --pdf file
}

need_command gnuplot jq chromium pdftotext
ktap_main
