# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# What the report says of the two machines. Nothing here changes either.

# show FILE...: those that can be read, with their last names.
show() {
	local file value

	for file; do
		{ read -r value <"$file"; } 2>/dev/null && echo "  ${file##*/}: $value"
	done
}

# For the shell of either side.
# shellcheck disable=SC2016
machine_script='echo "kernel: $(uname -srvm)";
	sed -n "s/^PRETTY_NAME=/system: /p" /etc/os-release;
	echo "user id: $(id -u)";
	for name in $(PATH=$PATH:/sbin ldconfig -p | grep -oE "/.*/lib(mlx5|ibverbs)[.]so[.]1$"); do
		echo "library: $(readlink -f "$name")"; done;
	! command -v ofed_info >/dev/null || ofed_info -s;
	! command -v ib_write_bw >/dev/null || echo "perftest: $(ib_write_bw --version)";'

describe_versions() {
	dpuscope --version
	[[ ! -e $checkout/.git ]] ||
		"${as_user[@]}" git -C "$checkout" describe --always --dirty 2>/dev/null | sed 's/^/source: /'
	sh -c "$machine_script"
	sed -n '/^model name/ { s/.*: /cpu: /p; q }' /proc/cpuinfo
	show /sys/class/dmi/id/{sys_vendor,product_name,bios_version} /proc/sys/kernel/tainted
	[[ -z ${!BENCH_*} ]] || declare -p "${!BENCH_@}"
}

# on_dpu SCRIPT: it goes as one line, since a login shell such as csh refuses a quoted newline.
on_dpu() {
	timeout --foreground 120 bash "$TMPDIR/remote" "sh -c '${1//[$'\n\t']/ }'" </dev/null
}

describe_dpu() {
	on_dpu "$machine_script dpuscope-agent --version"
}

# The function, and each bridge above it.
describe_link() {
	local dir file

	dir=$(realpath "$sysfs")
	while [[ -e $dir/config ]]; do
		echo "${dir##*/}"
		show "$dir"/{vendor,device,revision,class,numa_node,{current,max}_link_{speed,width}}
		dir=${dir%/*}
	done
	echo "driver ${driver:-none}"
	show "$sysfs"/{iommu_group/type,nvme/*/{model,firmware_rev}}
	for file in "$sysfs"/infiniband/*; do
		show "$file"/{hca_type,board_id,fw_ver,ports/*/{link_layer,state,rate}}
	done
	echo
	dpuscope model --device "$bdf" --size 1M
}

# kernel_log_since SECONDS
kernel_log_since() {
	dmesg | awk -F '[][]' -v since="$1" '/^\[/ && $2 + 0 > since { new = 1 } new'
}

mark_kernel_log() {
	kernel_mark=$(dmesg | awk -F '[][]' '/^\[/ { time = $2 } END { printf "%.6f", time }')
}

check_kernel_log() {
	local alarm='WARNING:|BUG:|Oops|Call Trace|Call trace|DMAR:.*fault|IO_PAGE_FAULT|AER:.*Uncorrect'

	if ! kernel_log_since "$kernel_mark" &>"$step_log"; then
		conclude skipped "kernel log" "it cannot be read"
	elif grep -qE "$alarm" "$step_log"; then
		conclude FAILED "kernel log" "it has a warning or a fault, which may not be dpuscope's"
	else
		conclude passed "kernel log"
	fi
	describe "The kernel's messages of that time" cat "$step_log"
}
