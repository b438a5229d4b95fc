// SPDX-License-Identifier: GPL-2.0
/* Jobs that a sender on the DPU asks for. */
#include <linux/delay.h>
#include <linux/sched.h>

#include "internal.h"

#define RETRY_MS	100

bool dpuscope_device_receiving(struct dpuscope_device *dev)
{
	unsigned long flags;
	bool receiving;

	spin_lock_irqsave(&dev->state_lock, flags);
	receiving = dev->receiving && !dev->halted;
	spin_unlock_irqrestore(&dev->state_lock, flags);
	return receiving;
}
EXPORT_SYMBOL_GPL(dpuscope_device_receiving);

bool dpuscope_device_offer(struct dpuscope_device *dev)
{
	if (!dpuscope_device_receiving(dev))
		return false;
	dpuscope_device_get(dev);
	if (!queue_work(dpuscope_workqueue, &dev->receive_work))
		dpuscope_device_put(dev);
	return true;
}
EXPORT_SYMBOL_GPL(dpuscope_device_offer);

/* Returns whether another sender may be waiting. */
static bool receive_one(struct dpuscope_device *dev)
{
	static const struct dpuscope_run_figures run = { .count = 1 };
	struct dpuscope_params params = dpuscope_default_params();
	struct dpuscope_error err;
	int ret = -ENOENT;

	mutex_lock(&dev->work_lock);
	if (dpuscope_device_receiving(dev) && !dev->job && !dev->stuck) {
		params.direction = DPUSCOPE_TO_HOST;
		params.size_bytes = dev->buffer->size;
		ret = dpuscope_job_once(dev, &params, &run, true, &err);
	}
	mutex_unlock(&dev->work_lock);
	/* A waiting sender is not announced again, so try again after a lack of memory. */
	if (ret == -EAGAIN)
		msleep(RETRY_MS);
	return ret != -ENOENT;
}

void dpuscope_receive_work(struct work_struct *work)
{
	struct dpuscope_device *dev = container_of(work, struct dpuscope_device, receive_work);

	while (receive_one(dev))
		cond_resched();
	dpuscope_device_put(dev);
}
