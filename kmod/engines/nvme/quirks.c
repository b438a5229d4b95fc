// SPDX-License-Identifier: GPL-2.0
/* The controllers are those for which the nvme driver of Linux 6.12 makes the same allowances. */
#include <linux/kernel.h>
#include <linux/string.h>

#include "quirks.h"

#define ANY_DEVICE	0

static const struct {
	u16 vendor;
	u16 device;
	u32 quirks;
	const char *model;
} known[] = {
	{ 0x106b, ANY_DEVICE, DNVME_QUIRK_UNUSABLE },		/* Apple */
	{ 0x144d, 0xa821, DNVME_QUIRK_SETTLES },		/* Samsung PM1725 */
	{ 0x144d, 0xa822, DNVME_QUIRK_SETTLES },		/* Samsung PM1725a */
	{ 0x144d, ANY_DEVICE, DNVME_QUIRK_SETTLES, "Samsung Portable SSD X5" },
	{ 0x1bb1, 0x0100, DNVME_QUIRK_SETTLES },		/* Seagate Nytro */
	{ 0x1c58, 0x0003, DNVME_QUIRK_SETTLES },		/* HGST */
	{ 0x1c58, 0x0023, DNVME_QUIRK_SETTLES },		/* WDC SN200 */
	{ 0x1c5f, 0x0540, DNVME_QUIRK_SETTLES },		/* Memblaze PBlaze4 */
	{ 0x1d0f, ANY_DEVICE, DNVME_QUIRK_48_BITS },		/* most of Amazon's Nitro */
	{ 0x8086, 0x5845, DNVME_QUIRK_NO_LIST },		/* QEMU, with its older ids */
	{ 0x8086, 0xf1a5, DNVME_QUIRK_MEDIUM_PRIORITY },	/* Intel 600p and P3100 */
};

u32 dnvme_quirks_of(u16 vendor, u16 device, const char *model)
{
	u32 quirks = 0;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(known); i++)
		if (known[i].vendor == vendor &&
		    (known[i].device == ANY_DEVICE || known[i].device == device) &&
		    (!known[i].model || (model && !strcmp(known[i].model, model))))
			quirks |= known[i].quirks;
	return quirks;
}
