#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Print the modules' files, parameters, trace events and counters, and the keys in their text.
. "$(dirname "$0")/../../lib/ktap.sh"
. "$(dirname "$0")/../../lib/sampler.sh"
set -eE
trap 'ktap_trap_error $?' ERR

# All but the files that the kernel gives each device and each PMU.
files() {
	find "$@" -mindepth 1 \( -name power -o -name subsystem -o -name uevent -o -name dev \
		-o -name type -o -name perf_event_mux_interval_ms \) -prune -o \
		! -type d -printf 'file %p = %M\n'
}

parameters() {
	local module

	for module in dpuscope dpuscope-{dma,rdma,nvme,export} pmu_logger; do
		echo "module $module = $(modinfo -F name "$module")"
		modinfo -F parmtype "$module" | sed "s/^/module $module /; s/:/ = /"
	done
}

# Readers find a field by its name, so its offset is no promise.
trace_events() {
	awk '$1 == "name:" { event = $2 }
	/^\tfield:/ && !/ common_/ {
		split($0, parts, /[:;]/)
		type = name = parts[2]
		sub(/ [^ ]*$/, "", type)
		sub(/.* /, "", name)
		sub(/\[.*/, "", name)
		print "event " event " field " name " = " type ", " parts[6] " bytes"
	}
	/^print fmt:/ {
		split($0, parts, "\"")
		for (i = split(parts[2], words, " "); i > 0; i--)
			if (sub(/=/, " = ", words[i]))
				print "event " event " text " words[i]
	}' "$tracefs"/events/dpuscope/*/format
}

# The codes from 0x101 on are for the RDMA driver's own counters.
counters() {
	awk '!/ code=0x[0-9a-f][0-9a-f][0-9a-f]/ { print "counter " $1 " = " $2, $3, $4 }' \
		"$debugfs/$dev/counters"
}

keys() {
	local file

	for file; do
		grep -oE '[a-z0-9_]+=' "$debugfs/$dev/$file" | sed "s/\(.*\)=/key $file \1 = text/"
	done
}

metrics() {
	dpuscope stat --prometheus | awk '$2 == "TYPE" { print "metric " $3 " = " $4 }
	/^[a-z].*\{/ {
		for (i = split($0, parts, /[{,]/); i > 1; i--)
			if (sub(/=.*/, "", parts[i]))
				print "metric " parts[1] " " parts[i] " = label"
	}'
}

need_lab pair
need_tracing
need_module dpuscope dpuscope-rdma pmu_logger
use_engine rdma
allocate 4K
remote dpuscope-agent serve - <"$debugfs/$dev/buffer/descriptor" >&2 &
transfer to-host
name=$(basename "$(class_of "$dev")")
pmu=/sys/bus/event_source/devices/$name
{
	files "$debugfs" /sys/kernel/debug/cci_pmu_logger "/sys/class/dpuscope/$name/" "$pmu/" \
		/sys/module/{dpuscope*/,pmu_logger/}parameters
	stat -c 'file %n = %A' "/dev/$name"
	grep -H '' "$pmu"/{events,format}/* | sed "s|^$pmu/\([^:]*\):|pmu \1 = |"
	parameters
	trace_events
	counters
	keys transfer values observer counters
	metrics
} | sed "s/$dev/<bdf>/; s/$name/dpuscope<N>/"
allocate 0
wait $!
