# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Each step runs in a session of its own, where Ctrl-C does not reach it, and
# where all that it started can be found and ended.

# The suites put back what they changed when they get SIGTERM.
end_session() {
	local deadline_s=$((SECONDS + 60))

	pkill -TERM -s "$1" || return 0
	while pkill -0 -s "$1" && ((SECONDS < deadline_s)); do
		sleep 0.1
	done
	pkill -KILL -s "$1"
}

# run_step TITLE SECONDS CMD...: its output becomes a section, and stays in $step_log.
run_step() {
	local pid status=1

	: >"$step_log"
	((!interrupted)) || return 1
	echo "running     $1" >&2
	publish "unfinished: it had come to \"$1\""
	setsid timeout -k 60 "$2" "${@:3}" </dev/null &>"$step_log" &
	pid=$!
	((interrupted)) || { wait $pid; status=$?; }
	# Until setsid has run, there is only the process.
	((!interrupted)) || pkill -0 -s $pid || kill $pid 2>/dev/null
	end_session $pid
	((status != 124)) || echo "It did not end in $2 s." >>"$step_log"
	describe "$1" cat "$step_log"
	return $status
}

# step TITLE SECONDS CMD...: and its status is its verdict.
step() {
	run_step "$@"
	judge $? "$1"
}
