#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 600
# The kernel's part of the engine dma, against helpers/hostile-channel.c. It needs no
# card and no DPU: any function that has a driver will do. After each fault, the helper
# runs a correct job on the same buffer. SOAK=1 adds the slow cases.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/engine.sh"

next_job_works='end: ok; next: ok; $'

bind_dma() {
	use_engine dma
	find_class
	node=/dev/${class##*/}
}

# play CASE [COMMAND]: sets $said to the helper's lines.
play() {
	run timeout 60 hostile-channel "$node" "$@"
	said="${stdout//$'\n'/; }; "
}

# survives CASE REGEX
survives() {
	play "$1"
	expect_eq "$status" 0 "the status"
	expect_match "$said" "$2"
	expect_match "$said" "$next_job_works"
}

# breaks_protocol FAULT REGEX
breaks_protocol() {
	survives "$1" "^bye: [^;]*$2.*; job: the agent at the DPU broke the protocol: [^;]*$2"
}

need_no_bouncing() {
	[[ $(</proc/cmdline) != *swiotlb=*force* ]] || skip "needs DMA that is not bounced"
}

set_up() {
	need_no_bouncing
	bind_dma
}

test_jobs_are_checked_and_counted() {
	set_up
	survives to-dpu '^end: ok; job: ok'
	expect_eq "$(total bytes_to_dpu) $(total bytes_to_host)" '4096 4096' "the bytes moved"
	expect_eq "$(<"$class/path") $(<"$class/emulated")" 'bluefield-dma 1' "the path"
	survives short-write 'job: [^;]*wrong data at offset 4095'
	survives long-write 'job: [^;]*guard byte at offset 4096'
	survives file-misuse '^end: ok; job: ok'
}

test_debugfs_says_what_needs_the_command() {
	set_up
	expect_error 1 'takes no address or port' allocate 4K port=1
	allocate 4K
	expect_json '.engine == "dma" and .path == "bluefield-dma"' "$device_dir/buffer/info"
	expect_error 1 'not supported' cat "$device_dir/buffer/descriptor"
	expect_match "$(<"$device_dir/error")" 'dpuscope recv'
	expect_error 1 'dpuscope bench' transfer to-host
}

test_bad_requests_are_refused() {
	set_up
	for fault in empty short oversized magic role as-lane; do
		survives "call-$fault" '^refusal 3;'
	done
	survives call-version '^refusal 1;'
}

# The host sends no BYE to an agent that has not sent HELLO.
test_bad_first_messages() {
	set_up
	for fault in empty-message half-a-header short-message long-message length-too-high \
		unknown-type pulse-before-hello; do
		survives $fault '^closed;'
	done
	survives hello-input '^bye: .*input length'
}

test_bad_replies_fail_the_job() {
	set_up
	breaks_protocol oversized-reply 'too long'
	breaks_protocol second-hello 'a second greeting'
	breaks_protocol reply-sequence 'not asked for'
	breaks_protocol reply-type 'not asked for'
	breaks_protocol limit-zero 'a limit of zero'
	breaks_protocol pulse-too-much 'exceeds the run'
	breaks_protocol pulse-backwards 'progress that shrinks'
	breaks_protocol done-bytes 'not size times count'
	breaks_protocol done-time 'longer than the host saw'
	breaks_protocol latency-count 'wrong length'
	breaks_protocol latency-bucket 'buckets out of order'
	survives reply-twice 'job: [^;]*not asked for'
	survives failure-with-escapes 'job: on the DPU: \?\[2J\?\?2J\?x+;'
}

test_a_run_without_progress_fails_in_time() {
	set_up
	SECONDS=0
	survives no-progress 'job: [^;]*the DPU completed nothing for 8 s; the run stopped at 1 of'
	((SECONDS >= 8 && SECONDS <= 12)) || fail "it took $SECONDS s"
}

test_silence_fails_and_slow_progress_does_not() {
	soaking || skip "takes 20 s; set SOAK=1"
	set_up
	survives no-reply 'job: [^;]*was silent for 6 s'
	survives slow-progress '^end: ok; job: ok'
}

test_senders_take_turns() {
	set_up
	survives senders '^(end: ok; ){3}3 transfers, 4096 bytes; refusal 5;'
}

test_agents_and_channels_are_bounded() {
	set_up
	survives crowd '^refusal 4; 16 agents, 32 channels: EMFILE; 16 byes;'
}

test_closing_at_each_step() {
	set_up
	survives close-at-call '^closed;'
	survives close-at-hello '^closed;'
	for step in job connect go end; do
		survives close-at-$step 'job: the agent at the DPU disconnected'
	done
}

test_kill_at_each_step() {
	set_up
	for step in call hello job go end; do
		# shellcheck disable=SC2016
		play command-at-$step 'kill -KILL $PPID'
		expect_eq "$status" 137 "the status"
		expect_eq "$(<"$device_dir/buffer/size")" 0 "the size of the buffer that is left"
	done
	survives to-dpu 'job: ok'
}

# loses_buffer STEP COMMAND REASON: the channel and the mapping outlive what COMMAND removes.
loses_buffer() {
	bind_dma
	play "command-at-$1" "$2"
	expect_eq "$status" 0 "the status"
	expect_match "$said" "^command: 0; .*next: [^;]*$3"
	expect_no_match "$said" 'job: ok'
	unbind_if_bound "$dev"
}

test_unbind_at_each_step() {
	need_no_bouncing
	for step in call hello job go; do
		loses_buffer $step "echo $dev >$debugfs/unbind" 'was unbound'
	done
}

test_rmmod_at_each_step() {
	need_no_bouncing
	for step in call hello go; do
		loses_buffer $step 'rmmod dpuscope-dma' 'being unloaded'
		modprobe dpuscope-dma
	done
}

# The buffer's mapping must be gone before the function's own driver is.
test_losing_the_driver_frees_the_buffer() {
	need_no_bouncing
	defer put $pci/drivers/nvme/bind "$dev"
	loses_buffer go "echo $dev >$pci/drivers/nvme/unbind" 'unbound from its driver'
	expect_error 1 'has no driver' write $debugfs/bind "$dev dma"
}

test_a_bounced_buffer_is_refused() {
	[[ $(</proc/cmdline) == *swiotlb=*force* ]] || skip "needs swiotlb=force"
	bind_dma
	expect_error 1 'bounced through swiotlb' allocate 4K
}

need_lab nvme
need_module dpuscope dpuscope-dma
need_linux_nvme
to_linux
# With bounce buffers the engine has no buffer, so only its refusal can be tested.
[[ $(</proc/cmdline) != *swiotlb=*force* ]] || CASES=${CASES:-bounced}
ktap_main
