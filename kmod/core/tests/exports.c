// SPDX-License-Identifier: GPL-2.0
/* What the tests need of the core's insides. Only kernels with KUnit get this. */
#include <linux/export.h>

#include "core/internal.h"
#include "core/owner.h"
#include "core/parse.h"

EXPORT_SYMBOL_GPL(dpuscope_device_alloc);
EXPORT_SYMBOL_GPL(dpuscope_device_set_halted);
EXPORT_SYMBOL_GPL(dpuscope_latency_summarise);
EXPORT_SYMBOL_GPL(dpuscope_owner_alloc);
EXPORT_SYMBOL_GPL(dpuscope_owner_end);
EXPORT_SYMBOL_GPL(dpuscope_owner_latency);
EXPORT_SYMBOL_GPL(dpuscope_owner_leave);
EXPORT_SYMBOL_GPL(dpuscope_owner_run);
EXPORT_SYMBOL_GPL(dpuscope_owner_start);
EXPORT_SYMBOL_GPL(dpuscope_parse_bdf);
EXPORT_SYMBOL_GPL(dpuscope_parse_bind);
EXPORT_SYMBOL_GPL(dpuscope_parse_size);
EXPORT_SYMBOL_GPL(dpuscope_parse_transfer);
