#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 1800
# Build the Debian packages without root, and leave them in $PACKAGES.
# shellcheck disable=SC2154
. "$(dirname "$0")/../lib/ktap.sh"

unprivileged=()
((EUID)) || unprivileged=(setpriv --reuid=65534 --regid=65534 --clear-groups
	env -i PATH=/usr/bin:/bin)

# That user may have no way to the checkout.
copy_checkout() {
	tar -cC "$checkout" --exclude=./build --exclude=./.git --mode=a+rX . |
		"${unprivileged[@]}" tar -x --one-top-level=source
}

names_of() {
	local file

	for file; do
		dpkg-deb -f "$file" Package
	done | sort | paste -sd ' '
}

test_make_deb() {
	copy_checkout
	expect_ok "${unprivileged[@]}" make -C source deb
	expect_eq "$(names_of source/build/deb/*.deb)" 'dpuscope dpuscope-agent dpuscope-dkms'
	cp source/build/deb/*.{deb,changes,buildinfo} "$PACKAGES"
}

test_lintian_finds_nothing() {
	expect_ok lintian --no-cfg --allow-root --display-info --fail-on error,warning,info \
		"$PACKAGES"/*.changes
}

test_agent_needs_only_libc_and_rdma_core() {
	expect_eq "$(dpkg-deb -f "$PACKAGES"/dpuscope-agent_*.deb Depends | sed 's/ ([^)]*)//g')" \
		'ibverbs-providers, libc6, libibverbs1, librdmacm1'
}

# With no libraries for pkg-config to find, nothing but the agent can be built.
test_make_deb_agent() {
	copy_checkout
	expect_ok "${unprivileged[@]}" env PKG_CONFIG_LIBDIR=/nonexistent make -C source deb-agent
	expect_eq "$(names_of source/build/deb/*.deb)" dpuscope-agent
}

ktap_main
