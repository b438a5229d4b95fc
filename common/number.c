// SPDX-License-Identifier: GPL-2.0
#include "number.h"

#define SECOND_NS	1000000000ULL

int dpuscope_read_digits(const char **text, __u64 *value)
{
	const char *start = *text;
	int ret = 0;

	for (*value = 0; **text >= '0' && **text <= '9'; ++*text) {
		unsigned int digit = **text - '0';

		if (*value > (~0ULL - digit) / 10)
			ret = -ERANGE;
		*value = *value * 10 + digit;
	}
	return *text == start ? -EINVAL : ret;
}

int dpuscope_read_number(const char *text, __u64 *value)
{
	int ret = dpuscope_read_digits(&text, value);

	return *text ? -EINVAL : ret;
}

/* Returns the power of two that @suffix stands for, or -EINVAL. */
static int unit_shift(const char *suffix)
{
	static const char letters[] = "KkMmGgTt";
	const char *letter;

	if (!*suffix || !strcmp(suffix, "B"))
		return 0;
	letter = strchr(letters, *suffix);
	if (!letter || (suffix[1] && strcasecmp(suffix + 1, "iB")))
		return -EINVAL;
	return 10 * ((letter - letters) / 2 + 1);
}

int dpuscope_read_size(const char *text, __u64 *bytes)
{
	__u64 number;
	int ret = dpuscope_read_digits(&text, &number);
	int shift = unit_shift(text);

	if (shift < 0 || ret == -EINVAL)
		return -EINVAL;
	if (ret || number > ~0ULL >> shift)
		return -ERANGE;
	*bytes = number << shift;
	return 0;
}

/* Returns the nanoseconds that @suffix stands for, or 0. */
static __u64 unit_ns(const char *suffix)
{
	static const struct {
		const char *name;
		__u64 ns;
	} units[] = {
		{ "ns", 1 }, { "us", 1000 }, { "ms", 1000000 }, { "s", SECOND_NS },
		{ "", SECOND_NS }, { "m", 60 * SECOND_NS }, { "h", 3600 * SECOND_NS }, {}
	};
	size_t i = 0;

	while (units[i].name && strcmp(suffix, units[i].name))
		i++;
	return units[i].ns;
}

int dpuscope_read_duration(const char *text, __u64 *ns)
{
	__u64 whole, part_ns = 0;
	int ret = dpuscope_read_digits(&text, &whole);
	const char *fraction = text + (*text == '.');
	size_t len = strspn(fraction, "0123456789");
	__u64 unit = unit_ns(fraction + len);

	if ((ret == -EINVAL && !len) || !unit)
		return -EINVAL;
	if (ret == -ERANGE || whole >= (~0ULL >> 1) / unit)
		return -ERANGE;
	while (len--)
		part_ns = (part_ns + (fraction[len] - '0') * unit) / 10;
	*ns = whole * unit + part_ns;
	return 0;
}
