/* SPDX-License-Identifier: GPL-2.0 */
/* The PCIe links from a function up to its root port. What cannot be read is 0, and no error. */
#ifndef DPUSCOPE_HOST_PCIE_LINK_H
#define DPUSCOPE_HOST_PCIE_LINK_H

#include "base/device.h"
#include "host/ceiling.h"
#include "output/emit.h"

#define LINK_MAX_HOPS	8

/**
 * struct link_hop - one link
 * @lower: the end that is nearer the function
 * @upper: the port above it; empty if there is none to see
 * @now: as it has trained. MPS is the smaller of the ends', and MRRS the function's
 * @best: the speed and width that both ends can do
 * @offered: those that @lower can do
 */
struct link_hop {
	struct bdf lower;
	struct bdf upper;
	struct ceiling_link now;
	struct ceiling_link best;
	struct ceiling_link offered;
};

/**
 * struct link_path - all of them
 * @hops: from the function upwards. A virtual function has its parent's
 * @nr_hops: how many
 * @narrowest: the index of the slowest of those that are known
 * @limit: that link, with the path's smallest MPS
 */
struct link_path {
	struct link_hop hops[LINK_MAX_HOPS];
	unsigned int nr_hops;
	unsigned int narrowest;
	struct ceiling_link limit;
};

/* Totals since boot, of every port on a path. @known if any of them has AER. */
struct link_errors {
	bool known;
	uint64_t corrected;
	uint64_t uncorrected;
};

struct link_text {
	char text[96];
};

/* Only root can read MPS and MRRS. */
void link_read(struct link_path *path, const char *bdf);
void link_read_errors(struct link_errors *errors, const struct link_path *path);

/* The slowest link, if it makes the path slower than its hardware is; or NULL. */
const struct link_hop *link_trained_down(const struct link_path *path);

/* Orders links by what they carry, whatever their generation. 0 if that is unknown. */
double link_capacity(const struct ceiling_link *link);

/* "Gen4 x16", and the same followed by ", MPS 256, MRRS 512". */
struct link_text link_name(const struct ceiling_link *link);
struct link_text link_describe(const struct ceiling_link *link);

/* The members of an object, in JSON only: the limit, and "hops". */
void link_emit(struct emit *e, const struct link_path *path);

/* Of an RDMA device's first port, or NaN. */
double link_port_bits_per_s(const char *rdma);

#endif
