/* SPDX-License-Identifier: GPL-2.0 */
/* A controller whose registers are plain memory, for what QEMU's cannot be made to do. */
#ifndef DNVME_FAKE_H
#define DNVME_FAKE_H

#include <kunit/test.h>

#include "../controller.h"

#define FAKE_MAX_QUEUES	4

struct fake_queue {
	struct dnvme_command *sq;
	struct dnvme_completion *cq;
	u32 entries;
	u32 sq_head;
	u32 cq_tail;
	bool wrapped;
};

/**
 * struct fake - a test sets the behaviour, and then calls fake_plug()
 * @cap: the CAP register
 * @regs_bytes: the size of BAR 0
 * @ready_ms: how long CSTS.RDY takes to follow CC.EN
 * @frozen: it does nothing at all
 * @id_error: added to the id of each completion
 * @mdts: for Identify
 * @ns: likewise
 * @granted: its answer to Number of Queues
 * @cq_full: it had a completion, and no room for it
 * @nr_io: the I/O commands that it has completed
 * @ctrl: the code under test
 * @err: for that
 * @regs: BAR 0
 * @task: plays the controller
 * @queues: by id
 * @added: the driver's I/O queues, from id 1
 */
struct fake {
	u64 cap;
	u32 regs_bytes;
	unsigned int ready_ms;
	bool frozen;
	u16 id_error;
	u8 mdts;
	struct dnvme_identify_namespace ns;
	u32 granted;

	bool cq_full;
	u32 nr_io;

	struct dnvme_controller ctrl;
	struct dpuscope_error err;
	void *regs;
	struct task_struct *task;
	struct fake_queue queues[FAKE_MAX_QUEUES + 1];
	struct dnvme_queue *added[FAKE_MAX_QUEUES];
};

/* A suite's init and exit. test->priv is a healthy fake. */
int fake_init(struct kunit *test);
void fake_exit(struct kunit *test);

/* Returns what dnvme_controller_init() does. */
int fake_plug(struct kunit *test);
/* Plugs it in and enables it, or ends the test. */
void fake_start(struct kunit *test);
/* Allocates and creates an I/O queue. @q must outlive the test. */
void fake_add_queue(struct kunit *test, struct dnvme_queue *q, u16 id, u32 depth);
/* Stops it in its tracks, with @status in CSTS. */
void fake_freeze(struct fake *fake, u32 status);

static inline void expect_text(struct kunit *test, const char *text, const char *part)
{
	KUNIT_EXPECT_TRUE_MSG(test, strstr(text, part), "\"%s\" lacks \"%s\"", text, part);
}

#endif
