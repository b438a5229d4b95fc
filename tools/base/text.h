/* SPDX-License-Identifier: GPL-2.0 */
/* Making other people's bytes safe to pass on. Each result is the caller's to free, or NULL. */
#ifndef DPUSCOPE_BASE_TEXT_H
#define DPUSCOPE_BASE_TEXT_H

#include <stddef.h>

/* Valid UTF-8: each byte that is not becomes U+FFFD. */
char *text_to_utf8(const char *text);

/* The same, with '?' for each control character, so that a terminal only shows it. */
char *text_to_printable(const char *text);

/* The words up to a NULL as a line for a POSIX shell, quoted where they need it. */
char *text_shell_words(const char *const *words);

/* What follows any byte order marks of UTF-8. This is no copy. */
const char *text_skip_bom(const char *text);

/* The characters in valid UTF-8. */
size_t text_length(const char *utf8);

#endif
