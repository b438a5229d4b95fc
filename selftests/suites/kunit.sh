#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Load each *-kunit.ko, and report each of its KUnit cases as one of ours.
. "$(dirname "$0")/../lib/ktap.sh"

results_dir=/sys/kernel/debug/kunit

# replay RESULT LOG
replay() {
	[[ $1 != *"# SKIP"* ]] || skip "KUnit:${1#*# SKIP}"
	[[ $1 == ok* ]] || fail "$2"
}

# The file nests cases one level below their suite, and parameters below those.
add_suite() {
	local suite=${1##*/} line log='' planned=-1 seen=0 verdict=''

	while IFS= read -r line; do
		log+=$'\n'$line
		if [[ $line =~ ^\ {4}1\.\.([0-9]+) ]]; then
			planned=${BASH_REMATCH[1]}
		elif [[ $line =~ ^\ {4}((not )?ok\ [0-9]+\ ([^ ]+).*) ]]; then
			ktap_add "$suite.${BASH_REMATCH[3]}" replay "${BASH_REMATCH[1]}" "$log"
			[[ -z ${BASH_REMATCH[2]} ]] || verdict=reported
			log='' seen=$((seen + 1))
		elif [[ $line == "not ok"* ]]; then
			: "${verdict:=unexplained}"
		fi
	done <"$1/results"
	if ((seen != planned)) || [[ $verdict == unexplained ]]; then
		ktap_add "$suite" fail "the suite failed after $seen of $planned cases:$log"
	fi
}

add_module() {
	local before dir found=0

	before=$(printf '<%s>' "$results_dir"/*)
	if ! modprobe "$1"; then
		ktap_add "$1" fail "cannot load $1"
		return
	fi
	for dir in "$results_dir"/*; do
		[[ $before != *"<$dir>"* ]] || continue
		add_suite "$dir"
		found=1
	done
	((found)) || ktap_add "$1" fail "$1 has no KUnit suite"
	modprobe -r "$1" || ktap_add "$1" fail "cannot unload $1"
}

need_root
[[ -d $results_dir ]] || skip "needs a kernel with CONFIG_KUNIT_DEBUGFS"
for path in "/lib/modules/$(uname -r)"/{updates,extra}/*-kunit.ko; do
	[[ ! -e $path ]] || add_module "$(basename "$path" .ko)"
done
((${#ktap_names[@]})) || fail "no *-kunit.ko is installed for this kernel"
ktap_main
