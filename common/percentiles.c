// SPDX-License-Identifier: GPL-2.0
#include "percentiles.h"

/* Nearest rank: the lowest value with @per_mille of the samples at or below it. */
static __u64 percentile(const struct dpuscope_histogram *h, __u32 per_mille)
{
	__u64 rank = h->samples / 1000 * per_mille + (h->samples % 1000 * per_mille + 999) / 1000;
	__u64 seen = 0, middle;
	__u32 i;

	if (rank == 1)
		return h->min;
	if (rank == h->samples)
		return h->max;
	for (i = 0; i < DPUSCOPE_HISTOGRAM_BUCKETS - 1; i++) {
		seen += h->counts[i];
		if (seen >= rank)
			break;
	}
	middle = dpuscope_histogram_middle(i);
	return middle < h->min ? h->min : middle > h->max ? h->max : middle;
}

void dpuscope_latency_summarise(const struct dpuscope_histogram *h,
				struct dpuscope_percentiles *out)
{
	memset(out, 0, sizeof(*out));
	if (!h->samples)
		return;
	out->samples = h->samples;
	out->min_ns = h->min;
	out->p50_ns = percentile(h, 500);
	out->p99_ns = percentile(h, 990);
	out->p999_ns = percentile(h, 999);
	out->max_ns = h->max;
}
EXPORT_SYMBOL_GPL(dpuscope_latency_summarise);
