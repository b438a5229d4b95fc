// SPDX-License-Identifier: GPL-2.0
/* The fake NVMe controller: a thread that serves registers and queues in plain memory. */
#include <linux/delay.h>
#include <linux/dma-direct.h>
#include <linux/kthread.h>

#include "fake.h"

static __le32 *reg(struct fake *fake, u32 offset)
{
	return fake->regs + offset;
}

static u32 get(struct fake *fake, u32 offset)
{
	/* Pairs with the barrier in the driver's writel(). */
	return le32_to_cpu((__force __le32)smp_load_acquire((__force u32 *)reg(fake, offset)));
}

static void set(struct fake *fake, u32 offset, u32 value)
{
	WRITE_ONCE(*reg(fake, offset), cpu_to_le32(value));
}

static u32 doorbell(const struct fake *fake, u32 id, bool completion)
{
	return 0x1000 + ((2 * id + completion) << (2 + (fake->cap >> 32 & 0xf)));
}

static void *memory(struct fake *fake, __le64 addr)
{
	return phys_to_virt(dma_to_phys(fake->ctrl.dev, le64_to_cpu(addr)));
}

static void fake_identify(struct fake *fake, const struct dnvme_command *cmd)
{
	u32 id = le32_to_cpu(cmd->nsid), i;
	u8 *page = memory(fake, cmd->prp1);
	__le32 *words = (__le32 *)page;

	switch (le32_to_cpu(cmd->dw10)) {
	case DNVME_CNS_CONTROLLER:
		memset(page + 24, ' ', 40);
		memcpy(page + 24, "Fake\033[2J", 8);
		memcpy(page + 4, "12345678901234567890", 20);
		page[77] = fake->mdts;
		words[516 / 4] = cpu_to_le32(max(fake->last_id, fake->highest_id));
		break;
	case DNVME_CNS_ACTIVE_LIST:
		id = max(id + 1, FAKE_FIRST_ID);
		for (i = 0; i < 1024 && id + i <= fake->last_id; i++)
			words[i] = cpu_to_le32(id + i);
		break;
	case DNVME_CNS_NAMESPACE:
		if (id >= FAKE_FIRST_ID && id <= fake->last_id)
			memcpy(page, &fake->ns, sizeof(fake->ns));
		break;
	}
}

static void open_queue(struct fake *fake, u32 id, __le64 cq_addr, u32 entries)
{
	fake->queues[id] = (struct fake_queue){ .cq = memory(fake, cq_addr), .entries = entries };
	set(fake, doorbell(fake, id, false), 0);
	set(fake, doorbell(fake, id, true), 0);
}

/* Returns the status. */
static u16 fake_admin(struct fake *fake, const struct dnvme_command *cmd)
{
	u32 id = le32_to_cpu(cmd->dw10) & 0xffff, last = le32_to_cpu(cmd->dw10) >> 16;

	switch (cmd->opcode) {
	case DNVME_IDENTIFY:
		if (fake->refuses_list && id == DNVME_CNS_ACTIVE_LIST)
			return 0x002;
		fake_identify(fake, cmd);
		break;
	case DNVME_CREATE_CQ:
		if (!id || id > FAKE_MAX_QUEUES)
			return 0x101;
		if (!last || last > (fake->cap & 0xffff ?: 63))
			return 0x102;
		open_queue(fake, id, cmd->prp1, last + 1);
		break;
	case DNVME_CREATE_SQ:
		fake->sq_flags = le32_to_cpu(cmd->dw11) & 0xffff;
		fake->queues[id].sq = memory(fake, cmd->prp1);
		break;
	case DNVME_DELETE_SQ:
		fake->queues[id].sq = NULL;
		break;
	}
	return 0;
}

static void serve(struct fake *fake, u32 id)
{
	struct fake_queue *q = &fake->queues[id];

	while (q->sq && q->sq_head != get(fake, doorbell(fake, id, false))) {
		const struct dnvme_command *cmd = &q->sq[q->sq_head];
		struct dnvme_completion *entry = &q->cq[q->cq_tail];
		u16 status;

		if ((q->cq_tail + 1) % q->entries == get(fake, doorbell(fake, id, true))) {
			WRITE_ONCE(fake->cq_full, true);
			return;
		}
		status = id ? 0 : fake_admin(fake, cmd);
		WRITE_ONCE(fake->nr_io, fake->nr_io + !!id);
		entry->result = cpu_to_le32(fake->granted);
		entry->id = cpu_to_le16(le16_to_cpu(cmd->id) + READ_ONCE(fake->id_error));
		dma_wmb();
		WRITE_ONCE(entry->status, cpu_to_le16(status << 1 | (q->wrapped ? 0 : 1)));

		q->sq_head = (q->sq_head + 1) % q->entries;
		q->cq_tail = (q->cq_tail + 1) % q->entries;
		q->wrapped ^= !q->cq_tail;
	}
}

static void follow_config(struct fake *fake)
{
	u32 config = get(fake, DNVME_REG_CC), status = get(fake, DNVME_REG_CSTS);

	if ((config & DNVME_CC_EN) == (status & DNVME_CSTS_RDY)) {
		if (config & DNVME_CC_SHN)
			set(fake, DNVME_REG_CSTS, status | DNVME_CSTS_SHST_DONE);
		return;
	}
	if (!(config & DNVME_CC_EN) && READ_ONCE(fake->ignores_disable))
		return;
	if (fake->ready_ms)
		msleep(fake->ready_ms);
	memset(fake->queues, 0, sizeof(fake->queues));
	if (config & DNVME_CC_EN) {
		open_queue(fake, 0, *(__le64 *)reg(fake, DNVME_REG_ACQ),
			   (get(fake, DNVME_REG_AQA) >> 16) + 1);
		fake->queues[0].sq = memory(fake, *(__le64 *)reg(fake, DNVME_REG_ASQ));
	}
	/* The doorbells are zeroed before the driver may ring them. */
	smp_wmb();
	set(fake, DNVME_REG_CSTS, config & DNVME_CC_EN);
}

static int fake_run(void *arg)
{
	struct fake *fake = arg;
	u32 id;

	while (!kthread_should_stop()) {
		follow_config(fake);
		for (id = 0; id <= FAKE_MAX_QUEUES; id++)
			serve(fake, id);
		usleep_range(50, 100);
	}
	return 0;
}

static bool fake_reset_function(struct dnvme_controller *ctrl)
{
	struct fake *fake = container_of(ctrl, struct fake, ctrl);

	if (!fake->has_flr)
		return false;
	fake->nr_resets++;
	WRITE_ONCE(fake->ignores_disable, false);
	return true;
}

int fake_init(struct kunit *test)
{
	struct fake *fake = kunit_kzalloc(test, sizeof(*fake), GFP_KERNEL);
	struct device *dev;

	if (!fake)
		return -ENOMEM;
	dev = root_device_register("fake-nvme");
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	fake->ctrl.dev = dev;
	fake->ctrl.reset_function = fake_reset_function;
	fake->cap = DNVME_CAP_CSS_NVM | FIELD_PREP(DNVME_CAP_TO, 60) | 1023;
	fake->regs_bytes = SZ_16K;
	fake->granted = (FAKE_MAX_QUEUES - 1) * 0x10001;
	fake->last_id = FAKE_FIRST_ID;
	fake->ns.blocks = cpu_to_le64(1000);
	fake->ns.formats[0].block_shift = 9;
	test->priv = fake;
	return dma_coerce_mask_and_coherent(dev, DMA_BIT_MASK(32));
}

static void fake_halt(struct fake *fake)
{
	if (fake->task)
		kthread_stop(fake->task);
	fake->task = NULL;
}

void fake_freeze(struct fake *fake, u32 status)
{
	fake_halt(fake);
	set(fake, DNVME_REG_CSTS, status);
}

void fake_exit(struct kunit *test)
{
	struct fake *fake = test->priv;
	u32 id;

	if (!fake)
		return;
	fake_halt(fake);
	for (id = 0; id < FAKE_MAX_QUEUES; id++)
		if (fake->added[id])
			dnvme_queue_free(fake->added[id], fake->ctrl.dev);
	dnvme_controller_destroy(&fake->ctrl);
	root_device_unregister(fake->ctrl.dev);
}

int fake_plug(struct kunit *test)
{
	struct fake *fake = test->priv;

	fake->regs = kunit_kzalloc(test, fake->regs_bytes, GFP_KERNEL);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, fake->regs);
	*(__le64 *)reg(fake, DNVME_REG_CAP) = cpu_to_le64(fake->cap);
	set(fake, DNVME_REG_VS, 0x10400);
	if (!fake->frozen) {
		struct task_struct *task = kthread_run(fake_run, fake, "fake-nvme");

		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, task);
		fake->task = task;
	}
	fake->ctrl.regs = (__force void __iomem *)fake->regs;
	fake->ctrl.regs_bytes = fake->regs_bytes;
	return dnvme_controller_init(&fake->ctrl, &fake->err);
}

void fake_start(struct kunit *test)
{
	struct fake *fake = test->priv;
	int ret = fake_plug(test) ?: dnvme_controller_enable(&fake->ctrl, &fake->err);

	KUNIT_ASSERT_EQ_MSG(test, ret, 0, "%s", fake->err.text);
}

void fake_add_queue(struct kunit *test, struct dnvme_queue *q, u16 id, u32 depth)
{
	struct fake *fake = test->priv;
	int ret;

	fake->added[id - 1] = q;
	KUNIT_ASSERT_EQ(test, dnvme_controller_alloc_queue(&fake->ctrl, q, id, depth), 0);
	ret = dnvme_admin_create_queue(&fake->ctrl, q, DNVME_POLLED, &fake->err);
	KUNIT_ASSERT_EQ_MSG(test, ret, 0, "%s", fake->err.text);
}
