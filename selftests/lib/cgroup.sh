# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Source it after ktap.sh.

# memory_cgroup NAME: make $cgroup, for as long as the case lasts; or skip.
memory_cgroup() {
	local top=/sys/fs/cgroup

	grep -qw cgroup2 /proc/filesystems || skip "needs control groups"
	if ! [[ -e $top/cgroup.controllers ]]; then
		mount -t cgroup2 none $top
		defer umount $top
	fi
	grep -qw memory $top/cgroup.controllers || skip "needs the memory controller"
	put $top/cgroup.subtree_control +memory
	cgroup=$top/$1
	mkdir "$cgroup"
	defer rmdir "$cgroup"
}

# in_cgroup CMD...
in_cgroup() (
	put "$cgroup/cgroup.procs" $BASHPID
	"$@"
)
