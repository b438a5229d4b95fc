/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds each counter's highest and lowest rate. A counter may move in steps, and one sample that
 * holds a whole step can show any rate. So rates are taken over intervals that run from one
 * change of the counter to a later one, and that are long enough to hold several steps.
 */
#ifndef DPUSCOPE_TRACE_PEAKS_H
#define DPUSCOPE_TRACE_PEAKS_H

#include "trace/timeline.h"

/* Reads a scanned timeline twice more, and fills in each counter's @peaks. */
int peaks_find(struct timeline *timeline);

#endif
