// SPDX-License-Identifier: GPL-2.0
/*
 * mock-verbs STEP[=VALUE]...: makes known calls on the mock provider, in the
 * order given, and fails if one gives another result than it does unhooked.
 */
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "provider.h"

#ifdef NDEBUG
#error "the assertions are the test"
#endif

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define NR_THREADS		8
#define LONG_BATCH		1000

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_cq *send_cq;
static struct ibv_qp *qp, *former_qp;
static struct ibv_qp_ex *qpx;
static unsigned long size = 64, number;
static const char *value;
static char **rest;
/* Queue pairs are made with mlx5dv_create_qp(). */
static bool direct;

static void move_to(struct ibv_qp *target, enum ibv_qp_state state)
{
	assert(!ibv_modify_qp(target, &(struct ibv_qp_attr){ .qp_state = state }, IBV_QP_STATE));
}

static struct ibv_qp_ex *connect_qp(void)
{
	struct ibv_qp_init_attr_ex attr = { .send_cq = send_cq };
	struct ibv_qp_ex *made = ibv_qp_to_qp_ex(direct ? mlx5dv_create_qp(context, &attr, NULL) :
							  ibv_create_qp_ex(context, &attr));

	assert(!made->wr_send_tso && !made->wr_bind_mw);
	move_to(&made->qp_base, IBV_QPS_RTS);
	return made;
}

static void use(struct ibv_context *opened)
{
	assert(opened);
	context = opened;
	pd = ibv_alloc_pd(context);
	send_cq = ibv_cq_ex_to_cq(ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){}));
	qpx = connect_qp();
	qp = &qpx->qp_base;
}

static void step_open(void)
{
	use(ibv_open_device(mock_device(value ?: "mock0")));
}

static void step_open_dv(void)
{
	direct = true;
	use(mlx5dv_open_device(mock_device("mock0"), NULL));
}

static void step_import(void)
{
	use(ibv_import_device(0));
}

static void step_open_by_handle(void)
{
	void *library = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_NOLOAD);
	struct ibv_context *(*open_device)(struct ibv_device *device);

	open_device = dlsym(library, "ibv_open_device");
	use(open_device(mock_device("mock0")));
}

static void step_close(void)
{
	assert(!ibv_destroy_qp(qp) && !ibv_close_device(context));
}

static void step_size(void)
{
	size = number;
}

static void post_many(enum ibv_wr_opcode opcode)
{
	struct ibv_sge sge = { .length = size };
	struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1, .opcode = opcode }, *bad;

	for (unsigned long i = 0; i < number; i++)
		assert(!ibv_post_send(qp, &wr, &bad));
}

static void step_write(void)
{
	post_many(IBV_WR_RDMA_WRITE);
}

static void step_read(void)
{
	post_many(IBV_WR_RDMA_READ);
}

static void step_recv(void)
{
	struct ibv_recv_wr wr = {}, *bad;

	for (unsigned long i = 0; i < number; i++)
		assert(!ibv_post_recv(qp, &wr, &bad));
}

static void add_write(struct ibv_qp_ex *target, uint32_t bytes)
{
	ibv_wr_rdma_write(target, 0, 0);
	ibv_wr_set_sge(target, 0, 0, bytes);
}

static int write_batch(struct ibv_qp_ex *target, int nr)
{
	ibv_wr_start(target);
	while (nr--)
		add_write(target, size);
	return ibv_wr_complete(target);
}

static void step_wr(void)
{
	for (unsigned long i = 0; i < number; i++)
		assert(!write_batch(qpx, 1));
}

static void step_wr_in_turn(void)
{
	struct ibv_qp_ex *both[] = { qpx, connect_qp() };

	for (unsigned long i = 0; i < number; i++)
		assert(!write_batch(both[i % 2], 1));
}

/* The benchmark hook-cost counts the instructions inside these by name. */
static __attribute__((__noinline__)) void signal_by_post(uint64_t wr_id)
{
	struct ibv_sge sge = { .length = size };
	struct ibv_send_wr wr = {
		.wr_id = wr_id, .sg_list = &sge, .num_sge = 1, .send_flags = IBV_SEND_SIGNALED,
	}, *bad;

	assert(ibv_post_send(qp, &wr, &bad) == (wr_id == MOCK_REFUSE ? ENOMEM : 0));
}

static __attribute__((__noinline__)) void signal_by_wr(uint64_t wr_id)
{
	qpx->wr_id = wr_id;
	qpx->wr_flags = IBV_SEND_SIGNALED;
	assert(write_batch(qpx, 1) == (wr_id == MOCK_REFUSE ? ENOMEM : 0));
	qpx->wr_id = 0;
	qpx->wr_flags = 0;
}

static __attribute__((__noinline__)) void poll_one(uint64_t wr_id, enum ibv_wc_status status)
{
	const struct ibv_wc made = {
		.wr_id = wr_id, .status = status, .opcode = IBV_WC_RDMA_WRITE, .qp_num = qp->qp_num,
	};
	struct ibv_wc wc;

	mock_complete(send_cq, &made, 1);
	assert(ibv_poll_cq(send_cq, 1, &wc) == 1 && wc.wr_id == wr_id);
}

/* One request at a time, each with its completion. */
static void step_ping(void)
{
	for (unsigned long i = 0; i < number; i++) {
		signal_by_post(0);
		poll_one(0, IBV_WC_SUCCESS);
	}
}

static void step_ping_wr(void)
{
	for (unsigned long i = 0; i < number; i++) {
		signal_by_wr(0);
		poll_one(0, IBV_WC_SUCCESS);
	}
}

/* The value of these four is a wr_id. */
static void step_signal(void)
{
	signal_by_post(number);
}

static void step_signal_wr(void)
{
	signal_by_wr(number);
}

static void step_complete(void)
{
	poll_one(number, IBV_WC_SUCCESS);
}

static void step_fail(void)
{
	poll_one(number, IBV_WC_RETRY_EXC_ERR);
}

static void step_empty(void)
{
	struct ibv_wc wc;

	for (unsigned long i = 0; i < number; i++)
		assert(!ibv_poll_cq(send_cq, 1, &wc));
}

/* Signalled requests, one after the other, whose completions are never polled. */
static void step_pile(void)
{
	for (unsigned long i = 0; i < number; i++)
		signal_by_post(0);
}

/* The later steps use a new queue pair, and the one so far stays. */
static void step_another_qp(void)
{
	former_qp = qp;
	qpx = connect_qp();
	qp = &qpx->qp_base;
}

static void step_destroy_former(void)
{
	assert(!ibv_destroy_qp(former_qp));
}

/* Each queue pair has one request, and is then replaced. */
static void step_churn(void)
{
	for (unsigned long i = 0; i < number; i++) {
		signal_by_post(0);
		poll_one(0, IBV_WC_SUCCESS);
		assert(!ibv_destroy_qp(qp));
		step_another_qp();
	}
}

static void step_sleep_ms(void)
{
	assert(!usleep(1000 * number));
}

/* Each opcode once with 3 + 5 bytes, as a list whose last two requests are refused. */
static void step_lists(void)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_SEND_WITH_INV, IBV_WR_TSO,
		IBV_WR_RDMA_READ, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,
		MOCK_WR_ATOMIC_WRITE, IBV_WR_ATOMIC_CMP_AND_SWP, IBV_WR_ATOMIC_FETCH_AND_ADD,
		IBV_WR_LOCAL_INV, IBV_WR_SEND, IBV_WR_SEND,
	};
	struct ibv_sge sges[] = { { .length = 3 }, { .length = 5 } };
	struct ibv_send_wr sends[ARRAY_SIZE(opcodes)], *bad, *refused;
	struct ibv_recv_wr last = { .wr_id = MOCK_REFUSE }, second = { .next = &last };
	struct ibv_recv_wr first = { .next = &second }, *bad_recv;
	struct ibv_srq srq = { .context = context };

	for (size_t i = 0; i < ARRAY_SIZE(sends); i++)
		sends[i] = (struct ibv_send_wr){
			.next = i + 1 < ARRAY_SIZE(sends) ? &sends[i + 1] : NULL,
			.sg_list = sges, .num_sge = 2, .opcode = opcodes[i],
		};
	refused = &sends[ARRAY_SIZE(sends) - 2];
	refused->wr_id = MOCK_REFUSE;
	assert(ibv_post_send(qp, sends, &bad) == ENOMEM && bad == refused);
	*refused = (struct ibv_send_wr){ .wr_id = MOCK_REFUSE, .sg_list = sges, .num_sge = 1 };
	assert(ibv_post_send(qp, refused, &bad) == ENOMEM);

	assert(ibv_post_recv(qp, &first, &bad_recv) == ENOMEM && bad_recv == &last);
	assert(ibv_post_srq_recv(&srq, &last, &bad_recv) == ENOMEM);
	second.next = NULL;
	assert(!ibv_post_srq_recv(&srq, &first, &bad_recv));
	assert(!ibv_post_srq_recv(&srq, &second, &bad_recv));
}

static void step_setters(void)
{
	struct ibv_sge sges[] = { { .length = 1000 }, { .length = 1000 } };
	struct ibv_data_buf buffers[] = { { .length = 60 }, { .length = 40 } };

	ibv_wr_start(qpx);
	ibv_wr_rdma_read(qpx, 0, 0);
	ibv_wr_set_sge_list(qpx, 2, sges);
	ibv_wr_send(qpx);
	ibv_wr_set_inline_data(qpx, NULL, 10);
	ibv_wr_send(qpx);
	ibv_wr_set_inline_data_list(qpx, 2, buffers);
	ibv_wr_send(qpx);
	ibv_wr_atomic_fetch_add(qpx, 0, 0, 1);
	ibv_wr_set_sge(qpx, 0, 0, 8);
	(*mock_atomic_write(qpx))(qpx, 0, 0, NULL);
	assert(!ibv_wr_complete(qpx));
	assert(mock_sge_bytes(qp) == 2008);
}

/* LONG_BATCH writes are accepted and 1 + 2 refused. The empty and the aborted batch are neither. */
static void step_batches(void)
{
	assert(!write_batch(qpx, 0) && !write_batch(qpx, LONG_BATCH) && !write_batch(qpx, 0));
	ibv_wr_start(qpx);
	add_write(qpx, size);
	ibv_wr_abort(qpx);
	qpx->wr_id = MOCK_REFUSE;
	assert(write_batch(qpx, 1) == ENOMEM && write_batch(qpx, 2) == ENOMEM);
	qpx->wr_id = 0;
}

/* Two batches are open at once. Only the one with the read of 100 bytes is accepted. */
static void step_interleave(void)
{
	struct ibv_qp_ex *other = connect_qp();

	ibv_wr_start(qpx);
	ibv_wr_start(other);
	ibv_wr_rdma_read(qpx, 0, 0);
	add_write(other, 5000);
	ibv_wr_set_sge(qpx, 0, 0, 100);
	assert(!ibv_wr_complete(qpx));
	ibv_wr_abort(other);
}

/* One write is refused on the way. */
static void step_reconnect(void)
{
	move_to(qp, IBV_QPS_RESET);
	assert(write_batch(qpx, 1) == EINVAL);
	move_to(qp, IBV_QPS_RTS);
}

static const struct ibv_wc completions[] = {
	{ .opcode = IBV_WC_RECV, .byte_len = 600 },
	{ .opcode = IBV_WC_RECV_RDMA_WITH_IMM, .byte_len = 700 },
	{ .opcode = IBV_WC_RDMA_WRITE, .byte_len = 12345 },
	{ .status = IBV_WC_REM_ACCESS_ERR, .opcode = IBV_WC_RECV, .byte_len = 12345 },
	{ .status = IBV_WC_WR_FLUSH_ERR, .opcode = IBV_WC_RECV, .byte_len = 12345 },
};

static void drain(struct ibv_cq_ex *cq)
{
	struct ibv_poll_cq_attr attr = {};
	size_t nr = 1;

	assert(ibv_start_poll(cq, &attr) == ENOENT);
	mock_complete(ibv_cq_ex_to_cq(cq), completions, ARRAY_SIZE(completions));
	assert(!ibv_start_poll(cq, &attr));
	while (!ibv_next_poll(cq))
		nr++;
	ibv_end_poll(cq);
	assert(nr == ARRAY_SIZE(completions));
}

/* The same completions: classically, and from extended queues with and without lengths. */
static void step_poll(void)
{
	struct ibv_cq_init_attr_ex sized = { .wc_flags = IBV_WC_EX_WITH_BYTE_LEN }, unsized = {};
	struct ibv_cq *cq = ibv_cq_ex_to_cq(ibv_create_cq_ex(context, &sized));
	struct ibv_wc wc[ARRAY_SIZE(completions) + 1];

	assert(!ibv_poll_cq(cq, ARRAY_SIZE(wc), wc));
	mock_complete(cq, completions, ARRAY_SIZE(completions));
	assert(ibv_poll_cq(cq, ARRAY_SIZE(wc), wc) == ARRAY_SIZE(completions));
	drain(mlx5dv_create_cq(context, &sized, NULL));
	drain(ibv_create_cq_ex(context, &unsized));
}

static void step_register(void)
{
	assert((ibv_reg_mr)(pd, NULL, size, 0) && (ibv_reg_mr_iova)(pd, NULL, size, 0, 0));
	assert(ibv_reg_mr_iova2(pd, NULL, size, 0, 0) && ibv_reg_dmabuf_mr(pd, 0, size, 0, 0, 0));
	assert(!(ibv_reg_mr)(pd, NULL, 0, 0) && errno == ENOMEM);
	errno = EDOM;
}

static void *post_both_ways(void *arg)
{
	step_write();
	step_wr();
	return arg;
}

/* They share one queue pair. */
static void step_threads(void)
{
	pthread_t threads[NR_THREADS];

	for (int i = 0; i < NR_THREADS; i++)
		assert(!pthread_create(&threads[i], NULL, post_both_ways, NULL));
	for (int i = 0; i < NR_THREADS; i++)
		assert(!pthread_join(threads[i], NULL));
}

static void wait_for_children(void)
{
	int status;

	while (wait(&status) > 0)
		assert(!status);
}

/* The children take the remaining steps too, and the parent waits for them as it exits. */
static void step_fork(void)
{
	for (unsigned long i = 0; i < number; i++) {
		pid_t pid = fork();

		assert(pid >= 0);
		if (!pid) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			return;
		}
	}
	atexit(wait_for_children);
}

static void destroy_and_exit(int signal_number)
{
	assert(signal_number == SIGVTALRM && !ibv_destroy_qp(qp));
	wait_for_children();
	_exit(0);
}

/* As in many programs, a signal's handler cleans up. The signal comes after 1 ms of CPU time. */
static void step_clean_up_at_signal(void)
{
	signal(SIGVTALRM, destroy_and_exit);
	assert(!setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 1000 }, NULL));
	number = ULONG_MAX;
	step_ping();
}

/* This fails under a low ulimit -l, so it says whether it worked. */
static void step_lock_memory(void)
{
	if (!mlockall(MCL_CURRENT))
		dprintf(STDOUT_FILENO, "locked\n");
	errno = EDOM;
}

static void step_exec(void)
{
	execv("/proc/self/exe", rest);
	abort();
}

static void step_kill(void)
{
	raise(SIGKILL);
}

static void step_name(void)
{
	assert(!prctl(PR_SET_NAME, value));
}

static void step_say(void)
{
	assert(write(STDOUT_FILENO, value, strlen(value)) > 0 || errno == EBADF);
	errno = EDOM;
}

/* Adds a byte to a file, whose size then tells how many have come this far. */
static void step_mark(void)
{
	int fd = open(value, O_WRONLY | O_CREAT | O_APPEND, 0666);

	assert(write(fd, "x", 1) == 1 && !close(fd));
}

/* Until the file exists. */
static void step_await(void)
{
	while (access(value, F_OK))
		usleep(20000);
	errno = EDOM;
}

static void step_pause(void)
{
	pause();
}

static const struct {
	const char *name;
	void (*run)(void);
} steps[] = {
	{ "open", step_open }, { "open-dv", step_open_dv }, { "import", step_import },
	{ "open-by-handle", step_open_by_handle }, { "close", step_close }, { "size", step_size },
	{ "write", step_write }, { "read", step_read }, { "recv", step_recv }, { "wr", step_wr },
	{ "wr-in-turn", step_wr_in_turn }, { "lists", step_lists }, { "setters", step_setters },
	{ "batches", step_batches }, { "interleave", step_interleave },
	{ "reconnect", step_reconnect }, { "poll", step_poll }, { "register", step_register },
	{ "threads", step_threads }, { "fork", step_fork }, { "exec", step_exec },
	{ "kill", step_kill }, { "name", step_name }, { "say", step_say }, { "mark", step_mark },
	{ "await", step_await }, { "pause", step_pause }, { "ping", step_ping },
	{ "ping-wr", step_ping_wr }, { "signal", step_signal }, { "signal-wr", step_signal_wr },
	{ "complete", step_complete }, { "fail", step_fail }, { "pile", step_pile },
	{ "churn", step_churn }, { "sleep-ms", step_sleep_ms }, { "empty", step_empty },
	{ "clean-up-at-signal", step_clean_up_at_signal }, { "lock-memory", step_lock_memory },
	{ "another-qp", step_another_qp }, { "destroy-former", step_destroy_former },
};

int main(int argc, char **argv)
{
	for (rest = argv + 1; rest < argv + argc; rest++) {
		size_t len = strcspn(*rest, "="), i = 0;

		while (i < ARRAY_SIZE(steps) &&
		       (strlen(steps[i].name) != len || strncmp(steps[i].name, *rest, len)))
			i++;
		if (i == ARRAY_SIZE(steps)) {
			fprintf(stderr, "mock-verbs: there is no step '%s'\n", *rest);
			return 2;
		}
		value = (*rest)[len] ? *rest + len + 1 : NULL;
		number = value ? strtoul(value, NULL, 10) : 1;
		errno = EDOM;
		steps[i].run();
		assert(errno == EDOM);
	}
	return 0;
}
