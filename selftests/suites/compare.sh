#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "dpuscope compare", on made-up results and profiles.
. "$(dirname "$0")/../lib/ktap.sh"

# results FILE SLOWDOWN [FILTER]: ten runs of 4K and of 1M. Only 1M is slowed down.
results() {
	jq -n --argjson slow "$2" '{schema: 1, environment: {kernel: "6.12"}, results: [
		[4096, 1], [1048576, $slow] | . as [$size, $by] |
		{size_bytes: $size, direction: "to-host", depth: 16, runs: [range(10) |
			{bytes: $size, time_ns: ($size * (1000 + .) * $by | round)}]}]} |'"${3:-.}" >"$1"
}

# sheet KIND FILE: the runs of a JSON file, as --tag writes them.
sheet() {
	jq -r '.results[].runs[] | "\(.bytes) \(.time_ns)"' "$2" | LC_ALL=C awk -v kind="$1" '
		BEGIN { print "bytes," kind }
		{ printf "%d,%.3f\n", $1, kind == "time_usec" ? $2 / 1e3 : $1 / $2 * 1e9 / 1024 }'
}

test_a_loss_past_the_threshold_fails() {
	results old 1
	results new 1.25
	expect_error 1 '1 of 2 sizes show a significant loss' dpuscope compare old new --json
	expect_json '.regression and (.results | map(.verdict) == ["within-noise", "loss"])'
	expect_json '.results[1] | (.change * 1000 | round) == -200 and
		.ci95_change[0] < .change and .ci95_change[1] > .change'
	expect_ok dpuscope compare old new --threshold 25%
	expect_match "$stdout" '1M +to-host .* -20.0% .* small-loss'
	expect_ok dpuscope compare new old
	expect_match "$stdout" '\+25.0% .* gain'
	expect_ok dpuscope compare old <(cat old) --threshold 0
	expect_eq "$stderr" ""
}

test_limits() {
	{ echo bytes,time_usec; seq -f %g,1.0 4096; } >sizes.csv
	expect_ok dpuscope compare sizes.csv sizes.csv
	echo 4097,1.0 >>sizes.csv
	expect_error 1 'more than 4096 sizes' dpuscope compare sizes.csv sizes.csv
	truncate -s $(((3 << 30) + 1)) long
	expect_error 1 'more than 3221225472 bytes' dpuscope compare long long
}

test_differences_are_warned_of() {
	results old 1
	results new 1 '.environment.kernel = "6.1" | .error = "it broke" | .results[0].depth = 1 |
		.results[1].size_bytes *= 2 | .results[0].runs |= .[:1]'
	run dpuscope compare old new --json
	expect_eq "$status" 1
	expect_match "$stderr" 'kernel differs: it was 6.12, and is 6.1'
	expect_match "$stderr" 'depth differs: it was 16, and is 1'
	expect_match "$stderr" 'only old has 1 MiB to-host'
	expect_match "$stderr" 'failed: it broke'
	expect_json '.results[0].verdict == "too-few-runs" and (.warnings | length) == 6'
}

test_differences_of_the_connection_are_warned_of() {
	results old 1 '.results[] += {path_mtu_bytes: 4096, host_relaxed_ordering: true,
		dpu_relaxed_ordering: false, retransmissions: 0}'
	results new 1 '.results[] += {path_mtu_bytes: 1024, host_relaxed_ordering: false,
		dpu_relaxed_ordering: null, retransmissions: 0} | .results[1].retransmissions = 7'
	expect_ok dpuscope compare old new
	expect_match "$stderr" 'path_mtu_bytes differs: it was 4096, and is 1024'
	expect_match "$stderr" 'host_relaxed_ordering differs: it was true, and is false'
	expect_match "$stderr" 'dpu_relaxed_ordering differs: it was false, and is unknown'
	expect_match "$stderr" 'retransmissions differs: it was 0, and is 7'
	results older 1
	expect_ok dpuscope compare older new
	expect_no_match "$stderr" differs
}

# gate PLAIN STRICT REGEX OLD NEW: the statuses without and with --strict, after the two filters.
gate() {
	results old 1 "$4"
	results new 1 "$5"
	run dpuscope compare old new --json
	expect_eq "$status" "$1" 'the status'
	expect_json "(.failure != null) == ($1 == 1) and (.regression | not)"
	expect_match "$stderr" "$3"
	run dpuscope compare old new --strict
	expect_eq "$status" "$2" 'the status with --strict'
}

while IFS='@' read -r name plain strict regex old new; do
	ktap_add "gate_$name" gate "$plain" "$strict" "$regex" "$old" "$new"
done <<'END'
all_is_well@0@0@^$@.@.error = null | .results[] += {verified: true, complete: true, errors: 0}
new_failed@1@1@new is from a command that failed: gone@.@.error = "gone" | del(.results[1])
new_was_interrupted@1@1@interrupted@.@.interrupted = true
wrong_data@1@1@result 2 of new did not pass the check@.@.results[1] += {verified: false, check: "xxh64"}
no_verify@0@0@^$@.@.results[] += {verified: false, check: null}
failed_operations@1@1@operations that failed@.@.results[0].errors = 1
unfinished_runs@1@1@did not finish@.@.results[0].complete = false
old_failed@0@1@old is from a command that failed@.error = "gone"@.
a_size_is_missing@0@1@only old has 1 MiB@.@del(.results[1])
a_size_is_new@0@1@only new has 1 MiB@del(.results[1])@.
one_run@0@1@too few runs to judge@.@.results[].runs |= .[:1]
a_loss_in_one_run@0@1@loss .* 92.0% at 1 MiB; only --strict@.@.results[1].runs |= [.[4] | .time_ns *= 12.5]
a_loss_in_two_runs@0@1@loss that too few runs@.@.results[1].runs |= [(.[0] | .time_ns *= 9), (.[1] | .time_ns *= 20)]
END

test_a_file_with_no_runs_gives_its_failure() {
	results old 1
	results new 1 '.error = "the agent is gone" | .results = []'
	expect_error 1 'new has no runs: .*failed: the agent is gone' dpuscope compare old new
}

test_every_recorded_parameter_is_compared() {
	local name

	cp "$checkout/selftests/fixtures/stored/0.1.0/bench.json" old
	for name in initiator op depth queues completion window_bytes pattern offset_bytes \
		dpu_window_bytes first_block path_flags; do
		jq ".results[0].$name = 7" old >new
		expect_ok dpuscope compare old new --json
		expect_json "[.warnings[] | select(contains(\"differs\"))] | length == 1 and
			(.[0] | test(\"^$name differs: it was .*, and is 7$\"))"
	done
}

test_a_parameter_that_a_file_lacks_counts_as_its_default() {
	results old 1
	results new 1 '.results[] += {queues: 1, pattern: "seq", offset_bytes: 0, path_flags: []}'
	expect_ok dpuscope compare old new
	expect_eq "$stderr" ''
	results new 1 '.results[1] += {queues: 2, pattern: "random", batch: 8}'
	expect_ok dpuscope compare old new
	expect_match "$stderr" 'batch differs: it was none, and is 8'
	expect_match "$stderr" 'queues differs: it was 1, and is 2.*pattern differs: it was seq, and is'
}

same_after() {
	results old 1
	sheet time_usec old | eval "$1" >new
	expect_ok dpuscope compare old new --json
	expect_json '.results | length == 2 and all(.new_runs == 10 and (.change | fabs) < 1e-6)'
}

refused_after() {
	results old 1
	sheet time_usec old | eval "$1" >new
	expect_error 1 "$2" dpuscope compare old new
}

while IFS='@' read -r name filter regex; do
	if [[ $regex ]]; then
		ktap_add "refuses_$name" refused_after "$filter" "$regex"
	else
		ktap_add "reads_$name" same_after "$filter"
	fi
done <<'END'
times@cat
bom_and_crlf@sed '1s/^/\xef\xbb\xbf/; s/$/\r/'
bare_cr@tr '\n' '\r'
decimal_commas@tr ,. ';,'
quoted_decimal_commas@sed -E 's/(.*),(.*)/"\1","\2"/; s/\./,/'
grouped_thousands@tr ,. ';,' | sed -E ':a; s/([0-9])([0-9]{3}[.,;])/\1.\2/; ta'
title_and_empty_rows@sed '1s/^/Runs, of Monday\n,\n/; s/$/\n,/'
utf16_with_tabs@tr , '\t' | iconv -t UTF-16
other_columns@sed -E 's/(.*),(.*)/x,\2,\1/'
repeated_header@sed '8i bytes,time_usec'
comments@sed '3i # Really?,yes\n#4096,1'
a_stray_quote@sed 's/$/,a 5" disk/'
an_open_quote@sed 's/$/,/; 15s/$/"note/'@line 15: a quote is never closed
an_error_for_the_bytes@sed '3s/^4096/#REF!/'@line 3: '#REF!' is not a positive
unquoted_decimal_commas@tr . ,@line 2: the row has 3 cells
a_comma_that_could_be_either@sed -E '2,$s/,.*/,"1,234"/'@line 2: the comma in '1,234'
points_taken_for_thousands@sed '5s/,.*/,123.456.789/'@line 5: .* thousands mark
mixed_marks@tr , ';' | sed '5s/\./,/'@line 5: .* another decimal mark
rounded_bytes@sed 's/^1048576/1.05E+06/'@line 12: a spreadsheet has rounded
a_missing_time@sed '3s/,.*/,/'@line 3: '' is not a positive number
a_time_of_0@sed '3s/,.*/,0/'@line 3: '0' is not a positive number
no_header@sed 1d@nor CSV with the header
only_a_header@sed -n 1p@new has no runs
an_empty_file@sed d@new is empty
other_sizes@sed -E 's/^[0-9]/7/'@no size and direction in common
END

test_bandwidths_equal_their_times() {
	results runs 1
	sheet time_usec runs >times.csv
	sheet bw_KiBps runs >bw.csv
	expect_ok dpuscope compare times.csv bw.csv --json
	expect_json '.results | length == 2 and all((.change | fabs) < 1e-5)'
	expect_ok dpuscope compare times.csv bw.csv
	expect_match "$stdout" '^RUN BYTES '
}

test_bad_json_and_usage_are_named() {
	results old 1
	head -c 300 old >new
	expect_error 1 'new is cut short' dpuscope compare old new
	cat old old >new
	expect_error 1 'more follows the JSON' dpuscope compare old new
	results new 1 '.results[1].runs[2].time_ns = -1'
	expect_error 1 'new, result 2: run 3 needs positive' dpuscope compare old new
	results new 1 '.schema = 2'
	expect_error 1 'schema' dpuscope compare old new
	results new 1 'del(.results[1].runs)'
	expect_error 1 'new, result 2: it needs an array of runs' dpuscope compare old new
	expect_error 1 'no "results"' dpuscope compare old \
		"$checkout/selftests/fixtures/stored/0.1.0/profile.json"
	expect_error 1 'absent' dpuscope compare old absent
	expect_error 2 'two files' dpuscope compare old
	expect_error 2 'percentage' dpuscope compare old old --threshold -5
}

# grid FILE ROUNDS [FILTER]: 48 jobs. A round's three runs agree, and rounds differ by up to 6%.
# FILTER may use slow(FACTOR) and late(FACTOR) on a result.
grid() {
	jq -n --argjson rounds "$2" '
		def slow($by): .runs[].time_ns *= $by;
		def late($by): (.latency_ns[], (.round_figures[] | .p50_ns, .p99_ns)) *= $by;
		{schema: 1, engine: "rdma", results: [
		{size_bytes: (64, 4096, 65536), direction: ("to-host", "to-dpu"), depth: (1, 4, 16, 64),
			queues: (1, 2)} |
		[range($rounds) | {round: (. + 1), by: (1 + . * 7 % 6 * 0.012)}] as $all |
		. + {latency_samples: 6000, latency_ns: {p50: 1000, p99: 5000},
			round_figures: [$all[] | {round, p50_ns: (1000 * .by), p99_ns: (5000 * .by)}],
			runs: [.size_bytes as $bytes | .depth as $depth | $all[] | range(3) as $run |
				{round, $bytes, time_ns: ((1e6 + $run) * .by / $depth)}]}]} |'"${3:-.}" >"$1"
}

one_job='.results[] | select(.size_bytes == 4096 and .direction == "to-dpu" and .depth == 4 and
	.queues == 2)'

test_six_rounds_convict_one_job_of_a_shuffled_grid() {
	grid old 6
	grid new 6 "($one_job) |= slow(1.25) | .results |= reverse"
	expect_error 1 '^dpuscope: 1 of 48 jobs show a significant loss' dpuscope compare old new --json
	expect_json "[$one_job | .verdict, .old_rounds, .new_runs] == [\"loss\", 6, 18]"
	expect_json '.caveat == null and ([.results[] | select(.change != 0)] | length) == 1'
	run dpuscope compare old new
	expect_match "$stdout" '^SIZE +DIRECTION +DEPTH +QUEUES +ROUNDS '
	expect_match "$stdout" '4K +to-dpu +4 +2 +6, 6 .* -20.0% .* loss'
}

test_rounds_and_not_runs_give_the_interval() {
	grid old 1
	grid new 1 '.results[] |= slow(1.03)'
	expect_ok dpuscope compare old new --json
	expect_json '(.results | all(.verdict == "small-loss")) and (.caveat | test("one round"))'
	expect_ok dpuscope compare old new
	expect_match "$stdout" 'There is only one round to go by on each side'
	expect_error 1 'only one round' dpuscope compare old new --threshold 1
	grid old 6
	grid new 6 '.results[] |= slow(1.03)'
	expect_ok dpuscope compare old new --threshold 0 --json
	expect_json '.results | all(.verdict == "within-noise")'
}

test_over_rounds_a_loss_must_clear_the_threshold_with_its_interval() {
	grid old 6 '.results |= .[:1]'
	grid new 6 '.results |= [.[0] | slow(1.08)]'
	expect_ok dpuscope compare old new
	expect_match "$stdout" '-7.4% .* small-loss'
	expect_error 1 'significant loss' dpuscope compare old new --threshold 2
}

test_a_huge_interval_is_shown_short() {
	results old 1 '.results[].runs |= [.[0], (.[1] | .time_ns *= 50)]'
	expect_ok dpuscope compare old old
	expect_match "$stdout" '-100.0% to over \+100000% '
}

test_jobs_are_paired_by_the_parameters_that_vary() {
	grid old 6
	grid new 6 '.engine = "dma" | (.results[] | select(.depth == 64)).depth = 128'
	expect_ok dpuscope compare old new --json
	expect_json '.results | length == 36 and all(.change == 0)'
	expect_match "$stderr" 'engine differs: it was rdma, and is dma'
	expect_match "$stderr" 'only new has 4 KiB to-dpu depth=128 queues=2'
	grid new 6 '.results[].depth *= 3'
	expect_error 1 'no job in common' dpuscope compare old new
}

test_a_rate_in_percent_is_paired_by_the_percentage() {
	results old 1 '.results |= map(. + ({rate_percent: (50, 90)} | .rate = .rate_percent * 10))'
	jq '.results |= reverse | .results[].rate += 7' old >new
	expect_ok dpuscope compare old new --strict --json
	expect_json '.results | map(.rate_percent) == [50, 90, 50, 90]'
}

test_each_file_of_a_directory_is_a_round() {
	local n

	mkdir old new empty
	for n in 0 1 2 3 4 5; do
		results old/$n.json 1.0$n
		results new/$n.json 1.3$n
	done
	sheet time_usec old/1.json >old/times_T.csv
	expect_error 1 '1 of 2 sizes show a significant loss' dpuscope compare old new/ --json
	expect_json '.results | all(.old_rounds == 6 and .new_runs == 60)'
	expect_error 1 'one round to go by on one side' dpuscope compare old new/3.json
	expect_ok dpuscope compare old old/3.json --strict
	head -c 300 old/1.json >new/cut.json
	expect_ok dpuscope compare new old
	expect_match "$stderr" 'new/cut.json is cut short.*1 of the 7 files in new'
	expect_error 1 'dpuscope: new/cut.json is cut short' dpuscope compare new new
	expect_error 1 'directory empty has no file' dpuscope compare old empty
	profile old/profile.json 1 1
	expect_error 1 'not of one kind' dpuscope compare old new
}

test_a_rise_in_latency_is_shown_and_fails_if_asked() {
	local rounds

	for rounds in 1 6; do
		grid old $rounds
		grid new $rounds "($one_job) |= late(10)"
		expect_ok dpuscope compare old new
		expect_match "$stdout" 'within-noise +worse \+900.0% +worse \+900.0%'
		expect_match "$stderr" 'rise in p99 latency, up to 900.0% at 4 KiB to-dpu depth=4 queues=2'
		expect_error 1 '1 of 48 jobs show a .*rise in p50' dpuscope compare old new --metric p50 --json
		expect_json ".regression and ($one_job | .new_p50_ns == 10 * .old_p50_ns)"
		expect_ok dpuscope compare new old --metric p99
	done
	expect_match "$stdout" '-90.0% .* gain'
	grid new 6 '.results[0].latency_samples = 500'
	expect_error 1 'strict: 1 of 48 jobs have no p99' dpuscope compare old new --metric p99 --strict
	grid new 6 '.results[].latency_samples = 500'
	expect_error 1 'do not both have a p99 latency' dpuscope compare old new --metric p99
	expect_error 2 'rate, p50 or p99' dpuscope compare old new --metric p90
}

# profile FILE SLOWDOWN LATENESS [FILTER]
profile() {
	jq -n --argjson slow "$2" --argjson late "$3" '{schema: 1, exit_status: 0, complete: true,
		bytes_per_s: (1e5 / $slow), rows: [{source: "hook", group: "write",
			api: "ibv_wr_rdma_write", bucket: "0_64", count: 1000, bytes: 64000}],
		timing: {bytes_per_s: (1e6 / $slow), p50_ns: (2e3 * $late), p99_ns: (9e3 * $late)}} |
		'"${4:-.}" >"$1"
}

test_directories_of_profiles_are_a_gate() {
	local n

	mkdir old slow late
	for n in 0 1 2 3 4 5; do
		profile old/$n.json 1.0$n 1.0$n
		profile slow/$n.json 1.3$n 1.0$n
		profile late/$n.json 1.0$n 1.3$n
	done
	expect_error 1 'the program shows a significant loss' dpuscope compare old slow --json
	expect_json '.rate_over == "active" and .results[0].old_rounds == 6'
	expect_ok dpuscope compare old slow --metric p99
	expect_match "$stderr" 'a fall in rate, by 22.6%; only --metric rate'
	expect_ok dpuscope compare old late
	expect_match "$stderr" 'a rise in p50 latency, by 29.3%'
	expect_error 1 'significant rise in p99 latency' dpuscope compare old late --metric p99
	for n in 0 1 2 3; do
		profile late/$n.json 1 1 '.rows = [] | .timing = null | .bytes_per_s = 0'
	done
	expect_ok dpuscope compare old late
	expect_error 1 'no rate in 4 of the 12 profiles' dpuscope compare old late --strict
}

test_a_cut_profile_gives_its_whole_members() {
	profile old 1 1
	profile whole 4 1
	sed '/"p99_ns"/,$d' whole >in-timing
	sed '/"count"/,$d' whole >in-rows
	expect_error 1 'in-timing is cut short, and lacks' dpuscope compare old in-timing --json
	expect_json '.rate_over == "elapsed" and .results[0].change == -0.75'
	expect_error 1 'in-rows is cut short: its JSON' dpuscope compare old in-rows
	expect_ok dpuscope report in-timing --html page
	grep -q 'file is cut short' page
}

test_single_profiles_fail_only_if_twice_as_bad() {
	profile old 1 1
	profile new 1.5 10
	expect_ok dpuscope compare old new
	expect_match "$stdout" 'only one round to go by'
	expect_match "$stderr" 'neither confirm nor rule out, by 33.3%'
	expect_error 1 'too few' dpuscope compare old new --strict
	expect_error 1 'shows a rise in p50 latency of' dpuscope compare old new --metric p50
}

# lacking STATUS STDERR FILTER JSON OPTION...
lacking() {
	profile old 1 1
	profile new 1 1 "$3"
	run dpuscope compare old new --json "${@:5}"
	expect_eq "$status" "$1" 'the status'
	expect_match "$stderr" "$2"
	expect_json "$4"
}

while IFS='@' read -r name code regex filter json option; do
	ktap_add "a_profile_$name" lacking "$code" "$regex" "$filter" "$json" ${option:+"$option"}
done <<'END'
without_timing@0@new was made without --timing@.timing = null@.rate_over == "elapsed" and .results[0].change == 0
without_the_gated_latency@1@not both have a p50@.timing = null@.results[0] | .verdict == "not-measured" and .rate_change == 0@--metric=p50
of_the_release@1@new has no time.*not both have a rate@del(.timing, .bytes_per_s)@.new_program.bytes == 64000 and .results[0].change == null
that_is_empty@1@new has no operation@.rows = [] | .timing = null | .bytes_per_s = 0@.old_program.operations == 1000
of_a_killed_program@1@ended with status 137@.exit_status = 137@.results[0].change == 0
with_calls_missing@1@lacks some of the program's calls@.complete = false@.regression | not
END

test_like_refuses_what_it_cannot_replay_before_it_binds() {
	local like=(dpuscope bench -p 5e:00.0 --like)

	profile good 1 1
	profile idle 1 1 '.rows = []'
	results bench 1
	head -c 100 good >short
	expect_error 2 'takes no --size' "${like[@]}" good -s 4K
	expect_error 2 'takes no list' "${like[@]}" good --depth 1,2
	expect_error 2 'good is an input, and would be overwritten' "${like[@]}" good --save ./good
	expect_error 1 'idle has .* nothing to replay' "${like[@]}" idle
	expect_error 1 'bench is no profile' "${like[@]}" bench
	expect_error 1 'short is cut short' "${like[@]}" short --json
	expect_json '.like == null and (.error | test("cut short"))'
}

ktap_main
