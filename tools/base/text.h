/* SPDX-License-Identifier: GPL-2.0 */
/* Makes untrusted text safe to pass on. The caller frees each result, which may be NULL. */
#ifndef DPUSCOPE_BASE_TEXT_H
#define DPUSCOPE_BASE_TEXT_H

#include <stddef.h>

/* Returns valid UTF-8, in which each invalid byte has become U+FFFD. */
char *text_to_utf8(const char *text);

/* Does the same, and replaces control characters with '?' so that no terminal obeys them. */
char *text_to_printable(const char *text);

/* Joins the words up to a NULL into a line for a POSIX shell, and quotes those that need it. */
char *text_shell_words(const char *const *words);

/* Returns a pointer into @text, past any UTF-8 byte order marks. */
const char *text_skip_bom(const char *text);

/* Counts the characters in valid UTF-8. */
size_t text_length(const char *utf8);

#endif
