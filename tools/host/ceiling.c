// SPDX-License-Identifier: GPL-2.0
/* Computes the payload rate of a PCIe link from its overheads. */
#include <math.h>

#include "host/ceiling.h"

#define REQUEST_BYTES		24
#define COMPLETION_BYTES	20
/* A request with a 32-bit address is as short as a completion. */
#define SHORT_REQUEST_BYTES	20
/* These are the bytes of an acknowledgment and a flow control update. */
#define DLLP_BYTES		16
#define SKIP_SHARE		(4.0 / 1538)

double ceiling_raw_bits_per_s(const struct ceiling_link *link)
{
	static const double transfers_per_s[CEILING_MAX_GEN] = { 2.5e9, 5e9, 8e9, 16e9, 32e9 };

	if (!link->gen || link->gen > CEILING_MAX_GEN || !link->lanes)
		return NAN;
	return transfers_per_s[link->gen - 1] * link->lanes * (link->gen <= 2 ? 0.8 : 128.0 / 130);
}

/* Returns the interval in symbols. The factor is in tenths, so that rounding is exact. */
static uint32_t dllp_interval(const struct ceiling_link *link)
{
	uint32_t delay = link->gen == 1 ? 19 : link->gen == 2 ? 70 : 115, tenths;

	if (link->mps_bytes <= 256)
		tenths = link->lanes <= 4 ? 14 : link->lanes <= 8 ? 25 : 30;
	else
		tenths = link->lanes <= 8 ? 10 : 20;
	return (link->mps_bytes + 28) * tenths / (10 * link->lanes) + delay;
}

double ceiling_tlp_bits_per_s(const struct ceiling_link *link)
{
	if (!link->lanes || !link->mps_bytes)
		return NAN;
	return ceiling_raw_bits_per_s(link) *
	       (1 - (double)DLLP_BYTES / dllp_interval(link) - SKIP_SHARE);
}

/* Returns the share of a link's bytes that are payload. */
static double payload_share(const struct ceiling_link *link, double size,
			    enum dpuscope_direction direction, unsigned int request_bytes)
{
	double completions, requests;

	if (!link->mps_bytes)
		return NAN;
	if (direction == DPUSCOPE_TO_HOST)
		return size / (size + request_bytes * ceil(size / link->mps_bytes));
	if (!link->mrrs_bytes)
		return NAN;
	/* Requests go the other way, and each needs a completion of its own. */
	requests = ceil(size / link->mrrs_bytes);
	completions = fmax(ceil(size / link->mps_bytes), requests);
	return size / fmax(size + COMPLETION_BYTES * completions, request_bytes * requests);
}

double ceiling_estimate_bits_per_s(const struct ceiling_link *link, uint64_t size_bytes,
				   enum dpuscope_direction direction)
{
	return ceiling_tlp_bits_per_s(link) *
	       payload_share(link, size_bytes, direction, REQUEST_BYTES);
}

double ceiling_bound_bits_per_s(const struct ceiling_link *link, uint64_t size_bytes,
				enum dpuscope_direction direction)
{
	return ceiling_raw_bits_per_s(link) *
	       payload_share(link, size_bytes, direction, SHORT_REQUEST_BYTES);
}
