/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A device's samples and runs into a trace.dat. The real trace-cmd writes it, from
 * a trace instance of its own, so nobody else's tracing is touched.
 */
#ifndef DPUSCOPE_CLI_RECORDER_H
#define DPUSCOPE_CLI_RECORDER_H

#include "base/error.h"
#include "base/temp.h"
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
	bool stopped;
	int stop_err;
	struct error_saved stop_text;
};

/*
 * When this returns, the sampler runs and is being captured. On failure nothing
 * has changed. @info and @output must outlive @recorder.
 */
int recorder_start(struct recorder *recorder, const struct device_info *info,
		   const struct sampler_settings *settings, const char *output);

/* Optional: puts everything back now, so that the device can go. Keeps the recorded error. */
void recorder_stop(struct recorder *recorder);

/* Puts everything back, writes the file, and says on stderr what is in it. */
int recorder_finish(struct recorder *recorder);

/* Puts everything back, and writes no file. Keeps the recorded error. */
void recorder_cancel(struct recorder *recorder);

#endif
