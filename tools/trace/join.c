// SPDX-License-Identifier: GPL-2.0
/*
 * A track's samples are logged later than the main device's. So each device has a queue, and a row
 * waits in its queue until every track has passed its end.
 */
#include <stdlib.h>
#include <string.h>

#include "trace/join.h"

/* The recorder waits 30 s for the DPU at most, which makes far less than this. */
#define MAX_HELD_BYTES	(256 << 20)
/* A sample's event is logged a little after its counters are read. */
#define LOG_DELAY_NS	(10 * NSEC_PER_MSEC)

struct entry {
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t cycles;
	uint64_t present;
	bool first;
	bool last;
	uint64_t deltas[];
};

/* The entries are the bytes from @head to @tail of @memory. */
struct queue {
	const struct timeline_device *device;
	char *memory;
	size_t size;
	size_t head;
	size_t tail;
	size_t entry_bytes;
	uint64_t nr_seen;
	uint64_t reached_ns;
};

struct join {
	const struct timeline *timeline;
	join_handler handler;
	void *arg;
	size_t held_bytes;
	struct queue queues[TIMELINE_MAX_DEVICES];
	struct join_cells cells[TIMELINE_MAX_DEVICES];
};

static struct entry *oldest(const struct queue *queue)
{
	return queue->head < queue->tail ? (struct entry *)(queue->memory + queue->head) : NULL;
}

static int make_room(struct join *join, struct queue *queue)
{
	size_t size = 2 * queue->size ?: 16 * queue->entry_bytes;
	char *memory;

	if (queue->tail < queue->size)
		return 0;
	if (queue->head > queue->size / 2) {
		memmove(queue->memory, queue->memory + queue->head, queue->tail - queue->head);
		queue->tail -= queue->head;
		queue->head = 0;
		return 0;
	}
	join->held_bytes += size - queue->size;
	if (join->held_bytes > MAX_HELD_BYTES)
		return error_set(E2BIG,
				 "%s: its devices' samples lie too far apart to be joined; choose one with -p",
				 join->timeline->trace.name);
	memory = realloc(queue->memory, size);
	if (!memory)
		return error_errno(ENOMEM, "cannot read %s", join->timeline->trace.name);
	queue->memory = memory;
	queue->size = size;
	return 0;
}

/* Moves what a track counted before @until_ns into @cells. */
static void take(struct queue *queue, uint64_t until_ns, struct join_cells *cells)
{
	struct entry *entry;

	cells->present = 0;
	while ((entry = oldest(queue)) && entry->start_ns < until_ns) {
		bool whole = entry->end_ns <= until_ns;
		double share = whole ? 1 : (double)(until_ns - entry->start_ns) /
					   (entry->end_ns - entry->start_ns);

		for (unsigned int i = 0; timeline_next(entry->present, &i); i++) {
			double exact = share * entry->deltas[i] + 0.5;
			uint64_t part = whole || exact >= entry->deltas[i] ? entry->deltas[i] :
									     (uint64_t)exact;

			cells->deltas[i] = part + (cells->present >> i & 1 ? cells->deltas[i] : 0);
			entry->deltas[i] -= part;
		}
		cells->present |= entry->present;
		entry->start_ns = until_ns;
		queue->head += whole ? queue->entry_bytes : 0;
	}
}

/* A track ran only while the sampler did, though the error of its times may put it outside. */
static uint64_t margin_ns(const struct queue *queue)
{
	return queue->device->track.sync.error_ns + LOG_DELAY_NS;
}

static uint64_t end_for(const struct entry *row, const struct queue *queue)
{
	return row->end_ns + (row->last ? margin_ns(queue) : 0);
}

static bool is_ready(const struct join *join, const struct entry *row)
{
	for (unsigned int i = 1; i < join->timeline->nr_devices; i++) {
		const struct queue *queue = &join->queues[i];
		const struct timeline_span *span = &queue->device->span;

		if (queue->nr_seen < span->samples &&
		    MAX(queue->reached_ns, span->start_ns) < end_for(row, queue))
			return false;
	}
	return true;
}

static int pass_row(struct join *join, const struct entry *row)
{
	for (unsigned int i = 1; i < join->timeline->nr_devices; i++) {
		struct queue *queue = &join->queues[i];
		uint64_t before_ns = row->first ? margin_ns(queue) : 0;

		/* What was counted in a gap between the rows is dropped. */
		take(queue, row->start_ns - MIN(before_ns, row->start_ns), &join->cells[i]);
		take(queue, end_for(row, queue), &join->cells[i]);
	}
	join->cells->present = row->present;
	memcpy(join->cells->deltas, row->deltas, join->queues->entry_bytes - sizeof(*row));
	return join->handler(join->arg, row->end_ns, row->cycles, join->cells);
}

static int add_sample(void *arg, struct timeline_device *device,
		      const struct timeline_sample *sample)
{
	struct join *join = arg;
	struct queue *queue = &join->queues[device->index], *rows = join->queues;
	int err = make_room(join, queue);
	struct entry *entry;

	if (err)
		return err;
	entry = (struct entry *)(queue->memory + queue->tail);
	entry->start_ns = sample->follows ? queue->reached_ns : timeline_sample_start(sample);
	entry->end_ns = sample->time_ns;
	entry->cycles = sample->raw->cycles;
	entry->present = sample->present;
	entry->first = !sample->raw->seq && !sample->raw->bare;
	entry->last = sample->raw->last;
	memcpy(entry->deltas, sample->deltas, queue->entry_bytes - sizeof(*entry));
	queue->tail += queue->entry_bytes;
	queue->nr_seen++;
	queue->reached_ns = sample->time_ns;
	for (; !err && (entry = oldest(rows)) && is_ready(join, entry);
	     rows->head += rows->entry_bytes)
		err = pass_row(join, entry);
	return err;
}

int join_replay(struct timeline *timeline, join_handler handler, void *arg)
{
	struct join *join = calloc(1, sizeof(*join));
	const struct timeline_visitor visitor = { .sample = add_sample, .arg = join };
	int err;

	if (!join)
		return error_errno(ENOMEM, "cannot read %s", timeline->trace.name);
	join->timeline = timeline;
	join->handler = handler;
	join->arg = arg;
	for (unsigned int i = 0; i < timeline->nr_devices; i++) {
		join->queues[i].device = timeline->devices[i];
		join->queues[i].entry_bytes = sizeof(struct entry) +
					      timeline->devices[i]->nr_counters * sizeof(uint64_t);
	}
	err = timeline_replay(timeline, &visitor);
	for (unsigned int i = 0; i < timeline->nr_devices; i++)
		free(join->queues[i].memory);
	free(join);
	return err;
}
