# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# What the suites of the sampler and the observer share. Source ktap.sh first.

# shellcheck source=selftests/lib/engine.sh
. "${BASH_SOURCE[0]%/*}/engine.sh"

tracefs=/sys/kernel/tracing

need_tracing() {
	need_root
	need_device
	[[ -e $tracefs/trace ]] || mount -t tracefs tracefs $tracefs || skip "needs tracefs"
}

# setting FILE [VALUE]: reads or writes a debugfs file of $dev.
setting() {
	if (($# == 1)); then
		cat "$debugfs/$dev/$1"
	else
		put "$debugfs/$dev/$1" "$2"
	fi
}

# expect_kept FILE TEXT REGEX: the write is refused for that reason, and changes nothing.
expect_kept() {
	local before

	before=$(<"$debugfs/$dev/$1")
	run setting "$1" "$2"
	((status)) || fail "'$2' was taken by $1"
	expect_match "$(<"$debugfs/$dev/error")" "$3"
	expect_eq "$(<"$debugfs/$dev/$1")" "$before" "$1"
}

# Sets $trace to a file with dpuscope's events from now on, and no others.
capture() {
	local instance=$tracefs/instances/dpuscope-test

	mkdir $instance
	defer rmdir $instance
	put $instance/events/dpuscope/enable 1
	trace=$instance/trace
}

# has_samples N [REGEX]
has_samples() {
	(($(grep -Ec "dpuscope_sample:.*${2-}" "$trace") >= $1))
}

# sum_of KEY [FILE]: over the samples.
sum_of() {
	awk -v key="$1" '/dpuscope_sample:/ {
		for (i = 1; i <= NF; i++)
			if (index($i, key "=") == 1)
				sum += substr($i, length(key) + 2)
	} END { printf "%.0f\n", sum }' "${2:-$trace}"
}

# The samples are numbered from 0 without a gap, and only the ends are marked.
expect_whole_series() {
	awk '/dpuscope_sample:/ {
		if (ended || $0 !~ " seq=" (nr + 0) " .* first=" (nr ? 0 : 1) " ")
			bad = 1
		ended = / last=1/
		nr++
	} END { exit bad || !ended }' "$trace" || fail "not one whole series: $(tail "$trace")"
}

# ask COMMAND [KEY=VALUE]...: through netlink, about $dev.
ask() {
	netlink-client "$1" "bdf=$dev" "${@:2}"
}

# profile_rows: the debugfs profile without its heading, in single spaces.
profile_rows() {
	awk 'NR > 1 { $1 = $1; print }' "$debugfs/$dev/profile"
}
