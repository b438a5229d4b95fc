/* SPDX-License-Identifier: GPL-2.0 */
/* How certain controllers depart from the specification, where that matters to this engine. */
#ifndef DNVME_QUIRKS_H
#define DNVME_QUIRKS_H

#include <linux/types.h>

enum dnvme_quirk {
	/* After CC.EN is cleared, CSTS must be left alone for DNVME_SETTLE_MS. */
	DNVME_QUIRK_SETTLES		= 0x01,
	/* It claims NVMe 1.1, but may answer a request for the namespace list with other data. */
	DNVME_QUIRK_NO_LIST		= 0x02,
	/* It obeys a queue's priority even without weighted arbitration, and 0 means urgent. */
	DNVME_QUIRK_MEDIUM_PRIORITY	= 0x04,
	/* It takes only 48 bits of an address. */
	DNVME_QUIRK_48_BITS		= 0x08,
	/* It needs queues or commands of a kind that this engine does not make. */
	DNVME_QUIRK_UNUSABLE		= 0x10,
};

#define DNVME_SETTLE_MS	2300

/* Returns the quirks of a function with these PCI ids. @model is NULL until it is known. */
u32 dnvme_quirks_of(u16 vendor, u16 device, const char *model);

#endif
