// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for the RDMA driver under the kernel's lane. It keeps the simulated card's time
 * and counts, and moves no data. It answers each notice with one, as an agent does.
 */
#include <err.h>
#include <unistd.h>

#include "selftests/card/meter.h"
#include "selftests/card/options.h"
#include "selftests/card/timing.h"

struct completion {
	u64 wr_id;
	u64 due_ns;
	/* The count of requests up to and including its own. */
	u64 frees;
	enum ib_wc_opcode opcode;
};

static struct completion *completions;
static u32 ring_mask;
static u64 added, polled, freed, receive_id;
static struct timing timing;
static struct meter meter;
static u32 queue_size;
static bool counts;

void driver_open(u32 size)
{
	struct options options[NR_FUNCTIONS];

	options_init(options);
	if (!options_parse(options, getenv("CARD_OPTS") ?: ""))
		exit(2);
	timing = timing_for(options[HOST].latency_ns, options[HOST].rate, options[HOST].ops);
	counts = options[HOST].counts;
	queue_size = size;
	ring_mask = roundup_pow_of_two(size + 1) - 1;
	completions = calloc(ring_mask + 1, sizeof(*completions));
	if (!completions)
		err(1, "cannot make a completion queue");
}

void driver_close(void)
{
	if (counts)
		meter_print(&meter, STDERR_FILENO);
}

static u64 now_ns(void)
{
	return timing_is_instant(&timing) ? 0 : monotonic_ns();
}

static void complete(u64 wr_id, u64 due_ns, enum ib_wc_opcode opcode)
{
	completions[added++ & ring_mask] =
		(struct completion){ wr_id, due_ns, meter.requests, opcode };
}

int ib_post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	timing_hold_until(&timing, now_ns());
	for (; wr; wr = wr->next) {
		u32 length = wr->num_sge ? wr->sg_list->length : 0;
		u64 due_ns = timing_serve(&timing, timing_service(&timing, length));

		/* Like mlx5, it frees an entry only when a later completion is polled. */
		if (++meter.requests - freed > queue_size)
			return -ENOMEM;
		meter.bytes += length;
		if (!(wr->send_flags & IB_SEND_SIGNALED))
			continue;
		meter.completions++;
		complete(wr->wr_id, due_ns, IB_WC_SEND);
		if (!length)
			complete(receive_id, due_ns, IB_WC_RECV);
	}
	meter_doorbell(&meter);
	return 0;
}

/* An initiator's receives are all for notices, and so have one id. */
int ib_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	receive_id = wr->wr_id;
	return 0;
}

int ib_poll_cq(struct ib_cq *cq, int room, struct ib_wc *wcs)
{
	u64 now = now_ns();
	int nr;

	for (nr = 0; nr < room && polled < added; nr++, polled++) {
		const struct completion *next = &completions[polled & ring_mask];

		if (next->due_ns > now)
			break;
		wcs[nr] = (struct ib_wc){ .wr_id = next->wr_id, .opcode = next->opcode };
		freed = next->frees;
	}
	return nr;
}
