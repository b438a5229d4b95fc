// SPDX-License-Identifier: GPL-2.0
/* Reads numbers, strings and compressed blocks from a trace.dat, within bounds. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "trace/dat.h"
#include "trace/unzstd.h"

/* The largest true block is the formats of all of a kernel's events, at a few MiB. */
#define MAX_BLOCK_BYTES	(64 << 20)

struct dat_input dat_take(struct dat_input *in, uint64_t len)
{
	struct dat_input part = *in;

	in->cut |= len > in->end - in->at;
	in->at = in->cut ? in->end : in->at + len;
	part.end = in->at;
	return part;
}

void dat_get_bytes(struct dat_input *in, void *data, size_t len)
{
	uint64_t at = dat_take(in, len).at;

	if (!in->cut && in->memory)
		memcpy(data, in->memory + at, len);
	else if (!in->cut)
		in->cut = pread(in->file->trace->fd, data, len, at) != (ssize_t)len;
	if (in->cut)
		memset(data, 0, len);
}

uint64_t dat_get(struct dat_input *in, size_t len)
{
	unsigned char bytes[8];
	uint64_t value = 0;

	dat_get_bytes(in, bytes, len);
	for (size_t i = 0; i < len; i++)
		value = value << 8 | bytes[in->file->big_endian ? i : len - 1 - i];
	return value;
}

void dat_get_string(struct dat_input *in, char *text, size_t size)
{
	size_t len = 0;

	while ((text[len] = dat_get(in, 1)))
		len += len < size - 1;
}

/* Makes @out an empty input with room for @len bytes and a NUL. */
static bool make_room(const struct dat_input *in, uint64_t len, struct dat_input *out)
{
	char *memory = !in->cut && len <= MAX_BLOCK_BYTES ? realloc(out->memory, len + 1) : NULL;

	*out = (struct dat_input){ .file = in->file, .memory = memory ?: out->memory };
	if (memory)
		memory[len] = '\0';
	return memory;
}

bool dat_load(struct dat_input *in, uint64_t len, struct dat_input *out)
{
	struct dat_input part = dat_take(in, len);

	if (!make_room(in, len, out))
		return false;
	dat_get_bytes(&part, out->memory, len);
	out->end = part.cut ? 0 : len;
	return !part.cut;
}

/* A block is its packed length, its true length and its data. */
bool dat_unpack(struct dat_input *in, struct dat_input *out)
{
	uint32_t packed_len = dat_get(in, 4), len = dat_get(in, 4);
	struct dat_input packed = {};
	bool whole = dat_load(in, packed_len, &packed);
	uLongf got = len;

	whole = make_room(in, len, out) && whole;
	if (whole && in->file->zstd)
		got = unzstd(in->file->zstd, out->memory, len, packed.memory, packed_len);
	else if (whole)
		whole = !uncompress((Bytef *)out->memory, &got, (Bytef *)packed.memory, packed_len);
	free(packed.memory);
	out->end = whole && got == len ? len : 0;
	return whole && got == len;
}
