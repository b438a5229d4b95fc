/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel's loop and RDMA lane need of the kernel, beyond native/shim.h. */
#ifndef DPUSCOPE_LOOPS_KERNEL_H
#define DPUSCOPE_LOOPS_KERNEL_H

#define likely(condition)	__builtin_expect(!!(condition), 1)
#define unlikely(condition)	__builtin_expect(!!(condition), 0)
#define noinline		__attribute__((__noinline__))
#define WRITE_ONCE(place, value)	__atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define cmpxchg			__sync_val_compare_and_swap
#define ERR_PTR(error)		((void *)(long)(error))
#define MSEC_PER_SEC		1000UL
#define ktime_get_ns		monotonic_ns

/* Only the conversation's header names these. */
struct delayed_work {};
#define mod_delayed_work(...)

struct va_format {
	const char *fmt;
	va_list *va;
};

struct ib_cq;
struct ib_device;
struct ib_event;
struct ib_pd;
struct ib_qp;

enum ib_wr_opcode { IB_WR_RDMA_WRITE, IB_WR_SEND, IB_WR_RDMA_READ };
enum ib_wc_status { IB_WC_SUCCESS, IB_WC_WR_FLUSH_ERR, IB_WC_RETRY_EXC_ERR };
enum ib_wc_opcode { IB_WC_SEND, IB_WC_RECV, IB_WC_RECV_RDMA_WITH_IMM };
enum { IB_SEND_SIGNALED = 2 };
enum { IB_CQ_NEXT_COMP = 2, IB_CQ_REPORT_MISSED_EVENTS = 4 };

struct ib_mr {
	u32 lkey;
};

struct ib_sge {
	u64 addr;
	u32 length;
	u32 lkey;
};

struct ib_send_wr {
	struct ib_send_wr *next;
	u64 wr_id;
	struct ib_sge *sg_list;
	int num_sge;
	enum ib_wr_opcode opcode;
	int send_flags;
};

struct ib_rdma_wr {
	struct ib_send_wr wr;
	u64 remote_addr;
	u32 rkey;
};

struct ib_recv_wr {
	struct ib_recv_wr *next;
	u64 wr_id;
	struct ib_sge *sg_list;
	int num_sge;
};

struct ib_wc {
	u64 wr_id;
	enum ib_wc_status status;
	enum ib_wc_opcode opcode;
	u32 vendor_err;
	u32 byte_len;
};

/* The lane only polls, and no completion fails. */
#define ib_req_notify_cq(...)	1
#define ib_wc_status_msg(...)	"an error"

/* driver.c has the rest. There is one queue pair, so the first arguments do not matter. */
int ib_post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad);
int ib_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad);
int ib_poll_cq(struct ib_cq *cq, int room, struct ib_wc *wcs);

/* Takes the options of the simulated card from $CARD_OPTS. @size is that of the send queue. */
void driver_open(u32 size);
void driver_close(void);

#endif
