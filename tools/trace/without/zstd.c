// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>

#include "base/error.h"
#include "trace/unzstd.h"

int unzstd_open(struct ZSTD_DCtx_s **zstd __maybe_unused, const char *name)
{
	return error_set(EOPNOTSUPP, "cannot read %s: " LEFT_OUT, name);
}

void unzstd_close(struct ZSTD_DCtx_s *zstd __maybe_unused)
{
}

size_t unzstd(struct ZSTD_DCtx_s *zstd __maybe_unused, void *data __maybe_unused,
	      size_t size __maybe_unused, const void *packed __maybe_unused,
	      size_t len __maybe_unused)
{
	return SIZE_MAX;
}
