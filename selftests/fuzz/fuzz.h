/* SPDX-License-Identifier: GPL-2.0 */
/* A target is a file that defines fuzz(), and has its seeds in seeds/NAME.txt. */
#ifndef DPUSCOPE_FUZZ_H
#define DPUSCOPE_FUZZ_H

#include <assert.h>
#include <stdint.h>
#include <stdlib.h>

#include "selftests/native/shim.h"

/* libFuzzer calls these. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const char *data, size_t len);

/* @text is a copy of the input that may be changed, with a NUL after its @len bytes. */
void fuzz(char *text, size_t len);

/* Puts the input in the one file in memory, and returns that, which stays open. */
int fuzz_file(const char *text, size_t len);
const char *fuzz_path(const char *text, size_t len);

/* Exactly @bytes, for the caller to free: the input, cut or padded with zeros. */
void *fuzz_block(const char *text, size_t len, size_t bytes);

/* The length that a wire message claims, so that a seed need not spell out its zeros. */
size_t fuzz_message_bytes(const char *text, size_t len);

/* Asserts that @text ends within @room bytes, and has no control characters. */
void fuzz_check_text(const char *text, size_t room);

struct timeline;

/* Scans @timeline, whose trace is open, checks what it found, and frees it. */
void fuzz_check_timeline(struct timeline *timeline);

#endif
