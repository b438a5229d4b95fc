/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Handlers that do nothing, for a queue that its device refuses to destroy while the engine's
 * module is being unloaded. They are in the core so that they outlast that module.
 */
#ifndef DPUSCOPE_ORPHAN_H
#define DPUSCOPE_ORPHAN_H

struct ib_cq;
struct ib_event;

/* Keeps dpuscope.ko loaded until reboot. Call it before handing out the handlers. */
void dpuscope_orphan_adopt(void);

void dpuscope_orphan_completion(struct ib_cq *cq, void *context);
void dpuscope_orphan_event(struct ib_event *event, void *context);

#endif
