/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the user's command while we watch a device. */
#ifndef DPUSCOPE_PROCESS_CHILD_H
#define DPUSCOPE_PROCESS_CHILD_H

/*
 * Runs @argv to its end, and passes on the signals that are sent to us alone.
 * Returns its status as a shell would give it, or an error if it did not start.
 */
int child_run(char *const *argv);

/*
 * The same, and calls @tick about once a second. Those signals stay blocked
 * afterwards, so that a second Ctrl-C does not cost the results.
 */
int child_supervise(char *const *argv, void (*tick)(void *arg), void *arg);

/* Prints the error of child_run(), and returns a shell's status for it. */
int child_failure_status(int err);

#endif
