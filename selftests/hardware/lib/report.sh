# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# The report: a summary, then the sections in $body. It is written anew before
# each step, so that even a crash of the machine leaves one.

emulated=unknown subject='' summary=() failures=0 stopped=0 interrupted=0

# Whoever ran sudo owns the report, builds, and logs in to the DPU.
find_user() {
	local uid gid home

	user=root as_user=(env)
	[[ ${SUDO_UID:-0} != 0 ]] || return 0
	IFS=: read -r user _ uid gid _ home _ < <(getent passwd "$SUDO_UID") ||
		die "there is no user $SUDO_UID, who ran sudo"
	as_user=(setpriv --reuid "$uid" --regid "$gid" --init-groups
		env "HOME=$home" "USER=$user" "LOGNAME=$user")
}

begin_report() {
	# shellcheck disable=SC2016
	"${as_user[@]}" sh -c 'umask 077; set -C; : >"$0"' "$output" ||
		die "cannot create $output as $user; name a new file with --output"
	work=$(mktemp -d /tmp/dpuscope-check.XXXXXX) || exit 1
	chmod 711 "$work"
	# The suites' directories are open to all, so no other user may reach them.
	mkdir -m 700 "$work/private"
	export TMPDIR=$work/private
	body=$TMPDIR/body step_log=$TMPDIR/step
	: >"$body"
	TZ=UTC printf -v started '%(%F %T)T UTC' -1
}

section() {
	printf '\n== %s ==\n\n' "$1" >>"$body"
}

# describe TITLE CMD...: a section that no verdict depends on.
describe() {
	section "$1"
	"${@:2}" </dev/null >>"$body" 2>&1
}

# conclude VERDICT WHAT [DETAIL]
conclude() {
	local line

	printf -v line '%-11s %s' "$1" "$2${3:+: $3}"
	summary+=("$line")
	echo "$line" >&2
	[[ $1 != FAILED ]] || failures=$((failures + 1))
}

# judge STATUS WHAT [DETAIL]
judge() {
	if (($1 == 0)); then
		conclude passed "${@:2}"
	elif ((interrupted)); then
		conclude interrupted "$2"
	else
		conclude FAILED "${@:2}"
	fi
	return "$1"
}

# stop WHY: no more tests can run. Returns 1.
stop() {
	stopped=1
	conclude stopped "$1"
	return 1
}

# print_report RESULT
print_report() {
	local remark=''

	[[ $emulated != yes ]] || remark=': the figures measure software, not hardware'
	printf '%s\n' 'dpuscope hardware check' '' "result:   $1" "function: ${subject:-$device}" \
		"emulated: $emulated$remark" "started:  $started" "command:  $command_line" '' \
		"${summary[@]}" '' \
		'Nothing has been sent anywhere. Read this before you send it: it can identify' \
		"you and your machines. It holds both sides' host names, IP addresses, interface" \
		'names, models and software versions, your user name, paths and remote command,' \
		"and all of the kernel's messages of that time, which may be about other users'" \
		'work. For a BlueField or a ConnectX it has the GUID of the card, which is unique' \
		"and may show its MAC address, and the DPU's kernel messages about mlx5. The kernel" \
		'may log serial numbers too. You may delete or change any line.'
	cat "$body"
}

# publish RESULT
publish() {
	print_report "$1" >"$TMPDIR/report"
	"${as_user[@]}" dd "of=$output" bs=1M conv=fsync status=none <"$TMPDIR/report"
}

end_report() {
	local result=passed

	((!stopped)) || result=incomplete
	((!failures)) || result=FAILED
	((!interrupted)) || result=interrupted
	[[ ! -s $TMPDIR/data ]] || describe "All readings, as a line of JSON each" cat "$TMPDIR/data"
	if ! publish $result; then
		echo "hardware-check: cannot write $output; the report is in $TMPDIR/report" >&2
		return 1
	fi
	rm -rf "$work"
	[[ $emulated != yes ]] || subject+=', emulated'
	echo "$result: ${subject:-$device}. The report is $output; read it before you send it."
	[[ $result == passed ]]
}
