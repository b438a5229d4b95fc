# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034
# The life of the guests. Each takes orders from a FIFO of its own, and all
# answer on one, with lines of "ROLE EVENT [DETAIL]"; guest/init is the other end.

boot_timeout_s=240
finish_timeout_s=240

declare -A qemu_pids=() problems
output_pids=()
stdin_pid=
terminal_state=

# Start a process in the background that cannot outlive us, even after SIGKILL.
spawn() {
	setpriv --pdeathsig KILL "$@" <&0 &
}

# await_socket PATH PID
await_socket() {
	while [[ ! -S $1 ]] && kill -0 "$2" 2>/dev/null; do
		sleep 0.01
	done
}

# order ROLE WORD. Opened for reading too, the FIFO of a dead guest does not block.
order() {
	echo "$2" 1<>"$run/$1.in"
}

# await EVENT SECONDS ACTIVITY ROLE...: wait until each guest has reported EVENT,
# and leave the last one's detail in "detail". Fails with "problems" filled in.
await() {
	local wanted=$1 limit_s=$2 activity=$3 start_s=$SECONDS role event line=
	local -A pending=()

	for role in "${@:4}"; do
		pending[$role]=1
	done
	while ((${#pending[@]})); do
		# A read that times out may have taken part of a line.
		if IFS= read -r -t 0.2 -u "$events" event; then
			read -r role event detail <<<"$line$event"
			line=
			[[ $event != failed ]] || problems[$role]=$detail
			[[ $event != failed && $event != "$wanted" ]] || unset "pending[$role]"
			continue
		fi
		line+=$event
		for role in "${roles[@]}"; do
			kill -0 "${qemu_pids[$role]}" 2>/dev/null && continue
			problems[$role]="died while $activity"
			return 1
		done
		# Nobody reads the output any more: end as a writer to that pipe would.
		kill -0 "${output_pids[0]}" 2>/dev/null || exit 141
		if ((limit_s && SECONDS - start_s > limit_s)); then
			for role in "${!pending[@]}"; do
				problems[$role]="timed out after $limit_s s while $activity"
			done
			return 1
		fi
	done
}

# Output goes through files, which lose nothing however slow our reader is.
# Input needs an end, which a socket has.
start_streams() {
	mkdir "$run/output"
	touch "$run"/output/std{out,err}
	# In the background of a terminal, reading it must give an end and not a stop.
	trap '' TTIN
	spawn socat -t 999999999 'STDIN!!OPEN:/dev/null' "UNIX-LISTEN:$run/stdin" \
		>/dev/null 2>&1
	stdin_pid=$!
	await_socket "$run/stdin" "$stdin_pid"
}

follow_output() {
	local follow=(tail -c +1 -f -s 0.05 --pid "${qemu_pids[host]}")

	spawn "${follow[@]}" "$run/output/stdout" </dev/null
	output_pids=($!)
	spawn "${follow[@]}" "$run/output/stderr" </dev/null >&2
	output_pids+=($!)
}

start_guests() {
	local role

	mkfifo "$run/events"
	exec {events}<>"$run/events"
	start_streams
	for role in "${roles[@]}"; do
		mkfifo "$run/$role.in"
		ln -s events "$run/$role.out"
		[[ $role == host ]] || await_socket "$run/link" "${qemu_pids[host]}"
		if is_arm64 "$role"; then
			as_arm64 start_arm64_qemu
		else
			start_qemu "$role"
		fi
		qemu_pids[$role]=$!
	done
	follow_output
}

# Boot, run CMD and check the guests. Sets "status", or else "problems".
run_guests() {
	start_guests
	await ready "$boot_timeout_s" booting "${roles[@]}" || return 0
	if ((interactive)); then
		terminal_state=$(stty -g)
		stty raw -echo
	fi
	order host run
	if ! await exited "$timeout_s" "running the command" host; then
		dump_blocked_tasks
		return
	fi
	status=$detail
	for role in "${roles[@]}"; do
		order "$role" finish
	done
	await finished "$finish_timeout_s" "shutting down" "${roles[@]}" || :
}

dump_blocked_tasks() {
	order host dump
	(await dumped 2 dumping host) || :
}

stop_guests() {
	kill "${qemu_pids[@]}" "$stdin_pid" 2>/dev/null || :
	((${#qemu_pids[@]} == 0)) || wait "${qemu_pids[@]}" "${output_pids[@]}" 2>/dev/null || :
	qemu_pids=() stdin_pid=
	[[ -z $terminal_state ]] || stty "$terminal_state"
}
