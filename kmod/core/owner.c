// SPDX-License-Identifier: GPL-2.0
/* The owner of a device's buffer, and the calls that only the owner may make. */
#include <linux/nodemask.h>
#include <linux/pci.h>

#include "internal.h"
#include "owner.h"

static int check_access(struct dpuscope_device *dev, const void *owner, struct dpuscope_error *err)
{
	const char *name = dpuscope_device_name(dev);

	lockdep_assert_held(&dev->state_lock);
	if (dev->halted)
		return dpuscope_error_set(err, -ENODEV, "%s: %s", name, dev->halted);
	if (dev->owner && dev->owner != owner)
		return dpuscope_error_set(err, -EBUSY,
					  "%s is busy: its buffer belongs to another program, or to debugfs",
					  name);
	return 0;
}

int dpuscope_owner_check(struct dpuscope_device *dev, const void *owner,
			 struct dpuscope_error *err)
{
	const char *name = dpuscope_device_name(dev);
	int ret;

	if (dev->evicted == owner)
		return dpuscope_error_set(err, -ENODEV, "%s: %s", name, dev->evicted_why.text);
	ret = check_access(dev, owner, err);
	if (!ret && !dev->buffer)
		return dpuscope_error_set(err, -ENOBUFS, "%s has no buffer: allocate one first",
					  name);
	return ret;
}

static int check(struct dpuscope_device *dev, const void *owner, bool needs_buffer,
		 struct dpuscope_error *err)
{
	return needs_buffer ? dpuscope_owner_check(dev, owner, err) : check_access(dev, owner, err);
}

static void set_owner_busy(struct dpuscope_device *dev, bool busy)
{
	spin_lock_irq(&dev->state_lock);
	dev->owner_busy = busy;
	spin_unlock_irq(&dev->state_lock);
}

/* Returns @ret, for the caller's convenience. */
static int leave(struct dpuscope_device *dev, int ret)
{
	mutex_unlock(&dev->work_lock);
	set_owner_busy(dev, false);
	return ret;
}

/* Starts an owner's call by taking work_lock. Only a sender's job or a teardown delays it. */
static int enter(struct dpuscope_device *dev, const void *owner, bool needs_buffer,
		 struct dpuscope_error *err)
{
	int ret;

	spin_lock_irq(&dev->state_lock);
	ret = check(dev, owner, needs_buffer, err);
	if (!ret && dev->owner_busy)
		ret = dpuscope_error_set(err, -EBUSY, "%s is busy with an earlier request",
					 dpuscope_device_name(dev));
	if (!ret)
		dev->owner_busy = true;
	spin_unlock_irq(&dev->state_lock);
	if (ret)
		return ret;

	if (mutex_lock_interruptible(&dev->work_lock)) {
		set_owner_busy(dev, false);
		return dpuscope_error_set(err, -EINTR, "interrupted by a signal");
	}
	spin_lock_irq(&dev->state_lock);
	ret = check(dev, owner, needs_buffer, err);
	spin_unlock_irq(&dev->state_lock);
	return ret ? leave(dev, ret) : 0;
}

/* Starts an owner's call that needs a job to exist, or needs there to be none. */
static int enter_job(struct dpuscope_device *dev, const void *owner, bool needs_job,
		     struct dpuscope_error *err)
{
	int ret = enter(dev, owner, true, err);

	if (ret)
		return ret;
	if (needs_job && !dev->job)
		return leave(dev, dpuscope_error_set(err, -ESRCH, "no job has been started"));
	if (!needs_job && dev->job)
		return leave(dev, dpuscope_error_set(err, -EBUSY, "a job is still open"));
	return 0;
}

static void set_buffer(struct dpuscope_device *dev, const void *owner, struct dpuscope_buffer *buf,
		       bool receiving)
{
	lockdep_assert_held(&dev->work_lock);
	spin_lock_irq(&dev->state_lock);
	dev->owner = owner;
	dev->buffer = buf;
	dev->receiving = receiving;
	if (buf) {
		u64 serial = dev->outcome.serial;

		memset(&dev->outcome, 0, sizeof(dev->outcome));
		dev->outcome.serial = serial + 1;
		if (dev->evicted == owner)
			dev->evicted = NULL;
	}
	spin_unlock_irq(&dev->state_lock);
}

static void set_published(struct dpuscope_device *dev, bool published)
{
	mutex_lock(&dev->map_lock);
	dev->published = published;
	mutex_unlock(&dev->map_lock);
}

/* @why is NULL if the owner lets go. Returns what unmapping took. */
static u64 drop_buffer(struct dpuscope_device *dev, const char *why)
{
	struct dpuscope_buffer *buf = dev->buffer;
	struct dpuscope_error ignored;
	bool stuck;

	lockdep_assert_held(&dev->work_lock);
	if (!buf)
		return 0;
	if (dev->job) {
		dpuscope_job_fail(dev->job, -ECANCELED, "%s", why ?: "the host gave up the job");
		dpuscope_job_end(dev, &ignored);
	}
	set_published(dev, false);
	stuck = dev->engine->unpublish && !dev->engine->unpublish(dev, why);
	set_buffer(dev, NULL, NULL, false);

	if (!stuck && !dev->stuck)
		return dpuscope_buffer_destroy(buf);
	dev->stuck = false;
	dpuscope_buffer_abandon(buf);
	return 0;
}

void dpuscope_owner_evict(struct dpuscope_device *dev, const char *why)
{
	mutex_lock(&dev->work_lock);
	spin_lock_irq(&dev->state_lock);
	if (dev->owner) {
		dev->evicted = dev->owner;
		dpuscope_error_set(&dev->evicted_why, 0, "the buffer was freed because %s", why);
	}
	spin_unlock_irq(&dev->state_lock);
	drop_buffer(dev, why);
	mutex_unlock(&dev->work_lock);
}

static int check_alloc(struct dpuscope_device *dev, const struct dpuscope_buffer_params *p,
		       struct dpuscope_error *err)
{
	if (!dev->engine)
		return dpuscope_error_set(err, -EOPNOTSUPP,
					  "%s has engine none, which only watches: bind it with an engine",
					  dpuscope_device_name(dev));
	if (p->flags & ~(DPUSCOPE_BUFFER_RECEIVE | DPUSCOPE_BUFFER_NODE | DPUSCOPE_BUFFER_EMULATED))
		return dpuscope_error_set(err, -EINVAL, "unknown buffer flags %#x", p->flags);
	if (!memchr(p->addr, 0, sizeof(p->addr)) || p->port > U16_MAX)
		return dpuscope_error_set(err, -EINVAL, "the address or the port is out of range");
	if ((p->addr[0] || p->port) && !(dev->engine->flags & DPUSCOPE_ENGINE_LISTENS))
		return dpuscope_error_set(err, -EINVAL, "engine %s takes no address or port",
					  dev->engine->name);
	if ((p->flags & DPUSCOPE_BUFFER_NODE) &&
	    (p->numa_node < 0 || p->numa_node >= MAX_NUMNODES ||
	     !node_state(p->numa_node, N_MEMORY)))
		return dpuscope_error_set(err, -EINVAL, "there is no NUMA node %d with memory",
					  p->numa_node);
	/* A buffer is not given up for one that will be refused. */
	return dev->buffer ? dpuscope_buffer_check_size(p->size_bytes, dev->buffer->size, err) : 0;
}

static int alloc_locked(struct dpuscope_device *dev, const void *owner,
			struct dpuscope_buffer_params *p, struct dpuscope_error *err)
{
	bool strict = p->flags & DPUSCOPE_BUFFER_NODE;
	struct dpuscope_buffer *buf;
	int ret;

	ret = check_alloc(dev, p, err);
	if (ret)
		return ret;
	drop_buffer(dev, NULL);

	buf = dpuscope_buffer_create(dev->attachment.dma_dev, p->size_bytes,
				     strict ? p->numa_node : dev_to_node(&dev->pdev->dev), strict,
				     err);
	if (IS_ERR(buf))
		return PTR_ERR(buf);
	if (dev->watcher)
		dev->watcher->buffer_made(dev);
	set_buffer(dev, owner, buf, p->flags & DPUSCOPE_BUFFER_RECEIVE);
	ret = dev->engine->publish ? dev->engine->publish(dev, p, err) : 0;
	if (ret) {
		set_buffer(dev, NULL, NULL, false);
		dpuscope_buffer_destroy(buf);
		return ret;
	}
	if (p->flags & DPUSCOPE_BUFFER_EMULATED) {
		spin_lock_irq(&dev->state_lock);
		dev->attachment.emulated = true;
		spin_unlock_irq(&dev->state_lock);
	}
	set_published(dev, true);

	p->numa_node = buf->node;
	p->mapping = buf->mapping;
	p->alloc_ns = buf->alloc_ns;
	p->map_ns = buf->map_ns;
	p->nr_segments = buf->nr_segments;
	return 0;
}

int dpuscope_owner_alloc(struct dpuscope_device *dev, const void *owner,
			 struct dpuscope_buffer_params *params, struct dpuscope_error *err)
{
	return enter(dev, owner, false, err) ?: leave(dev, alloc_locked(dev, owner, params, err));
}
EXPORT_SYMBOL_IF_TESTED(dpuscope_owner_alloc);

int dpuscope_owner_free(struct dpuscope_device *dev, const void *owner,
			struct dpuscope_buffer_freed *freed, struct dpuscope_error *err)
{
	int ret = enter(dev, owner, false, err);

	if (ret)
		return ret;
	freed->unmap_ns = drop_buffer(dev, NULL);
	return leave(dev, 0);
}

void dpuscope_owner_leave(struct dpuscope_device *dev, const void *owner)
{
	bool mine;

	spin_lock_irq(&dev->state_lock);
	mine = dev->owner == owner;
	if (mine) {
		dev->receiving = false;
		if (dev->job)
			dpuscope_job_fail(dev->job, -ECANCELED, "the host's program has gone");
	}
	spin_unlock_irq(&dev->state_lock);

	if (mine) {
		mutex_lock(&dev->work_lock);
		if (dev->owner == owner)
			drop_buffer(dev, NULL);
		mutex_unlock(&dev->work_lock);
	}

	/* A later owner may be allocated at the same address. */
	spin_lock_irq(&dev->state_lock);
	if (dev->evicted == owner)
		dev->evicted = NULL;
	spin_unlock_irq(&dev->state_lock);
}
EXPORT_SYMBOL_IF_TESTED(dpuscope_owner_leave);

int dpuscope_owner_peer(struct dpuscope_device *dev, const void *owner,
			struct dpuscope_peer *peer, struct dpuscope_error *err)
{
	int ret = enter_job(dev, owner, false, err);

	if (ret)
		return ret;
	*peer = (struct dpuscope_peer){ .timeout_ms = peer->timeout_ms };
	if (dev->engine->flags & DPUSCOPE_ENGINE_AGENT)
		ret = dev->engine->peer_wait(dev, peer, err);
	return leave(dev, ret);
}

int dpuscope_owner_start(struct dpuscope_device *dev, const void *owner,
			 struct dpuscope_setup *start, struct dpuscope_error *err)
{
	if (start->params.load)
		return enter_job(dev, owner, true, err) ?:
		       leave(dev, dpuscope_job_add_load(dev->job, start, err));
	return enter_job(dev, owner, false, err) ?:
	       leave(dev, dpuscope_job_start(dev, start, false, err));
}
EXPORT_SYMBOL_IF_TESTED(dpuscope_owner_start);

static bool read_retransmissions(struct dpuscope_job *job, u64 *total)
{
	const struct dpuscope_engine *engine = job->dev->engine;

	return engine->retransmissions && !dpuscope_job_error(job) &&
	       engine->retransmissions(job, total);
}

/* Reading the retransmissions can take milliseconds, so it is not done for each run. */
static int run_job(struct dpuscope_job *job, struct dpuscope_run_figures *run,
		   struct dpuscope_error *err)
{
	if (!run->warmup && !job->counting) {
		job->counting = true;
		job->retransmissions_known = read_retransmissions(job, &job->retransmissions);
	}
	return dpuscope_job_run(job, run, err);
}

/* A total that has fallen has wrapped, or was reset. A separate latency pass does not count. */
static int sum_up_job(struct dpuscope_job *job, struct dpuscope_latency_figures *latency,
		      struct dpuscope_error *err)
{
	u64 total = 0;
	bool known = job->retransmissions_known && read_retransmissions(job, &total) &&
		     total >= job->retransmissions;
	int ret = dpuscope_job_latency(job, latency, err);

	latency->retransmissions_known = known;
	latency->retransmissions = known ? total - job->retransmissions : 0;
	return ret;
}

int dpuscope_owner_run(struct dpuscope_device *dev, const void *owner,
		       struct dpuscope_run_figures *run, struct dpuscope_error *err)
{
	*run = (struct dpuscope_run_figures){ run->count, run->warmup, run->latency };
	return enter_job(dev, owner, true, err) ?: leave(dev, run_job(dev->job, run, err));
}
EXPORT_SYMBOL_IF_TESTED(dpuscope_owner_run);

int dpuscope_owner_latency(struct dpuscope_device *dev, const void *owner,
			   struct dpuscope_latency_figures *latency, struct dpuscope_error *err)
{
	return enter_job(dev, owner, true, err) ?: leave(dev, sum_up_job(dev->job, latency, err));
}
EXPORT_SYMBOL_IF_TESTED(dpuscope_owner_latency);

int dpuscope_owner_histogram(struct dpuscope_device *dev, const void *owner, u32 direction,
			     struct dpuscope_histogram *to, struct dpuscope_error *err)
{
	return enter_job(dev, owner, true, err) ?:
	       leave(dev, dpuscope_job_histogram(dev->job, direction, to, err));
}

int dpuscope_owner_end(struct dpuscope_device *dev, const void *owner, struct dpuscope_error *err)
{
	return enter_job(dev, owner, true, err) ?: leave(dev, dpuscope_job_end(dev, err));
}
EXPORT_SYMBOL_IF_TESTED(dpuscope_owner_end);

int dpuscope_owner_transfer(struct dpuscope_device *dev, const void *owner,
			    const struct dpuscope_params *params,
			    const struct dpuscope_run_figures *run, struct dpuscope_error *err)
{
	struct dpuscope_params whole = *params;
	int ret = enter_job(dev, owner, false, err);

	if (ret)
		return ret;
	if (dev->engine->open_channel)
		return leave(dev, dpuscope_error_set(err, -EOPNOTSUPP,
						     "with engine %s a job needs the command, which makes the key: use dpuscope bench",
						     dev->engine->name));
	if (!whole.size_bytes)
		whole.size_bytes = dev->buffer->size;
	/* Check the count now, since the job waits for an agent first. It checks the size. */
	ret = dpuscope_run_check(run, &whole, err);
	return leave(dev, ret ?: dpuscope_job_once(dev, &whole, run, false, err));
}

int dpuscope_owner_received(struct dpuscope_device *dev, const void *owner,
			    struct dpuscope_received *received, struct dpuscope_error *err)
{
	const struct dpuscope_outcome *outcome = &dev->outcome;
	int ret = enter(dev, owner, true, err);

	if (ret)
		return ret;
	memset(received, 0, sizeof(*received));
	spin_lock_irq(&dev->state_lock);
	dev->receiving = false;
	received->transfers = outcome->successes;
	if (outcome->error) {
		strscpy(received->error, outcome->why.text, sizeof(received->error));
	} else {
		received->bytes = outcome->run.flow[DPUSCOPE_TO_HOST].bytes;
		received->time_ns = outcome->run.flow[DPUSCOPE_TO_HOST].time_ns;
	}
	spin_unlock_irq(&dev->state_lock);
	return leave(dev, 0);
}

int dpuscope_owner_recheck(struct dpuscope_device *dev, const void *owner,
			   struct dpuscope_error *err)
{
	const struct dpuscope_outcome *outcome = &dev->outcome;
	int ret = enter(dev, owner, true, err);

	if (ret)
		return ret;
	if (dev->receiving || !outcome->from_sender || outcome->error)
		return leave(dev, dpuscope_error_set(err, -ENODATA, "no data has been received"));
	return leave(dev, dpuscope_check_again(dev->buffer, outcome->start.params.size_bytes,
					       outcome->hash, err));
}
