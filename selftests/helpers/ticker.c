// SPDX-License-Identifier: GPL-2.0
/* Wake each millisecond and do nothing, until killed: the least that any sampler costs. */
#include <time.h>

#define PERIOD_NS	1000000
#define SECOND_NS	1000000000

int main(void)
{
	struct timespec next;

	do {
		clock_gettime(CLOCK_MONOTONIC, &next);
		next.tv_nsec += PERIOD_NS - next.tv_nsec % PERIOD_NS;
		next.tv_sec += next.tv_nsec / SECOND_NS;
		next.tv_nsec %= SECOND_NS;
	} while (!clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL));
	return 1;
}
