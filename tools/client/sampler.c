// SPDX-License-Identifier: GPL-2.0
/* Changes and restores a sampler's settings over netlink. */
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "client/netlink.h"
#include "client/sampler.h"

int sampler_parse_period(struct sampler_settings *settings, const char *what, const char *text)
{
	uint64_t ns;
	int err = units_parse_duration(what, text, &ns);

	if (err)
		return err;
	if (ns < DPUSCOPE_MIN_PERIOD_US * NSEC_PER_USEC ||
	    ns > DPUSCOPE_MAX_PERIOD_US * NSEC_PER_USEC)
		return error_usage("%s: '%s' is outside the range of %dus to %ds", what, text,
				   DPUSCOPE_MIN_PERIOD_US, DPUSCOPE_MAX_PERIOD_US / 1000000);
	settings->period_us = ns / NSEC_PER_USEC;
	return 0;
}

int sampler_add_counter(struct sampler_settings *settings, const char *what, const char *name)
{
	struct sampler_counter *counter = &settings->counters[settings->nr_counters];
	int found;

	if (settings->nr_counters == DPUSCOPE_NR_SLOTS)
		return error_usage("%s: '%s' is one too many; a device samples at most %d counters",
				   what, name, DPUSCOPE_NR_SLOTS);
	if (!*name)
		return error_usage("%s: its value is empty", what);
	found = pmu_resolve(name, &counter->event);
	if (found < 0)
		return found;
	counter->is_perf = found;
	snprintf(counter->name, sizeof(counter->name), "%s", found ? counter->event.label : name);
	for (const struct sampler_counter *other = settings->counters; other < counter; other++)
		if (!strcmp(other->name, counter->name))
			return error_usage("%s: two counters would be called '%s'", what,
					   counter->name);
	settings->nr_counters++;
	return 0;
}

void sampler_add_named(struct sampler_settings *settings, const char *name)
{
	struct sampler_counter *counter = &settings->counters[settings->nr_counters];

	if (settings->nr_counters == DPUSCOPE_NR_SLOTS)
		return;
	*counter = (struct sampler_counter){};
	snprintf(counter->name, sizeof(counter->name), "%s", name);
	settings->nr_counters++;
}

static bool says_running(struct nlattr **attrs)
{
	return attrs[DPUSCOPE_A_CONTROL] && nla_get_u8(attrs[DPUSCOPE_A_CONTROL]);
}

struct defaults {
	struct sampler_settings *settings;
	bool *is_running;
};

static int take_defaults(struct nlattr **attrs, void *arg)
{
	const struct defaults *defaults = arg;
	struct sampler_settings *settings = defaults->settings;
	char name[DPUSCOPE_COUNTER_NAME_LEN];
	struct nlattr *slot;
	int left;

	*defaults->is_running = says_running(attrs);
	settings->period_us = netlink_u64(attrs[DPUSCOPE_A_PERIOD_US]);
	if (!attrs[DPUSCOPE_A_DEFAULT_SLOTS] || !attrs[DPUSCOPE_A_SLOTS])
		return 0;
	nla_for_each_nested(slot, attrs[DPUSCOPE_A_SLOTS], left) {
		netlink_text(name, sizeof(name),
			     nla_find(nla_data(slot), nla_len(slot), DPUSCOPE_SLOT_A_NAME));
		sampler_add_named(settings, name);
	}
	return 0;
}

int sampler_get_defaults(const char *bdf, struct sampler_settings *settings, bool *is_running)
{
	const struct netlink_request get = {
		.cmd = DPUSCOPE_CMD_SAMPLER_GET, .bdf = bdf, .reply = take_defaults,
		.arg = &(struct defaults){ settings, is_running },
	};

	*settings = (struct sampler_settings){};
	return netlink_call(&get);
}

static int put_perf(struct nl_msg *msg, const struct pmu_event *event)
{
	return nla_put_u32(msg, DPUSCOPE_SLOT_A_PERF_TYPE, event->type) ||
	       nla_put_u64(msg, DPUSCOPE_SLOT_A_PERF_CONFIG, event->config[0]) ||
	       nla_put_u64(msg, DPUSCOPE_SLOT_A_PERF_CONFIG1, event->config[1]) ||
	       nla_put_u64(msg, DPUSCOPE_SLOT_A_PERF_CONFIG2, event->config[2]) ||
	       (event->cpus[0] && nla_put_string(msg, DPUSCOPE_SLOT_A_PERF_CPUS, event->cpus));
}

static int put_counter(struct nl_msg *msg, const struct sampler_counter *counter)
{
	struct nlattr *nest = nla_nest_start(msg, DPUSCOPE_A_SLOT | NLA_F_NESTED);

	return !nest || nla_put_string(msg, DPUSCOPE_SLOT_A_NAME, counter->name) ||
	       (counter->is_perf && put_perf(msg, &counter->event)) || nla_nest_end(msg, nest);
}

static int fill_settings(struct nl_msg *msg, void *arg)
{
	const struct sampler_settings *settings = arg;
	struct nlattr *nest;

	if (nla_put_u8(msg, DPUSCOPE_A_CONTROL, 0) ||
	    nla_put_u8(msg, DPUSCOPE_A_ENABLE_FTRACE, 1) ||
	    (settings->period_us && nla_put_u64(msg, DPUSCOPE_A_PERIOD_US, settings->period_us)))
		return -1;
	if (!settings->nr_counters)
		return 0;
	nest = nla_nest_start(msg, DPUSCOPE_A_SLOTS | NLA_F_NESTED);
	for (size_t i = 0; nest && i < settings->nr_counters; i++)
		if (put_counter(msg, &settings->counters[i]))
			return -1;
	return !nest || nla_nest_end(msg, nest);
}

/* Saves only the settings that we may change, so that others' changes to the rest last. */
static int save_settings(struct nlattr **attrs, void *arg)
{
	static const int types[] = {
		DPUSCOPE_A_CONTROL, DPUSCOPE_A_PERIOD_US, DPUSCOPE_A_ENABLE_FTRACE,
		DPUSCOPE_A_SLOTS, DPUSCOPE_A_DEFAULT_SLOTS,
	};
	struct sampler *sampler = arg;

	sampler->was_running = says_running(attrs);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct nlattr *attr = attrs[types[i]];

		if (attr && nlmsg_append(sampler->saved, attr, attr->nla_len, NLA_ALIGNTO))
			return error_errno(ENOMEM, "cannot save the sampler's settings");
	}
	return 0;
}

static int fill_saved(struct nl_msg *msg, void *arg)
{
	struct nlmsghdr *saved = nlmsg_hdr(arg);

	return nlmsg_append(msg, nlmsg_data(saved), nlmsg_datalen(saved), NLA_ALIGNTO);
}

static int fill_control(struct nl_msg *msg, void *arg)
{
	return nla_put_u8(msg, DPUSCOPE_A_CONTROL, *(bool *)arg);
}

static int set(const char *bdf, int (*fill)(struct nl_msg *msg, void *arg), const void *arg)
{
	const struct netlink_request request = {
		.cmd = DPUSCOPE_CMD_SAMPLER_SET, .bdf = bdf, .fill = fill, .arg = (void *)arg,
	};

	return netlink_call(&request);
}

static int aim_events(struct sampler_settings *settings, const char *bdf)
{
	int err = 0;

	for (size_t i = 0; !err && i < settings->nr_counters; i++)
		if (settings->counters[i].is_perf)
			err = pmu_aim(&settings->counters[i].event, bdf);
	return err;
}

int sampler_borrow(struct sampler *sampler, const char *bdf,
		   const struct sampler_settings *settings)
{
	const struct netlink_request get = {
		.cmd = DPUSCOPE_CMD_SAMPLER_GET, .bdf = bdf, .reply = save_settings, .arg = sampler,
	};
	struct sampler_settings aimed = *settings;
	int err;

	*sampler = (struct sampler){ .bdf = bdf, .saved = nlmsg_alloc() };
	if (!sampler->saved)
		return error_errno(ENOMEM, "cannot save the sampler's settings");
	err = aim_events(&aimed, bdf) ?: netlink_call(&get) ?: set(bdf, fill_settings, &aimed);
	if (err) {
		nlmsg_free(sampler->saved);
		sampler->saved = NULL;
	}
	return err;
}

int sampler_control(const struct sampler *sampler, bool on)
{
	return set(sampler->bdf, fill_control, &on);
}

int sampler_give_back(struct sampler *sampler)
{
	int err;

	if (!sampler->saved)
		return 0;
	err = set(sampler->bdf, fill_saved, sampler->saved);
	nlmsg_free(sampler->saved);
	sampler->saved = NULL;
	return err ? error_prefix(err, "cannot restore the sampler's settings") : 0;
}
