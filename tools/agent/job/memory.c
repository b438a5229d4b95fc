// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "memory.h"

/* Our largest request and a completion, on mlx5 or rxe, in rings rounded up to a power of two. */
#define ENTRY_BYTES	(2ULL * (512 + 128))
#define SPARE_ENTRIES	16
#define QUEUE_PAGES	4
/* No transport pins more than these messages and a queue of this depth. */
#define TRANSPORT_BYTES	(160 << 10)
#define TRANSPORT_DEPTH	32

/* All that the process has pinned or is about to pin. */
static uint64_t planned_bytes;

void memory_raise_lock_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_MEMLOCK, &limit);
}

uint64_t memory_queue_bytes(uint32_t depth)
{
	return (depth + SPARE_ENTRIES) * ENTRY_BYTES + QUEUE_PAGES * sysconf(_SC_PAGESIZE);
}

uint64_t memory_plan_pinning(uint32_t flows, uint64_t size_bytes, uint32_t queues, uint32_t depth)
{
	uint64_t bytes = flows * (roundup(size_bytes, sysconf(_SC_PAGESIZE)) +
				  queues * memory_queue_bytes(depth));

	planned_bytes = bytes + TRANSPORT_BYTES + memory_queue_bytes(TRANSPORT_DEPTH);
	return bytes;
}

void memory_plan_more(uint64_t bytes)
{
	planned_bytes += bytes;
}

int memory_pin_error(int errnum, const char *action)
{
	struct rlimit limit;

	if ((errnum != ENOMEM && errnum != EPERM) || getrlimit(RLIMIT_MEMLOCK, &limit) ||
	    limit.rlim_cur >= planned_bytes)
		return error_errno(errnum, "cannot %s", action);
	return error_set(ENOMEM,
			 "cannot %s: the memlock limit is %ju KiB and the agent needs %ju KiB; raise it with \"ulimit -l\" or in /etc/security/limits.conf",
			 action, (uint64_t)limit.rlim_cur / 1024, howmany(planned_bytes, 1024));
}
