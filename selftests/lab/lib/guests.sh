# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034
# The life of the guests. Each takes orders from a FIFO of its own, and all
# answer on one, with lines of "ROLE EVENT [DETAIL]"; guest/init is the other end.

max_boots=3
boot_timeout_s=240
finish_timeout_s=240

declare -A qemu_pids=() problems
output_pids=()
stdin_pids=()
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
	mkdir -p "$run/output"
	touch "$run"/output/std{out,err}
	mkfifo "$run/input"
	spawn socat -t 999999999 "UNIX-LISTEN:$run/stdin" "OPEN:$run/input,rdonly!!OPEN:/dev/null" \
		</dev/null &>/dev/null
	stdin_pids=($!)
	await_socket "$run/stdin" $!
}

# Our input is read only once CMD starts, so a boot that fails loses none of it.
start_input() {
	# In the background of a terminal, reading it must give an end and not a stop.
	trap '' TTIN
	spawn dd of="$run/input" bs=64K &>/dev/null
	stdin_pids+=($!)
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

	rm -f "$run"/{events,input,stdin,link,*.in,*.out}
	mkfifo "$run/events"
	exec {events}<>"$run/events"
	start_streams
	! has_card || start_card_memory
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

# died_by_itself ROLE: status 1 is QEMU's refusal of its arguments, which would only repeat.
died_by_itself() {
	local qemu_status=0

	[[ ${problems[$1]} == died* ]] || return 1
	wait "${qemu_pids[$1]}" 2>/dev/null || qemu_status=$?
	((qemu_status != 1))
}

# On a loaded machine, an emulated kernel sometimes crashes while it patches its own code.
# None of our code has run by then, so booting again hides no fault of ours.
boot_guests() {
	local boot role kept

	for ((boot = 1; ; boot++)); do
		start_guests
		await ready "$boot_timeout_s" booting "${roles[@]}" && return
		for role in "${!problems[@]}"; do
			((boot < max_boots)) && died_by_itself "$role" || return 1
		done
		stop_guests
		exec {events}>&-
		kept=$logs/$role.boot$boot.log
		[[ ! -e $logs/$role.log ]] || mv "$logs/$role.log" "$kept"
		say "the $role guest died before the command started; booting again (see $kept)"
		problems=()
	done
}

# Boot, run CMD and check the guests. Sets "status", or else "problems".
run_guests() {
	boot_guests || return 0
	if ((interactive)); then
		terminal_state=$(stty -g)
		stty raw -echo
	fi
	start_input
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
	kill "${qemu_pids[@]}" "${stdin_pids[@]}" 2>/dev/null || :
	((${#qemu_pids[@]} == 0)) ||
		wait "${qemu_pids[@]}" "${stdin_pids[@]}" "${output_pids[@]}" 2>/dev/null || :
	qemu_pids=() stdin_pids=()
	stop_card_memory
	[[ -z $terminal_state ]] || stty "$terminal_state"
}
