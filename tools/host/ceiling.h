/* SPDX-License-Identifier: GPL-2.0 */
/* What a PCIe link can carry: a bound, and the estimate of Neugebauer et al., SIGCOMM 2018. */
#ifndef DPUSCOPE_HOST_CEILING_H
#define DPUSCOPE_HOST_CEILING_H

#include <stdint.h>

#include "uapi/dpuscope.h"

/* Later generations carry flits, whose overhead is different. */
#define CEILING_MAX_GEN	5

/* A member that is unknown is 0. */
struct ceiling_link {
	uint32_t gen;
	uint32_t lanes;
	uint32_t mps_bytes;
	uint32_t mrrs_bytes;
};

/* Each is NaN if something that it needs is unknown, or past CEILING_MAX_GEN. */
double ceiling_raw_bits_per_s(const struct ceiling_link *link);
double ceiling_tlp_bits_per_s(const struct ceiling_link *link);
double ceiling_estimate_bits_per_s(const struct ceiling_link *link, uint64_t size_bytes,
				   enum dpuscope_direction direction);
/* No device exceeds this. Real ones exceed the estimate, which is up to 9% low on a wide link. */
double ceiling_bound_bits_per_s(const struct ceiling_link *link, uint64_t size_bytes,
				enum dpuscope_direction direction);

#endif
