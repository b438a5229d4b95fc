# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# A real agent on the DPU, for suites that drive the rdma engine through debugfs.
# Source it after ktap.sh.

# shellcheck source=selftests/lib/device.sh
. "${BASH_SOURCE[0]%/*}/device.sh"

# A login takes a second in the lab, so one shell on the DPU serves the whole suite.
open_dpu() {
	mkfifo "$suite_dir/to-dpu" "$suite_dir/from-dpu"
	remote bash <"$suite_dir/to-dpu" >"$suite_dir/from-dpu" &
	exec {to_dpu}>"$suite_dir/to-dpu" {from_dpu}<"$suite_dir/from-dpu"
	# shellcheck disable=SC2016
	on_dpu 'dir=$(mktemp -d) && cd "$dir" && pwd' >"$suite_dir/dpu-dir" ||
		fail "cannot start a shell on the DPU"
	dpu_dir=$(<"$suite_dir/dpu-dir")
	defer remote rm -rf "$dpu_dir"
	# The DPU's kernel runs no code of ours, and lockdep takes a third of its time.
	[[ ${LAB_KERNEL-} != debug ]] || on_dpu 'echo 0 >/proc/sys/kernel/prove_locking'
}

# on_dpu SCRIPT: runs it in that shell, and gives its output and status.
on_dpu() {
	local line

	echo "{ $1; } </dev/null 2>&1; echo \"@status \$?\"" >&"$to_dpu"
	while IFS= read -r -t 60 -u "$from_dpu" line; do
		[[ $line != *"@status "* ]] || return "${line##* }"
		echo "$line"
	done
	fail "the DPU did not finish: $1"
}

# start_agent [OPTION]...: for the descriptor in $descriptor, or else the buffer's.
# Its process id is $agent in the DPU's shell, and its messages go to agent.log.
start_agent() {
	local text

	text=$(base64 -w0 "${descriptor:-$device_dir/buffer/descriptor}")
	on_dpu "base64 -d <<<$text >descriptor.bin"
	on_dpu "dpuscope-agent serve ${*@Q} descriptor.bin &>agent.log & agent=\$!"
}

# Gives the agent's messages and status.
wait_agent() {
	# shellcheck disable=SC2016
	on_dpu 'wait $agent 2>/dev/null; status=$?; agent=; cat agent.log; (exit $status)'
}

signal_agent() {
	on_dpu "[[ -z \$agent ]] || kill -$1 \$agent"
}

end_agent() {
	signal_agent KILL || :
	wait_agent || :
}
