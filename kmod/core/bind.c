// SPDX-License-Identifier: GPL-2.0
/* The engine table, and users' requests to bind and unbind. */
#include <linux/kmod.h>
#include <linux/pci.h>

#include "bind.h"
#include "internal.h"
#include "parse.h"

/* While this is held no engine can unregister, so no engine's module can be unloaded. */
static DEFINE_MUTEX(bind_lock);
static LIST_HEAD(engines);

static const struct dpuscope_engine *find_engine(const char *name)
{
	struct dpuscope_engine *engine;

	lockdep_assert_held(&bind_lock);
	list_for_each_entry(engine, &engines, entry)
		if (!strcmp(engine->name, name))
			return engine;
	return NULL;
}

static void release_engine(struct dpuscope_device *dev, const struct dpuscope_engine *engine,
			   const char *why)
{
	if (engine->release) {
		/*
		 * Halt first, so that the job fails with @why and not with the reason of the
		 * remove.
		 */
		dpuscope_device_halt(dev->pdev, why);
		engine->release(dev->pdev);
	}
	dpuscope_device_detach(dev->pdev, engine, why);
	dpuscope_device_resume(dev->pdev);
}

static bool engine_is_whole(const struct dpuscope_engine *e)
{
	if (!e->name || !e->claim || ((e->flags & DPUSCOPE_ENGINE_AGENT) && !e->peer_wait))
		return false;
	if ((e->flags & DPUSCOPE_ENGINE_LANES) &&
	    !(e->lanes_setup && e->submit && e->commit && e->reap && e->arm))
		return false;
	return (e->flags & DPUSCOPE_ENGINE_SELF_DRIVEN) ||
	       (e->ops_mask && e->job_setup && e->job_teardown && e->digest);
}

int dpuscope_engine_register(struct dpuscope_engine *engine)
{
	int ret = 0;

	if (!engine_is_whole(engine))
		return -EINVAL;
	mutex_lock(&bind_lock);
	if (find_engine(engine->name))
		ret = -EEXIST;
	else
		list_add_tail(&engine->entry, &engines);
	mutex_unlock(&bind_lock);
	return ret;
}
EXPORT_SYMBOL_GPL(dpuscope_engine_register);

void dpuscope_engine_unregister(struct dpuscope_engine *engine)
{
	struct dpuscope_device *dev;
	u32 index = 0;

	mutex_lock(&bind_lock);
	list_del(&engine->entry);
	while ((dev = dpuscope_device_next(index))) {
		if (dpuscope_device_engine(dev) == engine)
			release_engine(dev, engine, DPUSCOPE_WHY_UNLOADING);
		index = dev->index + 1;
		dpuscope_device_put(dev);
	}
	dpuscope_registry_wait();
	mutex_unlock(&bind_lock);
}
EXPORT_SYMBOL_GPL(dpuscope_engine_unregister);

void dpuscope_engine_request(const char *engine)
{
	bool known;

	mutex_lock(&bind_lock);
	known = find_engine(engine) || !strcmp(engine, DPUSCOPE_NO_ENGINE);
	mutex_unlock(&bind_lock);
	if (!known)
		request_module("dpuscope-%s", engine);
}

struct pci_dev *dpuscope_function_lookup(const char *text, struct dpuscope_error *err)
{
	struct dpuscope_bdf bdf;
	struct pci_dev *pdev;
	int ret;

	ret = dpuscope_parse_bdf(text, &bdf, err);
	if (ret)
		return ERR_PTR(ret);
	pdev = pci_get_domain_bus_and_slot(bdf.domain, bdf.bus,
					   PCI_DEVFN(bdf.device, bdf.function));
	if (!pdev)
		return ERR_PTR(dpuscope_error_set(err, -ENODEV,
						  "there is no PCI function %04x:%02x:%02x.%x: see lspci -D",
						  bdf.domain, bdf.bus, bdf.device, bdf.function));
	return pdev;
}

struct dpuscope_device *dpuscope_device_lookup(const char *bdf, struct dpuscope_error *err)
{
	struct pci_dev *pdev = dpuscope_function_lookup(bdf, err);
	struct dpuscope_device *dev;

	if (IS_ERR(pdev))
		return ERR_CAST(pdev);
	dev = dpuscope_device_find(pdev);
	if (!dev)
		dev = ERR_PTR(dpuscope_error_set(err, -ENODEV, "%s is not bound", pci_name(pdev)));
	pci_dev_put(pdev);
	return dev;
}

/* A NULL @engine stands for the engine "none". */
static int claim(struct pci_dev *pdev, const struct dpuscope_engine *engine,
		 const struct dpuscope_bind_params *params, struct dpuscope_error *err)
{
	int ret = engine ? engine->claim(pdev, params, err) : 0;

	return ret ?: dpuscope_registry_keep(pdev, params, err);
}

static int change_engine(struct dpuscope_device *dev, const struct dpuscope_engine *engine,
			 struct dpuscope_bind_params params, struct dpuscope_error *err)
{
	const struct dpuscope_engine *old = dpuscope_device_engine(dev);
	const char *name = dpuscope_device_name(dev);
	struct dpuscope_bind_params old_params;
	struct dpuscope_error ignored;
	bool idle;
	int ret;

	spin_lock_irq(&dev->state_lock);
	idle = !dev->owner && !dev->owner_busy;
	old_params = dev->bind_params;
	spin_unlock_irq(&dev->state_lock);

	if (engine == old)
		return dpuscope_error_set(err, -EEXIST, "%s is already bound, with engine %s", name,
					  old ? old->name : DPUSCOPE_NO_ENGINE);
	if (!idle)
		return dpuscope_error_set(err, -EBUSY,
					  "%s has a buffer: free it before changing the engine",
					  name);
	if (!params.previous_driver[0])
		strscpy(params.previous_driver, old_params.previous_driver,
			sizeof(params.previous_driver));

	ret = dpuscope_registry_keep(dev->pdev, &old_params, err);
	if (ret)
		return ret;
	if (old)
		release_engine(dev, old, "the engine was changed");
	ret = claim(dev->pdev, engine, &params, err);
	if (ret && claim(dev->pdev, old, &old_params, &ignored))
		pr_notice("%s is left with no engine: %s\n", name, ignored.text);
	return ret;
}

static int bind_locked(struct pci_dev *pdev, const char *name,
		       const struct dpuscope_bind_params *params, struct dpuscope_error *err)
{
	const struct dpuscope_engine *engine = find_engine(name);
	struct dpuscope_device *dev;
	int ret;

	if (!engine && strcmp(name, DPUSCOPE_NO_ENGINE))
		return dpuscope_error_set(err, -ENOENT,
					  "there is no engine \"%s\", or its module dpuscope-%s is not loaded",
					  name, name);
	if (params->dma_bits && !(engine && (engine->flags & DPUSCOPE_ENGINE_SELF_DRIVEN)))
		return dpuscope_error_set(err, -EINVAL, "engine %s takes no dma_bits", name);

	dev = dpuscope_device_find(pdev);
	if (!dev)
		return claim(pdev, engine, params, err);
	ret = change_engine(dev, engine, *params, err);
	dpuscope_device_put(dev);
	return ret;
}

static int lock_binding(struct dpuscope_error *err)
{
	if (mutex_lock_killable(&bind_lock))
		return dpuscope_error_set(err, -EINTR, "killed while waiting for another bind");
	return 0;
}

int dpuscope_bind(const char *bdf, const char *engine, const struct dpuscope_bind_params *params,
		  struct dpuscope_error *err)
{
	struct pci_dev *pdev = dpuscope_function_lookup(bdf, err);
	int ret;

	if (IS_ERR(pdev))
		return PTR_ERR(pdev);
	ret = lock_binding(err);
	if (!ret) {
		ret = bind_locked(pdev, engine, params, err);
		mutex_unlock(&bind_lock);
	}
	pci_dev_put(pdev);
	return ret;
}

int dpuscope_unbind(const char *bdf, struct dpuscope_error *err)
{
	static const char why[] = "the device was unbound";
	const struct dpuscope_engine *engine;
	struct dpuscope_device *dev;
	int ret;

	ret = lock_binding(err);
	if (ret)
		return ret;
	dev = dpuscope_device_lookup(bdf, err);
	if (!IS_ERR(dev)) {
		engine = dpuscope_device_engine(dev);
		if (engine && engine->release)
			release_engine(dev, engine, why);
		dpuscope_registry_remove(dev, why);
		dpuscope_device_put(dev);
	}
	mutex_unlock(&bind_lock);
	return PTR_ERR_OR_ZERO(dev);
}
