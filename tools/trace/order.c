// SPDX-License-Identifier: GPL-2.0
/* Holds back a sample that comes before its turn, until its turn or the clock's next tick. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "trace/format.h"
#include "trace/order.h"

/* A tick of "uptime" is 10 ms, in which a device has at most 100 samples. */
#define MAX_HELD	512
#define MAX_DEVICES	256

/* @seq is the number of the sample that should come next. */
struct turn {
	char device[TRACE_DEVICE_LEN];
	uint64_t seq;
};

struct order {
	trace_handler handler;
	void *arg;
	struct turn turns[MAX_DEVICES];
	struct trace_line held[MAX_HELD];
	size_t nr_held;
};

static struct turn *turn_of(struct order *order, const char *device)
{
	struct turn *turn = order->turns;

	while (turn < order->turns + MAX_DEVICES - 1 && turn->device[0] &&
	       strcmp(turn->device, device))
		turn++;
	memcpy(turn->device, device, sizeof(turn->device));
	return turn;
}

/* A number below the awaited one belongs to a later capture, and so comes out as very large. */
static uint64_t samples_ahead(struct order *order, const struct trace_record *record)
{
	uint64_t ahead = record->sample.seq - turn_of(order, record->device)->seq;

	/* The sample that was just passed on may stand twice. */
	return ahead == UINT64_MAX ? 0 : ahead;
}

/* Passes on the held samples whose turn it is, and more until at most @keep are left. */
static int release(struct order *order, size_t keep)
{
	int err = 0;

	while (order->nr_held && !err) {
		struct trace_line *next = order->held, *end = next + order->nr_held;
		uint64_t least = UINT64_MAX;
		struct trace_sample *sample;

		for (struct trace_line *line = order->held; line < end; line++) {
			uint64_t ahead = samples_ahead(order, &line->record);

			if (ahead < least) {
				least = ahead;
				next = line;
			}
		}
		if (least && order->nr_held <= keep)
			break;
		sample = &next->record.sample;
		sample->names = next->names;
		turn_of(order, next->record.device)->seq = sample->last ? 0 : sample->seq + 1;
		err = order->handler(&next->record, order->arg);
		memmove(next, next + 1, (end - next - 1) * sizeof(*next));
		order->nr_held--;
	}
	return err;
}

static int take_record(const struct trace_record *record, void *arg)
{
	struct order *order = arg;
	struct trace_line *line;
	int err = 0;

	if (record->kind != TRACE_SAMPLE || record->sample.bare)
		return order->handler(record, order->arg);
	/* Lines without a time were sorted by a clock that they do not show. */
	if (order->nr_held && (order->held->record.stamp != record->stamp ||
			       (!record->stamp && !record->in_ns)))
		err = release(order, 0);
	if (err)
		return err;
	line = &order->held[order->nr_held++];
	line->record = *record;
	snprintf(line->names, sizeof(line->names), "%s", record->sample.names);
	return release(order, MAX_HELD - 1);
}

int trace_read_in_order(struct trace *trace, trace_handler handler, void *arg)
{
	struct order *order = calloc(1, sizeof(*order));
	int err;

	if (!order)
		return error_errno(ENOMEM, "cannot read %s", trace->name);
	order->handler = handler;
	order->arg = arg;
	err = trace_read(trace, take_record, order) ?: release(order, 0);
	free(order);
	return err;
}
