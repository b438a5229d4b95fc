// SPDX-License-Identifier: GPL-2.0
#include <linux/dma-mapping.h>
#if __has_include("trace/events/dma.h")
#include <trace/events/dma.h>
#endif

#include "dma_known_arguments.h"
