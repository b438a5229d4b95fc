# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What the suites of the simulated card share. They drive it with card-client.
# shellcheck source=selftests/lib/ktap.sh
. "${BASH_SOURCE[0]%/*}/ktap.sh"

need_card

# The card's reasons for refusing, as Documentation/card.rst lists them.
unsupported=1 wrong_length=2 reserved=3 wrong_field=4 wrong_state=5 wrong_pd=6 no_umem=7 no_key=8
no_access=9 out_of_range=10 not_exportable=11 no_vhca=12 wrong_access_key=13 withdrawn=14
overrun=15 injected=18

exchanged=$'the DPU had the host\'s bytes\nthe host has the DPU\'s bytes'
# What runs a command on each side. The lab's suite changes them.
on_host=(on_card '') on_dpu=()

# on_card OPTS CMD...
on_card() {
	"$checkout/selftests/card/run" --card-opts "$1" -- "${@:2}"
}

# expect_client OPTS 'ARGS' LINE...: card-client prints exactly these lines.
expect_client() {
	local args

	read -ra args <<<"$2"
	run on_card "log=1,$1" timeout 60 card-client "${args[@]}"
	expect_eq "$stdout" "$(printf '%s\n' "${@:3}")" "the outcome"
}

expect_key_to_die_with_its_process() {
	# The shell outlives the exporter, and so keeps the card's files in place.
	# shellcheck disable=SC2016
	"${on_host[@]}" sh -c '"$@" & echo $! >exporter; wait; until [ -e over ]; do sleep 0.1; done' \
		sh card-client serve 1048576 "${on_dpu[@]}" card-client flood >output &
	wait_for 60 grep -q flooding output
	wait_for 60 test -s exporter
	kill -9 "$(<exporter)"
	wait_for 10 grep -qx "local protection error, reason $withdrawn" output
	touch over
	wait $!
}

# time_client OPTS HOST_BYTES 'SIZE COUNT DEPTH MODE' FIELD TRUE_VALUE
time_client() {
	local args

	read -ra args <<<"$3"
	expect_ok "${on_host[@]}" card-client serve "$2" "${on_dpu[@]}" env "CARD_OPTS=$1" \
		card-client time "${args[@]}"
	note "$1, $3: $4 is $(jq ".$4" <<<"$stdout"), against $5"
}

# expect_time OPTS HOST_BYTES 'SIZE COUNT DEPTH MODE' FIELD TRUE_VALUE PERCENT
expect_time() {
	expect_reading "(.$4 / $5 - 1 | fabs) <= $6 / 100" time_client "$@"
}

# expect_model_times POLLED_LATENCY_NS: a busy machine keeps the client waiting now and then.
# So that latency must be well below a time slice, and the queues are deep enough to stay full.
expect_model_times() {
	expect_time "latency=$1ns" 65536 '4096 400 1 poll' median_ns "$1" 10
	expect_time latency=50ms 65536 '4096 25 1 sleep' median_ns 50000000 10
	expect_time latency=2ms,rate=20M 1048576 '262144 160 32 poll' bytes_per_s 20971520 3
	expect_time latency=2ms,ops=500,rate=20M 65536 '64 1000 128 sleep' ops_per_s 500 3
}
