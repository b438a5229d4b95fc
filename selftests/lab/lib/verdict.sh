# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Judges the guests' consoles, once the guests are gone.

# What went wrong, by guest.
declare -A problems=()

# How the kernel's reports begin: WARN and lockdep; KASAN and other bugs; oopses;
# hung tasks and CPUs; kmemleak.
report_pattern='\] (WARNING: |INFO: (trying to register|possible|inconsistent)'
report_pattern+='|BUG[: ]|UBSAN: |kernel BUG |Oops|general protection fault|Kernel panic'
report_pattern+='|INFO: task .* blocked|watchdog: BUG|rcu: INFO: .*stall|unreferenced object)'

# show_guest ROLE: its reports, which may be long past, and then the end of its log.
show_guest() {
	local log=$logs/$1.log

	grep -sv 'terminating on signal' "$logs/$1.qemu.log" || :
	[[ -s $log ]] || return 0
	if grep -aqE "$report_pattern" "$log"; then
		echo "--- first report in $log"
		grep -aE -m1 -B2 -A30 "$report_pattern" "$log"
		echo "--- all reports"
		grep -aE -m10 "$report_pattern" "$log"
	fi
	echo "--- end of $log"
	tail -n 25 "$log"
}

# Exit with CMD's status if all is well, and else explain and exit with 255.
give_verdict() {
	local role

	for role in "${roles[@]}"; do
		if grep -asqE "$report_pattern" "$logs/$role.log"; then
			problems[$role]+="${problems[$role]:+ and }logged a kernel warning"
		fi
	done
	((${#problems[@]})) || exit "$status"

	for role in "${!problems[@]}"; do
		show_guest "$role" | tr -d '\r' >&2
	done
	for role in "${!problems[@]}"; do
		say "FAILED: the $role guest ${problems[$role]}"
	done
	exit 255
}
