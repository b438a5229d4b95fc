/* SPDX-License-Identifier: GPL-2.0 */
/* What sysfs says about a PCI function. None of this needs the module, or root. */
#ifndef DPUSCOPE_BASE_DEVICE_H
#define DPUSCOPE_BASE_DEVICE_H

#include <stdbool.h>
#include <stddef.h>

/* As the kernel spells it: "0000:5e:00.0". A domain may have up to 8 digits. */
struct bdf {
	char text[20];
};

/* The domain is optional, and letters may have either case. Records no error. */
bool device_parse_bdf(const char *text, struct bdf *bdf);

/*
 * DEV on a command line: a BDF, a netdev, an RDMA device, or N or dpuscopeN.
 * Returns 0, -EUSAGE if it is malformed, or -ENODEV.
 */
int device_resolve(const char *name, struct bdf *bdf);

/* The function that class/@class/@name is itself on. Records no error. */
bool device_of_class(const char *class, const char *name, struct bdf *bdf);

/* The function behind a netdev or an RDMA device. These record no error. */
bool device_of_netdev(const char *netdev, struct bdf *bdf);
bool device_of_rdma(const char *rdma, struct bdf *bdf);

/* The function's first netdev or RDMA device. Without one, @name is empty. */
bool device_find_netdev(const char *bdf, char *name, size_t size);
bool device_find_rdma(const char *bdf, char *name, size_t size);

bool device_has_rdma(const char *bdf);
bool device_is_nvme(const char *bdf);

/* The function is QEMU's, by the module's own rule. */
bool device_is_emulated(const char *bdf);

/* It is rxe or siw, whatever its name. */
bool device_rdma_is_software(const char *rdma);

#endif
