// SPDX-License-Identifier: GPL-2.0
/* A device's lifetime, state and totals. */
#include <linux/ktime.h>
#include <linux/pci.h>
#include <linux/percpu.h>
#include <linux/slab.h>

#include "bind.h"
#include "internal.h"

struct dpuscope_device *dpuscope_device_alloc(struct pci_dev *pdev, u32 index)
{
	struct dpuscope_device *dev = kzalloc(sizeof(*dev), GFP_KERNEL);

	if (!dev)
		return NULL;
	dev->moved = alloc_percpu(struct dpuscope_moved);
	if (!dev->moved) {
		kfree(dev);
		return NULL;
	}
	dev->pdev = pci_dev_get(pdev);
	dev->index = index;
	kref_init(&dev->ref);
	init_waitqueue_head(&dev->wait);
	mutex_init(&dev->halt_lock);
	mutex_init(&dev->work_lock);
	mutex_init(&dev->map_lock);
	spin_lock_init(&dev->state_lock);
	raw_spin_lock_init(&dev->busy_lock);
	INIT_WORK(&dev->receive_work, dpuscope_receive_work);
	return dev;
}
EXPORT_SYMBOL_IF_TESTED(dpuscope_device_alloc);

static void device_free(struct kref *ref)
{
	struct dpuscope_device *dev = container_of(ref, struct dpuscope_device, ref);

	if (dev->watcher)
		dev->watcher->free(dev);
	pci_dev_put(dev->pdev);
	free_percpu(dev->moved);
	kfree(dev);
}

void dpuscope_device_get(struct dpuscope_device *dev)
{
	kref_get(&dev->ref);
}
EXPORT_SYMBOL_GPL(dpuscope_device_get);

void dpuscope_device_put(struct dpuscope_device *dev)
{
	kref_put(&dev->ref, device_free);
}
EXPORT_SYMBOL_GPL(dpuscope_device_put);

const char *dpuscope_device_name(const struct dpuscope_device *dev)
{
	return pci_name(dev->pdev);
}
EXPORT_SYMBOL_GPL(dpuscope_device_name);

const struct dpuscope_engine *dpuscope_device_engine(struct dpuscope_device *dev)
{
	const struct dpuscope_engine *engine;

	spin_lock_irq(&dev->state_lock);
	engine = dev->engine;
	spin_unlock_irq(&dev->state_lock);
	return engine;
}

void dpuscope_device_set_halted(struct dpuscope_device *dev, const char *why)
{
	unsigned long flags;

	spin_lock_irqsave(&dev->state_lock, flags);
	WRITE_ONCE(dev->halted, why);
	if (why && dev->job)
		dpuscope_job_fail(dev->job, -ENODEV, "%s", why);
	spin_unlock_irqrestore(&dev->state_lock, flags);
	wake_up_all(&dev->wait);
}
EXPORT_SYMBOL_IF_TESTED(dpuscope_device_set_halted);

void dpuscope_device_set_busy(struct dpuscope_device *dev, bool busy)
{
	u64 now_ns;

	raw_spin_lock_irq(&dev->busy_lock);
	now_ns = ktime_get_ns();
	if (dev->busy_since_ns)
		dev->busy_ns += now_ns - dev->busy_since_ns;
	dev->busy_since_ns = busy ? now_ns : 0;
	raw_spin_unlock_irq(&dev->busy_lock);
}

void dpuscope_job_account(struct dpuscope_job *job, u32 direction, u64 bytes, u64 ops, u64 errors)
{
	struct dpuscope_moved __percpu *moved = job->dev->moved;

	this_cpu_add(moved->bytes[direction], bytes);
	this_cpu_add(moved->ops[direction], ops);
	if (unlikely(errors))
		this_cpu_add(moved->errors, errors);
}

void dpuscope_device_totals(struct dpuscope_device *dev, struct dpuscope_totals *totals)
{
	const struct dpuscope_moved *moved;
	unsigned long flags;
	int cpu, direction;

	memset(totals, 0, sizeof(*totals));
	for_each_possible_cpu(cpu) {
		moved = per_cpu_ptr(dev->moved, cpu);
		for (direction = 0; direction < DPUSCOPE_NR_DIRECTIONS; direction++) {
			totals->bytes[direction] += READ_ONCE(moved->bytes[direction]);
			totals->ops[direction] += READ_ONCE(moved->ops[direction]);
		}
		totals->errors += READ_ONCE(moved->errors);
	}

	raw_spin_lock_irqsave(&dev->busy_lock, flags);
	totals->time_ns = ktime_get_ns();
	totals->busy_ns = dev->busy_ns;
	if (dev->busy_since_ns)
		totals->busy_ns += totals->time_ns - dev->busy_since_ns;
	raw_spin_unlock_irqrestore(&dev->busy_lock, flags);
}
EXPORT_SYMBOL_GPL(dpuscope_device_totals);

static const char *state_name(const struct dpuscope_device *dev)
{
	if (dev->halted)
		return "halted";
	if (dev->job)
		return "running";
	return dev->buffer ? "ready" : "idle";
}

void dpuscope_device_status(struct dpuscope_device *dev, struct dpuscope_status *status)
{
	const struct dpuscope_engine *engine;
	unsigned long flags;

	spin_lock_irqsave(&dev->state_lock, flags);
	engine = dev->engine;
	strscpy(status->engine, engine ? engine->name : DPUSCOPE_NO_ENGINE, sizeof(status->engine));
	strscpy(status->previous_driver, dev->bind_params.previous_driver,
		sizeof(status->previous_driver));
	status->attachment = dev->attachment;
	status->state = state_name(dev);
	status->buffer_bytes = dev->buffer ? dev->buffer->size : 0;
	status->dma_bits = dev->bind_params.dma_bits;
	status->needs_agent = engine && (engine->flags & DPUSCOPE_ENGINE_AGENT);
	status->self_driven = engine && (engine->flags & DPUSCOPE_ENGINE_SELF_DRIVEN);
	spin_unlock_irqrestore(&dev->state_lock, flags);
}
EXPORT_SYMBOL_GPL(dpuscope_device_status);

void dpuscope_device_outcome(struct dpuscope_device *dev, struct dpuscope_outcome *outcome)
{
	unsigned long flags;

	spin_lock_irqsave(&dev->state_lock, flags);
	*outcome = dev->outcome;
	spin_unlock_irqrestore(&dev->state_lock, flags);
}

u64 dpuscope_device_outcome_serial(struct dpuscope_device *dev)
{
	unsigned long flags;
	u64 serial;

	spin_lock_irqsave(&dev->state_lock, flags);
	serial = dev->outcome.serial;
	spin_unlock_irqrestore(&dev->state_lock, flags);
	return serial;
}
