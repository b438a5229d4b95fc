#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# timeout: 900
# UCX's transport for the DMA engine, unchanged, on the simulated card. It makes its own
# keys, aliases and queues through DEVX. Debian's UCX is too old to have it, so this suite
# fetches conda-forge's, and runs only with CARD_UCX=1.
# shellcheck source=selftests/lib/card.sh
. "$(dirname "$0")/../lib/card.sh"

# perftest VERSION OPTS TEST ARG...: a server on the host's function and a client on the DPU's.
perftest() {
	local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/dpuscope/ucx-$1

	[[ -x $prefix/bin/ucx_perftest ]] ||
		expect_ok micromamba create -y -q -p "$prefix" --override-channels -c conda-forge "ucx=$1"
	cat >both <<-'END'
		port=$((20000 + $$ % 10000))
		timeout 60 "$@" -p $port -d mlx5_0:1 >server.log 2>&1 &
		until [ "$(ss -Hltn sport = $port)" ]; do kill -0 $! && sleep 0.05 || exit; done
		timeout 60 "$@" -p $port -d mlx5_1:1 127.0.0.1 && wait $! && exit
		cat server.log
		kill $!
		exit 1
	END
	# The card cannot change a key through a work request.
	run on_card "memlock=unlimited,log=1,$2" env UCX_GGA_XGVMI_UMR_ENABLE=n UCX_WARN_UNUSED_ENV_VARS=n \
		sh both "$prefix/bin/ucx_perftest" -x gga_mlx5 -D zcopy -t "${@:3}"
}

expect_pass() {
	perftest "$@" -s 65536 -n 1000 -w 10
	expect_eq "$status" 0 status
	expect_match "$stdout" 'Final: +1000 '
}

# UCX 1.18 is the last that falls back to a key on a umem, as dpuscope uses. No version
# accepts generation 2, which lacks dma_mmo_qp.
for test in put_bw get; do
	ktap_add "${test}_with_indirect_keys" expect_pass 1.22 generation=3 "$test"
	ktap_add "${test}_with_direct_keys" expect_pass 1.18.1 indirect=0 "$test"
done

# UCX's megabyte is 2^20 bytes.
test_it_measures_the_configured_rate() {
	local rate

	perftest 1.22 rate=50M put_bw -s 1048576 -n 150 -w 0 -O 32
	rate=$(awk '/^Final:/ { print $7 }' <<<"$stdout")
	note "UCX measured $rate MiB/s, against 50"
	expect_json '(. / 50 - 1 | fabs) <= 0.03' <(echo "$rate")
}

test_it_notices_an_error_completion() {
	perftest 1.22 dpu.fault=error,nth=5 put_bw -s 65536 -n 1000
	((status)) || fail "UCX passed"
	expect_match "$stdout$stderr" 'Local protection'
}

[[ ${CARD_UCX-} == 1 ]] || skip "optional: CARD_UCX=1 fetches UCX from conda-forge and runs it"
need_command micromamba ss
ktap_main
