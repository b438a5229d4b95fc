// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#ifdef __CHECKER__
/* sparse cannot parse the compiler's vector headers. */
#define XXH_VECTOR 0
#endif
#include <xxhash.h>

#include "base/byteorder.h"
#include "base/error.h"
#include "base/file.h"
#include "base/units.h"
#include "region.h"
#include "task.h"
#include "uapi/dpuscope_plan.h"

/* A huge page on x86, and on arm64 with 4 KiB pages. Elsewhere this is only an alignment. */
#define HUGE_BYTES	(2UL << 20)
/* Data this long spans enough small pages to strain a device's translation cache. */
#define HUGE_FROM_BYTES	(256UL << 10)

int region_map(struct region *region, uint64_t size_bytes)
{
	bool huge = size_bytes >= HUGE_FROM_BYTES;
	size_t align = MAX(huge ? HUGE_BYTES : 0, (size_t)sysconf(_SC_PAGESIZE));
	uint64_t map_bytes = roundup(size_bytes, align) + 3 * align;
	void *map = MAP_FAILED;

	errno = ENOMEM;
	if (map_bytes == (size_t)map_bytes)
		map = mmap(NULL, map_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	if (map == MAP_FAILED)
		return error_errno(errno, "cannot allocate %s", units_bytes(size_bytes).text);
	region->map = map;
	region->map_bytes = map_bytes;
	region->data = (uint8_t *)roundup((uintptr_t)map + DPUSCOPE_GUARD_BYTES, align);
	region->size_bytes = size_bytes;
	/* The kernel may ignore this advice. A guard must not cost a huge page of its own. */
	madvise(map, map_bytes, MADV_NOHUGEPAGE);
	if (huge)
		madvise(region->data, roundup(size_bytes, align), MADV_HUGEPAGE);
	return 0;
}

void region_free(struct region *region)
{
	if (region->map)
		munmap(region->map, region->map_bytes);
}

static size_t piece(uint64_t at, uint64_t end)
{
	return MIN(end - at, TASK_PIECE_BYTES);
}

int region_generate(struct region *region, uint64_t len, uint64_t seed)
{
	uint64_t words = howmany(len, sizeof(__le64));
	__le64 *data = (__le64 *)region->data;
	int ret = 0;

	/* The last word may reach into padding or the guard, which a source does not use. */
	for (uint64_t i = 0; i < words && !ret; i++) {
		data[i] = cpu_to_le64(dpuscope_plan_fill(seed, i));
		if (!(i % (TASK_PIECE_BYTES / sizeof(*data))))
			ret = task_cancelled();
	}
	return ret;
}

int region_load(struct region *region, uint64_t len, int fd, const char *name)
{
	int ret = 0;

	for (uint64_t at = 0; at < len && !ret; at += TASK_PIECE_BYTES)
		ret = task_cancelled() ?:
		      file_read_at(fd, name, region->data + at, piece(at, len), at);
	return ret;
}

int region_replicate(struct region *region, uint64_t len, uint64_t stride)
{
	int ret = 0;

	for (uint64_t to = stride; stride && to < region->size_bytes && !ret; to += stride) {
		for (uint64_t at = 0; at < len && !ret; at += TASK_PIECE_BYTES) {
			memcpy(region->data + to + at, region->data + at, piece(at, len));
			ret = task_cancelled();
		}
	}
	return ret;
}

int region_store(const struct region *region, uint64_t len, const char *name)
{
	return file_write(name, region->data, len, 0);
}

int region_poison(struct region *region, uint8_t poison)
{
	uint64_t len = region->size_bytes + 2 * DPUSCOPE_GUARD_BYTES;
	uint8_t *start = region->data - DPUSCOPE_GUARD_BYTES;
	int ret = 0;

	for (uint64_t at = 0; at < len && !ret; at += TASK_PIECE_BYTES) {
		memset(start + at, poison, piece(at, len));
		ret = task_cancelled();
	}
	return ret;
}

bool region_guards_hold(const struct region *region, uint8_t poison)
{
	const uint8_t *before = region->data - DPUSCOPE_GUARD_BYTES;
	const uint8_t *after = region->data + region->size_bytes;

	for (int i = 0; i < DPUSCOPE_GUARD_BYTES; i++)
		if (before[i] != poison || after[i] != poison)
			return false;
	return true;
}

int region_hash(const struct region *region, uint64_t offset, uint64_t len, uint64_t *hash)
{
	XXH64_state_t state;
	int ret = 0;

	XXH64_reset(&state, 0);
	for (uint64_t at = 0; at < len && !ret; at += TASK_PIECE_BYTES) {
		XXH64_update(&state, region->data + offset + at, piece(at, len));
		ret = task_cancelled();
	}
	*hash = XXH64_digest(&state);
	return ret;
}
