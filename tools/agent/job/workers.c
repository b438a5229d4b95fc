// SPDX-License-Identifier: GPL-2.0
#include <sched.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/movers/mover.h"
#include "base/clock.h"
#include "load.h"
#include "task.h"
#include "workers.h"

#define MAX_LANES	(DPUSCOPE_NR_DIRECTIONS * DPUSCOPE_MAX_QUEUES)

/* Reading the clock delays a poll. So a worker that polls reads it once in this many polls, */
#define POLLS_PER_READING	256
/* unless a step is due within this time. */
#define DUE_SOON_NS		NSEC_PER_MSEC

struct worker {
	struct workers *all;
	pthread_t thread;
	bool started;
	bool sleeps;
	bool initiates;
	bool listens;
	bool has_posted;
	int wake_fd;
	uint64_t cpu_ns;
	uint32_t nr_lanes;
	struct lane *lanes[MAX_LANES];
};

/**
 * struct workers - a job's threads
 * @job: that job
 * @armed: the number of the latest run
 * @go: the host has sent GO
 * @stop: the run is to end now
 * @shorten: the job is a load, and its lanes are to finish
 * @quit: the threads are to end
 * @starting: how many initiating threads have not yet woken for the run
 * @unposted: for a load: how many initiating threads have not yet stepped their lanes
 * @busy: how many threads are in the run
 * @done_fd: an eventfd, which the last thread to leave the run writes
 * @in_run: true between workers_arm() and workers_collect()
 * @yield: a thread that polls lets other threads run first
 * @paced: the job has a rate
 * @nr: the number of threads
 * @each: the threads
 */
struct workers {
	struct job *job;
	atomic_ullong armed;
	atomic_bool go;
	atomic_bool stop;
	atomic_bool shorten;
	atomic_bool quit;
	atomic_uint starting;
	atomic_uint unposted;
	atomic_uint busy;
	int done_fd;
	bool in_run;
	bool yield;
	bool paced;
	uint32_t nr;
	struct worker each[];
};

#define for_each_worker(w, all) \
	for (struct worker *(w) = (all)->each; (w) < (all)->each + (all)->nr; (w)++)

static void stop_all(struct workers *all)
{
	atomic_store(&all->stop, true);
	for_each_worker(worker, all)
		if (worker->started)
			eventfd_write(worker->wake_fd, 1);
}

/* Sleeps until it is woken, until @due_ns, or until one of its first @nr lanes has an event. */
static void worker_sleep(struct worker *worker, uint32_t nr, uint64_t due_ns)
{
	uint64_t now_ns = monotonic_ns(), left_ns = due_ns - MIN(now_ns, due_ns);
	struct timespec left = { left_ns / NSEC_PER_SEC, left_ns % NSEC_PER_SEC };
	struct pollfd fds[MAX_LANES + 1];
	eventfd_t count;

	for (uint32_t i = 0; i <= nr; i++)
		fds[i] = (struct pollfd){ i < nr ? worker->lanes[i]->event_fd : worker->wake_fd,
					  POLLIN, 0 };
	ppoll(fds, nr + 1, due_ns == DPUSCOPE_NEVER ? NULL : &left, NULL);
	if (fds[nr].revents)
		eventfd_read(worker->wake_fd, &count);
	for (uint32_t i = 0; i < nr; i++)
		if (fds[i].revents)
			worker->lanes[i]->mover->take_event(worker->lanes[i]);
}

static void worker_request_events(struct worker *worker)
{
	for (uint32_t i = 0; i < worker->nr_lanes; i++)
		if (lane_running(worker->lanes[i]))
			worker->lanes[i]->mover->request_event(worker->lanes[i]);
}

/* Steps each lane that may move. If they all wait, @wait says for what. */
static __always_inline enum dpuscope_step_state
worker_step(struct worker *worker, bool paced, bool started, uint64_t now_ns,
	    struct dpuscope_wait *wait)
{
	/* The states are ordered from the most active to the least. */
	enum dpuscope_step_state most = DPUSCOPE_STEP_DONE, state;

	*wait = DPUSCOPE_WAIT_INIT;
	for (uint32_t i = 0; i < worker->nr_lanes; i++) {
		struct lane *lane = worker->lanes[i];
		bool on_schedule;

		if (!lane_running(lane))
			continue;
		if (!started && lane->flow->role == ROLE_INITIATOR) {
			most = MIN(most, DPUSCOPE_STEP_WAITING);
			wait->idle = false;
			continue;
		}
		on_schedule = paced && lane->flow->role == ROLE_INITIATOR;
		state = on_schedule ? lane_step_paced(lane, wait) : lane_step(lane, now_ns);
		most = MIN(most, state);
		if (state == DPUSCOPE_STEP_WAITING && !on_schedule)
			dpuscope_wait_add(wait, lane->due_ns, false);
		else if (lane->state == LANE_FAILED)
			stop_all(worker->all);
	}
	return most;
}

/* No clock starts until every initiating thread is awake, so that no run includes a wake-up. */
static void wait_for_initiators(struct workers *all)
{
	if (atomic_fetch_sub(&all->starting, 1) == 1)
		load_mark(all->job->load, DPUSCOPE_LOAD_RUN_BEGAN);
	while (atomic_load(&all->starting) && !atomic_load(&all->stop))
		sched_yield();
}

/* A load's initiating thread calls this after each step. */
static void worker_tend_load(struct worker *worker)
{
	struct workers *all = worker->all;

	if (!worker->has_posted)
		atomic_fetch_sub(&all->unposted, 1);
	worker->has_posted = true;
	if (!atomic_load_explicit(&all->shorten, memory_order_relaxed))
		return;
	for (uint32_t i = 0; i < worker->nr_lanes; i++)
		load_shorten(worker->lanes[i]);
}

/* The switches are constants for a job with no rate that is no load, which so pays nothing. */
static __always_inline void worker_run(struct worker *worker, bool paced, bool is_load)
{
	bool started = !worker->initiates, requested = false;
	uint64_t now_ns = 0, polls = 0, pause_ns;
	struct workers *all = worker->all;
	enum dpuscope_step_state state;
	struct dpuscope_wait wait;

	while (!atomic_load_explicit(&all->stop, memory_order_relaxed)) {
		if (!started && atomic_load(&all->go)) {
			wait_for_initiators(all);
			started = true;
		}
		state = worker_step(worker, paced, started, now_ns, &wait);
		if (state == DPUSCOPE_STEP_DONE)
			return;
		if (is_load && started)
			worker_tend_load(worker);
		if (state == DPUSCOPE_STEP_MOVED)
			continue;
		pause_ns = paced && wait.idle ? dpuscope_wait_pause_ns(&wait, monotonic_ns()) : 0;
		if (!started && !worker->listens) {
			worker_sleep(worker, 0, DPUSCOPE_NEVER);
		} else if (worker->sleeps) {
			/* A step follows the request, for a completion that came just before it. */
			if (requested)
				worker_sleep(worker, worker->nr_lanes, wait.due_ns);
			else
				worker_request_events(worker);
			requested = !requested;
		} else if (pause_ns) {
			worker_sleep(worker, 0, pause_ns);
		} else if (all->yield) {
			sched_yield();
		}
		if (worker->sleeps ? !requested :
		    !(++polls % POLLS_PER_READING) || wait.due_ns < now_ns + DUE_SOON_NS)
			now_ns = monotonic_ns();
	}
}

static void *worker_main(void *arg)
{
	struct worker *worker = arg;
	struct workers *all = worker->all;
	uint64_t run = 0, cpu_ns;

	/* A timer that ends late would add to the latency of the transfer that it waited for. */
	if (all->paced)
		prctl(PR_SET_TIMERSLACK, 1UL);
	while (!atomic_load(&all->quit)) {
		if (atomic_load(&all->armed) == run) {
			worker_sleep(worker, 0, DPUSCOPE_NEVER);
			continue;
		}
		run++;
		worker->has_posted = false;
		cpu_ns = clock_thread_cpu_ns();
		if (all->job->measured && worker->initiates)
			worker_run(worker, all->paced, true);
		else if (all->paced)
			worker_run(worker, true, false);
		else
			worker_run(worker, false, false);
		worker->cpu_ns = clock_thread_cpu_ns() - cpu_ns;
		if (atomic_fetch_sub(&all->busy, 1) == 1) {
			load_mark(all->job->load, DPUSCOPE_LOAD_RUN_ENDED);
			eventfd_write(all->done_fd, 1);
		}
	}
	return NULL;
}

static uint32_t usable_cpus(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
	return CPU_COUNT(&cpus);
}

/* The first @nr_posting workers take turns, and the next one gets all the targets. */
static void share_lanes(struct job *job, uint32_t nr_posting)
{
	uint32_t turn = 0;

	for (struct lane *lane = job->lanes; lane < job->lanes + job->nr_lanes; lane++) {
		enum role role = lane->flow->role;
		struct worker *worker = &job->workers->each[role == ROLE_TARGET ? nr_posting :
							    turn++ % nr_posting];

		worker->lanes[worker->nr_lanes++] = lane;
		worker->initiates |= role == ROLE_INITIATOR;
		worker->listens |= role != ROLE_INITIATOR;
		worker->sleeps = role == ROLE_TARGET ||
				 job->params.completion == DPUSCOPE_COMPLETION_IRQ;
	}
}

static uint32_t count_pollers(struct workers *all)
{
	uint32_t nr = 0;

	for_each_worker(worker, all)
		nr += !worker->sleeps;
	return nr;
}

/* Without this, a thread that polls would keep another's CPU for a whole time slice. */
static void share_cpus(struct workers *load, struct workers *measured)
{
	if (count_pollers(load) + count_pollers(measured) <= usable_cpus())
		return;
	load->yield = true;
	measured->yield = true;
}

int workers_create(struct job *job)
{
	uint32_t targets = 0, nr_posting, nr;
	struct workers *all;
	int ret;

	job_for_each_flow(flow, job)
		targets += flow->role == ROLE_TARGET ? job->params.queues : 0;
	nr_posting = MIN(job->nr_lanes - targets, usable_cpus());
	nr = nr_posting + !!targets;
	all = calloc(1, sizeof(*all) + nr * sizeof(*all->each));
	if (!all)
		return error_set(ENOMEM, "no memory for %u threads", nr);
	job->workers = all;
	all->job = job;
	share_lanes(job, nr_posting);
	all->yield = job->limits.software;
	all->paced = job->params.rate;
	all->done_fd = eventfd(0, EFD_CLOEXEC);
	ret = all->done_fd < 0 ? errno : 0;
	while (!ret && all->nr < nr) {
		struct worker *worker = &all->each[all->nr++];

		worker->all = all;
		worker->wake_fd = eventfd(0, EFD_CLOEXEC);
		ret = worker->wake_fd < 0 ? errno :
		      thread_start(&worker->thread, worker_main, worker);
		worker->started = !ret;
	}
	if (job->measured)
		share_cpus(all, job->measured->workers);
	return ret ? error_errno(ret, "cannot start %u threads", nr) : 0;
}

void workers_arm(struct workers *all)
{
	unsigned int initiators = 0;

	for_each_worker(worker, all)
		initiators += worker->initiates;
	atomic_store(&all->go, false);
	atomic_store(&all->stop, false);
	atomic_store(&all->shorten, false);
	atomic_store(&all->starting, initiators);
	atomic_store(&all->unposted, initiators);
	atomic_store(&all->busy, all->nr);
	atomic_fetch_add(&all->armed, 1);
	all->in_run = true;
	for_each_worker(worker, all)
		if (worker->listens)
			eventfd_write(worker->wake_fd, 1);
}

static void start_initiators(struct workers *all)
{
	atomic_store(&all->go, true);
	for_each_worker(worker, all)
		if (worker->initiates)
			eventfd_write(worker->wake_fd, 1);
}

void workers_start_load(struct workers *all)
{
	start_initiators(all);
	while (atomic_load(&all->unposted) && !atomic_load(&all->stop))
		sched_yield();
}

int workers_go(struct workers *all)
{
	/* If the agent initiates, a thread makes this mark again just before it posts. */
	load_mark(all->job->load, DPUSCOPE_LOAD_RUN_BEGAN);
	if (all->job->measured)
		atomic_store(&all->shorten, true);
	else
		start_initiators(all);
	return all->done_fd;
}

uint64_t workers_collect(struct workers *all)
{
	uint64_t cpu_ns = 0;
	eventfd_t count;

	if (!all || !all->in_run)
		return 0;
	if (atomic_load(&all->busy))
		stop_all(all);
	while (eventfd_read(all->done_fd, &count) && errno == EINTR)
		;
	all->in_run = false;
	for_each_worker(worker, all)
		cpu_ns += worker->cpu_ns;
	return cpu_ns;
}

void workers_destroy(struct workers *all)
{
	if (!all)
		return;
	workers_collect(all);
	atomic_store(&all->quit, true);
	stop_all(all);
	for_each_worker(worker, all) {
		if (worker->started)
			pthread_join(worker->thread, NULL);
		if (worker->wake_fd >= 0)
			close(worker->wake_fd);
	}
	if (all->done_fd >= 0)
		close(all->done_fd);
	free(all);
}
