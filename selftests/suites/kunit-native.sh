#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The KUnit tests that need no kernel, built as programs by selftests/native/Makefile.
. "$(dirname "$0")/../lib/ktap.sh"

# KUnit frees a case's allocations for it, and here the end of the process does.
export ASAN_OPTIONS=detect_leaks=0

make -s -j"$(nproc)" -C "$checkout/selftests/native" >&2 ||
	fail "the tests do not build; selftests/native/shim.h may lack something of the kernel's"
while read -r program; do
	names=$("$program") || names=
	[[ $names ]] || fail "$program has no cases"
	for name in $names; do
		ktap_add "$name" "$program" "$name"
	done
done <"$checkout/build/native/programs"
ktap_main
