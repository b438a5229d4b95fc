# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# The function $dev, through debugfs and sysfs. Source ktap.sh first.

dev=${TEST_DEVICE-}
debugfs=/sys/kernel/debug/dpuscope
# This one stays with $TEST_DEVICE where a suite changes $dev.
device_dir=$debugfs/$dev

# write FILE TEXT: a failure is explained on stderr, from the nearest error file.
write() {
	put "$1" "$2" 2>/dev/null && return
	if [[ $1 == "$debugfs/$dev"/* ]]; then
		cat "$debugfs/$dev/error" >&2
	else
		cat "$debugfs/error" >&2
	fi
	return 1
}

unbind_if_bound() {
	[[ ! -d $debugfs/$1 ]] || put $debugfs/unbind "$1"
}

# use_engine ENGINE [OPTION]: binds it through debugfs, until the case or else the suite ends.
use_engine() {
	write $debugfs/bind "$dev $*" || fail "cannot bind $dev"
	defer unbind_if_bound "$dev"
}

# Sets $class to $dev's directory in sysfs.
find_class() {
	for class in /sys/class/dpuscope/*; do
		[[ ! -e $class || $(<"$class/bdf") != "$dev" ]] || return 0
	done
	fail "$dev is not bound"
}

# class_of [BDF]: prints that directory.
class_of() {
	local class dev=${1:-$dev}

	find_class
	echo "$class"
}

# total COUNTER
total() {
	local class

	find_class
	echo "$(<"$class/$1")"
}

# has_moved_past BYTES [COUNTER]
has_moved_past() {
	local class

	find_class
	(($(<"$class/${2:-bytes_to_host}") > $1))
}

allocate() {
	write "$debugfs/$dev/buffer/size" "$*"
}

transfer() {
	write "$debugfs/$dev/transfer" "$*"
}

# result KEY [DIRECTION]: of the last transfer.
result() {
	local key value direction=

	while IFS='=' read -r key value; do
		[[ $key != direction ]] || direction=$value
		if [[ $key == "$1" && $direction == "${2-$direction}" ]]; then
			echo "$value"
			return
		fi
	done <"$debugfs/$dev/transfer"
}

# expect_result KEY=VALUE...: of the last transfer.
expect_result() {
	local word text

	text=$(<"$debugfs/$dev/transfer")
	for word; do
		expect_match "$text" "(^|[[:space:]])$word([[:space:]]|$)"
	done
}

# expect_refusal REGEX WORD...: the transfer fails, and says why.
expect_refusal() {
	run transfer "${@:2}"
	((status != 0)) || fail "the transfer succeeded"
	expect_match "$(<"$debugfs/$dev/transfer")" "$1"
}

# start_endless [WORD]...: a run that is under way when this returns, with its pid in $endless.
start_endless() {
	local before

	before=$(total bytes_to_host)
	dd of="$debugfs/$dev/transfer" status=none <<<"to-host size=64K count=1000000000 $*" &
	endless=$!
	wait_for 60 has_moved_past "$before"
}

expect_endless_fails() {
	run wait "$endless"
	((status != 0)) || fail "the run succeeded"
}
