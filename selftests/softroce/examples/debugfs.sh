# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For a server that drives debugfs. Like bench and recv, it puts back what it changes.
# shellcheck source=selftests/softroce/examples/common.sh
. "${BASH_SOURCE[0]%/*}/common.sh"

debugfs=/sys/kernel/debug/dpuscope
loaded=() allocated='' engine_before=''

put_back() {
	trap '' TERM
	[[ -z $allocated ]] || echo 0 >"$device/buffer/size"
	if [[ -d $device && -z $engine_before ]]; then
		echo "$bdf" >$debugfs/unbind
	elif [[ -d $device && $engine_before != rdma ]]; then
		echo "$bdf $engine_before" >$debugfs/bind
	fi
	for module in "${loaded[@]}"; do
		# Someone may have bound another device since.
		[[ ! -d /sys/module/$module ]] || compgen -G "$debugfs/*:*" >/dev/null ||
			rmmod "$module"
	done
}

# Sets $device to the function's directory.
bind_until_exit() {
	local class module

	((EUID == 0)) || fail "debugfs needs root; use sudo"
	grep -q " ${debugfs%/*} " /proc/mounts || skip "debugfs is not mounted"
	! grep -qs '\[[ic]' /sys/kernel/security/lockdown || skip "lockdown forbids debugfs"
	[[ ${TEST_DEVICE:-$(realpath "/sys/class/net/$netdev")} =~ .*(....:..:..\.[0-7]) ]] ||
		fail "cannot tell the PCI function of $netdev; give its full address as TEST_DEVICE"
	bdf=${BASH_REMATCH[1],,}
	device=$debugfs/$bdf
	for class in /sys/class/dpuscope/*; do
		! grep -qsx "$bdf" "$class/bdf" || engine_before=$(<"$class/engine")
	done
	for module in dpuscope_rdma dpuscope; do
		[[ -d /sys/module/$module ]] || loaded+=("$module")
	done
	trap put_back EXIT
	trap 'exit 143' TERM
	[[ $engine_before == rdma ]] || dpuscope bind "$bdf" --engine rdma
}

allocate_until_exit() {
	[[ $(<"$device/buffer/size") == 0 ]] || fail "$bdf has someone else's buffer"
	allocated=1
	echo "$1" >"$device/buffer/size" || { allocated=; fail "$(<"$device/error")"; }
}

# A transfer waits 10 s for an agent, and one under valgrind may take longer to come.
transfer() {
	until { echo "$*" >"$device/transfer"; } 2>/dev/null; do
		grep -q 'no agent came' "$device/error" || fail "$(<"$device/error")"
	done
}
