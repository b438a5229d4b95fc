#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "dpuscope record" and "bench --record", with the real trace-cmd.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/cli.sh"

tracing=/sys/kernel/tracing

record() {
	dpuscope record -p "$TEST_DEVICE" "$@"
}

# All that a recording could leave changed.
state() {
	grep -H '' "$device_dir"/{control,period_us,enable_ftrace,counter[0-7]} \
		$tracing/{tracing_on,current_tracer,set_event,trace_clock} \
		/proc/sys/kernel/kptr_restrict
	echo $tracing/instances/* "$TMPDIR"/*
}

test_the_totals_of_a_recorded_job_are_exact() {
	local before moved

	before=$(total bytes_to_host)
	expect_ok bench --size 64K --count 16 --runs 3 --no-latency --record t.dat --period 5ms
	expect_no_match "$stderr" warning
	moved=$(($(total bytes_to_host) - before))
	expect_eq $moved $((3 * 16 * 65536)) 'the bytes moved'
	expect_ok dpuscope report t.dat --json
	expect_json ".lost == 0 and .totals.bytes_to_host == $moved and (.devices[0] | .runs == 3 and
		.emulated != null and .sessions[0].first_seq == 0 and .sessions[0].stopped)"
	expect_json '.devices[1] | .device == "dpu" and .totals.cpu_busy_ns > 0 and .clock.error_ns > 0'
	expect_ok trace-cmd report t.dat
	expect_match "$stdout" 'dpuscope_run: .*bytes=1048576'
	expect_ok trace-cmd dump --summary t.dat
	expect_match "$stdout" 'printk, 0 bytes.*Kallsyms, 0 bytes'
	expect_match "$(head -n 1 /proc/kallsyms)" '^[0-9a-f]+ '
}

# The readers are stopped until the ring buffer has turned over.
test_a_full_ring_buffer_is_never_silent() {
	# shellcheck disable=SC2016
	expect_ok record --period 100us -- bash -c 'cd /sys/kernel/tracing/instances/dpuscope-$PPID
		echo 8 >buffer_size_kb
		readers=$(pgrep -x trace-cmd -P "$(pgrep -x trace-cmd -P $PPID)")
		kill -STOP $readers
		until grep -q "^overrun: [1-9]" per_cpu/*/stats; do sleep 0.1; done
		kill -CONT $readers'
	expect_match "$stderr" 'ring buffer lost'
	expect_ok dpuscope report trace.dat --json
	expect_json '.dropped_events > 0 and .lost >= .missing_samples'
}

test_the_status_is_the_commands_and_the_file_is_the_users() {
	local before

	chown "$TEST_USER" .
	put "$device_dir/enable_ftrace" 0
	defer put "$device_dir/enable_ftrace" 1
	before=$(state)
	run as_user sudo env TMPDIR="$TMPDIR" dpuscope record -p "$TEST_DEVICE" --period 20ms \
		-e cpu-clock -e software/config=3,name=switches/ -e busy_ns -- sh -c 'sleep 0.2; exit 7'
	expect_eq "$status" 7 'the status'
	expect_eq "$(state)" "$before" 'the state'
	expect_eq "$(stat -c '%U %n' ./*)" "$TEST_USER ./trace.dat" 'what is left'
	expect_ok as_user dpuscope report trace.dat --json
	expect_json '.totals | keys_unsorted == ["cpu-clock", "switches", "busy_ns"] and
		.["cpu-clock"] > 1e8 and .switches > 0'
}

test_ctrl_backslash_writes_the_file_and_restarts_a_sampler_that_ran() {
	local before

	put "$device_dir/control" 1
	defer put "$device_dir/control" 0
	before=$(state)
	setsid env --default-signal=INT,QUIT dpuscope record -p "$TEST_DEVICE" -e rx_bytes >out 2>err &
	wait_for 60 grep -q Ctrl-C err
	expect_error 1 'being recorded already' record -o second.dat -- true
	kill -QUIT -- -$!
	finish $!
	expect_eq "$status" 0 'the status'
	expect_eq "$(state)" "$before" 'the state'
	expect_ok dpuscope report trace.dat --json
	expect_json '(.totals | keys == ["rx_bytes"]) and .devices[0].nr_sessions == 1'
}

test_a_failed_start_changes_nothing() {
	local before

	before=$(state)
	put trace.dat earlier
	expect_error 1 nonsense record -e rx_bytes -e nonsense --period 3ms -- touch ran
	expect_error 1 'install the package trace-cmd' \
		env PATH=/nowhere "$(command -v dpuscope)" record -p "$TEST_DEVICE" --period 3ms
	expect_error 127 'cannot run no-such-program' record --period 3ms -- no-such-program
	expect_eq "$(state)" "$before" 'the state'
	expect_eq "$(grep -H '' ./*)" ./trace.dat:earlier 'what is left'
}

test_a_full_tmpdir_is_named() {
	local before

	before=$(state)
	small_disk small 4k
	TMPDIR=$PWD/small expect_error 1 'small is full.*TMPDIR' record -- true
	expect_eq "$(state)" "$before" 'the state'
	expect_eq "$(echo small/*)" 'small/*' 'what is left'
}

test_an_unbound_device_is_watched_and_a_signal_reaches_the_command() {
	dpuscope unbind "$TEST_DEVICE"
	defer dpuscope bind "$TEST_DEVICE" --engine rdma
	dpuscope record -p "$TEST_DEVICE" -- sh -c ': >began; exec sleep 600' >out 2>err &
	wait_for 60 test -e began
	kill -TERM $!
	finish $!
	expect_eq "$status" 143 'the status'
	[[ ! -e $device_dir ]] || fail 'the device is still bound'
	expect_ok dpuscope report trace.dat --json
	expect_json '.samples > 0 and .lost == 0 and (.devices[0].emulated or env.LAB_ROLE == null)'
}

# pingpong [WORD]...: records a verbs program that sends 204800 bytes in each direction.
pingpong() {
	remote timeout 90 ibv_rc_pingpong -g 1 -p 18613 -s 4096 -n 50 >/dev/null &
	wait_for 60 remote sh -c 'ss -ltn | grep -q :18613'
	expect_ok record "${@:---}" ibv_rc_pingpong -g 1 -p 18613 -s 4096 -n 50 dpu
	wait $!
}

test_another_programs_traffic_shows_beside_the_engines_zeros() {
	local before

	need_lab pair
	hide_kernel_symbols
	before=$(state)
	pingpong
	expect_match "$stderr" "see only dpuscope's own jobs"
	expect_no_match "$stderr" warning
	expect_eq "$(state)" "$before" 'the state'
	expect_ok dpuscope report trace.dat --json
	expect_json '.totals | .tx_bytes >= 204800 and .rx_bytes >= 204800 and .bytes_to_dpu == 0 and
		keys_unsorted[:4] == ["bytes_to_host", "bytes_to_dpu", "ops_to_host", "ops_to_dpu"]'
}

# passing DEVICE COUNTER SHARE: the start and the end of the sample in which the sum passes that.
passing() {
	dpuscope report trace.dat --csv -p "$1" | awk -F , -v name="$2" -v share="$3" '
		NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) column = i; time[1] = 0; next }
		{ time[NR] = $1; sum[NR] = total += $column }
		END {
			for (i = 2; sum[i] < share * total; i++);
			print "[" time[i - 1] "," time[i] "]"
		}'
}

# The two sides receive in turn. So however slow they are, the host has half of the burst after
# the DPU has 40% of it, and before the DPU has 60%. The function is judged by what it sends,
# since it also receives the DPU's samples for as long as the program takes to start.
test_a_burst_lines_up_though_the_dpus_clocks_are_an_hour_off() {
	local process half

	need_lab pair
	hide_kernel_symbols
	remote date -s '+1 hour' >/dev/null
	defer remote date -s '-1 hour'
	# shellcheck disable=SC2016
	remote sh -c 'printf "#!/bin/sh\nexec %s %s dpuscope-agent \"\$@\"\n" "$1" "$2" >"$0"
		chmod 755 "$0"' /tmp/late-agent 'unshare --time --monotonic 3600' \
		'setpriv --reuid=65534 --regid=65534 --clear-groups'
	defer remote rm /tmp/late-agent
	pingpong --remote "$TEST_REMOTE" --agent-path /tmp/late-agent --period 5ms -- \
		dpuscope profile --
	expect_no_match "$stderr" warning
	expect_ok dpuscope report trace.dat --json
	expect_json '[.devices[].kind] == ["function", "dpu", "process"] and (.devices[1] |
		.emulated and .totals.rx_bytes >= 204800 and
		([.clock | .offset_ns, .date_offset_ns | . / 6e10 | round] == [60, 60])) and
		(.devices[2] | .title == "ibv_rc_pingpong" and .totals.bytes_to_dpu == 204800)'
	process=$(jq -r '.devices[2].device' <<<"$stdout")
	for half in "$(passing "$TEST_DEVICE" tx_bytes 0.5)" "$(passing "$process" bytes_to_host 0.5)"; do
		expect_json "(.devices[1].clock.error_ns / 1e9) as \$error | \$error < 0.5 and
			$(passing dpu rx_bytes 0.4)[0] - \$error <= ${half}[1] and
			$(passing dpu rx_bytes 0.6)[1] + \$error >= ${half}[0]"
	done
}

# The remote command passes on only the agent's first lines, and then ends as a broken ssh does.
test_the_hosts_recording_outlives_the_dpu() {
	hide_kernel_symbols
	put cut-off "sed -u 30q < <($TEST_REMOTE \"\$1\"); : >gone; exit 255"
	expect_ok record --remote 'bash cut-off' --period 10ms -- \
		sh -c 'until [ -e gone ]; do sleep 0.1; done; sleep 0.3'
	expect_match "$stderr" "warning: lost the DPU.*kept the host's recording.*status 255"
	expect_ok dpuscope report trace.dat --json
	expect_json '.devices | .[0].sessions[0].stopped and .[1].clock.error_ns > 0 and
		.[0].end_ns > .[1].end_ns - .[1].clock.error_ns + 2e8'
	expect_error 1 'cannot sample the DPU.*status 1' record --remote false -o none.dat -- touch ran
	[[ ! -e ran && ! -e none.dat ]] || fail 'it went on without the DPU'
}

test_the_rdma_counters_are_loaded_for_a_recording() {
	need_lab pair
	hide_kernel_symbols
	dpuscope unbind "$TEST_DEVICE"
	defer dpuscope bind "$TEST_DEVICE" --engine rdma
	rmmod dpuscope-rdma
	expect_ok record -e sent_pkts -- true
	[[ ! -d /sys/module/dpuscope_rdma ]] || fail 'the module stayed'
}

export TMPDIR=$suite_dir/tmp
mkdir -m 1777 "$TMPDIR"
need_user
need_command trace-cmd
need_bound rdma
ktap_main
