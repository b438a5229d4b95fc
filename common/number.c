// SPDX-License-Identifier: GPL-2.0
#include "number.h"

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
