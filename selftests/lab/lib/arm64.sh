# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034
# The DPU guest as arm64. It cannot run the machine's programs, so it gets a
# Debian tree of its own, with its own kernel and the cross-built products.
# Its pages have 16 KiB, so that no test can rely on both sides having the same.

arm64_packages=(base-files bash dash coreutils diffutils findutils grep sed mawk tar jq procps
	util-linux mount sysvinit-utils libc-bin kmod iproute2 pciutils busybox-static sudo
	dropbear-bin openssh-client openssh-sftp-server ibverbs-providers ibverbs-utils
	rdmacm-utils trace-cmd)

is_arm64() {
	[[ $1 == dpu && $dpu_arch == arm64 ]]
}

# as_arm64 CMD...: run a function of the lab with the arm64 guest's values.
as_arm64() {
	local kernel_dir=$arm64_kernel_dir system=$arm64_system products=$checkout/build/arm64
	local kernel=6.12 release module_root boot_dir

	release=$(<"$kernel_dir/release")
	prepare_modules
	prepare_boot_archive
	"$@"
}

build_arm64() {
	local libraries

	"$checkout/scripts/deps" arm64 arm64-lab || exit 255
	mapfile -t libraries < <("$checkout/scripts/cross" --libraries)
	arm64_system=$("$lab/root" bookworm arm64 "${arm64_packages[@]}" "${libraries[@]}") ||
		exit 255
	arm64_kernel_dir=$("$lab/kernel" arm64-16k) || exit 255
	DPU_KDIR=$arm64_kernel_dir/build "$checkout/scripts/cross" tools modules >/dev/null ||
		die "the build for arm64 failed"
	as_arm64 :
}

# complete_system TOP: what the tree lacks. The guest's root is read-only, so that
# includes every mount point.
complete_system() {
	local path

	mkdir -p "$1"/{dev,usr/bin} "$1$share"
	while IFS= read -rd '' path; do
		mkdir -p "$1$path"
	done < <(visible_paths)
	ln -s mawk "$1/usr/bin/awk"
}

# The cheapest model to emulate that has 16 KiB pages: no SVE, no pointer authentication.
start_arm64_qemu() {
	local role=dpu args=(-accel tcg -cpu neoverse-n1 -smp "$cpus" -m "$memory")

	add_channels dpu
	# No firmware reserves bus numbers here, so each takes an empty port.
	args+=(-device "pcie-root-port,chassis=4,hotplug=off")
	add_nic 0x03 2 off
	add_spare_port
	spawn qemu-system-aarch64 "${qemu_options[@]}" -machine virt,gic-version=3 "${args[@]}" \
		-kernel "$boot_dir/image" -initrd "$run/arm64.cpio" \
		-append "console=ttyAMA0 $kernel_args LAB_ROLE=dpu$append" \
		</dev/null &>"$logs/dpu.qemu.log"
}
