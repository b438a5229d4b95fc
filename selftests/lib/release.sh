# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# The programs of the released commit. Source ktap.sh first.

# Sets $released_agent, $released_command and $released_client to paths that the machine
# and its guests have. It skips the case, or else the suite, where git does not have the
# released commit.
need_release() {
	local dir=$checkout/build/release

	[[ ! ${TEST_SYSTEM-} ]] || skip "the released programs need this machine's libraries"
	# A guest cannot build them, because it sees the cache read-only.
	[[ ${LAB_ROLE-} ]] || "$checkout/selftests/release/build" || fail "the release does not build"
	[[ ! -e $dir.skip ]] || skip "$(<"$dir.skip")"
	[[ -e $dir/.done ]] || fail "run selftests/release/build before the lab boots"
	released_agent=$dir/bin/dpuscope-agent
	released_command=$dir/bin/dpuscope
	released_client=$dir/bin/ioctl-client
}
