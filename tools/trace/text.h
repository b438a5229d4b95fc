/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the reader of text, and the small parsers that they share. */
#ifndef DPUSCOPE_TRACE_TEXT_H
#define DPUSCOPE_TRACE_TEXT_H

#include <string.h>

#include "trace/format.h"

/* These parse the fields that follow an event's name, in their usual or their raw form. */
bool text_parse_sample(const char *at, struct trace_line *line);
bool text_parse_run(const char *at, struct trace_line *line);

/* These give @record the time that stands in @text before @event, or before @message. */
bool text_stamp_event(const char *text, const char *event, struct trace_record *record);
bool text_stamp_message(const char *text, const char *message, struct trace_record *record);

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* Words are printed later, so a control character ends one. */
static inline bool ends_word(char c)
{
	return (unsigned char)c <= ' ' || c == 0x7f;
}

static inline const char *skip_blanks(const char *at)
{
	while (is_blank(*at))
		at++;
	return at;
}

/* Each take_*() moves *@at past what it takes. Only this one leaves *@at alone if it fails. */
static inline bool take(const char **at, const char *literal)
{
	const char *text = skip_blanks(*at);

	if (strncmp(text, literal, strlen(literal)))
		return false;
	*at = text + strlen(literal);
	return true;
}

static inline bool take_digits(const char **at, uint64_t *value)
{
	const char *start = *at, *c;
	uint64_t sum = 0;

	for (c = start; is_digit(*c); c++)
		if (__builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, *c - '0', &sum))
			return false;
	*value = sum;
	*at = c;
	return c > start;
}

static inline bool take_number(const char **at, const char *key, uint64_t *value)
{
	return take(at, key) && take_digits(at, value) && ends_word(**at);
}

static inline bool take_signed(const char **at, const char *key, int64_t *value)
{
	uint64_t size;
	bool negative;

	if (!take(at, key))
		return false;
	negative = take(at, "-");
	if (!take_number(at, "", &size))
		return false;
	*value = negative ? -size : size;
	return size <= (uint64_t)INT64_MAX + negative;
}

#endif
