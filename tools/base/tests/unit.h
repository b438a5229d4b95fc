/* SPDX-License-Identifier: GPL-2.0 */
/* cmocka, with what it needs first and the assertions that every test wants. */
#ifndef DPUSCOPE_BASE_TESTS_UNIT_H
#define DPUSCOPE_BASE_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name)	static void name(void **state __maybe_unused)

static inline void assert_contains(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("'%s' lacks '%s'", text, part);
}

/* Asserts that a call returned -@errnum, and recorded a text with @part in it. */
static inline void assert_error(int result, int errnum, const char *part)
{
	assert_int_equal(result, -errnum);
	assert_contains(error_text(), part);
}

static inline void assert_ok(int result)
{
	if (result)
		fail_msg("%d: %s", result, error_text());
}

static inline int unit_run(const struct CMUnitTest *tests, size_t nr)
{
	cmocka_set_message_output(CM_OUTPUT_TAP);
	return _cmocka_run_group_tests(program_invocation_short_name, tests, nr, NULL, NULL);
}

/* Defines main(), which runs the given tests. */
#define UNIT_MAIN(...) \
	static const struct CMUnitTest unit_tests[] = { __VA_ARGS__ }; \
	int main(void) { exit(unit_run(unit_tests, ARRAY_SIZE(unit_tests))); }

#endif
