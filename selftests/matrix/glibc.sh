#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 1800
# The tools build against glibc 2.28 and the headers of Linux 4.18, which are in $TEST_GLIBC.
. "$(dirname "$0")/../lib/ktap.sh"

out=$checkout/build/glibc-2.28

# The other libraries are this system's, and may themselves want a newer glibc.
test_the_tools_build() {
	local libraries='-L/usr/lib/x86_64-linux-gnu -L/lib/x86_64-linux-gnu'

	expect_ok make -s -k -j"$(nproc)" -C "$checkout/tools" O="$out" WERROR=1 CFLAGS=-O0 \
		CC="gcc --sysroot=$TEST_GLIBC -B$TEST_GLIBC/usr/lib64 -isystem $TEST_GLIBC/usr/include" \
		CPPFLAGS="-idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu" \
		LDFLAGS="-L$TEST_GLIBC/usr/lib64 $libraries -Wl,--allow-shlib-undefined"
	expect_no_match "$stderr" 'leaving out (the reading|recording|the full screen)'
}

test_they_need_nothing_newer() {
	local file newest

	for file in "$out"/bin/dpuscope{,-agent} "$out"/lib/*.so; do
		newest=$(objdump -T "$file" | grep -oE 'GLIBC_[0-9.]+' | sort -V | tail -n 1)
		expect_eq "$(printf '%s\n' "$newest" GLIBC_2.28 | sort -V | tail -n 1)" GLIBC_2.28 \
			"the newest that ${file##*/} needs"
	done
}

# Some of the command's libraries here need a newer one.
test_the_agent_starts_with_it() {
	expect_ok env LD_BIND_NOW=1 "$TEST_GLIBC/lib64/ld-linux-x86-64.so.2" \
		--library-path "$TEST_GLIBC/lib64:/usr/lib/x86_64-linux-gnu:/lib/x86_64-linux-gnu" \
		"$out/bin/dpuscope-agent" --version
	expect_match "$stdout" '^dpuscope-agent [0-9]'
}

[[ -d ${TEST_GLIBC-} ]] || skip "needs micromamba on the machine, to fetch glibc 2.28"
ktap_main
