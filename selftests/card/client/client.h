/* SPDX-License-Identifier: GPL-2.0 */
/*
 * card-client uses the card through libmlx5 and prints what happens, for the suites
 * to judge. It spells out its own offsets, and uses no header of the card.
 */
#ifndef CARD_CLIENT_H
#define CARD_CLIENT_H

#include <err.h>
#include <errno.h>
#include <infiniband/mlx5dv.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define HOST_ADDRESS	"0000:5e:00.0"
#define DPU_ADDRESS	"0000:03:00.0"
#define ACCESS_KEY_LEN	32
#define SIGNALED	IBV_SEND_SIGNALED
#define FENCED		(IBV_SEND_SIGNALED | IBV_SEND_FENCE)

/* Prints "WHAT: ERROR" and exits unless @ok. A failure is an outcome, so it goes to stdout. */
void must(bool ok, const char *what);
/* For a call that returns an errno value. */
void must_succeed(int err, const char *what);
uint64_t now_ns(void);

/* device.c */

struct device {
	struct ibv_context *verbs;
	struct ibv_pd *pd;
	uint32_t pdn;
};

/* Memory, as a work request names it. */
struct region {
	uint8_t *data;
	uint32_t lkey;
};

/* What the DPU must know to reach the host's memory. */
struct descriptor {
	uint32_t vhca, index;
	uint64_t address, length;
	uint8_t access_key[ACCESS_KEY_LEN];
};

struct export {
	struct descriptor descriptor;
	uint8_t *data;
	struct mlx5dv_devx_umem *umem;
	struct mlx5dv_devx_obj *key;
};

/* Changes to the command @name, each "OFFSET/WIDTH=VALUE", "OFFSET^", "in=N" or "out=N". */
void edit_command(const char *name, char **edits);
void device_open(struct device *device, const char *address);
void device_new_pd(struct device *device);
void device_describe(const struct device *device);
uint8_t *allocate(size_t length);
struct region region_new(const struct device *device, size_t length, int access);
void export_new(struct export *export, const struct device *device, size_t length);
void export_allow(const struct device *device, const struct descriptor *descriptor);
struct region alias_new(const struct device *device, const struct descriptor *descriptor);

/* queue.c */

struct queue {
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_qp_ex *ex;
};

struct outcome {
	/* False if nothing completed in time. */
	bool completed;
	struct ibv_wc wc;
};

/* The QP is left in the reset state. */
void queue_create(struct queue *queue, const struct device *device, int depth, int cq_len);
/* Fills in the attributes that take a QP to @state, and returns their mask. */
int queue_attributes(const struct queue *queue, enum ibv_qp_state state, struct ibv_qp_attr *attr);
void queue_connect(struct queue *queue, enum ibv_qp_state last);
void queue_new(struct queue *queue, const struct device *device, int depth);
/* Adds to a batch that ibv_wr_start() has begun. */
void queue_add(struct queue *queue, struct region to, struct region from, size_t length, int flags);
void queue_post(struct queue *queue, struct region to, struct region from, size_t length,
		int flags);
struct outcome queue_poll(struct queue *queue, int timeout_ms);
/* Sleeps on the completion channel in place of polling. */
struct outcome queue_sleep(struct queue *queue, int timeout_ms);
void print_outcome(struct outcome outcome);
/* Posts a copy and waits for it. If it fails, prints that and exits. */
void queue_copy(struct queue *queue, struct region to, struct region from, size_t length,
		int flags);

static inline struct region at(struct region base, size_t offset)
{
	return (struct region){ base.data + offset, base.lkey };
}

/* cases.c, pair.c and rdma.c. Each takes the words that follow its name. */

void run_case(char **args);
void run_rdma(char **args);
void run_serve(char **args);
void run_exchange(char **args);
void run_flood(char **args);
void run_time(char **args);

#endif
