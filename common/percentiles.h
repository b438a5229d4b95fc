/* SPDX-License-Identifier: GPL-2.0 */
/* From a histogram to percentiles. The module does it for a job, and the command for rounds. */
#ifndef DPUSCOPE_COMMON_PERCENTILES_H
#define DPUSCOPE_COMMON_PERCENTILES_H

#include "calls.h"
#include "uapi/dpuscope_histogram.h"

void dpuscope_latency_summarise(const struct dpuscope_histogram *h,
				struct dpuscope_percentiles *out);

#endif
