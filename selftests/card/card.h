/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The simulated card, as one process sees it. preload.c takes libibverbs' system
 * calls, uverbs.c and verbs.c answer them as the kernel would, firmware.c answers
 * DEVX commands, and engine.c runs the send queues. It leaves copies to copy.c, and
 * RDMA to requester.c and responder.c.
 *
 * Unless it says otherwise, a function is called with the card locked, and one
 * that returns an int returns 0 or a negative errno value.
 */
#ifndef CARD_CARD_H
#define CARD_CARD_H

#include <errno.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "identity.h"
#include "link.h"
#include "meter.h"
#include "shared.h"
#include "timing.h"

#define PAGE_BYTES	4096
#define NEVER		UINT64_MAX

/* Firmware's statuses. */
enum status {
	STATUS_OK = 0x00,
	STATUS_BAD_OP = 0x02,
	STATUS_BAD_PARAM = 0x03,
	STATUS_BAD_RESOURCE = 0x05,
	STATUS_BUSY = 0x06,
	STATUS_LIMIT = 0x08,
	STATUS_BAD_QP_STATE = 0x10,
	STATUS_BAD_INPUT_LEN = 0x50,
	STATUS_BAD_OUTPUT_LEN = 0x51,
};

/*
 * Why the card refused. A command's syndrome is SYNDROME_BASE plus the reason, and
 * an error completion has it as vendor_err. The numbers are ours, not a real card's.
 */
#define SYNDROME_BASE	0x510000
enum reason {
	REASON_NONE,
	REASON_UNSUPPORTED,
	REASON_LENGTH,
	REASON_RESERVED,
	REASON_FIELD,
	REASON_STATE,
	REASON_PD,
	REASON_UMEM,
	REASON_KEY,
	REASON_ACCESS,
	REASON_RANGE,
	REASON_NOT_EXPORTABLE,
	REASON_VHCA,
	REASON_ACCESS_KEY,
	REASON_WITHDRAWN,
	REASON_OVERRUN,
	REASON_QUEUE,
	REASON_RESOURCES,
	REASON_INJECTED,
};

/* card.c: what belongs to the whole process. */

/* An open device node. */
struct context {
	enum function function;
	const struct options *options;
	struct timing *timing;
	pid_t pid;
	bool devx;
	struct channel *async;
	/* The newest comes first, so each comes before those that it uses. */
	LIST_HEAD(, object) objects;
	/* The operations that clock.c has wrapped. */
	int (*poll_cq)(struct ibv_cq *cq, int nr, struct ibv_wc *wc);
	int (*req_notify_cq)(struct ibv_cq *cq, int solicited_only);
	int (*post_send)(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
};

extern struct card_shared *shared;

/* These three need no lock. */
const char *card_dir(void);
int card_open_file(const char *name, int flags);
uint64_t now_ns(void);

struct context *context_open(enum function function);
void context_close(struct context *context);
/* Returns @reason, having logged it if the options ask for that. */
enum reason refuse(const struct context *context, const char *what, enum reason reason);
bool command_fails(const struct context *context, enum command command);
/* The error that the kernel makes of an injected failure of @command, or 0. */
int command_errno(const struct context *context, enum command command);
enum fault fault_of_copy(const struct context *context, uint64_t length);

/* preload.c. These need no lock. */

struct context *context_of_fd(int fd);
int real_close(int fd);

/* It also stands in for these, which no installed header declares. */
struct nl_sock;
struct stat;

int nl_connect(struct nl_sock *socket, int protocol);
int __xstat(int version, const char *path, struct stat *status);

/* object.c */

enum object_type {
	OBJECT_PD,
	OBJECT_UMEM,
	OBJECT_KEY,
	OBJECT_CQ,
	OBJECT_QP,
	OBJECT_CHANNEL,
	OBJECT_UAR,
	OBJECT_AH,
};

/* The first member of everything that a program can create. */
struct object {
	enum object_type type;
	/* The number that firmware knows it by. The kernel's handle is another. */
	uint32_t id;
	struct context *context;
	bool by_devx;
	unsigned int users;
	struct object *used[6];
	size_t locked_pages;
	void (*release)(struct object *object);

	LIST_ENTRY(object) link;
};

void *object_new(struct context *context, enum object_type type, size_t size);
void *object_find(const struct context *context, enum object_type type, uint64_t id);
uint32_t object_handle(const struct object *object);
void *object_of_handle(const struct context *context, enum object_type type, uint64_t handle);
/* Keeps @used from being destroyed before @object. */
void object_use(struct object *object, struct object *used);
/* Checks memory and charges it to RLIMIT_MEMLOCK, as the kernel does when it pins it. */
int object_lock_memory(struct object *object, uint64_t address, uint64_t length, bool writable);
int object_destroy(struct object *object);

/* channel.c: the files from which a program reads events. */

struct channel {
	struct object object;
	/* The program owns @fd, and may close it at any time. */
	int fd;
	int reader;
	int writer;
	size_t event_size;
};

struct channel *channel_new(struct context *context, size_t event_size);
struct channel *channel_of_fd(const struct context *context, int fd);
bool channel_send(struct channel *channel, uint64_t element, uint32_t type);
/* Takes back the unread events of @element, and returns how many there were. */
uint32_t channel_purge(struct channel *channel, uint64_t element);

/* key.c and export.c: memory. */

#define KEY_READ		1
#define KEY_WRITE		2
#define KEY_REMOTE_READ		4
#define KEY_REMOTE_WRITE	8

struct umem {
	struct object object;
	uint64_t address;
	uint64_t length;
	bool writable;
};

/* Another key's memory, as an alias reaches it. */
struct remote {
	struct card_export *slot;
	/* The slot as it was when the alias was made. */
	struct card_export export;
	/* Set if the memory is in the other guest. */
	struct card_pin *pin;
};

enum key_kind { KEY_MR, KEY_DIRECT, KEY_INDIRECT, KEY_ALIAS };

struct key {
	struct object object;
	enum key_kind kind;
	struct object *pd;
	uint8_t tag;
	unsigned int access;
	/* What an alias may do, as far as @access allows it too. */
	unsigned int alias_access;
	uint64_t start;
	uint64_t length;
	/* Where @start lies in this process. An alias has @remote instead. */
	uint64_t address;
	struct remote remote;
	/* The offsets that copies have used since the QP @span_epoch was made. */
	uint64_t span_epoch, span_low, span_high;
	/* Set once the key is exported. */
	struct card_export *export;
	int pin_fd;
};

/* A place in a key's memory. */
struct place {
	struct key *key;
	uint64_t offset;
};

struct key *key_new(struct context *context, enum key_kind kind, struct object *pd);
struct key *key_find(const struct context *context, uint32_t lkey);
enum reason key_resolve(const struct object *pd, uint32_t lkey, uint64_t address, uint64_t length,
			unsigned int access, struct place *place);
/* These return false if an alias's memory has been withdrawn. */
bool place_read(struct place from, void *to, size_t length);
bool place_write(struct place to, const void *from, size_t length);
bool place_copy(struct place to, struct place from, size_t length);

enum reason export_key(struct key *key, const uint8_t *access_key);
void export_withdraw(struct key *key);
enum reason remote_attach(struct remote *remote, const struct context *context, uint16_t vhca,
			  uint32_t index, const uint8_t *access_key);
bool remote_is_alive(const struct remote *remote);
bool remote_move(const struct remote *remote, uint64_t offset, void *local, size_t length,
		 bool write);

/* cq.c */

struct cq {
	struct object object;
	uint8_t *entries;
	uint32_t nr_entries;
	uint32_t entry_size;
	/* The doorbell record: the consumer's index, and then the request for an event. */
	uint32_t *record;
	uint32_t produced;
	bool ignores_overrun;
	bool overrun;
	uint64_t user_handle;
	struct channel *channel;
	enum { CQ_IDLE, CQ_ARMED, CQ_ARMED_FOR_SOLICITED } armed;
	uint32_t nr_events;
	uint32_t nr_async_events;
	/* libmlx5's own, which clock.c has wrapped. */
	int (*start_poll)(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr);
};

struct cq *cq_new(struct context *context, uint64_t entries, uint32_t nr_entries,
		  uint32_t entry_size, uint64_t record);
void cq_set_channel(struct cq *cq, struct channel *channel);
/* Takes the program's request for an event, if it has made one. */
void cq_poll_arming(struct cq *cq);

/* qp.c, engine.c and copy.c */

/* A request takes one or more blocks of a send queue. */
#define BLOCK_BYTES	64
#define HELD_BYTES	64
#define MAX_QUEUE_LEN	32768

/* A work request, from when the card has read it until it completes. */
struct request {
	/* Its first block, or with @only_timed its control segment. */
	uint8_t wqe[BLOCK_BYTES];
	/* The numbers of that block, and of the next request's. */
	uint16_t block, next_block;
	bool for_peer;
	/* With data=0, there is nothing to carry out. */
	bool only_timed;
	struct packet *packet;
	uint64_t due_ns;
	uint64_t length;
	enum fault fault;
	/* If not 0, it completes with this error. */
	uint8_t syndrome;
	enum reason reason;
};

/* The end of a write that the other function cannot see yet. */
struct held_write {
	struct place place;
	size_t length;
	uint8_t bytes[HELD_BYTES];
	uint64_t request;
	uint64_t until_ns;
};

struct receives {
	uint8_t *queue;
	uint32_t len;
	uint32_t entry_bytes;
	uint32_t used;
	struct cq *cq;
};

struct qp {
	struct object object;
	struct object *pd;
	struct cq *cq;
	enum ibv_qp_state state;
	bool copies_enabled;
	uint8_t *queue;
	uint32_t queue_len;
	/* The doorbell record, which counts the posted receives and then the posted blocks. */
	uint32_t *record;
	uint32_t user_index;
	uint64_t user_handle;
	uint32_t nr_async_events;
	/* Counts of requests: completed <= executed <= fetched. */
	uint64_t completed, executed, fetched;
	struct request *requests;
	uint16_t completed_blocks, fetched_blocks;
	struct held_write held;
	/* libmlx5's function, once clock.c has wrapped it. */
	int (*wr_complete)(struct ibv_qp_ex *qp);
	bool wrapping_tried;

	/* The rest is for RDMA. */
	struct receives receives;
	uint32_t peer;
	unsigned int remote_access;
	uint8_t rnr_retries;
	struct link *inbound, *outbound;
	/* How many requests, from @executed on, await their answers. */
	uint32_t nr_sent;
	/* Since when the oldest request has waited for the peer, or 0. */
	uint64_t waiting_ns;

	LIST_ENTRY(qp) link;
	struct meter meter;
};

LIST_HEAD(qp_list, qp);
extern struct qp_list all_qps;
/* The number of QPs that this process has made. */
extern uint64_t qp_epoch;

static inline struct request *request_at(const struct qp *qp, uint64_t number)
{
	return &qp->requests[number & (qp->queue_len - 1)];
}

/* The oldest request that has yet to be carried out, or NULL if none may be now. */
static inline struct request *qp_next_request(const struct qp *qp)
{
	if (qp->state == IBV_QPS_ERR || qp->executed == qp->fetched)
		return NULL;
	/* Nothing runs after a request that has failed. */
	if (qp->completed < qp->executed && request_at(qp, qp->executed - 1)->syndrome)
		return NULL;
	return request_at(qp, qp->executed);
}

struct qp *qp_new(struct object *pd, struct cq *cq, uint64_t queue, uint32_t queue_len,
		  uint64_t record);
bool qp_may_move(const struct qp *qp, enum ibv_qp_state state);
void qp_move(struct qp *qp, enum ibv_qp_state state);
/* Moves @qp to the error state, and tells the program with an asynchronous event. */
void qp_fail(struct qp *qp, enum reason reason);
/* These write a completion, and return false if the CQ has overrun. */
bool cq_complete(struct qp *qp, const struct request *request);
/* It uses up the oldest receive, which is flushed if @packet is NULL. */
bool cq_complete_receive(struct qp *qp, const struct packet *packet);

/* When the engine last read a request, completed one or was asked for an event. */
extern uint64_t engine_active_ns;

/* Reads the requests that have been posted to @qp. */
void engine_fetch(struct qp *qp);
/* Does a bounded amount of work. */
void engine_step(void);
/* Returns when there will be more work: 0, a time or NEVER. */
uint64_t engine_next_ns(void);
/* Gives back the service time of requests that will not run. */
void engine_reschedule(void);

/* Checks a copy that has just been read. Returns whether it goes beyond the card's reach. */
bool copy_admit(struct qp *qp, struct request *request);
/* Carries out the next few requests of @qp. */
void copy_execute(struct qp *qp);
void copy_land_held(struct qp *qp);

/* link.c, requester.c and responder.c: RDMA. */

/* Makes @qp a responder. If no link is free, its peer's requests fail. */
void link_open(struct qp *qp);
/* @qp answers no more, but its peer can still read the answers that it gave. */
void link_stop(struct qp *qp);
void link_close(struct qp *qp);
struct link *link_find(uint32_t qpn);
/* Whether @link, which may be NULL, is still that QP's. The second also checks the process. */
bool link_leads_to(const struct link *link, uint32_t qpn);
bool link_is_alive(const struct link *link, uint32_t qpn);
enum reason pieces_add(struct pieces *pieces, const struct object *pd, uint32_t key,
		       uint64_t address, uint64_t length, unsigned int access);
enum reason pieces_add_segment(struct pieces *pieces, const struct object *pd,
			       const uint8_t *segment, unsigned int access);

void requester_step(struct qp *qp);
/* Afterwards the responder touches no memory for the packets that @qp has sent. */
void requester_withdraw(struct qp *qp);
void responder_step(struct qp *qp);

/* clock.c: the lock, and the threads that run the engine. */

void card_lock(void);
void card_unlock(void);
int clock_start(void);
void clock_wrap_polling(struct cq *cq);

/* uverbs.c, verbs.c and firmware.c: the program's requests. */

struct buffer {
	void *data;
	size_t size;
};

/* A command of the write() interface. Each direction has a core and a driver part. */
struct verb {
	struct context *context;
	bool extended;
	struct buffer in, driver_in, out, driver_out;
};

/* A DEVX command, and the object that it names or has made. */
struct mailbox {
	struct context *context;
	struct buffer in, out;
	struct object *object;
};

enum devx_method { DEVX_GENERAL, DEVX_CREATE, DEVX_MODIFY };

struct ib_uverbs_ioctl_hdr;

int uverbs_ioctl(struct context *context, struct ib_uverbs_ioctl_hdr *header);
int verbs_run(struct verb *verb, uint32_t command);
int firmware_run(struct mailbox *mailbox, enum devx_method method);

#endif
