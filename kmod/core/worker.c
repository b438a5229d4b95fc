// SPDX-License-Identifier: GPL-2.0
/* The threads that step a job's lanes, and the CPUs that they run on. */
#include <linux/cpumask.h>
#include <linux/kthread.h>
#include <linux/pci.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/topology.h>

#include "internal.h"

/**
 * struct dpuscope_worker - a thread and its lanes
 * @job: its job
 * @task: referenced
 * @cpus: where it runs
 * @wait: for @go, for @woken and for the end
 * @go: set to start a run; the worker clears it
 * @woken: a lane has something to reap
 * @sleeps: it waits for interrupts, and does not poll
 * @posts: its lanes are not mere targets
 * @cpu_ns: used in the last run
 * @nr_lanes: how many it has
 * @lanes: which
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
 * struct dpuscope_crew - a job's workers
 * @running: those that have yet to finish the run
 * @arriving: those that post, and have yet to reach the start line
 * @nr_posting: the first so many post; one more may serve all the targets
 * @nr: how many in all
 * @cpus: those that the job may use
 * @workers: which
 */
struct dpuscope_crew {
	atomic_t running;
	atomic_t arriving;
	u32 nr_posting;
	u32 nr;
	struct cpumask cpus;
	struct dpuscope_worker workers[];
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

/* The lanes from @nr on are done. */
static void doze(struct dpuscope_worker *worker, u32 nr)
{
	struct dpuscope_job *job = worker->job;
	bool pending = false;
	u32 i;

	/* The flag is clear before any lane is armed, so no wake is missed. */
	smp_store_mb(worker->woken, false);
	for (i = 0; i < nr; i++)
		pending |= job->dev->engine->arm(worker->lanes[i]);
	if (!pending)
		wait_event_idle_timeout(worker->wait,
					READ_ONCE(worker->woken) || dpuscope_job_error(job), HZ);
}

static void step_lanes(struct dpuscope_worker *worker)
{
	struct dpuscope_job *job = worker->job;
	u32 nr = worker->nr_lanes, i;
	bool moved;

	while (nr && !dpuscope_job_error(job)) {
		moved = false;
		for (i = 0; i < nr; i++) {
			switch (dpuscope_loop_step(worker->lanes[i])) {
			case DPUSCOPE_LOOP_DONE:
				nr--;
				swap(worker->lanes[i], worker->lanes[nr]);
				fallthrough;
			case DPUSCOPE_LOOP_MOVED:
				moved = true;
				break;
			case DPUSCOPE_LOOP_IDLE:
				break;
			}
		}
		if (!moved && worker->sleeps)
			doze(worker, nr);
		if (!moved || need_resched())
			cond_resched();
	}
}

/* Threads wake at different times, and that must not count as transfer time. */
static void line_up(struct dpuscope_worker *worker)
{
	struct dpuscope_crew *crew = worker->job->crew;

	atomic_dec(&crew->arriving);
	while (atomic_read(&crew->arriving) && !dpuscope_job_error(worker->job)) {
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

	/* Not bound: it moves on if its CPU goes offline, and stays put if that has happened. */
	set_cpus_allowed_ptr(current, worker->cpus);
	for (;;) {
		/* Pairs with the release in dpuscope_crew_run(). */
		wait_event_idle(worker->wait, smp_load_acquire(&worker->go) ||
				kthread_should_stop());
		if (kthread_should_stop())
			return 0;
		WRITE_ONCE(worker->go, false);

		start_ns = current->se.sum_exec_runtime;
		if (worker->posts)
			line_up(worker);
		step_lanes(worker);
		worker->cpu_ns = cpu_time_ns() - start_ns;
		if (atomic_dec_and_test(&job->crew->running))
			wake_up_all(&job->dev->wait);
	}
}

static bool crew_rests(void *arg)
{
	struct dpuscope_crew *crew = arg;

	return !atomic_read_acquire(&crew->running);
}

int dpuscope_crew_run(struct dpuscope_job *job)
{
	struct dpuscope_crew *crew = job->crew;
	u32 i;

	atomic_set(&crew->running, crew->nr);
	atomic_set(&crew->arriving, crew->nr_posting);
	for (i = crew->nr; i--;) {
		/* The worker must see its lanes rewound. */
		smp_store_release(&crew->workers[i].go, true);
		wake_up(&crew->workers[i].wait);
	}

	if (dpuscope_job_wait(job, crew_rests, crew, 0)) {
		/* Each worker looks for a failure after every step, so this is short. */
		for (i = 0; i < crew->nr; i++)
			wake_up(&crew->workers[i].wait);
		wait_event(job->dev->wait, crew_rests(crew));
	}
	for (i = 0; i < crew->nr; i++)
		job->run.host_cpu_ns += crew->workers[i].cpu_ns;
	return dpuscope_job_error(job);
}

/* The caller's CPUs, so that taskset and cpusets hold, and of those the device's. */
static void choose_cpus(const struct dpuscope_job *job, struct cpumask *cpus)
{
	int node = dev_to_node(&job->dev->pdev->dev);

	if (!cpumask_and(cpus, current->cpus_ptr, cpu_active_mask))
		cpumask_copy(cpus, cpu_possible_mask);
	if (node != NUMA_NO_NODE && !(job->params.flags & DPUSCOPE_JOB_ANY_NODE) &&
	    cpumask_intersects(cpus, cpumask_of_node(node)))
		cpumask_and(cpus, cpus, cpumask_of_node(node));
}

/* Turns are counted across all jobs, so that two devices' workers do not pile up. */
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
	struct dpuscope_crew *crew = job->crew;
	unsigned int turn = atomic_fetch_add(crew->nr_posting, &turns);
	struct dpuscope_worker *worker;
	struct task_struct *task;
	u32 i;

	for (i = 0; i < crew->nr; i++) {
		worker = &crew->workers[i];
		/* The scheduler finds a lone thread an idle CPU better than we could. */
		worker->cpus = worker->posts && crew->nr_posting > 1 ?
			       cpumask_of(next_cpu(&crew->cpus, turn + i)) : &crew->cpus;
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
	struct dpuscope_crew *crew = job->crew;
	struct dpuscope_worker *worker;
	struct dpuscope_lane *lane;
	u32 posting = 0;

	dpuscope_for_each_lane(lane, job) {
		if (lane->role == DPUSCOPE_ROLE_TARGET)
			worker = &crew->workers[crew->nr_posting];
		else
			worker = &crew->workers[posting++ % crew->nr_posting];
		if (!worker->nr_lanes) {
			init_waitqueue_head(&worker->wait);
			worker->job = job;
			worker->posts = lane->role != DPUSCOPE_ROLE_TARGET;
			worker->sleeps = !worker->posts ||
					 job->params.completion == DPUSCOPE_COMPLETION_IRQ;
			crew->nr++;
		}
		worker->lanes[worker->nr_lanes++] = lane;
		lane->worker = worker;
	}
}

int dpuscope_crew_create(struct dpuscope_job *job)
{
	struct dpuscope_crew *crew;
	struct dpuscope_lane *lane;

	crew = kvzalloc(struct_size(crew, workers, job->nr_lanes), GFP_KERNEL);
	if (!crew)
		return dpuscope_job_fail(job, -ENOMEM, "not enough memory for the job's threads");
	job->crew = crew;

	choose_cpus(job, &crew->cpus);
	dpuscope_for_each_lane(lane, job)
		crew->nr_posting += lane->role != DPUSCOPE_ROLE_TARGET;
	crew->nr_posting = min(crew->nr_posting, cpumask_weight(&crew->cpus));
	share_lanes(job);
	return start_workers(job);
}

void dpuscope_crew_stop(struct dpuscope_job *job)
{
	struct task_struct *task;
	u32 i;

	for (i = 0; i < dpuscope_crew_size(job); i++) {
		task = job->crew->workers[i].task;
		if (task) {
			kthread_stop(task);
			put_task_struct(task);
		}
	}
}

void dpuscope_crew_free(struct dpuscope_job *job)
{
	kvfree(job->crew);
}

u32 dpuscope_crew_size(const struct dpuscope_job *job)
{
	return job->crew ? job->crew->nr : 0;
}
