# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# For the suites of the verbs hook, profile and top. Source it after ktap.sh.

# As dpuscope itself finds it, in a checkout or under a prefix.
hook=$(dpuscope profile -- printenv LD_PRELOAD 2>/dev/null)
mock_libraries=$(dirname "$(realpath "$(command -v mock-verbs)")")/mock

# profile CMD...: leaves its table in profile.json.
profile() {
	expect_ok dpuscope profile --json -o profile.json -- "$@"
}

# timed CMD...: the same with --timing.
timed() {
	expect_ok dpuscope profile --timing --json -o profile.json -- "$@"
}

# expect_codes findings|lacks CODE...
expect_codes() {
	expect_eq "$(jq -r ".$1 | map(.code) | join(\" \")" profile.json)" "${*:2}" \
		"the $1 of $(jq -c "[.$1, (.timing | del(.latency_histogram))]" profile.json)"
}

# rows [FILTER] [FILE]: the rows that pass FILTER, as lines of "API BUCKET COUNT BYTES".
rows() {
	jq -r ".rows[] | select(${1:-true})"' | "\(.api) \(.bucket) \(.count) \(.bytes)"' \
		"${2:-profile.json}"
}

# expect_rows FILTER LINE...
expect_rows() {
	expect_eq "$(rows "$1")" "$(printf '%s\n' "${@:2}")" "the rows with $1"
}

# expect_errors "API COUNT"...
expect_errors() {
	expect_eq "$(jq -r '.errors[] | "\(.api) \(.count)"' profile.json)" \
		"$(printf '%s\n' "$@")" "the errors"
}

# Keeps the case's ledgers apart from those of real programs.
private_ledgers() {
	mkdir -m 1777 shm
	export DPUSCOPE_SHM_DIR=$PWD/shm
}

expect_no_ledgers() {
	expect_eq "$(ls -A shm)" "" "what is left in shared memory"
}

# has_marks FILE N: N processes of mock-verbs have passed "mark=FILE".
has_marks() {
	[[ -e $1 ]] && (($(stat -c %s "$1") >= $2))
}

# start_hooked STEP...: mock-verbs in the background, as $!, under the hook alone.
start_hooked() {
	LD_PRELOAD=$hook mock-verbs "$@" &
}

# Gives the mock provider's mock0 the function 0000:5e:00.0, and mock1 none.
mock_sysfs() {
	local function=sys/bus/pci/devices/0000:5e:00.0 port=sys/class/infiniband/mock0/ports/1

	mkdir -p $function $port/counters sys/class/infiniband/mock1
	ln -s "$PWD/$function" sys/class/infiniband/mock0/device
	put $port/counters/port_rcv_data 1000
	put $port/counters/port_xmit_data 2000
	export DPUSCOPE_SYSFS=$PWD/sys
}

has_lines() {
	(($(wc -l <"$1") >= $2))
}

# start_top OPTION...: JSON into top.json, from before this returns.
start_top() {
	: >top.json
	dpuscope top --json -d 0.2 "$@" >>top.json 2>top.err &
	top_pid=$!
	wait_for 60 has_lines top.json 1
}

# Waits for an interval that began after the call.
next_interval() {
	wait_for 60 has_lines top.json $(($(wc -l <top.json) + 2))
}

# Leaves every interval in intervals.json, and every row of a process in rows.json.
stop_top() {
	next_interval
	kill -INT "$top_pid"
	wait "$top_pid" || fail "top ended with status $?: $(<top.err)"
	jq -s . top.json >intervals.json
	jq '[.[].devices[] | .device as $device | .processes[] | . + {$device}]' intervals.json >rows.json
}

# expect_total FILTER KEY N: the sum of KEY over the rows that pass FILTER.
expect_total() {
	expect_eq "$(jq "map(select($1) | .$2) | add" rows.json)" "$3" "$2 where $1"
}
