// SPDX-License-Identifier: GPL-2.0
/* The module and the tools must read a PCI address alike. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "kmod/core/parse.h"
#include "base/device.h"

void fuzz(char *text, size_t len __maybe_unused)
{
	struct dpuscope_error err;
	struct dpuscope_bdf module;
	struct bdf tools, spelled;
	bool taken = device_parse_bdf(text, &tools);

	if (dpuscope_parse_bdf(text, &module, &err)) {
		fuzz_check_text(err.text, sizeof(err.text));
		/* The kernel's domain is an int. The tools just find no such device. */
		assert(!taken || strtoul(tools.text, NULL, 16) > INT_MAX);
		return;
	}
	snprintf(spelled.text, sizeof(spelled.text), "%04x:%02x:%02x.%x", module.domain,
		 module.bus, module.device, module.function);
	assert(taken && !strcmp(tools.text, spelled.text));
}
