// SPDX-License-Identifier: GPL-2.0
/* Exports, aliases and queues, and what each says when the card refuses. */
#include <poll.h>
#include <stdio.h>

#include "dma/queue.h"
#include "dma/tests/rig.h"

/* Not a whole number of pages. */
#define BUFFER_BYTES	((1 << 20) + 100)
#define DEPTH		16
#define STATUS		"status=8,syndrome=1234,"

static struct rig rig;
static struct dma_alias alias;
static struct dma_local local;
static struct dma_queue queue;
static uint8_t *ours;

static int make_alias(void)
{
	return dma_alias_create(&alias, &rig.dpu, &rig.descriptor, &rig.descriptor.buffer);
}

static void prepare(size_t len)
{
	rig_open(&rig, len);
	ours = rig_pages(len);
	assert_ok(make_alias());
	assert_ok(dma_local_register(&local, &rig.dpu, ours, len));
	assert_ok(dma_queue_create(&queue, &rig.dpu, DEPTH, NULL));
}

static struct dma_place on_host(size_t offset)
{
	return (struct dma_place){ alias.lkey, alias.addr + offset };
}

static struct dma_place on_dpu(size_t offset)
{
	return (struct dma_place){ local.lkey, (uintptr_t)ours + offset };
}

TEST(a_full_queue_of_copies_moves_each_way)
{
	size_t piece = BUFFER_BYTES / DEPTH, len = piece * DEPTH;

	prepare(BUFFER_BYTES);
	rig_fill(ours, len, 1);
	dma_queue_begin(&queue);
	for (int i = 0; i < DEPTH; i++)
		dma_queue_copy(&queue, i, i == DEPTH - 1 ? IBV_SEND_SIGNALED : 0,
			       on_host(i * piece), on_dpu(i * piece), piece);
	assert_ok(dma_queue_commit(&queue));
	assert_ok(dma_queue_wait(&queue, PATIENCE_MS));
	assert_memory_not_equal(rig.buffer, ours, len);
	assert_ok(dma_queue_read_back(&queue, &alias, PATIENCE_MS));
	assert_memory_equal(rig.buffer, ours, len);

	rig_fill(rig.buffer, BUFFER_BYTES, 2);
	assert_ok(dma_queue_copy_now(&queue, on_dpu(0), on_host(0), BUFFER_BYTES, PATIENCE_MS));
	assert_memory_equal(rig.buffer, ours, BUFFER_BYTES);

	dma_queue_destroy(&queue);
	dma_alias_drop(&alias);
	dma_local_release(&local);
	assert_ok(dma_export_withdraw(&rig.export));
}

TEST(the_longest_copy_is_the_one_that_the_caps_give)
{
	uint64_t longest;

	prepare(BUFFER_BYTES);
	longest = rig.dpu.caps.max_copy_bytes;
	assert_ok(dma_queue_copy_now(&queue, on_dpu(0), on_host(0), longest, PATIENCE_MS));
	assert_error(dma_queue_copy_now(&queue, on_dpu(0), on_host(0), longest + 1, PATIENCE_MS),
		     EINVAL, "cannot post");
}

TEST(a_completion_wakes_a_channel)
{
	struct ibv_comp_channel *channel;
	struct dma_queue sleepy;
	struct pollfd fd;

	prepare(BUFFER_BYTES);
	channel = ibv_create_comp_channel(rig.dpu.verbs);
	assert_non_null(channel);
	fd = (struct pollfd){ .fd = channel->fd, .events = POLLIN };
	assert_ok(dma_queue_create(&sleepy, &rig.dpu, 1, channel));
	assert_ok(ibv_req_notify_cq(sleepy.cq, 0));
	assert_int_equal(poll(&fd, 1, 0), 0);
	dma_queue_begin(&sleepy);
	dma_queue_copy(&sleepy, 0, IBV_SEND_SIGNALED, on_dpu(0), on_host(0), 1);
	assert_ok(dma_queue_commit(&sleepy));
	assert_int_equal(poll(&fd, 1, PATIENCE_MS), 1);
}

TEST(the_key_ends_with_the_buffer)
{
	prepare(BUFFER_BYTES);
	ours[0] = 1;
	assert_ok(dma_queue_copy_now(&queue, on_host(BUFFER_BYTES - 1), on_dpu(0), 1, PATIENCE_MS));
	assert_error(dma_queue_copy_now(&queue, on_host(BUFFER_BYTES), on_dpu(0), 1, PATIENCE_MS),
		     EIO, "vendor syndrome");
	assert_int_equal(rig.buffer[BUFFER_BYTES], 0);
}

TEST(each_export_has_its_own_access_key)
{
	struct dma_export other;

	rig_open(&rig, BUFFER_BYTES);
	assert_ok(dma_export_create(&other, &rig.host, rig_pages(1), 1));
	memcpy(rig.descriptor.buffer.access_key, other.ticket.access_key,
	       sizeof(other.ticket.access_key));
	assert_error(make_alias(), EREMOTEIO, "CREATE_GENERAL_OBJECT");
	rig.descriptor.buffer = rig.export.ticket;
	rig.descriptor.buffer.access_key[DPUSCOPE_WIRE_ACCESS_KEY_LEN - 1] ^= 1;
	assert_error(make_alias(), EREMOTEIO, "CREATE_GENERAL_OBJECT");
}

TEST(a_withdrawn_key_opens_nothing)
{
	prepare(BUFFER_BYTES);
	assert_ok(dma_export_withdraw(&rig.export));
	assert_error(dma_queue_read_back(&queue, &alias, PATIENCE_MS), EIO, "a copy failed");
	assert_error(make_alias(), EREMOTEIO, "stale");
}

TEST(two_cards_are_named)
{
	rig_open(&rig, BUFFER_BYTES);
	assert_error(make_alias(), EXDEV, "two different cards (sys_image_guid");
	rig.descriptor.simulated = false;
	assert_error(make_alias(), EXDEV, "is simulated and the host's function is not");
}

TEST(a_low_memlock_limit_is_named)
{
	struct dma_export other;
	size_t len = 4 << 20;

	rig_open(&rig, BUFFER_BYTES);
	assert_error(dma_export_create(&other, &rig.host, rig_pages(len), len), ENOMEM,
		     "the memlock limit is 2048 KiB");
	assert_error(dma_local_register(&local, &rig.dpu, rig_pages(len), len), ENOMEM,
		     "ulimit -l");
}

TEST(a_stall_is_named)
{
	prepare(BUFFER_BYTES);
	assert_error(dma_queue_read_back(&queue, &alias, 100), ETIMEDOUT, "stalled");
}

/* Returns the first failure of all that the two sides do. */
static int do_everything(void)
{
	struct dma_export *export = &rig.export;
	int err = dma_card_open(&rig.host, DMA_HOST, HOST_BDF, NULL) ?:
		  dma_card_open(&rig.dpu, DMA_DPU, DPU_BDF, NULL) ?:
		  dma_export_create(export, &rig.host, rig_pages(1), 1);

	rig.descriptor.sys_image_guid = rig.host.caps.sys_image_guid;
	rig.descriptor.simulated = true;
	rig.descriptor.buffer = export->ticket;
	return err ?: make_alias() ?: dma_queue_create(&queue, &rig.dpu, 1, NULL) ?:
	       dma_export_withdraw(export);
}

/* The options end with the name of the command that fails. */
static void assert_failure_has(const char *options, const char *details)
{
	char failed[64];

	snprintf(failed, sizeof(failed), "%s failed on mlx5_", strrchr(options, '=') + 1);
	assert_int_not_equal(do_everything(), 0);
	assert_contains(error_text(), failed);
	assert_contains(error_text(), details);
}

TEST(a_command_gives_its_status)
{
	assert_failure_has(*state, "status 0x8 (limits exceeded), syndrome 0x4d2");
}

TEST(a_verb_gives_its_errno)
{
	assert_failure_has(*state, "Device or resource busy");
}

int main(int argc, char **argv)
{
	static const struct rig_test tests[] = {
		RIG_TEST(a_full_queue_of_copies_moves_each_way, "generation=3,hold=100s"),
		RIG_TEST(a_full_queue_of_copies_moves_each_way, "generation=2,hold=100s"),
		RIG_TEST(the_longest_copy_is_the_one_that_the_caps_give, "longest=64K"),
		RIG_TEST(a_completion_wakes_a_channel, ""),
		RIG_TEST(the_key_ends_with_the_buffer, ""),
		RIG_TEST(each_export_has_its_own_access_key, ""),
		RIG_TEST(a_withdrawn_key_opens_nothing, ""),
		RIG_TEST(two_cards_are_named, "dpu.card=2"),
		RIG_TEST(a_low_memlock_limit_is_named, "memlock=2M"),
		RIG_TEST(a_stall_is_named, "fault=stall"),
		RIG_TEST(a_command_gives_its_status, STATUS "fail=QUERY_HCA_CAP"),
		RIG_TEST(a_command_gives_its_status, STATUS "fail=CREATE_MKEY"),
		RIG_TEST(a_command_gives_its_status, STATUS "fail=ALLOW_OTHER_VHCA_ACCESS"),
		RIG_TEST(a_command_gives_its_status, STATUS "fail=CREATE_GENERAL_OBJECT"),
		RIG_TEST(a_verb_gives_its_errno, "status=6,fail=CREATE_UCTX"),
		RIG_TEST(a_verb_gives_its_errno, "status=6,fail=ALLOC_PD"),
		RIG_TEST(a_verb_gives_its_errno, "status=6,fail=CREATE_UMEM"),
		RIG_TEST(a_verb_gives_its_errno, "status=6,fail=REG_MR"),
		RIG_TEST(a_verb_gives_its_errno, "status=6,fail=CREATE_CQ"),
		RIG_TEST(a_verb_gives_its_errno, "status=6,fail=CREATE_QP"),
		RIG_TEST(a_verb_gives_its_errno, "status=6,fail=INIT2INIT_QP"),
		RIG_TEST(a_verb_gives_its_errno, "status=6,fail=INIT2RTR_QP"),
		RIG_TEST(a_verb_gives_its_errno, "status=6,fail=RTR2RTS_QP"),
		RIG_TEST(a_verb_gives_its_errno, "status=6,fail=DESTROY_MKEY"),
	};

	return rig_main(argc, argv, tests, ARRAY_SIZE(tests));
}
