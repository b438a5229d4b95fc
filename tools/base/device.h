/* SPDX-License-Identifier: GPL-2.0 */
/* What sysfs says about a PCI function. None of this needs the module, or root. */
#ifndef DPUSCOPE_BASE_DEVICE_H
#define DPUSCOPE_BASE_DEVICE_H

#include <stdbool.h>
#include <stddef.h>

/* A PCI address as the kernel writes it: "0000:5e:00.0". A domain has up to 8 digits. */
struct bdf {
	char text[20];
};

/* The domain is optional, and letters may have either case. Records no error. */
bool device_parse_bdf(const char *text, struct bdf *bdf);

/*
 * Finds the function for a BDF, a netdev, an RDMA device, or an index (N or dpuscopeN).
 * Returns 0, -EUSAGE if @name is malformed, or -ENODEV.
 */
int device_resolve(const char *name, struct bdf *bdf);

/* Finds the function that is the parent of class/@class/@name. Records no error. */
bool device_of_class(const char *class, const char *name, struct bdf *bdf);

/*
 * These find the function behind a netdev or an RDMA device, and record no error. For a bond
 * of several functions, that is the one with the bond's RDMA device.
 */
bool device_of_netdev(const char *netdev, struct bdf *bdf);
bool device_of_rdma(const char *rdma, struct bdf *bdf);

/* These find the RDMA device that the function uses, and its netdev. Else @name is empty. */
bool device_find_netdev(const char *bdf, char *name, size_t size);
bool device_find_rdma(const char *bdf, char *name, size_t size);

bool device_has_rdma(const char *bdf);
bool device_is_nvme(const char *bdf);

/* Says whether QEMU emulates the function. The module applies the same rule. */
bool device_is_emulated(const char *bdf);

/* Says whether the RDMA device is rxe or siw, whatever its name. */
bool device_rdma_is_software(const char *rdma);

#endif
