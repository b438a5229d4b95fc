/* SPDX-License-Identifier: GPL-2.0 */
/* The PCIe links from a function up to its root port. What cannot be read is 0, and no error. */
#ifndef DPUSCOPE_HOST_PCIE_LINK_H
#define DPUSCOPE_HOST_PCIE_LINK_H

#include "base/device.h"
#include "host/ceiling.h"
#include "output/emit.h"

#define PCIE_LINK_MAX_HOPS	8

/**
 * struct pcie_link_hop - one link
 * @lower: the end that is nearer the function
 * @upper: the port above it; empty if there is none to see
 * @now: the link as it has trained, with the smaller MPS of its ends and the function's MRRS
 * @best: the speed and width that both ends can do
 * @offered: the speed and width that @lower can do
 */
struct pcie_link_hop {
	struct bdf lower;
	struct bdf upper;
	struct ceiling_link now;
	struct ceiling_link best;
	struct ceiling_link offered;
};

/* Whether a function may mark its requests for relaxed ordering. */
enum pcie_link_ordering {
	PCIE_LINK_ORDERING_UNKNOWN,
	PCIE_LINK_ORDERING_STRICT,
	PCIE_LINK_ORDERING_RELAXED,
};

/**
 * struct pcie_link_path - all the links between a function and its root port
 * @hops: the links from the function upwards. A virtual function has its parent's
 * @nr_hops: the number of @hops
 * @narrowest: the index of the slowest of those that are known
 * @limit: that link, with the path's smallest MPS
 * @ordering: the function's own. A virtual function has its parent's
 * @passed_through: it is a real function in a virtual machine. The ports above it are made up and
 *	vfio virtualizes its MPS and MRRS, so @limit has only the function's own speed and width
 */
struct pcie_link_path {
	struct pcie_link_hop hops[PCIE_LINK_MAX_HOPS];
	unsigned int nr_hops;
	unsigned int narrowest;
	struct ceiling_link limit;
	enum pcie_link_ordering ordering;
	bool passed_through;
};

/* The error totals since boot of all ports on a path. */
struct pcie_link_errors {
	/* If this is not NULL, it says why errors may go uncounted, so that 0 proves nothing. */
	const char *blind;
	uint64_t corrected;
	uint64_t uncorrected;
};

struct pcie_link_text {
	char text[96];
};

/* Only root can read MPS, MRRS and the ordering. */
void pcie_link_read(struct pcie_link_path *path, const char *bdf);
void pcie_link_read_errors(struct pcie_link_errors *errors, const struct pcie_link_path *path);

static inline bool pcie_link_errors_known(const struct pcie_link_errors *errors)
{
	return !errors->blind || errors->corrected || errors->uncorrected;
}

/* Returns the slowest link if it makes the path slower than the hardware allows, or NULL. */
const struct pcie_link_hop *pcie_link_trained_down(const struct pcie_link_path *path);

/* Returns a figure that orders links of any generation by speed, or 0 if that is unknown. */
double pcie_link_capacity(const struct ceiling_link *link);

/* These return "Gen4 x16", and "Gen4 x16, MPS 256, MRRS 512". */
struct pcie_link_text pcie_link_name(const struct ceiling_link *link);
struct pcie_link_text pcie_link_describe(const struct ceiling_link *link);

/* Emits the members of an object, in JSON only: those of the limit, and "hops". */
void pcie_link_emit(struct emit *e, const struct pcie_link_path *path);

/* Returns the rate of an RDMA device's first port, or NaN. */
double pcie_link_port_bits_per_s(const char *rdma, unsigned int port);

#endif
