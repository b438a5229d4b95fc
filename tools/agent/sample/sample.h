/* SPDX-License-Identifier: GPL-2.0 */
/* "dpuscope-agent sample" gives a recording on the host this machine's counters and clock. */
#ifndef AGENT_SAMPLE_SAMPLE_H
#define AGENT_SAMPLE_SAMPLE_H

#include "agent/options.h"

/* Obeys the requests on standard input until that ends. */
int sample_serve(const struct options *options);

#endif
