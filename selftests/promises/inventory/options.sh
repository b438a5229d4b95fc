#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Print the commands of dpuscope and the agent, their options, and the words that those take.
. "$(dirname "$0")/../../lib/ktap.sh"
set -e

# options CMD...: those that its help lists. Its parser must take each in that form.
options() {
	local pattern='^ +((-[[:alpha:]]), )?(--[a-z-]+)( ([^ ]+))?' help line short long value kind
	local example

	echo "$* = command"
	help=$("$@" --help)
	while IFS= read -r line; do
		[[ $line =~ $pattern ]] || continue
		short=${BASH_REMATCH[2]} long=${BASH_REMATCH[3]} value=${BASH_REMATCH[5]}
		case $value in
		'') kind='no value' ;;
		\[*) kind='optional value' ;;
		*) kind=value ;;
		esac
		# The agent parses an address or a time before it sees --help.
		[[ $value == TIME ]] && example=1s || example=192.0.2.1
		"$@" "$long${value:+=$example}" --help --help >/dev/null || fail "$* refuses $long"
		echo "$* $long = $kind"
		[[ $short ]] || continue
		"$@" "$short${value:+x}" --help --help >/dev/null || fail "$* refuses $short"
		echo "$* $short = $long"
	done <<<"$help"
}

# words CMD...: those that may come next, which it lists when it refuses another.
words() {
	local word

	run "$@" unheard-of
	[[ $stderr =~ \'unheard-of\'\ is\ not\ ([a-z, -]+) ]] || fail "$* lists no words"
	for word in ${BASH_REMATCH[1]//,/}; do
		[[ $word == or ]] || echo "$* $word = word"
	done
}

cd "$suite_dir"
for command in $(dpuscope help | sed -n 's/^  \([a-z][a-z-]*\)  .*/\1/p'); do
	options dpuscope "$command"
done
for option in help --help -h --version -V; do
	dpuscope $option >/dev/null
	echo "dpuscope $option = no value"
done
for option in engine direction initiator op completion pattern arrival; do
	words dpuscope bench --$option
done
words dpuscope compare --metric
words dpuscope softroce
words dpuscope softroce --type

options dpuscope-agent
for command in $(dpuscope-agent --help | sed -n 's/^\(Usage:\)\? *dpuscope-agent \([a-z]\+\) .*/\2/p'); do
	dpuscope-agent "$command" --help >/dev/null
	echo "dpuscope-agent $command = command"
done
