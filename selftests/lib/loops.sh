# shellcheck shell=bash
# The product's loops as programs of their own, from selftests/loops/.

# shellcheck disable=SC2154
need_loops() {
	need_card
	env -u MAKEFLAGS -u MAKELEVEL flock "$checkout/build/.lock" make -s -C "$checkout" loops \
		>/dev/null || fail "make loops failed"
}
