// SPDX-License-Identifier: GPL-2.0
/* Sets the hook's clock. It uses the CPU's counter only if the kernel itself keeps time by that. */
#include <string.h>

#include "hook/timed.h"

#define CLOCK_SOURCE_FILE	"/sys/devices/system/clocksource/clocksource0/current_clocksource"
/* A reading is good to about 50 ns, so the rate is good to a few parts in 100,000. */
#define CALIBRATION_NS		(2 * NSEC_PER_MSEC)
#define READING_ATTEMPTS	8

struct ledger_clock hook_clock;

#ifdef LEDGER_CLOCK_SOURCE
struct reading {
	uint64_t ns;
	uint64_t ticks;
};

/* Keeps the attempt that was interrupted least. */
static struct reading read_both(void)
{
	uint64_t shortest = UINT64_MAX;
	struct reading best = {};

	for (int i = 0; i < READING_ATTEMPTS; i++) {
		uint64_t before = ledger_ticks(), ns = monotonic_ns();
		uint64_t took = ledger_ticks() - before;

		if (took < shortest) {
			shortest = took;
			best = (struct reading){ ns, before + took / 2 };
		}
	}
	return best;
}

void hook_set_clock(void)
{
	struct ledger_clock clock = {};
	struct reading first, last;
	char source[32];

	hook_read_line(CLOCK_SOURCE_FILE, source, sizeof(source));
	if (hook_clock.ns_per_tick || strcmp(source, LEDGER_CLOCK_SOURCE))
		return;
	first = read_both();
	do {
		nanosleep(&(struct timespec){ .tv_nsec = CALIBRATION_NS }, NULL);
		last = read_both();
	} while (last.ns - first.ns < CALIBRATION_NS);
	if (last.ticks <= first.ticks)
		return;
	clock.ns_per_tick = 0x1p32 * (last.ns - first.ns) / (last.ticks - first.ticks);
	clock.offset_ns = last.ns - ledger_ticks_ns(&clock, last.ticks);
	hook_clock = clock;
}
#else
void hook_set_clock(void)
{
}
#endif
