# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# The function under test: whether we may have it, and putting it back.

bdf='' lock='' claimed=0 tried=0 our_modules=()

is_bound() {
	grep -qsxF "$bdf" /sys/class/dpuscope/*/bdf
}

current_driver() {
	local link

	link=$(readlink "$sysfs/driver")
	echo "${link##*/}"
}

find_function() {
	# shellcheck disable=SC2016
	local filter='($name | ascii_downcase) as $bdf | first(.devices[] | select(.device == $bdf or
		.device == "0000:\($bdf)" or .netdev == $name or .rdma_device == $name)) |
		"\(.device) \(.engine)"'

	read -r bdf engine < <(dpuscope list --all --json | jq -r --arg name "$device" "$filter")
	# A function needs no RDMA device of the kernel's for the engine dma.
	[[ $bdf ]] || read -r bdf engine < <(dpuscope doctor "$device" --engine dma --json 2>/dev/null |
		jq -r '.dma.functions[] | select(.device) | "\(.subject) dma"')
	if [[ -z $bdf ]]; then
		describe "The functions that there are" dpuscope list --all
		stop "there is no RDMA or NVMe function '$device'"
		return
	fi
	sysfs=/sys/bus/pci/devices/$bdf
	driver=$(current_driver)
	subject="$bdf, with the engine $engine"
}

# A job would take the buffer of a binding that is someone else's, and add to its totals.
must_be_unbound() {
	! is_bound || stop "$bdf is bound to dpuscope, and is left so; unbind it first"
}

claim_function() {
	must_be_unbound || return
	claimed=1
}

# Whatever a step has left. Unbinding gives the function back to its driver.
release_function() {
	((claimed)) || return 0
	! is_bound || dpuscope unbind "$bdf" >>"$body" 2>&1
	[[ $engine != nvme || -z $driver || -e $sysfs/driver ]] ||
		{ echo "$bdf" >"/sys/bus/pci/drivers/$driver/bind"; } 2>>"$body"
	claimed=0
}

# A first bind loads the modules, also from a checkout, and tells whether it is emulated.
try_function() {
	local module answer

	# One check at a time, or one would unload the modules under the other.
	[[ $lock ]] || exec {lock}>/run/dpuscope-hardware-check.lock
	flock -n "$lock" || stop "another hardware check is running" || return
	claim_function || return
	if [[ $engine == nvme && $driver && -z $force ]]; then
		stop "the $driver driver has $bdf; --force lets the check take it, if it is idle"
		return
	fi
	tried=1
	# They are unloaded in the order of the list, so the core ends up last.
	for module in dpuscope "dpuscope_$engine"; do
		[[ -d /sys/module/$module ]] || our_modules=("$module" "${our_modules[@]}")
	done
	step "${prefix}bind" 300 dpuscope bind "$bdf" --engine "$engine" ${force:+--force} --json ||
		stop "$bdf cannot be bound: $(tail -n 1 "$step_log")" || return
	[[ $(<"$step_log") =~ \"emulated\":\ *true ]] && answer=yes || answer=no
	[[ $emulated == yes ]] || emulated=$answer
	show /sys/module/dpuscope/{version,srcversion} >>"$body"
	release_function
}

# Unloading would end the work of devices that others have bound meanwhile.
is_needed() {
	local users=${1#dpuscope}

	grep -qs "^${users#_}" /sys/class/dpuscope/*/engine
}

put_back() {
	local module left=()

	((tried)) || return 0
	release_function
	for module in "${our_modules[@]}"; do
		[[ -d /sys/module/$module ]] || continue
		if is_needed "$module"; then
			conclude skipped "unloading $module" "another program has begun to use it"
		else
			rmmod "$module" 2>>"$body" || left+=("$module is still loaded.")
		fi
	done
	[[ $(current_driver) == "$driver" ]] || left+=("$bdf is not back with ${driver:-no driver}.")
	if ((${#left[@]})); then
		conclude FAILED "putting back" "${left[*]}"
	else
		conclude passed "putting back"
	fi
}
