/* SPDX-License-Identifier: GPL-2.0 */
/* A track for each process that uses the recorded device under libdpuscope-verbs.so. */
#ifndef DPUSCOPE_CLI_TRACKS_PROCESSES_H
#define DPUSCOPE_CLI_TRACKS_PROCESSES_H

#include "cli/tracks/log.h"

struct track_processes;

/*
 * Returns NULL where the hook can keep no ledgers, or after a warning. @bdf and @log must outlive
 * the result. The other two functions take NULL too.
 */
struct track_processes *track_processes_start(const char *bdf, const struct track_log *log);

/* Logs the last sample of each track. */
void track_processes_stop(struct track_processes *processes);

/* Warns on stderr if a process has no track, or calls went uncounted. */
void track_processes_free(struct track_processes *processes);

#endif
