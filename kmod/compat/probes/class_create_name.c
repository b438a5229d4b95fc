// SPDX-License-Identifier: GPL-2.0
#include <linux/device.h>

static __maybe_unused void *probe(void)
{
	return class_create("name");
}
