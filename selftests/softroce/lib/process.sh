# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034
# Programs in the background. Each leads a session, which tells what it has started.

# Sets $now_cs, in hundredths of a second. Nobody can set this clock.
clock_read() {
	read -r now_cs _ </proc/uptime
	now_cs=$((10#${now_cs/./}))
}

# within SECONDS CMD...: polls until CMD succeeds. The shell would announce each job's death.
within() {
	local now_cs deadline_cs

	clock_read
	deadline_cs=$((now_cs + $1 * 100))
	until "${@:2}"; do
		clock_read
		((now_cs < deadline_cs)) || return
		sleep 0.1
	done
} 2>/dev/null

# process_start OUTPUT [VARIABLE=VALUE]... -- CMD...: its id is then $!.
# It gets SIGTERM even if the runner dies of SIGKILL.
process_start() {
	local output=$1 settings=()

	while shift && [[ $1 != -- ]]; do
		settings+=("$1")
	done
	env --default-signal=INT,QUIT "${settings[@]}" setsid setpriv --pdeathsig TERM "$@" \
		</dev/null &>"$output" &
}

process_has_ended() {
	! kill -0 "$1" 2>/dev/null
}

# The leader counts from before it has its session, and a zombie only while it has threads.
process_members() {
	local pid state

	while read -r pid state; do
		[[ $state == Z* && $state != *l* ]] || echo "$pid"
	done < <(ps -o pid=,stat= --sid "$1" --pid "$1")
}

# process_marked VARIABLE=VALUE: even a daemon that left its session has our environment.
process_marked() {
	local files

	files=$(grep -lszxF -e "$1" /proc/[0-9]*/environ)
	echo "${files//[a-z\/]/}"
}

# Whether no thread of the session runs, or merely waits for time to pass.
process_is_idle() {
	local threads

	threads=$(ps -L -o stat=,wchan:40= --sid "$1")
	[[ ! $'\n'$threads =~ $'\n'[RD]|nanosleep ]]
}

# process_signal SIGNAL LISTER...: succeeds only if there was nobody to signal.
process_signal() {
	local pids

	pids=$("${@:2}")
	[[ $pids ]] || return 0
	# shellcheck disable=SC2086
	kill "-$1" $pids
	return 1
} 2>/dev/null

process_are_gone() {
	((!patience_s)) || process_signal CONT "$@"
}

# process_stop LISTER...: ends those that it lists. Fails if that took SIGKILL.
process_stop() {
	process_signal TERM "$@" && return
	within "$patience_s" process_are_gone "$@"
	process_signal KILL "$@" && return
	within 10 process_signal KILL "$@" || say "cannot kill: $("$@")"
	return 1
}

# process_describe STATUS
process_describe() {
	local signal

	if (($1 > 128 && $1 < 160)) && signal=$(kill -l "$1"); then
		echo "exited with status $1 (SIG$signal)"
	else
		echo "exited with status $1"
	fi
}
