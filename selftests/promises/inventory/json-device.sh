#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Print the JSON fields of the commands that need the module, and of buffer.json.
. "$(dirname "$0")/../../lib/ktap.sh"
. "$(dirname "$0")/../../lib/engine.sh"
. "$(dirname "$0")/../../lib/profile.sh"
. "$(dirname "$0")/../../lib/spare.sh"
set -eE
trap 'ktap_trap_error $?' ERR

list_rdma() {
	dpuscope list --all --json >list.1.json
	dpuscope bind "$dev" --json >bind.json
	defer unbind_if_bound "$dev"

	dpuscope top --json -d 0.5 >top.json &
	wait_for 60 test -s top.json
	bench --size 64:512 --runs 6 --count 2 --depth 1 --initiator host --tag t \
		--agent-arg --relaxed-ordering --json >bench.1.json
	wait_for 60 grep -q '"pid":' top.json
	kill -TERM $!
	wait $!
	bench --direction to-dpu --input absent --json >bench.2.json 2>/dev/null || (($? == 1))

	dpuscope recv -p "$dev" -o copy -s 4K --json >recv.json </dev/null 2>recv.log &
	wait_for 60 handover_is_there
	cp buffer.json buffer.1.json
	# shellcheck disable=SC2016
	tar -c descriptor.bin buffer.json | remote sh -c 'dir=$(mktemp -d) && cd "$dir" && tar x &&
		dpuscope-agent send -f buffer.json --json && rm -r "$dir"' >send.json
	wait $!

	dpuscope list --json >list.2.json
	dpuscope stat --json >stat.json
	dpuscope profile -p "$dev" --json >profile.json
	dpuscope softroce verify --json >softroce.json
	dpuscope unbind "$dev" --json >unbind.json
}

# Only these engines skip a size, and list segments.
list_others() {
	spare_disk disk 1M
	spare_add nvme nvme,drive=disk
	spare_plug
	dpuscope bench -p "${spare[nvme]}" --force --size 256:512 --runs 1 --count 1 \
		--json >bench.3.json 2>bench.log || fail "$(<bench.log)"
	dpuscope bind "${spare[nvme]}" --engine export --force >/dev/null
	defer unbind_if_bound "${spare[nvme]}"
	put "$debugfs/${spare[nvme]}/buffer/size" 4K
	cp "$debugfs/${spare[nvme]}/buffer/info" buffer.2.json
}

need_lab pair
need_module dpuscope dpuscope-rdma dpuscope-export
cd "$suite_dir"
list_rdma
list_others
jq -rnf "$checkout/selftests/promises/inventory/fields.jq" -- *.json
