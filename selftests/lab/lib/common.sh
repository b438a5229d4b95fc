# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Paths, messages and the cache, for the lab's scripts on the machine.

lab=$(realpath "${BASH_SOURCE[0]%/*}/..")
checkout=${lab%/selftests/lab}
cache=$(realpath -m "${XDG_CACHE_HOME:-$HOME/.cache}/dpuscope")

PATH=$PATH:/usr/sbin:/sbin

# Our builds must not inherit the variables or job slots of a calling make.
unset MAKEFLAGS MAKELEVEL MFLAGS MAKEOVERRIDES

say() {
	echo "lab: $*" >&2
}

die() {
	say "$@"
	exit 255
}

[[ $checkout != *[[:space:]]* ]] ||
	die "make and kbuild cannot work in a path with a space: move '$checkout'"

# Print a short name for what is on stdin.
digest() {
	sha256sum | cut -c1-12
}

# once DIR CMD...: have CMD fill DIR, unless that has been done. Other callers
# wait meanwhile, and an attempt that was interrupted is made again.
once() {
	local dir=$1 lock

	[[ -e $dir/.done ]] && return
	mkdir -p "$dir"
	exec {lock}>"$dir.lock"
	if ! flock -n "$lock"; then
		say "waiting for another process to finish $dir"
		flock "$lock"
	fi
	if [[ ! -e $dir/.done ]]; then
		"${@:2}" >&2
		touch "$dir/.done"
	fi
	exec {lock}>&-
}

# download DIR CMD...: fetch the packages that CMD names.
download() {
	local names

	# shellcheck disable=SC2086
	names=$("${@:2}") && (cd "$1" && apt-get download -qq -o APT::Sandbox::User=root $names)
}

# unpack DIR CMD...: make DIR hold the files of the packages that CMD names.
unpack() {
	rm -rf "$1"
	mkdir -p "$1"
	if ! download "$@" 2>/dev/null; then
		"$checkout/scripts/deps" --update
		download "$@" || die "cannot download the packages for $1: apt needs Debian 12's" \
			"main and security archives. A kernel of your own can be given as --kernel PATH"
	fi
	find "$1" -maxdepth 1 -name '*.deb' -print0 | xargs -0 -P4 -I{} dpkg -x {} "$1"
	rm "$1"/*.deb
}
