#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Print what the headers in uapi/, or in the directory $1, define. The compiler
# lists the names, and a program that it builds from that list prints the values.
. "$(dirname "$0")/../../lib/ktap.sh"
set -e

# These move with each release, or each addition.
moving='^(DPUSCOPE_VERSION|DPUSCOPE_WIRE_VERSION_MAX|__.*|DPUSCOPE_(SLOT_)?A_MAX)$'

macros() {
	comm -13 <(clang -dM -E system.h | sort) <(clang -dM -E all.h | sort) |
		awk -v moving="$moving" 'NF > 2 && $2 !~ moving && $2 !~ /\(/ { print "MACRO(" $2 ");" }'
}

declarations() {
	clang -fsyntax-only -Xclang -ast-dump=json all.h | jq -r --arg moving "$moving" '
		# The members of an anonymous union count as members of the structure around it.
		def fields: .inner[] | if .kind == "RecordDecl" and .name == null then fields
			else select(.kind == "FieldDecl" and .name != null) end;
		.inner[] | (.name // "") as $name |
		if .kind == "EnumDecl" then
			.inner[].name | select(test("^DPUSCOPE"; "i") and (test($moving) | not)) |
			"ENUM(\"\($name)\", \(.));"
		elif $name | startswith("dpuscope") | not then
			empty
		elif .kind == "RecordDecl" then
			"\(.tagUsed) \($name)" as $type | "SIZE(\($type));",
			(fields | (.type.qualType | sub(" \\["; "[")) as $spelling |
				"FIELD(\($type), \(.name), \"\($spelling)\");")
		else
			"puts(\"\($name) = \(.type.qualType)\");"
		end'
}

headers=$(realpath "${1:-$checkout/uapi}")
cd "$suite_dir"
sed -n '/^#include </p' "$headers"/*.h >system.h
printf '#include "%s"\n' "$headers"/*.h >all.h
{
	cat <<-'END'
		#include <stddef.h>
		#include <stdio.h>
		#include "all.h"

		static void text(const char *name, const char *value)
		{
			printf("%s = \"%s\"\n", name, value);
		}

		static void number(const char *name, long long value)
		{
			printf(value > 0xfffffff ? "%s = %#llx\n" : "%s = %lld\n", name, value);
		}

		#define MACRO(name) _Generic((name), char *: text, default: number)(#name, name)
		#define ENUM(type, name) printf("enum %s %s = %d\n", type, #name, name)
		#define SIZE(type) printf("%s = %zu bytes\n", #type, sizeof(type))
		#define FIELD(type, name, own) \
			printf("%s.%s = %s at %zu\n", #type, #name, own, offsetof(type, name))

		int main(void)
		{
	END
	macros
	declarations
	echo '}'
} >values.c
clang -o values values.c
./values
