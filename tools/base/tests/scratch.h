/* SPDX-License-Identifier: GPL-2.0 */
/* Tests that run in an empty directory of their own. Failures fail the test. */
#ifndef DPUSCOPE_BASE_TESTS_SCRATCH_H
#define DPUSCOPE_BASE_TESTS_SCRATCH_H

#include "base/tests/unit.h"

#define scratch_test(name)	cmocka_unit_test_setup_teardown(name, scratch_enter, scratch_leave)

int scratch_enter(void **state);
int scratch_leave(void **state);

/* These two make the directories that lead to @name. */
void scratch_put(const char *name, const char *text);
void scratch_link(const char *name, const char *target);

/* Returns the file's text, which is valid until the next call. */
const char *scratch_get(const char *name);

/* Counts the entries of the current directory, including hidden ones. */
int scratch_count(void);

/* Writes past @bytes fail, as on a full disk, until the test ends. */
void scratch_limit_files(size_t bytes);

#endif
