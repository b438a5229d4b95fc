/* SPDX-License-Identifier: GPL-2.0 */
/* The PCI function around a controller. A job uses it; with no job, the PCI callbacks do. */
#ifndef DNVME_FUNCTION_H
#define DNVME_FUNCTION_H

#include "controller.h"

struct pci_dev;

/**
 * struct dnvme_function - the attachment's priv
 * @pdev: held as its driver
 * @ctrl: its controller
 * @nr_vectors: of MSI-X, while it is started; perhaps none
 * @started: it may be doing DMA
 */
struct dnvme_function {
	struct pci_dev *pdev;
	struct dnvme_controller ctrl;
	u32 nr_vectors;
	bool started;
};

/* Returns it started, or an ERR_PTR. */
struct dnvme_function *dnvme_function_create(struct pci_dev *pdev, struct dpuscope_error *err);
/* It has been stopped, or has failed to stop. */
void dnvme_function_destroy(struct dnvme_function *fn);

/* Resets and enables the controller, unless it is running and healthy. */
int dnvme_function_start(struct dnvme_function *fn, struct dpuscope_error *err);

/*
 * Resets the controller, which ends all its commands. No interrupt handler is
 * installed. Returns false if it may still reach the memory that it was given.
 */
bool dnvme_function_stop(struct dnvme_function *fn);

/* The same, but first it may save its cache, in case the power is about to go. */
void dnvme_function_shutdown(struct dnvme_function *fn);

#endif
