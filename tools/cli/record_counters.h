/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses what "dpuscope record" samples, so that a recording shows all of a device's traffic. */
#ifndef DPUSCOPE_CLI_RECORD_COUNTERS_H
#define DPUSCOPE_CLI_RECORD_COUNTERS_H

#include "client/binding.h"
#include "client/counters.h"
#include "client/sampler.h"

/*
 * Loads the RDMA counters if the device has any. If neither @settings nor the sampler has chosen
 * counters, it then completes the device's defaults, and says on stderr what they cannot see.
 */
int record_prepare_counters(struct sampler_settings *settings, struct binding *binding);

/*
 * Adds those of @counters that see traffic which the counters in @settings do not. Bytes come
 * before packets. @unseen gets the reason if the bytes of some traffic stay unseen, or is emptied.
 */
void record_complete_counters(struct sampler_settings *settings, uint64_t period_us,
			      const struct counters *counters, const struct traffic *traffic,
			      char *unseen, size_t size);

#endif
