// SPDX-License-Identifier: GPL-2.0
/* Parses and prints numbers, sizes and times. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "common/number.h"

static const char size_letters[] = "KMGT";

int units_parse_u64(const char *what, const char *text, uint64_t min, uint64_t max,
		    uint64_t *value)
{
	__u64 number;

	if (dpuscope_read_number(text, &number) || number < min || number > max)
		return error_usage("%s: '%s' is not a whole number from %" PRIu64 " to %" PRIu64,
				   what, text, min, max);
	*value = number;
	return 0;
}

int units_parse_u32(const char *what, const char *text, uint32_t min, uint32_t max,
		    uint32_t *value)
{
	uint64_t wide = 0;
	int err = units_parse_u64(what, text, min, max, &wide);

	if (!err)
		*value = wide;
	return err;
}

int units_parse_size(const char *what, const char *text, uint64_t *bytes)
{
	__u64 number;
	int err = dpuscope_read_size(text, &number);

	if (err == -EINVAL)
		return error_set(EUSAGE,
				 "%s: '%s' is not a size; write digits and K, M, G or T (powers of 1024), as in 4096, 64K or 256MiB",
				 what, text);
	if (err)
		return error_usage("%s: '%s' is too large for 64 bits", what, text);
	*bytes = number;
	return 0;
}

/* Returns 0 if @suffix is not a unit. */
int units_parse_duration(const char *what, const char *text, uint64_t *ns)
{
	__u64 value = 0;
	int err = dpuscope_read_duration(text, &value);

	if (err == -EINVAL)
		return error_set(EUSAGE,
				 "%s: '%s' is not a time; write one as in 500us, 10ms, 1.5s or 2m",
				 what, text);
	if (err)
		return error_usage("%s: '%s' is too long", what, text);
	if (!value)
		return error_usage("%s: '%s' is no time at all; give more than 0", what, text);
	*ns = value;
	return 0;
}

struct units_text units_size(uint64_t bytes)
{
	struct units_text out;
	size_t power = 0;

	while (bytes && !(bytes % 1024) && size_letters[power]) {
		bytes /= 1024;
		power++;
	}
	snprintf(out.text, sizeof(out.text), "%" PRIu64 "%c", bytes,
		 power ? size_letters[power - 1] : '\0');
	return out;
}

static struct units_text scaled(double value, double step, const char *const *names,
				const char *suffix)
{
	const char *const *name = names;
	struct units_text out;
	int decimals;

	for (; value >= step - 0.05 && name[1]; name++)
		value /= step;
	if (name == names || value >= 999.95)
		decimals = 0;
	else
		decimals = value >= 99.995 ? 1 : value >= 9.9995 ? 2 : 3;
	snprintf(out.text, sizeof(out.text), "%.*f %s%s", decimals, value, *name, suffix);
	return out;
}

static const char *const byte_names[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL };

struct units_text units_exact(uint64_t bytes)
{
	const char *const *name = byte_names;
	struct units_text out;

	for (; bytes && !(bytes % 1024); name++)
		bytes /= 1024;
	snprintf(out.text, sizeof(out.text), "%" PRIu64 " %s", bytes, *name);
	return out;
}

struct units_text units_bytes(double bytes)
{
	return scaled(bytes, 1024, byte_names, "");
}

struct units_text units_rate(double bytes_per_s)
{
	return scaled(bytes_per_s, 1024, byte_names, "/s");
}

struct units_text units_time(double ns)
{
	static const char *const names[] = { "ns", "us", "ms", "s", NULL };

	return scaled(ns, 1000, names, "");
}
