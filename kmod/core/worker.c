// SPDX-License-Identifier: GPL-2.0
/* The threads that step a job's lanes, and the CPUs that they run on. */
#include <linux/cpumask.h>
#include <linux/kthread.h>
#include <linux/pci.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/topology.h>

#include "internal.h"

/* A worker polls its lanes this often even if the device loses an interrupt. */
#define MAX_SLEEP_NS	((u64)NSEC_PER_SEC)

/**
 * struct dpuscope_worker - a thread and the lanes that it steps
 * @job: the job that it works for
 * @task: the thread, to which this holds a reference
 * @cpus: the CPUs on which it may run
 * @wait: where it sleeps until @go or @woken is set, or it is stopped
 * @go: set to start a run, and cleared by the worker
 * @woken: one of its lanes has something to reap
 * @sleeps: it waits for interrupts, and does not poll
 * @posts: its lanes post requests, which those of a target do not
 * @cpu_ns: the CPU time that it used in the last run
 * @nr_lanes: the length of @lanes
 * @lanes: its lanes, with those that have finished the run at the end
 */
struct dpuscope_worker {
	struct dpuscope_job *job;
	struct task_struct *task;
	const struct cpumask *cpus;
	wait_queue_head_t wait;
	bool go;
	bool woken;
	bool sleeps;
	bool posts;
	u64 cpu_ns;
	u32 nr_lanes;
	struct dpuscope_lane *lanes[DPUSCOPE_NR_DIRECTIONS * DPUSCOPE_MAX_QUEUES];
};

/**
 * struct dpuscope_workers - a job's workers
 * @running: how many have not finished the current run
 * @arriving: how many of those that post are not yet ready to start it
 * @stepping: how many still step their lanes
 * @unposted: for a load: how many have not yet stepped each of their lanes once
 * @nr_posting: how many post. They come first, and one more may serve all the targets
 * @nr: the length of @each
 * @cpus: the CPUs that the job may use
 * @each: the workers
 */
struct dpuscope_workers {
	atomic_t running;
	atomic_t arriving;
	atomic_t stepping;
	atomic_t unposted;
	u32 nr_posting;
	u32 nr;
	struct cpumask cpus;
	struct dpuscope_worker each[];
};

void dpuscope_lane_wake(struct dpuscope_lane *lane)
{
	WRITE_ONCE(lane->worker->woken, true);
	wake_up(&lane->worker->wait);
}
EXPORT_SYMBOL_GPL(dpuscope_lane_wake);

const struct cpumask *dpuscope_lane_cpus(const struct dpuscope_lane *lane)
{
	return lane->worker->cpus;
}
EXPORT_SYMBOL_GPL(dpuscope_lane_cpus);

/* Sleeps until the worker is woken, the job fails, or @until_ns has come. */
static void sleep_until(struct dpuscope_worker *worker, u64 until_ns)
{
	u64 now_ns = ktime_get_ns();

	if (now_ns >= until_ns)
		return;
	/* A kernel thread gets no signals. This form of wait adds nothing to the load average. */
	wait_event_interruptible_hrtimeout(worker->wait,
					   READ_ONCE(worker->woken) ||
					   dpuscope_job_error(worker->job),
					   ns_to_ktime(min(until_ns - now_ns, MAX_SLEEP_NS)));
}

/* Sleeps until one of the first @nr lanes has a completion, or until @due_ns. */
static void sleep_for_completion(struct dpuscope_worker *worker, u32 nr, u64 due_ns)
{
	struct dpuscope_job *job = worker->job;
	bool pending = false;
	u32 i;

	/* The flag is clear before any lane is armed, so no wake is missed. */
	smp_store_mb(worker->woken, false);
	for (i = 0; i < nr; i++)
		pending |= job->dev->engine->arm(worker->lanes[i]);
	if (!pending)
		sleep_until(worker, due_ns);
}

/* A load's worker calls this after each pass over its lanes, of which @nr are not done. */
static void tend_load(struct dpuscope_worker *worker, u32 nr, bool first_pass)
{
	struct dpuscope_job *load = worker->job;

	if (first_pass && atomic_dec_and_test(&load->workers->unposted))
		wake_up_all(&load->dev->wait);
	while (READ_ONCE(load->stopping) && nr--)
		dpuscope_load_shorten(&worker->lanes[nr]->cursor, &load->quota);
}

/* A worker that polls gives up its CPU while nothing is in flight and nothing is due soon. */
static void pause_if_idle(struct dpuscope_worker *worker, const struct dpuscope_wait *wait)
{
	u64 until_ns = dpuscope_wait_pause_ns(wait, ktime_get_ns());

	if (!until_ns)
		return;
	WRITE_ONCE(worker->woken, false);
	sleep_until(worker, until_ns);
}

/* The switches are constants for a job with no rate that is no load, which so pays nothing. */
static __always_inline void step_lanes(struct dpuscope_worker *worker, bool paced, bool is_load)
{
	struct dpuscope_job *job = worker->job;
	u32 nr = worker->nr_lanes, i;
	struct dpuscope_wait wait;
	bool moved, first_pass = true;

	while (nr && !dpuscope_job_error(job)) {
		moved = false;
		wait = DPUSCOPE_WAIT_INIT;
		for (i = 0; i < nr; i++) {
			switch (paced ? dpuscope_loop_step_paced(worker->lanes[i], &wait) :
					dpuscope_loop_step(worker->lanes[i])) {
			case DPUSCOPE_STEP_DONE:
				nr--;
				swap(worker->lanes[i], worker->lanes[nr]);
				fallthrough;
			case DPUSCOPE_STEP_MOVED:
				moved = true;
				break;
			case DPUSCOPE_STEP_WAITING:
				break;
			}
		}
		if (is_load) {
			tend_load(worker, nr, first_pass);
			first_pass = false;
		}
		if (!moved && worker->sleeps)
			sleep_for_completion(worker, nr, wait.due_ns);
		else if (!moved && paced)
			pause_if_idle(worker, &wait);
		if (!moved || need_resched())
			cond_resched();
	}
}

/* Threads wake at different times, and that must not count as transfer time. */
static void wait_for_the_others(struct dpuscope_worker *worker)
{
	struct dpuscope_workers *all = worker->job->workers;

	if (atomic_dec_and_test(&all->arriving))
		dpuscope_load_mark(worker->job->load, DPUSCOPE_LOAD_RUN_BEGAN);
	while (atomic_read(&all->arriving) && !dpuscope_job_error(worker->job)) {
		cpu_relax();
		cond_resched();
	}
}

/* The scheduler brings a task's run time up to date only when it is called. */
static u64 cpu_time_ns(void)
{
	schedule();
	return current->se.sum_exec_runtime;
}

static int work(void *arg)
{
	struct dpuscope_worker *worker = arg;
	struct dpuscope_job *job = worker->job;
	u64 start_ns;

	/* Unlike a bound thread, this one keeps running elsewhere if its CPUs go offline. */
	set_cpus_allowed_ptr(current, worker->cpus);
	/* A timer that ends late would add to the latency of the transfer that it waited for. */
	if (job->params.rate)
		current->timer_slack_ns = 1;
	for (;;) {
		/* Pairs with the release in dpuscope_workers_start(). */
		wait_event_idle(worker->wait, smp_load_acquire(&worker->go) ||
				kthread_should_stop());
		if (kthread_should_stop())
			return 0;
		WRITE_ONCE(worker->go, false);

		start_ns = current->se.sum_exec_runtime;
		if (worker->posts)
			wait_for_the_others(worker);
		if (job->measured)
			step_lanes(worker, job->params.rate, true);
		else if (job->params.rate)
			step_lanes(worker, true, false);
		else
			step_lanes(worker, false, false);
		if (atomic_dec_and_test(&job->workers->stepping))
			dpuscope_load_mark(job->load, DPUSCOPE_LOAD_RUN_ENDED);
		worker->cpu_ns = cpu_time_ns() - start_ns;
		if (atomic_dec_and_test(&job->workers->running))
			wake_up_all(&job->dev->wait);
	}
}

static bool all_finished(void *arg)
{
	struct dpuscope_workers *all = arg;

	return !atomic_read_acquire(&all->running);
}

void dpuscope_workers_start(struct dpuscope_job *job)
{
	struct dpuscope_workers *all = job->workers;
	u32 i;

	atomic_set(&all->running, all->nr);
	atomic_set(&all->arriving, all->nr_posting);
	atomic_set(&all->stepping, all->nr);
	atomic_set(&all->unposted, all->nr);
	/* If the host posts, a worker makes this mark again just before it does. */
	dpuscope_load_mark(job->load, DPUSCOPE_LOAD_RUN_BEGAN);
	for (i = all->nr; i--;) {
		/* The worker must see its lanes as dpuscope_loop_begin() left them. */
		smp_store_release(&all->each[i].go, true);
		wake_up(&all->each[i].wait);
	}
}

bool dpuscope_workers_have_posted(void *load)
{
	return !atomic_read(&((struct dpuscope_job *)load)->workers->unposted);
}

int dpuscope_workers_wait(struct dpuscope_job *job)
{
	struct dpuscope_workers *all = job->workers;
	u32 i;

	if (dpuscope_job_follow(job, all_finished, all)) {
		/* Each worker looks for a failure after every step, so this is short. */
		for (i = 0; i < all->nr; i++)
			wake_up(&all->each[i].wait);
		wait_event(job->dev->wait, all_finished(all));
	}
	for (i = 0; i < all->nr; i++)
		job->run.host_cpu_ns += all->each[i].cpu_ns;
	return dpuscope_job_error(job);
}

/* Takes the caller's CPUs, so that taskset and cpusets apply, and prefers the device's node. */
static void choose_cpus(const struct dpuscope_job *job, struct cpumask *cpus)
{
	int node = dev_to_node(&job->dev->pdev->dev);

	if (!cpumask_and(cpus, current->cpus_ptr, cpu_active_mask))
		cpumask_copy(cpus, cpu_possible_mask);
	if (node != NUMA_NO_NODE && !job->params.any_node &&
	    cpumask_intersects(cpus, cpumask_of_node(node)))
		cpumask_and(cpus, cpus, cpumask_of_node(node));
}

/* Turns are counted across all jobs, so that two devices' workers get different CPUs. */
static unsigned int next_cpu(const struct cpumask *cpus, unsigned int turn)
{
	unsigned int cpu = cpumask_first(cpus);

	for (turn %= cpumask_weight(cpus); turn; turn--)
		cpu = cpumask_next(cpu, cpus);
	return cpu;
}

static int start_workers(struct dpuscope_job *job)
{
	static atomic_t turns;
	struct dpuscope_workers *all = job->workers;
	unsigned int turn = atomic_fetch_add(all->nr_posting, &turns);
	struct dpuscope_worker *worker;
	struct task_struct *task;
	u32 i;

	for (i = 0; i < all->nr; i++) {
		worker = &all->each[i];
		/* The scheduler finds a lone thread an idle CPU better than we could. */
		worker->cpus = worker->posts && (all->nr_posting > 1 || job->steers_interrupts) ?
			       cpumask_of(next_cpu(&all->cpus, turn + i)) : &all->cpus;
		task = kthread_create_on_node(work, worker, job->buffer->node, "dpuscope%u/%u",
					      job->dev->index, i);
		if (IS_ERR(task))
			return dpuscope_job_fail(job, PTR_ERR(task), "cannot start a thread: %s",
						 dpuscope_thread_trouble(PTR_ERR(task)));
		worker->task = get_task_struct(task);
		wake_up_process(task);
	}
	return 0;
}

static void share_lanes(struct dpuscope_job *job)
{
	struct dpuscope_workers *all = job->workers;
	struct dpuscope_worker *worker;
	struct dpuscope_lane *lane;
	u32 posting = 0;

	dpuscope_for_each_lane(lane, job) {
		if (lane->role == DPUSCOPE_ROLE_TARGET)
			worker = &all->each[all->nr_posting];
		else
			worker = &all->each[posting++ % all->nr_posting];
		if (!worker->nr_lanes) {
			init_waitqueue_head(&worker->wait);
			worker->job = job;
			worker->posts = lane->role != DPUSCOPE_ROLE_TARGET;
			worker->sleeps = !worker->posts ||
					 job->params.completion == DPUSCOPE_COMPLETION_IRQ;
			all->nr++;
		}
		worker->lanes[worker->nr_lanes++] = lane;
		lane->worker = worker;
	}
}

u64 dpuscope_worker_memory_bytes(void)
{
	return sizeof(struct dpuscope_worker) + sizeof(struct task_struct) + THREAD_SIZE;
}

int dpuscope_workers_create(struct dpuscope_job *job)
{
	struct dpuscope_workers *all;
	struct dpuscope_lane *lane;

	all = dpuscope_memory_alloc(1, struct_size(all, each, job->nr_lanes), NUMA_NO_NODE);
	if (!all)
		return dpuscope_job_fail(job, -ENOMEM, "not enough memory for the job's threads");
	job->workers = all;

	choose_cpus(job, &all->cpus);
	dpuscope_for_each_lane(lane, job)
		all->nr_posting += lane->role != DPUSCOPE_ROLE_TARGET;
	all->nr_posting = min(all->nr_posting, cpumask_weight(&all->cpus));
	share_lanes(job);
	return start_workers(job);
}

void dpuscope_workers_stop(struct dpuscope_job *job)
{
	struct task_struct *task;
	u32 i;

	for (i = 0; i < dpuscope_workers_count(job); i++) {
		task = job->workers->each[i].task;
		if (task) {
			kthread_stop(task);
			put_task_struct(task);
		}
	}
}

void dpuscope_workers_free(struct dpuscope_job *job)
{
	kvfree(job->workers);
}

u32 dpuscope_workers_count(const struct dpuscope_job *job)
{
	return job->workers ? job->workers->nr : 0;
}
