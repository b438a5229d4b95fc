#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 600
# The module against helpers/hostile-agent.c on the DPU. One real agent stays
# connected throughout, and must get a correct job after each kind of fault. The
# helper searches all that the host sends for stray bytes. SOAK=1 adds the faults
# that are slow, or are variants of others.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/rdma.sh"

buffer_bytes=65536
job_bytes=4096
shape="size=$job_bytes completion=irq"
# More operations than any link does while the case lasts.
no_end=count=1000000000000

start_hostile() {
	mkfifo "$suite_dir/to-hostile" "$suite_dir/from-hostile"
	remote hostile-agent "$dpu_dir/descriptor.bin" <"$suite_dir/to-hostile" \
		&>"$suite_dir/from-hostile" &
	exec {to_hostile}>"$suite_dir/to-hostile" {from_hostile}<"$suite_dir/from-hostile"
}

# Adds the helper's lines to $said, until it is ready for a job or has ended.
listen() {
	local line

	while IFS= read -r -t 90 -u "$from_hostile" line; do
		echo "helper: $line"
		[[ $line != ready ]] || return 0
		said+="$line; "
		[[ $line != "@status "* ]] || { : >"$suite_dir/playing"; return 0; }
	done
	fail "the helper is stuck"
}

go_on() {
	echo >&"$to_hostile"
}

# A case that failed must not leave its lines to the next.
settle() {
	[[ ! -s $suite_dir/playing ]] || go_on
	while [[ -s $suite_dir/playing ]]; do
		listen
	done
}

play() {
	settle
	said=
	echo "fault: $1"
	put "$suite_dir/playing" "$1"
	echo "$1" >&"$to_hostile"
	listen
}

expect_said() {
	[[ ! -s $suite_dir/playing ]] || listen
	expect_match "$said" "$1"
	expect_match "$said" '@status 0; $'
	expect_no_match "$said" ALLOWED
}

job() {
	transfer "$@" "$shape"
}

# The buffer's start is the real agent's input, and its rest must never change.
expect_real_agent_serves() {
	job to-host
	cmp -n $buffer_bytes "$suite_dir/expected.bin" "$device_dir/buffer/data"
}

# turned_away FAULT REGEX: before any job.
turned_away() {
	play "$1"
	expect_said "$2"
}

# job_fails FAULT JOB ERROR [REGEX]
job_fails() {
	play "$1"
	if put "$device_dir/transfer" "$2 $shape" 2>/dev/null; then
		fail "the job succeeded"
	fi
	expect_match "$(<"$device_dir/error")" "$3"
	expect_said "${4-(bye|end): |closed}"
}

# job_goes_on FAULT REFUSAL: a bad lane is turned away, and the correct one serves.
job_goes_on() {
	play "$1"
	job to-host
	expect_said "^refusal $2; end: ok"
}

# trespass FAULT DIRECTION
trespass() {
	job_fails "$1" "$2" 'was refused|access violation' '^operation refused'
}

job_succeeds() {
	play none
	job "$@"
	expect_said 'end: ok'
}

test_a_correct_helper_is_served() {
	job_succeeds to-host
	job_succeeds to-dpu initiator=host
	in_soak job_succeeds to-host initiator=host
	in_soak job_succeeds to-host op=send
}

# The helper checks the answer's features, and that only such an agent is sent parameters.
test_parameters_go_by_name_to_an_agent_with_the_feature() {
	play every-feature
	job to-host depth=3
	expect_said '^size_bytes=4096; depth=3; completion=1; end: ok'
}

test_wrong_secrets_and_requests() {
	turned_away secret-first-byte '^refusal 2;'
	turned_away secret-last-byte '^refusal 2;'
	turned_away call-without-secret '^refusal 2;'
	turned_away call-without-data '^refusal 3;'
	in_soak turned_away call-magic '^refusal 3;'
	turned_away call-version '^refusal 1;'
	in_soak turned_away call-role '^refusal 3;'
	turned_away lane-without-job '^refusal 3;'
	job_goes_on lane-secret 2
	job_goes_on lane-job 3
	in_soak job_goes_on lane-queue 3
	in_soak job_goes_on lane-direction 3
	in_soak job_goes_on lane-twice 3
	expect_real_agent_serves
}

# The host says nothing to one that has not greeted it.
test_short_and_oversized_messages() {
	turned_away empty-message '^closed;'
	in_soak turned_away half-a-header '^closed;'
	turned_away short-message '^closed;'
	in_soak turned_away long-message '^closed;'
	job_fails oversized-reply to-host 'broke the protocol: .*too long'
	job_fails short-send 'to-host op=send' 'wrong kind or length'
	in_soak job_fails long-send 'to-host op=send' 'a receive failed|device reports'
	in_soak job_fails short-write to-host 'wrong data at offset 4095'
	job_fails long-write to-host 'guard byte at offset 4096'
	expect_real_agent_serves
}

test_false_lengths_and_figures() {
	turned_away length-too-high '^closed;'
	in_soak turned_away length-too-low '^closed;'
	in_soak turned_away hello-input '^bye: .*input length'
	job_fails failure-with-escapes to-host 'on the DPU: \?\[2J\?\?2J\?x+$'
	in_soak job_fails limit-zero to-host 'a limit of zero'
	in_soak job_fails limit-span to-host 'span that is too small'
	job_fails keys-count 'to-host initiator=host' 'wrong length'
	in_soak job_fails keys-too-many 'to-host initiator=host' 'too many keys'
	in_soak job_fails keys-wrap 'to-host initiator=host' 'addresses wrap'
	in_soak job_fails pulse-too-much to-host 'exceeds the run'
	in_soak job_fails pulse-backwards to-host 'progress that shrinks'
	job_fails pulse-too-fast "to-host $no_end" 'more operations than'
	job_fails done-too-fast "to-host $no_end" 'more operations than'
	in_soak job_fails done-bytes to-host 'not size times count'
	in_soak job_fails done-time to-host 'longer than the host saw'
	in_soak job_fails latency-count to-host 'wrong length'
	in_soak job_fails latency-bucket to-host 'buckets out of order'
	expect_real_agent_serves
}

test_messages_out_of_order() {
	turned_away pulse-before-hello '^closed;'
	in_soak turned_away unknown-type '^closed;'
	in_soak job_fails second-hello to-host 'a second greeting'
	job_fails reply-sequence to-host 'not asked for'
	in_soak job_fails reply-type to-host 'not asked for'
	job_fails reply-twice to-host 'not asked for'
	in_soak job_fails lane-missing to-host 'did not connect'
	job_fails lane-extra-notice to-host 'a notice out of turn'
	in_soak job_fails lane-data-for-notice to-host 'notice from the agent failed|device reports'
	in_soak job_fails lane-write-for-notice to-host 'data in place of a notice'
	expect_real_agent_serves
}

test_reaching_outside_the_job() {
	trespass write-past-the-job to-host
	in_soak trespass write-past-the-buffer to-host
	trespass read-a-destination to-host
	in_soak trespass write-to-a-source to-dpu
	trespass read-past-the-job to-dpu
	trespass read-before-the-buffer to-dpu
	in_soak trespass read-across-the-end to-dpu
	job_fails key-on-control to-dpu 'disconnected|cut off' '^operation refused'
	expect_real_agent_serves
}

test_a_key_dies_with_its_job() {
	play key-of-an-earlier-job
	job to-dpu
	expect_error 1 'was refused|access violation' job to-dpu
	expect_said '^end: ok; operation refused'
	play key-after-the-end
	job to-dpu
	go_on
	expect_said '^operation refused'
	expect_real_agent_serves
}

sender_gets_a_place() {
	run on_dpu 'dpuscope-agent send -f input.bin'
	[[ $stdout != *'too many agents'* ]]
}

# A second real agent comes while they hold every place.
test_silent_callers_give_way() {
	play "silent-crowd$(in_soak echo -stays)"
	# The host refuses it while 16 dropped callers are still to be freed. The wait ends before
	# the others are dropped for their silence.
	wait_for 2 sender_gets_a_place
	expect_eq "$status" 0 "the sender's status"
	expect_real_agent_serves
	go_on
	expect_said 'dropped'
}

# The real agent is the 16th.
test_the_17th_agent_is_refused() {
	play many-agents
	run on_dpu 'dpuscope-agent serve descriptor.bin'
	go_on
	expect_said '^refusal 4; 15 agents;'
	expect_match "$status $stdout" '^1 .*too many agents'
	expect_real_agent_serves
}

# The last one pulses, and the owner's job waits behind its own.
test_stalling() {
	soaking || skip "takes half a minute; set SOAK=1"
	job_fails no-reply to-host 'was silent for 6 s'
	job_fails lane-silent to-host 'first notice did not come'
	play stalling-sender
	expect_real_agent_serves
	expect_said '^bye: .*took more than 15 s'
}

test_the_helper_finds_a_stray_byte() {
	on_dpu 'cp descriptor.bin clean.bin'
	defer on_dpu 'mv clean.bin descriptor.bin'
	on_dpu 'printf x | dd of=descriptor.bin bs=1 seek=9 conv=notrunc status=none'
	play none
	expect_match "$said" 'stray byte 0 in descriptor.reserved; @status 1'
}

# The pages that the old buffer gives back are the first that the new one gets.
test_a_new_buffer_shows_only_zeros() {
	job_succeeds to-dpu
	expect_match "$said" '^4[0-9]{3} bytes set'
	allocate $buffer_bytes
	expect_ok wait_agent
	on_dpu "base64 -d <<<$(base64 -w0 "$device_dir/buffer/descriptor") >descriptor.bin"
	job_succeeds to-dpu
	expect_match "$said" '^0 bytes set'
}

need_lab pair
need_module dpuscope dpuscope-rdma
use_engine rdma
allocate $buffer_bytes || fail "cannot make a buffer"
random_file "$suite_dir/expected.bin" $buffer_bytes
cat "$suite_dir/expected.bin" >"$device_dir/buffer/data"
open_dpu
start_hostile
on_dpu "base64 -d <<<$(head -c $job_bytes "$suite_dir/expected.bin" | base64 -w0) >input.bin"
on_dpu "base64 -d <<<$(base64 -w0 "$device_dir/buffer/info") >buffer.json"
start_agent --input input.bin
expect_real_agent_serves || fail "the real agent does not serve"
ktap_main
