#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run each pair of a server and a client under a directory, over an RDMA link.
# Documentation/softroce.rst is the manual.
set -uo pipefail
shopt -s nullglob

here=$(dirname "$(realpath "$0")")
. "$here/lib/arguments.sh"
. "$here/lib/network.sh"
. "$here/lib/process.sh"
. "$here/lib/valgrind.sh"
. "$here/lib/pair.sh"

usage() {
	cat <<-END
		usage: run-all.sh DIRECTORY [IP] [PORT] [OPTION]...
		Runs each 'server' and 'client' under DIRECTORY, with IP and PORT as their arguments.
		The defaults are the address of the first active RDMA link, and port 8765.
		A file 'client.args' beside them has more arguments, one invocation a line.

		  --valgrind         check both sides with memcheck
		  --stop-on-failure  skip the examples after the first that fails
		  --timeout SECONDS  for a server to listen, a client to end, and a server to end
		                     (60, or 300 with --valgrind)
	END
}

die() {
	echo "run-all.sh: $*" >&2
	exit 1
}

die_of_usage() {
	echo "run-all.sh: $*" >&2
	usage >&2
	exit 2
}

# is_number TEXT MAX
is_number() {
	[[ $1 =~ ^[1-9][0-9]{0,8}$ ]] && (($1 <= $2))
}

parse_options() {
	local words=()

	valgrind=0 stop_on_failure=0
	unset timeout_s
	while (($#)); do
		case $1 in
		--valgrind) valgrind=1 ;;
		--stop-on-failure) stop_on_failure=1 ;;
		--timeout) timeout_s=${2-}; shift ;;
		--timeout=*) timeout_s=${1#*=} ;;
		-h | --help) usage; exit ;;
		--) words+=("${@:2}"); break ;;
		-*) die_of_usage "there is no option '$1'" ;;
		*) words+=("$1") ;;
		esac
		shift
	done
	directory=${words[0]-} ip=${words[1]-} port=${words[2]:-8765}
	: "${timeout_s=$((valgrind ? 300 : 60))}"
	[[ $directory ]] || die_of_usage "name the directory of the examples"
	((${#words[@]} <= 3)) || die_of_usage "'${words[3]}' is one argument too many"
	is_number "$port" 65535 || die_of_usage "'$port' is not a port from 1 to 65535"
	is_number "$timeout_s" 999999999 ||
		die_of_usage "--timeout: '$timeout_s' is not a number of seconds"
}

need_commands() {
	local name

	for name; do
		command -v "$name" >/dev/null || die "this needs the program $name"
	done
}

# A directory that cannot be read may hide examples, so that is an error.
find_examples() {
	local dir

	[[ -d $directory ]] || die "'$directory' is not a directory"
	directory=$(realpath -s -- "$directory") examples=()
	find -H "$directory" -xtype d -print0 >"$work/directories" ||
		die "cannot search all of $directory"
	while IFS= read -r -d '' dir; do
		if [[ -f $dir/server && -f $dir/client ]]; then
			examples+=("$dir")
		elif [[ -f $dir/server || -f $dir/client ]]; then
			notes+=("$dir is no example: it has only one of server and client")
		fi
	done < <(LC_ALL=C sort -z "$work/directories")
	((${#examples[@]})) && return
	((!${#notes[@]})) || printf 'run-all.sh: %s\n' "${notes[@]}" >&2
	die "no example found: no directory in $directory has both a server and a client"
}

# say TEXT...: as KTAP diagnostics.
say() {
	local text=$*

	echo "# ${text//$'\n'/$'\n# '}"
}

name_of() {
	local name=${1#"$directory"/}

	[[ $1 != "$directory" ]] || name=${1##*/}
	echo "${name//[[:cntrl:]]/?}"
}

# run_example NUMBER DIRECTORY
run_example() {
	local name label problem='' skip_reason=''

	name=$(name_of "$2")
	label="$1 ${name//#/_}"
	if ((stop_on_failure && ${#failed[@]})); then
		echo "ok $label # SKIP an earlier example failed"
		return
	fi
	echo "*** Running example: $name"
	pair_run "$2" "$work/$1"
	((!valgrind)) || valgrind_judge "$name" "$work/$1"
	rm -rf "${work:?}/$1"
	if [[ $problem ]]; then
		failed+=("$name")
		echo "not ok $label # $problem"
	elif [[ $skip_reason ]]; then
		skipped+=("$name")
		echo "ok $label # SKIP $skip_reason"
	else
		echo "ok $label"
	fi
}

# list HEADING NAME...
list() {
	(($# == 1)) || printf '%s\n' "$(($# - 1)) example(s) $1:" "${@:2}"
}

summarize() {
	list skipped "${skipped[@]}"
	list failed "${failed[@]}"
	list "server (under Valgrind) failed" "${server_errors[@]}"
	list "client (under Valgrind) failed" "${client_errors[@]}"
	((!${#failed[@]})) || exit 1
	if ((${#skipped[@]} == ${#examples[@]})); then
		echo "Every example was skipped"
		exit $skip_status
	fi
	echo "All examples succeeded"
}

# Dying of the signal itself tells a calling shell to stop as well.
interrupted() {
	trap 'patience_s=0' INT TERM
	trap : HUP PIPE
	echo "Bail out! Interrupted by SIG$1" 2>/dev/null
	pair_end
	rm -rf "$work"
	trap - "$1" EXIT
	kill "-$1" $$
}

parse_options "$@"
PATH+=:/usr/sbin:/sbin
[[ ${LAB_ROLE-} || ! -d $here/../../build/bin ]] || PATH=${here%/*/*}/build/bin:$PATH
need_commands rdma ip ps setsid setpriv
((!valgrind)) || need_commands valgrind
patience_s=$(((timeout_s + 3) / 4))

work=$(mktemp -d --tmpdir run-all.XXXXXX) && work=$(realpath "$work") || exit
trap 'pair_end; rm -rf "$work"' EXIT
for signal in INT TERM HUP PIPE; do
	# shellcheck disable=SC2064
	trap "interrupted $signal" $signal
done

notes=() failed=() skipped=() server_errors=() client_errors=()
find_examples
network_choose_address
! network_is_listening || die "port $port is in use; end what listens there, or give another PORT"

printf 'KTAP version 1\n1..%d\n' ${#examples[@]}
say "address $ip, port $port"
for note in "${notes[@]}"; do
	say "$note"
done
for index in "${!examples[@]}"; do
	run_example $((index + 1)) "${examples[index]}"
done
summarize
