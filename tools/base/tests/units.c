// SPDX-License-Identifier: GPL-2.0
/* Tests how sizes, numbers and times are read and printed. */
#include "base/tests/unit.h"
#include "base/units.h"

struct sample {
	const char *text;
	uint64_t value;
};

TEST(sizes_are_decimal_digits_and_powers_of_1024)
{
	static const struct sample samples[] = {
		{ "0", 0 }, { "1", 1 }, { "4097", 4097 }, { "64B", 64 }, { "010K", 10240 },
		{ "08k", 8192 }, { "256m", 256 << 20 }, { "256MiB", 256 << 20 },
		{ "2G", 1ULL << 31 }, { "4gib", 1ULL << 32 }, { "4294967297", (1ULL << 32) + 1 },
		{ "16777215T", 0xffffffULL << 40 }, { "18446744073709551615", UINT64_MAX },
	};
	uint64_t bytes;

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		assert_ok(units_parse_size("--size", samples[i].text, &bytes));
		assert_int_equal(bytes, samples[i].value);
		assert_ok(units_parse_size("--size", units_size(bytes).text, &bytes));
		assert_int_equal(bytes, samples[i].value);
	}
}

TEST(bad_sizes_are_refused)
{
	static const char *const bad[] = {
		"", "K", "-1", "+1", " 1", "1 K", "1.5M", "0x10",
		"1KK", "1Ki", "1MB", "1P", "1\xff",
	};
	uint64_t bytes = 7;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_error(units_parse_size("--size", bad[i], &bytes), EUSAGE, "not a size");
	assert_error(units_parse_size("-s", "16777216T", &bytes), EUSAGE, "too large");
	assert_error(units_parse_size("-s", "18446744073709551616", &bytes), EUSAGE, "too large");
	assert_int_equal(bytes, 7);
}

TEST(numbers_keep_to_their_range)
{
	uint32_t value;

	assert_ok(units_parse_u32("--runs", "010", 1, 10, &value));
	assert_int_equal(value, 10);
	assert_error(units_parse_u32("--runs", "11", 1, 10, &value), EUSAGE, "from 1 to 10");
	assert_error(units_parse_u32("--runs", "0", 1, 10, &value), EUSAGE, "--runs: '0'");
	assert_error(units_parse_u32("--runs", "4294967297", 1, 10, &value), EUSAGE, "--runs");
	assert_error(units_parse_u32("--runs", "-1", 0, UINT32_MAX, &value), EUSAGE, "--runs");
}

TEST(durations_are_exact)
{
	static const struct sample samples[] = {
		{ "1ns", 1 }, { "100us", 100000 }, { "10ms", 10000000 }, { "2", 2000000000 },
		{ "0.1s", 100000000 }, { ".25ms", 250000 }, { "1.5m", 90000000000 },
		{ "1h", 3600000000000 }, { "0.000000001", 1 },
	};
	static const char *const bad[] = { "", ".", "s", "0", "0.0ms", "-1", "1d", "9999999999h" };
	uint64_t ns;

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		assert_ok(units_parse_duration("--duration", samples[i].text, &ns));
		assert_int_equal(ns, samples[i].value);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_error(units_parse_duration("--duration", bad[i], &ns), EUSAGE, "--duration");
}

TEST(figures_round_into_the_right_unit)
{
	assert_string_equal(units_size(4097).text, "4097");
	assert_string_equal(units_size(1536 << 10).text, "1536K");
	assert_string_equal(units_bytes(1023).text, "1023 B");
	assert_string_equal(units_bytes(1536).text, "1.500 KiB");
	assert_string_equal(units_bytes((1 << 20) - 1).text, "1.000 MiB");
	assert_string_equal(units_rate(812.3 * (1 << 20)).text, "812.3 MiB/s");
	assert_string_equal(units_time(12345678).text, "12.35 ms");
	assert_string_equal(units_time(9999900).text, "10.00 ms");
	assert_string_equal(units_time(5e12).text, "5000 s");
}

UNIT_MAIN(cmocka_unit_test(sizes_are_decimal_digits_and_powers_of_1024),
	  cmocka_unit_test(bad_sizes_are_refused),
	  cmocka_unit_test(numbers_keep_to_their_range),
	  cmocka_unit_test(durations_are_exact),
	  cmocka_unit_test(figures_round_into_the_right_unit))
