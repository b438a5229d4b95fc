// SPDX-License-Identifier: GPL-2.0
/*
 * The model's clock, which takes the place of the machine's for the loop and the card alike.
 * It moves only when it is read, so other work on the machine changes no figure.
 */
#include <dlfcn.h>
#include <stdatomic.h>
#include <time.h>

#include "base/util.h"
#include "settings.h"

/* The clock stands here at first, since a time of 0 means "none". */
#define START_NS	NSEC_PER_SEC

static int (*machine_clock)(clockid_t id, struct timespec *now);
static atomic_ullong elapsed_ns;
static struct settings model;

void model_start(const struct settings *settings)
{
	model = *settings;
}

int clock_gettime(clockid_t id, struct timespec *now)
{
	uint64_t ns;

	if (!model.tick_ns || id != CLOCK_MONOTONIC) {
		machine_clock = machine_clock ?: dlsym(RTLD_NEXT, "clock_gettime");
		return machine_clock(id, now);
	}
	ns = atomic_fetch_add(&elapsed_ns, model.tick_ns);
	ns += START_NS + (ns >= model.stall_at_ns ? model.stall_ns : 0);
	*now = (struct timespec){ ns / NSEC_PER_SEC, ns % NSEC_PER_SEC };
	return 0;
}
