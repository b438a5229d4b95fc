/* SPDX-License-Identifier: GPL-2.0 */
/* Says whether a result has enough transfers for its percentiles, its depth and its window. */
#ifndef DPUSCOPE_RESULTS_SUPPORT_H
#define DPUSCOPE_RESULTS_SUPPORT_H

#include <stdint.h>

#include "common/params.h"

/* With fewer samples, the percentile is only the maximum. */
#define SUPPORT_P99_SAMPLES	100
#define SUPPORT_P999_SAMPLES	1000

/* Returns the least count that lets every queue have its depth of operations in flight. */
uint64_t support_depth_count(const struct dpuscope_params *params, uint64_t max_op_bytes);

/* Returns the least count with which a run uses every slot of the host's and the DPU's window. */
uint64_t support_window_count(const struct dpuscope_params *params);

#endif
