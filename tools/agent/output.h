/* SPDX-License-Identifier: GPL-2.0 */
/* The file that a to-dpu job leaves. */
#ifndef AGENT_OUTPUT_H
#define AGENT_OUTPUT_H

#include <stddef.h>

/* As file_write(), but a FIFO is waited for only until chore_cancelled(). */
int output_store(const char *name, const void *data, size_t len);

#endif
