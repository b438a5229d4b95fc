// SPDX-License-Identifier: GPL-2.0
/* Prints the rate of this machine's time-stamp counter, or nothing if it has none. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
struct moment {
	uint64_t ns;
	uint64_t cycles;
};

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* Of many tries, the quickest is one that was not preempted. */
static struct moment read_both(void)
{
	uint64_t least_ns = UINT64_MAX;
	struct moment best = {};

	for (int try = 0; try < 100; try++) {
		uint64_t before_ns = now_ns(), cycles = __builtin_ia32_rdtsc();
		uint64_t took_ns = now_ns() - before_ns;

		if (took_ns < least_ns) {
			least_ns = took_ns;
			best = (struct moment){ before_ns + took_ns / 2, cycles };
		}
	}
	return best;
}

static void print_rate(void)
{
	struct moment start = read_both(), end;

	usleep(20000);
	end = read_both();
	printf("%.0f\n", (end.cycles - start.cycles) * 1e6 / (end.ns - start.ns));
}
#else
static void print_rate(void)
{
}
#endif

int main(void)
{
	print_rate();
	return 0;
}
