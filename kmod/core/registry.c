// SPDX-License-Identifier: GPL-2.0
/* Which functions are bound, and which engine each has. */
#include <linux/pci.h>

#include "bind.h"
#include "internal.h"

/* A PCI address keeps its index until the module is unloaded, whether it is bound or not. */
struct entry {
	u32 domain;
	u16 id;
	struct dpuscope_device *dev;
};

static DEFINE_MUTEX(registry_lock);
/* Writers hold both locks. Lookups take this one, so that no teardown delays them. */
static DEFINE_SPINLOCK(entries_lock);
static struct entry entries[DPUSCOPE_MAX_DEVICES];
static u32 nr_entries;

static const struct dpuscope_interface *const *interfaces;
struct workqueue_struct *dpuscope_workqueue;

static const char removed[] = "the PCI function was removed";

struct dpuscope_device *dpuscope_device_next(u32 index)
{
	struct dpuscope_device *dev = NULL;

	spin_lock(&entries_lock);
	for (; index < nr_entries && !dev; index++)
		dev = entries[index].dev;
	if (dev)
		dpuscope_device_get(dev);
	spin_unlock(&entries_lock);
	return dev;
}
EXPORT_SYMBOL_GPL(dpuscope_device_next);

struct dpuscope_device *dpuscope_device_find(const struct pci_dev *pdev)
{
	struct dpuscope_device *dev = NULL;
	u32 i;

	spin_lock(&entries_lock);
	for (i = 0; i < nr_entries && !dev; i++)
		if (entries[i].dev && entries[i].dev->pdev == pdev)
			dev = entries[i].dev;
	if (dev)
		dpuscope_device_get(dev);
	spin_unlock(&entries_lock);
	return dev;
}
EXPORT_SYMBOL_GPL(dpuscope_device_find);

static void set_entry(u32 index, struct pci_dev *pdev, struct dpuscope_device *dev)
{
	lockdep_assert_held(&registry_lock);
	spin_lock(&entries_lock);
	entries[index] = (struct entry){ pci_domain_nr(pdev->bus), pci_dev_id(pdev), dev };
	nr_entries = max(nr_entries, index + 1);
	spin_unlock(&entries_lock);
}

/* Returns the index of the function's address, or else the next free index. */
static u32 index_of(struct pci_dev *pdev)
{
	u32 i;

	lockdep_assert_held(&registry_lock);
	for (i = 0; i < nr_entries; i++)
		if (entries[i].domain == pci_domain_nr(pdev->bus) &&
		    entries[i].id == pci_dev_id(pdev))
			break;
	return i;
}

static struct dpuscope_device *bound(struct pci_dev *pdev)
{
	u32 i = index_of(pdev);
	struct dpuscope_device *dev = i < nr_entries ? entries[i].dev : NULL;

	return dev && dev->pdev == pdev ? dev : NULL;
}

static bool on_bus(struct pci_dev *pdev)
{
	struct pci_dev *found = pci_get_domain_bus_and_slot(pci_domain_nr(pdev->bus),
							    pdev->bus->number, pdev->devfn);

	pci_dev_put(found);
	return found == pdev;
}

static void set_engine(struct dpuscope_device *dev, const struct dpuscope_engine *engine,
		       const struct dpuscope_attachment *attachment)
{
	lockdep_assert_held(&dev->work_lock);
	spin_lock_irq(&dev->state_lock);
	dev->engine = engine;
	dev->attachment = *attachment;
	spin_unlock_irq(&dev->state_lock);
}

static void announce_engine(struct dpuscope_device *dev)
{
	const struct dpuscope_interface *const *interface;

	for (interface = interfaces; *interface; interface++)
		if ((*interface)->engine_changed)
			(*interface)->engine_changed(dev);
}

/* Halts the device and frees its buffer, or with a NULL @why lets it start again. */
static void halt_locked(struct dpuscope_device *dev, const char *why)
{
	lockdep_assert_held(&dev->halt_lock);
	dpuscope_device_set_halted(dev, why);
	if (why)
		dpuscope_owner_evict(dev, why);
}

/*
 * This does not take the registry lock: a hung device may take minutes to end its job, and every
 * other device would wait. Unless @engine is NULL, only a device with that engine is halted.
 */
static void halt_function(struct pci_dev *pdev, const struct dpuscope_engine *engine,
			  const char *why)
{
	struct dpuscope_device *dev = dpuscope_device_find(pdev);

	if (!dev)
		return;
	mutex_lock(&dev->halt_lock);
	if (!engine || dpuscope_device_engine(dev) == engine)
		halt_locked(dev, why);
	mutex_unlock(&dev->halt_lock);
	dpuscope_device_put(dev);
}

/* Leaves the device halted. */
static void drop_engine(struct dpuscope_device *dev, const char *why)
{
	static const struct dpuscope_attachment nothing;

	halt_locked(dev, why);
	mutex_lock(&dev->work_lock);
	if (dev->engine && dev->engine->detach)
		dev->engine->detach(dev);
	set_engine(dev, NULL, &nothing);
	mutex_unlock(&dev->work_lock);
}

/* Undoes the interfaces before @end. The job must have been aborted. */
static void destroy(struct dpuscope_device *dev, const struct dpuscope_interface *const *end)
{
	/* The earlier reason may be a string in a module that is being unloaded. */
	dpuscope_device_set_halted(dev, "the device was unbound");
	while (end-- != interfaces)
		(*end)->remove(dev);
	dpuscope_device_put(dev);
}

static void remove_locked(struct dpuscope_device *dev, const char *why)
{
	const struct dpuscope_interface *const *end = interfaces;

	while (*end)
		end++;
	set_entry(dev->index, dev->pdev, NULL);
	mutex_lock(&dev->halt_lock);
	drop_engine(dev, why);
	mutex_unlock(&dev->halt_lock);
	destroy(dev, end);
}

static void drop_removed_locked(void)
{
	u32 i;

	for (i = 0; i < nr_entries; i++)
		if (entries[i].dev && !on_bus(entries[i].dev->pdev))
			remove_locked(entries[i].dev, removed);
}

static struct dpuscope_device *create(struct pci_dev *pdev, struct dpuscope_error *err)
{
	const struct dpuscope_interface *const *interface;
	u32 index = index_of(pdev);
	struct dpuscope_device *dev;
	int ret;

	/* A function that was removed may still have the entry for this address. */
	drop_removed_locked();
	if (!on_bus(pdev))
		return ERR_PTR(dpuscope_error_set(err, -ENODEV, "%s: %s", pci_name(pdev), removed));
	if (index == DPUSCOPE_MAX_DEVICES)
		return ERR_PTR(dpuscope_error_set(err, -ENOSPC,
						  "%d addresses have been bound, which is the limit: reload the module",
						  DPUSCOPE_MAX_DEVICES));

	dev = dpuscope_device_alloc(pdev, index);
	if (!dev)
		return ERR_PTR(dpuscope_error_set(err, -ENOMEM, "not enough memory to bind %s",
						  pci_name(pdev)));
	for (interface = interfaces; *interface; interface++) {
		ret = (*interface)->add(dev);
		if (ret) {
			destroy(dev, interface);
			return ERR_PTR(dpuscope_error_set(err, ret, "cannot add %s: %pe",
							  pci_name(pdev), ERR_PTR(ret)));
		}
	}
	dev->made_by_probe = true;
	set_entry(index, pdev, dev);
	return dev;
}

int dpuscope_registry_keep(struct pci_dev *pdev, const struct dpuscope_bind_params *params,
			   struct dpuscope_error *err)
{
	struct dpuscope_device *dev;

	mutex_lock(&registry_lock);
	dev = bound(pdev) ?: create(pdev, err);
	if (!IS_ERR(dev)) {
		dev->made_by_probe = false;
		spin_lock_irq(&dev->state_lock);
		dev->bind_params = *params;
		spin_unlock_irq(&dev->state_lock);
	}
	mutex_unlock(&registry_lock);
	return PTR_ERR_OR_ZERO(dev);
}

void dpuscope_registry_remove(struct dpuscope_device *dev, const char *why)
{
	mutex_lock(&registry_lock);
	if (entries[dev->index].dev == dev)
		remove_locked(dev, why);
	mutex_unlock(&registry_lock);
}

void dpuscope_registry_wait(void)
{
	mutex_lock(&registry_lock);
	mutex_unlock(&registry_lock);
}

int dpuscope_device_attach(struct pci_dev *pdev, const struct dpuscope_engine *engine,
			   const struct dpuscope_attachment *attachment,
			   struct dpuscope_error *err)
{
	struct dpuscope_device *dev;
	int ret = 0;

	mutex_lock(&registry_lock);
	dev = bound(pdev) ?: create(pdev, err);
	if (IS_ERR(dev)) {
		ret = PTR_ERR(dev);
	} else if (dev->engine) {
		ret = dpuscope_error_set(err, -EBUSY, "%s is already bound, with engine %s",
					 pci_name(pdev), dev->engine->name);
	} else {
		mutex_lock(&dev->work_lock);
		set_engine(dev, engine, attachment);
		mutex_unlock(&dev->work_lock);
		announce_engine(dev);
	}
	mutex_unlock(&registry_lock);
	return ret;
}
EXPORT_SYMBOL_GPL(dpuscope_device_attach);

void dpuscope_device_detach(struct pci_dev *pdev, const struct dpuscope_engine *engine,
			    const char *why)
{
	struct dpuscope_device *dev;

	halt_function(pdev, engine, why);
	mutex_lock(&registry_lock);
	dev = bound(pdev);
	if (dev && dev->engine == engine) {
		if (dev->made_by_probe) {
			remove_locked(dev, why);
		} else {
			mutex_lock(&dev->halt_lock);
			drop_engine(dev, why);
			halt_locked(dev, NULL);
			mutex_unlock(&dev->halt_lock);
			announce_engine(dev);
		}
	}
	mutex_unlock(&registry_lock);
}
EXPORT_SYMBOL_GPL(dpuscope_device_detach);

void dpuscope_device_halt(struct pci_dev *pdev, const char *why)
{
	halt_function(pdev, NULL, why);
}
EXPORT_SYMBOL_GPL(dpuscope_device_halt);

void dpuscope_device_resume(struct pci_dev *pdev)
{
	dpuscope_device_halt(pdev, NULL);
}
EXPORT_SYMBOL_GPL(dpuscope_device_resume);

static void drop_removed(struct work_struct *work)
{
	mutex_lock(&registry_lock);
	drop_removed_locked();
	mutex_unlock(&registry_lock);
}

static DECLARE_WORK(drop_removed_work, drop_removed);

/*
 * The function's own driver is being unbound. An engine that works through that driver would see
 * only broken connections, so the job fails here with the true cause.
 */
static void driver_going(struct pci_dev *pdev)
{
	struct dpuscope_device *dev = dpuscope_device_find(pdev);

	if (!dev)
		return;
	spin_lock_irq(&dev->state_lock);
	if (dev->job && !dev->engine->release)
		dpuscope_job_fail(dev->job, -ENODEV,
				  "the function was removed, or unbound from its driver");
	spin_unlock_irq(&dev->state_lock);
	dpuscope_device_put(dev);
}

/*
 * A removed function's driver has gone, and with it any DMA. The rest can
 * wait for a context that holds none of the driver core's locks.
 */
static int bus_event(struct notifier_block *block, unsigned long event, void *data)
{
	if (event == BUS_NOTIFY_BIND_DRIVER)
		dpuscope_driver_note_binder(to_pci_dev((struct device *)data));
	if (event == BUS_NOTIFY_UNBIND_DRIVER)
		driver_going(to_pci_dev((struct device *)data));
	if (event == BUS_NOTIFY_REMOVED_DEVICE)
		queue_work(dpuscope_workqueue, &drop_removed_work);
	return NOTIFY_DONE;
}

static struct notifier_block bus_notifier = { .notifier_call = bus_event };

int dpuscope_registry_init(const struct dpuscope_interface *const *list)
{
	int ret;

	interfaces = list;
	dpuscope_workqueue = alloc_workqueue("dpuscope", WQ_UNBOUND, 0);
	if (!dpuscope_workqueue)
		return -ENOMEM;
	ret = bus_register_notifier(&pci_bus_type, &bus_notifier);
	if (ret)
		destroy_workqueue(dpuscope_workqueue);
	return ret;
}

void dpuscope_registry_exit(void)
{
	u32 i;

	bus_unregister_notifier(&pci_bus_type, &bus_notifier);
	mutex_lock(&registry_lock);
	for (i = 0; i < nr_entries; i++)
		if (entries[i].dev)
			remove_locked(entries[i].dev, "the module is being unloaded");
	mutex_unlock(&registry_lock);
	destroy_workqueue(dpuscope_workqueue);
}
