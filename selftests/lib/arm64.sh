# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# For the suites of selftests/arm64. Source ktap.sh first.

[[ ${LAB_DPU_ARCH-} == arm64 ]] || skip "needs the lab, with --dpu-arch arm64"

# move_to_arm64 SUITE: unless this is the arm64 guest, run SUITE there instead, with
# the x86-64 guest for its DPU.
move_to_arm64() {
	[[ $LAB_ROLE == host ]] || return 0
	remote env "CASES=${CASES-}" "TEST_DEVICE=$TEST_REMOTE_DEVICE" 'TEST_REMOTE=ssh host' \
		"TEST_REMOTE_DEVICE=$TEST_DEVICE" bash "$(realpath "$1")"
	exit
}
