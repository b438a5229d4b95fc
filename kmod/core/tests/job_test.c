// SPDX-License-Identifier: GPL-2.0
/* Whole jobs, on the fake engine. */
#include <kunit/test.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/random.h>

#include "core/internal.h"
#include "core/owner.h"
#include "fake_engine.h"

struct rig {
	struct pci_dev pdev;
	struct fake_device fake;
	struct dpuscope_device *dev;
	struct dpuscope_setup start;
	struct dpuscope_run_figures run;
	struct dpuscope_error err;
	struct delayed_work unbind;
};

static void rig_release(struct device *device)
{
	kvfree(container_of(device, struct rig, pdev.dev));
}

static int rig_init(struct kunit *test)
{
	struct dpuscope_buffer_params params = { .size_bytes = SZ_1M };
	struct rig *rig = kvzalloc(sizeof(*rig), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, rig);
	device_initialize(&rig->pdev.dev);
	rig->pdev.dev.init_name = "fake";
	rig->pdev.dev.release = rig_release;
	rig->dev = dpuscope_device_alloc(&rig->pdev, 0);
	put_device(&rig->pdev.dev);
	KUNIT_ASSERT_NOT_NULL(test, rig->dev);
	test->priv = rig;

	get_random_bytes(rig->fake.far[DPUSCOPE_TO_HOST], FAKE_BYTES);
	rig->dev->engine = &fake_engine;
	rig->dev->attachment.priv = &rig->fake;
	return dpuscope_owner_alloc(rig->dev, rig, &params, &rig->err);
}

static void rig_exit(struct kunit *test)
{
	struct rig *rig = test->priv;

	if (!rig)
		return;
	dpuscope_owner_leave(rig->dev, rig);
	dpuscope_device_put(rig->dev);
}

/* Ends any earlier job, and makes one run of a new one. */
static int run(struct rig *rig, struct dpuscope_params params, u64 count)
{
	dpuscope_owner_end(rig->dev, rig, &rig->err);
	params.depth = params.depth ?: DPUSCOPE_DEFAULT_DEPTH;
	params.queues = params.queues ?: 1;
	params.check = 1;
	params.fill = 1;
	rig->start.params = params;
	rig->run = (struct dpuscope_run_figures){ .count = count };
	return dpuscope_owner_start(rig->dev, rig, &rig->start, &rig->err) ?:
	       dpuscope_owner_run(rig->dev, rig, &rig->run, &rig->err);
}

#define JOB(...)	((struct dpuscope_params){ __VA_ARGS__ })

static void expect_failure(struct kunit *test, int ret, int code, const char *words)
{
	struct rig *rig = test->priv;

	KUNIT_EXPECT_EQ_MSG(test, ret, code, "%s", rig->err.text);
	KUNIT_EXPECT_NOT_NULL_MSG(test, strstr(rig->err.text, words), "%s", rig->err.text);
}

static void expect_sound(struct kunit *test, struct dpuscope_params params, u64 count)
{
	struct dpuscope_latency_figures latency = { .count = count };
	struct rig *rig = test->priv;
	const u8 *data = rig->dev->buffer->data;
	u32 i;

	KUNIT_ASSERT_EQ_MSG(test, run(rig, params, count), 0, "%s", rig->err.text);
	KUNIT_ASSERT_EQ(test, dpuscope_owner_latency(rig->dev, rig, &latency, &rig->err), 0);
	for (i = 0; i < DPUSCOPE_NR_DIRECTIONS; i++) {
		KUNIT_EXPECT_EQ(test, rig->run.flow[i].bytes, count * params.size_bytes);
		KUNIT_EXPECT_GE(test, rig->run.flow[i].verified_bytes, params.size_bytes);
		KUNIT_EXPECT_EQ(test, latency.flow[i].samples, count);
		if (!latency.count)
			KUNIT_EXPECT_LE(test, latency.flow[i].max_ns, rig->run.flow[i].time_ns);
		KUNIT_EXPECT_EQ(test, memcmp(data + rig->start.flow[i].buffer_offset,
					     rig->fake.far[i], params.size_bytes), 0);
	}
}

static void every_shape_moves_everything(struct kunit *test)
{
	static const u64 sizes[] = { 1, 4097, 70001 };
	static const u32 depths[] = { 1, 2, 7, 1000 };
	struct rig *rig = test->priv;
	u32 i;

	for (i = 0; i < 48; i++) {
		rig->fake.any_order = i / 12 & 1;
		expect_sound(test, JOB(.size_bytes = sizes[i % 3], .depth = depths[i % 4],
				       .queues = 1 + i % 5, .direction = DPUSCOPE_BOTH,
				       .window_bytes = i >= 24 ? 300000 : 0,
				       .offset_bytes = i % 7 * 3, .pattern = i / 3 & 1),
			     i % 11 < 5 ? 2 : 37);
	}
}

static void latency_has_its_own_pass_when_signals_are_few(struct kunit *test)
{
	struct dpuscope_latency_figures latency = {};
	struct rig *rig = test->priv;
	struct dpuscope_totals totals;

	KUNIT_ASSERT_EQ(test, run(rig, JOB(.size_bytes = 64), 803), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->fake.signals), DIV_ROUND_UP(803, 2));
	KUNIT_ASSERT_EQ(test, dpuscope_owner_latency(rig->dev, rig, &latency, &rig->err), 0);
	KUNIT_EXPECT_EQ(test, latency.flow[DPUSCOPE_TO_HOST].samples, 0);

	latency.count = 50;
	KUNIT_ASSERT_EQ(test, dpuscope_owner_latency(rig->dev, rig, &latency, &rig->err), 0);
	KUNIT_EXPECT_EQ(test, latency.flow[DPUSCOPE_TO_HOST].samples, 50);
	dpuscope_device_totals(rig->dev, &totals);
	KUNIT_EXPECT_EQ(test, totals.bytes[DPUSCOPE_TO_HOST], 853 * 64);
	KUNIT_EXPECT_EQ(test, totals.ops[DPUSCOPE_TO_HOST], 853);
}

static void a_run_that_moves_nothing_fails(struct kunit *test)
{
	struct rig *rig = test->priv;

	/* Not even when the buffer has the data already, or the data looks like poison. */
	memset(rig->fake.far[DPUSCOPE_TO_HOST], 0xa5, FAKE_BYTES);
	KUNIT_ASSERT_EQ(test, run(rig, JOB(.size_bytes = 1), 1), 0);
	rig->fake.fault = FAKE_MOVES_NOTHING;
	expect_failure(test, run(rig, JOB(.size_bytes = 1), 1), -EILSEQ, "never have arrived");
	expect_failure(test, run(rig, JOB(.size_bytes = 9, .direction = DPUSCOPE_TO_DPU), 1),
		       -EILSEQ, "to-dpu: wrong data at offset 0:");
	KUNIT_EXPECT_EQ(test, rig->run.flow[DPUSCOPE_TO_DPU].verified_bytes, 0);
}

static void a_run_that_moves_too_much_fails(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig->fake.fault = FAKE_MOVES_TOO_MUCH;
	rig->fake.far[DPUSCOPE_TO_HOST][100] = 0;
	expect_failure(test, run(rig, JOB(.size_bytes = 100), 1), -EILSEQ, "byte at offset 100 ");
}

static void the_guard_gives_back_what_it_covered(struct kunit *test)
{
	struct rig *rig = test->priv;
	u8 *data = rig->dev->buffer->data;

	memset(data, 7, 300);
	KUNIT_ASSERT_EQ(test, run(rig, JOB(.size_bytes = 100), 1), 0);
	KUNIT_ASSERT_EQ(test, dpuscope_owner_end(rig->dev, rig, &rig->err), 0);
	KUNIT_EXPECT_NULL(test, memchr_inv(data + 100, 7, 200));
}

static void a_flipped_byte_is_found(struct kunit *test)
{
	static const u64 offsets[] = { 0, 1, 4096, 35000, 69999, 70000 };
	struct rig *rig = test->priv;
	char words[32];
	u32 i;

	rig->fake.fault = FAKE_FLIPS_A_BYTE;
	for (i = 0; i < 2 * ARRAY_SIZE(offsets); i++) {
		rig->fake.fault_offset = offsets[i / 2];
		snprintf(words, sizeof(words), "offset %llu:", offsets[i / 2]);
		expect_failure(test, run(rig, JOB(.size_bytes = 70001, .direction = i & 1), 1),
			       -EILSEQ, words);
	}
}

static void a_failed_operation_adds_no_bytes(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig->fake.fault = FAKE_FAILS_AN_OP;
	rig->fake.fault_offset = FAKE_MAX_OP;
	expect_failure(test, run(rig, JOB(.size_bytes = 10000), 1), -EIO, "operation failed");
	KUNIT_EXPECT_EQ(test, rig->run.flow[DPUSCOPE_TO_HOST].bytes, FAKE_MAX_OP);
	KUNIT_EXPECT_EQ(test, rig->run.flow[DPUSCOPE_TO_HOST].errors, 1);
	KUNIT_EXPECT_EQ(test, rig->run.flow[DPUSCOPE_TO_HOST].time_ns, 0);
	expect_failure(test, dpuscope_owner_run(rig->dev, rig, &rig->run, &rig->err), -EIO,
		       "operation failed");
}

static void halt_rig(struct work_struct *work)
{
	dpuscope_device_set_halted(container_of(work, struct rig, unbind.work)->dev, "it went");
}

static void a_halt_ends_a_stalled_run(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig->fake.fault = FAKE_NEVER_COMPLETES;
	INIT_DELAYED_WORK(&rig->unbind, halt_rig);
	schedule_delayed_work(&rig->unbind, HZ / 5);
	expect_failure(test, run(rig, JOB(.size_bytes = 64, .queues = 3), 100), -ENODEV, "it went");
	cancel_delayed_work_sync(&rig->unbind);
}

static void bad_parameters_are_named(struct kunit *test)
{
	struct rig *rig = test->priv;

	expect_failure(test, run(rig, JOB(), 1), -EINVAL, "size 0");
	expect_failure(test, run(rig, JOB(.size_bytes = SZ_1M + 1), 1), -ENOSPC, "1048577");
	expect_failure(test, run(rig, JOB(.size_bytes = 8, .window_bytes = 7), 1), -EINVAL,
		       "window 7");
	expect_failure(test, run(rig, JOB(.size_bytes = 8, .queues = 65), 1), -EINVAL, "1 to 64");
	expect_failure(test, run(rig, JOB(.size_bytes = 8, .op = DPUSCOPE_OP_SEND), 1),
		       -EOPNOTSUPP, "no op send");
	expect_failure(test, run(rig, JOB(.size_bytes = 8, .initiator = DPUSCOPE_INITIATOR_DPU), 1),
		       -EOPNOTSUPP, "only the host");
	expect_failure(test, run(rig, JOB(.size_bytes = 8), U64_MAX / 8), -EINVAL, "count");
}

static void another_owner_is_refused(struct kunit *test)
{
	struct dpuscope_buffer_params params = { .size_bytes = 1 };
	struct rig *rig = test->priv;

	expect_failure(test, dpuscope_owner_alloc(rig->dev, test, &params, &rig->err), -EBUSY,
		       "busy");
	dpuscope_owner_leave(rig->dev, test);
	KUNIT_EXPECT_EQ(test, run(rig, JOB(.size_bytes = 8), 1), 0);
}

static struct kunit_case job_cases[] = {
	KUNIT_CASE(every_shape_moves_everything),
	KUNIT_CASE(latency_has_its_own_pass_when_signals_are_few),
	KUNIT_CASE(a_run_that_moves_nothing_fails),
	KUNIT_CASE(a_run_that_moves_too_much_fails),
	KUNIT_CASE(the_guard_gives_back_what_it_covered),
	KUNIT_CASE(a_flipped_byte_is_found),
	KUNIT_CASE(a_failed_operation_adds_no_bytes),
	KUNIT_CASE(a_halt_ends_a_stalled_run),
	KUNIT_CASE(bad_parameters_are_named),
	KUNIT_CASE(another_owner_is_refused),
	{}
};

static struct kunit_suite job_suite = {
	.name = "dpuscope-job",
	.init = rig_init,
	.exit = rig_exit,
	.test_cases = job_cases,
};

kunit_test_suite(job_suite);

MODULE_DESCRIPTION("KUnit tests of dpuscope's core");
MODULE_LICENSE("GPL");
