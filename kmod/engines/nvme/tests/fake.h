/* SPDX-License-Identifier: GPL-2.0 */
/* A controller whose registers are plain memory, for what QEMU's cannot be made to do. */
#ifndef DNVME_FAKE_H
#define DNVME_FAKE_H

#include <kunit/test.h>

#include "../controller.h"

#define FAKE_MAX_QUEUES	4
#define FAKE_FIRST_ID	7U

struct fake_queue {
	struct dnvme_command *sq;
	struct dnvme_completion *cq;
	u32 entries;
	u32 sq_head;
	u32 cq_tail;
	bool wrapped;
};

/* A test sets the members up to @granted, and then calls fake_plug(). */
struct fake {
	u64 cap;
	u32 regs_bytes;			/* the size of BAR 0 */
	unsigned int ready_ms;		/* how long CSTS.RDY takes to follow CC.EN */
	bool frozen;			/* the controller does nothing at all */
	u16 id_error;			/* added to the id of each completion */
	u8 mdts;			/* reported by Identify, as is @ns */
	struct dnvme_identify_namespace ns;
	u32 last_id;			/* namespaces from FAKE_FIRST_ID to this are active */
	u32 highest_id;			/* NN, if that is above @last_id */
	bool refuses_list;		/* it has no list of active namespaces */
	bool ignores_disable;		/* only a function level reset stops it */
	bool has_flr;			/* its function has that reset */
	u32 granted;			/* the answer to Number of Queues */

	bool cq_full;			/* a completion found its queue full */
	u32 nr_resets;			/* function level resets */
	u32 sq_flags;			/* of the last I/O submission queue */
	u32 nr_io;			/* I/O commands completed */

	struct dnvme_controller ctrl;	/* the code under test */
	struct dpuscope_error err;
	void *regs;
	struct task_struct *task;	/* plays the controller */
	struct fake_queue queues[FAKE_MAX_QUEUES + 1];
	struct dnvme_queue *added[FAKE_MAX_QUEUES];	/* the driver's I/O queues, from id 1 */
};

/* A suite's init and exit. test->priv is a healthy fake. */
int fake_init(struct kunit *test);
void fake_exit(struct kunit *test);

/* Returns what dnvme_controller_init() does. */
int fake_plug(struct kunit *test);
/* Calls fake_plug() and enables the controller. A failure ends the test. */
void fake_start(struct kunit *test);
/* Allocates and creates an I/O queue. @q must outlive the test. */
void fake_add_queue(struct kunit *test, struct dnvme_queue *q, u16 id, u32 depth);
/* Stops the fake at once, and leaves @status in CSTS. */
void fake_freeze(struct fake *fake, u32 status);

static inline void expect_text(struct kunit *test, const char *text, const char *part)
{
	KUNIT_EXPECT_TRUE_MSG(test, strstr(text, part), "\"%s\" lacks \"%s\"", text, part);
}

#endif
