# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034
# The lab's own kernel modules. Each is built once for a kernel, in the cache.

# The path of each module that is built, by name.
declare -A lab_modules=()

# build_lab_module DIR NAME SOURCE...
build_lab_module() {
	cp "${@:3}" "$1"
	make -s -C "$kernel_dir/build" M="$1" CONFIG_DEBUG_INFO_BTF_MODULES= modules ||
		die "cannot build the module $2"
}

# prepare_lab_module NAME [HEADER]...
prepare_lab_module() {
	local sources=("$lab/$1"/{Kbuild,"$1.c"} "${@:2}") dir

	dir=$kernel_dir/$1/$(cat "${sources[@]}" | digest)
	once "$dir" build_lab_module "$dir" "$1" "${sources[@]}"
	lab_modules[$1]=$dir/$1.ko
}
