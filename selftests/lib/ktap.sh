# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What a suite sources. It defines test_* functions and then calls ktap_main.
# Each case runs in a subshell under "set -e", in an empty directory of its own.
# Documentation/testing.rst describes every function here.
set -uo pipefail

checkout=$(realpath "${BASH_SOURCE[0]%/*}/../..")
[[ ${LAB_ROLE-} ]] || PATH=$checkout/build/bin:$checkout/build/selftests:$PATH:/usr/sbin:/sbin

# What the last "run" left.
status=0 stdout='' stderr=''

ktap_skip_status=4
ktap_slow_s=${SLOW_SECONDS:-5}
ktap_names=()
ktap_commands=()
ktap_deferred=()
ktap_in_case=0
ktap_last_run=

suite_dir=$(mktemp -d --tmpdir dpuscope-test.XXXXXX) || exit 1
chmod 755 "$suite_dir"
trap 'ktap_undo; rm -rf "$suite_dir"' EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

# Outcomes. Outside a case, they end the whole suite.

fail() {
	local depth=1

	while [[ ${BASH_SOURCE[depth]} == */ktap.sh && ${BASH_SOURCE[depth + 1]-} ]]; do
		depth=$((depth + 1))
	done
	echo "${BASH_SOURCE[depth]##*/}:${BASH_LINENO[depth - 1]}: $*" >&2
	if [[ $ktap_last_run ]]; then
		echo "last run: $ktap_last_run (status $status)"
		[[ -z $stdout ]] || tail -n 20 <<<"$stdout" | sed 's/^/stdout: /'
		[[ -z $stderr ]] || tail -n 20 <<<"$stderr" | sed 's/^/stderr: /'
	fi >&2
	exit 1
}

skip() {
	if ((ktap_in_case)); then
		echo "$*" >"$suite_dir/.skip"
	else
		printf 'KTAP version 1\n1..0 # SKIP %s\n' "$*"
	fi
	exit $ktap_skip_status
}

note() {
	if ((ktap_in_case)); then
		echo "$*" >>"$suite_dir/.notes"
	else
		echo "# $*"
	fi
}

defer() {
	ktap_deferred+=("${*@Q}")
}

# Assertions

run() {
	local capture=$suite_dir/.run.$BASHPID

	ktap_last_run=$* status=0
	"$@" >"$capture.out" 2>"$capture.err" || status=$?
	stdout=$(<"$capture.out") stderr=$(<"$capture.err")
}

expect_ok() {
	run "$@"
	((status == 0)) || fail "expected success"
}

expect_error() {
	run "${@:3}"
	((status == $1)) || fail "expected status $1"
	[[ $stderr =~ $2 ]] || fail "expected /$2/ on stderr"
}

expect_eq() {
	[[ $1 == "$2" ]] || fail "${3:-value} is '$1', expected '$2'"
}

expect_match() {
	[[ $1 =~ $2 ]] || fail "'$1' does not match /$2/"
}

expect_no_match() {
	[[ ! $1 =~ $2 ]] || fail "'$1' matches /$2/"
}

expect_json() {
	local text=$stdout answer

	(($# < 2)) || text=$(<"$2")
	answer=$(jq "$1" <<<"$text") || fail "jq cannot apply '$1' to ${2:-stdout}"
	[[ $answer =~ ^(true[[:space:]]?)+$ ]] || fail "'$1' is '$answer' in ${2:-stdout}"
}

# expect_reading FILTER CMD...: CMD makes its own assertions, and leaves JSON in $stdout.
# Other work on the machine can spoil a rate or a time, so FILTER gets up to three readings.
expect_reading() {
	local ktap_try ktap_answer

	for ktap_try in 1 2 3; do
		"${@:2}"
		ktap_answer=$(jq "$1" <<<"$stdout" 2>&1) || :
		[[ ! $ktap_answer =~ ^(true[[:space:]]?)+$ ]] || return 0
		note "reading $ktap_try missed: ${ktap_answer//$'\n'/, }"
	done
	expect_json "$1"
}

wait_for() {
	local deadline_s=$((SECONDS + $1))

	until "${@:2}"; do
		((SECONDS <= deadline_s)) || fail "still not true after $1 s: ${*:2}"
		sleep 0.1
	done
}

# Actions

put() {
	echo "$2" >"$1"
}

# random_file FILE SIZE
random_file() {
	head -c "$2" /dev/urandom >"$1"
}

remote() {
	$TEST_REMOTE "${*@Q}"
}

as_user() {
	sudo -u "$TEST_USER" -- "$@"
}

# Requirements

need_card() {
	[[ ! -e $checkout/build/selftests/no-card ]] || skip "$(<"$checkout/build/selftests/no-card")"
}

need_root() {
	((EUID == 0)) || skip "needs root"
}

need_command() {
	local name

	for name; do
		command -v "$name" >/dev/null && continue
		[[ -z ${LAB_ROLE-} ]] || fail "the lab lacks $name: add it to scripts/packages"
		skip "needs $name"
	done
}

need_module() {
	local name

	need_root
	for name; do
		[[ ! -d /sys/module/${name//-/_} ]] || continue
		if ! modinfo -n "$name" &>/dev/null; then
			[[ -z ${LAB_ROLE-} || $name != dpuscope* ]] || fail "$name.ko was not built"
			skip "needs the module $name"
		fi
		modprobe "$name" || fail "cannot load $name"
		defer modprobe -r "$name"
	done
}

need_device() {
	[[ ${TEST_DEVICE-} ]] || skip "needs TEST_DEVICE, the address of a PCI function"
	if [[ -z ${LAB_ROLE-} ]] && grep -qsxF "$TEST_DEVICE" /sys/class/dpuscope/*/bdf; then
		skip "$TEST_DEVICE is bound to dpuscope already"
	fi
}

# Call it once the module is loaded. Lockdown closes debugfs even to root.
need_debugfs() {
	[[ ${LAB_ROLE-} ]] || cat /sys/kernel/debug/dpuscope/error &>/dev/null || skip "needs debugfs"
}

need_remote() {
	[[ ${TEST_REMOTE-} ]] || skip "needs TEST_REMOTE, such as 'ssh dpu'"
}

need_user() {
	need_root
	[[ ${TEST_USER-} ]] || skip "needs TEST_USER, an unprivileged account"
}

need_lab() {
	[[ ${LAB_ROLE-} ]] || skip "runs only in the lab"
	# bluefield is pair with the simulated card added.
	[[ ${1-} != pair || $LAB_TOPOLOGY != bluefield ]] || return 0
	[[ ${1:-$LAB_TOPOLOGY} == "$LAB_TOPOLOGY" ]] || skip "needs the $1 topology"
}

# Running the cases

soaking() {
	[[ ${SOAK-} == 1 ]]
}

in_soak() {
	! soaking || "$@"
}

ktap_add() {
	ktap_names+=("$1")
	shift
	ktap_commands+=("${*@Q}")
}

# Jobs go first: they may hold what the deferred commands release.
ktap_undo() {
	local list=$suite_dir/.jobs.$BASHPID jobs i

	trap - ERR
	# A second signal must not cut this short.
	trap : INT TERM
	set +e
	jobs -pr >"$list"
	jobs=$(<"$list")
	# shellcheck disable=SC2086
	[[ -z $jobs ]] || { kill -KILL $jobs; wait $jobs; } 2>/dev/null
	for ((i = ${#ktap_deferred[@]} - 1; i >= 0; i--)); do
		(eval "${ktap_deferred[i]}")
	done
}

# Never call this as a condition: bash would turn "set -e" off inside it.
ktap_run_case() (
	ktap_in_case=1 ktap_deferred=() ktap_last_run=
	trap ktap_undo EXIT
	trap 'exit 143' TERM
	trap 'ktap_trap_error $?' ERR
	set -eE
	cd "$2"
	eval "$1"
)

ktap_trap_error() {
	fail "status $1 from: $BASH_COMMAND"
}

# ktap_report NUMBER NAME STATUS SECONDS
ktap_report() {
	(($4 < ktap_slow_s)) || echo "# slow: $2 took $4 s"
	[[ ! -s $suite_dir/.notes ]] || sed 's/^/# /' "$suite_dir/.notes"
	if (($3 == 0)); then
		echo "ok $1 $2"
	elif (($3 == ktap_skip_status)) && [[ -s $suite_dir/.skip ]]; then
		echo "ok $1 $2 # SKIP $(<"$suite_dir/.skip")"
	else
		tail -n 100 "$suite_dir/.log" | awk '{ print "# " $0 }'
		echo "not ok $1 $2"
		return 1
	fi
}

# The names of the test_* functions, in the order of the file. A library's come last.
ktap_functions() (
	shopt -s extdebug
	for name in $(compgen -A function test_); do
		declare -F "$name"
	done | while read -r name line file; do
		[[ $file == "${BASH_SOURCE[-1]}" ]] && group=0 || group=1
		echo "$group $line $name"
	done | sort -k1,1n -k2,2n | cut -d' ' -f3
)

ktap_main() {
	local ktap_name ktap_i ktap_chosen=() ktap_n=0 ktap_failed=0 ktap_start_s

	for ktap_name in $(ktap_functions); do
		ktap_add "${ktap_name#test_}" "$ktap_name"
	done
	((${#ktap_names[@]})) || fail "this suite has no cases"
	for ktap_i in "${!ktap_names[@]}"; do
		[[ ! ${ktap_names[ktap_i]} =~ ${CASES:-.} ]] || ktap_chosen+=("$ktap_i")
	done
	((${#ktap_chosen[@]})) || skip "no case matches $CASES"

	printf 'KTAP version 1\n1..%d\n' ${#ktap_chosen[@]}
	# Starting a program takes the debug kernel a fifth of a second, so few are started here.
	mkdir -m 777 "${ktap_chosen[@]/#/$suite_dir/}"
	for ktap_i in "${ktap_chosen[@]}"; do
		ktap_n=$((ktap_n + 1)) ktap_start_s=$SECONDS
		: >"$suite_dir/.skip"
		: >"$suite_dir/.notes"
		ktap_run_case "${ktap_commands[ktap_i]}" "$suite_dir/$ktap_i" \
			</dev/null &>"$suite_dir/.log"
		ktap_report $ktap_n "${ktap_names[ktap_i]}" $? $((SECONDS - ktap_start_s)) ||
			ktap_failed=1
		# Large files must not pile up. The rest goes with the suite's directory.
		! compgen -G "$suite_dir/$ktap_i/*" >/dev/null || rm -rf "${suite_dir:?}/$ktap_i"
	done
	return $ktap_failed
}
