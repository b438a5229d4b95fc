#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Where the simulated card looks for the access key. An exporter and an importer that both
# had it in the wrong place would still agree, so no outside program checks this.
# shellcheck source=selftests/lib/card.sh
. "$(dirname "$0")/../lib/card.sh"

# Prints the bytes of COMMAND in which a changed bit makes the access keys differ.
bytes_of_access_key() {
	local syndrome

	printf -v syndrome 'syndrome %#x' $((0x510000 + wrong_access_key))
	# shellcheck disable=SC2016
	on_card '' sh -c 'for byte in $(seq 0 "$2"); do
			card-client edit "$1" "$((byte * 8 + 7))^" | grep -q "$3\$" && echo "$byte"
		done' sh "$1" "$(($2 - 1))" "$syndrome" | xargs
}

test_allow_reads_the_access_key_from_bytes_32_to_63() {
	expect_eq "$(bytes_of_access_key ALLOW_OTHER_VHCA_ACCESS 64)" "$(seq -s ' ' 32 63)"
}

test_an_alias_reads_the_access_key_from_bytes_32_to_63() {
	expect_eq "$(bytes_of_access_key CREATE_GENERAL_OBJECT 80)" "$(seq -s ' ' 32 63)"
}

# In the kernel's structures a member has one byte for each bit of the command.
test_the_fields_are_where_linux_has_them() {
	local field command member header

	header=$(find -L "$("$checkout/selftests/lab/kernel" 6.12)" -maxdepth 8 \
		-path '*/include/linux/mlx5/mlx5_ifc.h' -print -quit)
	[[ $header ]] || fail "the headers of Linux 6.12 have no mlx5_ifc.h"
	cat >fields.c <<-END
		#include <stddef.h>
		#include <stdio.h>
		#define BIT(n) (1U << (n))
		#define BIT_ULL(n) (1ULL << (n))
		#define DECLARE_FLEX_ARRAY(type, name) type name[0]
		typedef unsigned char u8;
		#include "$header"
		#include "$checkout/selftests/card/layout.h"
		#define SAME(field, type, member) \\
			if (field.offset != offsetof(type, member) || \\
			    field.width != sizeof(((type *)0)->member)) \\
				puts(#member " differs");
		int main(void) {
	END
	while read -r field command member; do
		echo "SAME($field, struct mlx5_ifc_${command}_bits, $member)"
	done >>fields.c <<-'END'
		ALLOW_ACCESS_KEY allow_other_vhca_access_in access_key
		ALLOW_OBJECT_TYPE allow_other_vhca_access_in object_type_to_be_accessed
		ALLOW_OBJECT_ID allow_other_vhca_access_in object_id_to_be_accessed
		ALIAS_ACCESS_KEY create_alias_obj_in alias_ctx.access_key
		ALIAS_VHCA_ID create_alias_obj_in alias_ctx.vhca_id_to_be_accessed
		ALIAS_OBJECT_ID create_alias_obj_in alias_ctx.object_id_to_be_accessed
		ALIAS_OBJECT_TYPE create_alias_obj_in hdr.obj_type
		ALIAS_IS_ALIAS create_alias_obj_in hdr.op_param.create.alias_object
		MKEY_PD create_mkey_in memory_key_mkey_entry.pd
		MKEY_QPN create_mkey_in memory_key_mkey_entry.qpn
		MKEY_TAG create_mkey_in memory_key_mkey_entry.mkey_7_0
		MKEY_START create_mkey_in memory_key_mkey_entry.start_addr
		MKEY_LENGTH create_mkey_in memory_key_mkey_entry.len
		MKEY_LOCAL_READ create_mkey_in memory_key_mkey_entry.lr
		MKEY_LOCAL_WRITE create_mkey_in memory_key_mkey_entry.lw
		MKEY_REMOTE_READ create_mkey_in memory_key_mkey_entry.rr
		MKEY_REMOTE_WRITE create_mkey_in memory_key_mkey_entry.rw
		CAP_VHCA_ID cmd_hca_cap vhca_id
		CAP_HCA_CAP_2 cmd_hca_cap hca_cap_2
		CAP2_OBJECT_TO_OBJECT cmd_hca_cap_2 cross_vhca_object_to_object_supported
		CAP2_ALLOWED_OBJECTS cmd_hca_cap_2 allowed_object_for_other_vhca_access
	END
	echo 'puts("compared"); }' >>fields.c
	expect_ok cc -o fields fields.c
	expect_eq "$(./fields)" compared
}

ktap_main
