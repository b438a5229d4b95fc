/* SPDX-License-Identifier: GPL-2.0 */
/* Standard output and standard error. */
#ifndef DPUSCOPE_BASE_STANDARD_H
#define DPUSCOPE_BASE_STANDARD_H

/*
 * If either is a pipe or a socket, its stream is replaced by one that waits for the reader
 * as base/wait.h describes. Call this before anything uses the streams.
 */
void standard_streams_guard(void);

#endif
