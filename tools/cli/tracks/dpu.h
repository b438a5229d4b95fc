/* SPDX-License-Identifier: GPL-2.0 */
/* The DPU's track: runs "dpuscope-agent sample" there, checks what it sends, and logs that. */
#ifndef DPUSCOPE_CLI_TRACKS_DPU_H
#define DPUSCOPE_CLI_TRACKS_DPU_H

#include "base/error.h"
#include "cli/remote.h"
#include "cli/tracks/log.h"
#include "trace/sync.h"

/*
 * How to reach the DPU. @command is the value of --remote, and @device is the DPU's own name for
 * a function, or NULL. If @optional, a DPU that cannot be sampled gives only a warning.
 */
struct track_remote {
	const char *command;
	const char *agent_path;
	const char *device;
	bool optional;
};

enum track_dpu_state {
	TRACK_DPU_ABSENT,
	TRACK_DPU_READY,
	TRACK_DPU_STARTING,
	TRACK_DPU_SAMPLING,
	TRACK_DPU_STOPPING,
	TRACK_DPU_STOPPED,
};

/* A structure that is all zero stands for a recording without the DPU. */
struct track_dpu {
	enum track_dpu_state state;
	bool optional;
	struct remote remote;
	const struct track_log *log;
	struct track track;
	char names[SAMPLING_MAX_COUNTERS][SAMPLING_NAME_LEN];
	uint64_t nr_cpus;
	/* The DPU's date less its clock. */
	uint64_t date_ns;
	uint64_t first_ns;
	/* @trip is under way if @is_asked, and else it is the latest. */
	struct sync sync;
	struct sync_trip trip;
	bool is_asked;
	uint64_t nr_requests;
	uint64_t nr_strange_lines;
	char input[16 * REMOTE_LINE_LEN];
	size_t input_len;
	int stop_fd;
	pthread_t thread;
	bool has_thread;
	/* This is why the samples ended early, or 0. */
	int err;
	struct error_saved err_text;
};

/* Logs in, which may ask for a password. @remote's strings and @log must outlive @dpu. */
int track_dpu_open(struct track_dpu *dpu, const struct track_remote *remote,
		   const struct track_log *log);

/* When this returns, the DPU is being sampled. */
int track_dpu_start(struct track_dpu *dpu);

/* Logs the last sample and the comparison of the clocks. */
void track_dpu_stop(struct track_dpu *dpu);

/* Ends the agent, and warns on stderr if its samples ended early. */
void track_dpu_close(struct track_dpu *dpu);

#endif
