#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The agent's half of the engine dma: what it moves, what it measures, and how it fails.
# shellcheck source=selftests/lib/dma-host.sh
. "$(dirname "$0")/../lib/dma-host.sh"

both=direction=2 to_dpu=direction=1 irq=completion=1 random=pattern=1

# The card holds the end of each queue's last write back, so these fail without the read-back.
test_every_shape_of_job_arrives_intact() {
	local transport

	for transport in stream mailbox; do
		succeeds '' $transport none size_bytes=1 $both
		succeeds '' $transport none size_bytes=1000001 queues=3 offset_bytes=7 $both $irq
		succeeds '' $transport none size_bytes=100 count=5000 queues=5 depth=67 \
			window_bytes=64K $random $both
		expect_json '.bytes == 500000 and .ops == 5000'
	done
	succeeds '' stream none size_bytes=64 count=1000 depth=1 $irq $to_dpu
	succeeds '' stream none size_bytes=64 count=70000 depth=65536
	succeeds '' stream none size_bytes=5000 count=2 queues=64 timed=1 $both -- --relaxed-ordering
}

test_transfers_are_split_at_the_longest_copy() {
	succeeds generation=3 stream none size_bytes=17M $both
	expect_json '.ops == 9'
	succeeds generation=2 stream none size_bytes=17M $both
	expect_json '.ops == 2'
}

test_files_go_in_and_out() {
	random_file input 70001
	succeeds '' stream none size_bytes=70001 $both -- --input input --output output
	expect_eq "$(stat -c %s output)" 70001
	expect_ok on_card '' hostile-host-dma mailbox none size_bytes=70001 -- \
		dpuscope-agent send -f input
	expect_match "$stdout" $'bytes: 70001\ntime: [0-9.]+ usec\nBW: [0-9.]+ KiB/s\n'
	expect_match "$stdout" '"intact": true.*status 0$'
}

# takes FIELD TRUE-NS FRACTION JOB...: other work on the machine can only lengthen a time, so
# a job that was too slow gets up to five tries. One that was too fast fails at once.
takes() {
	for _ in 1 2 3 4 5; do
		succeeds "${@:4}"
		[[ $(jq "$1 / $2 - 1 > $3" <<<"$stdout") == true ]] || break
	done
	expect_json "$1 / $2 - 1 | fabs <= $3"
}

test_the_rate_is_within_3_percent() {
	takes .time_ns 1e9 0.03 latency=2ms,rate=20M stream none size_bytes=1M count=20
	expect_json '.bytes == 20 * 1048576 and .pulses >= 2'
	# Neither the read-backs of the first queues nor the mailbox may take the run's time.
	takes .time_ns 64e7 0.03 ops=500 stream none size_bytes=64 count=320 queues=32 depth=64 \
		$to_dpu $irq
	expect_json '.ops == 320'
	takes .time_ns 15e8 0.03 ops=500 mailbox none size_bytes=64 count=750
	expect_json '.ops == 750 and .pulses >= 1'
}

test_the_median_latency_is_within_10_percent() {
	# This is well below a time slice, so an agent that shares its CPU has few late transfers.
	takes .median_ns 2e5 0.1 latency=200us stream none size_bytes=64 count=401 depth=1 timed=1
	takes .median_ns 4e7 0.1 latency=40ms mailbox none size_bytes=64 count=11 depth=1 timed=1 $irq
	expect_json '.cpu_ns < .time_ns / 4'
}

test_a_failed_command_or_copy_fails_only_its_job() {
	dpu_opts=fail=CREATE_GENERAL_OBJECT,status=3,syndrome=0x1234,nth=1 \
		survives 'CREATE_GENERAL_OBJECT.*status 0x3.*syndrome 0x1234' '' stream none
	dpu_opts=fail=INIT2INIT_QP,nth=2 survives 'queue 2 of 2: .*INIT2INIT_QP' '' stream none queues=2
	dpu_opts=fault=error,min=4K,nth=7 \
		survives 'to-host queue 0: a copy failed with status' '' mailbox none count=100
	dpu_opts=fault=error,nth=2 survives 'read-back after the run: a copy failed' '' stream none
}

test_a_damaged_copy_shows_in_the_digest() {
	local fault

	for fault in drop flip; do
		dpu_opts=fault=$fault,nth=1 play '' stream none $to_dpu
		expect_json '.intact == false'
	done
}

test_a_stall_fails_the_job_within_10_s() {
	local start_s=$SECONDS

	dpu_opts=fault=stall,min=4K,nth=7 \
		survives 'stalled: nothing has completed for 6 s' '' mailbox none count=100 $irq
	((SECONDS - start_s <= 10)) || fail "it took $((SECONDS - start_s)) s"
}

test_a_card_that_cannot_do_it_is_diagnosed() {
	dpu_opts=model=connectx leaves ConnectX '' stream none
	dpu_opts=model=nic-mode leaves 'NIC mode' '' mailbox none
	dpu_opts=firmware=old leaves firmware '' stream none
	dpu_opts=card=2 leaves 'different cards' '' mailbox none
	dpu_opts=memlock=1M play '' stream none size_bytes=2M
	expect_match "$said" 'failed: .*memlock limit is 1024 KiB and the agent needs 2[0-9]{3} KiB'
}

test_probe_prints_keys_and_values() {
	expect_ok on_card generation=2 dpuscope-agent probe 03:00.0
	expect_eq "$(grep -cv '^[a-z_]*=' <<<"$stdout")" 0 'the number of other lines'
	expect_match "$stdout" $'\nbdf=0000:03:00.0\nmodel=BlueField-2\n.*\nmax_copy_bytes=16777216\n'
	expect_match "$stdout" $'\nusable=1$'
	expect_ok on_card memlock=1M dpuscope-agent probe
	expect_match "$stdout" $'\nmemlock_bytes=1048576\nmemlock_binds=1\n'
	expect_error 1 '^$' on_card model=nic-mode dpuscope-agent probe
	expect_match "$stdout" $'\ncan_alias=0\n.*\nusable=0\nproblem=.*NIC mode'
	expect_error 1 '^$' on_card fail=INIT2INIT_QP dpuscope-agent probe
	expect_match "$stdout" $'\nproblem=.*INIT2INIT_QP'
	expect_error 1 '^$' on_card '' dpuscope-agent probe $'no\nusable=1'
	expect_no_match "$stdout" $'\nusable=1'
	expect_error 2 'one device at most' dpuscope-agent probe a b
}

ktap_main
