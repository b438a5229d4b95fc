# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Completion for dpuscope and dpuscope-agent. Commands, options and their choices
# all come from the program's own --help.

# _dpuscope_offer WORD...: add those that begin with the word under the cursor.
_dpuscope_offer() {
	local word

	for word; do
		[[ $word != "$cur"* ]] || COMPREPLY+=("$word")
	done
}

# _dpuscope_names DIRECTORY...: offer the entries of these directories of sysfs.
_dpuscope_names() {
	local directory path

	for directory; do
		for path in "${DPUSCOPE_SYSFS:-/sys}/$directory"/*; do
			[[ -d $path ]] || continue
			_dpuscope_offer "${path##*/}"
			# A PCI address may leave out its domain.
			[[ -z $cur || 0000: == "$cur"* || ${path##*/} != 0000:* ]] ||
				_dpuscope_offer "${path##*/0000:}"
		done
	done
}

# _dpuscope_value NAME [TEXT]: offer values for what the help calls NAME, and describes as TEXT.
_dpuscope_value() {
	local choice='[a-z][a-z0-9-]*' text

	case $1 in
	DEV)
		_dpuscope_names bus/pci/devices class/{net,infiniband,dpuscope}
		__ltrim_colon_completions "$cur"
		;;
	NETDEV) _dpuscope_names class/net ;;
	FILE | OUT | OLD | NEW | DESCRIPTOR) _filedir ;;
	DIR) _filedir -d ;;
	PID) _pids ;;
	*)
		text=$(sed -nE "s/ \([^)]*\)//g; s/.*: //; s/^(($choice, )*$choice) or ($choice)(,.*)?$/\1 \3/p" \
			<<<"${2-}")
		# shellcheck disable=SC2086
		_dpuscope_offer ${text//,/}
		;;
	esac
}

# Print "SHORT:LONG:VALUE:TEXT" for each option in the help on stdin.
_dpuscope_options() {
	sed -nE 's/^ +((-[[:alpha:]]), )?(--[a-z0-9-]+)( ([A-Z][^ ]*))? *(.*)/\2:\3:\5:\6/p'
}

# Print the help of a command. The agent has one for all, with a paragraph for each.
_dpuscope_help() {
	if [[ $program == *-agent ]]; then
		awk -v RS= -v others="^(${commands// /|})$" -v command="$1" \
			'$1 == command || $1 !~ others' <<<"$help"
	else
		"$program" "$1" --help 2>/dev/null
	fi
}

# _dpuscope_operand USAGE NUMBER: offer what may be that operand, counting from 0.
_dpuscope_operand() {
	local operands name

	# What is left when the options and their values are gone.
	read -ra operands < <(sed -E 's/\[(-|OPTION)[^]]*\]\.*//g; s/ --?[a-z-]+ [A-Z]+//g; s/[][]//g' \
		<<<" $1")
	name=${operands[$2]-}
	[[ ${operands[0]-} != *... ]] || name=${operands[0]%...}
	if [[ $name == [a-z]* ]]; then
		# shellcheck disable=SC2086
		_dpuscope_offer ${name//|/ }
	else
		_dpuscope_value "${name%|-}"
	fi
}

# Complete the command after "--". Bash splits at colons too, so its index is not ours.
_dpuscope_command() {
	local i

	for ((i = 2; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} != -- ]] || break
	done
	_command_offset $((i + 1))
}

_dpuscope_arguments() {
	local usage short long value text i number=0 options=()
	local -A values=() texts=()

	help=$(_dpuscope_help "${words[1]}")
	usage=$(sed -nE "s/^([Uu]sage:)? +dpuscope(-agent)? ${words[1]} //p" <<<"$help" | head -n 1)
	while IFS=: read -r short long value text; do
		options+=("$long")
		for i in $short $long; do
			values[$i]=$value texts[$i]=$text
		done
	done < <(_dpuscope_options <<<"$help")

	for ((i = 2; i < cword; i++)); do
		if [[ ${words[i]} == -- && $usage == *"-- CMD"* ]]; then
			_dpuscope_command
			return
		elif [[ ${words[i]} != -?* ]]; then
			number=$((number + 1))
		elif [[ ${values[${words[i]}]-} ]]; then
			i=$((i + 1))
		fi
	done

	if [[ $prev == -* && ${values[$prev]-} ]]; then
		_dpuscope_value "${values[$prev]}" "${texts[$prev]}"
	elif [[ $split == true ]]; then
		return
	elif [[ $cur == -* ]]; then
		_dpuscope_offer "${options[@]}"
	else
		_dpuscope_operand "$usage" $number
	fi
}

_dpuscope() {
	local cur prev words cword split program=${1/#\~\//$HOME/} help commands

	_init_completion -s -n : || return
	help=$("$program" --help 2>/dev/null) || return
	commands=$(sed -nE 's/^(  |.* dpuscope-agent )([a-z]+) .*/\2/p' <<<"$help" | paste -sd ' ')
	# shellcheck disable=SC2086
	if ((cword == 1)) && [[ $cur == -* ]]; then
		_dpuscope_offer --help --version
	elif ((cword == 1)) && [[ $program != *-agent ]]; then
		_dpuscope_offer $commands help
	elif ((cword == 1)) || [[ $cword == 2 && $prev == help ]]; then
		_dpuscope_offer $commands
	elif [[ " $commands " == *" ${words[1]} "* ]]; then
		_dpuscope_arguments
	fi
}

complete -F _dpuscope dpuscope dpuscope-agent
