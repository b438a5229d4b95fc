/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One line on stderr that shows how a device's work is going, if stderr is a
 * terminal. A thread draws it, since any handled signal would fail the job.
 */
#ifndef DPUSCOPE_CLI_PROGRESS_H
#define DPUSCOPE_CLI_PROGRESS_H

#include "base/device.h"
#include "base/util.h"

void progress_start(const struct bdf *bdf);
void progress_stop(void);

/* What is under way. The device's bytes and rate follow it. */
void progress_set(const char *fmt, ...) __printf(1, 2);

/* Write to stderr between these, from any thread, whether the line is shown or not. */
void progress_hide(void);
void progress_show(void);

/* error_note(), between the two above. */
void progress_note(const char *fmt, ...) __printf(1, 2);

#endif
