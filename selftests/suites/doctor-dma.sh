#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "dpuscope doctor" on the simulated card, with no guest and one fault at a time.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/release.sh"
. "$(dirname "$0")/../lib/synthetic.sh"

# doctor CARD_OPTS [OPTION]...: on the card's own sysfs, where it has no IP address.
# The DPU is this machine, and its user is root unless a case sets $dpu_user.
doctor() {
	local become=

	[[ ${dpu_user:-0} == "$EUID" ]] || become="unshare --map-user=${dpu_user:-0}"
	# shellcheck disable=SC2016
	run "$checkout/selftests/card/run" --card-opts "$1" -- \
		sh -c 'DPUSCOPE_SYSFS=$CARD_DIR/sys exec dpuscope doctor 5e:00.0 "$@"' sh \
		--remote "$become env ${dpu_environment-} sh -c" "${@:2}"
}

# The faults of the engine, as SUBJECT:CODE. The card's being simulated is always a warning.
faults() {
	jq -r --arg status "$1" '.dma.checks[] | select(.status == $status and .code != "dma-card") |
		"\(.subject | sub(".*:.*"; "host")):\(.code)"' <<<"$stdout" | xargs
}

# fault CARD_OPTS EXPECTED CAUSE REMEDY [OPTION]...: a problem if dma is asked for, else a note.
fault() {
	local counts

	doctor "$1" --json --engine dma "${@:5}"
	expect_eq "$status $(faults problem)" "1 $2"
	expect_json ".dma.usable == false and
		any(.dma.checks[]; (.text | test(\"$3\")) and (.remedy | test(\"$4\")))"
	doctor "$1" --json "${@:5}"
	expect_eq "$(faults note)" "$2"
	counts='[.checks[].status] | map(select(. == "problem")), map(select(. == "warning")) | length'
	expect_json "[.problems, .warnings] == [$counts]"
}

while IFS='|' read -r name options expected cause remedy; do
	ktap_add "$name" fault "$options" "$expected" "$cause" "$remedy"
done <<'END'
connectx|model=connectx|host:dma-engine dpu:dma-engine|plain ConnectX|--engine rdma
nic_mode|model=nic-mode|host:dma-engine dpu:dma-engine|NIC mode|mlxconfig
old_firmware|firmware=old|host:dma-engine dpu:dma-engine|firmware .0.0.0000. is probably too old|update it
two_cards|dpu.card=2|dpu:dma-pair|two different cards|own card
failed_command|host.fail=ALLOW_OTHER_VHCA_ACCESS,host.status=3,host.syndrome=4660|host:dma-engine|ALLOW_OTHER_VHCA_ACCESS failed.*0x3.*0x1234|hardware-check
END

test_both_sides_show_their_capabilities() {
	doctor generation=2 --engine dma --json
	expect_eq "$status" 0
	expect_json '.dma.usable and all(.checks[]; .code | test("address|route|port|mtu") | not)'
	expect_json '.dma.functions | map([.subject, .device, .model, .can_export, .engine_on_sq]) ==
		[["0000:5e:00.0", "mlx5_0", "BlueField-2", true, true],
		 ["dpu", "mlx5_1", "BlueField-2", true, true]]'
	expect_json '.dma.functions | .[1].max_copy_bytes == 16777216 and .[1].part_id == "0xa2d6" and
		.[0].sys_image_guid == .[1].sys_image_guid and .[0].vhca_id != .[1].vhca_id'
	doctor generation=3 --engine dma
	expect_match "$stdout" 'mlx5_0 is a simulated BlueField-3.*mlx5_1 .*up to 2M.*engine_on_qp=1'
}

test_a_bluefield_with_no_address_is_told_of_dma() {
	local remedies='[.checks[] | select(.code == "address").remedy]'

	doctor '' --json
	expect_json "$remedies"' | .[0] | test("dma, which works without")'
	doctor model=nic-mode --json
	expect_json "$remedies"' | length > 0 and all(test("dma") | not)'
}

test_a_low_memlock_limit_on_the_dpu() {
	# The card applies this limit to root too, as a container may.
	fault dpu.memlock=1M dpu:dma-memlock 'only 1.000 MiB' limits.conf
	dpu_user=1000
	fault dpu.memlock=1M dpu:dma-memlock 'only 1.000 MiB' limits.conf
}

test_a_low_memlock_limit_on_the_host() {
	need_root
	fault host.memlock=1M host:dma-engine 'memlock limit is 1024 KiB' 'ulimit -l'
}

# This stands in for a libmlx5 from before mlx5dv_devx_umem_reg_ex() and mlx5dv_wr_memcpy().
test_an_old_libmlx5() {
	local dpu_environment="LD_LIBRARY_PATH=$PWD LD_PRELOAD="

	cc -shared -xc -o libmlx5.so.1 - <<<'int mlx5dv_is_supported(void) { return 0; }'
	fault '' dpu:dma-engine 'libmlx5 is too old' 'rdma-core 38'
}

test_a_released_agent() {
	need_release
	fault '' dpu:dma-agent 'lacks the engine dma' "this release's agent" \
		--agent-path "$released_agent"
}

test_a_function_of_another_vendor() {
	synthetic_host 16 0xa2d6
	files "$function" vendor=0x8086
	run dpuscope doctor ens1f0 --engine dma --json
	expect_eq "$status" 1
	expect_json '.dma.checks[0] | (.text | test("not a BlueField")) and .remedy == "use another engine"'
}

test_another_engine_leaves_the_card_alone() {
	doctor '' --engine rdma --json
	expect_json '.dma == null and any(.checks[]; .code == "address")'
}

need_card
ktap_main
