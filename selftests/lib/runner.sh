# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034
# For the suites of selftests/softroce/run-all.sh. Source it after ktap.sh.

run_all=$checkout/selftests/softroce/run-all.sh
examples=$checkout/selftests/softroce/examples

# script FILE LINE...
script() {
	mkdir -p "$(dirname "$1")"
	printf '%s\n' '#!/bin/bash' "${@:2}" >"$1"
	chmod +x "$1"
}

# leaking PROGRAM[:PROGRAM]... CMD...: each of those programs loses 4321 bytes.
leaking() {
	LEAK_IN=:$1: LD_PRELOAD=$(dirname "$(command -v tcp-pair)")/mock/leak.so "${@:2}"
}

# In the lab, valgrind spends seconds of each start on the line numbers of libc and libm.
hide_libc_debug_files() {
	local id file

	for id in $(readelf -n /lib/"$HOSTTYPE"-linux-gnu/lib[cm].so.6 | sed -n 's/.*Build ID: //p'); do
		file=/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug
		[[ -f $file ]] || continue
		mount --bind /dev/null "$file" && defer umount "$file"
	done
}

# expect_lines LINE...: $stdout has them, whole and in this order.
expect_lines() {
	local rest=$'\n'$stdout$'\n' line

	for line; do
		[[ $rest == *$'\n'"$line"$'\n'* ]] || fail "no line '$line', or not in its turn"
		rest=$'\n'${rest#*$'\n'"$line"$'\n'}
	done
}

# expect_failure LINE...: of the last run.
expect_failure() {
	expect_eq "$status" 1 "the runner's status"
	expect_no_match "$stdout" 'All examples succeeded'
	expect_lines "$@"
}

# expect_planted_leak LOG PROGRAM: it has that leak, and no other error.
expect_planted_leak() {
	expect_match "$(<"$1")" "Command: [^"$'\n'"]*/$2 .* 4,321 bytes in 1 blocks .* plant_leak "
	expect_eq "$(grep -c '== memcheck-error$' "$1")" 1 "the number of errors in $(<"$1")"
}

# expect_pair_passed DIRECTORY: in the last run. Only iWARP's lack of write-imm is a skip.
expect_pair_passed() {
	if [[ $1 == *write-with-imm* && -d /sys/class/infiniband/siw0 ]]; then
		expect_eq "$status" 4 "the runner's status"
		expect_match "$stdout" '# server: [^#]*iWARP, which has no write-imm.* # SKIP iWARP'
		note "the module refused write-imm by name, and the runner skipped the pair"
	else
		expect_eq "$status" 0 "the runner's status"
		expect_lines 'All examples succeeded'
	fi
}

# passes_under_valgrind DIRECTORY. The checkout is read-only, so logs are kept here.
passes_under_valgrind() {
	local side

	run "$run_all" "$1" --valgrind
	cat ./*.log 2>/dev/null || :
	expect_pair_passed "$1"
	for side in server client; do
		expect_match "$stdout" "valgrind: 0 error.s. in [1-9] process.es. of the $side"
	done
}
