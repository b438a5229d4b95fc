// SPDX-License-Identifier: GPL-2.0
/* Applies changes to a device's sampling settings, and starts and stops its sampler. */
#include <linux/slab.h>

#include "arith.h"
#include "counter.h"
#include "trace.h"
#include "watch.h"

void dpuscope_settings_init(struct dpuscope_settings *settings)
{
	settings->on[DPUSCOPE_SET_FTRACE] = true;
	settings->period_us = dpuscope_ticks_to_us(DPUSCOPE_DEFAULT_PERIOD_JIFFIES, HZ);
	settings->default_counters = true;
}

static void emit(struct dpuscope_device *dev, const struct dpuscope_sample *sample)
{
	const bool *on = dev->watch->settings.on;

	if (READ_ONCE(on[DPUSCOPE_SET_FTRACE]))
		trace_dpuscope_sample(dpuscope_device_name(dev), sample);
	if (READ_ONCE(on[DPUSCOPE_SET_CONSOLE]))
		pr_info("dev=%s seq=%llu interval_ns=%llu cycles=%llu cycles_hz=%llu first=%d last=%d %s\n",
			dpuscope_device_name(dev), sample->seq, sample->interval_ns, sample->cycles,
			sample->cycles_hz, !sample->seq, sample->last, sample->text);
}

/* The lock is killable, since its holder may be waiting for firmware. */
static int lock_settings(struct dpuscope_device *dev, struct dpuscope_error *err)
{
	if (mutex_lock_killable(&dev->watch->settings_lock))
		return dpuscope_error_set(err, -EINTR, "killed while waiting for the sampler");
	if (!dev->watch->unbound)
		return 0;
	mutex_unlock(&dev->watch->settings_lock);
	return dpuscope_error_set(err, -ENODEV, "%s was unbound", dpuscope_device_name(dev));
}

/* A running sampler keeps the defaults that it started with. */
static struct dpuscope_settings *copy_settings(struct dpuscope_device *dev,
					       struct dpuscope_error *err)
{
	struct dpuscope_watch *watch = dev->watch;
	struct dpuscope_settings *copy = kmemdup(&watch->settings, sizeof(*copy), GFP_KERNEL);
	int ret = 0;

	if (!copy)
		return ERR_PTR(dpuscope_error_set(err, -ENOMEM, "not enough memory for settings"));
	if (copy->default_counters && !watch->sampler)
		ret = dpuscope_counters_default(dev, copy->counters, err);
	if (ret) {
		kfree(copy);
		return ERR_PTR(ret);
	}
	return copy;
}

struct dpuscope_settings *dpuscope_settings_get(struct dpuscope_device *dev,
						struct dpuscope_error *err)
{
	struct dpuscope_settings *copy;
	int ret = lock_settings(dev, err);

	if (ret)
		return ERR_PTR(ret);
	copy = copy_settings(dev, err);
	mutex_unlock(&dev->watch->settings_lock);
	return copy;
}

/* Copies the settings in @mask to @next. *@changed gets a bit for each counter that changes. */
static int merge(struct dpuscope_device *dev, struct dpuscope_settings *next,
		 const struct dpuscope_settings *to, u32 mask, u32 *changed,
		 struct dpuscope_error *err)
{
	u32 i;

	*changed = 0;
	for (i = 0; i < DPUSCOPE_NR_SWITCHES; i++)
		if (mask & BIT(i))
			next->on[i] = to->on[i];
	if (mask & BIT(DPUSCOPE_SET_PERIOD))
		next->period_us = to->period_us;

	if (mask & BIT(DPUSCOPE_SET_DEFAULT_COUNTERS)) {
		if (next->default_counters)
			return 0;
		next->default_counters = true;
		*changed = GENMASK(DPUSCOPE_NR_COUNTERS - 1, 0);
		return dpuscope_counters_default(dev, next->counters, err);
	}
	for (i = 0; i < DPUSCOPE_NR_COUNTERS; i++) {
		if (!(mask & BIT(DPUSCOPE_SET_COUNTER + i)))
			continue;
		if (memcmp(&next->counters[i], &to->counters[i], sizeof(to->counters[i])))
			*changed |= BIT(i);
		memcpy(&next->counters[i], &to->counters[i], sizeof(to->counters[i]));
		next->default_counters = false;
	}
	return 0;
}

/* Validates @next. If it starts sampling, *@fresh is set to the new sampler. */
static int check(struct dpuscope_device *dev, struct dpuscope_settings *next, u32 changed,
		 struct dpuscope_sampler **fresh, struct dpuscope_error *err)
{
	struct dpuscope_watch *watch = dev->watch;
	bool on = next->on[DPUSCOPE_SET_CONTROL];
	struct dpuscope_sampler *sampler;

	if (on && watch->sampler && changed)
		return dpuscope_error_set(err, -EBUSY,
					  "%s is being sampled: stop that before changing its counters",
					  dpuscope_device_name(dev));
	if (on && watch->sampler)
		return dpuscope_sampler_check_period(watch->sampler, next->period_us, err);
	if (!on && !changed && next->period_us == watch->settings.period_us)
		return 0;

	/* Unchanged counters may lack a source, so that they can be replaced one by one. */
	sampler = dpuscope_sampler_create(dev, next->counters, on ? 0 : ~changed, next->period_us,
					  err);
	if (IS_ERR(sampler))
		return PTR_ERR(sampler);
	if (on)
		*fresh = sampler;
	else
		dpuscope_sampler_destroy(sampler);
	return 0;
}

static void set_switches(struct dpuscope_device *dev, const bool *on)
{
	u32 i;

	for (i = 0; i < DPUSCOPE_NR_SWITCHES; i++)
		WRITE_ONCE(dev->watch->settings.on[i], on[i]);
	WRITE_ONCE(dev->trace_ops, on[DPUSCOPE_SET_OPS]);
}

/* The first sample may come before this returns, so the switches are set first. */
static int start(struct dpuscope_device *dev, struct dpuscope_sampler *fresh, const bool *on,
		 struct dpuscope_error *err)
{
	bool before[DPUSCOPE_NR_SWITCHES];
	char name[TASK_COMM_LEN];
	int ret;

	memcpy(before, dev->watch->settings.on, sizeof(before));
	set_switches(dev, on);
	snprintf(name, sizeof(name), "dpusample/%u", dev->index % DPUSCOPE_MAX_DEVICES);
	ret = dpuscope_sampler_start(fresh, name, emit, err);
	if (ret)
		set_switches(dev, before);
	else
		dev->watch->sampler = fresh;
	return ret;
}

static void stop(struct dpuscope_watch *watch)
{
	if (watch->sampler)
		dpuscope_sampler_destroy(watch->sampler);
	watch->sampler = NULL;
}

static int commit(struct dpuscope_device *dev, const struct dpuscope_settings *next,
		  struct dpuscope_sampler *fresh, struct dpuscope_error *err)
{
	struct dpuscope_watch *watch = dev->watch;
	int holds = next->on[DPUSCOPE_SET_OBSERVER] - watch->settings.on[DPUSCOPE_SET_OBSERVER];
	int ret;

	ret = holds > 0 ? dpuscope_observer_hold(dev, err) : 0;
	if (ret)
		return ret;
	ret = fresh ? start(dev, fresh, next->on, err) : 0;
	if (ret ? holds > 0 : holds < 0)
		dpuscope_observer_release(dev);
	if (ret)
		return ret;

	if (!next->on[DPUSCOPE_SET_CONTROL])
		stop(watch);
	else if (!fresh)
		dpuscope_sampler_set_period(watch->sampler, next->period_us);
	set_switches(dev, next->on);
	watch->settings.period_us = next->period_us;
	watch->settings.default_counters = next->default_counters;
	memcpy(watch->settings.counters, next->counters, sizeof(next->counters));
	return 0;
}

int dpuscope_settings_change(struct dpuscope_device *dev, struct dpuscope_settings *to,
			     u32 mask, struct dpuscope_error *err)
{
	struct dpuscope_sampler *fresh = NULL;
	struct dpuscope_settings *next;
	u32 changed;
	int ret;

	ret = lock_settings(dev, err);
	if (ret)
		return ret;
	next = copy_settings(dev, err);
	if (IS_ERR(next)) {
		ret = PTR_ERR(next);
		goto out_unlock;
	}
	ret = merge(dev, next, to, mask, &changed, err) ?: check(dev, next, changed, &fresh, err) ?:
	      commit(dev, next, fresh, err);
	if (ret && fresh)
		dpuscope_sampler_destroy(fresh);
	if (!ret)
		*to = *next;
	kfree(next);
out_unlock:
	mutex_unlock(&dev->watch->settings_lock);
	return ret;
}

void dpuscope_settings_unbind(struct dpuscope_device *dev)
{
	struct dpuscope_watch *watch = dev->watch;

	mutex_lock(&watch->settings_lock);
	stop(watch);
	WRITE_ONCE(watch->unbound, true);
	mutex_unlock(&watch->settings_lock);
}

int dpuscope_settings_peek(struct dpuscope_device *dev, struct dpuscope_text *out,
			   struct dpuscope_error *err)
{
	struct dpuscope_sample *sample = kzalloc(sizeof(*sample), GFP_KERNEL);
	int ret;

	if (!sample)
		return dpuscope_error_set(err, -ENOMEM, "not enough memory for a sample");
	ret = lock_settings(dev, err);
	if (!ret) {
		if (dev->watch->sampler)
			dpuscope_sampler_peek(dev->watch->sampler, sample);
		mutex_unlock(&dev->watch->settings_lock);
		dpuscope_text_printf(out, "seq=%llu interval_ns=%llu cycles=%llu%s%s\n",
				     sample->seq, sample->interval_ns, sample->cycles,
				     sample->nr ? " " : "", sample->text);
	}
	kfree(sample);
	return ret;
}
