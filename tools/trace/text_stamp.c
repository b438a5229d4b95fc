// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the time in a line of text. These forms can stand before an event's name:
 *
 *	[001] ..... 22.557917:			seconds
 *	[001] 22.557917: (+3320)		trace-cmd report --ts-diff
 *	[001] 22557916856:			the clock's own ticks, or --raw-ts
 *	[001]200000000000:			ticks that fill their column
 *	1...1.200000000000:			the same after the flags, as with -l
 *	1..... 51887us!:			tracefs's option latency-format
 *	[0158349d] 51.887ms (+48.158ms):	that and the option verbose
 *	22.557917 |  1)  |  and a comment	the tracer function_graph
 *	nothing at all				tracefs's option nocontext-info
 */
#include "trace/text.h"

/* trace-cmd gives ticks a column of this width, and prints no space before it. */
#define TICKS_WIDTH	12
/* These letters and dots come first in an event's flags. Hex digits or dots follow them. */
#define FLAG_LETTERS	3

static const char *before_blanks(const char *text, const char *end)
{
	while (end > text && is_blank(end[-1]))
		end--;
	return end;
}

static bool drop_suffix(const char *text, const char **end, const char *suffix)
{
	size_t len = strlen(suffix);

	if ((size_t)(*end - text) < len || memcmp(*end - len, suffix, len))
		return false;
	*end -= len;
	return true;
}

/* Moves *@end back over a "(+N)", which is the time between two events. */
static void drop_difference(const char *text, const char **end)
{
	const char *open;

	if (*end == text || (*end)[-1] != ')')
		return;
	open = memrchr(text, '(', *end - text);
	if (open && open[1] == '+')
		*end = before_blanks(text, open);
}

/* Parses the whole of @at to @end as a decimal number of units. */
static bool parse_decimal(const char *at, const char *end, uint64_t unit, uint64_t *value)
{
	if (!take_digits(&at, value) || (unit > 1 && *value > INT64_MAX / unit))
		return false;
	*value *= unit;
	if (at < end && *at == '.')
		for (at++; at < end && is_digit(*at); at++) {
			unit /= 10;
			*value += (*at - '0') * unit;
		}
	return at == end;
}

/*
 * Parses ticks that touch the word before them, which starts at @at. The fourth flag may be a
 * digit. The fifth is absent, or else a dot, since our events never forbid migration.
 */
static bool parse_joined_ticks(const char *at, const char *end, struct trace_record *record)
{
	const char *bracket = memrchr(at, ']', end - at);

	/* With -R, newer versions join the flags as a number, so the time cannot be told. */
	if (memmem(at, end - at, "-0x", strlen("-0x")))
		return true;
	if (bracket) {
		at = bracket + 1;
	} else {
		while (at < end && is_digit(*at))
			at++;
		if (end - at <= FLAG_LETTERS + TICKS_WIDTH)
			return false;
		at += FLAG_LETTERS + 1;
		at += *at == '.';
	}
	return end - at >= TICKS_WIDTH && !memchr(at, '.', end - at) &&
	       parse_decimal(at, end, 1, &record->stamp);
}

/* Parses the time that ends at @end. */
static bool parse_time(const char *text, const char *end, struct trace_record *record)
{
	const char *at, *marked = end - (end > text && strchr(" +!#*@$", end[-1]));
	uint64_t unit = 1;

	if (drop_suffix(text, &marked, "us")) {
		end = marked;
		unit = NSEC_PER_USEC;
	}
	drop_difference(text, &end);
	if (drop_suffix(text, &end, "ms"))
		unit = NSEC_PER_MSEC;
	for (at = end; at > text && !is_blank(at[-1]) && at[-1] != '[';)
		at--;
	if (unit == 1 && memchr(at, '.', end - at))
		unit = NSEC_PER_SEC;
	record->in_ns = unit > 1;
	if (parse_decimal(at, end, unit, &record->stamp))
		return true;
	record->in_ns = false;
	record->stamp = 0;
	return parse_joined_ticks(at, end, record);
}

bool text_stamp_event(const char *text, const char *event, struct trace_record *record)
{
	const char *end = before_blanks(text, event);

	drop_difference(text, &end);
	if (drop_suffix(text, &end, ":"))
		return parse_time(text, end, record);
	/* A sample can do without a time, since it has its interval. */
	record->in_ns = false;
	record->stamp = 0;
	if (!drop_suffix(text, &end, "/*"))
		return end == text;
	end = memchr(text, '|', end - text);
	if (end && memchr(text, '.', end - text) && !memchr(text, ')', end - text))
		return parse_time(text, before_blanks(text, end), record);
	return true;
}

/* The name of a function may lie between. The kernel's log has its time in brackets. */
bool text_stamp_message(const char *text, const char *message, struct trace_record *record)
{
	const char *bracket = strchr(text, ']');

	for (const char *at = message; at-- > text;)
		if (*at == ':' && parse_time(text, at, record))
			return true;
	if (*text == '[' && bracket)
		return parse_time(text, bracket, record);
	/* The kernel's log may lack its times, as may a trace. */
	record->in_ns = false;
	record->stamp = 0;
	return !memchr(text, '[', message - text);
}
