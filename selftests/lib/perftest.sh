# shellcheck shell=bash
# Runs both ends of a program of perftest on the simulated card.

# is_listening PORT: /proc tells, since the server takes the first connection for its client's.
is_listening() {
	grep -qs "$(printf ':%04X 0*:0000 0A' "$1")" /proc/net/tcp /proc/net/tcp6
}

# run_both_ends PROGRAM OPTION...: call it under the card. The server has the host's function.
# The client has the DPU's, and runs under the words of $CLIENT_PREFIX.
run_both_ends() {
	local port server prefix

	read -ra prefix <<<"${CLIENT_PREFIX-}"
	while port=$((20000 + RANDOM % 10000)) && is_listening $port; do :; done
	timeout 100 "$@" -d mlx5_0 -p $port >server.log 2>&1 &
	server=$!
	until is_listening $port; do
		kill -0 $server 2>/dev/null || { cat server.log >&2; return 1; }
		sleep 0.01
	done
	timeout 100 "${prefix[@]}" "$@" -d mlx5_1 -p $port 127.0.0.1 || { kill $server; return 1; }
	wait $server
}

# card_pair OPTS PROGRAM OPTION...
card_pair() {
	# shellcheck disable=SC2016,SC2154
	"$checkout/selftests/card/run" --card-opts "$1" -- bash -c '. "$0"; run_both_ends "$@"' \
		"$checkout/selftests/lib/perftest.sh" "${@:2}"
}
