# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# For suites that drive an engine with an agent through the command line. Source ktap.sh first.

# shellcheck source=selftests/lib/device.sh
. "${BASH_SOURCE[0]%/*}/device.sh"

# need_bound ENGINE: for the rest of the suite, which spares each command the modules' loading.
need_bound() {
	need_device
	need_remote
	need_module dpuscope "dpuscope-$1"
	dpuscope bind "$TEST_DEVICE" --engine "$1" >/dev/null || fail "cannot bind $TEST_DEVICE"
	defer dpuscope unbind "$TEST_DEVICE"
}

# Sets $far to a directory on the DPU, for the rest of the suite. In the lab anyone may write it.
need_far_directory() {
	local mode=700

	[[ -z ${LAB_ROLE-} ]] || mode=777
	far=$(mktemp -u /tmp/dpuscope-test.XXXXXX)
	remote mkdir -m $mode "$far" || fail "cannot reach the DPU"
	defer remote rm -rf "$far"
}

# share_data BYTES [NAME]: the same random bytes in the file $data, and in $far/NAME or $far/data.
share_data() {
	data=$suite_dir/data
	random_file "$data" "$1"
	# shellcheck disable=SC2016
	remote sh -c 'cat >"$0"' "$far/${2:-data}" <"$data"
}

bench() {
	dpuscope bench -p "$TEST_DEVICE" --remote "$TEST_REMOTE" "$@"
}

# device_field NAME: from "dpuscope list".
device_field() {
	dpuscope list --json | jq -r --arg bdf "$TEST_DEVICE" \
		".devices[] | select(.device == \$bdf) | .$1"
}

has_ended() {
	! kill -0 "$1" 2>/dev/null
}

# finish PID: wait for a job that writes to "out" and "err", and leave what "run" would.
# shellcheck disable=SC2034
finish() {
	wait_for 60 has_ended "$1"
	status=0
	wait "$1" || status=$?
	stdout=$(<out) stderr=$(<err) ktap_last_run="job $1"
}

handover_is_there() {
	[[ -s descriptor.bin && -s buffer.json ]]
}

# small_disk DIRECTORY SIZE: for the rest of the case.
small_disk() {
	mkdir "$1"
	mount -t tmpfs -o "size=$2" small "$1"
	defer umount -l "$PWD/$1"
}

# trace-cmd copies and compresses /proc/kallsyms, which takes an emulated guest seconds.
# Our events name no kernel address, so one line of it is enough for the rest of the case.
hide_kernel_symbols() {
	[[ ${LAB_ROLE-} ]] || return 0
	head -n 1 /proc/kallsyms >"$suite_dir/kallsyms"
	mount --bind "$suite_dir/kallsyms" /proc/kallsyms
	defer umount /proc/kallsyms
}
