// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "base/error.h"
#include "results/histogram.h"

static void spread(struct dpuscope_histogram *all, const struct histogram_bin *bins, size_t nr)
{
	for (const struct histogram_bin *bin = bins; nr--; bin++) {
		all->counts[dpuscope_histogram_bucket(bin->upper_ns)] += bin->count;
		all->samples += bin->count;
	}
}

/* Replaces @to with the sum of it and @all, which this changes. */
static int gather(struct histogram *to, struct dpuscope_histogram *all)
{
	struct histogram_bin *bins;
	size_t nr = 0;

	spread(all, to->bins, to->nr);
	for (uint32_t i = 0; i < DPUSCOPE_HISTOGRAM_BUCKETS; i++)
		nr += !!all->counts[i];
	if (!nr)
		return 0;
	bins = reallocarray(to->bins, nr, sizeof(*bins));
	if (!bins)
		return error_errno(ENOMEM, "cannot keep a histogram of latencies");
	*to = (struct histogram){ bins, nr };
	for (uint32_t i = 0; i < DPUSCOPE_HISTOGRAM_BUCKETS; i++)
		if (all->counts[i])
			*bins++ = (struct histogram_bin){ dpuscope_histogram_upper(i),
							  all->counts[i] };
	return 0;
}

int histogram_add(struct histogram *to, const struct dpuscope_histogram *from)
{
	struct dpuscope_histogram all = *from;

	return gather(to, &all);
}

int histogram_merge(struct histogram *to, const struct histogram *from)
{
	struct dpuscope_histogram all = {};

	spread(&all, from->bins, from->nr);
	return gather(to, &all);
}

int histogram_read(struct histogram *to, const struct member *array)
{
	struct dpuscope_histogram all = {};

	member_for_each(pair, array) {
		const struct member *first = member_first_of_array(pair);
		double upper_ns = member_value(first);
		double count = first ? member_value(member_next(first)) : NAN;

		if (!(upper_ns < 0x1p64 && count < 0x1p64))
			return error_set(EINVAL,
					 "latency_histogram needs pairs of numbers, as [upper_ns, count]");
		spread(&all, &(struct histogram_bin){ upper_ns, count }, 1);
	}
	return gather(to, &all);
}

void histogram_summarise(const struct histogram *histogram, struct dpuscope_percentiles *latency)
{
	struct dpuscope_histogram all = { .min = latency->min_ns, .max = latency->max_ns };

	spread(&all, histogram->bins, histogram->nr);
	dpuscope_latency_summarise(&all, latency);
}

void histogram_emit(struct emit *e, const char *key, const struct histogram *histogram)
{
	emit_array(e, key);
	for (size_t i = 0; i < histogram->nr; i++) {
		emit_array(e, NULL);
		emit_u64(e, NULL, NULL, histogram->bins[i].upper_ns);
		emit_u64(e, NULL, NULL, histogram->bins[i].count);
		emit_close(e);
	}
	emit_close(e);
}

void histogram_free(struct histogram *histogram)
{
	free(histogram->bins);
	*histogram = (struct histogram){};
}
