// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "orphan.h"

/* The caller's module depends on this one, which therefore cannot be unloading. */
void dpuscope_orphan_adopt(void)
{
	__module_get(THIS_MODULE);
}
EXPORT_SYMBOL_GPL(dpuscope_orphan_adopt);

void dpuscope_orphan_completion(struct ib_cq *cq, void *context)
{
}
EXPORT_SYMBOL_GPL(dpuscope_orphan_completion);

void dpuscope_orphan_event(struct ib_event *event, void *context)
{
}
EXPORT_SYMBOL_GPL(dpuscope_orphan_event);
