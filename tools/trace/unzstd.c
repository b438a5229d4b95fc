// SPDX-License-Identifier: GPL-2.0
#include <zstd.h>

#include "base/error.h"
#include "trace/unzstd.h"

int unzstd_open(struct ZSTD_DCtx_s **zstd, const char *name)
{
	*zstd = ZSTD_createDCtx();
	return *zstd ? 0 : error_errno(ENOMEM, "cannot read %s", name);
}

void unzstd_close(struct ZSTD_DCtx_s *zstd)
{
	ZSTD_freeDCtx(zstd);
}

size_t unzstd(struct ZSTD_DCtx_s *zstd, void *data, size_t size, const void *packed, size_t len)
{
	return ZSTD_decompressDCtx(zstd, data, size, packed, len);
}
