# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2119,SC2154
# What the suites that provoke faults share. Source ktap.sh first. A new process
# is slow on the debug kernel, so whatever is repeated keeps to builtins.

# shellcheck source=selftests/lib/rdma.sh
. "${BASH_SOURCE[0]%/*}/rdma.sh"
# shellcheck source=selftests/lib/engine.sh
. "${BASH_SOURCE[0]%/*}/engine.sh"

# The product's own deadlines are within 10 s; the rest is for a loaded machine.
deadline_s=25

# figure NAME NUMBER: "make soak" adds these up.
figure() {
	note "figure $1=$2"
}

# A long suite logs more than the kernel keeps, so this copies each record as it comes.
# A read fails if records were overwritten before it.
copy_kernel_log() {
	until chrt --fifo 1 cat; do
		echo "records of the kernel log were lost"
	done </dev/kmsg >"$suite_dir/kernel.log"
}

# Prints the size and the caller of each mapping that could be ours. The caller is a bare
# address once its module is unloaded. For a BAR it may be the kernel's pci_iomap().
suspect_mappings() {
	awk '$3 ~ /^0x|^pci_iomap/ || /dpuscope/ { print $2, $3 }' /proc/vmallocinfo | sort
}

# Sets $engines to those of the topology, and notes what test_nothing_is_left compares with.
need_engines() {
	need_lab "${LAB_TOPOLOGY-}"
	case $LAB_TOPOLOGY in
	pair) engines=(rdma) && open_dpu ;;
	bluefield) engines=(dma) && open_dpu ;;
	nvme) engines=(nvme export) ;;
	*) skip "needs the pair, the bluefield or the nvme topology" ;;
	esac
	suspect_mappings >"$suite_dir/mappings"
	copy_kernel_log 2>/dev/null &
	put /dev/kmsg "<7>$suite_dir begins"
}

expect_engine() {
	find_class
	expect_eq "$(<"$class/engine")" "$1" "the engine"
}

run_rdma() {
	start_agent
	expect_ok transfer to-host size=4K
	expect_result status=ok verified=1
	allocate 0
	expect_ok wait_agent
}

# Only the command can make the key, and it wants the buffer for itself.
run_dma() {
	allocate 0
	expect_ok bench --size 4K --count 1 --runs 1 --json
	expect_json '.results[0].verified'
}

run_nvme() {
	transfer to-host
	expect_result status=ok verified=1
}

# The host has no more to do. Only edu has firmware that would move the data.
run_export() {
	local buffer=$debugfs/$dev/buffer mark=mark-$RANDOM line

	expect_match "$(<"$buffer/info")" bus_address
	put "$buffer/data" $mark
	if [[ $(<"$pci/devices/$dev/device") == 0x11e8 ]]; then
		edu-firmware "$dev" "$buffer/descriptor" load
		put "$buffer/data" lost
		edu-firmware "$dev" "$buffer/descriptor" fill
	fi
	read -r line <"$buffer/data"
	expect_eq "$line" $mark "what came back"
}

# expect_working ENGINE: $dev has it and no buffer, and a checked run succeeds.
expect_working() {
	expect_engine "$1"
	allocate 4K
	"run_$1"
	allocate 0
}

# Starts module-loader for the case, as $loader_pid.
start_loader() {
	coproc loader { exec module-loader "$(dirname "$(modinfo -n dpuscope)")"; }
	loader_pid=$!
	# Subshells do not get a coprocess's own descriptors.
	exec {to_loader}>&"${loader[1]}" {from_loader}<&"${loader[0]}"
	defer unload_all
}

# loader load|unload MODULE [PARAMETER]...
loader() {
	local answer

	echo "$*" >&"$to_loader"
	read -r -t 60 -u "$from_loader" answer || fail "no end to: $*"
	[[ $answer != ok ]] || return 0
	echo "$*: $answer" >&2
	return 1
}

unload_all() {
	local name

	for name in "${engines[@]/#/dpuscope_}" dpuscope; do
		[[ ! -d /sys/module/$name ]] || rmmod "$name"
	done
}

# add_cases RUNNER ENGINE FUNCTION...: each case is "RUNNER ENGINE FUNCTION".
add_cases() {
	local name

	for name in "${@:3}"; do
		ktap_add "$2,$name" "$1" "$2" "$name"
	done
}

# Each suite's last case. The lab looks for warnings and for what kmemleak knows of,
# and these escape both.
test_nothing_is_left() {
	local complaints='DMAR.*fault|stays? (allocated|reserved)|debug disabled|log were lost'
	local log=$suite_dir/kernel.log

	run grep -sE '^(dpuscope[0-9]+|dpusample)/' /proc/[0-9]*/comm
	expect_eq "$stdout" '' "the list of threads"
	run grep dpuscope /proc/interrupts /proc/iomem
	expect_eq "$status$stdout" 1 "what is still claimed"
	unload_all
	suspect_mappings >mappings
	expect_eq "$(comm -13 "$suite_dir/mappings" mappings)" '' "what is still mapped"

	put /dev/kmsg "<7>$suite_dir ends"
	wait_for 60 grep -qF "$suite_dir ends" "$log"
	grep -qF "$suite_dir begins" "$log" || fail "the kernel log lacks the start of the suite"
	expect_ok sed -nE "\\|$suite_dir begins|,\$ { /$complaints/p }" "$log"
	expect_eq "$stdout" '' "the kernel's complaints"
}
