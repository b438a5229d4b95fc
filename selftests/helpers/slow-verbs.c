// SPDX-License-Identifier: GPL-2.0
/*
 * slow-verbs [NAME=N]...: writes to its own memory through the last RDMA device, with the habits
 * that the settings below choose. It fails unless each completion has the wr_id that it posted.
 */
#include <err.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define MAX_QPS			8
#define MAX_BATCH		64
#define ID_BASE			0xfeed000000000000ULL

static unsigned long count = 1000, size = 65536, depth = 1, batch = 1, every = 1, qps = 1;
static unsigned long inlined, post_ex, poll_ex, apart, think_us, lag_us, reregister, wrong_key;

static const struct {
	const char *format;
	unsigned long *value;
} settings[] = {
	{ "count=%lu", &count },		/* requests for each queue pair */
	{ "size=%lu", &size },
	{ "depth=%lu", &depth },
	{ "batch=%lu", &batch },		/* requests for each doorbell */
	{ "every=%lu", &every },		/* one in this many is signalled; 0 is sq_sig_all */
	{ "qps=%lu", &qps },			/* they share one completion queue */
	{ "inlined=%lu", &inlined },
	{ "post_ex=%lu", &post_ex },		/* ibv_wr_*() */
	{ "poll_ex=%lu", &poll_ex },		/* ibv_start_poll(), without QP numbers */
	{ "apart=%lu", &apart },		/* a second thread polls */
	{ "think_us=%lu", &think_us },		/* work before each post */
	{ "lag_us=%lu", &lag_us },		/* work before each poll */
	{ "reregister=%lu", &reregister },	/* a new region for each post */
	{ "wrong_key=%lu", &wrong_key },	/* this request, from 1, has a wrong lkey */
};

static struct queue {
	struct ibv_qp *qp;
	unsigned long posted;
	unsigned long ended;
} queues[MAX_QPS];

static struct ibv_pd *pd;
static struct ibv_cq *cq;
static struct ibv_cq_ex *cq_ex;
static struct ibv_mr *mr;
static char *buffer;

static void must(bool succeeded, const char *what)
{
	if (!succeeded)
		err(1, "cannot %s", what);
}

static void take(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (sscanf(word, settings[i].format, settings[i].value) == 1)
			return;
	errx(2, "there is no setting '%s'", word);
}

static uint64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

static void work(unsigned long us)
{
	for (uint64_t start = us ? now_us() : 0; us && now_us() - start < us;)
		;
}

static struct ibv_mr *register_buffer(void)
{
	struct ibv_mr *made = ibv_reg_mr(pd, buffer, 2 * size,
					 IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);

	must(made, "register memory");
	return made;
}

static void connect_to_itself(struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT, .port_num = 1, .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.path_mtu = IBV_MTU_1024, .dest_qp_num = qp->qp_num, .timeout = 14, .retry_cnt = 7,
		.ah_attr = { .is_global = 1, .port_num = 1, .grh.hop_limit = 1 },
	};

	must(!ibv_query_gid(qp->context, 1, 0, &attr.ah_attr.grh.dgid), "read a GID");
	must(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			    IBV_QP_ACCESS_FLAGS), "enter INIT");
	attr.qp_state = IBV_QPS_RTR;
	must(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
			    IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
			    IBV_QP_MIN_RNR_TIMER), "enter RTR");
	attr.qp_state = IBV_QPS_RTS;
	must(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
			    IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC),
	     "enter RTS");
}

static struct ibv_qp *make_qp(void)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC, .sq_sig_all = !every, .pd = pd,
		.cap = { .max_send_wr = depth, .max_recv_wr = 1, .max_send_sge = 1,
			 .max_recv_sge = 1, .max_inline_data = inlined ? size : 0 },
		.comp_mask = IBV_QP_INIT_ATTR_PD | (post_ex ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE,
	};
	struct ibv_qp *qp = ibv_create_qp_ex(pd->context, &attr);

	must(qp, "make a queue pair");
	connect_to_itself(qp);
	return qp;
}

static void set_up(void)
{
	int nr = 0;
	struct ibv_device **devices = ibv_get_device_list(&nr);
	struct ibv_context *context = nr ? ibv_open_device(devices[nr - 1]) : NULL;
	struct ibv_cq_init_attr_ex cq_attr = { .cqe = qps * depth };

	must(context, "open an RDMA device");
	pd = ibv_alloc_pd(context);
	if (poll_ex)
		cq_ex = ibv_create_cq_ex(context, &cq_attr);
	cq = poll_ex ? ibv_cq_ex_to_cq(cq_ex) : ibv_create_cq(context, qps * depth, NULL, NULL, 0);
	buffer = calloc(2, size);
	must(pd && cq && buffer, "set up");
	mr = register_buffer();
	for (unsigned long i = 0; i < qps; i++)
		queues[i].qp = make_qp();
}

static void post_extended(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	ibv_wr_start(qp);
	for (; wr; wr = wr->next) {
		qp->wr_id = wr->wr_id;
		qp->wr_flags = wr->send_flags & IBV_SEND_SIGNALED;
		ibv_wr_rdma_write(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		if (inlined)
			ibv_wr_set_inline_data(qp, buffer, size);
		else
			ibv_wr_set_sge(qp, mr->lkey, (uintptr_t)buffer, size);
	}
	must(!ibv_wr_complete(qp), "post");
}

/* A wr_id holds the queue's index and the request's number, from 1. */
static void post(struct queue *queue)
{
	struct ibv_sge sge = { (uintptr_t)buffer, size, mr->lkey };
	struct ibv_sge wrong = { sge.addr, size, ~mr->lkey };
	struct ibv_send_wr list[MAX_BATCH], *bad;

	work(think_us);
	if (reregister)
		must(!ibv_dereg_mr(register_buffer()), "release memory");
	for (unsigned long i = 0; i < batch; i++) {
		unsigned long number = ++queue->posted;

		list[i] = (struct ibv_send_wr){
			.wr_id = ID_BASE + number * MAX_QPS + (queue - queues),
			.next = i + 1 < batch ? &list[i + 1] : NULL,
			.sg_list = number == wrong_key ? &wrong : &sge, .num_sge = 1,
			.opcode = IBV_WR_RDMA_WRITE,
			.send_flags = (every && !(number % every) ? IBV_SEND_SIGNALED : 0) |
				      (inlined ? IBV_SEND_INLINE : 0),
			.wr.rdma = { sge.addr + size, mr->rkey },
		};
	}
	if (post_ex)
		post_extended(ibv_qp_to_qp_ex(queue->qp), list);
	else
		must(!ibv_post_send(queue->qp, list, &bad), "post");
}

static void complete(uint64_t wr_id, enum ibv_wc_status status)
{
	struct queue *queue = &queues[wr_id % MAX_QPS];
	unsigned long number = queue->ended + (every ?: 1);

	if (status != IBV_WC_SUCCESS)
		errx(3, "%s", ibv_wc_status_str(status));
	if (wr_id != ID_BASE + number * MAX_QPS + (queue - queues))
		errx(1, "a completion has the wr_id %#llx", (unsigned long long)wr_id);
	__atomic_store_n(&queue->ended, number, __ATOMIC_RELEASE);
}

static void poll_once(void)
{
	struct ibv_wc wc[MAX_BATCH];

	work(lag_us);
	if (!poll_ex) {
		for (int i = 0, nr = ibv_poll_cq(cq, MAX_BATCH, wc); i < nr; i++)
			complete(wc[i].wr_id, wc[i].status);
	} else if (!ibv_start_poll(cq_ex, &(struct ibv_poll_cq_attr){})) {
		do {
			complete(cq_ex->wr_id, cq_ex->status);
		} while (!ibv_next_poll(cq_ex));
		ibv_end_poll(cq_ex);
	}
}

static unsigned long ended(const struct queue *queue)
{
	return __atomic_load_n(&queue->ended, __ATOMIC_ACQUIRE);
}

static bool is_finished(void)
{
	for (unsigned long i = 0; i < qps; i++)
		if (ended(&queues[i]) < count)
			return false;
	return true;
}

static void *poll_to_the_end(void *arg)
{
	while (!is_finished())
		poll_once();
	return arg;
}

int main(int argc, char **argv)
{
	pthread_t poller;

	for (int i = 1; i < argc; i++)
		take(argv[i]);
	if (qps > MAX_QPS || !batch || batch > MAX_BATCH || batch > depth || every > depth ||
	    count % batch || count % (every ?: 1))
		errx(2, "these settings would never finish");
	set_up();
	must(!apart || !pthread_create(&poller, NULL, poll_to_the_end, NULL), "start a thread");
	while (!is_finished()) {
		for (struct queue *queue = queues; queue < queues + qps; queue++)
			while (queue->posted < count &&
			       queue->posted + batch - ended(queue) <= depth)
				post(queue);
		if (apart)
			sched_yield();
		else
			poll_once();
	}
	must(!apart || !pthread_join(poller, NULL), "join a thread");
	for (unsigned long i = 0; i < qps; i++)
		must(!ibv_destroy_qp(queues[i].qp), "destroy a queue pair");
	must(!ibv_destroy_cq(cq) && !ibv_dereg_mr(mr), "clean up");
	return 0;
}
