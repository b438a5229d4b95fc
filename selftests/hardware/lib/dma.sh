# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# The engine dma: whether to test it, its steps, and what they show about the points
# that could not be verified without a card.

declare -A dma_verdicts=()
dma_absent='the check ended before it came to the engine'

# cap SIDE NAME: a capability of the host's function (0) or the DPU's (1).
cap() {
	jq -r ".dma.functions[$1].$2 | if . == null then \"unknown\" else . end" "$TMPDIR/dma.json"
}

# Returns 1, with the reason in $dma_absent, if the machines are not set up for the engine.
# A firmware command that fails is what the check is for, so that is no such reason.
dma_is_set_up() {
	timeout --foreground 300 dpuscope doctor "$bdf" --engine dma --remote "$TEST_REMOTE" --json \
		</dev/null >"$TMPDIR/dma.json" 2>>"$body"
	jq -c '{doctor: .}' "$TMPDIR/dma.json" >>"$TMPDIR/data"
	dma_absent=$(jq -r 'first(.dma.checks[] | select(.status == "problem" and .code != "dma-pair"
		and (.text | test("failed on|ended with status") | not))) | "\(.text); \(.remedy)"' \
		"$TMPDIR/dma.json")
	[[ -z $dma_absent ]] || return 1
	dma_absent='its step did not run'
}

# dma STEP...: under one binding.
dma() {
	local name status

	dpuscope bind "$bdf" --engine dma >/dev/null 2>"$step_log" || stop "$(<"$step_log")" || return
	for name; do
		((!interrupted)) || return
		run_step "dma $name" 300 env "LONGEST_COPY=$(cap 1 max_copy_bytes | tr -cd 0-9)" \
			"READINGS=$TMPDIR/data" "$here/dma-step" "$name"
		status=$?
		if ((status == 0)) && grep -q '^skipped: ' "$step_log"; then
			dma_verdicts[$name]="not tested: $(sed -n 's/^skipped: //p' "$step_log")"
			conclude skipped "dma $name" "${dma_verdicts[$name]#*: }"
		elif judge $status "dma $name"; then
			dma_verdicts[$name]=passed
		elif ((!interrupted)); then
			dma_verdicts[$name]="FAILED: see the section \"dma $name\""
		fi
	done
}

# point TITLE TEXT
point() {
	echo "- $1: $2"
}

# tested TITLE STEP TEXT: TEXT says what it means that STEP passed.
tested() {
	local verdict=${dma_verdicts[$2]-not tested: $dma_absent} label=shown

	[[ $(cap 1 simulated) != true ]] || label='shown on the simulated card only'
	[[ $verdict != passed ]] || verdict="$label: $3"
	point "$1" "$verdict"
}

unused() {
	point "$1" "dpuscope does not depend on it: $2"
}

describe_dma_points() {
	local kind=function user_id

	[[ $(cap 1 subfunction) != true ]] || kind=subfunction
	user_id=$(sed -n 's/^user id: //p' "$body" | tail -n 1)
	point "DOCA's DMA gives the same figures" \
		'not tested: the check runs no DOCA program; compare your own with the dma sweeps'
	unused 'A key may start at address 0' 'its keys start at their virtual addresses'
	tested 'Destroying a key that has an alias and copies in flight' survives_a_killed_host \
		'after kill -9 of the host in a run, its buffer was freed and the next run was verified'
	tested "A completion means that the host's CPU sees the data" arrives_in_time \
		'with the fenced read that ends each run, the host saw the data of 100 runs; dpuscope does not depend on a completion alone'
	unused 'A key from ibv_reg_mr() or from the kernel can be exported' \
		'it exports only keys that it makes on a DEVX umem'
	tested "The engine's kind of queue, and its longest copy" splits \
		"a $(cap 1 model) has dma_mmo_sq $(cap 1 engine_on_sq) and dma_mmo_qp $(cap 1 engine_on_qp); a copy of its limit, $(cap 1 max_copy_bytes) bytes, and a longer transfer were verified"
	unused 'The host can initiate only on BlueField-3' \
		"only the DPU copies (the longest copy of the host's function is $(cap 0 max_copy_bytes))"
	tested 'What firmware asks of a virtual function or a subfunction' copies \
		"user $user_id copied on the DPU's $kind $(cap 1 device), to and from the host's $(cap 0 model); no other function was tried"
	unused 'What a crossing key needs and reaches' 'it makes none'
	unused 'Which access bits an alias checks' 'it exports for both reading and writing'
	unused 'A kernel module can export a key' 'the command makes the key'
	unused "DOCA's interface before version 2.5" 'it calls no part of DOCA'
	unused "The format of DOCA's descriptor" 'it has its own, which DOCA cannot read'
	unused "Whether DOCA's licence allows a plug-in" 'it loads no DOCA library'
}

# For the shell of either side. mlx5 counts failed commands in debugfs, which only root can read.
# shellcheck disable=SC2016
failures_script='for dir in /sys/kernel/debug/mlx5/*/commands/*; do
	grep -qs "^[1-9]" "$dir/failed_mbox_status" &&
		echo "$dir: status $(cat "$dir/last_failed_mbox_status"),
		syndrome $(cat "$dir/last_failed_syndrome")"; done;
	dmesg 2>/dev/null | grep mlx5 | tail -n 30;'

describe_failed_commands() {
	echo 'As dpuscope reported them:'
	grep -a 'failed on .*: \|failed on .* with status' "$TMPDIR/so-far" | sort -u | grep . ||
		echo none
	echo "The host's mlx5 driver, since boot:"
	sh -c "${failures_script//[$'\n\t']/ }"
	echo "The DPU's mlx5 driver, since boot, as far as this user may read it:"
	on_dpu "$failures_script"
}

report_dma() {
	[[ -s $TMPDIR/dma.json ]] || return 0
	describe 'What this run showed about the unverified points of the engine dma' describe_dma_points
	cp "$body" "$TMPDIR/so-far"
	((interrupted)) || describe 'Failed firmware commands' describe_failed_commands
}
