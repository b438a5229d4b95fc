// SPDX-License-Identifier: GPL-2.0
#include <linux/pci.h>

static __maybe_unused const char *probe(struct pci_dev *pdev)
{
	return pdev->driver_override;
}
