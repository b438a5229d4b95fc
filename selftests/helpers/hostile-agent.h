/* SPDX-License-Identifier: GPL-2.0 */
/* The correct part of hostile-agent: one lane, one operation a run, and a hook at each step. */
#ifndef DPUSCOPE_HOSTILE_AGENT_H
#define DPUSCOPE_HOSTILE_AGENT_H

#include "hostile-link.h"
#include "uapi/dpuscope_histogram.h"

#define LATENCY_NS	1000

static struct dpuscope_wire_descriptor descriptor;
static const struct fault *fault;
static struct link *control, *lane;
static uint64_t pulsed_ms;
static uint32_t features;

static union message request, reply;
static struct dpuscope_wire_job job;
static uint64_t count;
static struct place host, earlier_host;
static uint8_t data[JOB_BYTES];

static void read_descriptor(const char *name)
{
	FILE *file = fopen(name, "re");

	if (!file || fread(&descriptor, sizeof(descriptor), 1, file) != 1 || getc(file) != EOF)
		errx(1, "%s is no descriptor", name);
	fclose(file);
	if (descriptor.family != DPUSCOPE_WIRE_IPV4)
		errx(1, "%s is not for IPv4", name);
	audit_zero(descriptor.reserved);
	audit_zero(descriptor.reserved2);
	audit_bytes("descriptor.addr", descriptor.addr + 4, sizeof(descriptor.addr) - 4);
}

static void expect_event(struct link *link, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event = channel_wait(link->events);

	if (event->event != type)
		errx(1, "%s in place of %s", rdma_event_str(event->event), rdma_event_str(type));
	rdma_ack_cm_event(event);
}

static struct link *resolve(unsigned int nr_slots)
{
	struct sockaddr_in to = {
		.sin_family = AF_INET,
		.sin_port = htons(le16toh(descriptor.port)),
	};
	struct link *link = link_create(nr_slots);

	memcpy(&to.sin_addr, descriptor.addr, sizeof(to.sin_addr));
	if (rdma_create_id(link->events, &link->id, NULL, RDMA_PS_TCP) ||
	    rdma_resolve_addr(link->id, NULL, (struct sockaddr *)&to, PATIENCE_MS))
		err(1, "rdma_resolve_addr");
	expect_event(link, RDMA_CM_EVENT_ADDR_RESOLVED);
	if (rdma_resolve_route(link->id, PATIENCE_MS))
		err(1, "rdma_resolve_route");
	expect_event(link, RDMA_CM_EVENT_ROUTE_RESOLVED);
	link_equip(link);
	return link;
}

/* Returns NULL if the host refuses. @at is the step to spoil it as, or 0. */
static struct link *call(unsigned int role, unsigned int at, unsigned int nr_slots)
{
	union message message = { .bytes = {} };
	size_t len = sizeof(message.request);
	struct link *link = resolve(nr_slots);
	struct rdma_conn_param param;
	struct rdma_cm_event *event;
	uint32_t offered;
	bool accepted;

	message.request = (struct dpuscope_wire_request){
		.prefix = own_prefix(),
		.role = role,
		.direction = job.direction,
		.job_id = job.job_id,
	};
	memcpy(message.request.token, descriptor.token, sizeof(descriptor.token));
	param = link_param(&message, at ? spoil(fault, at, &message, len) : len);
	offered = le32toh(message.request.features);
	features |= offered;
	if (rdma_connect(link->id, &param))
		err(1, "rdma_connect");

	event = channel_wait(link->events);
	accepted = event->event == RDMA_CM_EVENT_ESTABLISHED;
	if (!accepted && event->event != RDMA_CM_EVENT_REJECTED)
		errx(1, "%s in place of an answer", rdma_event_str(event->event));
	audit_call(&message, sizeof(message.answer), event->param.conn.private_data,
		   event->param.conn.private_data_len);
	if (le32toh(message.answer.features) != (offered & ALL_FEATURES))
		errx(1, "the answer has the wrong features");
	rdma_ack_cm_event(event);
	if (accepted)
		return link;
	say("refusal %u", le16toh(message.answer.refusal));
	link_free(link);
	return NULL;
}

static void send_pulse(struct link *link, uint32_t run_seq, uint64_t bytes, uint64_t ops)
{
	struct dpuscope_wire_pulse pulse = {
		.header = { htole16(AT(PULSE)), htole16(sizeof(pulse)), 0 },
		.run_seq = run_seq,
		.flow[DPUSCOPE_TO_HOST] = { htole64(bytes), htole64(ops), 0 },
	};

	link_send(link, &pulse, sizeof(pulse));
}

static bool pulse_is_due(void)
{
	if (now_ms() - pulsed_ms < DPUSCOPE_WIRE_PULSE_IDLE_MS)
		return false;
	pulsed_ms = now_ms();
	return true;
}

static void stay_alive(uint64_t since_ms, const char *what)
{
	if (pulse_is_due())
		send_pulse(control, 0, 0, 0);
	sleep_briefly(since_ms, what);
}

static void send_hello(struct link *link, uint64_t input_bytes)
{
	union message message = { .bytes = {} };

	message.header.type = htole16(AT(HELLO));
	message.hello.input_bytes = htole64(input_bytes);
	message.hello.page_bytes = htole64(4096);
	fill_with_escapes(message.hello.machine, sizeof(message.hello.machine));
	link_send(link, &message, spoil(fault, AT(HELLO), &message, sizeof(message.hello)));
}

/* The host takes more messages than it has receives only once it has heard the first. */
static void wait_until_heard(struct link *link)
{
	for (int i = 0; i <= DPUSCOPE_WIRE_CONTROL_RING; i++)
		send_pulse(link, 0, 0, 0);
}

/* Says which parameters follow JOB, and returns the length of the message with them. */
static size_t audit_params(void)
{
	const struct dpuscope_wire_param *param = (void *)request.bytes + sizeof(request.job);

	for (; features && param->name[0]; param++) {
		audit_text(param->name);
		say("%s=%lu", param->name, (unsigned long)le64toh(param->value));
	}
	return (const uint8_t *)param - request.bytes;
}

/* Returns the length that the request must have. */
static size_t audit_request(void)
{
	switch (le16toh(request.header.type)) {
	case AT(JOB):
		audit_zero(request.job.reserved);
		return audit_params();
	case AT(CONNECT):
		return sizeof(request.connect);
	case AT(PUT_KEYS):
		/* The job is at the buffer's start, so any other address is one of the host's. */
		audit_zero(request.keys.keys[0].addr);
		return audit_keys(&request.keys);
	case AT(GET_KEYS):
		audit_zero(request.keys.nr);
		return sizeof(request.keys);
	case AT(DIGEST):
		audit_zero(request.digest.reserved);
		return sizeof(request.digest);
	case AT(ARM):
		audit_zero(request.arm.reserved);
		return sizeof(request.arm);
	case AT(HISTOGRAM):
		audit_zero(request.histogram.min_ns);
		audit_zero(request.histogram.max_ns);
		audit_zero(request.histogram.nr);
		return audit_histogram(&request.histogram);
	case AT(END):
	case AT(BYE):
		audit_zero(request.verdict.reserved);
		audit_text(request.verdict.text);
		return sizeof(request.verdict);
	default:
		return sizeof(request.header);
	}
}

/* False once the connection is over. */
static bool take_request(bool pulsing)
{
	uint64_t since_ms = now_ms();
	size_t len;

	while (!link_has_message(control)) {
		if (link_is_over(control))
			return false;
		(pulsing ? stay_alive : sleep_briefly)(since_ms, "a request");
	}
	len = link_take(control, &request);
	audit_length(&request, len, audit_request());
	return true;
}

/* False if the host gives up the job first. */
static bool take_notice(void)
{
	uint64_t since_ms = now_ms();
	union message notice;

	while (!link_has_message(lane)) {
		if (link_has_message(control) || link_is_over(control))
			return false;
		stay_alive(since_ms, "a notice");
	}
	if (link_take(lane, &notice))
		errx(1, "a notice with data");
	return true;
}

static void operate(void)
{
	enum ibv_wr_opcode opcode = job.op == DPUSCOPE_OP_SEND ? IBV_WR_SEND :
				    job.direction == DPUSCOPE_TO_HOST ? IBV_WR_RDMA_WRITE :
									IBV_WR_RDMA_READ;
	size_t len = fault->at == AT_OPERATION && fault->resize ? fault->len : JOB_BYTES;

	memcpy(lane->data, data, JOB_BYTES);
	if (!act(fault, AT_OPERATION))
		link_do(lane, opcode, len, host);
}

/* Returns the reply's length, as the next one does, or 0 for none. */
static size_t run(void)
{
	if (job.initiator[job.direction] == DPUSCOPE_INITIATOR_DPU) {
		operate();
		link_send_notice(lane);
		if (!take_notice())
			return 0;
		reply.done.flow[job.direction].bytes = htole64(count * JOB_BYTES);
		reply.done.flow[job.direction].ops = htole64(count);
		reply.done.time_ns[job.direction] = htole64(LATENCY_NS);
	} else {
		if (!take_notice())
			return 0;
		link_send_notice(lane);
	}
	if (job.direction == DPUSCOPE_TO_DPU)
		memcpy(data, lane->data, JOB_BYTES);
	return sizeof(reply.done);
}

static size_t answer(unsigned int type)
{
	switch (type) {
	case AT(JOB):
		job = request.job;
		if (le64toh(job.size_bytes) != JOB_BYTES || job.direction == DPUSCOPE_BOTH)
			errx(1, "a job must have one direction and %u bytes", JOB_BYTES);
		reply.limits.max_op_bytes = htole64(1 << 20);
		reply.limits.span_bytes = htole64(1 << 20);
		reply.limits.max_depth = htole32(LANE_RING);
		return sizeof(reply.limits);
	case AT(CONNECT):
		link_free(lane);
		lane = call(DPUSCOPE_WIRE_LANE, AT_LANE_CALL, LANE_RING) ?:
		       call(DPUSCOPE_WIRE_LANE, 0, LANE_RING);
		/* The host may have given up the job since it asked. */
		if (!lane)
			return 0;
		memcpy(lane->data, data, JOB_BYTES);
		return sizeof(reply.connected);
	case AT(GREET):
		if (lane)
			link_send_notice(lane);
		return sizeof(reply.header);
	case AT(PUT_KEYS):
		earlier_host = host;
		host.rkey = le32toh(request.keys.keys[0].rkey);
		return sizeof(reply.header);
	case AT(GET_KEYS):
		reply.keys.direction = request.keys.direction;
		reply.keys.nr = htole32(1);
		reply.keys.keys[0].addr = htole64((uintptr_t)lane->data);
		reply.keys.keys[0].rkey = htole32(lane->mr->rkey);
		return sizeof(reply.keys) + sizeof(*reply.keys.keys);
	case AT(DIGEST): {
		uint64_t offset = le64toh(request.digest.offset), len = le64toh(request.digest.len);

		if (offset >= JOB_BYTES || len > JOB_BYTES - offset)
			errx(1, "a digest outside the data");
		reply.digested.hash = htole64(XXH64(data + offset, len, 0));
		reply.digested.first_byte = data[offset];
		return sizeof(reply.digested);
	}
	case AT(ARM):
		count = le64toh(request.arm.count);
		return sizeof(reply.header);
	case AT(GO):
		return run();
	case AT(HISTOGRAM):
		reply.histogram.min_ns = htole64(LATENCY_NS);
		reply.histogram.max_ns = htole64(LATENCY_NS);
		reply.histogram.direction = request.histogram.direction;
		reply.histogram.next = htole32(DPUSCOPE_HISTOGRAM_BUCKETS);
		reply.histogram.nr = htole32(1);
		reply.histogram.buckets[0].count = htole64(count);
		reply.histogram.buckets[0].bucket = htole32(dpuscope_histogram_bucket(LATENCY_NS));
		return sizeof(reply.histogram) + sizeof(*reply.histogram.buckets);
	default:
		return sizeof(reply.header);
	}
}

static void send_reply(size_t len)
{
	link_send(control, &reply, spoil(fault, le16toh(request.header.type), &reply, len));
}

static void tell_verdict(const char *what)
{
	say("%s: %s", what, request.verdict.failed ? request.verdict.text : "ok");
}

/* Serves until a job ends or the host lets go. Returns whether it is still connected. */
static bool serve(void)
{
	while (take_request(true)) {
		unsigned int type = le16toh(request.header.type);
		size_t len;

		if (type == AT(BYE)) {
			tell_verdict("bye");
			return false;
		}
		memset(&reply, 0, sizeof(reply));
		reply.header = request.header;
		len = act(fault, type) ? 0 : answer(type);
		if (len)
			send_reply(len);
		if (type == AT(END)) {
			tell_verdict("end");
			return true;
		}
	}
	say("closed");
	return false;
}

/* The host disconnects in turn only once no job can take this agent any more. */
static void leave(struct link *link)
{
	uint64_t since_ms = now_ms();

	rdma_disconnect(link->id);
	for (link_poll(link); !link->closed; link_poll(link))
		sleep_briefly(since_ms, "the host to disconnect");
}

#endif
