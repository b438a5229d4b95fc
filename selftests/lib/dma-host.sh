# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The real agent on the simulated card, against helpers/hostile-host-dma.c. No guest boots.
# shellcheck source=selftests/lib/card.sh
. "$(dirname "${BASH_SOURCE[0]}")/card.sh"

# play OPTS TRANSPORT FAULT [NAME=VALUE]... [-- AGENT-OPTION...]
# Sets $said to the host's lines joined by "; ", $stdout to those that are JSON, and $stderr
# to the agent's. The variable $dpu_opts has more options of the card, for the agent alone.
play() {
	local options=$1 transport=$2 words=() descriptor=(descriptor.bin)

	shift
	while (($#)) && [[ $1 != -- ]]; do
		words+=("$1")
		shift
	done
	[[ $transport == mailbox ]] || descriptor=(--announce -)
	expect_ok on_card "$options" hostile-host-dma "${words[@]}" -- \
		env "CARD_OPTS=${dpu_opts-}" dpuscope-agent serve "${@:2}" "${descriptor[@]}"
	said=$(grep -v '^{' <<<"$stdout" | sed -z 's/\n$//; s/\n/; /g')
	stdout=$(sed -n '/^{/p' <<<"$stdout")
}

# succeeds OPTS TRANSPORT FAULT ...: the job moves its data intact, and so does the next.
succeeds() {
	play "$@"
	expect_eq "$said" 'succeeded; serves; status 0'
	expect_json .intact
	expect_eq "$stderr" '' stderr
}

# survives REGEX OPTS TRANSPORT FAULT ...: the job fails with that cause, and the next works.
survives() {
	play "${@:2}"
	expect_match "$said" "^failed: [^;]*($1).*; serves; status 0$"
}

# leaves REGEX OPTS TRANSPORT FAULT ...: the agent gives that cause on stderr, and exits.
leaves() {
	play "${@:2}"
	expect_eq "$said" 'status 1'
	expect_match "$stderr" "$1"
}
