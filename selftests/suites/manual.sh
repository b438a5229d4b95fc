#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The examples of the manual and the README, run as they are printed. "make check"
# takes the first three, and "make check-manual" all of them.
# timeout: 1800
# shellcheck disable=SC2016
. "$(dirname "$0")/../lib/ktap.sh"
. "$(dirname "$0")/../lib/engine.sh"

# example PAGE TEXT: print the page's first literal block that holds TEXT.
example() {
	local file=$checkout/Documentation/$1.rst

	[[ $1 != README ]] || file=$checkout/README.md
	sed '/^```sh$/,/^```$/ { s/^```sh$/::/; t; s/^```$/./; t; s/^/  /; }' "$file" |
		awk -v text="$2" '
			found { next }
			/^[^ ]/ && index(block, text) { found = 1; next }
			/^[^ ]/ { block = ""; inside = /::( sh)?$/; next }
			inside { block = block substr($0, 3) "\n" }
			END { printf "%s", block; exit !index(block, text) }'
}

# follow PAGE TEXT [SED]: every command of that example must succeed. SED fills in
# what the reader would, and gives an end to what has none.
follow() {
	example "$1" "$2" | sed -E "${3-}" >example.sh || fail "$1 has no example with '$2'"
	expect_ok bash -eo pipefail example.sh
}

# The examples put their files in the DPU's home directory.
use_far_home() {
	remote sh -c 'head -c 1M /dev/urandom >data'
	defer remote rm -f data run.sh log.log descriptor.bin buffer.json
}

# For the examples that load or bind by hand.
tidy_up() {
	defer modprobe -rq pmu_logger dpuscope-{dma,rdma,nvme,export} dpuscope
	defer unbind_if_bound "$dev"
}

getting_started() {
	use_far_home
	follow start 'dpuscope doctor'
	follow start '--output copy'
	remote cat data | cmp - copy
}

the_first_example() {
	use_far_home
	follow README '--engine dma'
	expect_match "$stdout" bluefield-dma
	remote cat data | cmp - copy
}

a_job_with_echo_and_cat() {
	tidy_up
	defer rm -f /tmp/first-megabyte
	follow "$@"
	expect_match "$stdout" 'status=ok.*verified=1'
	cmp -n 1M /bin/bash /tmp/first-megabyte
}

checking_the_path() {
	follow bluefield '--engine rdma' 's/^host. //'
	expect_match "$stdout" 'ok +connect +rdma.*roce.*8M .* yes'
}

the_shortest_path_on_a_card() {
	follow bluefield '--engine dma' 's/^host. //'
	expect_match "$stdout" 'ok +connect +dma.*bluefield-dma.*8M .* yes'
}

the_readme_without_tools() {
	ln -s "$checkout/build" .
	a_job_with_echo_and_cat README insmod
}

the_readme_with_tools() {
	use_far_home
	follow README 'make install' '/make install/d; s/YOUR_VERBS_PROGRAM/ibv_devinfo/
		s/YOUR_PROGRAM/sleep 1/; s/dpuscope top/& 1/; s/dpuscope survey/& --budget 40s/'
	expect_match "$stdout" '8M .* yes'
	remote cat data | cmp - copy
	[[ -s report.html ]] || fail "there is no page"
}

the_first_sweep_and_its_page() {
	follow start '--html'
	expect_json '.results | length == 15 and all(.verified)' sweep.json
	[[ -s report.html ]] || fail "there is no page"
}

binding_for_good() {
	tidy_up
	follow usage '[--engine E]' 's/ens1f0/eth0/; s/\[--engine E\]/--engine none/'
	expect_match "$stdout" "$dev +[0-9]+ +none"
}

the_receiver_and_its_sender() {
	use_far_home
	remote cp "$checkout/tools/agent/run.sh" .
	follow usage mkfifo
	remote cat data | cmp - copy
}

moving_over() {
	use_far_home
	follow migrating --tag
	expect_eq "$(wc -l <times_first.csv) $(wc -l <bw_first.csv)" '11 11' lines
	follow migrating 'dpuscope top'
	expect_eq "$(grep -c SUM <<<"$stdout")" 3 reports
}

explaining() {
	follow explaining model 's/--save/--size 4K:32K &/'
}

# The lab drifts, so the old result is a copy of the new. The suite compare has directories.
comparing() {
	follow comparing old.json '/old\//d
		s/--save new.json/--size 4K --runs 3 & \&\& cp new.json old.json/'
	expect_match "$stdout" 'within.noise'
}

recording_and_reports() {
	printf '%s\n' '[job]' ioengine=null size=1M time_based runtime=1 >job.fio
	follow reports job.fio 's/--save/--size 4K:32K &/'
	expect_match "$(<report.html)" '<svg'
	follow man/dpuscope-report --csv
	expect_match "$(<samples.csv)" '^timestamp,cycles,'
}

# a_figure NAME: the commands that draw into NAME/ must make each file that the page names there.
a_figure() {
	local pdf nr=0

	follow figures "--pdf $1" 's/--rounds 6/--rounds 1 --runs 1 --duration 10ms/; s/:1G/:16M/
		s/64:1M/64:256/; s/\+8$/+32/; s/--save survey.json/--budget 40s &/'
	while read -r pdf; do
		expect_match "$(pdftotext "$pdf" -)" EMULATED
		nr=$((nr + 1))
	done < <(grep -o "\`$1/[a-z-]*\.pdf" "$checkout/Documentation/figures.rst" | tr -d '`')
	((nr)) || fail "the page names no file in $1"
	[[ $1 == map ]] || return 0
	follow figures '--csv'
	expect_eq "$(wc -l <map.csv)" 22 'a header, and a row for each of 3 sizes and 7 depths'
}

tracing_by_hand() {
	tidy_up
	ln -s "$checkout/build/modules/$(uname -r)"/*.ko .
	follow tracing 'trace-cmd record'
	expect_match "$stdout" 'dpuscope_sample: .* rx_dropped='
	# The second line needs an Intel IIO PMU.
	D=$device_dir follow tracing type=1 /iio0/d
	expect_match "$(<"$device_dir/counter5")" faults
	follow tracing 'perf stat' 's/perf stat.*/& sleep 2/'
	expect_match "$stderr" 'dpuscope0/busy_ns/'
	follow tracing cci_pmu_logger
	expect_match "$(</sys/kernel/tracing/trace)" 'Counter_0'
}

# The example has two clients, and a server ends with its client.
profiling() {
	local port

	tidy_up
	expect_ok dpuscope bind "$dev"
	for port in 18515 18516; do
		remote timeout 120 ib_write_bw -p $port >/dev/null &
		wait_for 60 remote sh -c "ss -Hltn 'sport = $port' | grep -q ."
	done
	follow profiling ib_write_bw "s/DEV/$dev/; s/dpuscope top/& 1/
		s/--timing -- ib_write_bw/& -p 18516/"
	expect_match "$stderr" 'write.* 4K_64K +5000 '
	expect_match "$stdout" 'dpuscope_devices 1'
	follow profiling dpuscope.prom 's,/var/lib/.*/,,'
	expect_match "$(<dpuscope.prom)" dpuscope_bytes_total
}

three_ways_to_bind() {
	local way

	tidy_up
	for way in 'dpuscope bind' debug sys.bus; do
		follow engines driver_override "/$way/!d"
		expect_eq "$(driver_of "$dev")" dpuscope-nvme "the driver"
		expect_ok dpuscope unbind "$dev"
	done
	put "$pci/devices/$dev/driver_override" ''
}

nvme_jobs() {
	follow "$@"
	expect_match "$stdout" ' yes'
	[[ $2 != first-256M ]] || expect_eq "$(stat -c %s "$2")" $((256 << 20)) "the file's size"
}

firmware_fills_a_buffer() {
	tidy_up
	follow engines edu-firmware '/^cd /d'
	cmp expected received
}

add() {
	ktap_add "$1" "$@"
}

need_lab "${LAB_TOPOLOGY-}"
case $LAB_TOPOLOGY in
bluefield)
	add getting_started
	add the_first_example
	add a_job_with_echo_and_cat interfaces '> transfer'
	for name in the_readme_without_tools the_readme_with_tools the_first_sweep_and_its_page \
		binding_for_good the_receiver_and_its_sender moving_over explaining comparing \
		the_shortest_path_on_a_card checking_the_path recording_and_reports \
		tracing_by_hand profiling; do
		in_soak add $name
	done
	for name in survey size tail offered scaling map window offset paths interference; do
		in_soak ktap_add "the_figure_$name" a_figure $name
	done
	;;
nvme)
	add three_ways_to_bind
	ktap_add nvme_in_engines nvme_jobs engines first-256M
	ktap_add a_window nvme_jobs engines --window 's/--window/--runs 1 &/'
	;;
edu) add firmware_fills_a_buffer ;;
esac
ktap_main
