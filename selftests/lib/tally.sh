# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The counts behind a run's last line, "N passed, N failed".

passed=0 failed=0 skipped=0

# tally LOG: add what selftests/run-suites counted for each suite, and any such last line.
tally() {
	local p f s

	while read -r p f s; do
		passed=$((passed + p)) failed=$((failed + f)) skipped=$((skipped + ${s:-0}))
	done < <(LC_ALL=C sed -nE 's/^# .*: pass:([0-9]+) fail:([0-9]+) skip:([0-9]+).*/\1 \2 \3/p
		s/^([0-9]+) passed, ([0-9]+) failed(, ([0-9]+) skipped)?$/\1 \2 \4/p' "$1")
}

# tally_run LOG STATUS: a run that stopped before it could count a failure is one.
tally_run() {
	local before=$failed

	[[ ! -e $1 ]] || tally "$1"
	(($2 == 0 || failed > before)) || failed=$((failed + 1))
}

print_tally() {
	local line="$passed passed, $failed failed"

	((!skipped)) || line+=", $skipped skipped"
	echo "$line"
}
