// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "cli/recorder.h"

int recorder_start(struct recorder *recorder __maybe_unused,
		   const struct device_info *info __maybe_unused,
		   const struct sampler_settings *settings __maybe_unused,
		   const char *output __maybe_unused,
		   const struct track_remote *remote __maybe_unused)
{
	return error_set(EOPNOTSUPP, LEFT_OUT);
}

/* No recorder ever starts, so these are never called. */
int recorder_finish(struct recorder *recorder __maybe_unused)
{
	return -EOPNOTSUPP;
}

void recorder_cancel(struct recorder *recorder __maybe_unused)
{
}

void recorder_stop(struct recorder *recorder __maybe_unused)
{
}
