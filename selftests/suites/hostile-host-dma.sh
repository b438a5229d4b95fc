#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The agent against a host of the engine dma that does one thing wrong.
# shellcheck source=selftests/lib/dma-host.sh
. "$(dirname "$0")/../lib/dma-host.sh"

# fails_every_job REGEX FAULT: the descriptor stays wrong, so the next job fails as well.
fails_every_job() {
	play '' stream "$2"
	expect_match "$said" "^failed: [^;]*($1).*; failed: .*; status 0$"
}

test_wrong_descriptors() {
	fails_every_job 'CREATE_GENERAL_OBJECT.*syndrome' access-key
	fails_every_job 'a copy failed with status' address-past-the-key
	leaves 'has no valid buffer' '' stream address-wraps
	leaves 'CREATE_GENERAL_OBJECT.*syndrome' '' mailbox mailbox-key
}

test_damaged_and_stale_descriptors() {
	succeeds '' mailbox none
	head -c 100 descriptor.bin >short
	expect_error 1 'short is cut short, at 100 of 144' dpuscope-agent serve short
	{ head -c 30 descriptor.bin; echo damage; tail -c +38 descriptor.bin; } >damaged
	expect_error 1 'checksum is wrong' dpuscope-agent serve damaged
	expect_error 1 'stale' on_card '' dpuscope-agent serve descriptor.bin
}

test_keys_that_are_withdrawn() {
	fails_every_job 'a copy failed with status' buffer-withdrawn
	leaves 'lost the host: its mailbox is out of reach' '' mailbox mailbox-withdrawn
}

test_wrong_answers() {
	leaves 'takes no senders' '' mailbox answer-refusal
	leaves 'not listening there' '' stream answer-short
}

test_wrong_frames() {
	local fault

	for fault in frame-empty frame-too-long text-in-stream; do
		leaves 'not 8-bit clean: bytes came that are no message' '' stream $fault
	done
	leaves 'a message has the wrong checksum' '' stream frame-checksum
	leaves 'lost the host: .*stream ended' '' stream stream-ends
}

test_wrong_mailbox_contents() {
	succeeds '' mailbox mailbox-noise
	succeeds '' mailbox letter-too-long
	succeeds '' mailbox letter-checksum
	leaves 'lost the host: it closed the connection' '' mailbox letter-for-another
}

test_false_lengths() {
	leaves '4 bytes with a false length' '' stream half-a-header
	leaves 'false length' '' mailbox length-too-high
}

test_jobs_outside_the_key() {
	survives 'takes 4097 bytes, and its buffer has 4096' '' stream size-past-the-buffer
	survives 'takes 4097 bytes, and its buffer has 4096' '' stream offset-past-the-buffer
	survives 'takes 1073741824 bytes' '' mailbox window-past-the-buffer
}

test_jobs_that_the_engine_cannot_do() {
	survives 'has no send' '' stream op-send
	survives 'only the DPU initiates' '' stream host-initiates
	survives 'operation length 2097153' '' stream copy-too-long
	survives 'depth 4294967295' '' stream depth
}

test_requests_out_of_turn() {
	survives 'type 14 out of turn' '' stream greet
	survives 'type 6, which this engine lacks' '' stream keys
	survives 'type 9 out of turn' ops=1000 stream end-in-mid-run count=1000000
	survives 'type 9 out of turn' ops=1000 mailbox end-in-mid-run count=1000000 completion=1
}

ktap_main
