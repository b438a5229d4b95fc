// SPDX-License-Identifier: GPL-2.0
/* Checks that a run moved all of the data, and overwrote nothing else. */
#include <linux/random.h>
#include <linux/sched/signal.h>
#include <linux/string.h>
#include <linux/xxhash.h>

#include "internal.h"

/* The check yields, and looks for a failure or a signal, after this many bytes. */
#define CHUNK_BYTES	SZ_1M

#define for_each_chunk(at, n, len) \
	for ((at) = 0; (n) = min_t(u64, (len) - (at), CHUNK_BYTES), (n); (at) += (n))

static u8 *slot_data(const struct dpuscope_job *job, u32 direction, u64 slot)
{
	return job->buffer->data + dpuscope_layout_data(&job->layout, direction, slot);
}

static u8 *tail_guard(const struct dpuscope_job *job)
{
	return job->buffer->data + job->layout.bytes;
}

static int host_digest(struct dpuscope_job *job, u32 direction, u64 offset, u64 len,
		       struct dpuscope_digest *digest)
{
	const u8 *data = slot_data(job, direction, 0) + offset;
	struct xxh64_state state;
	u64 at, n;
	int ret;

	xxh64_reset(&state, 0);
	for_each_chunk(at, n, len) {
		xxh64_update(&state, data + at, n);
		ret = dpuscope_job_yield(job);
		if (ret)
			return ret;
	}
	digest->hash = xxh64_digest(&state);
	digest->first_byte = data[0];
	return 0;
}

static bool dpu_slot_used(const struct dpuscope_job *job, u64 slot)
{
	return dpuscope_dpu_slot_used(&job->dpu_window, slot, job->run.count, job->params.queues);
}

/*
 * Takes the digest that a range of the DPU's window must have after a to-dpu run: each slot that
 * the run used holds the source, and every other byte holds poison.
 */
static int expected_digest(struct dpuscope_job *job, u64 offset, u64 len,
			   struct dpuscope_digest *digest)
{
	u64 stride = job->dpu_window.stride, size = job->params.size_bytes;
	u64 at, within, n, unyielded = 0;
	struct xxh64_state state;
	const u8 *piece;
	u8 poison[256];

	memset(poison, job->poison, sizeof(poison));
	xxh64_reset(&state, 0);
	for (at = offset; at < offset + len; at += n) {
		within = at % stride;
		if (within < size && dpu_slot_used(job, at / stride)) {
			piece = slot_data(job, DPUSCOPE_TO_DPU, 0) + within;
			n = min_t(u64, size - within, CHUNK_BYTES);
		} else {
			piece = poison;
			n = min_t(u64, stride - within, sizeof(poison));
		}
		n = min(n, offset + len - at);
		xxh64_update(&state, piece, n);
		if (at == offset)
			digest->first_byte = piece[0];
		unyielded += n;
		if (unyielded < CHUNK_BYTES)
			continue;
		unyielded = 0;
		if (dpuscope_job_yield(job))
			break;
	}
	digest->hash = xxh64_digest(&state);
	return dpuscope_job_error(job);
}

/* Takes the digest of a direction's source or destination, on the host or on the DPU. */
static int digest_end(struct dpuscope_job *job, u32 direction, bool source, u64 offset, u64 len,
		      struct dpuscope_digest *digest)
{
	bool on_dpu = direction == DPUSCOPE_TO_HOST ? source : !source;

	if (on_dpu)
		return job->dev->engine->digest(job, direction, offset, len, digest);
	if (offset + len > job->params.size_bytes)
		return expected_digest(job, offset, len, digest);
	return host_digest(job, direction, offset, len, digest);
}

static int generate(struct dpuscope_job *job)
{
	u8 *data = slot_data(job, DPUSCOPE_TO_DPU, 0);
	u64 size = job->params.size_bytes;
	u64 seed = get_random_u64();
	__le64 word;
	u64 at;

	for (at = 0; at < size; at += sizeof(word)) {
		word = cpu_to_le64(dpuscope_plan_fill(seed, at / sizeof(word)));
		if (size - at >= sizeof(word))
			memcpy(data + at, &word, sizeof(word));
		else
			memcpy(data + at, &word, size - at);
		if (!(at % CHUNK_BYTES) && dpuscope_job_yield(job))
			break;
	}
	return dpuscope_job_error(job);
}

static int replicate(struct dpuscope_job *job)
{
	const u8 *first = slot_data(job, DPUSCOPE_TO_DPU, 0);
	u64 slot, at, n;

	for (slot = 1; slot < job->layout.slots; slot++) {
		for_each_chunk(at, n, job->params.size_bytes) {
			memcpy(slot_data(job, DPUSCOPE_TO_DPU, slot) + at, first + at, n);
			if (dpuscope_job_yield(job))
				return dpuscope_job_error(job);
		}
	}
	return 0;
}

int dpuscope_check_setup(struct dpuscope_job *job)
{
	struct dpuscope_digest digest;
	u32 direction;
	int ret;

	if (dpuscope_job_has(job, DPUSCOPE_TO_DPU)) {
		ret = job->params.fill ? generate(job) : 0;
		ret = ret ?: replicate(job);
		if (ret)
			return ret;
	}
	if (!job->checking)
		return 0;

	dpuscope_for_each_flow(direction, job) {
		ret = digest_end(job, direction, true, 0, job->params.size_bytes, &digest);
		if (ret)
			return ret;
		job->flow[direction].source_hash = digest.hash;
		job->flow[direction].source_first_byte = digest.first_byte;
	}

	/* The guard may cover data that the user put in the buffer, so that is saved. */
	memcpy(job->saved_guard, tail_guard(job), DPUSCOPE_GUARD_BYTES);
	job->guard_saved = dpuscope_job_has(job, DPUSCOPE_TO_HOST);
	return 0;
}

void dpuscope_check_teardown(struct dpuscope_job *job)
{
	if (job->guard_saved)
		memcpy(tail_guard(job), job->saved_guard, DPUSCOPE_GUARD_BYTES);
}

/* The poison changes with each run, and differs from the first byte of the data. */
static u8 choose_poison(const struct dpuscope_job *job)
{
	static const u8 bytes[] = { 0xa5, 0x5a, 0xc3, 0x3c };
	u64 i = job->nr_runs;
	u8 poison;

	do
		poison = bytes[i++ % ARRAY_SIZE(bytes)];
	while (poison == job->flow[DPUSCOPE_TO_HOST].source_first_byte ||
	       poison == job->flow[DPUSCOPE_TO_DPU].source_first_byte);
	return poison;
}

int dpuscope_check_poison(struct dpuscope_job *job)
{
	u8 *region = job->buffer->data + job->layout.base[DPUSCOPE_TO_HOST];
	u64 at, n;

	job->poison = choose_poison(job);
	if (!job->checking || !dpuscope_job_has(job, DPUSCOPE_TO_HOST))
		return 0;
	for_each_chunk(at, n, job->layout.extent + DPUSCOPE_GUARD_BYTES) {
		memset(region + at, job->poison, n);
		if (dpuscope_job_yield(job))
			break;
	}
	return dpuscope_job_error(job);
}

static int wrong_byte(struct dpuscope_job *job, u32 direction, u64 offset, u8 found, u8 expected)
{
	bool in_window = direction == DPUSCOPE_TO_DPU && job->dpu_window.slots > 1;

	return dpuscope_job_fail(job, -EILSEQ,
				 "%s: wrong data at offset %llu%s: 0x%02x in place of 0x%02x%s",
				 dpuscope_direction_names[direction], offset,
				 in_window ? " of the DPU's window" : "", found, expected,
				 found == job->poison ? ", so it may never have arrived" : "");
}

/* Halves the range that holds the first difference, until it is one byte. */
static int locate(struct dpuscope_job *job, u32 direction, u64 len)
{
	struct dpuscope_digest source, copy;
	u64 offset = 0, half;
	int ret;

	while (len) {
		half = (len + 1) / 2;
		ret = digest_end(job, direction, true, offset, half, &source) ?:
		      digest_end(job, direction, false, offset, half, &copy);
		if (ret)
			return ret;
		if (source.first_byte != copy.first_byte)
			return wrong_byte(job, direction, offset, copy.first_byte,
					  source.first_byte);
		if (source.hash == copy.hash) {
			offset += half;
			len -= half;
		} else {
			len = len > 1 ? half : 0;
		}
	}
	return dpuscope_job_fail(job, -EILSEQ, "%s: the source's data changed during the job",
				 dpuscope_direction_names[direction]);
}

static int expect_poison(struct dpuscope_job *job, const u8 *from, const u8 *to)
{
	const u8 *bad;
	u64 at, n;

	for_each_chunk(at, n, to - from) {
		bad = memchr_inv(from + at, job->poison, n);
		if (bad)
			return dpuscope_job_fail(job, -EILSEQ,
						 "to-host: the guard byte at offset %llu of the buffer was overwritten: more was moved than was asked for",
						 (u64)(bad - job->buffer->data));
		if (dpuscope_job_yield(job))
			break;
	}
	return dpuscope_job_error(job);
}

static int expect_copy(struct dpuscope_job *job, const u8 *data)
{
	const u8 *first = slot_data(job, DPUSCOPE_TO_HOST, 0);
	u64 at, n;

	for_each_chunk(at, n, job->params.size_bytes) {
		if (memcmp(data + at, first + at, n)) {
			while (--n && data[at] == first[at])
				at++;
			return wrong_byte(job, DPUSCOPE_TO_HOST, at, data[at], first[at]);
		}
		if (dpuscope_job_yield(job))
			break;
	}
	return dpuscope_job_error(job);
}

/* Slot 0 has passed. Each other slot that was used must equal it, and the rest hold poison. */
static int verify_window(struct dpuscope_job *job, u64 used)
{
	const struct dpuscope_layout *l = &job->layout;
	const u8 *data, *start, *end;
	u64 turn, slot;
	int ret = 0;

	for (turn = 0; turn < l->slots && !ret; turn++) {
		slot = dpuscope_layout_slot(l, turn);
		data = slot_data(job, DPUSCOPE_TO_HOST, slot);
		start = data - l->offset;
		end = slot < l->slots - 1 ? start + l->stride :
					    tail_guard(job) + DPUSCOPE_GUARD_BYTES;
		if (turn >= used)
			ret = expect_poison(job, start, end);
		else
			ret = (turn ? expect_copy(job, data) : 0) ?:
			      expect_poison(job, start, data) ?:
			      expect_poison(job, data + l->size, end);
	}
	return ret;
}

/* Slot 0 has passed. One digest covers the other slots, and the poison around them. */
static int verify_dpu_window(struct dpuscope_job *job)
{
	u64 len = job->dpu_window.bytes;
	struct dpuscope_digest expected, found;
	int ret;

	ret = digest_end(job, DPUSCOPE_TO_DPU, true, 0, len, &expected) ?:
	      digest_end(job, DPUSCOPE_TO_DPU, false, 0, len, &found);
	if (ret || expected.hash == found.hash)
		return ret;
	return locate(job, DPUSCOPE_TO_DPU, len);
}

static int verify(struct dpuscope_job *job, u32 direction)
{
	u64 size = job->params.size_bytes;
	struct dpuscope_digest digest;
	u64 copies = 1;
	int ret;

	ret = digest_end(job, direction, false, 0, size, &digest);
	if (ret)
		return ret;
	if (digest.hash != job->flow[direction].source_hash)
		return locate(job, direction, size);

	if (direction == DPUSCOPE_TO_HOST) {
		copies = min(job->run.count, job->layout.slots);
		ret = verify_window(job, copies);
	} else if (job->dpu_window.slots > 1) {
		copies = min(job->run.count, job->dpu_window.slots);
		ret = verify_dpu_window(job);
	}
	if (ret)
		return ret;
	job->run.flow[direction].verified_bytes = copies * size;
	return 0;
}

int dpuscope_check_verify(struct dpuscope_job *job)
{
	u32 direction;
	int ret;

	if (!job->checking)
		return 0;
	dpuscope_for_each_flow(direction, job) {
		ret = verify(job, direction);
		if (ret)
			return ret;
	}
	return 0;
}

int dpuscope_check_again(const struct dpuscope_buffer *buf, u64 len, u64 hash,
			 struct dpuscope_error *err)
{
	const u8 *data = buf->data;
	struct xxh64_state state;
	u64 at, n;

	xxh64_reset(&state, 0);
	for_each_chunk(at, n, len) {
		xxh64_update(&state, data + at, n);
		cond_resched();
		if (fatal_signal_pending(current))
			return dpuscope_error_set(err, -EINTR, "interrupted by a signal");
	}
	if (xxh64_digest(&state) == hash)
		return 0;
	return dpuscope_error_set(err, -EILSEQ,
				  "the data changed after it was checked, so another sender has written to the buffer; send it again");
}
