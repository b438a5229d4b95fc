#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# top on the mock provider and a made-up sysfs: its figures, its screen, and spoilt ledgers.
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/profile.sh"

set_up() {
	private_ledgers
	mock_sysfs
}

test_each_byte_is_shown_once() {
	local old new

	set_up
	start_hooked open write=999 mark=ready await=go size=1000 write=3 size=50 read=2 poll
	old=$!
	wait_for 30 has_marks ready 1
	start_top
	touch go
	start_hooked open wr=5 open=mock1 read=7 mark=ready pause
	new=$!
	wait $old
	wait_for 30 has_marks ready 2
	next_interval
	kill -KILL $new
	wait $new || true
	# A process has a row in the interval in which it ended.
	next_interval
	stop_top
	expect_total ".pid == $old" bytes_to_dpu 3000
	expect_total ".pid == $old" bytes_to_host 2700
	expect_total ".pid == $old" ops 11
	expect_total ".pid == $old" errors 6
	expect_eq "$(grep -o 'process .* without lengths' top.err | sort -u)" \
		"process $old has receives without lengths" 'the warning'
	expect_total ".pid == $new and .device == \"0000:5e:00.0\"" bytes_to_dpu 320
	expect_total ".pid == $new and .device == \"mock1\"" bytes_to_host 448
	expect_json 'all(.source == "hook" and .command == "mock-verbs" and .busy_ns == null)' rows.json
	expect_json 'map(.devices[0].sum.bytes_to_dpu) | add == 3320' intervals.json
	expect_json 'all(.devices[0].sum.bytes_to_dpu * 1e9 / .interval_ns -
		.devices[0].sum.to_dpu_bytes_per_s | fabs <= 1)' intervals.json
	expect_json 'last.devices | all(.processes == [])' intervals.json
	expect_no_ledgers
}

test_a_session_s_dead_process_is_shown_once() {
	set_up
	start_top
	dpuscope profile -- sh -c 'mock-verbs open write=4 mark=ready await=go; sleep 1.5' &
	wait_for 30 has_marks ready 1
	next_interval
	touch go
	wait $!
	stop_top
	expect_total true bytes_to_dpu 256
}

test_the_rest_of_the_port_s_traffic_is_unexplained() {
	set_up
	start_top -n mock0
	put new 1250
	mv new sys/class/infiniband/mock0/ports/1/counters/port_rcv_data
	stop_top
	expect_json 'map(.devices[].unexplained) | (map(.bytes_to_host) | add) == 1000 and
		all(.bytes_to_dpu == 0 and .source == "port")' intervals.json
}

test_text_has_veperf_s_shape() {
	set_up
	start_hooked name=$'a\e[2J\n\xc2\x9bb' open write mark=ready pause
	wait_for 30 has_marks ready 1
	expect_ok dpuscope top -d 0.05 3
	expect_eq "$(grep -c '^-> 0000:5e:00.0  mock0$' <<<"$stdout")" 3 "the number of reports"
	expect_eq "$(grep -c ^SUM <<<"$stdout")" 6 "the number of sums"
	expect_match "$stdout" 'PID +BUSY +EFFTIME +TO-HOST +TO-DPU +OPS/S +AVG +P99 +ERR +MAPPED'
	expect_match "$stdout" "$! +- +- +0.00 +0.00 +0 +- +- +0 +- hook +a\\?\\[2J\\?\\?\\?b"
	expect_no_match "$stdout" '[Nn]a[Nn]|inf'
	expect_ok dpuscope top --delay 0.05 --node mock1 --json 1
	expect_json '.devices | map(.device) == ["mock1"]'
	expect_eq "$(dpuscope top -d 0.01 2>err | head -n 1 | wc -l)$(<err)" 1
}

# Like siw, mock1 has no device above it. Its name says nothing.
test_software_and_qemu_are_called_emulated() {
	set_up
	expect_ok dpuscope top -d 0.01 --json 1
	expect_json '.devices | map([.rdma, .emulated]) == [["mock0", false], ["mock1", true]]'
	put sys/bus/pci/devices/0000:5e:00.0/vendor 0x1b36
	expect_ok dpuscope top -d 0.01 --json 1
	expect_json '.devices[0].emulated'
}

test_spoilt_ledgers_do_no_harm() {
	local good file name=shm/dpuscope-verbs.$UID.0

	set_up
	start_hooked open write mark=ready pause
	wait_for 30 has_marks ready 1
	file=$(echo shm/*)
	cp "$file" sound
	start_hooked open write mark=ready await=go write=10 mark=ready pause
	good=$!
	wait_for 30 has_marks ready 2
	start_top

	mkfifo "$name.2.1"
	mkdir "$name.2.2"
	ln -s /dev/zero "$name.2.3"
	ln -s "$PWD/sound" "$name.2.4"
	truncate -s 1T "$name.2.5"
	cp sound "shm/dpuscope-verbs.$((UID + 1)).0.2.6"
	truncate -s 200 "$file"
	next_interval
	{ head -c 128 sound && head -c 100000 /dev/urandom; } >"$file"
	next_interval
	# The number of sheets, and then every count, at their largest.
	cp sound "$file"
	printf '\377\377\377\377' | dd of="$file" bs=1 seek=24 conv=notrunc status=none
	next_interval
	cp sound "$file"
	next_interval
	head -c 5000 /dev/zero | tr '\0' '\377' | dd of="$file" bs=128 seek=1 conv=notrunc status=none
	next_interval
	expect_ok dpuscope top -d 0.05 1
	truncate -s 0 "$file"

	touch go
	wait_for 30 has_marks ready 3
	stop_top
	expect_total ".pid == $good" bytes_to_dpu 640
	expect_json 'map(.pid) | unique | length == 2' rows.json
}

test_a_file_s_name_proves_no_pid() {
	set_up
	start_hooked open write mark=ready pause
	wait_for 30 has_marks ready 1
	cp shm/* sound
	mv shm/* "shm/dpuscope-verbs.$UID.0.1.1"
	start_top
	ln sound "shm/dpuscope-verbs.$UID.0.1.2"
	cp sound "shm/dpuscope-verbs.$UID.0.1.3"
	stop_top
	expect_json 'all(.pid != 1) and any(.pid)' rows.json
}

test_one_user_s_work_is_bounded() {
	set_up
	start_hooked open write fork=5 write mark=ready pause
	wait_for 30 has_marks ready 6
	for file in shm/*; do
		truncate -s 1G "$file"
		printf '\0\40' | dd of="$file" bs=1 seek=24 conv=notrunc status=none
	done
	expect_ok dpuscope top -d 0.05 --json 1
	expect_match "$stderr" "user $UID has more hooked processes or threads than can be shown"
	expect_json '.devices[0].processes | length == 4'
}

test_missing_counts_are_said_to_be() {
	set_up
	LD_PRELOAD=$hook prlimit --fsize=1000 mock-verbs open write mark=ready pause &
	wait_for 30 has_marks ready 1
	expect_ok dpuscope top -d 0.05 1
	expect_match "$stderr" "process $! has run out of room"
}

tmux_here() {
	tmux -S tmux.socket -f /dev/null -u "$@"
}

screen_has() {
	[[ $(tmux_here capture-pane -p | tee screen) =~ $1 ]]
}

test_the_screen() {
	need_command tmux
	set_up
	start_hooked name=$'busy\e[31m' open size=1048576 write mark=ready await=go write=900 pause
	start_hooked name=calm open write mark=ready pause
	wait_for 30 has_marks ready 2
	LC_ALL=C.UTF-8 tmux_here new-session -d -x 80 -y 24 'dpuscope top -d 0.3; echo status $?; cat'
	defer tmux_here kill-server
	defer cat screen
	wait_for 30 screen_has 'PID.*EFFTIME.*MAPPED +SOURCE +COMMAND.*busy\?\[31m.*SUM.*q quit'
	touch go
	wait_for 30 screen_has 'to-dpu +\|.*█.*\| peak [1-9]'

	tmux_here send-keys '<'
	wait_for 30 screen_has 'busy.*calm.*sort by COMMAND'
	tmux_here send-keys r
	wait_for 30 screen_has 'calm.*busy.*reversed'

	tmux_here resize-window -x 50 -y 8
	wait_for 30 screen_has 'PID +TO-HOST +TO-DPU.*SOURCE +COMMAND.*calm.*q quit'
	expect_no_match "$(<screen)" 'MAPPED|mock1'
	tmux_here send-keys PageDown PageDown PageDown
	wait_for 30 screen_has 'PID.*mock1'
	tmux_here resize-window -x 2 -y 1
	tmux_here resize-window -x 140 -y 30
	wait_for 30 screen_has 'BUSY.*P99.*5e:00.0.*mock1'
	tmux_here send-keys q
	wait_for 30 screen_has 'status 0'
}

test_bad_input() {
	set_up
	for delay in 0 -1 0.0 nan '' 1e999; do
		expect_error 2 'delay' dpuscope top -d "$delay" 1
	done
	expect_error 2 INTERVALS dpuscope top 0
	expect_error 2 "does not expect '2'" dpuscope top 1 2
	expect_error 1 "nosuch0" dpuscope top -n nosuch0 1
	expect_error 1 'cannot write' sh -c 'dpuscope top -d 0.01 1 >/dev/full'
	rm -r sys/class
	expect_error 1 'dpuscope bind 0000:5e:00.0' dpuscope top -n 5e:00.0 1
	expect_error 1 'dpuscope bind DEV.*softroce up' dpuscope top 1
	expect_error 1 'not bound' dpuscope stat -p 5e:00.0
	expect_error 1 missing/out dpuscope stat --prometheus -o missing/out
	expect_error 2 'not both' dpuscope stat --prometheus --json
}

need_command mock-verbs jq
ktap_main
