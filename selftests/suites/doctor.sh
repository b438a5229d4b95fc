#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "dpuscope doctor" and "dpuscope model", on synthetic BlueField hosts with one fault each.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/synthetic.sh"

# diagnose EXPECTED [OPTION]...: all that is not ok, as STATUS:CODE. The host's
# memlock is this machine's own.
diagnose() {
	local wanted=0

	run dpuscope doctor ens1f0 --json "${@:2}"
	expect_eq "$(jq -r '.checks[] | select(.status != "ok" and [.subject, .code] !=
		["host", "memlock"]) | "\(.status):\(.code)"' <<<"$stdout" | xargs)" "$1"
	expect_json 'all(.checks[]; (.status == "ok") == (.remedy == null))'
	[[ $1 != *problem* ]] || wanted=1
	expect_eq "$status" $wanted "the exit status"
}

# fault EXPECTED REGEX COMMAND: on a BlueField-2 host.
fault() {
	synthetic_host 16 0xa2d6
	eval "$3"
	diagnose "$1"
	expect_match "$stdout" "$2"
}

while IFS='|' read -r check name expected regex command; do
	ktap_add "$name" "$check" "$expected" "$regex" "$command"
done <<'END'
fault|healthy||Gen4 x16 at 0000:5b:00.0, the narrowest of 2|:
fault|edge_lost_lanes|problem:link|5b:00.0 trained down to Gen4 x8|files "$edge" current_link_width=8
fault|edge_lost_speed|problem:link|down to Gen1 x16|files "$edge" current_link_speed='2.5 GT/s PCIe'
fault|slow_slot|warning:link|5a:00.0 holds|files "$edge" current_link_width=8; files "$root_port" max_link_width=8
fault|no_link|unknown:link|shows no PCIe link|files "$function" current_link_speed=Unknown
fault|qemu|warning:link|emulated|files "$function" subsystem_vendor=0x1af4
fault|small_mps|warning:payload|MPS 128, MRRS 4096|config_space "$root_port" 0 2
fault|unprivileged|unknown:payload|only root|truncate -s 64 "$sys"/bus/pci/devices/*/config
fault|aer|warning:aer|7 corrected and 2 unc|files "$root_port" aer_dev_correctable='BadTLP 7\nTOTAL_ERR_COR 7' aer_dev_fatal='TOTAL_ERR_FATAL 2'
fault|no_aer|unknown:aer|no port|rm "$sys"/bus/pci/devices/*/aer_*
fault|firmware_owns_aer|unknown:aer|firmware owns AER|rm -r "$root_port"/*:pcie002
fault|firmware_passes_errors_on|warning:aer|7 corrected|rm -r "$root_port"/*:pcie002; files "$edge" aer_dev_correctable='TOTAL_ERR_COR 7'
fault|guest|unknown:link unknown:payload unknown:aer|the real MPS|files host/proc cpuinfo='flags : fpu hypervisor'; config_space "$function" 0 2
fault|guest_of_qemu|unknown:link unknown:payload unknown:aer|Gen4 x16 at the function|files "${function%/*}" vendor=0x1b36 max_link_width=1
fault|iommu|warning:iommu|DMA-FQ|files "$function" iommu_group/type=DMA-FQ
fault|swiotlb|problem:swiotlb|bounce|files host/proc cmdline='ro swiotlb=65536,force'
fault|swiotlb_noforce||does not force|files host/proc cmdline='swiotlb=noforce'
fault|no_node|warning:numa|no node|files "$function" numa_node=-1
fault|governor|warning:governor|powersave|files "$sys/devices/system/cpu/cpu16" cpufreq/scaling_governor=powersave
fault|old_module|problem:module|release 0.0.1|files "$sys" module/dpuscope/version=0.0.1
fault|lockdown|warning:lockdown|tracefs too|files "$sys" kernel/security/lockdown='none integrity [confidentiality]'
fault|no_mounts|warning:debugfs warning:tracefs|mount -t tracefs|files host/proc mounts=
fault|tracing_off|warning:tracefs|echo 1 >/sys/kernel/tracing/tracing_on|files "$sys" kernel/tracing/tracing_on=0
fault|ofed|problem:rdma-stack|OFED has replaced|mkdir "$sys/module/mlx_compat"
fault|port_down|problem:port|state is DOWN|files "$sys/class/infiniband/mlx5_0" ports/1/state='1: DOWN'
fault|no_rdma_driver|problem:port|mlx5_ib|rm -r "$sys/class/infiniband"
fault|no_address|problem:address|ip address add 192.0.2.1/24 dev ens1f0|rm "$sys"/class/infiniband/mlx5_0/ports/1/gids/[23]
fault|mtu|warning:mtu|1500 on ens1f0|files "$sys" class/net/ens1f0/mtu=1500
END

test_secure_boot_refuses_an_unsigned_module() {
	synthetic_host 16 0xa2d6
	rm -r "$sys/module/dpuscope"
	files "$sys" kernel/security/lockdown='none [integrity] confidentiality' \
		firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c='\6\0\0\0\1'
	run dpuscope doctor
	expect_match "$stdout" '(problem|unknown) +secure-boot +on, and modules need a signature'
	expect_match "$stdout" 'remedy: sign the modules'
}

test_a_second_functions_fault_fails_only_if_it_is_named() {
	synthetic_host 32 0xa2dc
	pci_function "${function%0}1" 0x15b3 0xa2dc 0x020000 32 16
	add_netdev ens1f1 "${function%0}1"
	roce_port mlx5_1 "${function%0}1" ens1f1
	expect_ok dpuscope doctor
	expect_match "$stdout" 'warning +address +ens1f1 of mlx5_1'
	run dpuscope doctor mlx5_1
	expect_eq "$status" 1
	expect_error 1 'there is no PCI function' dpuscope doctor 77:00.0
}

test_model_gives_the_published_figures() {
	expect_ok dpuscope model --gen 3 --lanes 8 --mps 256 --size 64K --json
	expect_json '[.raw_bits_per_s, .tlp_bits_per_s, .to_host_bits_per_s, .to_dpu_bits_per_s] |
		map(. / 1e7 | round) == [6302, 5788, 5292, 5369]'
	expect_ok dpuscope model --gen 3 --lanes 8 --size 64
	expect_match "$stdout" 'to-host: +42.10 Gb/s'
}

# Neugebauer et al. measured the first two, and an H100 the third (in a report to NVIDIA/nvbandwidth).
test_the_bound_is_above_published_measurements() {
	expect_ok dpuscope model --gen 3 --lanes 8 --mps 256 --size 2K --json
	expect_json '.to_dpu_bound_bits_per_s >= 55.2e9 and .to_host_bound_bits_per_s >= 54.4e9'
	expect_json '.to_host_bound_bits_per_s / .raw_bits_per_s * 276 | . * 1000 | round == 256000'
	expect_ok dpuscope model --gen 5 --lanes 16 --mps 256 --size 64M --json
	expect_json '.to_host_bound_bits_per_s >= 8 * 52.77e9 and .to_host_bits_per_s < 8 * 52.77e9'
	expect_ok dpuscope model --gen 3 --lanes 8 --mps 256 --mrrs 128
	expect_match "$stdout" 'to-host bound: +58.45 Gb/s.*to-dpu bound: +54.50 Gb/s'
}

test_model_does_not_trust_the_mps_of_a_guest() {
	synthetic_host 16 0xa2d6
	files host/proc cpuinfo='flags : fpu hypervisor'
	expect_error 1 'in a virtual machine.*give --mps' dpuscope model -p mlx5_0
	expect_ok dpuscope model -p mlx5_0 --mps 512 --mrrs 512 --json
	expect_json '[.gen, .lanes, .mps_bytes] == [4, 16, 512]'
}

test_model_refuses_what_is_no_link() {
	expect_error 1 'no model for Gen6' dpuscope model --gen 6 --lanes 16
	expect_error 2 'not 3' dpuscope model --gen 4 --lanes 3
	expect_error 2 'power of two' dpuscope model --gen 4 --lanes 8 --mps 300
	expect_error 2 'size' dpuscope model --gen 4 --lanes 8 --size 0
	expect_error 2 'give --gen and --lanes' dpuscope model --gen 4
}

test_model_takes_the_narrowest_link_of_a_path() {
	synthetic_host 32 0xa2dc
	files "$edge" current_link_speed='8.0 GT/s PCIe' current_link_width=8
	mkdir "${function%0}2"
	ln -s "${function%0}2" "$sys/bus/pci/devices/"
	ln -s "$function" "${function%0}2/physfn"
	for name in mlx5_0 5e:00.2; do
		expect_ok dpuscope model -p $name --json
		expect_json '[.gen, .lanes, .mps_bytes, .mrrs_bytes] == [3, 8, 256, 4096]'
	done
	truncate -s 64 "$sys"/bus/pci/devices/*/config
	expect_error 1 'only root can read the MPS' dpuscope model -p mlx5_0
	files "$edge" current_link_speed='64.0 GT/s PCIe' current_link_width=4
	expect_error 1 'no model for Gen6' dpuscope model -p mlx5_0 --mps 256 --mrrs 512
}

ktap_main
