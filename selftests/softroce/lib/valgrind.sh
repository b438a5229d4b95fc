# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034
# What --valgrind adds. Each side has a directory, with a log for each process.

is_script() {
	local LC_ALL=C mark

	IFS= read -r -n 2 mark <"$1" && [[ $mark == '#!' ]]
} 2>/dev/null

# valgrind_prepare PROGRAM DIRECTORY: sets $launch, for process_start.
# A script that names its programs finds them on PATH, as links to memcheck.
valgrind_prepare() {
	local names=() name

	mkdir -p "$2"
	launch=("MEMCHECK_LOGS=$2" -- "$here/lib/memcheck")
	is_script "$1" || return 0
	read -ra names < <(sed -n '1,20s/^# valgrind: //p' "$1")
	if ((!${#names[@]})); then
		: >"$2/traced"
		launch+=(--trace-children=yes)
		return
	fi
	mkdir -p "$2/bin"
	for name in "${names[@]}"; do
		[[ $name != */* ]] && type -P "$name" >/dev/null ||
			pair_fail "the ${1##*/} names '$name' for valgrind, which is not on PATH" ||
			return
		ln -sf "$here/lib/memcheck" "$2/bin/$name"
	done
	launch=("MEMCHECK_LOGS=$2" "PATH=$2/bin:$PATH" --)
}

# The shell and its utilities free little, and are not what is being tested.
valgrind_is_bystander() {
	local command

	[[ -e ${1%/*}/traced ]] || return
	# valgrind puts a backslash before a space in a name.
	# shellcheck disable=SC2162
	read _ _ command _ < <(grep -am 1 '^==[0-9]*== Command: ' "$1")
	[[ $command =~ ^(/usr)?/s?bin/ ]] || is_script "$command"
}

# valgrind_keep FILE_NAME LOG...: beside the examples, or else wherever it can.
valgrind_keep() {
	local place=$directory

	[[ -w $place ]] || place=$PWD
	[[ -w $place ]] || place=$(mktemp -d --tmpdir valgrind-logs.XXXXXX)
	rm -f "$place/$1"
	(set -C && cat "${@:2}" >"$place/$1") || return
	[[ -z ${SUDO_UID-} ]] || chown -h "$SUDO_UID:${SUDO_GID-}" "$place/$1"
	say "the log is $place/$1"
}

# valgrind_judge_side NAME SIDE DIRECTORY. A process that was killed has no summary,
# so the errors are counted by their markers.
valgrind_judge_side() {
	local file=${1//\//-}-valgrind-$2.log log logs=() errors
	local -n list=$2_errors

	[[ ! -w $directory ]] || rm -f "$directory/$file"
	for log in "$3"/*.log; do
		valgrind_is_bystander "$log" || logs+=("$log")
	done
	errors=$(cat /dev/null "${logs[@]}" | grep -ac '^==[0-9]*== memcheck-error$')
	say "valgrind: $errors error(s) in ${#logs[@]} process(es) of the $2"
	checked=$((checked + ${#logs[@]}))
	((errors)) || return 0
	list+=("$1-$2")
	valgrind_keep "$file" "${logs[@]}"
	: "${problem:=valgrind found errors in the $2}"
}

# valgrind_judge NAME WORK_DIRECTORY
valgrind_judge() {
	local checked=0

	valgrind_judge_side "$1" server "$2/server"
	valgrind_judge_side "$1" client "$2/client"
	((checked)) || [[ $problem$skip_reason ]] ||
		pair_fail "valgrind checked nothing; a script must name its programs"
}
