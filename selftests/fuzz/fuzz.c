// SPDX-License-Identifier: GPL-2.0
#include <json.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "base/byteorder.h"
#include "trace/join.h"
#include "trace/overview.h"
#include "uapi/dpuscope_wire.h"

int fuzz_file(const char *text, size_t len)
{
	static int fd = -1;

	if (fd < 0)
		fd = memfd_create("input", 0);
	if (ftruncate(fd, len) || pwrite(fd, text, len, 0) != (ssize_t)len)
		abort();
	return fd;
}

const char *fuzz_path(const char *text, size_t len)
{
	static char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fuzz_file(text, len));
	return path;
}

void *fuzz_block(const char *text, size_t len, size_t bytes)
{
	void *block = calloc(1, bytes);

	assert(block);
	return memcpy(block, text, len < bytes ? len : bytes);
}

size_t fuzz_message_bytes(const char *text, size_t len)
{
	const struct dpuscope_wire_header *header = (const void *)text;

	return len < sizeof(*header) ? len : le16_to_cpu(header->len);
}

void fuzz_check_text(const char *text, size_t room)
{
	assert(strnlen(text, room) < room);
	for (; *text; text++)
		assert(!iscntrl((unsigned char)*text));
}

static int check_sample(void *arg __maybe_unused, struct timeline_device *device,
			const struct timeline_sample *sample)
{
	/* A name with no delta would be shown as a count of zero. */
	assert((unsigned int)__builtin_popcountll(sample->present) <= sample->raw->nr);
	fuzz_check_text(device->name, sizeof(device->name));
	for (unsigned int i = 0; timeline_next(sample->present, &i); i++)
		fuzz_check_text(device->counters[i].name, sizeof(device->counters[i].name));
	return 0;
}

static int ignore_row(void *arg __maybe_unused, uint64_t time_ns __maybe_unused,
		      uint64_t cycles __maybe_unused, const struct join_cells *cells __maybe_unused)
{
	return 0;
}

void fuzz_check_timeline(struct timeline *timeline)
{
	const struct timeline_visitor visitor = { .sample = check_sample };
	struct overview *overview = NULL;

	if (!timeline_scan(timeline)) {
		assert(!timeline_replay(timeline, &visitor));
		if (timeline_has_tracks(timeline))
			assert(!overview_build(timeline, 7, &overview));
		if (timeline_has_tracks(timeline) && timeline->nr_main == 1)
			assert(!join_replay(timeline, ignore_row, NULL));
	}
	free(overview);
	timeline_free(timeline);
}

/* json-c's usual hash has a random seed, which would make two passes differ. */
int LLVMFuzzerInitialize(int *argc __maybe_unused, char ***argv __maybe_unused)
{
	return json_global_set_string_hash(JSON_C_STR_HASH_PERLLIKE);
}

int LLVMFuzzerTestOneInput(const char *data, size_t len)
{
	char *text = fuzz_block(data, len, len + 1);

	fuzz(text, len);
	free(text);
	return 0;
}
