/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An output that changes often, and is whole at every moment. Replacing all of it each time would
 * take quadratic time, and a write in place can be cut short. So there is a hidden copy beside
 * it. A change is made to that copy and synced, and then the two trade names.
 */
#ifndef DPUSCOPE_BASE_TWIN_H
#define DPUSCOPE_BASE_TWIN_H

#include "base/file.h"

/* @len bytes of @text are written at @offset, and @blank_len spaces at @blank_offset. */
struct twin_change {
	char *text;
	size_t len;
	uint64_t offset;
	uint64_t blank_offset;
	uint64_t blank_len;
};

/* All zero is closed. @behind is the last change, which the hidden copy still lacks. */
struct twin {
	bool is_open;
	struct file_out shown;
	struct file_out hidden;
	struct twin_change behind;
};

/* These give the output new contents. What it held before stays until twin_publish(). */
int twin_open(struct twin *twin, const char *name);
int twin_write(struct twin *twin, const void *data, size_t len);
int twin_publish(struct twin *twin);

/*
 * Takes over change->text, which is from malloc(). After an error the output is still whole, and
 * only twin_close() may follow. -ESTALE asks for new contents: someone has moved or replaced the
 * output, or its file system has no hard links.
 */
int twin_change(struct twin *twin, const struct twin_change *change);

/* Removes the hidden copy. Keeps the recorded error. */
void twin_close(struct twin *twin);

/* Removes the hidden copy that a killed command has left beside the output @name. */
void twin_clean(const char *name);

#endif
