// SPDX-License-Identifier: GPL-2.0
/* Computes the payload rate of a PCIe link from its overheads. */
#include <math.h>

#include "host/ceiling.h"

#define REQUEST_BYTES		24
#define COMPLETION_BYTES	20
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

double ceiling_payload_bits_per_s(const struct ceiling_link *link, uint64_t size_bytes,
				  enum dpuscope_direction direction)
{
	double size = size_bytes, tlp = ceiling_tlp_bits_per_s(link), completions, requests;

	if (isnan(tlp))
		return NAN;
	if (direction == DPUSCOPE_TO_HOST)
		return tlp * size / (size + REQUEST_BYTES * ceil(size / link->mps_bytes));
	if (!link->mrrs_bytes)
		return NAN;
	/* Requests go the other way, and each needs a completion of its own. */
	requests = ceil(size / link->mrrs_bytes);
	completions = fmax(ceil(size / link->mps_bytes), requests);
	return tlp * size / fmax(size + COMPLETION_BYTES * completions, REQUEST_BYTES * requests);
}
