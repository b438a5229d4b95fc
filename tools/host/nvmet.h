/* SPDX-License-Identifier: GPL-2.0 */
/* Lists what Linux's NVMe target exports. */
#ifndef DPUSCOPE_HOST_NVMET_H
#define DPUSCOPE_HOST_NVMET_H

typedef int nvmet_visit(const char *subsystem, const char *path, const void *arg);

/*
 * Calls @visit with the device path of each enabled namespace and passthru controller, until
 * it returns an error. Fails if the target may have exports that cannot be listed.
 */
int nvmet_visit_exports(nvmet_visit *visit, const void *arg);

#endif
