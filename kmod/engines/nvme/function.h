/* SPDX-License-Identifier: GPL-2.0 */
/* Starts and stops a controller's PCI function, for the job or else for the PCI callbacks. */
#ifndef DNVME_FUNCTION_H
#define DNVME_FUNCTION_H

#include "controller.h"

struct pci_dev;

/* This is the attachment's priv. The engine is the driver of @pdev. */
struct dnvme_function {
	struct pci_dev *pdev;
	struct dnvme_controller ctrl;
	u32 nr_vectors;	/* MSI-X vectors while it is started; may be 0 */
	bool started;	/* the controller may be doing DMA */
};

/* Returns a started function, or an ERR_PTR. */
struct dnvme_function *dnvme_function_create(struct pci_dev *pdev, struct dpuscope_error *err);
/* Call this after dnvme_function_stop(), whether or not that succeeded. */
void dnvme_function_destroy(struct dnvme_function *fn);

/* Resets and enables the controller, unless it is running and healthy. */
int dnvme_function_start(struct dnvme_function *fn, struct dpuscope_error *err);

/*
 * Resets the controller, which ends all its commands. The caller must have freed its interrupt
 * handlers. Returns false if the controller may still reach the memory that it was given.
 */
bool dnvme_function_stop(struct dnvme_function *fn);

/* Like dnvme_function_stop(), but first lets the controller save its cache. */
void dnvme_function_shutdown(struct dnvme_function *fn);

#endif
