// SPDX-License-Identifier: GPL-2.0
/* Lists a bound device's counters over netlink. */
#include <stdio.h>

#include "base/array.h"
#include "client/counters.h"

static int add_counter(struct nlattr **attrs, void *arg)
{
	struct counters *counters = arg;
	struct counter *counter = array_append(&counters->items, &counters->nr, sizeof(*counter));

	if (!counter)
		return -ENOMEM;
	netlink_text(counter->bdf.text, sizeof(counter->bdf.text), attrs[DPUSCOPE_A_BDF]);
	netlink_text(counter->source, sizeof(counter->source), attrs[DPUSCOPE_A_SOURCE]);
	netlink_text(counter->name, sizeof(counter->name), attrs[DPUSCOPE_A_NAME]);
	netlink_text(counter->unit, sizeof(counter->unit), attrs[DPUSCOPE_A_UNIT]);
	netlink_text(counter->unknown, sizeof(counter->unknown), attrs[DPUSCOPE_A_UNKNOWN]);
	counter->meaning = netlink_u32(attrs[DPUSCOPE_A_MEANING]);
	counter->min_period_us = netlink_u64(attrs[DPUSCOPE_A_MIN_PERIOD_US]);
	counter->total = netlink_u64(attrs[DPUSCOPE_A_TOTAL]);
	/* An older module gives no reason. */
	if (!attrs[DPUSCOPE_A_TOTAL] && !*counter->unknown)
		snprintf(counter->unknown, sizeof(counter->unknown), "it cannot be read now");
	return 0;
}

int counters_read(struct counters *counters, const char *bdf)
{
	const struct netlink_request request = {
		.cmd = DPUSCOPE_CMD_COUNTER_GET, .dump = true, .bdf = bdf, .reply = add_counter,
		.arg = counters,
	};

	return netlink_call(&request);
}

struct counter *counters_find(const struct counters *counters, const char *bdf, const char *name)
{
	for (size_t i = 0; i < counters->nr; i++)
		if (!strcmp(counters->items[i].bdf.text, bdf) &&
		    !strcmp(counters->items[i].name, name))
			return &counters->items[i];
	return NULL;
}
