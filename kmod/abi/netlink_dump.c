// SPDX-License-Identifier: GPL-2.0
/* The netlink dumps of counters, profiles and processes. Each row is one message. */
#include <linux/pid_namespace.h>

#include "core/bind.h"
#include "netlink.h"
#include "observe/counter.h"
#include "observe/watch.h"

/* In cb->args, devices ARG_INDEX to ARG_END - 1 remain, and ARG_POSITION is the next row. */
enum { ARG_INDEX, ARG_END, ARG_POSITION, ARG_ADMIN };

struct dump {
	struct sk_buff *msg;
	struct netlink_callback *cb;
	struct dpuscope_device *dev;
	void *header;
};

/* Clients overlook an error at a dump's end, so the device is checked before it starts. */
int dpuscope_netlink_dump_start(struct netlink_callback *cb)
{
	const struct nlattr *bdf = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, DPUSCOPE_A_BDF);
	struct dpuscope_device *dev;
	struct dpuscope_error err;

	cb->args[ARG_END] = DPUSCOPE_MAX_DEVICES;
	if (!bdf)
		return 0;
	dev = dpuscope_device_lookup(nla_data(bdf), &err);
	if (IS_ERR(dev)) {
		NL_SET_ERR_MSG(cb->extack, "no such device is bound");
		return PTR_ERR(dev);
	}
	cb->args[ARG_INDEX] = dev->index;
	cb->args[ARG_END] = dev->index + 1;
	dpuscope_device_put(dev);
	return 0;
}

static int dump_devices(struct sk_buff *msg, struct netlink_callback *cb,
			int (*walk)(struct dump *dump, long *position))
{
	struct dump dump = { .msg = msg, .cb = cb };
	long *args = cb->args;
	int ret = 0;

	args[ARG_ADMIN] = netlink_capable(cb->skb, CAP_SYS_ADMIN);
	while (!ret && (dump.dev = dpuscope_device_next(args[ARG_INDEX]))) {
		if (dump.dev->index != args[ARG_INDEX])
			args[ARG_POSITION] = 0;
		args[ARG_INDEX] = dump.dev->index;
		if (dump.dev->index < args[ARG_END])
			ret = walk(&dump, &args[ARG_POSITION]);
		if (!ret) {
			args[ARG_INDEX]++;
			args[ARG_POSITION] = 0;
		}
		dpuscope_device_put(dump.dev);
	}
	return msg->len ?: ret;
}

static bool row_begin(struct dump *dump, u8 cmd)
{
	dump->header = genlmsg_put(dump->msg, NETLINK_CB(dump->cb->skb).portid,
				   dump->cb->nlh->nlmsg_seq, &dpuscope_genl_family, NLM_F_MULTI,
				   cmd);
	return dump->header &&
	       !nla_put_string(dump->msg, DPUSCOPE_A_BDF, dpuscope_device_name(dump->dev));
}

static int row_end(struct dump *dump, bool failed)
{
	if (failed) {
		genlmsg_cancel(dump->msg, dump->header);
		return -EMSGSIZE;
	}
	genlmsg_end(dump->msg, dump->header);
	return 0;
}

static int put_counter(const struct dpuscope_counter_row *row, void *arg)
{
	struct dump *dump = arg;
	struct sk_buff *msg = dump->msg;

	return row_end(dump, !row_begin(dump, DPUSCOPE_CMD_COUNTER_GET) ||
		       nla_put_string(msg, DPUSCOPE_A_NAME, row->name) ||
		       nla_put_string(msg, DPUSCOPE_A_SOURCE, row->source) ||
		       nla_put_string(msg, DPUSCOPE_A_UNIT, row->unit) ||
		       nla_put_u32(msg, DPUSCOPE_A_CODE, row->code) ||
		       (row->meaning && nla_put_u32(msg, DPUSCOPE_A_MEANING, row->meaning)) ||
		       dpuscope_nla_put_u64(msg, DPUSCOPE_A_MIN_PERIOD_US, row->min_period_us) ||
		       (row->unknown ? nla_put_string(msg, DPUSCOPE_A_UNKNOWN, row->unknown) :
				       dpuscope_nla_put_u64(msg, DPUSCOPE_A_TOTAL, row->total)));
}

static int walk_counters(struct dump *dump, long *position)
{
	return dpuscope_counters_walk(dump->dev, dump->cb->args[ARG_ADMIN], position, put_counter,
				      dump);
}

int dpuscope_netlink_dump_counters(struct sk_buff *msg, struct netlink_callback *cb)
{
	return dump_devices(msg, cb, walk_counters);
}

static int put_profile_row(const struct dpuscope_profile_row *row, void *arg)
{
	struct dump *dump = arg;
	struct sk_buff *msg = dump->msg;

	return row_end(dump, !row_begin(dump, DPUSCOPE_CMD_PROFILE_GET) ||
		       nla_put_string(msg, DPUSCOPE_A_SOURCE, row->source) ||
		       nla_put_string(msg, DPUSCOPE_A_GROUP, row->group) ||
		       nla_put_string(msg, DPUSCOPE_A_NAME, row->api) ||
		       nla_put_u32(msg, DPUSCOPE_A_BUCKET, row->bucket) ||
		       dpuscope_nla_put_u64(msg, DPUSCOPE_A_COUNT, row->cell.done.count) ||
		       dpuscope_nla_put_u64(msg, DPUSCOPE_A_BYTES, row->cell.done.bytes) ||
		       dpuscope_nla_put_u64(msg, DPUSCOPE_A_ERRORS, row->cell.errors));
}

static int walk_profile(struct dump *dump, long *position)
{
	return dpuscope_profile_walk(dump->dev, position, put_profile_row, dump);
}

int dpuscope_netlink_dump_profile(struct sk_buff *msg, struct netlink_callback *cb)
{
	return dump_devices(msg, cb, walk_profile);
}

static bool put_jobs_fails(struct sk_buff *msg, const struct dpuscope_job_share *jobs)
{
	return dpuscope_nla_put_totals(msg, &jobs->totals) ||
	       (jobs->p99_ns &&
		(dpuscope_nla_put_u64(msg, DPUSCOPE_A_P99_NS, jobs->p99_ns) ||
		 dpuscope_nla_put_u64(msg, DPUSCOPE_A_P99_SAMPLES, jobs->p99_samples)));
}

static bool put_mappings_fails(struct sk_buff *msg, const struct dpuscope_process_row *row)
{
	const u64 *bytes = row->mapped_bytes;

	return dpuscope_nla_put_u64(msg, DPUSCOPE_A_MAPPED_TO_HOST, bytes[DPUSCOPE_TO_HOST]) ||
	       dpuscope_nla_put_u64(msg, DPUSCOPE_A_MAPPED_TO_DPU, bytes[DPUSCOPE_TO_DPU]) ||
	       dpuscope_nla_put_u64(msg, DPUSCOPE_A_MAPPED_BOTH, bytes[DPUSCOPE_BOTH]) ||
	       dpuscope_nla_put_u64(msg, DPUSCOPE_A_MAPS, row->maps);
}

static bool may_see(const struct dump *dump, const struct dpuscope_process_row *row)
{
	return dump->cb->args[ARG_ADMIN] ||
	       (row->pid && uid_eq(row->uid, NETLINK_CB(dump->cb->skb).creds.uid));
}

static int put_process(const struct dpuscope_process_row *row, void *arg)
{
	uid_t uid = from_kuid_munged(current_user_ns(), row->uid);
	pid_t pid = row->pid ? pid_vnr(row->pid) : 0;
	struct dump *dump = arg;
	struct sk_buff *msg = dump->msg;

	/* A process outside the caller's namespace has no number there. */
	if (!may_see(dump, row) || (row->pid && !pid))
		return 0;
	return row_end(dump, !row_begin(dump, DPUSCOPE_CMD_PROCESS_GET) ||
		       nla_put_u32(msg, DPUSCOPE_A_PID, pid) ||
		       dpuscope_nla_put_u64(msg, DPUSCOPE_A_START_NS, row->start_ns) ||
		       nla_put_u32(msg, DPUSCOPE_A_UID, uid) ||
		       nla_put_string(msg, DPUSCOPE_A_COMM, row->comm) ||
		       dpuscope_nla_put_flag(msg, DPUSCOPE_A_EXITED, row->exited) ||
		       dpuscope_nla_put_u64(msg, DPUSCOPE_A_TIME_NS, row->time_ns) ||
		       (row->running && nla_put_string(msg, DPUSCOPE_A_STATE, "running")) ||
		       (row->jobs.any && put_jobs_fails(msg, &row->jobs)) ||
		       (row->maps && put_mappings_fails(msg, row)));
}

static int walk_processes(struct dump *dump, long *position)
{
	return dpuscope_processes_walk(dump->dev, position, put_process, dump);
}

int dpuscope_netlink_dump_processes(struct sk_buff *msg, struct netlink_callback *cb)
{
	return dump_devices(msg, cb, walk_processes);
}
