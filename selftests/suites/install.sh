#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 900
# make install and uninstall, into a directory of the test's own.
. "$(dirname "$0")/../lib/ktap.sh"

test_install_then_uninstall() {
	local root=$PWD/root arguments

	arguments=(-s -C "$checkout" DESTDIR="$root" PREFIX=/opt/d
		KDIR="$("$checkout/selftests/lab/kernel" 6.12)/build")
	expect_ok make "${arguments[@]}" install
	ls "$root"/lib/modules/6.12*/extra/dpuscope/dpuscope{,-rdma,-nvme,-export}.ko
	expect_ok "$root/opt/d/bin/dpuscope" profile -- printenv LD_PRELOAD
	[[ $stdout ]] || fail "the installed tool preloads nothing"
	expect_ok "$root/opt/d/bin/dpuscope-agent" --version
	expect_ok make "${arguments[@]}" uninstall
	expect_eq "$(find "$root" -type f)" ''
}

ktap_main
