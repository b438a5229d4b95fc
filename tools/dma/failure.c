// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "base/sysfs.h"
#include "dma/failure.h"

#define COMMAND_STATS	"kernel/debug/mlx5/%s/commands/%s/"
/* Doorbell records and libmlx5's scratch memory, which we do not count one by one. */
#define UNCOUNTED_PAGES	4

static uint64_t pinned_bytes;

static const char *status_meaning(unsigned int status)
{
	static const char *const meanings[] = {
		[0x01] = "internal error",
		[0x02] = "bad operation",
		[0x03] = "bad parameter",
		[0x04] = "bad system state",
		[0x05] = "bad resource",
		[0x06] = "resource busy",
		[0x07] = "firmware not ready",
		[0x08] = "limits exceeded",
		[0x09] = "bad resource state",
		[0x0a] = "bad index",
		[0x0f] = "no resources",
		[0x10] = "bad queue pair state",
		[0x30] = "bad packet",
		[0x40] = "too many completions outstanding",
		[0x50] = "bad input length",
		[0x51] = "bad output length",
	};

	return status < ARRAY_SIZE(meanings) && meanings[status] ? meanings[status] : "unknown";
}

int dma_fail_status(const struct dma_card *card, const char *command, unsigned int status,
		    uint32_t syndrome)
{
	return error_set(EREMOTEIO, "%s failed on %s with status %#x (%s), syndrome %#x", command,
			 card->caps.device, status, status_meaning(status), syndrome);
}

int dma_fail_errno(const struct dma_card *card, const char *command, int errnum)
{
	long long status = 0, syndrome = 0;

	errnum = errnum ?: EIO;
	sysfs_read_number(&status, COMMAND_STATS "last_failed_mbox_status", card->node, command);
	sysfs_read_number(&syndrome, COMMAND_STATS "last_failed_syndrome", card->node, command);
	if (!status)
		return error_set(errnum,
				 "%s failed on %s: %s; the kernel gave no status or syndrome",
				 command, card->caps.device, strerror(errnum));
	return error_set(errnum,
			 "%s failed on %s: %s; its last failure had status %#llx (%s), syndrome %#llx",
			 command, card->caps.device, strerror(errnum), status,
			 status_meaning(status), syndrome);
}

static uint64_t whole_pages(uint64_t bytes)
{
	return roundup(bytes, sysconf(_SC_PAGESIZE));
}

int dma_fail_pin(const struct dma_card *card, const char *command, int errnum, uint64_t bytes)
{
	uint64_t need_bytes = __atomic_load_n(&pinned_bytes, __ATOMIC_RELAXED) +
			      whole_pages(bytes) + UNCOUNTED_PAGES * whole_pages(1);
	struct rlimit limit;

	if ((errnum != ENOMEM && errnum != EPERM) || getrlimit(RLIMIT_MEMLOCK, &limit) ||
	    limit.rlim_cur >= need_bytes)
		return dma_fail_errno(card, command, errnum);
	return error_set(ENOMEM,
			 "%s failed on %s: the memlock limit is %ju KiB and %s needs at least %ju KiB; raise it with \"ulimit -l\" or in /etc/security/limits.conf",
			 command, card->caps.device, (uintmax_t)limit.rlim_cur / 1024,
			 program_invocation_short_name, (uintmax_t)need_bytes / 1024);
}

void dma_count_pinned(uint64_t bytes)
{
	__atomic_add_fetch(&pinned_bytes, whole_pages(bytes), __ATOMIC_RELAXED);
}

void dma_count_unpinned(uint64_t bytes)
{
	__atomic_sub_fetch(&pinned_bytes, whole_pages(bytes), __ATOMIC_RELAXED);
}
