// SPDX-License-Identifier: GPL-2.0
/* The netlink commands for a sampler's settings. */
#include <linux/slab.h>

#include "netlink.h"
#include "observe/watch.h"

static const u16 switch_attrs[DPUSCOPE_NR_SWITCHES] = {
	[DPUSCOPE_SET_CONTROL] = DPUSCOPE_A_CONTROL,
	[DPUSCOPE_SET_FTRACE] = DPUSCOPE_A_ENABLE_FTRACE,
	[DPUSCOPE_SET_CONSOLE] = DPUSCOPE_A_ENABLE_CONSOLE,
	[DPUSCOPE_SET_OBSERVER] = DPUSCOPE_A_ENABLE_OBSERVER,
	[DPUSCOPE_SET_OPS] = DPUSCOPE_A_ENABLE_OPS,
};

static const struct nla_policy spec_policy[DPUSCOPE_SLOT_A_MAX + 1] = {
	[DPUSCOPE_SLOT_A_PAD] = { .type = NLA_BINARY },
	[DPUSCOPE_SLOT_A_NAME] = { .type = NLA_NUL_STRING },
	[DPUSCOPE_SLOT_A_PERF_TYPE] = { .type = NLA_U32 },
	[DPUSCOPE_SLOT_A_PERF_CONFIG] = { .type = NLA_U64 },
	[DPUSCOPE_SLOT_A_PERF_CONFIG1] = { .type = NLA_U64 },
	[DPUSCOPE_SLOT_A_PERF_CONFIG2] = { .type = NLA_U64 },
	[DPUSCOPE_SLOT_A_PERF_CPUS] = { .type = NLA_NUL_STRING },
};

static int put_perf(struct sk_buff *msg, const struct dpuscope_counter_spec *spec)
{
	int ret = nla_put_u32(msg, DPUSCOPE_SLOT_A_PERF_TYPE, spec->perf_type) ?:
		  dpuscope_nla_put_text(msg, DPUSCOPE_SLOT_A_PERF_CPUS, spec->perf_cpus);
	size_t i;

	for (i = 0; !ret && i < ARRAY_SIZE(spec->perf_config); i++)
		ret = nla_put_u64_64bit(msg, DPUSCOPE_SLOT_A_PERF_CONFIG + i, spec->perf_config[i],
					DPUSCOPE_SLOT_A_PAD);
	return ret;
}

static int put_specs(struct sk_buff *msg, const struct dpuscope_counter_spec *specs)
{
	struct nlattr *all = nla_nest_start(msg, DPUSCOPE_A_SLOTS), *one;
	u32 nr = DPUSCOPE_NR_COUNTERS, i;

	if (!all)
		return -EMSGSIZE;
	while (nr && !specs[nr - 1].name[0])
		nr--;
	for (i = 0; i < nr; i++) {
		one = nla_nest_start(msg, DPUSCOPE_A_SLOT);
		if (!one || dpuscope_nla_put_text(msg, DPUSCOPE_SLOT_A_NAME, specs[i].name) ||
		    (specs[i].perf && put_perf(msg, &specs[i])))
			return -EMSGSIZE;
		nla_nest_end(msg, one);
	}
	nla_nest_end(msg, all);
	return 0;
}

static int put_settings(struct sk_buff *msg, struct genl_info *info, struct dpuscope_device *dev,
			const struct dpuscope_settings *settings)
{
	void *header = genlmsg_put_reply(msg, info, &dpuscope_genl_family, 0,
					 DPUSCOPE_CMD_SAMPLER_GET);
	u32 i;

	if (!header || nla_put_string(msg, DPUSCOPE_A_BDF, dpuscope_device_name(dev)) ||
	    dpuscope_nla_put_u64(msg, DPUSCOPE_A_PERIOD_US, settings->period_us) ||
	    dpuscope_nla_put_flag(msg, DPUSCOPE_A_DEFAULT_SLOTS, settings->default_counters) ||
	    dpuscope_nla_put_flag(msg, DPUSCOPE_A_OBSERVING, dpuscope_observer_is_on(dev)) ||
	    put_specs(msg, settings->counters))
		return -EMSGSIZE;
	for (i = 0; i < DPUSCOPE_NR_SWITCHES; i++)
		if (nla_put_u8(msg, switch_attrs[i], settings->on[i]))
			return -EMSGSIZE;
	genlmsg_end(msg, header);
	return 0;
}

static struct sk_buff *new_reply(void)
{
	return genlmsg_new(2 * sizeof(struct dpuscope_settings), GFP_KERNEL);
}

static int reply_settings(struct dpuscope_device *dev, struct genl_info *info,
			  struct dpuscope_error *err)
{
	struct dpuscope_settings *settings = dpuscope_settings_get(dev, err);
	struct sk_buff *msg;
	int ret;

	if (IS_ERR(settings))
		return PTR_ERR(settings);
	msg = new_reply();
	ret = msg ? put_settings(msg, info, dev, settings) : -ENOMEM;
	kfree(settings);
	return dpuscope_netlink_send(msg, info, ret, err);
}

static int take_spec(const struct nlattr *nest, struct dpuscope_counter_spec *spec,
		     struct dpuscope_error *err)
{
	struct nlattr *attrs[DPUSCOPE_SLOT_A_MAX + 1];
	struct nlattr *name, *cpus;
	size_t i;

	if (nla_type(nest) != DPUSCOPE_A_SLOT ||
	    nla_parse_nested(attrs, DPUSCOPE_SLOT_A_MAX, nest, spec_policy, NULL))
		return dpuscope_error_set(err, -EINVAL, "a counter's attributes are malformed");
	name = attrs[DPUSCOPE_SLOT_A_NAME];
	if (name && dpuscope_spec_set_name(spec, nla_data(name), err))
		return -EINVAL;
	if (!attrs[DPUSCOPE_SLOT_A_PERF_TYPE])
		return 0;

	spec->perf = true;
	spec->perf_type = nla_get_u32(attrs[DPUSCOPE_SLOT_A_PERF_TYPE]);
	for (i = 0; i < ARRAY_SIZE(spec->perf_config); i++)
		if (attrs[DPUSCOPE_SLOT_A_PERF_CONFIG + i])
			spec->perf_config[i] = nla_get_u64(attrs[DPUSCOPE_SLOT_A_PERF_CONFIG + i]);
	cpus = attrs[DPUSCOPE_SLOT_A_PERF_CPUS];
	return cpus ? dpuscope_spec_set_cpus(spec, nla_data(cpus), err) : 0;
}

static int take_specs(const struct nlattr *all, struct dpuscope_counter_spec *specs,
		      struct dpuscope_error *err)
{
	const struct nlattr *one;
	int nr = 0, left, ret;

	nla_for_each_nested(one, all, left) {
		if (nr == DPUSCOPE_NR_COUNTERS)
			return dpuscope_error_set(err, -E2BIG,
						  "too many counters: a device samples at most %d",
						  DPUSCOPE_NR_COUNTERS);
		ret = take_spec(one, &specs[nr++], err);
		if (ret)
			return ret;
	}
	return 0;
}

static int take_settings(struct nlattr **attrs, struct dpuscope_settings *to, u32 *mask,
			 struct dpuscope_error *err)
{
	u32 i;

	for (i = 0; i < DPUSCOPE_NR_SWITCHES; i++) {
		if (attrs[switch_attrs[i]]) {
			to->on[i] = nla_get_u8(attrs[switch_attrs[i]]);
			*mask |= BIT(i);
		}
	}
	if (attrs[DPUSCOPE_A_PERIOD_US]) {
		to->period_us = nla_get_u64(attrs[DPUSCOPE_A_PERIOD_US]);
		*mask |= BIT(DPUSCOPE_SET_PERIOD);
	}
	if (attrs[DPUSCOPE_A_DEFAULT_SLOTS]) {
		*mask |= BIT(DPUSCOPE_SET_DEFAULT_COUNTERS);
	} else if (attrs[DPUSCOPE_A_SLOTS]) {
		*mask |= DPUSCOPE_SET_ALL_COUNTERS;
		return take_specs(attrs[DPUSCOPE_A_SLOTS], to->counters, err);
	}
	return 0;
}

/* The reply is allocated first, so that no change that was made is reported as failed. */
static int change_settings(struct dpuscope_device *dev, struct genl_info *info,
			   struct dpuscope_error *err)
{
	struct dpuscope_settings *to = kzalloc(sizeof(*to), GFP_KERNEL);
	struct sk_buff *msg = new_reply();
	u32 mask = 0;
	int ret;

	if (to && msg)
		ret = take_settings(info->attrs, to, &mask, err) ?:
		      dpuscope_settings_change(dev, to, mask, err);
	else
		ret = dpuscope_error_set(err, -ENOMEM, "not enough memory for settings");
	if (ret)
		nlmsg_free(msg);
	else
		ret = dpuscope_netlink_send(msg, info, put_settings(msg, info, dev, to), err);
	kfree(to);
	return ret;
}

static int reset_profile(struct dpuscope_device *dev, struct genl_info *info,
			 struct dpuscope_error *err)
{
	dpuscope_profile_reset(dev);
	return 0;
}

int dpuscope_netlink_sampler_get(struct sk_buff *skb, struct genl_info *info)
{
	return dpuscope_netlink_on_device(skb, info, false, reply_settings);
}

int dpuscope_netlink_sampler_set(struct sk_buff *skb, struct genl_info *info)
{
	return dpuscope_netlink_on_device(skb, info, true, change_settings);
}

int dpuscope_netlink_profile_reset(struct sk_buff *skb, struct genl_info *info)
{
	return dpuscope_netlink_on_device(skb, info, true, reset_profile);
}
