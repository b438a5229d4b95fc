# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Makes the kernel fail the Nth slab allocation, page allocation or user copy that
# has a given piece of code on its stack. Source ktap.sh first.

failslab=/sys/kernel/debug/failslab
injectors=("$failslab" /sys/kernel/debug/fail_{page_alloc,usercopy})

everywhere=(0 0xffffffffffffffff)
# Where x86-64 loads modules.
in_modules=(0xffffffffa0000000 0xffffffffff000000)

# set_injectors FILE VALUE
set_injectors() {
	local injector

	for injector in "${injectors[@]}"; do
		[[ ! -e $injector/$1 ]] || put "$injector/$1" "$2"
	done
}

# filter_stack require|reject START END
filter_stack() {
	set_injectors "$1-start" "$2"
	set_injectors "$1-end" "$3"
}

# Our allocations, and those that the kernel makes for us within a few calls. Deeper
# ones are thousands, end in the same errors, and include some that ACPI does not survive.
require_our_calls() {
	filter_stack require "${in_modules[@]}"
	set_injectors stacktrace-depth 12
}

# require_below FUNCTION
require_below() {
	filter_function require "$1"
	set_injectors stacktrace-depth 32
}

# filter_function require|reject NAME
filter_function() {
	[[ $symbols =~ ([0-9a-f]{16})\ [tT]\ $2[[:space:]][^0-9]*([0-9a-f]{16})\  ]] ||
		fail "the kernel has no function $2"
	filter_stack "$1" "0x${BASH_REMATCH[1]}" "0x${BASH_REMATCH[2]}"
}

# need_injection FUNCTION...: those of the kernel's that filter_function will be
# given. It knows ours too, as they are loaded now.
need_injection() {
	local IFS='|'

	[[ -e $failslab/require-start ]] || skip "needs fault injection with a stack filter"
	symbols=$(grep -Ew -A1 --no-group-separator "$*|dpuscope(_rdma)?" /proc/kallsyms |
		LC_ALL=C sort -k1,1 | cut -f1 | grep -Ew -A1 --no-group-separator "$*")
	set_injectors verbose 0
	set_injectors ignore-gfp-wait N
	set_injectors ignore-gfp-highmem N
	set_injectors min-order 0
}

# Each injector counts its failures down, whatever asked for them.
was_injected() {
	local injector

	for injector in "${injectors[@]}"; do
		(($(<"$injector/times"))) || return 0
	done
	return 1
}

# in_task PID N CMD...: run CMD, while the Nth of that task fails.
in_task() {
	set_injectors times 1
	put "/proc/$1/fail-nth" "$2"
	run "${@:3}"
	put "/proc/$1/fail-nth" 0
}

# in_shell N CMD...: for a builtin.
in_shell() {
	in_task $BASHPID "$@"
}

start_failing() (
	put /proc/self/fail-nth "$1"
	exec "${@:2}"
)

# in_program N PROGRAM...
in_program() {
	set_injectors times 1
	run start_failing "$@"
}

# in_any_task N CMD...: run CMD, while the Nth slab allocation of all tasks together
# fails. This reaches workqueues, whose threads are not known beforehand.
#
# failslab fails when its count is a multiple of "interval", and nothing resets
# the count. So between calls the two are kept equal.
in_any_task() {
	local count

	count=$(<$failslab/interval)
	set_injectors times 1
	put $failslab/interval $((count > 1 ? count + $1 : $1))
	put $failslab/probability 100
	run "${@:2}"
	put $failslab/probability 0
	was_injected || catch_up
}

catch_up() {
	filter_stack require "${everywhere[@]}"
	put $failslab/task-filter Y
	put $failslab/probability 100
	(
		trap - ERR
		set +e
		put /proc/self/make-it-fail 1
		until was_injected; do :; done
	) 2>/dev/null || :
	put $failslab/probability 0
	put $failslab/task-filter N
	set_injectors times 1
}
