// SPDX-License-Identifier: GPL-2.0
/* Times memcpy() in memory of its own. */
#include <math.h>
#include <numa.h>
#include <numaif.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/util.h"
#include "results/baseline.h"
#include "results/stats.h"

/* A larger size is measured with this one, which spares a shared server its memory. */
#define MEMCPY_MAX_BYTES	(64 << 20)
#define MEMCPY_BATCH_BYTES	(1 << 20)
#define MEMCPY_BATCHES		5

/* numa_alloc_onnode() is avoided, because it prints its failures. */
static void prefer_node(void *memory, size_t bytes, int node)
{
	struct bitmask *mask;

	if (node < 0 || numa_available() < 0)
		return;
	mask = numa_bitmask_setbit(numa_allocate_nodemask(), node);
	mbind(memory, bytes, MPOL_PREFERRED, mask->maskp, mask->size + 1, 0);
	numa_free_nodemask(mask);
}

static double time_batch(char *to, const char *from, size_t bytes)
{
	size_t count = MEMCPY_BATCH_BYTES / bytes ?: 1;
	uint64_t start_ns = monotonic_ns();

	for (size_t i = 0; i < count; i++) {
		memcpy(to, from, bytes);
		/* Without this, the compiler would copy only once. */
		asm volatile("" : : "r"(to) : "memory");
	}
	return 1e9 * count * bytes / (monotonic_ns() - start_ns);
}

double baseline_memcpy_bytes_per_s(uint64_t size_bytes, int node)
{
	size_t bytes = size_bytes < MEMCPY_MAX_BYTES ? size_bytes : MEMCPY_MAX_BYTES;
	size_t half = (bytes + 63) & ~(size_t)63;
	double rates[MEMCPY_BATCHES];
	char *memory;

	if (memory_check(2 * half, "timing memcpy()"))
		return NAN;
	memory = mmap(NULL, 2 * half, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED) {
		error_errno(errno, "cannot map memory to time memcpy()");
		return NAN;
	}
	prefer_node(memory, 2 * half, node);
	memset(memory, 1, 2 * half);
	for (size_t i = 0; i < ARRAY_SIZE(rates); i++)
		rates[i] = time_batch(memory + half, memory, bytes);
	munmap(memory, 2 * half);
	return stats_median(rates, ARRAY_SIZE(rates)).median;
}
