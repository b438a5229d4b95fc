#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The agent builds on a DPU that has only a compiler, make, and the headers of
# libc, rdma-core and xxHash.
. "$(dirname "$0")/../lib/ktap.sh"

packages=(libc6-dev linux-libc-dev librdmacm-dev libibverbs-dev libxxhash-dev)

# bare_make ARGUMENT...: with nothing else on the PATH or among the headers.
bare_make() {
	env -i PATH="$suite_dir/bin" make -s -j"$(nproc)" -C "$checkout/tools" O="$PWD" WERROR=1 \
		CFLAGS=-O0 CPPFLAGS="-isysroot $suite_dir" "$@"
}

test_the_agent_builds_alone() {
	expect_ok bare_make agent
	# An rdma-core that is too old for the simulated card may be too old for the engine too.
	[[ ! -e $checkout/build/selftests/no-card ]] ||
		stderr=${stderr#'dpuscope: leaving out the engine dma, which needs rdma-core 37 or later'}
	expect_eq "$stderr" '' stderr
	expect_ok bin/dpuscope-agent --version
	expect_ok readelf -d bin/dpuscope-agent
	# Before glibc 2.34, the C library has its threads in a file of their own.
	expect_eq "$(sed -n '/libpthread/d; s/.*(NEEDED).*\[\(lib.*\)\.so.*/\1/p' <<<"$stdout" |
		sort | xargs)" 'libc libibverbs librdmacm' 'what it needs at run time'
}

test_the_rest_of_the_machine_is_out_of_reach() {
	expect_error 2 pkg-config bare_make "$PWD/tools/host/module.o"
	expect_error 2 'libkmod.h: No such file' bare_make CLI_CPPFLAGS= "$PWD/tools/host/module.o"
}

need_command dpkg-query
dpkg-query -L "${packages[@]}" >"$suite_dir/files" || skip "needs ${packages[*]}"
grep '^/usr/include/.*\.h$' "$suite_dir/files" | xargs cp -s --parents -t "$suite_dir"
mkdir "$suite_dir/bin"
for program in gcc as ld ar make mkdir rm printf; do
	ln -s "$(PATH=/usr/bin:/bin type -P $program)" "$suite_dir/bin"
done
ktap_main
