// SPDX-License-Identifier: GPL-2.0
/* The agent's part in a load, which runs beside a measured job. common/load.h has the rules. */
#include "base/clock.h"
#include "lane.h"
#include "load.h"

int load_check_arm(struct job *load)
{
	load->quota = dpuscope_load_quota_of(&load->layout, &load->dpu_window, &load->params);
	if (load->count != load->quota.most * load->params.queues)
		return error_set(EPROTO, "the host asked for a load of %ju transfers", load->count);
	return 0;
}

/* Between two steps, a lane with a rate has posted all that it has admitted. */
void load_shorten(struct lane *lane)
{
	dpuscope_load_shorten(&lane->cursor, &lane->job->quota);
	dpuscope_load_shorten(&lane->schedule.cursor, &lane->job->quota);
}

void load_mark(struct job *load, enum dpuscope_load_mark mark)
{
	struct progress sum;

	if (!load)
		return;
	sum = lanes_progress(load->lanes, load->nr_lanes);
	load->marks[mark] = (struct dpuscope_load_progress){ sum.bytes, sum.ops, monotonic_ns() };
}

void load_give_overlap(const struct job *load, struct dpuscope_wire_overlap *reply)
{
	struct dpuscope_load_progress overlap = dpuscope_load_overlap(load->marks);

	reply->bytes = cpu_to_le64(overlap.bytes);
	reply->ops = cpu_to_le64(overlap.ops);
	reply->time_ns = cpu_to_le64(overlap.time_ns);
}
