#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 1800
# Build the packages of $HOW, deb or rpm, without root, and leave them in $PACKAGES.
# shellcheck disable=SC2034,SC2154,SC2317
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

deb_make_deb() {
	copy_checkout
	expect_ok "${unprivileged[@]}" make -C source deb
	expect_eq "$(names_of source/build/deb/*.deb)" 'dpuscope dpuscope-agent dpuscope-dkms'
	cp source/build/deb/*.{deb,changes,buildinfo} "$PACKAGES"
}

deb_lintian_finds_nothing() {
	expect_ok lintian --no-cfg --allow-root --display-info --fail-on error,warning,info \
		"$PACKAGES"/*.changes
}

deb_agent_needs_only_libc_and_rdma_core() {
	expect_eq "$(dpkg-deb -f "$PACKAGES"/dpuscope-agent_*.deb Depends | sed 's/ ([^)]*)//g')" \
		'ibverbs-providers, libc6, libibverbs1, librdmacm1'
}

# With no libraries for pkg-config to find, nothing but the agent can be built.
deb_make_deb_agent() {
	copy_checkout
	expect_ok "${unprivileged[@]}" env PKG_CONFIG_LIBDIR=/nonexistent make -C source deb-agent
	expect_eq "$(names_of source/build/deb/*.deb)" dpuscope-agent
}

rpm_names() {
	rpm -qp --qf '%{NAME}\n' source/build/rpm/*.{x86_64,noarch}.rpm 2>/dev/null | sort | xargs
}

rpm_make_rpm() {
	copy_checkout
	expect_ok "${unprivileged[@]}" make -C source rpm
	expect_eq "$(rpm_names)" 'dpuscope dpuscope-agent dpuscope-dkms'
	cp source/build/rpm/*.rpm "$PACKAGES"
	expect_eq "$(rpm -qpR "$PACKAGES"/dpuscope-agent-*.rpm | grep -o '^lib[a-z]*' | sort -u | xargs)" \
		'libc libibverbs librdmacm' 'what the agent needs'
}

rpm_make_rpm_agent() {
	copy_checkout
	expect_ok "${unprivileged[@]}" env PKG_CONFIG_LIBDIR=/nonexistent make -C source rpm-agent
	expect_eq "$(rpm_names)" dpuscope-agent
}

deb_cases=(make_deb lintian_finds_nothing agent_needs_only_libc_and_rdma_core make_deb_agent)
rpm_cases=(make_rpm make_rpm_agent)
declare -n cases=${HOW}_cases
for name in "${cases[@]}"; do
	ktap_add "$name" "${HOW}_$name"
done
ktap_main
