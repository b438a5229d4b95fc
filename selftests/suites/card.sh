#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The simulated card on the machine: what it does, what it refuses, and its faults.
# shellcheck source=selftests/lib/card.sh
. "$(dirname "$0")/../lib/card.sh"

all='65536 of 65536 bytes arrived'
none='0 of 65536 bytes arrived'
whole='4096 of 4096 bytes arrived'
flushed='Work Request Flushed Error, reason 0'

# row NAME OPTS 'ARGS' LINE...
row() {
	ktap_add "$1" expect_client "${@:2}"
}

# refusal COMMAND STATUS REASON
refusal() {
	printf '%s: status %#x, syndrome %#x' "$1" "$2" $((0x510000 + $3))
}

test_two_processes_exchange_data_on_both_generations() {
	local generation

	for generation in 2 3; do
		expect_ok on_card "generation=$generation" card-client serve 5000000 card-client exchange
		expect_eq "$stdout" "$exchanged"
	done
}

test_it_needs_no_root() {
	local user=()

	((EUID)) || user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	cp "$(command -v card-client)" .
	expect_ok on_card '' "${user[@]}" ./card-client serve 65536 ./card-client exchange
	expect_eq "$stdout" "$exchanged"
}

test_it_works_under_the_hook() {
	expect_ok on_card '' dpuscope profile -- card-client serve 65536 card-client exchange
	expect_match "$stdout" "$exchanged"
}

test_a_key_dies_with_its_process() {
	expect_key_to_die_with_its_process
}

test_the_status_is_the_commands_and_nothing_is_left() {
	mkdir tmp
	TMPDIR=$PWD/tmp run on_card '' sh -c 'exit 7'
	expect_eq "$status" 7 status
	expect_eq "$(ls tmp)" ''
}

test_the_card_says_that_it_is_simulated() {
	expect_ok on_card '' ibv_devinfo -d mlx5_0
	expect_match "$stdout" 'fw_ver:\s+0\.0\.0000.*board_id:\s+simulated'
}

# describe OPTS FUNCTION FILTER
describe() {
	expect_ok on_card "$1" card-client describe "$2"
	expect_json "$3"
}

test_generations_and_personalities_show_in_the_capabilities() {
	local current='[.part, .longest, .mmo_sq, .mmo_qp, .cross_vhca] == ["0xa2dc", 2097152, 0, 1, 1]'

	describe '' dpu "$current"
	describe generation=2 dpu '[.part, .longest, .mmo_sq, .mmo_qp] == ["0xa2d6", 16777216, 1, 0]'
	describe longest=2G dpu '.longest == 2147483648'
	describe model=connectx host '[.part, .longest, .cross_vhca] == ["0x101d", 0, 0]'
	describe dpu.model=nic-mode dpu '[.part, .longest, .cross_vhca] == ["0xa2dc", 0, 0]'
	describe dpu.model=nic-mode host "$current"
	describe firmware=old host '[.longest, .cross_vhca] == [2097152, 0]'
	describe dpu.card=2 host '.card == "200000000520001"'
	describe dpu.card=2 dpu '.card == "200000000520002"'
}

test_the_variable_overrides_the_options_for_one_process() {
	expect_ok on_card generation=2 sh -c \
		'CARD_OPTS=generation=3 card-client describe dpu; card-client describe dpu'
	expect_eq "$(jq -r .part <<<"$stdout" | xargs)" '0xa2dc 0xa2d6'
	run on_card '' env CARD_OPTS=rate=fast card-client describe dpu
	expect_eq "$stdout" 'mlx5dv_open_device: ENOENT'
	expect_match "$stderr" "rate takes .* not 'fast'"
}

test_bad_options_are_named_before_anything_runs() {
	local options message

	while read -r options message; do
		expect_error 2 "$message" on_card "$options" touch ran
	done <<-'END'
		speed=1 there is no option 'speed'; the options are generation
		generation=4 generation takes 2 or 3, not '4'
		latency=2 latency takes a time .* not '2'
		latency=-1ms latency takes a time
		rate=0 rate takes bytes a second above 0
		rate=20MB rate takes .* not '20MB'
		rate=99999999999999999999999 rate takes
		ops=1.5 ops takes a whole number
		reach reach takes a size .* not ''
		longest=3M longest takes a power of two
		fault=fire fault takes one of none error stall drop flip, not 'fire'
		fail=NOP fail takes one of .*CREATE_MKEY
		arm.model=connectx a prefix is host or dpu, not 'arm'
	END
	[[ ! -e ran ]] || fail "the command ran"
	expect_error 2 'there is no command' on_card ''
	expect_error 2 "rate takes .* not 'x'" \
		"$checkout/selftests/lab/run" --topology bluefield --card-opts rate=x -- true
	expect_error 2 'card-opts needs --topology bluefield' \
		"$checkout/selftests/lab/run" --card-opts rate=1M -- true
}

row writes_arrive '' 'case write' "$all"
row reads_arrive '' 'case read' "$all"
row both_ends_may_be_in_the_host '' 'case host-to-host' '32768 of 32768 bytes arrived'
row events_come_only_when_asked_for '' 'case events' 'not armed: none' 'armed late: an event' \
	'armed and empty: none' 'armed early: an event' destroyed 'afterwards: none'

# Order

row unfenced_copies_are_reordered '' 'case chain' 'completed 1 then 2' '0 of 4096 bytes arrived'
row a_fence_keeps_the_order '' 'case chain fenced' 'completed 1 then 2' "$whole"
for step in nothing unfenced-read fenced-local-copy; do
	row "a_write_is_still_held_after_${step//-/_}" '' "case held $step" \
		'4032 of 4096 bytes arrived'
done
for step in fenced-read fenced-read-on-another-qp read-of-the-same-bytes next-write destroy; do
	row "a_held_write_lands_on_${step//-/_}" '' "case held $step" "$whole"
done
row a_held_write_lands_in_time hold=1ms 'case held waiting' "$whole"

# Commands

while read -r name command status_code reason edits; do
	row "${command,,}_refuses_$name" '' "edit $command $edits" \
		"$(refusal "$command" "$status_code" "${!reason}")"
done <<'END'
an_unknown_page		QUERY_HCA_CAP		3	wrong_field	0x30/16=0x7f
a_reserved_bit		QUERY_HCA_CAP		3	reserved	0x40^
a_short_output		QUERY_HCA_CAP		0x51	wrong_length	out=4096
a_short_input		CREATE_MKEY		0x50	wrong_length	in=256
a_reserved_bit		CREATE_MKEY		3	reserved	0xc0^
another_access_mode	CREATE_MKEY		3	wrong_field	0x96/2=0
a_qp_number		CREATE_MKEY		3	wrong_field	0xa0/24=0
no_translations		CREATE_MKEY		3	wrong_field	0x300/32=0
a_shifted_address	CREATE_MKEY		3	wrong_field	0x13f^
a_wrong_pd		CREATE_MKEY		5	wrong_pd	0xe8/24=1
a_wrong_umem		CREATE_MKEY		5	no_umem		0x320/32=1
no_length		CREATE_MKEY		3	out_of_range	0x140/64=0
too_much_length		CREATE_MKEY		3	out_of_range	0x140/64=65537
an_offset_beyond	CREATE_MKEY		3	out_of_range	0x340/64=4096
a_reserved_bit		ALLOW_OTHER_VHCA_ACCESS	3	reserved	0xff^
another_object_type	ALLOW_OTHER_VHCA_ACCESS	3	wrong_field	0x90/16=0xff02
a_wrong_key		ALLOW_OTHER_VHCA_ACCESS	5	no_key		0xa0/32=1
an_unknown_opcode	ALLOW_OTHER_VHCA_ACCESS	2	unsupported	0/16=0xb17
a_reserved_bit		CREATE_GENERAL_OBJECT	3	reserved	0x220^
another_object_type	CREATE_GENERAL_OBJECT	3	wrong_field	0x30/16=0xff02
no_alias_bit		CREATE_GENERAL_OBJECT	3	wrong_field	0x60^
a_wrong_vhca		CREATE_GENERAL_OBJECT	5	no_vhca		0x80/16=7
its_own_vhca		CREATE_GENERAL_OBJECT	5	no_key		0x80/16=0x22
a_wrong_key		CREATE_GENERAL_OBJECT	5	no_key		0xa0/32=1
a_wrong_access_key	CREATE_GENERAL_OBJECT	3	wrong_access_key 0x1ff^
a_wrong_pd		CREATE_GENERAL_OBJECT	5	wrong_pd	0x200/32=1
END
row an_mr_cannot_be_exported '' 'case export-mr' \
	"$(refusal ALLOW_OTHER_VHCA_ACCESS 3 "$not_exportable")"
row objects_go_in_order_and_take_the_export_along '' 'case teardown' 'CQ before QP: EBUSY' \
	'PD before key: EBUSY' 'umem before key: EBUSY' 'umem: done' 'PD: done' \
	"$(refusal CREATE_GENERAL_OBJECT 5 "$no_key")"
row old_firmware_exports_nothing firmware=old 'case write' \
	"$(refusal ALLOW_OTHER_VHCA_ACCESS 2 "$unsupported")"
row a_connectx_imports_nothing dpu.model=connectx 'case write' \
	"$(refusal CREATE_GENERAL_OBJECT 2 "$unsupported")"
row two_cards_share_no_key dpu.card=2 'case write' "$(refusal CREATE_GENERAL_OBJECT 5 "$no_vhca")"

# Memory

row memlock_counts_all_registrations memlock=1M 'case register 600000 limit' 'umem: done' \
	'MR: ENOMEM' 'the limit is 1048576'
row memlock_refuses_a_umem memlock=1M 'case register 2000000' 'umem: ENOMEM' 'MR: ENOMEM'
row memlock_is_given_back memlock=1M 'case register 600000 released' 'umem: done' 'MR: done'
row memlock_of_0_forbids_all memlock=0 'case write' 'mlx5dv_devx_umem_reg: EPERM'
row unmapped_memory_is_refused '' 'case register 4096 unmapped' 'umem: EFAULT' 'MR: EFAULT'
row read_only_memory_is_refused '' 'case register 4096 read-only' 'umem: EFAULT' 'MR: EFAULT'

test_the_real_memlock_limit_holds_without_cap_ipc_lock() {
	local drop=()

	((EUID)) || drop=(setpriv --bounding-set -ipc_lock --inh-caps -ipc_lock)
	expect_ok on_card '' prlimit --memlock=1048576 "${drop[@]}" card-client case register 600000
	expect_eq "$stdout" $'umem: done\nMR: ENOMEM'
}

# Queues

row a_qp_connects '' 'case connect' connected
for pair in skipping-rtr:EINVAL missing-attribute:EINVAL extra-attribute:EINVAL no-gid:EINVAL \
	wrong-port:EINVAL empty-gid:ENODATA unknown-peer:ETIMEDOUT; do
	name=${pair%:*}
	row "a_qp_refuses_${name//-/_}" '' "case connect $name" "ibv_modify_qp: ${pair#*:}"
done
row a_copy_needs_rts '' 'case not-ready' "local QP operation error, reason $wrong_state"
row a_copy_needs_init2init '' 'case not-enabled' "local QP operation error, reason $unsupported"
row init2init_needs_init '' 'case not-enabled too-late' 'INIT2INIT_QP: status 0x10'
row generation_2_has_no_init2init generation=2 'case not-enabled' 'INIT2INIT_QP: status 0x2'

for pair in key:no_key tag:no_key hosts-key:no_key source-pd:wrong_pd alias-pd:wrong_pd \
	read-only:no_access before:out_of_range beyond:out_of_range source-beyond:out_of_range \
	offset-for-address:out_of_range withdrawn:withdrawn closed:withdrawn; do
	name=${pair%:*} reason=${pair#*:}
	row "a_copy_fails_for_${name//-/_}" '' "case wrong $name" \
		"local protection error, reason ${!reason}" "$flushed" "$none"
done
row an_alias_needs_local_write '' 'edit CREATE_MKEY 0x94^' "local protection error, reason $no_access"
row an_alias_needs_remote_write '' 'edit CREATE_MKEY 0x92^' "local protection error, reason $no_access"

while read -r name byte mask reason error; do
	row "a_request_fails_for_$name" '' "case request $byte $mask" "$error, reason ${!reason}"
done <<'END'
its_op_mod		0	2	wrong_field	local QP operation error
its_opcode		3	1	unsupported	local QP operation error
its_qp_number		6	1	wrong_field	local QP operation error
its_size		7	1	wrong_field	local QP operation error
its_scratch_key		22	0x40	no_key		local protection error
unequal_lengths		35	1	wrong_length	local length error
END
row libmlx5_refuses_a_copy_over_the_limit longest=4K 'case write' 'ibv_wr_complete: EINVAL'
row an_overrun_cq_is_reported '' 'case overrun-cq' 'CQ error on the CQ' \
	'local work queue catastrophic error on the QP' destroyed
row unread_events_do_not_block_destruction '' 'case overrun-cq unread' destroyed
row an_overrun_doorbell_is_reported '' 'case overrun-doorbell' \
	'local work queue catastrophic error on the QP'
row an_overwritten_request_fails latency=500ms 'case overrun-queue' 'posting: ENOMEM' \
	"local QP operation error, reason $overrun"

# Faults

for command in QUERY_HCA_CAP CREATE_MKEY ALLOW_OTHER_VHCA_ACCESS CREATE_GENERAL_OBJECT; do
	row "fault_fails_${command,,}" "fail=$command,status=9,syndrome=0xabcdef01" 'case write' \
		"$command: status 0x9, syndrome 0xabcdef01"
done
while read -r command step; do
	row "fault_fails_${command,,}" "fail=$command,status=8" 'case write' "$step: ENOMEM"
done <<'END'
CREATE_UCTX	mlx5dv_open_device
ALLOC_PD	ibv_alloc_pd
CREATE_UMEM	mlx5dv_devx_umem_reg
REG_MR		ibv_reg_mr
CREATE_CQ	ibv_create_cq
CREATE_QP	mlx5dv_create_qp
RST2INIT_QP	to INIT
INIT2INIT_QP	to INIT
INIT2RTR_QP	to RTR
RTR2RTS_QP	to RTS
END
row fault_fails_destroy_mkey fail=DESTROY_MKEY 'case wrong withdrawn' \
	'mlx5dv_devx_obj_destroy: EINVAL'
row fault_spares_all_but_the_nth_command fail=CREATE_MKEY,nth=2 'case write' "$all"

aim=min=1K,nth=2
row fault_error "fault=error,$aim" 'case writes' "$whole" "local protection error, reason $injected"
row fault_stall "fault=stall,$aim" 'case writes' "$whole" 'no completion'
row fault_drop "fault=drop,$aim" 'case writes' "$whole" '0 of 4096 bytes arrived' "$whole" "$whole"
flipped='4095 of 4096 bytes arrived'
row fault_flip "fault=flip,$aim" 'case writes' "$whole" "$flipped" "$whole" "$whole"
row fault_on_every_copy fault=flip,min=1K 'case writes' "$flipped" "$flipped" "$flipped" "$flipped"
row fault_flip_on_a_read fault=flip 'case read' '65535 of 65536 bytes arrived'
row fault_on_the_other_function host.fault=drop 'case write' "$all"
row a_stalled_qp_flushes_and_works_again fault=stall,nth=1 'case recover' 'no completion' \
	"$flushed" "$all"

# Time

test_rate_and_latency_are_as_configured() {
	expect_model_times 200000
}

test_service_takes_twice_as_long_beyond_the_reach() {
	expect_time ops=400,reach=16K 16384 '4096 400 128 sleep' ops_per_s 400 3
	expect_time ops=400,reach=16K 20480 '4096 400 128 sleep' ops_per_s 200 3
}

test_an_idle_card_takes_little_cpu() {
	expect_ok on_card '' card-client case idle
	((${stdout##*$'\n'} < 5)) || fail "it took this percentage of a CPU"
}

ktap_main
