#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# run-all.sh on a user's directory, with pairs that talk TCP on loopback. The machine
# needs no RDMA link: an "rdma" of our own says that there is one.
# shellcheck disable=SC2016
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/runner.sh"

# pair NAME [CLIENT_ARGS_LINE]...
pair() {
	mkdir -p "my examples/$1"
	cp "$(command -v tcp-pair)" "my examples/$1/server"
	cp "$(command -v tcp-pair)" "my examples/$1/client"
	(($# == 1)) || printf '%s\n' "${@:2}" >"my examples/$1/client.args"
}

# wrap NAME SIDE LINE...: a script, in which $program is the compiled side.
wrap() {
	mv "my examples/$1/$2" "my examples/$1/real $2"
	script "my examples/$1/$2" "program=\"\${0%/*}/real $2\"" "${@:3}"
}

runner() {
	"$run_all" 'my examples' 127.0.0.1 "$port" "$@"
}

is_listening() {
	[[ $(ss -Hltn "sport = :$port") ]]
}

is_gone() {
	[[ $(ps -o stat= -p "$1") != [^Z]* ]]
}

expect_nothing_left() {
	local pid

	for pid in $(<pids); do
		is_gone "$pid" || fail "still there: $(ps -o args= -p "$pid")"
	done
	! is_listening || fail "something still listens"
	expect_eq "$(ls -A "$TMPDIR")" '' "what is left in TMPDIR"
}

test_runs_each_pair_in_order() {
	pair 'b two' && pair 'a/nested #1' && pair half
	rm 'my examples/half/client'
	wrap 'b two' client 'echo "not ok 9 forged"' 'exec "$program" "$@"'
	expect_ok runner
	expect_lines 'KTAP version 1' 1..2 '*** Running example: a/nested #1' '# server: visit 1:' \
		'ok 1 a/nested _1' '*** Running example: b two' '# client: not ok 9 forged' \
		'ok 2 b two' 'All examples succeeded'
	expect_match "$stdout" 'half is no example'
}

test_waits_for_a_slow_server() {
	pair slow
	PAIR_EARLY_MS=1200 expect_ok runner
}

test_arguments_from_windows() {
	local text=$'# sizes\r\n\r\n one "two words" * $HOME é ""\r\n-\r\nlast'

	pair utf-8 && pair utf-16
	printf '\xef\xbb\xbf%s' "$text" >'my examples/utf-8/client.args'
	iconv -f UTF-8 -t UTF-16 <<<"$text" >'my examples/utf-16/client.args'
	set -- '# server: visit 1:'{' [one] [two words] [*] [$HOME] [é] []',,' [last]'}
	expect_ok runner
	expect_lines "$@" 'ok 1 utf-16' "$@" 'ok 2 utf-8'
}

test_a_lingering_server_is_started_anew() {
	pair lingering first second
	PAIR_LATE_MS=1300 expect_ok runner
	expect_lines '# server: visit 1: [first]' '# server: visit 1: [second]'
}

test_a_server_of_several_clients_is_kept() {
	pair endless first second
	PAIR_CLIENTS=0 expect_ok runner --timeout 8
	expect_lines '# the server still listens, and gets SIGTERM' '# server: visit 1: [first]' \
		'# server: visit 2: [second]'
}

test_a_failing_server() {
	pair 1-late && pair 2-early && pair 3-silent && pair 4-crash && pair 5-good
	wrap 1-late server 'PAIR_LATE_MS=300 PAIR_STATUS=3 exec "$program" "$@"'
	wrap 2-early server 'exit 5'
	wrap 3-silent server 'exit 0'
	wrap 4-crash server '"$program" "$@"' 'ulimit -c 0' 'kill -SEGV $$'
	run runner
	expect_failure 'not ok 1 1-late # the server exited with status 3' \
		'not ok 2 2-early # the server exited with status 5 before it listened' \
		"not ok 3 3-silent # the server ended before it listened on port $port" \
		'not ok 4 4-crash # the server exited with status 139 (SIGSEGV)' 'ok 5 5-good' \
		'4 example(s) failed:' 1-late 2-early 3-silent 4-crash
	expect_eq "$stderr" ''
}

test_a_hung_client() {
	pair hung hang
	wrap hung client "trap '' TERM" '"$program" "$@" & echo $$ $! >pids' wait
	run runner --timeout 2
	expect_failure 'not ok 1 hung # the client timed out after 2 s' '1 example(s) failed:' hung
	expect_nothing_left
}

test_a_hung_server() {
	pair 1-deaf && pair 2-stuck
	wrap 1-deaf server 'echo $$ >pids' 'exec sleep 1000'
	wrap 2-stuck server 'echo $$ >>pids' '"$program" "$@"' 'exec sleep 1000'
	run runner --timeout 2
	expect_failure "not ok 1 1-deaf # the server did not listen on port $port in 2 s" \
		'not ok 2 2-stuck # the server neither ended nor listened 2 s after its client'
	expect_nothing_left
}

test_stop_on_failure() {
	pair a fail never && pair b
	run runner --stop-on-failure
	expect_failure 'not ok 1 a # the client exited with status 4' \
		'ok 2 b # SKIP an earlier example failed' '1 example(s) failed:' a
	expect_no_match "$stdout" 'never|Running example: b'
}

test_a_skip_is_no_success() {
	pair a
	wrap a server 'echo "SKIP: no such device"' 'exit 4'
	expect_error 4 '' runner
	expect_lines 'ok 1 a # SKIP no such device' 'Every example was skipped'
}

test_no_example() {
	expect_error 1 'is not a directory' runner
	mkdir -p 'my examples/empty' 'my examples/sources/'{server,client}
	expect_error 1 'no example found' runner
}

test_broken_examples() {
	pair a && pair b && pair c ok "it's"
	chmod -x 'my examples/a/client'
	printf '#!/bin/sh\r\n' >'my examples/b/server'
	run runner
	expect_failure 'not ok 1 a # the client is not executable' \
		'not ok 2 b # the server is a script with Windows line ends' \
		'not ok 3 c # client.args, line 2: a quote is not closed'
}

test_bad_words_and_links() {
	pair a
	expect_error 2 'name the directory' "$run_all"
	expect_error 2 "no option '--valgrin'" runner --valgrin
	expect_error 2 'not a number of seconds' runner --timeout
	expect_error 2 "'65536' is not a port" "$run_all" . 127.0.0.1 65536
	expect_error 1 '8765 is not an address of this machine' "$run_all" . 8765
	expect_error 1 'no active RDMA link has a netdev with an IP address' "$run_all" .
	LINK_STATE=DOWN expect_error 1 'no RDMA link is active' runner
	'my examples/a/server' 127.0.0.1 "$port" &
	wait_for 20 is_listening
	expect_error 1 "port $port is in use" runner
}

# The server has a child, a daemon of its own session, and a child with no environment.
interrupt_with() {
	pair a hang && pair b
	wrap a server 'sleep 1000 & echo $$ $! >>pids' 'setsid sleep 1000 & echo $! >>pids' \
		'env -i sleep 1000 & echo $! >>pids' 'PAIR_CLIENTS=0 exec "$program" "$@"'
	wrap a client 'echo $$ >>pids' ': >started' 'exec "$program" "$@"'
	env --default-signal "$run_all" 'my examples' 127.0.0.1 "$port" &>output &
	wait_for 60 test -e started
	kill "-$1" $!
	run wait $!
	expect_eq "$status" $((128 + $(kill -l "$1"))) "the runner's status"
	expect_no_match "$(<output)" 'succeeded|Running example: b'
	expect_nothing_left
}

test_valgrind_counts_the_sides_apart() {
	need_command valgrind
	pair 'a b'
	run leaking client runner --valgrind
	expect_failure '# valgrind: 0 error(s) in 1 process(es) of the server' \
		'not ok 1 a b # valgrind found errors in the client' '1 example(s) failed:' 'a b' \
		'1 example(s) client (under Valgrind) failed:' 'a b-client'
	expect_planted_leak 'my examples/a b-valgrind-client.log' client
	expect_eq "$(echo 'my examples'/*.log)" 'my examples/a b-valgrind-client.log'
}

test_valgrind_sees_through_scripts() {
	need_command valgrind
	pair a
	wrap a server '"$program" "$@" | cat'
	script 'my examples/a/client' '# valgrind: tcp-pair' 'tcp-pair "$@"'
	run leaking 'real server:tcp-pair' runner --valgrind
	expect_failure '# valgrind: 1 error(s) in 1 process(es) of the server' \
		'# valgrind: 1 error(s) in 1 process(es) of the client' a-server a-client
	expect_planted_leak 'my examples/a-valgrind-server.log' 'real. server'
	expect_planted_leak 'my examples/a-valgrind-client.log' tcp-pair
}

# Our own scripts, a side at a time. With no device they fail, but not before the leak.
test_valgrind_checks_our_tools() {
	need_command valgrind dpuscope dpuscope-agent
	unset TEST_DEVICE
	pair agent && pair host
	cp "$examples/common.sh" 'my examples'
	cp "$examples/01-connect/server" 'my examples/host'
	cp "$examples/01-connect/client" 'my examples/agent'
	wrap agent server '# valgrind: true' 'echo no >"$EXAMPLE_SCRATCH/descriptor.bin"' \
		'exec "$program" "$@"'
	run leaking dpuscope:dpuscope-agent runner --valgrind
	expect_failure host-server agent-client
	expect_planted_leak 'my examples/host-valgrind-server.log' dpuscope
	expect_planted_leak 'my examples/agent-valgrind-client.log' dpuscope-agent
}

test_valgrind_must_check_something() {
	need_command valgrind
	pair a
	wrap a server '# valgrind: true' '"$program" "$@"'
	wrap a client '# valgrind: true' '"$program" "$@"'
	run runner --valgrind
	expect_failure '1 example(s) failed:'
	expect_match "$stdout" 'not ok 1 a # valgrind checked nothing'
}

for signal in INT TERM HUP; do
	ktap_add "SIG${signal}_leaves_nothing" interrupt_with $signal
done

need_command tcp-pair ss ps
script "$suite_dir/bin/rdma" \
	'[[ $1 != link ]] || echo "link rxe0/1 state ${LINK_STATE-ACTIVE} netdev lo"'
mkdir "$suite_dir/temporary files"
export PATH=$suite_dir/bin:$PATH TMPDIR="$suite_dir/temporary files"
# Below the ports that the kernel gives to clients.
while port=$((20000 + RANDOM % 10000)) && is_listening; do :; done
ktap_main
