// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "settings.h"

static const struct dpuscope_field setting_table[] = {
	{ DPUSCOPE_FIELD(settings, count) },
	{ DPUSCOPE_FIELD(settings, timed) },
	{ DPUSCOPE_FIELD(settings, max_op) },
	{ DPUSCOPE_FIELD(settings, no_inline) },
	{ DPUSCOPE_FIELD(settings, compare) },
	{ DPUSCOPE_FIELD(settings, tick_ns) },
	{ DPUSCOPE_FIELD(settings, stall_ns) },
	{ DPUSCOPE_FIELD(settings, stall_at_ns) },
	{}
};

static void parse_word(char *word, struct settings *settings, struct dpuscope_params *params)
{
	const char *name = strsep(&word, "=");
	const struct dpuscope_field *setting = dpuscope_field_find(setting_table, name);
	const struct dpuscope_field *param = dpuscope_field_find(dpuscope_param_table, name);
	char *end = NULL;
	__u64 value = word ? strtoull(word, &end, 0) : 0;

	if (end == word || *end || (!setting && (!param || !dpuscope_field_allows(param, value))))
		errx(2, "'%s' is no setting or parameter with a number that it allows", name);
	dpuscope_field_set(setting ?: param, setting ? (void *)settings : params, value);
}

void parse_settings(char **words, struct settings *settings, struct dpuscope_params *params)
{
	*settings = (struct settings){ .count = 1 };
	*params = dpuscope_default_params();
	for (; *words; words++)
		parse_word(*words, settings, params);
	if (!params->size_bytes || !settings->count || params->direction == DPUSCOPE_BOTH ||
	    params->op != DPUSCOPE_OP_RMA)
		errx(2, "a run needs size_bytes, a count above 0, one direction and the op rma");
	settings->timed |= !!params->rate;
}

static __u64 median_ns(const struct dpuscope_histogram *latency)
{
	__u32 bucket = 0;

	for (__u64 seen = latency->counts[0]; 2 * seen < latency->samples; )
		seen += latency->counts[++bucket];
	return dpuscope_histogram_middle(bucket);
}

/* Each bucket that is not empty is given as its middle and its count. */
static void print_latency(const struct dpuscope_histogram *latency)
{
	const char *comma = "";

	printf(", \"median_ns\": %llu, \"min_ns\": %llu, \"max_ns\": %llu, \"buckets\": [",
	       median_ns(latency), latency->min, latency->max);
	for (__u32 i = 0; i < DPUSCOPE_HISTOGRAM_BUCKETS; i++) {
		if (!latency->counts[i])
			continue;
		printf("%s[%llu, %llu]", comma, dpuscope_histogram_middle(i), latency->counts[i]);
		comma = ", ";
	}
	putchar(']');
}

void print_figures(__u64 ops, __u64 bytes, __u64 time_ns, const struct dpuscope_histogram *latency)
{
	printf("{\"ops\": %llu, \"bytes\": %llu, \"time_ns\": %llu, \"samples\": %llu", ops, bytes,
	       time_ns, latency->samples);
	if (latency->samples)
		print_latency(latency);
	puts("}");
}
