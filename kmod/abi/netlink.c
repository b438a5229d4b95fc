// SPDX-License-Identifier: GPL-2.0
/* The generic netlink family: see uapi/dpuscope_netlink.h. */
#include <linux/module.h>

#include "abi.h"
#include "core/bind.h"
#include "netlink.h"

static const struct nla_policy policy[DPUSCOPE_A_MAX + 1] = {
	[DPUSCOPE_A_BDF] = { .type = NLA_NUL_STRING, .len = DPUSCOPE_TEXT_LEN - 1 },
	[DPUSCOPE_A_ENGINE] = { .type = NLA_NUL_STRING, .len = DPUSCOPE_NAME_LEN - 1 },
	[DPUSCOPE_A_DMA_BITS] = NLA_POLICY_RANGE(NLA_U32, 1, 64),
	[DPUSCOPE_A_PREVIOUS_DRIVER] = { .type = NLA_NUL_STRING, .len = DPUSCOPE_NAME_LEN - 1 },
	[DPUSCOPE_A_VIA] = { .type = NLA_NUL_STRING, .len = 2 * DPUSCOPE_NAME_LEN - 1 },
	[DPUSCOPE_A_PERIOD_US] = { .type = NLA_U64 },
	[DPUSCOPE_A_CONTROL] = NLA_POLICY_MAX(NLA_U8, 1),
	[DPUSCOPE_A_ENABLE_FTRACE] = NLA_POLICY_MAX(NLA_U8, 1),
	[DPUSCOPE_A_ENABLE_CONSOLE] = NLA_POLICY_MAX(NLA_U8, 1),
	[DPUSCOPE_A_ENABLE_OBSERVER] = NLA_POLICY_MAX(NLA_U8, 1),
	[DPUSCOPE_A_ENABLE_OPS] = NLA_POLICY_MAX(NLA_U8, 1),
	[DPUSCOPE_A_SLOTS] = { .type = NLA_NESTED },
	[DPUSCOPE_A_DEFAULT_SLOTS] = { .type = NLA_FLAG },
	/* A reply has these, and a client may send a reply back as a request. */
	[DPUSCOPE_A_OBSERVING] = { .type = NLA_FLAG },
	[DPUSCOPE_A_PAD] = { .type = NLA_BINARY },
};

int dpuscope_netlink_finish(struct sk_buff *skb, struct genl_info *info, int ret,
			    const struct dpuscope_error *err)
{
	struct netlink_ext_ack extack = { ._msg = err->text };

	if (!ret)
		return 0;
	/*
	 * An extack only points to its text, or in later kernels has room for 80 characters. So
	 * send the ack here, while the text exists. -EINTR tells the netlink core not to send
	 * another.
	 */
	netlink_ack(skb, (struct nlmsghdr *)info->nlhdr, ret, &extack);
	return -EINTR;
}

int dpuscope_netlink_check_admin(struct sk_buff *skb, struct dpuscope_error *err)
{
	if (netlink_capable(skb, CAP_SYS_ADMIN))
		return 0;
	return dpuscope_error_set(err, -EPERM, "control needs CAP_SYS_ADMIN: use sudo");
}

static const char *string_of(struct genl_info *info, int attr, const char *otherwise)
{
	return info->attrs[attr] ? nla_data(info->attrs[attr]) : otherwise;
}

struct dpuscope_device *dpuscope_netlink_device(struct genl_info *info, struct dpuscope_error *err)
{
	return dpuscope_device_lookup(string_of(info, DPUSCOPE_A_BDF, ""), err);
}

int dpuscope_netlink_on_device(struct sk_buff *skb, struct genl_info *info, bool needs_admin,
			       int (*call)(struct dpuscope_device *dev, struct genl_info *info,
					   struct dpuscope_error *err))
{
	struct dpuscope_device *dev;
	struct dpuscope_error err;
	int ret;

	ret = needs_admin ? dpuscope_netlink_check_admin(skb, &err) : 0;
	dev = ret ? ERR_PTR(ret) : dpuscope_netlink_device(info, &err);
	if (IS_ERR(dev))
		return dpuscope_netlink_finish(skb, info, PTR_ERR(dev), &err);
	ret = call(dev, info, &err);
	dpuscope_device_put(dev);
	return dpuscope_netlink_finish(skb, info, ret, &err);
}

int dpuscope_netlink_send(struct sk_buff *msg, struct genl_info *info, int ret,
			  struct dpuscope_error *err)
{
	if (ret)
		nlmsg_free(msg);
	else
		ret = genlmsg_reply(msg, info);
	return ret ? dpuscope_error_set(err, ret, "cannot reply: %pe", ERR_PTR(ret)) : 0;
}

static bool put_status(struct sk_buff *msg, struct dpuscope_device *dev)
{
	struct dpuscope_status status;

	dpuscope_device_status(dev, &status);
	return !(dpuscope_nla_put_text(msg, DPUSCOPE_A_BDF, dpuscope_device_name(dev)) ||
		 nla_put_u32(msg, DPUSCOPE_A_INDEX, dev->index) ||
		 dpuscope_nla_put_text(msg, DPUSCOPE_A_ENGINE, status.engine) ||
		 dpuscope_nla_put_text(msg, DPUSCOPE_A_PREVIOUS_DRIVER, status.previous_driver) ||
		 dpuscope_nla_put_text(msg, DPUSCOPE_A_STATE, status.state) ||
		 dpuscope_nla_put_text(msg, DPUSCOPE_A_PATH, status.attachment.path) ||
		 dpuscope_nla_put_text(msg, DPUSCOPE_A_VIA, status.attachment.via) ||
		 dpuscope_nla_put_flag(msg, DPUSCOPE_A_EMULATED, status.attachment.emulated) ||
		 dpuscope_nla_put_flag(msg, DPUSCOPE_A_NEEDS_AGENT, status.needs_agent) ||
		 dpuscope_nla_put_flag(msg, DPUSCOPE_A_SELF_DRIVEN, status.self_driven) ||
		 (status.dma_bits && nla_put_u32(msg, DPUSCOPE_A_DMA_BITS, status.dma_bits)) ||
		 dpuscope_nla_put_u64(msg, DPUSCOPE_A_BUFFER_BYTES, status.buffer_bytes));
}

int dpuscope_nla_put_totals(struct sk_buff *msg, const struct dpuscope_totals *t)
{
	return dpuscope_nla_put_u64(msg, DPUSCOPE_A_BYTES_TO_HOST, t->bytes[DPUSCOPE_TO_HOST]) ?:
	       dpuscope_nla_put_u64(msg, DPUSCOPE_A_BYTES_TO_DPU, t->bytes[DPUSCOPE_TO_DPU]) ?:
	       dpuscope_nla_put_u64(msg, DPUSCOPE_A_OPS_TO_HOST, t->ops[DPUSCOPE_TO_HOST]) ?:
	       dpuscope_nla_put_u64(msg, DPUSCOPE_A_OPS_TO_DPU, t->ops[DPUSCOPE_TO_DPU]) ?:
	       dpuscope_nla_put_u64(msg, DPUSCOPE_A_ERRORS, t->errors) ?:
	       dpuscope_nla_put_u64(msg, DPUSCOPE_A_BUSY_NS, t->busy_ns);
}

static int put_device_message(struct sk_buff *msg, struct dpuscope_device *dev, u32 portid, u32 seq,
			      int flags)
{
	struct dpuscope_totals totals;
	void *header;

	dpuscope_device_totals(dev, &totals);
	header = genlmsg_put(msg, portid, seq, &dpuscope_genl_family, flags, DPUSCOPE_CMD_GET);
	if (!header)
		return -EMSGSIZE;
	if (!put_status(msg, dev) || dpuscope_nla_put_totals(msg, &totals)) {
		genlmsg_cancel(msg, header);
		return -EMSGSIZE;
	}
	genlmsg_end(msg, header);
	return 0;
}

/* The reply is allocated first, so that no change that was made is reported as failed. */
static int reply_device(struct genl_info *info,
			int (*change)(struct genl_info *info, struct dpuscope_error *err),
			struct dpuscope_error *err)
{
	struct sk_buff *msg = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	struct dpuscope_device *dev;
	int ret;

	if (!msg)
		return dpuscope_netlink_send(NULL, info, -ENOMEM, err);
	ret = change ? change(info, err) : 0;
	dev = ret ? ERR_PTR(ret) : dpuscope_netlink_device(info, err);
	if (IS_ERR(dev)) {
		nlmsg_free(msg);
		return PTR_ERR(dev);
	}
	ret = put_device_message(msg, dev, info->snd_portid, info->snd_seq, 0);
	dpuscope_device_put(dev);
	return dpuscope_netlink_send(msg, info, ret, err);
}

static int get_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct dpuscope_error err;

	return dpuscope_netlink_finish(skb, info, reply_device(info, NULL, &err), &err);
}

static int get_dumpit(struct sk_buff *msg, struct netlink_callback *cb)
{
	struct dpuscope_device *dev;
	int ret = 0;

	while (!ret && (dev = dpuscope_device_next(cb->args[0]))) {
		ret = put_device_message(msg, dev, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
					 NLM_F_MULTI);
		if (!ret)
			cb->args[0] = dev->index + 1;
		dpuscope_device_put(dev);
	}
	return msg->len ?: ret;
}

static int bind_device(struct genl_info *info, struct dpuscope_error *err)
{
	const char *engine = string_of(info, DPUSCOPE_A_ENGINE, DPUSCOPE_NO_ENGINE);
	struct dpuscope_bind_params params = {};

	if (info->attrs[DPUSCOPE_A_DMA_BITS])
		params.dma_bits = nla_get_u32(info->attrs[DPUSCOPE_A_DMA_BITS]);
	strscpy(params.via, string_of(info, DPUSCOPE_A_VIA, ""), sizeof(params.via));
	strscpy(params.previous_driver, string_of(info, DPUSCOPE_A_PREVIOUS_DRIVER, ""),
		sizeof(params.previous_driver));
	return dpuscope_bind(string_of(info, DPUSCOPE_A_BDF, ""), engine, &params, err);
}

static int bind_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct dpuscope_error err;
	int ret;

	ret = dpuscope_netlink_check_admin(skb, &err) ?: reply_device(info, bind_device, &err);
	return dpuscope_netlink_finish(skb, info, ret, &err);
}

static int unbind_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct dpuscope_error err;
	int ret;

	ret = dpuscope_netlink_check_admin(skb, &err) ?:
	      dpuscope_unbind(string_of(info, DPUSCOPE_A_BDF, ""), &err);
	return dpuscope_netlink_finish(skb, info, ret, &err);
}

static const struct genl_ops ops[] = {
	{ .cmd = DPUSCOPE_CMD_GET, .doit = get_doit, .dumpit = get_dumpit },
	{ .cmd = DPUSCOPE_CMD_BIND, .doit = bind_doit },
	{ .cmd = DPUSCOPE_CMD_UNBIND, .doit = unbind_doit },
	{ .cmd = DPUSCOPE_CMD_SAMPLER_GET, .doit = dpuscope_netlink_sampler_get },
	{ .cmd = DPUSCOPE_CMD_SAMPLER_SET, .doit = dpuscope_netlink_sampler_set },
	{ .cmd = DPUSCOPE_CMD_OBSERVE, .doit = dpuscope_netlink_observe },
	{ .cmd = DPUSCOPE_CMD_PROFILE_RESET, .doit = dpuscope_netlink_profile_reset },
	{ .cmd = DPUSCOPE_CMD_COUNTER_GET, .start = dpuscope_netlink_dump_start,
	  .dumpit = dpuscope_netlink_dump_counters },
	{ .cmd = DPUSCOPE_CMD_PROFILE_GET, .start = dpuscope_netlink_dump_start,
	  .dumpit = dpuscope_netlink_dump_profile },
	{ .cmd = DPUSCOPE_CMD_PROCESS_GET, .start = dpuscope_netlink_dump_start,
	  .dumpit = dpuscope_netlink_dump_processes },
};

/* The ops are parallel, since a slow bind must not hold the lock that all other families share. */
struct genl_family dpuscope_genl_family __ro_after_init = {
	.name = DPUSCOPE_GENL_NAME,
	.version = DPUSCOPE_GENL_VERSION,
	.maxattr = DPUSCOPE_A_MAX,
	.policy = policy,
	.netnsok = true,
	.parallel_ops = true,
	.module = THIS_MODULE,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
};

int __init dpuscope_netlink_init(void)
{
	int ret = dpuscope_netlink_holds_init();

	if (ret)
		return ret;
	ret = genl_register_family(&dpuscope_genl_family);
	if (ret)
		dpuscope_netlink_holds_exit();
	return ret;
}

void dpuscope_netlink_exit(void)
{
	genl_unregister_family(&dpuscope_genl_family);
	dpuscope_netlink_holds_exit();
}
