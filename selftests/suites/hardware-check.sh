#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A short pass of the hardware check, started as its owner would, with none of the lab's variables.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/engine.sh"

check=(env -i "PATH=$PATH" "SUDO_UID=$(id -u "${TEST_USER:-root}")" BENCH_SECONDS=600
	"$checkout/selftests/hardware/check" --output report --device "${dev#0000:}")

# All that it could leave changed.
state() {
	driver_of "$dev"
	grep -sH '' /sys/class/dpuscope/*/{bdf,engine,buffer_size,bytes_to_host} \
		"$pci/devices/$dev/driver_override" || :
	echo /sys/module/dpuscope* /tmp/dpuscope-check.*
}

# expect_report REGEX...
expect_report() {
	local text pattern

	text=$(<report)
	for pattern; do
		expect_match "$text" "$pattern"
	done
}

rdma_passes() {
	local before

	before=$(state)
	expect_ok "${check[@]}" --remote "$TEST_REMOTE" --only 'binds_and|sweep/to-host,dpu'
	expect_eq "$(state)" "$before" 'the state'
	expect_eq "$(stat -c '%U %a' report)" "$TEST_USER 600" "the report's owner and mode"
	expect_report 'result: +passed' 'emulated: yes' 'suite conformance: pass:1 fail:0 skip:0' \
		'host names, IP addresses' "kernel: Linux $(uname -r | tr + .)" 'dpuscope-agent [0-9]' \
		'skipped +the engine dma: .*not a BlueField' \
		'== doctor ==.*route' 'current_link_width: [0-9]' 'sweep to-host by the dpu ==.*16K'
	grep '^{"schema"' report >readings
	expect_json '.emulated and (.results | length == 3 and all(.verified))' readings
}

# The function loses rxe0 meanwhile, so that only the engine dma is set up.
dma_passes_with_no_rdma() {
	local before netdev

	netdev=$(</sys/class/infiniband/rxe0/parent)
	before=$(state)
	rdma link delete rxe0
	defer rdma link add rxe0 type rxe netdev "$netdev"
	expect_ok "${check[@]}" --remote "$TEST_REMOTE" --only 'dma/|sweep/to-host,dpu'
	expect_eq "$(state)" "$before" 'the state'
	expect_report 'result: +passed' 'emulated: yes' 'with the engine dma' \
		'skipped +the engine rdma' 'passed +dma survives_a_killed_host' 'library: [^ ]*libmlx5' \
		'firmware=0.0.0000' 'engine_on_qp=1' 'dma sweep to-host by the dpu ==.*16K' \
		'As dpuscope reported them:.none'
	expect_eq "$(grep -c '^- .*: shown on the simulated card only: ' report)" 4 'the points shown'
	expect_eq "$(grep -c '^- .*: \(dpuscope does not depend\|not tested\)' report)" 10 'the others'
}

dma_reports_a_failed_command() {
	expect_error 1 'FAILED +dma copies' "${check[@]}" --engine dma --only dma/copies --remote \
		"$TEST_REMOTE env CARD_OPTS=fail=CREATE_GENERAL_OBJECT,status=3,syndrome=4660"
	expect_report 'result: +FAILED' 'subfunction: FAILED: see the section "dma copies"' \
		'reported them:.[^=]*CREATE_GENERAL_OBJECT failed on mlx5_1 with status 0x3 .*0x1234' \
		'copies in flight: not tested'
}

nvme_stays_with_its_driver_or_its_binding() {
	local before

	to_linux
	expect_error 1 'stopped .*nvme driver has .*--force' "${check[@]}"
	expect_report 'result: +incomplete' 'emulated: yes'
	expect_eq "$(driver_of "$dev")" nvme 'the driver'

	rm report
	need_module dpuscope
	use_engine none
	before=$(state)
	expect_error 1 'stopped .*bound to dpuscope' "${check[@]}" --force
	expect_eq "$(state)" "$before" 'the state'
}

# The first bind moves nothing, so this is the comparison's job.
has_a_job() {
	grep -qs '^[1-9]' /sys/class/dpuscope/*/bytes_to_host
}

nvme_is_put_back_after_ctrl_c() {
	local before

	to_linux
	before=$(state)
	echo 'before the check' >/dev/kmsg
	setsid env --default-signal=INT "${check[@]}" --force --only peer/fio >out 2>err &
	wait_for 120 has_a_job
	expect_report 'result: +unfinished.*fio'
	echo 'during the check' >/dev/kmsg
	kill -INT -- -$!
	finish $!
	expect_eq "$status" 1 'the status'
	expect_eq "$(state)" "$before" 'the state'
	expect_report 'result: +interrupted' 'passed +putting back' 'during the check'
	expect_no_match "$(<report)" 'before the check'
}

its_plan_names_real_cases() {
	local group name

	while read -r _ group name; do
		if [[ $group == dma ]]; then
			grep -q "^step_$name()" "$checkout/selftests/hardware/dma-step" ||
				fail "selftests/hardware/plan: dma-step has no step $name"
			continue
		fi
		[[ $group == sweep || $group == peer || $name == *'*' ]] ||
			grep -q "^[a-z]*_$name()" "$checkout/selftests/suites/$group.sh" ||
			fail "selftests/hardware/plan: $group has no case $name"
	done < <(grep '^[a-z]' "$checkout/selftests/hardware/plan")
}

failure_gives_a_report_and_no_file_is_replaced() {
	local command=("$checkout/selftests/hardware/check" --no-build -p nowhere -o report)

	expect_ok "${command[@]}" --help
	expect_error 2 'needs a value' "${command[@]}" --remote
	need_root
	unset SUDO_UID
	expect_error 1 "no RDMA or NVMe function 'nowhere'" "${command[@]}"
	expect_report 'result: +incomplete' 'emulated: unknown' '== Versions ==.*dpuscope [0-9]'
	put report mine
	expect_error 2 'cannot create report' "${command[@]}"
	expect_eq "$(<report)" mine
}

case ${LAB_TOPOLOGY-} in
bluefield) cases=(dma_passes_with_no_rdma dma_reports_a_failed_command) ;;
pair) cases=(rdma_passes) ;;
nvme)
	need_linux_nvme
	cases=(nvme_stays_with_its_driver_or_its_binding nvme_is_put_back_after_ctrl_c)
	;;
*) cases=(its_plan_names_real_cases failure_gives_a_report_and_no_file_is_replaced) ;;
esac
for name in "${cases[@]}"; do
	ktap_add "$name" "$name"
done
ktap_main
