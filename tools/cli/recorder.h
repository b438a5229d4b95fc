/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Records a device's samples and runs, and the tracks beside them, into a trace.dat. The real
 * trace-cmd writes it, from a trace instance of its own, so nobody else's tracing is touched.
 */
#ifndef DPUSCOPE_CLI_RECORDER_H
#define DPUSCOPE_CLI_RECORDER_H

#include "base/error.h"
#include "base/temp.h"
#include "cli/tracks/dpu.h"
#include "cli/tracks/processes.h"
#include "client/netlink.h"
#include "client/sampler.h"
#include "process/subprocess.h"

struct recorder {
	const struct device_info *info;
	const char *output;
	char instance[32];
	int lock_fd;
	int socket_fd;
	struct temp_dir dir;
	struct subprocess trace_cmd;
	struct sampler sampler;
	struct track_log log;
	struct track_dpu dpu;
	struct track_processes *processes;
	bool stopped;
	int stop_err;
	struct error_saved stop_text;
};

/*
 * When this returns, the sampler runs and is being captured. On failure nothing
 * has changed. @info and @output must outlive @recorder. The DPU is sampled too if
 * @remote has a command.
 */
int recorder_start(struct recorder *recorder, const struct device_info *info,
		   const struct sampler_settings *settings, const char *output,
		   const struct track_remote *remote);

/* Optional: puts everything back now, so that the device can go. Keeps the recorded error. */
void recorder_stop(struct recorder *recorder);

/* Puts everything back, writes the file, and says on stderr what is in it. */
int recorder_finish(struct recorder *recorder);

/* Puts everything back, and writes no file. Keeps the recorded error. */
void recorder_cancel(struct recorder *recorder);

#endif
