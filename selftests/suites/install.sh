#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 900
# make install and uninstall, into a directory of the test's own, and what they install.
# "make check-packages" does it for real, in the lab.
# shellcheck disable=SC2154
. "$(dirname "$0")/../lib/ktap.sh"
. "$checkout/selftests/lib/synthetic.sh"

root="$suite_dir/a root"
prefix=$root/opt/d
kdir=$("$checkout/selftests/lab/kernel" "${TEST_KERNEL:-6.12}")/build || fail "there is no kernel"
# The lab may be building the same modules, under the same lock.
make=(flock "$checkout/build/.lock" make -s -C "$checkout" DESTDIR="$root" PREFIX=/opt/d KDIR="$kdir")

# Print the options that begin the lines of a help or a page, one a line.
options_in() {
	grep -oE '^ *(-[[:alpha:]]( [A-Z]+)?, )?--[a-z][a-z-]*' | grep -oE -- '-[[:alpha:]-]+' | sort -u
}

# expect_page PAGE PROGRAM...: it has an entry for every option, and for no other.
expect_page() {
	local page=$checkout/Documentation/man/$1.rst

	[[ -f $page ]] || fail "there is no $page"
	diff <("${@:2}" --help | options_in) <(grep '^-' "$page" | options_in) ||
		fail "${page##*/} (>) and '${*:2} --help' (<) differ"
}

test_man_pages_have_every_command_and_option() {
	local command commands

	commands=$(dpuscope --help | awk '/^  [a-z]/ { print $1 }')
	expect_match "$commands" bench
	for command in $commands; do
		expect_page "dpuscope-$command" dpuscope "$command"
		grep -qF "**dpuscope-$command**" "$checkout/Documentation/man/dpuscope.rst"
	done
	expect_page dpuscope-agent dpuscope-agent
}

# offers LINE: what Tab gives at the end of LINE, sorted.
# shellcheck disable=SC2030
offers() (
	set +euE
	trap - ERR
	COMP_LINE=$1 COMP_POINT=${#1} COMPREPLY=()
	read -ra COMP_WORDS <<<"$(sed -E 's/[:=]/ & /g' <<<"$1")"
	[[ $1 != *" " ]] || COMP_WORDS+=('')
	COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
	# Bash has this only while it really completes.
	# shellcheck disable=SC2317
	compopt() { :; }
	_dpuscope "${COMP_WORDS[0]}"
	printf '%s\n' "${COMPREPLY[@]}" | LC_ALL=C sort -u | paste -sd ' '
)

test_completion() {
	local line wanted

	# shellcheck source=/dev/null
	. /usr/share/bash-completion/bash_completion || :
	. "$checkout/tools/completion.bash"
	synthetic_host 16 0xa2d6
	touch trace.dat
	while IFS='|' read -r line wanted; do
		expect_eq "$(offers "$line")" "$wanted" "the completion of '$line'"
	done <<-'END'
		dpuscope re|record recv report
		dpuscope help b|bench bind
		dpuscope bench --d|--depth --device --direction --dma-bits --dpu-window --dry-run --duration
		dpuscope bench --engine |dma export none nvme rdma
		dpuscope bench --direction=to|to-dpu to-host
		dpuscope bench --pattern |random seq
		dpuscope bench --runs |
		dpuscope bench -p 0000:5e|5e:00.0
		dpuscope bench -p 5e:|00.0
		dpuscope top -n ml|mlx5_0
		dpuscope bind --engine rdma e|ens1f0
		dpuscope bind ens1f0 e|
		dpuscope softroce |down up verify
		dpuscope softroce up |ens1f0
		dpuscope softroce up --type |rxe siw
		dpuscope report a.json tr|trace.dat
		dpuscope record -p 5e:00.0 -- dpuscope ben|bench
		dpuscope nonsense --|
		dpuscope-agent |describe probe sample send serve
		dpuscope-agent send --|--addr --device --file --help --json --no-inline --relaxed-ordering --version
		dpuscope-agent serve --input tr|trace.dat
	END
}

test_install() {
	local page

	umask 077
	expect_ok "${make[@]}" install
	ls "$root"/lib/modules/*/extra/dpuscope/dpuscope{,-rdma,-nvme,-export}.ko \
		"$prefix"/share/bash-completion/completions/dpuscope{,-agent} \
		"$prefix/lib/udev/rules.d/60-dpuscope.rules" \
		"$prefix"/{include/dpuscope/dpuscope_ioctl.h,share/pkgconfig/dpuscope.pc}
	for page in "$checkout"/Documentation/man/dpuscope*.rst; do
		page=$(basename "$page" .rst)
		grep -q "^$page \\\\- " "$prefix/share/man/man1/$page.1"
	done
	expect_eq "$(find "$root" ! -perm -o=r)" '' "what others cannot read"
	expect_ok "$prefix/bin/dpuscope-agent" --version
	# LD_PRELOAD cannot hold a space.
	cp -r "$prefix" moved
	expect_ok moved/bin/dpuscope profile -- printenv LD_PRELOAD
	expect_match "$stdout" /moved/lib/dpuscope/
}

test_headers_and_the_example_build_outside_the_checkout() {
	local header flags strict=(cc -std=gnu11 -Wall -Wextra -Werror)

	expect_ok "${make[@]}" DESTDIR="$PWD/root" install-headers
	export PKG_CONFIG_LIBDIR=$PWD/root/opt/d/share/pkgconfig
	expect_match "$(dpuscope --version)" " $(pkg-config --modversion dpuscope)( |\$)"
	read -ra flags < <(pkg-config --cflags dpuscope)
	for header in "$checkout"/uapi/*.h; do
		"${strict[@]}" "${flags[@]}" -fsyntax-only -xc - <<<"#include <${header##*/}>"
	done
	cp "$checkout/examples/histogram.c" .
	"${strict[@]}" "${flags[@]}" -o histogram histogram.c
	expect_error 1 'not a dpuscope device' ./histogram /dev/null
}

test_uninstall_finds_the_modules_of_any_kernel() {
	[[ -d $root ]] || expect_ok "${make[@]}" install
	expect_ok "${make[@]}" KDIR=/nonexistent uninstall
	expect_eq "$(find "$root" ! -type d -o -name '*dpuscope*')" ''
}

test_what_is_missing_is_named() {
	local make=(make -s -C "$checkout" DESTDIR="$PWD/root" RST2MAN=/nonexistent)

	expect_error 0 'Leaving out the man pages.*python3-docutils' "${make[@]}" install-agent
	expect_eq "$(find root -type f -printf '%f\n')" $'dpuscope-agent\ndpuscope-agent'
	expect_error 2 'no kernel headers.*install-tools' "${make[@]}" KDIR=/nonexistent install
	make+=(BUILD="$PWD/build")
	expect_error 2 'cannot build without: no-cc\.' "${make[@]}" CC=no-cc agent
	expect_error 2 'without: .*xxhash\.h.*scripts/deps' "${make[@]}" CPPFLAGS=-nostdinc agent
	expect_error 2 'without: json-c libkmod' env PKG_CONFIG_LIBDIR=/nonexistent "${make[@]}" tools
}

test_an_old_kernel_gets_one_line() {
	local release header=include/generated/utsrelease.h

	mkdir -p "${header%/*}"
	for release in 3.10.0-1160.el7 4.18.0-553.el8_10.x86_64 5.4.0-216-generic 5.9; do
		echo "#define UTS_RELEASE \"$release\"" >$header
		expect_error 2 "^[^"$'\n'"]*need Linux 5.10 or later, and this is $release.  Stop.\$" \
			make -s -C "$checkout" KDIR="$PWD" modules
		expect_error 2 "^[^"$'\n'"]*need Linux 5.10 or later" \
			make -f "$checkout/Kbuild" CONFIG_SHELL=sh src="$checkout" objtree="$PWD"
	done
	for release in 5.10.0 5.14.0-427.el9 6.1.0 10.2; do
		echo "#define UTS_RELEASE \"$release\"" >$header
		expect_eq "$("$checkout/kmod/compat/too-old" "$PWD")" '' "what $release is told"
	done
}

test_a_path_with_a_space_is_refused() {
	local target

	mkdir -p 'a b'/{tools,selftests}
	cp "$checkout/Makefile" 'a b'
	cp "$checkout/tools/Makefile" 'a b/tools'
	cp -r "$checkout/selftests/lab" 'a b/selftests'
	for target in tools install-tools demo deb; do
		expect_error 2 'path with a space' make -C 'a b' "$target"
	done
	expect_error 2 'path with a space' make -C 'a b/tools' agent
	expect_error 255 'path with a space' 'a b/selftests/lab/run' -- true
}

# dkms_modules KDIR: the modules that dkms.conf tells dkms to expect.
# shellcheck disable=SC2034
dkms_modules() (
	dkms_tree=$PWD/dkms kernelver=any arch=x86_64 kernel_source_dir=$1
	# shellcheck source=/dev/null
	. "$PWD"/usr/src/dpuscope-*/dkms.conf
	printf '%s.ko\n' "${BUILT_MODULE_NAME[@]}" | sort
)

test_dkms_expects_what_kbuild_builds() {
	expect_ok "${make[@]}" DESTDIR="$PWD" install-dkms modules
	expect_eq "$(dkms_modules "$kdir")" "$(ls "$checkout/build/modules/$(<"${kdir%/*}/release")")"
}

ktap_main
