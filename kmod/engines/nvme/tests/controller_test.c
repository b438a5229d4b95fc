// SPDX-License-Identifier: GPL-2.0
/* Tests the controller and lane code against slow, limited and faulty fake controllers. */
#include <linux/ktime.h>
#include <linux/pci.h>
#include <linux/sched/signal.h>
#include <linux/workqueue.h>

#include "../job.h"
#include "fake.h"

#define PATIENCE_MS	30000

static struct dnvme_queue *add_queue(struct kunit *test, u16 id, u32 depth)
{
	struct dnvme_queue *q = kunit_kzalloc(test, sizeof(*q), GFP_KERNEL);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, q);
	fake_add_queue(test, q, id, depth);
	return q;
}

static int await(struct fake *fake, struct dnvme_queue *q, struct dnvme_outcome *out)
{
	u64 since_ns = ktime_get_ns();
	int ret;

	do
		ret = dnvme_controller_poll(&fake->ctrl, q, since_ns, PATIENCE_MS, out);
	while (!ret);
	return ret;
}

/* Fills the queue and empties it, @rounds times. */
static void exercise(struct kunit *test, struct dnvme_queue *q, u32 rounds)
{
	struct fake *fake = test->priv;
	struct dnvme_outcome out;
	u32 tag;

	while (rounds--) {
		for (tag = 0; tag < q->depth; tag++)
			dnvme_queue_push(q, tag);
		dnvme_queue_commit(q);
		for (tag = 0; tag < q->depth; tag++) {
			KUNIT_ASSERT_EQ(test, await(fake, q, &out), 1);
			KUNIT_ASSERT_EQ(test, (u32)out.tag, tag);
		}
	}
	KUNIT_EXPECT_FALSE(test, dnvme_queue_pending(q));
	KUNIT_EXPECT_FALSE(test, READ_ONCE(fake->cq_full));
}

static int find_namespace(struct fake *fake, u32 id, bool writes, struct dnvme_namespace *ns)
{
	return dnvme_admin_find_namespace(&fake->ctrl, id, writes, ns, &fake->err);
}

static void test_identity(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct dnvme_namespace ns;

	fake->mdts = 3;
	fake->granted = 1 << 16 | 2;
	fake->ns.last_format = 63;
	fake->ns.flbas = 0x22;
	fake->ns.formats[18].block_shift = 12;
	fake_start(test);
	KUNIT_EXPECT_STREQ(test, (const char *)fake->ctrl.model, "Fake [2J");
	KUNIT_EXPECT_STREQ(test, (const char *)fake->ctrl.serial, "12345678901234567890");
	KUNIT_EXPECT_EQ(test, fake->ctrl.max_op_bytes, 32768U);
	KUNIT_EXPECT_EQ(test, fake->ctrl.max_queues, 2U);
	KUNIT_ASSERT_EQ(test, find_namespace(fake, 0, false, &ns), 0);
	KUNIT_EXPECT_EQ(test, ns.id, 7U);
	KUNIT_EXPECT_EQ(test, ns.block_shift, 12U);
	KUNIT_EXPECT_EQ(test, dnvme_controller_shutdown(&fake->ctrl, &fake->err), 0);
	KUNIT_EXPECT_EQ(test, dnvme_controller_disable(&fake->ctrl, &fake->err), 0);
}

static void test_a_write_names_one_of_several_namespaces(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct dnvme_namespace ns;

	fake_start(test);
	KUNIT_EXPECT_EQ(test, find_namespace(fake, 0, true, &ns), 0);
	fake->last_id = 2000;
	KUNIT_EXPECT_EQ(test, find_namespace(fake, 0, false, &ns), 0);
	KUNIT_EXPECT_EQ(test, ns.id, 7U);
	KUNIT_EXPECT_EQ(test, find_namespace(fake, 0, true, &ns), -EINVAL);
	expect_text(test, fake->err.text, "several namespaces (7, 8, 9, 10, 11, 12, ...)");
	/* The first page of the list does not reach this one. */
	KUNIT_EXPECT_EQ(test, find_namespace(fake, 2000, true, &ns), 0);
	KUNIT_EXPECT_EQ(test, ns.id, 2000U);
	KUNIT_EXPECT_EQ(test, find_namespace(fake, 6, true, &ns), -ENXIO);
	expect_text(test, fake->err.text, "no active namespace 6; the controller has 7, 8");
}

/* Ids 1 to 6 and 8 to 16 are inactive. */
static void expect_scan(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct dnvme_namespace ns = {};

	KUNIT_EXPECT_EQ(test, find_namespace(fake, 0, true, &ns), 0);
	KUNIT_EXPECT_EQ(test, ns.id, 7U);
	KUNIT_EXPECT_EQ(test, find_namespace(fake, 8, true, &ns), -ENXIO);
	fake->last_id = 8;
	KUNIT_EXPECT_EQ(test, find_namespace(fake, 0, true, &ns), -EINVAL);
	expect_text(test, fake->err.text, "several namespaces (7, 8)");
	KUNIT_EXPECT_EQ(test, find_namespace(fake, 8, true, &ns), 0);
}

static void test_namespaces_before_nvme_1_1(struct kunit *test)
{
	struct fake *fake = test->priv;

	fake->highest_id = 16;
	fake_start(test);
	writel(0x10000, fake->ctrl.regs + DNVME_REG_VS);
	expect_scan(test);
}

static void test_a_refused_list_of_namespaces(struct kunit *test)
{
	struct fake *fake = test->priv;

	fake->highest_id = 16;
	fake->refuses_list = true;
	fake_start(test);
	expect_scan(test);
}

static void test_a_write_needs_every_id_seen(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct dnvme_namespace ns;

	fake->highest_id = U32_MAX;
	fake->refuses_list = true;
	fake_start(test);
	KUNIT_EXPECT_EQ(test, find_namespace(fake, 0, true, &ns), -EINVAL);
	expect_text(test, fake->err.text, "may have some above 1024");
}

static void set_timeout(struct fake *fake, u32 units)
{
	fake->cap = (fake->cap & ~DNVME_CAP_TO) | FIELD_PREP(DNVME_CAP_TO, units);
}

static void test_a_pm1725_has_no_mqes_and_settles(struct kunit *test)
{
	struct fake *fake = test->priv;
	u64 start_ns;

	fake->ctrl.vendor = 0x144d;
	fake->ctrl.device = 0xa821;
	fake->cap &= ~DNVME_CAP_MQES;
	fake_start(test);
	KUNIT_ASSERT_EQ(test, fake->ctrl.max_depth, 63U);
	exercise(test, add_queue(test, 1, 63), 3);
	start_ns = ktime_get_ns();
	KUNIT_EXPECT_EQ(test, dnvme_controller_disable(&fake->ctrl, &fake->err), 0);
	/* msleep() counts ticks, which may run a little ahead of this clock. */
	KUNIT_EXPECT_GE(test, ktime_get_ns() - start_ns, 2000ULL * NSEC_PER_MSEC);
}

static void test_quirks_go_by_ids_and_model(struct kunit *test)
{
	struct fake *fake = test->priv;

	KUNIT_EXPECT_EQ(test, dnvme_quirks_of(0x144d, 0xa808, NULL), 0U);
	KUNIT_EXPECT_EQ(test, dnvme_quirks_of(0x144d, 0xa808, "Samsung Portable SSD X5"),
			(u32)DNVME_QUIRK_SETTLES);
	KUNIT_EXPECT_EQ(test, dnvme_quirks_of(0x15b3, 0xa821, "SNAP"), 0U);
	fake->ctrl.vendor = 0x8086;
	fake->ctrl.device = 0xf1a5;
	fake_start(test);
	add_queue(test, 1, 1);
	KUNIT_EXPECT_EQ(test, fake->sq_flags, 0x5U);
}

static void test_only_several_command_sets(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct dnvme_namespace ns;

	fake->cap ^= DNVME_CAP_CSS_NVM | DNVME_CAP_CSS_SEVERAL;
	fake_start(test);
	KUNIT_EXPECT_EQ(test, readl(fake->ctrl.regs + DNVME_REG_CC) >> 4 & 7, 6U);
	KUNIT_EXPECT_EQ(test, find_namespace(fake, 0, false, &ns), 0);
}

static void test_only_admin_commands(struct kunit *test)
{
	struct fake *fake = test->priv;

	fake->cap ^= DNVME_CAP_CSS_NVM | DNVME_CAP_CSS_NO_IO;
	KUNIT_EXPECT_EQ(test, fake_plug(test), -EOPNOTSUPP);
}

static void test_an_old_fatal_error_may_clear(struct kunit *test)
{
	struct fake *fake = test->priv;

	fake->ready_ms = 100;
	KUNIT_ASSERT_EQ(test, fake_plug(test), 0);
	writel(DNVME_CSTS_CFS, fake->ctrl.regs + DNVME_REG_CSTS);
	KUNIT_EXPECT_EQ(test, dnvme_controller_enable(&fake->ctrl, &fake->err), 0);
}

static void test_a_stuck_controller_gets_a_function_reset(struct kunit *test)
{
	struct fake *fake = test->priv;

	set_timeout(fake, 4);
	fake->ignores_disable = true;
	fake->has_flr = true;
	fake_start(test);
	KUNIT_EXPECT_EQ(test, dnvme_controller_disable(&fake->ctrl, &fake->err), 0);
	KUNIT_EXPECT_EQ(test, dnvme_controller_enable(&fake->ctrl, &fake->err), 0);
	KUNIT_EXPECT_EQ(test, dnvme_controller_disable(&fake->ctrl, &fake->err), 0);
	KUNIT_EXPECT_EQ(test, fake->nr_resets, 1U);
}

static void test_largest_limits(struct kunit *test)
{
	struct fake *fake = test->priv;

	fake->cap |= DNVME_CAP_MQES;
	fake->mdts = 255;
	fake->granted = U32_MAX;
	fake_start(test);
	KUNIT_EXPECT_EQ(test, fake->ctrl.max_depth, 4095U);
	KUNIT_EXPECT_EQ(test, fake->ctrl.max_op_bytes, (u32)SZ_4M);
	KUNIT_EXPECT_EQ(test, fake->ctrl.max_queues, (u32)DNVME_MAX_QUEUES);
	exercise(test, add_queue(test, 1, 4095), 3);
}

static void test_unusable_formats(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct dnvme_namespace ns;

	fake_start(test);
	fake->ns.formats[0].block_shift = 200;
	KUNIT_EXPECT_EQ(test, find_namespace(fake, 0, false, &ns), -EOPNOTSUPP);
	expect_text(test, fake->err.text, "blocks of 2^200 bytes");
	fake->ns.blocks = 0;
	KUNIT_EXPECT_EQ(test, find_namespace(fake, 0, false, &ns), -ENXIO);
}

/* With doorbells 2 KiB apart, 16 KiB hold those of the admin queue and two more. */
static void test_doorbell_stride(struct kunit *test)
{
	struct fake *fake = test->priv;

	fake->cap |= FIELD_PREP(DNVME_CAP_DSTRD, 9);
	fake_start(test);
	KUNIT_ASSERT_EQ(test, fake->ctrl.max_queues, 2U);
	exercise(test, add_queue(test, 1, 100), 8);
	exercise(test, add_queue(test, 2, 100), 8);
}

static void test_doorbells_beyond_the_bar(struct kunit *test)
{
	struct fake *fake = test->priv;

	fake->cap |= DNVME_CAP_DSTRD;
	KUNIT_EXPECT_EQ(test, fake_plug(test), -ENODEV);
	expect_text(test, fake->err.text, "doorbells 131072 bytes apart");
}

static void test_large_pages_only(struct kunit *test)
{
	struct fake *fake = test->priv;

	fake->cap |= FIELD_PREP(DNVME_CAP_MPSMIN, 4);
	KUNIT_EXPECT_EQ(test, fake_plug(test), -EOPNOTSUPP);
	expect_text(test, fake->err.text, "smallest page is 64 KiB");
}

static void test_queues_of_two_entries(struct kunit *test)
{
	struct fake *fake = test->priv;

	fake->cap = (fake->cap & ~DNVME_CAP_MQES) | 1;
	fake_start(test);
	KUNIT_ASSERT_EQ(test, fake->ctrl.max_depth, 1U);
	exercise(test, add_queue(test, 1, 1), 9);
	KUNIT_EXPECT_EQ(test, READ_ONCE(fake->nr_io), 9U);
}

/* The head's doorbell is rung late, but never so late that the controller has to wait. */
static void test_queues_of_seven_entries(struct kunit *test)
{
	struct fake *fake = test->priv;
	u32 depth;

	fake->cap = (fake->cap & ~DNVME_CAP_MQES) | 6;
	fake_start(test);
	for (depth = 1; depth <= 3; depth++)
		exercise(test, add_queue(test, depth, depth), 15);
	exercise(test, add_queue(test, 4, 6), 15);
}

static void test_slow_controller(struct kunit *test)
{
	struct fake *fake = test->priv;

	fake->ready_ms = 600;
	fake_start(test);
	KUNIT_EXPECT_EQ(test, dnvme_controller_disable(&fake->ctrl, &fake->err), 0);
	KUNIT_EXPECT_STREQ(test, dnvme_controller_fault(&fake->ctrl) ?: "", "was reset");
}

static void test_dead_controller(struct kunit *test)
{
	struct fake *fake = test->priv;

	set_timeout(fake, 1);
	fake->frozen = true;
	KUNIT_ASSERT_EQ(test, fake_plug(test), 0);
	KUNIT_EXPECT_EQ(test, dnvme_controller_enable(&fake->ctrl, &fake->err), -ETIMEDOUT);
	expect_text(test, fake->err.text, "did not become ready within 1000 ms");

	fake_freeze(fake, DNVME_CSTS_CFS);
	KUNIT_EXPECT_EQ(test, dnvme_controller_enable(&fake->ctrl, &fake->err), -EIO);
	fake_freeze(fake, DNVME_CSTS_RDY);
	KUNIT_EXPECT_EQ(test, dnvme_controller_disable(&fake->ctrl, &fake->err), -ETIMEDOUT);
	fake->has_flr = true;
	KUNIT_EXPECT_EQ(test, dnvme_controller_disable(&fake->ctrl, &fake->err), -ETIMEDOUT);
	expect_text(test, fake->err.text, "after a function level reset");
	/* A removed device reads as all ones, which includes the ready bit. */
	fake_freeze(fake, U32_MAX);
	KUNIT_EXPECT_EQ(test, dnvme_controller_enable(&fake->ctrl, &fake->err), -ENODEV);
	KUNIT_EXPECT_EQ(test, dnvme_controller_disable(&fake->ctrl, &fake->err), -ENODEV);
}

static void test_a_kill_ends_the_wait_for_a_hung_controller(struct kunit *test)
{
	struct fake *fake = test->priv;
	int ret;

	fake_start(test);
	fake_freeze(fake, DNVME_CSTS_RDY);
	fake->ctrl.stop_grace_ms = 20;
	allow_signal(SIGKILL);
	send_sig(SIGKILL, current, 0);
	ret = dnvme_controller_disable(&fake->ctrl, &fake->err);
	disallow_signal(SIGKILL);
	flush_signals(current);
	KUNIT_EXPECT_EQ(test, ret, -EINTR);
}

struct probe {
	struct fake *fake;
	int enabled;
	int disabled;
};

static long probe_in_kworker(void *arg)
{
	struct probe *probe = arg;
	struct fake *fake = probe->fake;

	probe->enabled = dnvme_controller_enable(&fake->ctrl, &fake->err);
	fake_freeze(fake, DNVME_CSTS_RDY);
	probe->disabled = dnvme_controller_disable(&fake->ctrl, &fake->err);
	return 0;
}

/* The PCI core runs a probe in this way if the function has a NUMA node. */
static void test_a_signal_ends_a_hung_probe_in_a_kworker(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct probe probe = { .fake = fake };

	fake->frozen = true;
	KUNIT_ASSERT_EQ(test, fake_plug(test), 0);
	fake->ctrl.stop_grace_ms = 20;
	fake->ctrl.binder = current;
	allow_signal(SIGINT);
	send_sig(SIGINT, current, 0);
	work_on_cpu(cpumask_first(cpu_online_mask), probe_in_kworker, &probe);
	disallow_signal(SIGINT);
	flush_signals(current);
	KUNIT_EXPECT_EQ(test, probe.enabled, -EINTR);
	KUNIT_EXPECT_EQ(test, probe.disabled, -EINTR);
}

static void test_unanswered_admin_command(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct dnvme_namespace ns;

	fake_start(test);
	fake_freeze(fake, DNVME_CSTS_RDY);
	fake->ctrl.admin_timeout_ms = 50;
	KUNIT_EXPECT_EQ(test, find_namespace(fake, 0, false, &ns), -ETIMEDOUT);
	expect_text(test, fake->err.text, "did not answer Identify within 50 ms");
	KUNIT_EXPECT_FALSE(test, fake->ctrl.running);
}

static void test_bogus_admin_id(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct dnvme_namespace ns;

	fake_start(test);
	WRITE_ONCE(fake->id_error, 0xffff);
	KUNIT_EXPECT_EQ(test, find_namespace(fake, 0, false, &ns), -EPROTO);
	expect_text(test, fake->err.text, "command id 65535");
	KUNIT_EXPECT_FALSE(test, fake->ctrl.running);

	WRITE_ONCE(fake->id_error, 0);
	KUNIT_EXPECT_EQ(test, dnvme_controller_disable(&fake->ctrl, &fake->err), 0);
	KUNIT_EXPECT_EQ(test, dnvme_controller_enable(&fake->ctrl, &fake->err), 0);
}

/* The parts of a job that one lane needs. It may write blocks 100 to 107. */
struct rig {
	struct pci_dev pdev;
	struct dpuscope_device dev;
	struct dpuscope_job job;
	struct dpuscope_lane lane;
	struct dpuscope_segment segment;
	struct dpuscope_buffer buffer;
	struct dnvme_function fn;
	struct dnvme_job nj;
	struct dnvme_lane nl;
};

static struct rig *make_rig(struct kunit *test)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);
	struct fake *fake = test->priv;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, rig);
	fake_start(test);
	fake_add_queue(test, &rig->nl.queue, 1, 4);
	rig->pdev.dev.init_name = "fake";
	rig->dev.pdev = &rig->pdev;
	init_waitqueue_head(&rig->dev.wait);
	rig->job.dev = &rig->dev;
	spin_lock_init(&rig->job.report_lock);
	rig->buffer.segments = &rig->segment;
	rig->buffer.nr_segments = 1;
	rig->fn.ctrl = fake->ctrl;
	rig->nj = (struct dnvme_job){
		.core = &rig->job,
		.fn = &rig->fn,
		.ns.block_shift = 9,
		.first_block[DPUSCOPE_TO_DPU] = 100,
		.writable_blocks = 8,
		.prp.buffer = &rig->buffer,
	};
	rig->nl.job = &rig->nj;
	rig->lane.priv = &rig->nl;
	return rig;
}

static int push(struct rig *rig, u8 opcode, u64 block, u32 len)
{
	struct dnvme_io io = {
		.prp = &rig->nj.prp,
		.block = block,
		.len = len,
		.tag = rig->nl.queue.in_flight,
		.opcode = opcode,
	};

	return dnvme_lane_push(&rig->nl, &io);
}

static int reap_some(struct rig *rig)
{
	u32 tags[4];
	int ret;

	while (!(ret = dnvme_reap(&rig->lane, tags)))
		cond_resched();
	return ret;
}

static void test_writes_stay_in_range(struct kunit *test)
{
	struct rig *rig = make_rig(test);

	KUNIT_EXPECT_EQ(test, push(rig, DNVME_WRITE, 100, 4096), 0);
	KUNIT_EXPECT_EQ(test, push(rig, DNVME_WRITE, 107, 512), 0);
	KUNIT_EXPECT_EQ(test, push(rig, DNVME_READ, 0, 512), 0);

	KUNIT_EXPECT_EQ(test, push(rig, DNVME_WRITE, 99, 1024), -EPERM);
	KUNIT_EXPECT_EQ(test, push(rig, DNVME_WRITE, 107, 1024), -EPERM);
	KUNIT_EXPECT_EQ(test, push(rig, DNVME_WRITE, 108, 512), -EPERM);
	KUNIT_EXPECT_EQ(test, push(rig, DNVME_WRITE, U64_MAX, 1024), -EPERM);
	KUNIT_EXPECT_EQ(test, push(rig, DNVME_WRITE, 100, 0), -EPERM);
	rig->nj.writable_blocks = 0;
	KUNIT_EXPECT_EQ(test, push(rig, DNVME_WRITE, 100, 512), -EPERM);
	KUNIT_EXPECT_EQ(test, rig->nl.queue.in_flight, 3U);
}

static void expect_bogus_id(struct kunit *test, u16 id, const char *text)
{
	struct rig *rig = make_rig(test);
	struct fake *fake = test->priv;

	WRITE_ONCE(fake->id_error, id);
	KUNIT_ASSERT_EQ(test, push(rig, DNVME_READ, 0, 512), 0);
	dnvme_commit(&rig->lane);
	KUNIT_EXPECT_EQ(test, reap_some(rig), -EPROTO);
	expect_text(test, rig->job.why.text, text);
	KUNIT_EXPECT_TRUE(test, rig->nl.queue.broken);
}

static void test_id_beyond_the_depth(struct kunit *test)
{
	expect_bogus_id(test, 4, "command id 4 on queue 1");
}

static void test_id_not_in_flight(struct kunit *test)
{
	expect_bogus_id(test, 3, "command id 3 on queue 1");
}

static void expect_fault(struct kunit *test, u32 status, const char *text)
{
	struct rig *rig = make_rig(test);

	fake_freeze(test->priv, status);
	KUNIT_ASSERT_EQ(test, push(rig, DNVME_READ, 0, 512), 0);
	dnvme_commit(&rig->lane);
	KUNIT_EXPECT_EQ(test, reap_some(rig), -EIO);
	expect_text(test, rig->job.why.text, text);
}

static void test_fatal_error_in_a_run(struct kunit *test)
{
	expect_fault(test, DNVME_CSTS_RDY | DNVME_CSTS_CFS, "reports a fatal error");
}

static void test_gone_in_a_run(struct kunit *test)
{
	expect_fault(test, U32_MAX, "is gone");
}

static struct kunit_case controller_cases[] = {
	KUNIT_CASE(test_identity),
	KUNIT_CASE(test_a_write_names_one_of_several_namespaces),
	KUNIT_CASE(test_namespaces_before_nvme_1_1),
	KUNIT_CASE(test_a_refused_list_of_namespaces),
	KUNIT_CASE(test_a_write_needs_every_id_seen),
	KUNIT_CASE(test_a_pm1725_has_no_mqes_and_settles),
	KUNIT_CASE(test_quirks_go_by_ids_and_model),
	KUNIT_CASE(test_only_several_command_sets),
	KUNIT_CASE(test_only_admin_commands),
	KUNIT_CASE(test_an_old_fatal_error_may_clear),
	KUNIT_CASE(test_a_stuck_controller_gets_a_function_reset),
	KUNIT_CASE(test_largest_limits),
	KUNIT_CASE(test_unusable_formats),
	KUNIT_CASE(test_doorbell_stride),
	KUNIT_CASE(test_doorbells_beyond_the_bar),
	KUNIT_CASE(test_large_pages_only),
	KUNIT_CASE(test_queues_of_two_entries),
	KUNIT_CASE(test_queues_of_seven_entries),
	KUNIT_CASE(test_slow_controller),
	KUNIT_CASE(test_dead_controller),
	KUNIT_CASE(test_a_kill_ends_the_wait_for_a_hung_controller),
	KUNIT_CASE(test_a_signal_ends_a_hung_probe_in_a_kworker),
	KUNIT_CASE(test_unanswered_admin_command),
	KUNIT_CASE(test_bogus_admin_id),
	KUNIT_CASE(test_writes_stay_in_range),
	KUNIT_CASE(test_id_beyond_the_depth),
	KUNIT_CASE(test_id_not_in_flight),
	KUNIT_CASE(test_fatal_error_in_a_run),
	KUNIT_CASE(test_gone_in_a_run),
	{}
};

static struct kunit_suite controller_suite = {
	.name = "dpuscope-nvme-controller",
	.init = fake_init,
	.exit = fake_exit,
	.test_cases = controller_cases,
};

kunit_test_suite(controller_suite);
