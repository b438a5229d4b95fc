#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The agent's samples of a synthetic DPU, and what report makes of a trace with tracks.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/report.sh"
. "$(dirname "$0")/../lib/release.sh"
. "$(dirname "$0")/../lib/synthetic.sh"

recorded=$fixtures/timeline.dat
hwmon=dpu/sys/class/hwmon/hwmon1

# The layout is that of the kernel's mlxbf-pmc.c: registers in hex, and blocks to be programmed.
counting_dpu() {
	local n

	synthetic_dpu
	for n in 2 3; do
		files "dpu/sys/class/infiniband/mlx5_$n/ports/1/counters" \
			port_{rcv,xmit}_{data,packets}=100
	done
	for n in enp3s0f{0,1}s0 p0 pf0hpf tmfifo_net0; do
		files "dpu/sys/class/net/$n/statistics" {rx,tx}_{bytes,packets}=100
	done
	files dpu/sys/class/hwmon/hwmon0 name=acpitz pcie0/IN_P_BYTE_CNT=0x1
	files $hwmon name=bfperf pcie{0,1}/{IN,OUT}_{P,NP,C}_{PKT,BYTE}_CNT=0x100 \
		trio0/event0='No event being monitored' trio0/counter0=0x0
}

# start_agent OPTION...: with so long a period that the only sample is the last.
start_agent() {
	coproc agent { DPUSCOPE_SYSFS=dpu/sys dpuscope-agent sample --period 60s "$@" 2>err; }
	read -r -t 60 greeting <&"${agent[0]}"
	echo start >&"${agent[1]}"
	read -r -t 60 _ <&"${agent[0]}"
}

# Leaves the counters that are not 0 in $moved, apart from the CPUs' time.
stop_agent() {
	local names values i

	echo stop >&"${agent[1]}"
	read -r -t 60 -a values <&"${agent[0]}"
	IFS=, read -ra names <<<"${greeting##*=}"
	moved=
	for i in "${!names[@]}"; do
		[[ ${values[i + 2]} == 0 || ${names[i]} == cpu_busy_ns ]] ||
			moved+="${moved:+ }${names[i]}=${values[i + 2]}"
	done
}

test_the_agent_adds_up_functions_and_leaves_representors_out() {
	counting_dpu
	start_agent
	files dpu/sys/class infiniband/mlx5_{2,3}/ports/1/counters/port_rcv_data=110 \
		net/{enp3s0f{0,1}s0,p0,pf0hpf,tmfifo_net0}/statistics/tx_bytes=107
	stop_agent
	expect_eq "$moved" 'rdma_rx_bytes=80 tx_bytes=14'
}

test_the_agent_can_keep_to_one_function() {
	counting_dpu
	start_agent -p enp3s0f1s0
	files dpu/sys/class/net enp3s0f0s0/statistics/rx_bytes=101 enp3s0f1s0/statistics/rx_bytes=120
	stop_agent
	expect_eq "$moved" rx_bytes=20
}

test_the_agent_reads_the_pcie_registers_and_writes_nothing() {
	counting_dpu
	find dpu/sys -type f -exec touch -d @1 {} +
	start_agent
	expect_eq "$(find dpu/sys -type f -newermt @2)" '' 'what the agent wrote'
	files $hwmon pcie0/IN_{P,NP,C}_BYTE_CNT=0x1ff pcie1/OUT_{P,NP,C}_PKT_CNT=0x110 \
		pcie1/OUT_C_BYTE_CNT=0x100000100
	stop_agent
	expect_eq "$moved" 'pcie0_in_bytes=510 pcie1_out_bytes=4294967296 pcie1_out_packets=48'
}

test_a_counter_that_is_reset_stuck_or_missing_is_unknown() {
	counting_dpu
	rm $hwmon/pcie1/OUT_C_BYTE_CNT
	start_agent
	files $hwmon pcie0/IN_P_BYTE_CNT=0x0 pcie0/IN_C_BYTE_CNT=0x9999
	files dpu/sys/class infiniband/mlx5_2/ports/1/counters/port_xmit_data=4294967295 \
		net/enp3s0f0s0/statistics/rx_bytes=n/a
	stop_agent
	expect_eq "$moved" 'rdma_tx_bytes=- rx_bytes=- pcie0_in_bytes=- pcie1_out_bytes=-'
	expect_match "$(<err)" 'pcie1_out_bytes is unknown: cannot open'
}

test_wrong_usage_is_refused() {
	expect_error 2 'from 1ms to 60s' dpuscope-agent sample --period 100us
	expect_error 2 'is for sample' dpuscope-agent probe --period 1s
	expect_error 1 'takes the lines' dpuscope-agent sample --period 1s <<<stop
	expect_error 2 'are for --remote' dpuscope record -p 0 --agent-path agent
	expect_error 2 'is empty' dpuscope record -p 0 --remote ''
}

mark() {
	echo " dpuscope-7 [000] $1: tracing_mark_write: dpuscope_${*:2}"
}

# counts STAMP DEVICE SEQ CLOCK_NS LAST COUNTER=DELTA
counts() {
	mark "$1" "counts: dev=$2 seq=$3 interval_ns=10000000 clock_ns=$4 last=$5 $6"
}

# The DPU's clock is an hour ahead, and its samples arrive late. They end at 1.0125 and 1.0225,
# though the first comparison of the clocks is 3 ms off. $1 stands for the seconds of the stamps.
with_tracks() {
	local s=${1:-1} rest='drift_ppb=0 drift_error_ppb=9 date_offset_ns=-5 round_trips=16'

	mark "$s.001000" track: dev=dpu now_ns=1000990000 title=8-CPUs
	mark "$s.001100" "sync: dev=dpu clock_ns=3601000000000 host_ns=1003000000 error_ns=0 $rest"
	sample "$s.010000" 0 tx_bytes=1
	mark "$s.020000" track: dev=pid-9 now_ns=1019990000 'title=<b>"'
	counts "$s.020000" pid-9 0 1020000000 1 bytes_to_dpu=5
	sample "$s.020000" 1 tx_bytes=1000
	sample "$s.030000" 2 tx_bytes=3
	counts "$s.035000" dpu 0 3601012500000 0 rx_bytes=100
	counts "$s.035000" dpu 1 3601022500000 1 rx_bytes=1001
	mark "$s.036000" "sync: dev=dpu clock_ns=3601000000000 host_ns=1000000000 error_ns=80000 $rest"
	last=1 sample "$s.040000" 3 tx_bytes=4
}

test_the_summary_puts_tracks_on_the_hosts_axis() {
	with_tracks >t.txt
	expect_ok dpuscope report t.txt --json
	expect_json '.samples == 4 and .totals == {tx_bytes: 1008} and .warnings == [] and
		[.devices[] | [.device, .kind, .start_ns / 1e3, .end_ns / 1e3]] ==
		[["0000:5e:00.0", "function", 1000000, 1040000], ["dpu", "dpu", 1002500, 1022500],
		["pid-9", "process", 1010000, 1020000]]'
	expect_json '.devices[1] | .cycles == null and .totals.rx_bytes == 1101 and
		(.clock | .error_ns == 80000 and .offset_ns == 3600e9 and .date_offset_ns == -5)'
	expect_ok dpuscope report t.txt
	expect_match "$stdout" "clock: +on the host's axis to within 80.00 us"
	expect_match "$stdout" 'pid-9 bytes_to_dpu +\| {12}#{12} {24}\|'
}

test_tracks_follow_a_shift_of_the_traces_times() {
	with_tracks 501 >t.txt
	expect_ok dpuscope report t.txt --json
	expect_json '[.devices[].end_ns / 1e6 | round] == [501040, 501023, 501020]'
}

test_the_csv_keeps_the_hosts_rows_and_gains_columns() {
	with_tracks >t.txt
	expect_ok dpuscope report t.txt --csv --labels sent
	expect_eq "$stdout" "$(printf '%s\n' timestamp,cycles,sent,dpu:rx_bytes,pid-9:bytes_to_dpu \
		1.010000,24,1,75, 1.020000,24,1000,776,5 1.030000,24,3,250, 1.040000,24,4,,)"
	expect_ok dpuscope report t.txt --csv -p dpu
	expect_eq "$stdout" "$(printf '%s\n' timestamp,cycles,rx_bytes 1.012500,,100 1.022500,,1001)"
	expect_ok dpuscope report t.txt --csv -p 5e:00.0
	expect_match "$stdout" $'^timestamp,cycles,tx_bytes\n'
}

test_what_a_track_lacks_is_said() {
	with_tracks | grep -v 'rx_bytes=1001' >lost.txt
	expect_ok dpuscope report lost.txt
	expect_match "$stderr" 'samples of dpu end early.*the DPU was lost'
	with_tracks | grep -v 'error_ns=80000' >cut.txt
	expect_ok dpuscope report cut.txt --json
	expect_match "$stderr" 'the error in the times of dpu is unknown'
	expect_json '.devices[1] | .clock == null and .end_ns == 1025500000'
	{ with_tracks; with_tracks 2 | sed -E '/pid-9/d; s/(now|host)_ns=1/\1_ns=2/'; } >two.txt
	expect_ok dpuscope report two.txt
	expect_match "$stderr" 'choose one with --session'
	expect_ok dpuscope report two.txt --session 1 --json
	expect_json '.warnings == [] and .devices[1].end_ns == 1022500000'
}

test_perfetto_has_a_process_for_each_track() {
	with_tracks >t.txt
	expect_ok dpuscope report t.txt --perfetto t.json
	expect_json '[.traceEvents[] | select(.name == "process_name").args.name][2:] ==
		["dpu (8-CPUs) to within 80.00 us", "pid-9 (<b>\")"]' t.json
	expect_json '[.traceEvents[] | select(.name == "rx_bytes") | [.ts, .args[]]] ==
		[[1002500, 10000], [1012500, 100100], [1022500, 0]]' t.json
	with_tracks | grep -v rx_bytes=1001 | dpuscope report - --perfetto t.json
	expect_json '[.traceEvents[] | select(.name == "not sampled") | [.ts, .dur]] ==
		[[1012500, 27500]]' t.json
}

# One CPU is busy half of the time, and /proc/stat counts that in every other sample.
test_cpu_time_has_no_rate_over_a_single_step() {
	local seq

	for seq in {0..39}; do
		counts 2.0 pid-1 "$seq" $((1010000000 + seq * 10000000)) $((seq == 39)) \
			cpu_busy_ns=$((seq % 2 * 10000000))
	done >t.txt
	expect_ok dpuscope report t.txt --json
	expect_json '.devices[0].counters[0].peak_per_s == 5e8'
	expect_ok dpuscope report t.txt --perfetto t.json
	expect_json '[.traceEvents[] | select(.ph == "C").args[]] == [5e8, 5e8, 5e8, 5e8, 0]' t.json
}

test_the_pages_charts_share_one_axis() {
	local chart ticks=()

	need_command gnuplot
	with_tracks >t.txt
	expect_ok dpuscope report t.txt --html t.html --svg charts
	expect_match "$(<t.html)" 'one timeline.*to within 80.00 us.*pid-9 \(&lt;b&gt;'
	expect_no_match "$(<t.html)" '\(<b>'
	for chart in charts/timeline-{1-all,1-1,2-1,3-1}.svg; do
		ticks+=("$(grep -B 1 '> *0\.03<' "$chart" | grep -o 'translate([0-9.]*')")
	done
	expect_match "${ticks[*]}" "^(translate\\(${ticks[0]#*(} ?){4}\$"
}

test_a_recording_reads_the_same_in_each_form() {
	local form wanted

	wanted=$(dpuscope report "$recorded" --csv)
	expect_match "$wanted" '^timestamp,cycles,.*,dpu:rx_bytes,.*,pid-[0-9]+:bytes_to_dpu,'
	convert_trace "$recorded" 6.dat 6 none
	trace-cmd report "$recorded" >plain.txt
	trace-cmd report -t -l "$recorded" >long.txt
	for form in 6.dat plain.txt long.txt; do
		expect_eq "$(dpuscope report $form --csv)" "$wanted" "the CSV of $form"
	done
	dpuscope report "$recorded" --json >summary.json
	expect_eq "$(awk -F , 'NR > 1 { for (i = 3; i <= NF; i++) sum[i] += $i }
		END { for (i = 3; i <= NF; i++) printf "%.0f\n", sum[i] }' <<<"$wanted")" \
		"$(jq '.devices[].totals[]' summary.json)" 'the sums of the columns'
}

test_the_released_report_sees_the_host_alone() {
	need_release
	expect_ok "$released_command" report "$recorded" --csv
	expect_eq "$stderr" ''
	expect_eq "$stdout" "$(dpuscope report "$recorded" --csv -p 5e:00.0)"
}

ktap_main
