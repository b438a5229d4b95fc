/* SPDX-License-Identifier: GPL-2.0 */
/* What the agent's unit tests share. */
#ifndef AGENT_TESTS_SUPPORT_H
#define AGENT_TESTS_SUPPORT_H

#include <stdlib.h>

#include "base/tests/scratch.h"

/* @call fails, and its error has @words in it. */
#define assert_refused(call, words) do { \
	assert_true((call) < 0); \
	assert_contains(error_text(), words); \
} while (0)

#endif
