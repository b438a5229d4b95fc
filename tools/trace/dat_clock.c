// SPDX-License-Identifier: GPL-2.0
/* Converts the times in a trace.dat as its options ask, to those that trace-cmd shows. */
#include "base/array.h"
#include "trace/dat.h"

enum {
	/* From "trace-cmd record --date", in microseconds. */
	OPTION_DATE = 1,
	/* A copy of tracefs's file trace_clock. */
	OPTION_TRACE_CLOCK = 4,
	/* From --ts-offset, in nanoseconds. */
	OPTION_OFFSET = 7,
	/* In the trace of a virtual machine that was recorded from its host. */
	OPTION_TIME_SHIFT = 12,
	/* From --tsc2nsec. */
	OPTION_TSC2NSEC = 14,
};

#define TIME_SHIFT_INTERPOLATE	0x1

/* Each CPU has a count and three arrays. Old files lack the shifts, which come last. */
static int take_points(struct dat_clock *clock, struct dat_input *in)
{
	uint32_t nr_cpus;

	dat_take(in, 8);
	clock->interpolate = dat_get(in, 4) & TIME_SHIFT_INTERPOLATE;
	nr_cpus = dat_get(in, 4);
	for (uint32_t cpu = 0; cpu < nr_cpus && !in->cut; cpu++) {
		uint64_t len = 8 * dat_get(in, 4);
		struct dat_input times = dat_take(in, len), offsets = dat_take(in, len);
		struct dat_input scales = dat_take(in, len);

		for (; len && !in->cut; len -= 8) {
			struct dat_clock_point *point;

			point = array_append(&clock->points, &clock->nr_points, sizeof(*point));
			if (!point)
				return -ENOMEM;
			point->cpu = cpu;
			point->time = dat_get(&times, 8);
			point->offset = dat_get(&offsets, 8);
			point->scale = dat_get(&scales, 8);
		}
	}
	if (in->cut)
		return dat_unreadable(in->file);
	for (size_t i = 0; i < clock->nr_points; i++)
		clock->points[i].scale_shift = dat_get(in, 8) % 64;
	return 0;
}

bool dat_clock_take_name(struct dat_clock *clock, struct dat_input *in)
{
	static const char *const tick_names[] = { "counter", "uptime", "x86-tsc", "ppc-tb" };
	char text[256], *name;

	dat_get_string(in, text, sizeof(text));
	name = strchr(text, '[') ? strchr(text, '[') + 1 : text;
	name[strcspn(name, "]\n")] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(tick_names); i++)
		if (!strcmp(name, tick_names[i]))
			clock->tick_name = tick_names[i];
	return !clock->tick_name && strcmp(name, "tsc2nsec");
}

int dat_clock_take_option(struct dat_clock *clock, unsigned int id, struct dat_input option)
{
	char text[32];

	if (id == OPTION_DATE || id == OPTION_OFFSET) {
		dat_get_string(&option, text, sizeof(text));
		clock->offset_ns += strtoll(text, NULL, 0) * (id == OPTION_DATE ? 1000ULL : 1);
	} else if (id == OPTION_TRACE_CLOCK) {
		clock->counts_ns = option.at < option.end && dat_clock_take_name(clock, &option);
	} else if (id == OPTION_TSC2NSEC) {
		clock->tsc_mult = dat_get(&option, 4);
		clock->tsc_shift = dat_get(&option, 4);
		if (clock->tsc_shift > 32)
			return dat_unreadable(option.file);
	}
	return id == OPTION_TIME_SHIFT ? take_points(clock, &option) : 0;
}

/* Uses the two points of @cpu that lie around @time, or else the nearest two. */
static uint64_t to_host_time(const struct dat_clock *clock, struct dat_cpu *cpu, uint64_t time)
{
	const struct dat_clock_point *at = clock->points + cpu->point;
	const struct dat_clock_point *end = clock->points + clock->nr_points;
	int64_t span, drift = 0;

	while (at < end && (at->cpu < cpu->number ||
			    (end - at > 2 && at[2].cpu == cpu->number && at[1].time <= time)))
		at++;
	cpu->point = at - clock->points;
	if (at == end || at->cpu != cpu->number)
		return time;
	if (at + 1 == end || at[1].cpu != cpu->number)
		return time + at->offset;
	span = at[1].time - at->time;
	if (clock->interpolate && span > 0)
		drift = (int64_t)((time - at->time) * (at[1].offset - at->offset) + span / 2) /
			span;
	return (time * at->scale >> at->scale_shift) + at->offset + drift;
}

uint64_t dat_clock_convert(const struct dat_clock *clock, struct dat_cpu *cpu, uint64_t time)
{
	if (clock->nr_points)
		time = to_host_time(clock, cpu, time);
	/*
	 * trace-cmd stores the factor of --tsc2nsec whatever the clock is. The two halves are
	 * multiplied apart, since the product may pass 64 bits.
	 */
	if (clock->tsc_mult && !clock->counts_ns)
		time = ((time & UINT32_MAX) * clock->tsc_mult >> clock->tsc_shift) +
		       ((time >> 32) * clock->tsc_mult << (32 - clock->tsc_shift));
	return time + clock->offset_ns;
}
