# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the comparisons that measure "dpuscope compare" itself.

# alarm_share OLD_GLOB NEW_GLOB: the percentage of the pairs of two files that show a loss.
alarm_share() {
	local old new pairs=0 alarms=0

	for old in $1; do
		for new in $2; do
			[[ $old != "$new" ]] || continue
			pairs=$((pairs + 1))
			dpuscope compare "$old" "$new" &>verdict && continue
			[[ $(<verdict) == *'significant loss'* ]] || fail "$(<verdict)"
			alarms=$((alarms + 1))
		done
	done
	echo "$alarms of $pairs pairs raise an alarm" >&2
	jq -n "100 * $alarms / $pairs"
}
