/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One line on stderr that shows how a device's work is going, if stderr is a
 * terminal. A thread draws it, since any handled signal would fail the job.
 */
#ifndef DPUSCOPE_CLI_PROGRESS_H
#define DPUSCOPE_CLI_PROGRESS_H

#include "base/device.h"
#include "base/error.h"

void progress_start(const struct bdf *bdf);
void progress_stop(void);

/* Sets the text that says what is under way. The device's bytes and rate follow it. */
void progress_set(const char *fmt, ...) __printf(1, 2);

/* Write to stderr between these, from any thread, whether the line is shown or not. */
void progress_hide(void);
void progress_show(void);

/* Calls error_note() between the two functions above. */
#define progress_note(...)	(progress_hide(), error_note(__VA_ARGS__), progress_show())

#endif
