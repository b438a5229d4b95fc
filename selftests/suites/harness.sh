#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The test harness must notice every way in which a test can fail.
# shellcheck disable=SC2016
. "$(dirname "$0")/../lib/ktap.sh"

unset CASES ONLY

# run_script TEXT: run it as a suite.
run_script() {
	echo "$1" >planted.sh
	run "$checkout/selftests/run-suites" ./planted.sh
}

# run_cases TEXT: run it between the first and the last line of a usual suite.
run_cases() {
	run_script ". ${checkout@Q}/selftests/lib/ktap.sh"$'\n'"$1"$'\n'ktap_main
}

# suite_fails REGEX TEXT
suite_fails() {
	run_script "$2"
	expect_eq "$status" 1 status
	expect_match "$stdout" "fail:1 .*not ok 1 planted.sh # $1"
}

# case_fails REGEX BODY
case_fails() {
	run_cases "test_bad() { $2; echo went on; }; test_good() { :; }"
	expect_eq "$status" 1 status
	expect_match "$stdout" "$1.*not ok 1 bad.*ok 2 good.*pass:1 fail:1 skip:0"
	expect_no_match "$stdout" 'went on'
}

ktap_add suite_crashes suite_fails 'killed by signal 11' 'echo 1..1; echo ok 1; kill -SEGV $$'
ktap_add suite_hangs suite_fails 'timed out after 1 s' $'# timeout: 1\necho 1..1; sleep 100'
ktap_add suite_stops_early suite_fails '1 results, but 2 planned' 'echo 1..2; printf "ok 1"'
ktap_add suite_has_no_plan suite_fails '1 results, but 0 planned' 'echo ok 1'
ktap_add suite_is_silent suite_fails 'no results' ':'
ktap_add suite_exits_badly suite_fails 'exit status 3' 'echo 1..1; echo ok 1; exit 3'
ktap_add suite_exits_4_by_chance suite_fails 'exit status 4' 'exit 4'

ktap_add command_fails case_fails 'planted.sh:2: status 1 from: false' 'false'
ktap_add command_exits_4 case_fails 'status 4' 'sh -c "exit 4"'
ktap_add pipe_fails case_fails 'status 1' 'false | cat'
ktap_add expect_ok_fails case_fails 'stderr: why' 'expect_ok sh -c "echo why >&2; exit 1"'
ktap_add expect_error_wrong_status case_fails 'expected status 2' 'expect_error 2 "" false'
ktap_add expect_error_wrong_text case_fails 'expected /why/' 'expect_error 1 why false'
ktap_add expect_eq_fails case_fails "is 'a', expected '[*]'" 'expect_eq a "*"'
ktap_add expect_match_fails case_fails 'does not match' 'expect_match a b'
ktap_add expect_no_match_fails case_fails 'matches' 'expect_no_match ab b'
ktap_add expect_json_on_nothing case_fails "is ''" 'run true; expect_json .a'
ktap_add expect_json_one_false case_fails 'false' 'run echo "[1,2]"; expect_json ".[] == 2"'
ktap_add expect_reading_gives_up case_fails "reading 3 missed.*is 'false'" \
	'expect_reading . run echo false'
ktap_add expect_reading_repeats_no_failure case_fails 'expected success' \
	'once() { [[ -e ran ]] || { : >ran; expect_ok false; }; stdout=true; }; expect_reading . once'
ktap_add wait_for_gives_up case_fails 'still not true' 'wait_for 0 false'

test_a_reading_is_repeated_only_until_it_is_good() {
	expect_reading '. >= 2' expect_ok sh -c 'echo >>tries; wc -l <tries'
	expect_eq "$stdout" 2 'the number of tries'
}

test_skips_are_counted_apart() {
	run_cases 'test_a() { skip why; }; test_b() { :; }'
	expect_match "$stdout" 'ok 1 a # SKIP why.*pass:1 fail:0 skip:1'
	run_cases 'skip all of it'
	expect_eq "$status" 0 status
	expect_match "$stdout" 'pass:0 fail:0 skip:1.*ok 1 planted.sh # SKIP all of it'
}

test_deferred_commands_run_in_reverse_after_a_failure() {
	run_cases "log() { echo \"\$1\" >>${PWD@Q}/log; }; defer log suite
		test_a() { defer log 'a 1'; defer log 'a 2'; false; }"
	expect_eq "$(<log)" $'a 2\na 1\nsuite'
}

test_a_suite_leaves_no_process() {
	run_script 'flock held sleep 100 & until ! flock -n held true; do :; done; echo 1..1; echo ok 1'
	expect_eq "$status" 0 status
	flock -w 10 held true
}

test_check_adds_up_and_fails() {
	echo 'echo 1..2; echo ok 1; echo "ok 2 # SKIP"' >good.sh
	echo 'echo 1..2; echo ok 1; echo "# bad.sh:7: why"; echo not ok 2 planted' >bad.sh
	printf 'machine | | %s\n' "$PWD/good.sh $PWD/bad.sh" absent >plan
	export PLAN=$PWD/plan CHECK_LOGS=$PWD/logs

	run "$checkout/selftests/check"
	expect_eq "$status" 1 status
	expect_match "$stdout" 'FAILED.*planted: bad.sh:7: why.*FAILED.*absent'
	expect_match "$stdout" '2 passed, 2 failed, 1 skipped$'
	ONLY=$PWD/good.sh expect_ok "$checkout/selftests/check"
	expect_match "$stdout" '1 passed, 0 failed, 1 skipped$'
	ONLY=typo expect_error 2 "'typo' is no place or suite" "$checkout/selftests/check"
}

# Each of these suites passes only if the other starts before it ends.
test_check_runs_machine_lines_side_by_side_and_once() {
	local pair

	for pair in a,b b,a; do
		echo "# timeout: 60
			echo ${pair%,*} >>${PWD@Q}/started
			until grep -q ${pair#*,} ${PWD@Q}/started; do sleep 0.1; done
			echo 1..1; echo ok 1" >"${pair%,*}.sh"
	done
	printf 'machine | | %s\n' "$PWD"/{a,b}.sh >plan
	PLAN=$PWD/plan CHECK_LOGS=$PWD/logs expect_ok "$checkout/selftests/check"
	expect_match "$stdout" 'ok 1 [ab].sh.*ok 1 [ab].sh.*2 passed, 0 failed$'
	expect_eq "$(sort started | xargs)" 'a b' 'what started'
}

test_a_stopped_check_leaves_no_suite_running() {
	local name

	for name in a b; do
		echo "exec flock ${PWD@Q}/$name.held sleep 100" >$name.sh
	done
	printf 'machine | | %s\n' "$PWD"/{a,b}.sh >plan
	PLAN=$PWD/plan CHECK_LOGS=$PWD/logs setsid "$checkout/selftests/check" &
	wait_for 120 test -e a.held -a -e b.held
	kill -TERM -- -$!
	flock -w 30 a.held true
	flock -w 30 b.held true
}

test_a_slow_case_is_noted() {
	SLOW_SECONDS=1 run_cases 'test_a() { sleep 1; }'
	expect_match "$stdout" '# slow: a took [1-9][0-9]* s.*ok 1 a'
	SLOW_SECONDS=100 run_cases 'test_a() { :; }'
	expect_no_match "$stdout" slow
}

ktap_main
