// SPDX-License-Identifier: GPL-2.0
/* Compares a buffer with a file, a chunk at a time. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "results/reference.h"

#define CHUNK_BYTES	(128 << 10)

int reference_compare(int fd, const char *name, const unsigned char *data, uint64_t len)
{
	unsigned char expected[CHUNK_BYTES];

	for (uint64_t at = 0; at < len; at += CHUNK_BYTES) {
		size_t chunk = len - at < CHUNK_BYTES ? len - at : CHUNK_BYTES, i = 0;
		int err = file_read_at(fd, name, expected, chunk, at);

		if (err)
			return err;
		if (!memcmp(data + at, expected, chunk))
			continue;
		while (i < chunk - 1 && data[at + i] == expected[i])
			i++;
		return error_set(EILSEQ,
				 "the data differs from %s at offset %" PRIu64
				 ": 0x%02x arrived, and the file has 0x%02x",
				 name, at + i, data[at + i], expected[i]);
	}
	return 0;
}
