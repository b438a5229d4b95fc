/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A function that fails records one sentence and returns a negative errno.
 * Nothing is printed until someone, normally main, calls error_print(). So a
 * caller may ignore a failure, add to its text, or send it to a peer.
 *
 * Each thread has its own text, and a later failure replaces an earlier one.
 */
#ifndef DPUSCOPE_BASE_ERROR_H
#define DPUSCOPE_BASE_ERROR_H

#include <errno.h>

#include "base/util.h"

/* This is larger than any errno. It means a wrong command line, and an exit status of 2. */
#define EUSAGE		4096

#define ERROR_TEXT_LEN	2048

/* These return -@errnum. error_errno() appends ": " and strerror(@errnum). */
int error_set(int errnum, const char *fmt, ...) __printf(2, 3);
int error_errno(int errnum, const char *fmt, ...) __printf(2, 3);

#define error_usage(...)	error_set(EUSAGE, __VA_ARGS__)

/* Puts "CONTEXT: " before the recorded text, and returns @err as it is. */
int error_prefix(int err, const char *fmt, ...) __printf(2, 3);

/* Returns the recorded text, which may be empty. It may be an argument of the calls above. */
const char *error_text(void);

/* Prints "PROGRAM: TEXT" on stderr, if anything is recorded, and forgets it. */
void error_print(void);

/* Prints "PROGRAM: TEXT" on stderr at once, and records nothing. */
void error_note(const char *fmt, ...) __printf(1, 2);

/* Use these around clean-up, so that its failures do not replace the one that caused it. */
struct error_saved {
	char text[ERROR_TEXT_LEN];
};

void error_save(struct error_saved *saved);
void error_restore(const struct error_saved *saved);

/* For main: prints the error if @err is negative, and returns 0, 1 or 2. */
int error_exit_status(int err);

#endif
