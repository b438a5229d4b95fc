# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Traces, results and a browser for the tests of "dpuscope report". Source ktap.sh first.

# shellcheck disable=SC2154
fixtures=$checkout/selftests/fixtures/report

# Only trace-cmd 3 converts traces, prints the fixtures, and knows every clock.
need_trace_cmd_3() {
	[[ $(trace-cmd 2>&1 || :) == *' convert '* ]] || skip "needs trace-cmd 3"
}

# convert_trace FROM TO VERSION COMPRESSION
convert_trace() {
	need_trace_cmd_3
	trace-cmd convert -i "$1" -o "$2" --file-version "$3" --compression "$4" >/dev/null 2>&1
}

# long_trace COUNT FILE: a trace.dat that repeats a recorded sample.
long_trace() {
	convert_trace "$fixtures/trace-cmd.dat" "$2.small" 6 none
	trace-repeat "$1" <"$2.small" >"$2"
}

# sample SECONDS SEQ COUNTER=DELTA...: a made-up line of 10 ms. $dev, $ns and $last change it.
sample() {
	printf ' task-7 [001] %s: dpuscope_sample: dev=%s seq=%s interval_ns=%s' "$1" \
		"${dev:-0000:5e:00.0}" "$2" "${ns:-10000000}"
	echo " cycles=24 cycles_hz=2400 first=$(($2 == 0)) last=${last:-0} ${*:3}"
}

# peak_kib COMMAND...: its greatest resident size. Its output is dropped.
peak_kib() {
	{ command time -f %M "$@" >/dev/null; } 2>&1
}

# view FILE...: make their page, and leave what the browser says of it in $stdout.
# shellcheck disable=SC2034
view() {
	local flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-sync
		--disable-background-networking --disable-component-update
		--allow-file-access-from-files "--user-data-dir=$PWD/browser")

	((EUID)) || flags+=(--no-sandbox)
	expect_ok dpuscope report "$@" --html page.html
	cp "$checkout/selftests/lib/inspect-page.html" .
	expect_ok timeout 120 chromium "${flags[@]}" --dump-dom "file://$PWD/inspect-page.html"
	stdout=$(sed -n 's/^FACTS //p' <<<"$stdout") stderr=''
	expect_json '.foreign == 0 and .ids_unique and (.overflows | not) and
		all(.charts[]; .height > 200 and .clipped == 0)'
}

# made_up EXPRESSION [OPTION OF JQ...]: print a result file from made-up.jq.
made_up() {
	jq -n -L "$checkout/selftests/lib" "include \"made-up\"; $1" "${@:2}"
}
