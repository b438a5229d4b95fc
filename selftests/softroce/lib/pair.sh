# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034
# One example: its server, and each invocation of its client. A SIDE is one of
# those two words. The outcome is in $problem and $skip_reason.

skip_status=4
terminated_status=143
# How long an idle server has to end by itself: before another client, and after the last.
idle_between_s=1
idle_after_s=6

declare -A pids=()
pair_dir='' pair_work=''

# The first problem is the verdict.
pair_fail() {
	say "$*"
	: "${problem:=$*}"
	return 1
}

pair_check_program() {
	local LC_ALL=C line

	[[ -x $pair_dir/$1 ]] || pair_fail "the $1 is not executable" || return
	IFS= read -r -n 256 line <"$pair_dir/$1"
	[[ $line != '#!'*$'\r' ]] || pair_fail "the $1 is a script with Windows line ends"
}

# pair_start SIDE [ARGUMENT]...
pair_start() {
	local launch=(--)

	((!valgrind)) || valgrind_prepare "$pair_dir/$1" "$pair_work/$1" || return
	process_start "$pair_work/$1.output" "EXAMPLE_SCRATCH=$pair_work/scratch" "${launch[@]}" \
		"$pair_dir/$1" "$ip" "$port" "${@:2}"
	pids[$1]=$!
}

# pair_collect SIDE: ends what is left of it, shows its output, and sets $status.
pair_collect() {
	local pid=${pids[$1]}

	process_stop process_members "$pid"
	status=255
	! process_has_ended "$pid" || { wait "$pid"; status=$?; } 2>/dev/null
	unset "pids[$1]"
	# The last command ends a line that lacks its newline.
	[[ ! -s $pair_work/$1.output ]] ||
		LC_ALL=C sed -e "s/\r//g; s/^/# $1: /" -e "\$a\\" "$pair_work/$1.output"
}

# pair_judge SIDE [WHEN]: of a side that has ended. A status of 4 alone may be anyone's error.
pair_judge() {
	local status last

	pair_collect "$1"
	((status)) || return 0
	last=$(tail -n 1 "$pair_work/$1.output")
	if ((status == skip_status)) && [[ $last == 'SKIP: '?* ]]; then
		skip_reason=${last#SKIP: }
		return 1
	fi
	pair_fail "the $1 $(process_describe "$status")${2:+ $2}"
}

server_has_ended() {
	process_has_ended "${pids[server]}"
}

server_is_up_or_gone() {
	server_has_ended || network_is_listening
}

server_start() {
	pair_start server || return
	within "$timeout_s" server_is_up_or_gone ||
		pair_fail "the server did not listen on port $port in $timeout_s s" || return
	server_has_ended || return 0
	pair_judge server "before it listened" &&
		pair_fail "the server ended before it listened on port $port"
}

# A server that takes one client still listens while it winds up. So it is taken to
# want another only once it has been idle for a while, or busy for very long.
server_has_settled() {
	! server_has_ended || return 0
	clock_read
	if ! network_is_listening; then
		busy_cs=$now_cs
		return 1
	fi
	process_is_idle "${pids[server]}" || busy_cs=$now_cs
	((now_cs - busy_cs >= $1 * 100 || now_cs - start_cs >= patience_s * 100))
}

# server_settle IDLE_SECONDS: after a client. It has then ended well, or it listens.
server_settle() {
	local now_cs start_cs busy_cs

	[[ ${pids[server]-} ]] || return 0
	clock_read
	start_cs=$now_cs busy_cs=$now_cs
	within "$timeout_s" server_has_settled "$1" ||
		pair_fail "the server neither ended nor listened $timeout_s s after its client" ||
		return
	! server_has_ended || pair_judge server
}

server_dismiss() {
	local status

	[[ ${pids[server]-} ]] || return 0
	say "the server still listens, and gets SIGTERM"
	pair_collect server
	((status == 0 || status == terminated_status)) ||
		pair_fail "after SIGTERM, the server $(process_describe "$status")"
}

either_has_ended() {
	process_has_ended "${pids[client]}" || server_has_ended
}

# A client gets a little time to say what it makes of a server's failure.
client_run() {
	local start_cs now_cs limit_s=$timeout_s

	pair_start client "$@" || return
	clock_read
	start_cs=$now_cs
	if within "$timeout_s" either_has_ended && server_has_ended; then
		pair_judge server || limit_s=$patience_s
	fi
	clock_read
	((limit_s < timeout_s)) || limit_s=$((timeout_s - (now_cs - start_cs) / 100))
	if within "$limit_s" process_has_ended "${pids[client]}"; then
		pair_judge client
	elif [[ -z $problem$skip_reason ]]; then
		pair_fail "the client timed out after $timeout_s s"
	fi
	[[ -z $problem$skip_reason ]]
}

pair_invoke_all() {
	local invocations arguments line

	pair_check_program server && pair_check_program client &&
		arguments_read "$pair_dir/client.args" || return
	for line in "${invocations[@]}"; do
		server_settle $idle_between_s || return
		[[ ${pids[server]-} ]] || server_start || return
		arguments_split "$line"
		[[ $line == - ]] || say "client arguments: $line"
		client_run "${arguments[@]}" || return
	done
	server_settle $idle_after_s && server_dismiss
}

# Leaves no process, at whatever point the example is.
pair_end() {
	local side status

	[[ $pair_work ]] || return 0
	for side in client server; do
		[[ -z ${pids[$side]-} ]] || pair_collect $side
	done
	process_stop process_marked "EXAMPLE_SCRATCH=$pair_work/scratch"
	pair_work=
}

# pair_run DIRECTORY WORK_DIRECTORY
pair_run() {
	pair_dir=$1 pair_work=$2
	mkdir -p "$pair_work/scratch" || die "cannot make a temporary directory"
	# The server's failure may be why the client failed.
	if ! pair_invoke_all && [[ ${pids[server]-} ]] && within 1 server_has_ended; then
		pair_judge server
	fi
	pair_end
}
