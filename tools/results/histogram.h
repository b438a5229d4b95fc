/* SPDX-License-Identifier: GPL-2.0 */
/* A result's latencies: the buckets of uapi/dpuscope_histogram.h that are not empty. */
#ifndef DPUSCOPE_RESULTS_HISTOGRAM_H
#define DPUSCOPE_RESULTS_HISTOGRAM_H

#include "common/percentiles.h"
#include "output/emit.h"
#include "results/member.h"

/* @upper_ns is the highest latency that falls into the bucket. */
struct histogram_bin {
	uint64_t upper_ns;
	uint64_t count;
};

/* The bins are in ascending order. A zeroed histogram is empty. */
struct histogram {
	struct histogram_bin *bins;
	size_t nr;
};

/* Each of these adds to @to. It returns 0, or an error that leaves @to as it was. */
int histogram_add(struct histogram *to, const struct dpuscope_histogram *from);
int histogram_merge(struct histogram *to, const struct histogram *from);
/* @array is what histogram_emit() wrote, or NULL. */
int histogram_read(struct histogram *to, const struct member *array);

/* Works out the samples and the percentiles of @latency, whose minimum and maximum are set. */
void histogram_summarise(const struct histogram *histogram, struct dpuscope_percentiles *latency);

/* Emits an array of [upper_ns, count]. It prints no text. */
void histogram_emit(struct emit *e, const char *key, const struct histogram *histogram);

void histogram_free(struct histogram *histogram);

#endif
