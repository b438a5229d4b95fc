// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "dma/library.h"

struct dma_library dma_library;

int dma_library_load(void)
{
	return error_set(EOPNOTSUPP, LEFT_OUT);
}
