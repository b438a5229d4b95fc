// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "agent/job/memory.h"
#include "base/text.h"
#include "dma.h"
#include "probe.h"

/* The most memory that probe pins, to learn whether the memlock limit applies. */
#define TRIAL_BYTES	(16 << 20)

/* A value must stay on its line, whatever a device or the user has put in it. */
static void print_text(const char *key, const char *value)
{
	char *printable = text_to_printable(value);

	printf("%s=%s\n", key, printable ?: "?");
	free(printable);
}

static void print_agent(void)
{
	struct utsname system;
	struct rlimit limit;

	print_text("version", DPUSCOPE_VERSION);
	print_text("engines", MOVER_ENGINES);
	if (!uname(&system))
		print_text("machine", system.machine);
	if (getrlimit(RLIMIT_MEMLOCK, &limit))
		return;
	if (limit.rlim_cur == RLIM_INFINITY)
		print_text("memlock_bytes", "unlimited");
	else
		printf("memlock_bytes=%ju\n", (uintmax_t)limit.rlim_cur);
}

static void print_caps(const struct dma_caps *caps)
{
	print_text("device", caps->device);
	print_text("bdf", caps->bdf.text);
	print_text("model", dma_caps_model(caps).text);
	print_text("firmware", caps->firmware);
	printf("subfunction=%d\n", caps->subfunction);
	printf("simulated=%d\n", caps->simulated);
	printf("part_id=0x%x\n", caps->part_id);
	printf("generation=%u\n", caps->generation);
	printf("sys_image_guid=0x%016jx\n", caps->sys_image_guid);
	printf("vhca_id=%u\n", caps->vhca_id);
	printf("engine_on_sq=%d\n", caps->engine_on_sq);
	printf("engine_on_qp=%d\n", caps->engine_on_qp);
	printf("can_export=%d\n", caps->can_export);
	printf("can_alias=%d\n", caps->can_alias);
	printf("library_can_copy=%d\n", caps->library_can_copy);
	printf("max_copy_bytes=%ju\n", caps->max_copy_bytes);
	printf("max_depth=%u\n", caps->max_depth);
	printf("ethernet=%d\n", caps->ethernet);
	printf("has_address=%d\n", caps->has_address);
}

/* The limit does not bind a process with CAP_IPC_LOCK, which root in a container may lack. */
static void print_whether_limit_binds(struct dma_card *card)
{
	struct dma_local local = {};
	struct rlimit limit;
	size_t len;
	void *data;
	int ret;

	if (getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur > TRIAL_BYTES)
		return;
	len = limit.rlim_cur + sysconf(_SC_PAGESIZE);
	data = calloc(1, len);
	if (!data)
		return;
	ret = dma_local_register(&local, card, data, len);
	if (!ret || ret == -ENOMEM || ret == -EPERM)
		printf("memlock_binds=%d\n", !!ret);
	dma_local_release(&local);
	free(data);
}

bool probe_print(const char *device)
{
	struct dma_queue queue = {};
	struct dma_card card = {};
	int ret;

	memory_raise_lock_limit();
	ret = dma_card_open(&card, DMA_DPU, device, NULL);
	print_agent();
	if (!ret) {
		print_whether_limit_binds(&card);
		print_caps(&card.caps);
	}
	/* Firmware may claim the engine and still refuse a queue that uses it. */
	ret = ret ?: dma_caps_check(&card.caps, DMA_DPU) ?:
	      dma_queue_create(&queue, &card, 1, NULL);
	printf("usable=%d\n", !ret);
	if (ret)
		print_text("problem", error_text());
	dma_queue_destroy(&queue);
	dma_card_close(&card);
	return !ret;
}
