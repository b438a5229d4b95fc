#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A library that is absent or too old costs only its feature, and both the build and the
# command say so. These builds start from the checkout's objects, and so they only link.
. "$(dirname "$0")/../lib/ktap.sh"
. "$checkout/selftests/lib/synthetic.sh"

stored=$checkout/selftests/fixtures/stored/0.1.0
out=$suite_dir/build
PATH=$out/bin:$PATH

# Gives the case its own copy of pkg-config's files, and a place for headers to hide others.
copy_system() {
	local dir

	mkdir -p pc include/infiniband
	for dir in $(pkg-config --variable pc_path pkg-config | tr : ' '); do
		[[ ! -d $dir ]] || find "$dir/" -name '*.pc' -exec cp -nt pc {} +
	done
}

build() {
	expect_ok env PKG_CONFIG_LIBDIR="$PWD/pc" make -s -C "$checkout/tools" O="$out" \
		CPPFLAGS="-I$PWD/include"
}

expect_no_link_to() {
	expect_no_match "$(readelf -d "$out/bin/dpuscope")" "NEEDED.*lib($1)"
}

test_without_any_optional_library() {
	local name

	copy_system
	rm -f pc/{libtraceevent,libtracefs,ncursesw}.pc
	echo '#error absent' >include/csv.h
	: >include/infiniband/mlx5dv.h
	build
	for name in libtraceevent libtracefs ncursesw libcsv rdma-core; do
		expect_match "$stderr" "leaving out [^,]*, which needs $name"
	done
	expect_no_link_to 'traceevent|tracefs|ncurses|csv'

	expect_error 1 'trace.dat: .*leaves out.*libtraceevent' dpuscope report "$stored/trace.dat"
	expect_ok dpuscope report "$stored/trace.txt" --json
	expect_json '.samples > 0'
	expect_error 1 'leaves out.*libcsv' dpuscope compare "$stored"/{times_sample.csv,bench.json}
	expect_error 1 'leaves out.*libcsv' dpuscope report "$stored/bw_sample.csv" --html page
	expect_ok dpuscope compare "$stored"/bench.json{,}
	run dpuscope-agent probe
	expect_match "$stdout$stderr" 'leaves out the engine dma'

	synthetic_host 16 0xa2d6
	expect_ok script -qec 'dpuscope top -d 0.1 1' /dev/null
	expect_match "$stdout" 'leaves out the full screen.*mlx5_0'
}

test_a_library_that_is_too_old() {
	copy_system
	sed -i 's/^Version:.*/Version: 1.0.2/' pc/libtraceevent.pc
	build
	expect_match "$stderr" 'leaving out recording, which needs .*libtraceevent 1.1'
	expect_no_link_to 'traceevent|tracefs'
	expect_ok dpuscope report "$stored/trace.txt"
}

test_without_zstd() {
	copy_system
	rm pc/libzstd.pc
	sed -i '/^Requires/s/libzstd[^,]*,\?//' pc/*.pc
	build
	expect_match "$stderr" 'leaving out .*, which needs libzstd'
	expect_no_link_to zstd
	expect_error 1 'leaves out.*libzstd' dpuscope report "$stored/trace.dat"
}

test_a_library_that_is_installed_later_is_used() {
	copy_system
	build
	expect_no_match "$stderr" 'libzstd|libcsv'
	expect_ok dpuscope report "$stored/trace.dat"
	expect_ok dpuscope compare "$stored"/bw_sample.csv{,}
}

need_command pkg-config jq readelf script
mkdir "$out"
flock "$checkout/build/.lock" cp -a "$checkout/build/tools" "$out"
ktap_main
