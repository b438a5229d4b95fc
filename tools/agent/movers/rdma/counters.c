// SPDX-License-Identifier: GPL-2.0
#include <poll.h>

#include "base/clock.h"
#include "base/sysfs.h"
#include "common/retransmission.h"
#include "counters.h"

#define COUNTER		"class/infiniband/%s/ports/%u/hw_counters/%s"
#define MAX_LIFESPAN_MS	200
/* The kernel measures the lifespan in ticks, which are at most this long. */
#define TICK_MS		10

/* For the counters' lifespan, the kernel repeats its last reading. So this waits that out. */
bool counters_read_retransmissions(const char *device, unsigned int port, uint64_t *total)
{
	static const char *const names[] = { DPUSCOPE_RETRANSMISSION_COUNTERS };
	static uint64_t fresh_ns;
	long long lifespan_ms, value;
	bool known = false;

	*total = 0;
	if (!sysfs_read_number(&lifespan_ms, COUNTER, device, port, "lifespan") ||
	    lifespan_ms > MAX_LIFESPAN_MS)
		return false;
	poll(NULL, 0, clock_ms_until(fresh_ns));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!sysfs_exists(COUNTER, device, port, names[i]))
			continue;
		if (!sysfs_read_number(&value, COUNTER, device, port, names[i]))
			return false;
		*total += value;
		known = true;
	}
	fresh_ns = clock_after_ms(lifespan_ms + TICK_MS);
	return known;
}
