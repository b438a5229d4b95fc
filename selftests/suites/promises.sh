#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every interface against its record in selftests/promises/. A guest has the
# part that needs the module, and the machine has the rest.
. "$(dirname "$0")/../lib/ktap.sh"

promises=$checkout/selftests/promises

# keeps AREA
keeps() {
	"$promises/inventory/$1.sh" >"$suite_dir/$1"
	"$promises/compare" "$promises/record/$1" "$suite_dir/$1"
}

# expect_broken RECORD INVENTORY REGEX...: and --add does not cover it up.
expect_broken() {
	local pattern

	cp "$1" record
	expect_error 1 'would break programs' "$promises/compare" --add record "$2"
	cmp "$1" record
	for pattern in "${@:3}"; do
		expect_match "$stdout" "$pattern"
	done
}

# None of these edits touches the text of a value that it changes.
edited_headers_are_caught() {
	cp -r "$checkout/uapi" .
	sed -i '/DPUSCOPE_CMD_OBSERVE,/d' uapi/dpuscope_netlink.h
	sed -i 's/__u64 unmap_ns;/__u32 first; &/; s/__s32 numa_node/__u32 numa_node/' uapi/dpuscope_ioctl.h
	"$promises/inventory/uapi.sh" uapi >inventory
	expect_broken "$promises/record/uapi" inventory \
		'removed: enum dpuscope_cmd DPUSCOPE_CMD_OBSERVE = 6' \
		'changed: enum dpuscope_cmd DPUSCOPE_CMD_COUNTER_GET was 7, is 6' \
		'changed: DPUSCOPE_IOC_BUFFER_FREE was 0x8008d502, is 0x8010d502' \
		'changed: struct dpuscope_buffer_freed was 8 bytes, is 16 bytes' \
		'changed: struct dpuscope_buffer_freed.unmap_ns was __u64 at 0, is __u64 at 8' \
		'changed: struct dpuscope_buffer_params.numa_node was __s32 at 12, is __u32 at 12'
}

edited_json_is_caught() {
	grep '^model ' "$promises/record/json" >promised
	dpuscope model --gen 4 --lanes 16 --mps 256 --size 64K --json |
		jq 'del(.lanes) | .gen |= tostring | .size_bytes = null | .mps_bytes = 0.5' >model.json
	jq -rnf "$promises/inventory/fields.jq" model.json >inventory
	expect_broken promised inventory 'removed: model .lanes' \
		'model .gen was integer, is string' \
		'model .size_bytes was integer, is null' 'model .mps_bytes was integer, is number'
}

an_addition_fails_until_it_is_recorded() {
	cp "$promises/record/options" record
	{ cat record; echo 'dpuscope list --novel = value'; } >inventory
	expect_error 1 'make promises' "$promises/compare" record inventory
	expect_eq "$stdout" 'new: dpuscope list --novel = value'
	expect_ok "$promises/compare" --add record inventory
	expect_ok "$promises/compare" record inventory
	run diff "$promises/record/options" record
	expect_match "$stdout" $'^[0-9]+a[0-9]+\n> dpuscope list --novel = value$'
}

# Such a line promises nothing, and fails on the first run in which the field has a value.
no_field_is_recorded_as_only_null() {
	run grep -h ' = null$' "$promises"/record/json*
	((status == 1)) || fail "add to the record the types that these fields have when they are known"
}

# The guest has shown that the record's files are the module's.
the_abi_pages_name_every_file() {
	sed -n 's/^file \(\/sys\/.*\) = .*/\1/p' "$promises/record/kernel" | sort >files
	sed -n 's/^What:\t*//p' "$checkout"/Documentation/ABI/* | awk '
		!match($0, /<0-[0-9]>$/) { print; next }
		{ for (i = substr($0, RSTART + 3, 1); i >= 0; i--) print substr($0, 1, RSTART - 1) i }' |
		sort >documented
	[[ -s files ]] || fail "the record has no files"
	diff files documented || fail "Documentation/ABI lacks the files with <, and wrongly has those with >"
}

if [[ ${LAB_ROLE-} ]]; then
	areas=(kernel json-device) others=()
else
	need_command clang jq mock-verbs
	areas=(uapi options json)
	others=(edited_headers_are_caught edited_json_is_caught
		an_addition_fails_until_it_is_recorded no_field_is_recorded_as_only_null
		the_abi_pages_name_every_file)
fi
for name in "${areas[@]}"; do
	ktap_add "${name}_is_as_recorded" keeps "$name"
done
for name in "${others[@]}"; do
	ktap_add "$name" "$name"
done
ktap_main
