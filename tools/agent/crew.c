// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "channel.h"
#include "crew.h"
#include "thread.h"

#define MAX_LANES	(DPUSCOPE_NR_DIRECTIONS * DPUSCOPE_MAX_QUEUES)

struct worker {
	struct crew *crew;
	pthread_t thread;
	bool started;
	enum crew_idle idle;
	bool initiates;
	bool listens;
	int wake_fd;
	struct ibv_comp_channel *channel;
	uint64_t cpu_ns;
	uint32_t nr_lanes;
	struct lane *lanes[MAX_LANES];
};

/**
 * struct crew - a job's threads
 * @armed: the number of the latest run
 * @go: the host has said GO
 * @stop: the run is to end now
 * @quit: the threads are to end
 * @starting: initiating threads that have not reached the start line
 * @busy: threads in the run; the last to leave writes @done_fd
 * @done_fd: an eventfd
 * @in_run: between crew_arm() and crew_collect()
 * @nr_movers: the first of @workers; any other has the targets
 * @next_mover: who gets the next lane
 * @nr_workers: of @workers
 * @workers: the threads
 */
struct crew {
	_Atomic uint64_t armed;
	atomic_bool go;
	atomic_bool stop;
	atomic_bool quit;
	atomic_uint starting;
	atomic_uint busy;
	int done_fd;
	bool in_run;
	uint32_t nr_movers;
	uint32_t next_mover;
	uint32_t nr_workers;
	struct worker workers[];
};

static struct worker *workers_end(struct crew *crew)
{
	return crew->workers + crew->nr_workers;
}

static void wake_all(struct crew *crew)
{
	for (struct worker *worker = crew->workers; worker < workers_end(crew); worker++)
		if (worker->started)
			eventfd_write(worker->wake_fd, 1);
}

static void stop_all(struct crew *crew)
{
	atomic_store(&crew->stop, true);
	wake_all(crew);
}

static void worker_sleep(struct worker *worker)
{
	struct pollfd fds[] = {
		{ .fd = worker->wake_fd, .events = POLLIN },
		{ .fd = worker->channel->fd, .events = POLLIN },
	};
	eventfd_t count;

	poll(fds, 2, -1);
	if (fds[0].revents)
		eventfd_read(worker->wake_fd, &count);
	if (fds[1].revents)
		channel_clear(worker->channel);
}

static void worker_request_events(struct worker *worker)
{
	for (uint32_t i = 0; i < worker->nr_lanes; i++)
		if (lane_running(worker->lanes[i]))
			ibv_req_notify_cq(worker->lanes[i]->cq, 0);
}

/* Steps each lane that may move. Returns whether any is still running. */
static bool worker_step(struct worker *worker, bool started, bool *busy)
{
	bool running = false;

	for (uint32_t i = 0; i < worker->nr_lanes; i++) {
		struct lane *lane = worker->lanes[i];

		if (!lane_running(lane))
			continue;
		if (started || lane->route->role != ROLE_INITIATOR)
			*busy |= lane_step(lane);
		if (lane->state == LANE_FAILED)
			stop_all(worker->crew);
		running |= lane_running(lane);
	}
	return running;
}

/* No clock starts until every initiating thread is awake, so none times another's wake-up. */
static void worker_line_up(struct crew *crew)
{
	atomic_fetch_sub(&crew->starting, 1);
	while (atomic_load(&crew->starting) && !atomic_load(&crew->stop))
		sched_yield();
}

static void worker_run(struct worker *worker)
{
	bool started = !worker->initiates, requested = false;
	struct crew *crew = worker->crew;

	while (!atomic_load_explicit(&crew->stop, memory_order_relaxed)) {
		bool busy = false;

		if (!started && atomic_load(&crew->go)) {
			worker_line_up(crew);
			started = true;
		}
		if (!worker_step(worker, started, &busy))
			return;
		if (busy)
			continue;
		if (!started && !worker->listens) {
			worker_sleep(worker);
		} else if (worker->idle == CREW_YIELD) {
			sched_yield();
		} else if (worker->idle == CREW_SLEEP) {
			/* One more step follows the request, for what came just before it. */
			if (requested)
				worker_sleep(worker);
			else
				worker_request_events(worker);
			requested = !requested;
		}
	}
}

static void *worker_main(void *arg)
{
	struct worker *worker = arg;
	struct crew *crew = worker->crew;
	uint64_t run = 0, cpu_ns;

	while (!atomic_load(&crew->quit)) {
		if (atomic_load(&crew->armed) == run) {
			worker_sleep(worker);
			continue;
		}
		run++;
		cpu_ns = clock_thread_cpu_ns();
		worker_run(worker);
		worker->cpu_ns = clock_thread_cpu_ns() - cpu_ns;
		if (atomic_fetch_sub(&crew->busy, 1) == 1)
			eventfd_write(crew->done_fd, 1);
	}
	return NULL;
}

static int worker_start(struct worker *worker, struct ibv_context *verbs)
{
	int ret;

	worker->wake_fd = eventfd(0, EFD_CLOEXEC);
	if (worker->wake_fd < 0)
		return errno;
	worker->channel = channel_create(verbs);
	if (!worker->channel)
		return errno;

	ret = thread_start(&worker->thread, worker_main, worker);
	worker->started = !ret;
	return ret;
}

static uint32_t usable_cpus(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
	return CPU_COUNT(&cpus);
}

int crew_create(struct crew **out, struct ibv_context *verbs, uint32_t movers, uint32_t targets,
		enum crew_idle idle)
{
	uint32_t nr_movers = MIN(movers, usable_cpus()), nr = nr_movers + !!targets;
	struct crew *crew = calloc(1, sizeof(*crew) + nr * sizeof(*crew->workers));
	int ret;

	if (!crew)
		return error_set(ENOMEM, "no memory for %u threads", nr);
	crew->nr_movers = nr_movers;
	crew->done_fd = eventfd(0, EFD_CLOEXEC);
	ret = crew->done_fd < 0 ? errno : 0;
	while (!ret && crew->nr_workers < nr) {
		struct worker *worker = &crew->workers[crew->nr_workers++];

		worker->crew = crew;
		worker->idle = crew->nr_workers > nr_movers ? CREW_SLEEP : idle;
		ret = worker_start(worker, verbs);
	}
	if (ret) {
		crew_stop(crew);
		crew_destroy(crew);
		return error_errno(ret, "cannot start %u threads", nr);
	}
	*out = crew;
	return 0;
}

struct ibv_comp_channel *crew_assign(struct crew *crew, struct lane *lane)
{
	enum role role = lane->route->role;
	struct worker *worker = &crew->workers[role == ROLE_TARGET ? crew->nr_movers :
					       crew->next_mover++ % crew->nr_movers];

	worker->lanes[worker->nr_lanes++] = lane;
	worker->initiates |= role == ROLE_INITIATOR;
	worker->listens |= role != ROLE_INITIATOR;
	return worker->channel;
}

void crew_arm(struct crew *crew)
{
	unsigned int initiators = 0;

	for (struct worker *worker = crew->workers; worker < workers_end(crew); worker++)
		initiators += worker->initiates;
	atomic_store(&crew->go, false);
	atomic_store(&crew->stop, false);
	atomic_store(&crew->starting, initiators);
	atomic_store(&crew->busy, crew->nr_workers);
	atomic_fetch_add(&crew->armed, 1);
	crew->in_run = true;
	for (struct worker *worker = crew->workers; worker < workers_end(crew); worker++)
		if (worker->listens)
			eventfd_write(worker->wake_fd, 1);
}

void crew_go(struct crew *crew)
{
	atomic_store(&crew->go, true);
	for (struct worker *worker = crew->workers; worker < workers_end(crew); worker++)
		if (worker->initiates)
			eventfd_write(worker->wake_fd, 1);
}

int crew_fd(const struct crew *crew)
{
	return crew->done_fd;
}

uint64_t crew_collect(struct crew *crew)
{
	uint64_t cpu_ns = 0;
	eventfd_t count;

	if (!crew->in_run)
		return 0;
	if (atomic_load(&crew->busy))
		stop_all(crew);
	while (eventfd_read(crew->done_fd, &count) && errno == EINTR)
		;
	crew->in_run = false;
	for (struct worker *worker = crew->workers; worker < workers_end(crew); worker++)
		cpu_ns += worker->cpu_ns;
	return cpu_ns;
}

void crew_stop(struct crew *crew)
{
	if (!crew)
		return;
	crew_collect(crew);
	atomic_store(&crew->quit, true);
	wake_all(crew);
	for (struct worker *worker = crew->workers; worker < workers_end(crew); worker++)
		if (worker->started)
			pthread_join(worker->thread, NULL);
}

void crew_destroy(struct crew *crew)
{
	if (!crew)
		return;
	for (struct worker *worker = crew->workers; worker < workers_end(crew); worker++) {
		if (worker->channel)
			ibv_destroy_comp_channel(worker->channel);
		if (worker->wake_fd >= 0)
			close(worker->wake_fd);
	}
	if (crew->done_fd >= 0)
		close(crew->done_fd);
	free(crew);
}
