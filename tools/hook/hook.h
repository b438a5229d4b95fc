/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The inside of libdpuscope-verbs.so. Posts and polls are inline calls through
 * tables in the provider's own objects, so the library swaps entries of those
 * tables and keeps the originals in a struct hook_object.
 *
 * Every function here keeps errno, and none can fail: what cannot be counted is
 * passed through.
 */
#ifndef DPUSCOPE_HOOK_HOOK_H
#define DPUSCOPE_HOOK_HOOK_H

#include <infiniband/verbs.h>
#include <stddef.h>

#include "base/util.h"
#include "hook/ledger.h"

#define likely(condition)	__builtin_expect(!!(condition), 1)
#define unlikely(condition)	__builtin_expect(!!(condition), 0)
#define noinline		__attribute__((__noinline__))

/* A preloaded library is in the static TLS block, which needs no call to reach. */
#define __static_tls		__attribute__((__tls_model__("initial-exec")))

/* Hidden symbols let the compiler reach our own data directly. */
#pragma GCC visibility push(hidden)

#define HOOK_MAX_DEVICES	1024

enum hook_kind {
	HOOK_CONTEXT,
	HOOK_QP,
	HOOK_CQ,
};

struct hook_context_ops {
	struct ibv_context_ops base;
	struct ibv_cq_ex *(*create_cq_ex)(struct ibv_context *context,
					  struct ibv_cq_init_attr_ex *attr);
	struct ibv_qp *(*create_qp_ex)(struct ibv_context *context,
				       struct ibv_qp_init_attr_ex *attr);
};

/* The originals keep the provider's own names and types. */
#define HOOK_WR(name)	typeof(((struct ibv_qp_ex *)NULL)->wr_##name)

struct hook_qp_ops {
	HOOK_WR(atomic_cmp_swp) wr_atomic_cmp_swp;
	HOOK_WR(atomic_fetch_add) wr_atomic_fetch_add;
	HOOK_WR(bind_mw) wr_bind_mw;
	HOOK_WR(local_inv) wr_local_inv;
	HOOK_WR(rdma_read) wr_rdma_read;
	HOOK_WR(rdma_write) wr_rdma_write;
	HOOK_WR(rdma_write_imm) wr_rdma_write_imm;
	HOOK_WR(send) wr_send;
	HOOK_WR(send_imm) wr_send_imm;
	HOOK_WR(send_inv) wr_send_inv;
	HOOK_WR(send_tso) wr_send_tso;
	HOOK_WR(set_inline_data) wr_set_inline_data;
	HOOK_WR(set_inline_data_list) wr_set_inline_data_list;
	HOOK_WR(set_sge) wr_set_sge;
	HOOK_WR(set_sge_list) wr_set_sge_list;
	HOOK_WR(complete) wr_complete;
	HOOK_WR(abort) wr_abort;
	void (*wr_atomic_write)(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr,
				const void *value);
};

struct hook_cq_ops {
	int (*start_poll)(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr);
	int (*next_poll)(struct ibv_cq_ex *cq);
	uint32_t (*read_qp_num)(struct ibv_cq_ex *cq);
	bool has_length;
};

/*
 * One of the provider's objects, with its original functions. These are never freed, only used
 * again, so any thread may keep a pointer to one.
 */
struct hook_object {
	/* This is @address, or NULL while another device's object lives at that address. */
	const void *key;
	const void *address;
	struct hook_object *next;
	enum hook_kind kind;
	unsigned int device;
	union {
		struct hook_context_ops context;
		struct hook_qp_ops qp;
		struct hook_cq_ops cq;
	};
};

/* The object that a thread used last, and the counts of that object's device. */
struct hook_cursor {
	struct hook_object *object;
	struct ledger_counts *counts;
};

/* A request that the provider has not accepted or refused yet. Only timing sets id and flags. */
struct hook_request {
	const void *key;
	enum hook_api api;
	unsigned int flags;
	uint64_t bytes;
	uint64_t wr_id;
};

/* A thread's state. It has cursors for the classic calls, extended polling and ibv_wr_*(). */
struct hook_thread {
	struct hook_cursor context;
	struct hook_cursor cq;
	struct hook_cursor qp;
	/* HOOK_ROW() of the one request that is being built on @qp, or 0, and its length so far. */
	size_t open_row;
	uint64_t open_bytes;
	uint64_t open_wr_id;
	unsigned int open_flags;
	/* The requests of longer batches and lists. While there are any, @qp points nowhere. */
	struct hook_request *staged;
	size_t nr_staged;
	size_t room;
	/* The thread's sheet for each device. This is NULL until the thread first counts. */
	struct ledger_counts **sheets;
};

extern __thread struct hook_thread hook_thread __static_tls;

/* A cursor that points nowhere points to this, whose key matches nothing. */
extern struct hook_object hook_no_object;

/* store.c */

/* This says that the process is timed. It is settled before the first object is patched. */
extern bool hook_timing;

/* The lock guards the objects, the devices and the ledger. No provider is called under it. */
void hook_lock(void);
void hook_unlock(void);

/* Needs the lock. Returns an index for hook_sheet(), or HOOK_MAX_DEVICES if there is no room. */
unsigned int hook_device(const struct ibv_context *context);

static inline const char *hook_device_name(const struct ibv_context *context)
{
	return context->device ? context->device->name : "unknown";
}

/* Reads the first line of a file, without its newline. On failure @line is empty. */
void hook_read_line(const char *path, char *line, size_t size);

/* Returns the calling thread's counts. Only its first call for a device takes the lock. */
struct ledger_counts *hook_sheet(unsigned int device);

/* Appends to hook_thread.staged, which only ever grows. Returns NULL if there is no memory. */
struct hook_request *hook_stage(const void *key, enum hook_api api, uint64_t bytes);

/* Tells readers that something went uncounted. */
void hook_note_loss(void);

/* object.c */

/* Takes no lock. A wrapper always finds its object, which is added before it is patched. */
struct hook_object *hook_find(const void *address, enum hook_kind kind);

/* Needs the lock. Adds an object that the provider has just made, or returns NULL. */
struct hook_object *hook_add(const void *address, enum hook_kind kind,
			     const struct ibv_context *context);

void hook_seek(struct hook_cursor *cursor, const void *address, enum hook_kind kind);

/* post.c, batch.c and poll.c. Each ignores NULL, and an object that it has patched already. */

void hook_adopt_context(struct ibv_context *context);
void hook_adopt_qp(struct ibv_qp_ex *qp);
void hook_adopt_cq(struct ibv_cq_ex *cq, uint64_t wc_flags);
int hook_poll_cq(struct ibv_cq *cq, int nr, struct ibv_wc *wc);
int hook_poll_cq_timed(struct ibv_cq *cq, int nr, struct ibv_wc *wc);
int hook_req_notify_cq(struct ibv_cq *cq, int solicited_only);

/* Returns what to make an extended CQ with: @attr, or @copy with the flags that timing needs. */
struct ibv_cq_init_attr_ex *hook_cq_attr(struct ibv_cq_init_attr_ex *attr,
					 struct ibv_cq_init_attr_ex *copy);

/* Counting */

static inline struct ledger_sheet *hook_sheet_of(struct ledger_counts *counts)
{
	return (struct ledger_sheet *)counts;
}

/* Rows and cells are found by their offsets, which saves the timed path two multiplications. */
#define HOOK_ROW(api)	((api) * LEDGER_NR_BUCKETS * sizeof(struct ledger_cell))

static inline enum hook_api hook_api_of_row(size_t row)
{
	return row / HOOK_ROW(1);
}

#define HOOK_CELL(bucket)	((bucket) * sizeof(struct ledger_cell))

/* This is indexed by the log2 of a length, rounded up. A length of 0 has the index 63. */
static const uint8_t hook_bucket_offsets[64] = {
	[7 ... 9]	= HOOK_CELL(1),
	[10]		= HOOK_CELL(2),
	[11 ... 12]	= HOOK_CELL(3),
	[13 ... 16]	= HOOK_CELL(4),
	[17 ... 18]	= HOOK_CELL(5),
	[19 ... 20]	= HOOK_CELL(6),
	[21 ... 22]	= HOOK_CELL(7),
	[23 ... 62]	= HOOK_CELL(8),
};

static inline struct ledger_cell *hook_cell(struct ledger_counts *counts, size_t row,
					    uint64_t bytes)
{
	size_t order = 63UL - __builtin_clzll(2 * bytes - 1);

	return (struct ledger_cell *)((char *)counts->cells + row + hook_bucket_offsets[order]);
}

static inline void hook_add_to(struct ledger_cell *cell, uint64_t bytes)
{
	cell->count++;
	cell->bytes += bytes;
}

static inline void hook_count(struct ledger_counts *counts, enum hook_api api, uint64_t bytes)
{
	hook_add_to(hook_cell(counts, HOOK_ROW(api), bytes), bytes);
}

static inline void hook_settle(struct ledger_counts *counts, const struct hook_request *request,
			       bool accepted)
{
	if (accepted)
		hook_count(counts, request->api, request->bytes);
	else
		counts->errors[request->api]++;
}

static inline uint64_t hook_sge_bytes(const struct ibv_sge *list, size_t nr)
{
	uint64_t bytes = 0;

	while (list && nr--)
		bytes += list[nr].length;
	return bytes;
}

/* Moves the thread's cursor to @context if need be, and returns it. */
static inline struct hook_cursor hook_context_cursor(const struct ibv_context *context)
{
	if (unlikely(hook_thread.context.object->key != context))
		hook_seek(&hook_thread.context, context, HOOK_CONTEXT);
	return hook_thread.context;
}

#pragma GCC visibility pop

#endif
