#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A signal ends a command that waits for a FIFO, a full pipe or a program that hangs.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/signals.sh"

results=$checkout/selftests/fixtures/report/bench.json
trace=$checkout/selftests/fixtures/report/record.dat

# start ARG...: the command, with the signals that a terminal's foreground job has.
start() {
	env --default-signal dpuscope "$@" <&0 &
	command=$!
}

expect_only() {
	expect_eq "$(find . -mindepth 1 | sort | xargs)" "$*" 'what is left'
}

an_output_that_nothing_reads() {
	mkfifo fifo
	start report "$trace" --perfetto fifo 2>err
	expect_ended_by "$1" "$command"
	expect_eq "$status" 1 'the status'
	expect_match "$(<err)" 'cannot write fifo: Interrupted'
}

# ends_while_reading SIGNAL ARG...: the command need not catch it, as it has nothing to undo yet.
ends_while_reading() {
	ulimit -c 0
	start "${@:2}" 3>&-
	wait_for 30 sleeps "$command"
	kill "-$1" "$command"
	expect_end "$command"
	((status)) || fail 'it succeeded'
	expect_only ./fifo
}

test_an_input_that_nothing_writes() {
	mkfifo fifo
	ends_while_reading QUIT report "$results" fifo --html page.html
	ends_while_reading HUP compare "$results" fifo
}

test_an_input_whose_writer_stalls() {
	mkfifo fifo
	exec 3<>fifo
	echo '# tracer: nop' >&3
	ends_while_reading INT report fifo --html page.html
	ends_while_reading TERM report - --html page.html <fifo
}

test_a_fifo_still_carries_all_in_and_out() {
	mkfifo in out
	cat "$trace" >in &
	dpuscope report in --perfetto out &
	{ sleep 1; cat; } <out >piped
	wait $!
	expect_ok dpuscope report "$trace" --perfetto direct
	expect_eq "$(jq '.traceEvents | length' piped)" "$(jq '.traceEvents | length' direct)"
}

test_an_output_and_messages_in_a_full_pipe() {
	full_fifo fifo
	start report "$trace" --perfetto /dev/stdout &>fifo
	expect_ended_by TERM "$command"
	expect_eq "$status" 1 'the status'
}

# One signal ends the profiled program, and the command must not need another.
test_a_profile_for_a_full_pipe() {
	export DPUSCOPE_SHM_DIR=$PWD
	full_fifo fifo
	start profile -- sh -c ': >began; exec sleep 600' 2>fifo
	wait_for 30 test -e began
	kill -TERM "$command"
	expect_end "$command"
	expect_only ./began ./fifo
}

test_a_profile_still_reaches_a_file_and_a_reader() {
	export DPUSCOPE_SHM_DIR=$PWD
	# shellcheck disable=SC2016
	local program=(sh -c 'kill -QUIT $PPID; exec sleep 600')

	ulimit -c 0
	env --default-signal dpuscope profile --json -o file -- "${program[@]}" || :
	expect_json '.exit_status == 131' file
	env --default-signal dpuscope profile --json -o /dev/stdout -- "${program[@]}" | cat >piped || :
	expect_json '.exit_status == 131' piped
}

test_a_helper_that_hangs() {
	mkdir bin
	printf '#!/bin/sh\necho $$ >pid\nexec sleep 600\n' >bin/gnuplot
	chmod +x bin/gnuplot
	PATH=$PWD/bin:$PATH start report "$results" --html page.html
	wait_for 30 test -s pid
	expect_ended_by HUP "$command"
	[[ ! -e /proc/$(<pid) ]] || fail 'the helper still runs'
	expect_only ./bin ./bin/gnuplot ./pid
}

test_a_remote_command_is_checked() {
	local name

	for name in bench doctor; do
		expect_error 2 'remote is given twice' dpuscope $name --remote true --remote false
		expect_error 2 "ends with ';'" dpuscope $name --remote 'true; '
	done
}

for signal in INT TERM HUP QUIT; do
	ktap_add "${signal}_ends_an_output_that_nothing_reads" an_output_that_nothing_reads $signal
done
need_command jq
ktap_main
