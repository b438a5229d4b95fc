# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# The file client.args: a client's further arguments, one invocation a line.

# Windows editors save with CR LF, with a byte order mark, or as UTF-16.
arguments_text() {
	local LC_ALL=C mark

	IFS= read -r -n 2 mark <"$1"
	if [[ $mark == $'\xff\xfe' || $mark == $'\xfe\xff' ]]; then
		iconv -f UTF-16 -t UTF-8 <"$1"
	else
		cat <"$1"
	fi | LC_ALL=C sed '1s/^\xef\xbb\xbf//; s/[[:space:]]*$//; s/^[[:space:]]*//'
}

# arguments_split LINE: sets $arguments. xargs knows quotes, and expands nothing.
arguments_split() {
	arguments=()
	[[ $1 != - ]] || return 0
	mapfile -d '' -t arguments < <(xargs printf '%s\0' <<<"$1" 2>/dev/null; printf '%s\0' $?)
	[[ ${arguments[-1]} == 0 ]] && unset 'arguments[-1]'
}

# arguments_read FILE: sets $invocations, each a line for arguments_split.
arguments_read() {
	local text line number=0 arguments

	invocations=()
	if [[ -e $1 || -L $1 ]]; then
		if [[ ! -f $1 || ! -r $1 ]] || ! text=$(arguments_text "$1"); then
			pair_fail "cannot read ${1##*/} as text"
			return
		fi
		while IFS= read -r line; do
			number=$((number + 1))
			[[ $line && $line != \#* ]] || continue
			arguments_split "$line" ||
				pair_fail "${1##*/}, line $number: a quote is not closed" || return
			invocations+=("$line")
		done <<<"$text"
	fi
	((${#invocations[@]})) || invocations=(-)
}
