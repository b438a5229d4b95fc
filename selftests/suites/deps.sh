#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# scripts/deps on the systems that the lab lacks. "make matrix" runs it on Debian 11 and 13.
. "$(dirname "$0")/../lib/ktap.sh"

deps=$checkout/scripts/deps
unset DPUSCOPE_DEPS

# system ID VERSION_ID [ID_LIKE]
system() {
	printf 'ID=%s\nVERSION_ID="%s"\nID_LIKE="%s"\n' "$1" "$2" "${3-}" >os-release
	export OS_RELEASE=$PWD/os-release
}

# rocky_without REGEX: a dnf that installs any name but those, into a list that rpm reads.
rocky_without() {
	system rocky 9.4 'rhel centos fedora'
	install -D /dev/stdin bin/dnf <<-END
		#!/bin/sh
		printf '%s\n' "\$@" | sed '1,/^install$/d' | grep -vE '$1' >>$PWD/installed
	END
	install /dev/stdin bin/rpm <<<"#!/bin/sh"$'\n'"grep -qsx -- \"\$4\" $PWD/installed"
	install /dev/stdin bin/sudo <<<$'#!/bin/sh\nexec "$@"'
	PATH=$PWD/bin:$PATH
}

names() {
	echo " $("$deps" --list "$@" | xargs) "
}

test_ubuntu() {
	system ubuntu 22.04 debian
	expect_match "$(names build deb)" ' libtracefs-dev .* pkg-config '
	expect_no_match "$(names build deb test test-guests fuzz)" \
		'pkgconf|dh-dkms|linux-perf|chromium|libclang-rt'
	system ubuntu 24.04 debian
	expect_match "$(names build fuzz)" ' libclang-rt-dev .* pkgconf '
	system pop 22.04 'ubuntu debian'
	expect_match "$(names test-guests)" ' linux-tools-generic '
}

test_dnf_has_a_name_for_all_that_users_need() {
	rocky_without '^$'
	expect_ok "$deps" build agent rpm docs card
	expect_match "$(sort installed | xargs)" 'json-c-devel .* rdma-core-devel rpm-build'
	expect_no_match "$(xargs <installed) " '-dev '
	expect_ok "$deps" build
	expect_eq "$stderr" '' 'a second run'
	expect_error 1 'no known name for dnf.*qemu-system-x86' "$deps" lab
}

test_dnf_goes_on_without_an_optional_library() {
	rocky_without libcsv
	expect_error 0 'going on without libcsv-devel;.*EPEL' "$deps" build
}

test_dnf_names_the_repository_of_a_needed_one() {
	rocky_without 'libcsv|kmod-devel'
	expect_error 1 'cannot install kmod-devel\. .*CRB' "$deps" build
}

test_each_row_renames_a_package_that_is_listed() {
	local name

	while read -r _ name _; do
		grep -v '^#' "$checkout/scripts/packages" | grep -qE "\s$name(\s|$)" ||
			fail "scripts/packages does not have $name"
	done < <(grep '^[a-z]' "$checkout/scripts/package-names")
}

ktap_main
