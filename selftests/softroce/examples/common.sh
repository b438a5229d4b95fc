# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What these examples share. A server plays the host and a client the DPU. They meet in
# one directory, where a real DPU would get descriptor.bin and buffer.json by scp.
set -euo pipefail

ip=${1:?give the address of the host} port=${2:?give the port of the host}
shift 2
cd "${EXAMPLE_SCRATCH:-.}"
# dpuscope would write as the user who ran sudo, and the directory is root's.
unset SUDO_UID SUDO_GID

fail() {
	echo "$*" >&2
	exit 1
}

skip() {
	echo "SKIP: $*"
	exit 4
}

random_file() {
	head -c "$2" /dev/urandom >"$1"
}

# Sets $netdev, and $host to the options that make dpuscope listen at our address.
find_host() {
	read -r _ netdev _ < <(ip -o address show to "$ip") || fail "no netdev has the address $ip"
	host=(-p "${TEST_DEVICE:-$netdev}" --addr "$ip" --port "$port")
}

# expect FILTER: of each result that bench has saved. They must all be verified too.
expect() {
	jq -e ".results | length > 0 and all(.verified and .errors == 0 and ($1))" results.json \
		>/dev/null || fail "expected $1 of $(jq -c .results results.json)"
}

# The host writes it just after it has begun to listen.
wait_for_descriptor() {
	until [[ -s descriptor.bin ]]; do
		sleep 0.1
	done
}
