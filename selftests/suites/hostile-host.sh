#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 600
# The agent against helpers/hostile-host.c, which plays all faults in one go; the
# cases then judge what it saw. An agent either fails the job and serves the next,
# or leaves with status 1 and is started again. SOAK=1 adds the faults that are
# slow, or are variants of others.
. "$(dirname "$0")/../lib/ktap.sh"

address=192.0.2.1
faults=()
nr_leavers=0
refused='operation refused; failed: '
# By fault: what the helper said and should have, and which agent left with which words.
declare -A said wanted leaver last_words

judge() {
	local fault

	for fault; do
		echo "fault: $fault"
		expect_match "${said[$fault]-}" "${wanted[$fault]}"
		expect_no_match "${said[$fault]}" ALLOWED
		[[ -z ${leaver[$fault]-} ]] ||
			expect_match "${agents[${leaver[$fault]}]-}" "^1 .*(${last_words[$fault]})"
	done
}

# survives FAULT REGEX
survives() {
	faults+=("$1")
	wanted[$1]="^($2).*serves; $"
}

# leaves FAULT ERROR [REGEX]
leaves() {
	faults+=("$1")
	wanted[$1]="^${3-}left; $" last_words[$1]=$2 leaver[$1]=$((nr_leavers++))
}

# Makes a case of the faults that the function NAME gives.
add_case() {
	local first=${#faults[@]}

	"$1"
	ktap_add "$1" judge "${faults[@]:first}"
}

# These need an agent that is not connected yet, so they come first.
wrong_answers() {
	leaves answer-without-data 'not listening there'
	in_soak leaves answer-version 'protocol version 99'
	in_soak leaves no-answer 'no answer in 22 s|did not accept'
	survives lane-answer 'failed: .*for reason 65535'
}

correct_jobs() {
	in_soak survives none succeeded
	survives none-read succeeded
	in_soak survives none-send succeeded
	survives none-by-dpu succeeded
}

short_and_oversized_messages() {
	in_soak leaves empty-message '0 bytes with a false length'
	in_soak leaves half-a-header '4 bytes with a false length'
	leaves short-message 'in 55 bytes, where it takes 56'
	in_soak leaves long-message 'in 4095 bytes, where it takes 4056'
	in_soak survives empty-parameters 'failed: this agent lacks the parameter ;'
	leaves oversized-message 'message that is too long'
	survives short-send 'failed: .*wrong length or kind'
	in_soak survives long-send 'failed: .*a receive failed'
}

false_lengths_and_figures() {
	leaves length-too-high 'false length'
	in_soak leaves length-too-low 'false length'
	in_soak leaves keys-count 'where it takes 4294967336'
	in_soak leaves bye-with-escapes 'let go: \?\[2J\?\?2J\?x+$'
	in_soak survives size-zero 'failed: the host gave size 0'
	survives size-past-the-buffer 'failed: .*takes 65537 bytes, and its buffer has 65536'
	in_soak survives offset-wraps 'failed: the host gave offset'
	survives unknown-parameter 'failed: this agent lacks the parameter colour;'
	survives depth 'failed: the host gave depth 65537'
	survives queues 'failed: the host gave queues 65'
	in_soak survives direction 'failed: the host gave direction 255'
	in_soak survives operation-length 'failed: the host gave operation length 0'
	in_soak survives ring 'failed: the host gave ring 0'
	in_soak survives keys-misplaced 'failed: the host sent .* no use for'
	in_soak survives keys-direction 'failed: .*which the job lacks'
	in_soak survives count-wraps 'failed: .*a run of 18446744073709551615'
	in_soak survives latency-bucket 'failed: .*latency bucket'
}

messages_out_of_order() {
	in_soak leaves unknown-type 'unknown type 99'
	in_soak leaves two-requests 'before the last was answered'
	survives go-without-job 'failed: .*out of turn'
	in_soak survives go-without-arm 'failed: .*out of turn'
	in_soak survives job-twice 'failed: .*out of turn'
	survives arm-without-keys 'failed: .*before it had sent its to-host keys'
	survives lane-early-notice 'failed: .*a notice out of turn'
	in_soak survives lane-data-for-notice 'failed: .*the connection broke'
}

reaching_outside_the_data() {
	survives write-past-the-end "$refused"
	in_soak survives write-before-the-start "$refused"
	in_soak survives write-to-a-source "$refused"
	survives read-past-the-end "$refused"
	in_soak survives read-a-destination "$refused"
	survives digest-past-the-end 'failed: .*outside the data'
	in_soak survives digest-wraps 'failed: .*outside the data'
	in_soak survives keys-not-needed 'failed: the host asked for .* no use for'
	leaves key-on-control 'lost the host' 'operation refused; '
}

a_key_dies_with_its_job() {
	survives key-after-the-end 'operation refused'
	survives key-of-an-earlier-job "$refused"
}

# Prints a line for each agent: its status and its last message.
run_agents() {
	# shellcheck disable=SC2016
	remote bash -c '
		descriptor=$(mktemp) && cat >"$descriptor" || exit
		for ((i = 0; i <= $0; i++)); do
			text=$(dpuscope-agent serve "$descriptor" 2>&1)
			echo "$? ${text##*$1}"
		done
		rm "$descriptor"' $nr_leavers $'\n' <"$suite_dir/descriptor.bin"
}

play_all() {
	local host

	hostile-host $address "$suite_dir/descriptor.bin" "${faults[@]}" &>"$suite_dir/host.log" &
	host=$!
	wait_for 60 grep -qs listening "$suite_dir/host.log"
	run_agents >"$suite_dir/agents.log" &
	wait $host && wait $!
	host_status=$?
}

read_logs() {
	local line fault=-

	mapfile -t agents <"$suite_dir/agents.log"
	while IFS= read -r line; do
		[[ $line == @* ]] && fault=${line#@} || said[$fault]+="$line; "
	done <"$suite_dir/host.log"
}

test_the_agent_sent_no_stray_byte_and_left_in_peace() {
	cat "$suite_dir"/{host,agents}.log
	expect_eq "$host_status" 0 "the helper's status"
	expect_match "$(tail -n 1 "$suite_dir/agents.log")" '^0 '
}

need_lab pair
for name in wrong_answers correct_jobs short_and_oversized_messages false_lengths_and_figures \
	messages_out_of_order reaching_outside_the_data a_key_dies_with_its_job; do
	add_case $name
done
play_all
read_logs
ktap_main
