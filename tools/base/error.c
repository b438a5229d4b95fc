// SPDX-License-Identifier: GPL-2.0
/* Keeps each thread's error text. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

static __thread struct error_saved recorded;

/* The text is built in a copy, since the recorded one may be an argument or the suffix. */
static __printf(2, 0) void record(const char *suffix, const char *fmt, va_list args)
{
	struct error_saved new;
	size_t len;

	vsnprintf(new.text, sizeof(new.text), fmt, args);
	len = strlen(new.text);
	if (suffix && len + 2 < sizeof(new.text))
		snprintf(new.text + len, sizeof(new.text) - len, ": %.*s",
			 (int)(sizeof(new.text) - len - 3), suffix);
	recorded = new;
}

int error_set(int errnum, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	record(NULL, fmt, args);
	va_end(args);
	return -errnum;
}

int error_errno(int errnum, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	record(strerror(errnum), fmt, args);
	va_end(args);
	return -errnum;
}

int error_prefix(int err, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	record(recorded.text, fmt, args);
	va_end(args);
	return err;
}

const char *error_text(void)
{
	return recorded.text;
}

void error_print(void)
{
	if (recorded.text[0])
		error_note("%s", recorded.text);
	recorded.text[0] = '\0';
}

void error_note(const char *fmt, ...)
{
	char text[ERROR_TEXT_LEN];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, text);
}

void error_save(struct error_saved *saved)
{
	*saved = recorded;
}

void error_restore(const struct error_saved *saved)
{
	recorded = *saved;
}

int error_exit_status(int err)
{
	if (err >= 0)
		return 0;
	error_print();
	return err == -EUSAGE ? 2 : 1;
}
