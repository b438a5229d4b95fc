#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 1800
# Install dpuscope on the clean system $SYSTEM, use it and remove it. $HOW is deb, rpm or source.
# On the machine this is a rehearsal, which loads no module. The cases build on each other.
# shellcheck disable=SC2153,SC2154,SC2016,SC2317
. "$(dirname "$0")/../lib/ktap.sh"

system=$checkout/selftests/packages/system
root=$checkout/build/check-packages/system/root
modules='dpuscope dpuscope-dma dpuscope-export dpuscope-nvme dpuscope-rdma pmu_logger'

host() {
	"$system" run sh -ec "$1"
}

dpu() {
	remote "$system" run sh -ec "$1"
}

# modules_of RELEASE: those of ours that modprobe can find.
modules_of() {
	sed -nE 's,^(updates/dkms|extra/dpuscope)/([^.]*)\..*,\2,p' \
		"$root/usr/lib/modules/$1/modules.dep" | LC_ALL=C sort | paste -sd ' '
}

install_on_the_host() {
	local start_s=$SECONDS

	expect_error 127 'not found' host dpuscope
	expect_ok host "$host_install"
	note "installing took $((SECONDS - start_s)) s"
	expect_eq "$(modules_of "$release")" "$modules"
	expect_ok host 'dpuscope profile -- printenv LD_PRELOAD'
	expect_match "$stdout" '^/usr/.*libdpuscope-verbs.so$'
	expect_match "$("$system" leftovers)" 'bin/dpuscope'
}

dkms_signs_the_modules() {
	expect_ok host "modinfo -k $release -F signer $modules | uniq -c"
	expect_match "$stdout" '^ *6 DKMS module signing key$'
}

# As Documentation/install.rst has it.
sign_file_signs_the_modules() {
	expect_ok host "openssl req -new -x509 -newkey rsa:2048 -nodes -days 36500 -subj /CN=test \
			-keyout mok.key -outform DER -out mok.pub
		for module in /lib/modules/$release/extra/dpuscope/*.ko; do
			/lib/modules/$release/build/scripts/sign-file sha256 mok.key mok.pub \$module
		done
		rm mok.*
		modinfo -k $release -F signer $modules | uniq -c"
	expect_match "$stdout" '^ *6 test$'
}

# add_kernel RELEASE SED: the same headers with other options, through the hook that
# a package of headers runs. The headers then go, as they may before dpuscope does.
add_kernel() {
	local dir=/lib/modules/$1

	expect_ok host "mkdir $dir
		cp -a /usr/src/linux-headers-$release /usr/src/other
		ln -s /usr/src/other $dir/build
		sed -i '$2' $dir/build/.config $dir/build/include/config/auto.conf
		/etc/kernel/header_postinst.d/dkms $1
		rm -r $dir/build /usr/src/other"
}

dkms_follows_a_kernel_without_rdma_and_tracing() {
	add_kernel 6.12.0-bare '/^CONFIG_INFINIBAND_ADDR_TRANS=/d; /^CONFIG_TRACING=/d'
	expect_eq "$(modules_of 6.12.0-bare)" 'dpuscope dpuscope-dma dpuscope-export dpuscope-nvme'
}

dkms_leaves_out_kunit_tests() {
	add_kernel 6.12.0-kunit '$aCONFIG_KUNIT=m'
	expect_eq "$(modules_of 6.12.0-kunit)" "$modules"
}

# As after installing OFED.
dpkg_reconfigure_builds_again() {
	host "rm /lib/modules/$release/updates/dkms/dpuscope-rdma.ko*"
	expect_ok host 'dpkg-reconfigure dpuscope-dkms'
	expect_match "$(host 'dkms status dpuscope')" ': installed$'
	expect_ok host "modinfo -k $release dpuscope-rdma"
}

reinstalling_the_rpm_builds_again() {
	host "rm /lib/modules/$release/updates/dkms/dpuscope-rdma.ko*"
	expect_ok host "$rpm -U --replacepkgs /srv/dpuscope-dkms-*.rpm"
	expect_ok host "modinfo -k $release dpuscope-rdma"
}

# The chroot's "uname -r" is the machine's, so this names the kernel.
dkms_works_without_the_packages() {
	local name

	expect_ok host 'make -C dpuscope uninstall; make -C dpuscope install-tools install-dkms'
	name=$(host 'basename /usr/src/dpuscope-*')
	expect_ok host "dkms install ${name/-//} -k $release"
	expect_eq "$(modules_of "$release")" "$modules"
	expect_ok host "dkms remove ${name/-//} --all; rm -r /usr/src/$name"
}

install_on_the_dpu() {
	remote "$system" mount "$SYSTEM"
	expect_ok dpu "$dpu_install"
	expect_error 127 'not found' dpu dpuscope
}

a_file_arrives_intact() {
	dpu 'head -c 3000001 /dev/urandom >data'
	expect_ok "$system" run dpuscope bench -p "$TEST_DEVICE" --remote "$TEST_REMOTE $system run" \
		--input data --output copy --runs 2 --json
	expect_json '.engine == "rdma" and (.results[0] | .verified and .size_bytes == 3000001)'
	expect_eq "$(host 'sha256sum <copy; rm copy')" "$(dpu 'sha256sum <data; rm data')"
}

udev_names_the_node() {
	local link=/dev/dpuscope/by-pci/$TEST_DEVICE

	"$system" run /lib/systemd/systemd-udevd &
	wait_for 120 test -S "$root/run/udev/control"
	expect_ok host "dpuscope bind $TEST_DEVICE"
	wait_for 120 test -c "$link"
	expect_eq "$(realpath "$link")" /dev/dpuscope0
	expect_ok host "dpuscope unbind $TEST_DEVICE; modprobe -r dpuscope-rdma dpuscope"
	wait_for 120 test ! -L "$link"
}

nothing_is_left_on_the_host() {
	expect_ok host "$host_remove"
	expect_eq "$("$system" leftovers)" '' "what is left"
}

nothing_is_left_on_the_dpu() {
	expect_ok dpu "$dpu_remove"
	expect_eq "$(remote "$system" leftovers)" '' "what is left"
}

"$system" mount "$SYSTEM" || fail "cannot mount $SYSTEM"
release=$(ls "$root/usr/lib/modules")

if [[ $HOW == deb ]]; then
	host_install='dpkg -i /srv/dpuscope_*.deb /srv/dpuscope-dkms_*.deb ||
		{ tail -n 15 /var/lib/dkms/dpuscope/*/build/make.log; false; }'
	dpu_install='dpkg -i /srv/dpuscope-agent_*.deb'
	host_remove='dpkg -r dpuscope dpuscope-dkms'
	dpu_remove='dpkg -r dpuscope-agent'
	rehearsed=(dkms_signs_the_modules dpkg_reconfigure_builds_again
		dkms_follows_a_kernel_without_rdma_and_tracing dkms_leaves_out_kunit_tests)
elif [[ $HOW == rpm ]]; then
	# Debian's rpm does not know what is installed.
	rpm='rpm --force-debian --nodeps'
	host_install="$rpm -U /srv/dpuscope-[0-9]*.x86_64.rpm /srv/dpuscope-dkms-*.rpm"
	dpu_install="$rpm -U /srv/dpuscope-agent-*.rpm"
	host_remove="$rpm -e dpuscope dpuscope-dkms"
	dpu_remove="$rpm -e dpuscope-agent"
	rehearsed=(dkms_signs_the_modules reinstalling_the_rpm_builds_again)
else
	clone='git clone -q --no-hardlinks /srv/dpuscope.git; cd dpuscope'
	[[ ${LAB_ROLE-} ]] || clone+="; export KDIR=/lib/modules/$release/build"
	host_install="$clone; make -sj$(nproc); make install"
	dpu_install="$clone; make -sj$(nproc) install-agent"
	host_remove='make -C dpuscope uninstall; rm -r dpuscope'
	dpu_remove=$host_remove
	rehearsed=(sign_file_signs_the_modules dkms_works_without_the_packages)
fi

if [[ ${LAB_ROLE-} ]]; then
	cases=(install_on_the_dpu a_file_arrives_intact udev_names_the_node nothing_is_left_on_the_dpu)
else
	cases=("${rehearsed[@]}")
fi
for name in install_on_the_host "${cases[@]}" nothing_is_left_on_the_host; do
	ktap_add "$name" "$name"
done
ktap_main
