// SPDX-License-Identifier: GPL-2.0
/* Gives the queues and devices of a timed process their records, as the program makes them. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "hook/timed.h"

#define FIRST_RING	64

struct timed_qp *timed_qps[TIMED_CHAINS];
struct timed_cq *timed_cqs[TIMED_CHAINS];

static struct {
	struct ledger_file *file;
	struct timed_device devices[LEDGER_MAX_TIMED_DEVICES];
	unsigned int nr_cqs;
	/* If a record's queue pair is gone, this holds its device's index plus 1. */
	uint8_t spare[LEDGER_MAX_QPS];
} queues;

void timed_forget(void)
{
	if (!queues.file)
		return;
	memset(timed_qps, 0, sizeof(timed_qps));
	memset(timed_cqs, 0, sizeof(timed_cqs));
	memset(&queues, 0, sizeof(queues));
}

/* The functions from here to timed_add_qp() need the hook's lock. */
static struct timed_device *find_device(const struct ibv_context *context)
{
	unsigned int index = hook_device(context);
	struct timed_device *device;

	queues.file = queues.file ?: hook_timed_ledger();
	if (!queues.file || index >= LEDGER_MAX_TIMED_DEVICES)
		return NULL;
	device = &queues.devices[index];
	if (!device->record) {
		device->record = &queues.file->timing.devices[index];
		snprintf(device->record->name, LEDGER_DEVICE_LEN, "%s", hook_device_name(context));
	}
	return device;
}

static unsigned int cq_index(const struct ibv_cq *address)
{
	struct timed_cq **chain = timed_cq_chain(address), *cq;

	if (!address)
		return LEDGER_MAX_CQS;
	cq = timed_find_cq(address);
	if (cq)
		return cq->record - queues.file->timing.cqs;
	if (queues.nr_cqs == LEDGER_MAX_CQS)
		return LEDGER_MAX_CQS;
	cq = malloc(sizeof(*cq));
	if (!cq)
		return LEDGER_MAX_CQS;
	*cq = (struct timed_cq){ address, *chain, &queues.file->timing.cqs[queues.nr_cqs] };
	__atomic_store_n(chain, cq, __ATOMIC_RELEASE);
	return queues.nr_cqs++;
}

static struct ledger_qp *claim_record(unsigned int device)
{
	struct ledger_qp *record = hook_add_qp_record();

	for (unsigned int i = 0; !record && i < LEDGER_MAX_QPS; i++) {
		if (queues.spare[i] == device + 1) {
			queues.spare[i] = 0;
			record = &queues.file->qps[i];
		}
	}
	return record;
}

static struct timed_qp *find_free_qp(uint32_t qp_num)
{
	struct timed_qp **chain = &timed_qps[qp_num % TIMED_CHAINS], *qp = *chain;

	while (qp && qp->context)
		qp = qp->next;
	if (qp)
		return qp;
	qp = calloc(1, sizeof(*qp));
	if (qp) {
		qp->next = *chain;
		__atomic_store_n(chain, qp, __ATOMIC_RELEASE);
	}
	return qp;
}

/* What is still in flight ends with the queue's last event, since nothing is known after that. */
static void abandon_requests(struct timed_qp *qp)
{
	qp->record->trailing_ns += ledger_trailing_ns(qp->record, qp->device->record);
	timed_drop_all(qp, qp->record->span.last_ns);
}

/* A signal's handler leaves the ring to the code that it interrupted. */
static void retire(struct timed_qp *qp)
{
	if (!qp || timed_holds(&qp->lock))
		return;
	timed_lock(&qp->lock);
	abandon_requests(qp);
	qp->context = NULL;
	free(qp->ring);
	qp->ring = NULL;
	timed_unlock(&qp->lock);
	queues.spare[qp->record - queues.file->qps] = qp->device - queues.devices + 1;
}

static void add_qp(struct ibv_qp *verbs, const struct ibv_qp_cap *cap, bool signals_all)
{
	struct timed_device *device = find_device(verbs->context);
	struct timed_request *ring = device ? malloc(FIRST_RING * sizeof(*ring)) : NULL;
	struct ledger_qp *record;
	struct timed_qp *qp;
	unsigned int cq;

	/* A program may close a device without destroying its queue pairs. */
	retire(timed_find_qp(verbs->context, verbs->qp_num));
	qp = ring ? find_free_qp(verbs->qp_num) : NULL;
	record = qp ? claim_record(device - queues.devices) : NULL;
	if (!record) {
		free(ring);
		return;
	}
	cq = cq_index(verbs->send_cq);
	record->cq = record->nr_sharing++ && record->cq != cq ? LEDGER_MAX_CQS : cq;
	/* This keeps the first post off the short way through timed_post_one(). */
	if (!record->span.first_ns)
		record->span.last_ns = UINT64_MAX;
	record->qp_num = verbs->qp_num;
	record->send_queue_size = cap->max_send_wr;
	record->device = device - queues.devices;

	timed_lock(&qp->lock);
	qp->forced_flags = signals_all ? IBV_SEND_SIGNALED : 0;
	qp->failed = false;
	qp->ring = ring;
	qp->mask = FIRST_RING - 1;
	qp->record = record;
	qp->device = device;
	qp->qp_num = verbs->qp_num;
	__atomic_store_n(&qp->context, verbs->context, __ATOMIC_RELEASE);
	timed_unlock(&qp->lock);
}

void timed_add_qp(struct ibv_qp *qp, const struct ibv_qp_cap *cap, bool signals_all)
{
	int errnum = errno;

	if (!hook_timing)
		return;
	hook_lock();
	add_qp(qp, cap, signals_all);
	hook_unlock();
	errno = errnum;
}

void timed_remove_qp(const struct ibv_qp *qp)
{
	int errnum = errno;

	if (!hook_timing)
		return;
	hook_lock();
	retire(timed_find_qp(qp->context, qp->qp_num));
	hook_unlock();
	errno = errnum;
}

void timed_remove_cq(const struct ibv_cq *address)
{
	struct timed_cq *cq = hook_timing ? timed_find_cq(address) : NULL;

	if (cq)
		__atomic_store_n(&cq->cq, NULL, __ATOMIC_RELAXED);
}

void timed_reset_qp(const struct ibv_qp *verbs)
{
	struct timed_qp *qp = hook_timing ? timed_find_qp(verbs->context, verbs->qp_num) : NULL;

	if (!qp)
		return;
	timed_lock(&qp->lock);
	abandon_requests(qp);
	qp->failed = false;
	timed_unlock(&qp->lock);
}

/* The hook's own clock may not be set yet. */
uint64_t timed_begin_registration(void)
{
	return hook_timing ? monotonic_ns() : 0;
}

void timed_end_registration(struct ibv_context *context, uint64_t began_ns, unsigned int count)
{
	uint64_t took_ns = began_ns ? monotonic_ns() - began_ns : 0;
	struct timed_device *device;
	int errnum = errno;

	if (!began_ns)
		return;
	hook_lock();
	device = find_device(context);
	if (device) {
		device->record->registered.count += count;
		device->record->registered.ns += took_ns;
	}
	hook_unlock();
	errno = errnum;
}
