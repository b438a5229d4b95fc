# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What a comparison sources. It brings the suites' need_*, defer, remote, fail
# and wait_for with it. Documentation/benchmarks.rst describes the rest.
bench_lib=$(realpath "${BASH_SOURCE[0]%/*}")
# shellcheck source=selftests/lib/ktap.sh
. "$bench_lib/../../lib/ktap.sh"

export LC_ALL=C
bench_name=$(basename "$0" .sh)
cd "$suite_dir" || exit

skip() {
	echo "$bench_name: skipped: $*"
	exit 4
}

# bench_reading COMMAND: print its figure, or fail. Never call this as a condition,
# where bash would turn "set -e" off.
bench_reading() {
	local figure code

	figure=$(
		set -e
		shopt -s inherit_errexit
		eval "$1"
	)
	code=$?
	((code == 0)) || fail "status $code from: $1"
	[[ $figure =~ ^[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$ && ${figure%[eE]*} =~ [1-9] ]] ||
		fail "'$figure' is not a positive number, from: $1"
	echo "$figure"
}

bench_chosen() {
	[[ $1 =~ ${BENCH_CASES:-.} ]]
}

# bench_record LABEL UNIT GOAL TARGET FILTER [JQ OPTION]...: keep a result, and print it as JSON.
bench_record() {
	[[ $3 =~ ^(at-least|at-most|none)$ ]] || fail "'$3' is not at-least, at-most or none"
	jq -cn --arg comparison "$bench_name" --arg name "$1" --arg unit "$2" --arg goal "$3" \
		--argjson target "$4" --arg kernel "$(uname -r)" --arg lab "${LAB_ROLE-}" "${@:6}" \
		'{$comparison, $name, $unit, $goal, $target, $kernel, lab: ($lab != "")} | '"$5" |
		tee -a "${BENCH_RESULTS:-.}/results.jsonl"
}

# in_turn SIDE...: one round of compare's "commands". Each figure goes to the file figure.SIDE.
in_turn() {
	local side

	for side; do
		bench_reading "${commands[side]}" >"figure.$side"
	done
}

# at_once SIDE...: the same, but each command runs in a directory of its own, and all start their
# measured work together. selftests/card/meter.h is the other end.
at_once() {
	local side start_fd

	: >start
	exec {start_fd}<start
	flock $start_fd
	for side; do
		mkdir -p "side.$side"
		(cd "side.$side" && METER_START=$suite_dir/start bench_reading "${commands[side]}") \
			>"figure.$side" &
	done
	# A command that has ended will never be ready.
	until (($(wc -l <start) == $# || $(jobs -pr | wc -l) < $#)); do
		sleep 0.02
	done
	flock -u $start_fd
	exec {start_fd}<&-
	wait
}

# compare LABEL UNIT at-least|at-most|none TARGET OURS PEER [in_turn|at_once]
compare() {
	local round side order=(0 1 2) readings=('' '' '') commands=("$5" "$6" "$5") result fields

	bench_chosen "$1" || return 0
	for ((round = 0; round < ${BENCH_PAIRS:-5}; round++)); do
		"${7:-in_turn}" "${order[@]}"
		for side in "${order[@]}"; do
			[[ -s figure.$side ]] || exit 1
			readings[side]+=,$(<"figure.$side")
		done
		# The order is shuffled, so that neither a drift nor a predecessor favours a side.
		mapfile -t order < <(shuf -e 0 1 2)
	done
	# shellcheck disable=SC2016
	result=$(bench_record "${@:1:4}" '. + {$ours, $peer, $again} | '"$(<"$bench_lib/ratio.jq")" \
		--argjson ours "[${readings[0]#,}]" --argjson peer "[${readings[1]#,}]" \
		--argjson again "[${readings[2]#,}]") || exit
	mapfile -t fields < <(jq -r '.ours_median, .peer_median,
		((., .control) | .ratio, .ci95[]), .verdict' <<<"$result")
	printf '%-38s %9.5g vs %9.5g %-6s %6.4gx [%.4g, %.4g], control %.3gx [%.3g, %.3g]' "$1" \
		"${fields[@]:0:2}" "$2" "${fields[@]:2:6}"
	[[ $3 == none ]] || printf '  %s %sx: %s' "${3/-/ }" "$4" "${fields[8]}"
	echo
}

# limit LABEL UNIT at-least|at-most TARGET COMMAND
limit() {
	local figure result

	bench_chosen "$1" || return 0
	figure=$(bench_reading "$5")
	[[ $figure ]] || exit 1
	# shellcheck disable=SC2016
	result=$(bench_record "${@:1:4}" '. + {$value} | .verdict =
		if (if .goal == "at-most" then $value <= .target else $value >= .target end)
		then "met" else "missed" end' --argjson value "$figure") || exit
	printf '%-38s %9.5g %-6s  %s %s: %s\n' "$1" "$figure" "$2" "${3/-/ }" "$4" \
		"$(jq -r .verdict <<<"$result")"
}

need_command jq
