// SPDX-License-Identifier: GPL-2.0
/* The module and the tools must read a number alike. */
#include "fuzz.h"
#include "kmod/core/parse.h"
#include "base/units.h"

static void check_size(const char *text)
{
	struct dpuscope_error err;
	uint64_t tools = 0, again;
	u64 module = 0;
	int ret = dpuscope_parse_size("size", text, &module, &err);

	assert(!ret == !units_parse_size("size", text, &tools));
	assert(module == tools);
	if (ret)
		fuzz_check_text(err.text, sizeof(err.text));
	else
		assert(!units_parse_size("size", units_size(tools).text, &again) && again == tools);
}

static void check_number(const char *text)
{
	struct dpuscope_error err;
	uint64_t tools = 0;
	u64 module = 0;
	int ret = dpuscope_parse_u64("count", text, 1, U64_MAX, &module, &err);

	assert(!ret == !units_parse_u64("count", text, 1, UINT64_MAX, &tools));
	assert(module == tools);
	assert(ret || module == strtoull(text, NULL, 10));
}

void fuzz(char *text, size_t len __maybe_unused)
{
	uint64_t ns;

	check_size(text);
	check_number(text);
	if (!units_parse_duration("time", text, &ns))
		assert(ns && ns <= INT64_MAX);
}
