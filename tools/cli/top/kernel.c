// SPDX-License-Identifier: GPL-2.0
/* Adds the module's rows: jobs and observed mappings. The module decides whose we may see. */
#include <inttypes.h>

#include "base/array.h"
#include "cli/top/top.h"
#include "client/observer.h"
#include "uapi/dpuscope_netlink.h"

struct reading {
	struct top *top;
	struct top_device *device;
	bool continuous;
	bool timed;
};

static void read_totals(struct nlattr **attrs, struct top_row *row)
{
	uint64_t *of = row->change.of;

	if (attrs[DPUSCOPE_A_BUSY_NS])
		row->has |= TOP_HAS_BYTES | TOP_HAS_OPS | TOP_HAS_BUSY;
	if (attrs[DPUSCOPE_A_MAPS])
		row->has |= TOP_HAS_MAPPED;
	of[TOP_BYTES_TO_HOST] = netlink_u64(attrs[DPUSCOPE_A_BYTES_TO_HOST]);
	of[TOP_BYTES_TO_DPU] = netlink_u64(attrs[DPUSCOPE_A_BYTES_TO_DPU]);
	of[TOP_OPS] = netlink_u64(attrs[DPUSCOPE_A_OPS_TO_HOST]) +
		      netlink_u64(attrs[DPUSCOPE_A_OPS_TO_DPU]);
	of[TOP_SIZED_OPS] = of[TOP_OPS];
	of[TOP_ERRORS] = netlink_u64(attrs[DPUSCOPE_A_ERRORS]);
	of[TOP_BUSY_NS] = netlink_u64(attrs[DPUSCOPE_A_BUSY_NS]);
	of[TOP_MAPPED_BYTES] = netlink_u64(attrs[DPUSCOPE_A_MAPPED_TO_HOST]) +
			       netlink_u64(attrs[DPUSCOPE_A_MAPPED_TO_DPU]) +
			       netlink_u64(attrs[DPUSCOPE_A_MAPPED_BOTH]);
}

/* A long dump is read in parts. Only the row whose job is running changes between them. */
static void take_time(struct reading *reading, struct nlattr **attrs)
{
	uint64_t time_ns = netlink_u64(attrs[DPUSCOPE_A_TIME_NS]);

	if (reading->timed && !attrs[DPUSCOPE_A_STATE])
		return;
	/* An older module gives no time, and in a time namespace its clock is not ours. */
	if (time_ns < reading->top->sampled_ns || time_ns > monotonic_ns())
		return;
	reading->device->sampled_ns = time_ns;
	reading->timed = true;
}

static int add_process(struct nlattr **attrs, void *arg)
{
	struct reading *reading = arg;
	struct top_row row = {
		.pid = netlink_u32(attrs[DPUSCOPE_A_PID]),
		.uid = netlink_u32(attrs[DPUSCOPE_A_UID]),
		.source = attrs[DPUSCOPE_A_BUSY_NS] ? "engine" : "observer",
		.exited = attrs[DPUSCOPE_A_EXITED],
		.busy_ns = netlink_u64(attrs[DPUSCOPE_A_BUSY_NS]),
		.p99_ns = netlink_u64(attrs[DPUSCOPE_A_P99_NS]),
		.p99_samples = netlink_u64(attrs[DPUSCOPE_A_P99_SAMPLES]),
	};
	int known;

	netlink_text(row.comm, sizeof(row.comm), attrs[DPUSCOPE_A_COMM]);
	take_time(reading, attrs);
	read_totals(attrs, &row);
	known = top_subtract(reading->top, &row.change, "process %s %d %" PRIu64,
			     reading->device->name, row.pid,
			     netlink_u64(attrs[DPUSCOPE_A_START_NS]));
	if (known < 0)
		return known;
	if (!known && !reading->continuous)
		row.change = (struct top_figures){};
	return top_add_row(reading->device, &row);
}

/* After a failure, a row that looks new may only have been missed. */
int top_kernel_sample(struct top *top, struct top_device *device)
{
	struct reading reading = { top, device, top->nr_samples && !top->kernel_missed, false };
	struct netlink_request request = {
		.cmd = DPUSCOPE_CMD_PROCESS_GET, .dump = true, .bdf = device->name,
		.reply = add_process, .arg = &reading,
	};
	int err = device->bound ? netlink_call(&request) : 0;

	if (err && err != -ENODEV && err != -ENOPKG)
		top_warn(top);
	return err == -ENOMEM ? err : 0;
}

/* An unbind ends the observer, so each sample asks for it again before releasing the old socket. */
int top_kernel_observe(struct top *top)
{
	struct nl_sock **socks = NULL, **sock;
	size_t nr = 0;
	int err = 0;

	for (size_t i = 0; !err && i < top->nr_devices; i++) {
		if (!top->devices[i].bound)
			continue;
		sock = array_append(&socks, &nr, sizeof(*sock));
		err = sock ? observer_hold(&top->devices[i].info, top->observe, sock) : -ENOMEM;
		if (err && top->nr_samples) {
			top_warn(top);
			err = 0;
		}
	}
	top_kernel_free(top);
	top->observers = socks;
	top->nr_observers = nr;
	return err;
}

void top_kernel_free(struct top *top)
{
	for (size_t i = 0; i < top->nr_observers; i++)
		netlink_release(top->observers[i]);
	free(top->observers);
}
