// SPDX-License-Identifier: GPL-2.0
/* Cases in which one process has both functions. Each prints what it sees, a line a step. */
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "client.h"

#define LENGTH		65536
#define PART		4096
#define DEPTH		16
#define WAIT_MS		5000
/* How long to wait for something that must not happen. */
#define QUIET_MS	100

static struct device host, dpu;
static struct export export;
static struct queue queue;
/* The host's memory, and two regions of the DPU, of which @source is all ones. */
static struct region alias, source, scratch;
static char **args;

static bool is(const char *word)
{
	return args[0] && !strcmp(args[0], word);
}

static void print_arrived(const uint8_t *data, size_t length)
{
	size_t count = 0;

	for (size_t i = 0; i < length; i++)
		count += data[i] == 1;
	printf("%zu of %zu bytes arrived\n", count, length);
}

static void read_back(struct queue *on, int flags)
{
	queue_copy(on, scratch, at(alias, LENGTH - 8), 8, flags);
}

static void case_write(void)
{
	queue_copy(&queue, alias, source, LENGTH, SIGNALED);
	read_back(&queue, FENCED);
	print_arrived(export.data, LENGTH);
}

/* Four large writes, each after a small one. It shows where a fault strikes. */
static void case_writes(void)
{
	for (int i = 0; i < 4; i++) {
		struct outcome outcome;

		queue_copy(&queue, at(alias, LENGTH - 8), source, 8, SIGNALED);
		queue_post(&queue, at(alias, i * PART), source, PART, SIGNALED);
		outcome = queue_poll(&queue, 5 * QUIET_MS);
		if (!outcome.completed || outcome.wc.status) {
			print_outcome(outcome);
			return;
		}
		read_back(&queue, FENCED);
		print_arrived(export.data + i * PART, PART);
	}
}

static void case_read(void)
{
	memset(export.data, 1, LENGTH);
	queue_copy(&queue, scratch, alias, LENGTH, SIGNALED);
	print_arrived(scratch.data, LENGTH);
}

static void case_host_to_host(void)
{
	memset(export.data, 1, LENGTH / 2);
	queue_copy(&queue, at(alias, LENGTH / 2), alias, LENGTH / 2, SIGNALED);
	read_back(&queue, FENCED);
	print_arrived(export.data + LENGTH / 2, LENGTH / 2);
}

/* The second copy reads what the first one writes. */
static void case_chain(void)
{
	ibv_wr_start(queue.ex);
	queue.ex->wr_id = 1;
	queue_add(&queue, scratch, source, PART, SIGNALED);
	queue.ex->wr_id = 2;
	queue_add(&queue, at(scratch, PART), scratch, PART, is("fenced") ? FENCED : SIGNALED);
	must_succeed(ibv_wr_complete(queue.ex), "ibv_wr_complete");
	printf("completed %lu", queue_poll(&queue, WAIT_MS).wc.wr_id);
	printf(" then %lu\n", queue_poll(&queue, WAIT_MS).wc.wr_id);
	print_arrived(scratch.data + PART, PART);
}

/* Waits until the first part has arrived. It does not poll, since that would run the card. */
static void await_landing(void)
{
	uint64_t deadline_ns = now_ns() + WAIT_MS * 1000000ULL;

	while (memchr(export.data, 0, PART) && now_ns() < deadline_ns)
		usleep(1000);
}

/* What the host sees of a completed write, after the step that the argument names. */
static void case_held(void)
{
	struct queue other;

	queue_new(&other, &dpu, DEPTH);
	queue_copy(&queue, alias, source, PART, SIGNALED);
	if (is("fenced-read") || is("unfenced-read"))
		read_back(&queue, is("fenced-read") ? FENCED : SIGNALED);
	else if (is("fenced-read-on-another-qp"))
		read_back(&other, FENCED);
	else if (is("read-of-the-same-bytes"))
		queue_copy(&other, scratch, alias, PART, SIGNALED);
	else if (is("fenced-local-copy"))
		queue_copy(&queue, scratch, source, 8, FENCED);
	else if (is("next-write"))
		queue_copy(&queue, at(alias, PART), source, 8, SIGNALED);
	else if (is("destroy"))
		must_succeed(ibv_destroy_qp(queue.qp), "ibv_destroy_qp");
	else if (is("waiting"))
		await_landing();
	usleep(QUIET_MS * 1000);
	print_arrived(export.data, PART);
}

/* A copy that is wrong in the way that the argument names, and then a good one. */
static void case_wrong(void)
{
	struct region to = alias, from = source;
	struct device other = dpu;

	device_new_pd(&other);
	if (is("key"))
		to.lkey += 0x1000;
	else if (is("tag"))
		to.lkey++;
	else if (is("hosts-key"))
		to.lkey = export.descriptor.index << 8;
	else if (is("source-pd"))
		from = region_new(&other, PART, 0);
	else if (is("alias-pd"))
		to = alias_new(&other, &export.descriptor);
	else if (is("read-only"))
		to = region_new(&dpu, PART, 0);
	else if (is("before"))
		to.data--;
	else if (is("beyond"))
		to = at(to, LENGTH - PART + 1);
	else if (is("source-beyond"))
		from = at(from, LENGTH - PART + 1);
	else if (is("offset-for-address"))
		to.data = NULL;
	else if (is("withdrawn"))
		must_succeed(mlx5dv_devx_obj_destroy(export.key), "mlx5dv_devx_obj_destroy");
	else if (is("closed"))
		must_succeed(ibv_close_device(host.verbs), "ibv_close_device");

	queue_post(&queue, to, from, PART, 0);
	print_outcome(queue_poll(&queue, WAIT_MS));
	queue_post(&queue, scratch, source, PART, 0);
	print_outcome(queue_poll(&queue, WAIT_MS));
	print_arrived(export.data, LENGTH);
}

static struct mlx5dv_qp raw_qp(void)
{
	struct mlx5dv_qp qp = {};
	struct mlx5dv_obj object = { .qp = { queue.qp, &qp } };

	must_succeed(mlx5dv_init_obj(&object, MLX5DV_OBJ_QP), "mlx5dv_init_obj");
	return qp;
}

/* Changes the byte ARG1 of a request by the mask ARG2, before the card is told of it. */
static void case_request(void)
{
	ibv_wr_start(queue.ex);
	queue_add(&queue, alias, source, PART, SIGNALED);
	((uint8_t *)raw_qp().sq.buf)[atoi(args[0])] ^= strtol(args[1], NULL, 0);
	must_succeed(ibv_wr_complete(queue.ex), "ibv_wr_complete");
	print_outcome(queue_poll(&queue, WAIT_MS));
}

/* libmlx5 would refuse to post this copy, so the doorbell record is written by hand. */
static void case_not_ready(void)
{
	queue_create(&queue, &dpu, DEPTH, DEPTH);
	queue_connect(&queue, IBV_QPS_RTR);
	ibv_wr_start(queue.ex);
	queue_add(&queue, alias, source, PART, SIGNALED);
	raw_qp().dbrec[MLX5_SND_DBR] = htobe32(1);
	print_outcome(queue_poll(&queue, WAIT_MS));
}

/* INIT2INIT_QP with the bit for copies clear. */
static void case_not_enabled(void)
{
	uint8_t in[464] = { 0x05, 0x0e, [8] = 0x80, [271] = 8 }, out[16];
	struct ibv_qp_attr attr;
	uint32_t qpn;

	queue_create(&queue, &dpu, DEPTH, DEPTH);
	queue_connect(&queue, is("too-late") ? IBV_QPS_RTR : IBV_QPS_INIT);
	qpn = htobe32(queue.qp->qp_num);
	memcpy(in + 9, (uint8_t *)&qpn + 1, 3);
	if (mlx5dv_devx_qp_modify(queue.qp, in, sizeof(in), out, sizeof(out))) {
		printf("INIT2INIT_QP: status %#x\n", out[0]);
		return;
	}
	for (enum ibv_qp_state state = IBV_QPS_RTR; state <= IBV_QPS_RTS; state++)
		must_succeed(ibv_modify_qp(queue.qp, &attr, queue_attributes(&queue, state, &attr)),
			     "ibv_modify_qp");
	queue_copy(&queue, alias, source, PART, SIGNALED);
}

static void case_connect(void)
{
	struct ibv_qp_attr attr;
	int mask;

	queue_create(&queue, &dpu, DEPTH, DEPTH);
	queue_connect(&queue, IBV_QPS_INIT);
	mask = queue_attributes(&queue, is("skipping-rtr") ? IBV_QPS_RTS : IBV_QPS_RTR, &attr);
	if (is("missing-attribute"))
		mask &= ~IBV_QP_PATH_MTU;
	else if (is("extra-attribute"))
		mask |= IBV_QP_QKEY;
	else if (is("no-gid"))
		attr.ah_attr.is_global = 0;
	else if (is("empty-gid"))
		attr.ah_attr.grh.sgid_index = 3;
	else if (is("unknown-peer"))
		attr.ah_attr.grh.dgid.raw[15] = 0x77;
	else if (is("wrong-port"))
		attr.ah_attr.port_num = 2;
	must_succeed(ibv_modify_qp(queue.qp, &attr, mask), "ibv_modify_qp");
	puts("connected");
}

/* Waits for @expected events, and then briefly for any more. */
static void print_async_events(int expected)
{
	struct pollfd readable = { .fd = dpu.verbs->async_fd, .events = POLLIN };
	struct ibv_async_event event;

	for (int i = 0; poll(&readable, 1, i < expected ? WAIT_MS : QUIET_MS) == 1; i++) {
		must(!ibv_get_async_event(dpu.verbs, &event), "ibv_get_async_event");
		printf("%s on %s\n", ibv_event_type_str(event.event_type),
		       event.element.cq == queue.cq ? "the CQ" :
		       event.element.qp == queue.qp ? "the QP" : "something else");
		ibv_ack_async_event(&event);
	}
}

/* Either would hang if the card counted an event that was never read. */
static void destroy_queue(void)
{
	must_succeed(ibv_destroy_qp(queue.qp), "ibv_destroy_qp");
	must_succeed(ibv_destroy_cq(queue.cq), "ibv_destroy_cq");
	puts("destroyed");
}

static void case_overrun_cq(void)
{
	queue_create(&queue, &dpu, DEPTH, 1);
	queue_connect(&queue, IBV_QPS_RTS);
	for (int i = 0; i < DEPTH; i++)
		queue_post(&queue, scratch, source, 8, SIGNALED);
	if (is("unread"))
		usleep(QUIET_MS * 1000);
	else
		print_async_events(2);
	destroy_queue();
}

static void case_overrun_doorbell(void)
{
	raw_qp().dbrec[MLX5_SND_DBR] = htobe32(raw_qp().sq.wqe_cnt + 1);
	print_async_events(1);
}

/* It needs a latency, so that the card still owns the newest request. */
static void case_overrun_queue(void)
{
	struct outcome outcome;
	int err = 0;

	for (int i = 0; !err; i++) {
		ibv_wr_start(queue.ex);
		queue_add(&queue, at(scratch, i), source, 8, SIGNALED);
		err = ibv_wr_complete(queue.ex);
		/* The card must read it now. If a poll skips a busy card, a later one waits. */
		queue_poll(&queue, 0);
		usleep(1000);
		queue_poll(&queue, 0);
	}
	printf("posting: %s\n", strerrorname_np(err));
	do {
		outcome = queue_poll(&queue, WAIT_MS);
	} while (outcome.completed && !outcome.wc.status);
	print_outcome(outcome);
}

static void print_event(const char *when, int timeout_ms)
{
	struct pollfd readable = { .fd = queue.channel->fd, .events = POLLIN };

	printf("%s: %s\n", when, poll(&readable, 1, timeout_ms) == 1 ? "an event" : "none");
}

static void case_events(void)
{
	struct ibv_cq *cq;
	void *unused;

	queue_post(&queue, scratch, source, 8, SIGNALED);
	print_event("not armed", QUIET_MS);
	ibv_req_notify_cq(queue.cq, 0);
	print_event("armed late", WAIT_MS);
	must(!ibv_get_cq_event(queue.channel, &cq, &unused), "ibv_get_cq_event");
	ibv_ack_cq_events(cq, 1);
	queue_poll(&queue, WAIT_MS);
	ibv_req_notify_cq(queue.cq, 0);
	print_event("armed and empty", QUIET_MS);
	queue_post(&queue, scratch, source, 8, SIGNALED);
	print_event("armed early", WAIT_MS);
	destroy_queue();
	print_event("afterwards", 0);
}

/* With the fault "stall" on the first copy. The QP works again after a reset. */
static void case_recover(void)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	queue_post(&queue, alias, source, PART, SIGNALED);
	print_outcome(queue_poll(&queue, QUIET_MS));
	must_succeed(ibv_modify_qp(queue.qp, &attr, IBV_QP_STATE), "to ERR");
	print_outcome(queue_poll(&queue, WAIT_MS));
	attr.qp_state = IBV_QPS_RESET;
	must_succeed(ibv_modify_qp(queue.qp, &attr, IBV_QP_STATE), "to RESET");
	queue_connect(&queue, IBV_QPS_RTS);
	case_write();
}

static void print_result(const char *what, int err)
{
	printf("%s: %s\n", what, err ? strerrorname_np(err) : "done");
}

static void case_teardown(void)
{
	print_result("CQ before QP", ibv_destroy_cq(queue.cq));
	print_result("PD before key", ibv_dealloc_pd(host.pd));
	print_result("umem before key", mlx5dv_devx_umem_dereg(export.umem));
	must_succeed(mlx5dv_devx_obj_destroy(export.key), "mlx5dv_devx_obj_destroy");
	print_result("umem", mlx5dv_devx_umem_dereg(export.umem));
	print_result("PD", ibv_dealloc_pd(host.pd));
	alias_new(&dpu, &export.descriptor);
}

static void case_export_mr(void)
{
	export.descriptor.index = region_new(&host, PART, IBV_ACCESS_LOCAL_WRITE).lkey >> 8;
	export_allow(&host, &export.descriptor);
}

/* Registers ARG1 bytes twice, first as a umem. ARG2 may say what is wrong with them. */
static void case_register(void)
{
	size_t length = strtoull(args[0], NULL, 0);
	uint8_t *data = allocate(length);
	struct mlx5dv_devx_umem *umem;
	struct rlimit limit;

	args++;
	if (is("unmapped"))
		munmap(data, length);
	else if (is("read-only"))
		mprotect(data, length, PROT_READ);
	umem = mlx5dv_devx_umem_reg(host.verbs, data, length, IBV_ACCESS_LOCAL_WRITE);
	print_result("umem", umem ? 0 : errno);
	if (is("released"))
		mlx5dv_devx_umem_dereg(umem);
	print_result("MR", ibv_reg_mr(host.pd, data, length, IBV_ACCESS_LOCAL_WRITE) ? 0 : errno);
	if (is("limit") && !getrlimit(RLIMIT_MEMLOCK, &limit))
		printf("the limit is %lu\n", limit.rlim_cur);
}

/* Prints the percentage of a CPU that the process takes while its QP has no work. */
static void case_idle(void)
{
	struct timespec before, after;

	case_read();
	usleep(QUIET_MS * 1000);
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &before);
	sleep(1);
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &after);
	printf("%.0f\n",
	       (after.tv_sec - before.tv_sec) * 100 + (after.tv_nsec - before.tv_nsec) / 1e7);
}

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	{ "write", case_write },
	{ "writes", case_writes },
	{ "read", case_read },
	{ "host-to-host", case_host_to_host },
	{ "chain", case_chain },
	{ "held", case_held },
	{ "wrong", case_wrong },
	{ "request", case_request },
	{ "not-ready", case_not_ready },
	{ "not-enabled", case_not_enabled },
	{ "connect", case_connect },
	{ "overrun-cq", case_overrun_cq },
	{ "overrun-doorbell", case_overrun_doorbell },
	{ "overrun-queue", case_overrun_queue },
	{ "events", case_events },
	{ "recover", case_recover },
	{ "teardown", case_teardown },
	{ "export-mr", case_export_mr },
	{ "register", case_register },
	{ "idle", case_idle },
};

void run_case(char **words)
{
	size_t i = 0;

	while (strcmp(cases[i].name, words[0]))
		if (++i == ARRAY_SIZE(cases))
			errx(2, "there is no case '%s'", words[0]);
	args = words + 1;

	device_open(&host, HOST_ADDRESS);
	device_open(&dpu, DPU_ADDRESS);
	export_new(&export, &host, LENGTH);
	alias = alias_new(&dpu, &export.descriptor);
	source = region_new(&dpu, LENGTH, 0);
	scratch = region_new(&dpu, LENGTH, IBV_ACCESS_LOCAL_WRITE);
	memset(source.data, 1, LENGTH);
	queue_new(&queue, &dpu, DEPTH);
	cases[i].run();
}
