// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: hostile-host ADDRESS DESCRIPTOR FAULT...
 *
 * A host for testing the agent's guards. It listens on ADDRESS, writes DESCRIPTOR
 * and says "listening". For each FAULT of the table below it then says "@FAULT",
 * runs a job with that fault, and says what the agent did. An agent that is still
 * there then gets a correct job; one that has left is expected to be started
 * again. The status is 1 if the agent sent a byte that it should not.
 */
#include <arpa/inet.h>
#include <sys/random.h>

#include "hostile-link.h"

#define BUFFER_BYTES	(16 * JOB_BYTES)

struct shape {
	uint8_t direction;
	uint8_t initiator;
	uint8_t op;
};

#define HOST_WRITES	{ DPUSCOPE_TO_DPU, DPUSCOPE_INITIATOR_HOST, DPUSCOPE_OP_RMA }
#define HOST_READS	{ DPUSCOPE_TO_HOST, DPUSCOPE_INITIATOR_HOST, DPUSCOPE_OP_RMA }
#define HOST_SENDS	{ DPUSCOPE_TO_DPU, DPUSCOPE_INITIATOR_HOST, DPUSCOPE_OP_SEND }
#define DPU_WRITES	{ DPUSCOPE_TO_HOST, DPUSCOPE_INITIATOR_DPU, DPUSCOPE_OP_RMA }

struct trial {
	struct fault fault;
	struct shape shape;
};

static struct dpuscope_wire_descriptor descriptor;
static struct rdma_event_channel *calls;
static struct link *control, *lane;
static const struct fault *fault;
static struct shape shape;

static union message request, reply;
static uint32_t seq;
static struct place agent, earlier_agent;

static void listen_on(const char *address, const char *name)
{
	struct sockaddr_in own = { .sin_family = AF_INET };
	struct rdma_cm_id *id;
	FILE *file;

	if (inet_pton(AF_INET, address, &own.sin_addr) != 1 || !own.sin_addr.s_addr)
		errx(2, "%s is no IPv4 address of a device", address);
	calls = channel_open();
	if (rdma_create_id(calls, &id, NULL, RDMA_PS_TCP) ||
	    rdma_bind_addr(id, (struct sockaddr *)&own) || rdma_listen(id, 4))
		err(1, "cannot listen on %s", address);

	descriptor.prefix = own_prefix();
	descriptor.family = DPUSCOPE_WIRE_IPV4;
	descriptor.port = htole16(ntohs(rdma_get_src_port(id)));
	descriptor.size_bytes = htole64(BUFFER_BYTES);
	memcpy(descriptor.addr, &own.sin_addr, sizeof(own.sin_addr));
	file = fopen(name, "we");
	if (getrandom(descriptor.token, sizeof(descriptor.token), 0) < 0 || !file ||
	    !fwrite(&descriptor, sizeof(descriptor), 1, file) || fclose(file))
		err(1, "cannot write %s", name);
	say("listening");
}

static void audit_caller(const struct rdma_conn_param *param, bool is_lane)
{
	union message message;

	audit_call(&message, sizeof(message.request), param->private_data, param->private_data_len);
	if (memcmp(message.request.token, descriptor.token, sizeof(descriptor.token)) ||
	    message.request.role != (is_lane ? DPUSCOPE_WIRE_LANE : DPUSCOPE_WIRE_SERVE))
		errx(1, "a caller with the wrong secret or role");
	if (le32toh(message.request.features) != (is_lane ? 0 : ALL_FEATURES))
		errx(1, "a caller with the wrong features");
	audit_zero(message.request.queue);
	if (is_lane)
		return;
	audit_zero(message.request.direction);
	audit_zero(message.request.job_id);
}

/* Returns NULL if the fault was to give no answer. */
static struct link *take_call(struct rdma_cm_event *event, unsigned int at)
{
	union message message = { .bytes = {} };
	struct rdma_cm_id *id = event->id;
	struct rdma_conn_param param;
	struct link *link;

	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		errx(1, "%s in place of a call", rdma_event_str(event->event));
	audit_caller(&event->param.conn, at == AT_LANE_CALL);
	rdma_ack_cm_event(event);
	link = link_create(at == AT_CALL ? DPUSCOPE_WIRE_CONTROL_RING : LANE_RING);
	link->id = id;
	if (rdma_migrate_id(id, link->events))
		err(1, "rdma_migrate_id");
	if (act(fault, at))
		return NULL;
	link_equip(link);

	message.answer.prefix = own_prefix();
	message.answer.features = htole32(at == AT_CALL ? DPUSCOPE_WIRE_FEATURE_PARAMS : 0);
	message.answer.version = htole16(DPUSCOPE_WIRE_VERSION_MAX);
	param = link_param(&message, spoil(fault, at, &message, sizeof(message.answer)));
	if (rdma_accept(id, &param))
		err(1, "rdma_accept");
	return link;
}

/* Returns the length that the agent's message must have. */
static size_t audit_reply(void)
{
	unsigned int other = !shape.direction;

	switch (le16toh(reply.header.type)) {
	case AT(HELLO):
		audit_zero(reply.hello.input_bytes);
		audit_text(reply.hello.version);
		audit_text(reply.hello.device);
		audit_text(reply.hello.machine);
		return sizeof(reply.hello);
	case AT(PULSE):
		audit_zero(reply.pulse.reserved);
		if (!reply.pulse.run_seq)
			audit_zero(reply.pulse.flow);
		return sizeof(reply.pulse);
	case AT(JOB):
		return sizeof(reply.limits);
	case AT(CONNECT):
		audit_zero(reply.connected.inline_bytes[other]);
		return sizeof(reply.connected);
	case AT(GET_KEYS):
		return audit_keys(&reply.keys);
	case AT(DIGEST):
		audit_zero(reply.digested.reserved);
		return sizeof(reply.digested);
	case AT(GO):
		audit_zero(reply.done.flow[other]);
		audit_zero(reply.done.time_ns[other]);
		audit_zero(reply.done.reserved);
		return sizeof(reply.done);
	case AT(HISTOGRAM):
		return audit_histogram(&reply.histogram);
	case AT(FAILED):
		audit_zero(reply.failed.flow[other]);
		audit_text(reply.failed.text);
		return sizeof(reply.failed);
	default:
		return sizeof(reply.header);
	}
}

/* Returns whether a message other than a pulse has come. */
static bool hear(void)
{
	while (link_has_message(control)) {
		size_t len = link_take(control, &reply);

		audit_length(&reply, len, audit_reply());
		if (le16toh(reply.header.type) != AT(PULSE))
			return true;
	}
	return false;
}

static bool succeeded(void)
{
	if (le16toh(reply.header.type) != AT(FAILED))
		return true;
	say("failed: %s", reply.failed.text);
	return false;
}

/* False if the agent says FAILED, or leaves. It may connect a lane meanwhile. */
static bool await(bool connecting)
{
	uint64_t since_ms = now_ms();
	struct rdma_cm_event *event;

	while (!hear()) {
		if (link_is_over(control))
			return false;
		if (connecting && !rdma_get_cm_event(calls, &event))
			lane = take_call(event, AT_LANE_CALL);
		sleep_briefly(since_ms, "a reply");
	}
	return succeeded();
}

/* Sends the request as it stands, and clears it for the next. */
static void post(unsigned int type, size_t len)
{
	request.header.type = htole16(type);
	request.header.seq = htole32(++seq);
	link_send(control, &request, spoil(fault, type, &request, len));
	memset(&request, 0, sizeof(request));
}

static bool ask(unsigned int type, size_t len)
{
	if (act(fault, type)) {
		memset(&request, 0, sizeof(request));
		return true;
	}
	post(type, len);
	return await(type == AT(CONNECT));
}

/* False if the agent fails or leaves first. A run's reply may overtake its last notice. */
static bool take_notice(bool *replied)
{
	uint64_t since_ms = now_ms();
	union message notice;

	while (!link_has_message(lane)) {
		if (!*replied && hear()) {
			*replied = true;
			if (!succeeded())
				return false;
		}
		if (link_is_over(control))
			return false;
		sleep_briefly(since_ms, "a notice");
	}
	if (link_take(lane, &notice))
		errx(1, "a notice with data");
	return true;
}

static bool announce(void)
{
	request.job = (struct dpuscope_wire_job){
		.job_id = htole64(seq),
		.size_bytes = htole64(JOB_BYTES),
		.depth = htole32(1),
		.queues = htole16(1),
		.direction = shape.direction,
		.op = shape.op,
		.completion = DPUSCOPE_COMPLETION_IRQ,
	};
	request.job.initiator[shape.direction] = shape.initiator;
	return ask(AT(JOB), sizeof(request.job));
}

static bool connect_lane(void)
{
	bool replied = false;

	request.connect.max_op_bytes = htole64(BUFFER_BYTES);
	request.connect.host_span_bytes = htole64(BUFFER_BYTES);
	request.connect.depth = htole32(1);
	request.connect.ring = htole32(LANE_RING);
	return ask(AT(CONNECT), sizeof(request.connect)) &&
	       ask(AT(GREET), sizeof(request.header)) && take_notice(&replied);
}

static bool exchange_keys(void)
{
	if (shape.op == DPUSCOPE_OP_SEND)
		return true;
	request.keys.direction = htole32(shape.direction);
	if (shape.initiator == DPUSCOPE_INITIATOR_DPU) {
		request.keys.nr = htole32(1);
		request.keys.keys[0].addr = htole64((uintptr_t)lane->data);
		request.keys.keys[0].rkey = htole32(lane->mr->rkey);
		return ask(AT(PUT_KEYS), sizeof(request.keys) + sizeof(*request.keys.keys));
	}
	if (!ask(AT(GET_KEYS), sizeof(request.keys)))
		return false;
	earlier_agent = agent;
	agent.addr = le64toh(reply.keys.keys[0].addr);
	agent.rkey = le32toh(reply.keys.keys[0].rkey);
	return true;
}

/* Whether the agent's data equals the lane's. */
static bool compare(const char *what)
{
	request.digest.len = htole64(JOB_BYTES);
	request.digest.direction = htole32(shape.direction);
	if (!ask(AT(DIGEST), sizeof(request.digest)))
		return false;
	if (le64toh(reply.digested.hash) != XXH64(lane->data, JOB_BYTES, 0))
		errx(1, "%s", what);
	return true;
}

static void operate(void)
{
	enum ibv_wr_opcode opcode = shape.op == DPUSCOPE_OP_SEND ? IBV_WR_SEND :
				    shape.direction == DPUSCOPE_TO_DPU ? IBV_WR_RDMA_WRITE :
									 IBV_WR_RDMA_READ;
	size_t len = fault->at == AT_OPERATION && fault->resize ? fault->len : JOB_BYTES;

	memset(lane->data, 'h', DATA_BYTES);
	if (!act(fault, AT_OPERATION))
		link_do(lane, opcode, len, agent);
}

static bool run(void)
{
	bool replied = false;

	request.arm.count = htole64(1);
	request.arm.flags = htole32(DPUSCOPE_WIRE_ARM_LATENCY);
	if (!ask(AT(ARM), sizeof(request.arm)))
		return false;
	act(fault, AT(GO));
	post(AT(GO), sizeof(request.header));
	if (shape.initiator == DPUSCOPE_INITIATOR_HOST) {
		operate();
		link_send_notice(lane);
	}
	if (!take_notice(&replied))
		return false;
	if (shape.initiator == DPUSCOPE_INITIATOR_DPU)
		link_send_notice(lane);
	if (!replied && !await(false))
		return false;
	request.histogram.direction = htole32(shape.direction);
	return ask(AT(HISTOGRAM), sizeof(request.histogram));
}

/* Returns whether it succeeded. The agent may have left. */
static bool do_job(void)
{
	bool ok = announce() && connect_lane() && exchange_keys() &&
		  (shape.direction == DPUSCOPE_TO_HOST ||
		   compare("a new destination is not zero")) &&
		  run() && compare("the data differs");

	memset(&request, 0, sizeof(request));
	request.verdict.failed = htole32(!ok);
	if (!link_is_over(control))
		ok &= ask(AT(END), sizeof(request.verdict));
	link_free(lane);
	lane = NULL;
	return ok;
}

static bool leave_out(void)
{
	return true;
}

static bool add_unknown_parameter(void)
{
	struct dpuscope_wire_param param = { .name = "colour" };

	memcpy(request.bytes + sizeof(request.job), &param, sizeof(param));
	post(AT(JOB), sizeof(request.job) + sizeof(param));
	await(false);
	return true;
}

static bool go_at_once(void)
{
	union message job = request;

	post(AT(GO), sizeof(request.header));
	await(false);
	request = job;
	return false;
}

static bool ask_twice(void)
{
	union message same = request;

	post(fault->at, sizeof(request.job));
	await(false);
	request = same;
	return false;
}

/* The run cannot end, since the host's notice never comes. */
static bool overtake(void)
{
	post(AT(DIGEST), sizeof(request.digest));
	await(false);
	return true;
}

static bool ask_for_keys(void)
{
	union message keys = request;

	post(AT(GET_KEYS), sizeof(request.keys));
	await(false);
	request = keys;
	return false;
}

static bool say_bye_with_escapes(void)
{
	memset(&request, 0, sizeof(request));
	request.verdict.failed = htole32(1);
	fill_with_escapes(request.verdict.text, sizeof(request.verdict.text));
	post(AT(BYE), sizeof(request.verdict));
	await(false);
	return false;
}

static bool send_notice_early(void)
{
	link_send_notice(lane);
	return false;
}

static bool send_data_for_notice(void)
{
	link_do(lane, IBV_WR_SEND, 8, agent);
	return true;
}

/* One byte, at the fault's value. */
static bool write_outside(void)
{
	link_trespass(lane, IBV_WR_RDMA_WRITE, 1,
		      (struct place){ agent.addr + fault->value, agent.rkey });
	return true;
}

static bool read_outside(void)
{
	link_trespass(lane, IBV_WR_RDMA_READ, 1,
		      (struct place){ agent.addr + fault->value, agent.rkey });
	return true;
}

static bool write_on_control(void)
{
	link_trespass(control, IBV_WR_RDMA_WRITE, JOB_BYTES, agent);
	return false;
}

static bool write_with_earlier_key(void)
{
	if (!earlier_agent.rkey)
		errx(1, "%s needs an earlier job", fault->name);
	link_trespass(lane, IBV_WR_RDMA_WRITE, JOB_BYTES, earlier_agent);
	return true;
}

static bool write_after_the_end(void)
{
	post(AT(END), sizeof(request.verdict));
	await(false);
	link_trespass(lane, IBV_WR_RDMA_WRITE, JOB_BYTES, agent);
	return true;
}

static const struct trial trials[] = {
	{ { .name = "none" }, HOST_WRITES },
	{ { .name = "none-read" }, HOST_READS },
	{ { .name = "none-send" }, HOST_SENDS },
	{ { .name = "none-by-dpu" }, DPU_WRITES },

	{ { "answer-without-data", AT_CALL, LEN(0) }, HOST_WRITES },
	{ { "answer-version", AT_CALL, SET(answer.version, 99) }, HOST_WRITES },
	{ { "no-answer", AT_CALL, .act = leave_out }, HOST_WRITES },
	{ { "lane-answer", AT_LANE_CALL, SET(answer.refusal, UINT16_MAX) }, HOST_WRITES },

	{ { "empty-message", AT(JOB), LEN(0) }, HOST_WRITES },
	{ { "half-a-header", AT(JOB), LEN(4) }, HOST_WRITES },
	{ { "short-message", AT(JOB), LEN(sizeof(struct dpuscope_wire_job) - 1) }, HOST_WRITES },
	{ { "long-message", AT(JOB), LEN(DPUSCOPE_WIRE_MAX_MESSAGE - 1) }, HOST_WRITES },
	{ { "empty-parameters", AT(JOB), LEN(DPUSCOPE_WIRE_MAX_MESSAGE) }, HOST_WRITES },
	{ { "oversized-message", AT(JOB), LEN(DPUSCOPE_WIRE_MAX_MESSAGE + 1) }, HOST_WRITES },
	{ { "length-too-high", AT(JOB), SET(header.len, UINT16_MAX) }, HOST_WRITES },
	{ { "length-too-low", AT(JOB), ADD(header.len, -1) }, HOST_WRITES },
	{ { "unknown-type", AT(JOB), SET(header.type, 99) }, HOST_WRITES },
	{ { "keys-count", AT(PUT_KEYS), SET(keys.nr, 0x10000001) }, DPU_WRITES },
	{ { "bye-with-escapes", AT(JOB), .act = say_bye_with_escapes }, HOST_WRITES },
	{ { "two-requests", AT_OPERATION, .act = overtake }, HOST_WRITES },

	{ { "go-without-job", AT(JOB), .act = go_at_once }, HOST_WRITES },
	{ { "job-twice", AT(JOB), .act = ask_twice }, HOST_WRITES },
	{ { "go-without-arm", AT(ARM), .act = leave_out }, DPU_WRITES },
	{ { "arm-without-keys", AT(PUT_KEYS), .act = leave_out }, DPU_WRITES },

	{ { "unknown-parameter", AT(JOB), .act = add_unknown_parameter }, HOST_WRITES },
	{ { "size-zero", AT(JOB), SET(job.size_bytes, 0) }, HOST_WRITES },
	{ { "size-past-the-buffer", AT(JOB), SET(job.size_bytes, BUFFER_BYTES + 1) }, HOST_WRITES },
	{ { "offset-wraps", AT(JOB), SET(job.offset_bytes, UINT64_MAX) }, HOST_WRITES },
	{ { "depth", AT(JOB), SET(job.depth, DPUSCOPE_MAX_DEPTH + 1) }, HOST_WRITES },
	{ { "queues", AT(JOB), SET(job.queues, DPUSCOPE_MAX_QUEUES + 1) }, HOST_WRITES },
	{ { "direction", AT(JOB), SET(job.direction, UINT8_MAX) }, HOST_WRITES },
	{ { "operation-length", AT(CONNECT), SET(connect.max_op_bytes, 0) }, HOST_WRITES },
	{ { "ring", AT(CONNECT), SET(connect.ring, 0) }, HOST_SENDS },
	{ { "keys-misplaced", AT(PUT_KEYS), SET(keys.first, UINT64_MAX) }, DPU_WRITES },
	{ { "keys-not-needed", AT(PUT_KEYS), .act = ask_for_keys }, DPU_WRITES },
	{ { "keys-direction", AT(GET_KEYS), SET(keys.direction, UINT32_MAX) }, HOST_WRITES },
	{ { "digest-past-the-end", AT(DIGEST), ADD(digest.len, 1) }, HOST_WRITES },
	{ { "digest-wraps", AT(DIGEST), SET(digest.offset, UINT64_MAX) }, HOST_WRITES },
	{ { "count-wraps", AT(ARM), SET(arm.count, UINT64_MAX) }, HOST_WRITES },
	{ { "latency-bucket", AT(HISTOGRAM), SET(histogram.next, UINT32_MAX) }, DPU_WRITES },

	{ { "lane-early-notice", AT(GO), .act = send_notice_early }, DPU_WRITES },
	{ { "lane-data-for-notice", AT_OPERATION, .act = send_data_for_notice }, HOST_WRITES },
	{ { "short-send", AT_OPERATION, LEN(JOB_BYTES - 1) }, HOST_SENDS },
	{ { "long-send", AT_OPERATION, LEN(JOB_BYTES + 1) }, HOST_SENDS },
	{ { "write-past-the-end", AT_OPERATION, .value = JOB_BYTES, .act = write_outside },
	  HOST_WRITES },
	{ { "write-before-the-start", AT_OPERATION, .value = -1, .act = write_outside },
	  HOST_WRITES },
	{ { "write-to-a-source", AT_OPERATION, .act = write_outside }, HOST_READS },
	{ { "read-past-the-end", AT_OPERATION, .value = JOB_BYTES, .act = read_outside },
	  HOST_READS },
	{ { "read-a-destination", AT_OPERATION, .act = read_outside }, HOST_WRITES },
	{ { "key-on-control", AT(ARM), .act = write_on_control }, HOST_WRITES },
	{ { "key-of-an-earlier-job", AT_OPERATION, .act = write_with_earlier_key }, HOST_WRITES },
	{ { "key-after-the-end", AT(END), .act = write_after_the_end }, HOST_WRITES },
};

static bool job_of(const struct trial *trial)
{
	fault = &trial->fault;
	shape = trial->shape;
	return do_job();
}

static bool meet_agent(const struct trial *trial)
{
	fault = &trial->fault;
	if (control)
		return true;
	control = take_call(channel_wait(calls), AT_CALL);
	return control && await(false);
}

static void play(const char *name)
{
	const struct trial *trial = trials;

	while (strcmp(trial->fault.name, name))
		if (++trial == trials + ARRAY_SIZE(trials))
			errx(2, "there is no fault %s", name);
	say("@%s", name);
	if (meet_agent(trial) && job_of(trial))
		say("succeeded");
	if (control && !link_is_over(control) && job_of(trials)) {
		say("serves");
		return;
	}
	say("left");
	link_free(control);
	control = NULL;
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "give an address, a name for the descriptor, and faults");
	listen_on(argv[1], argv[2]);
	for (int i = 3; i < argc; i++)
		play(argv[i]);
	if (meet_agent(trials)) {
		post(AT(BYE), sizeof(request.verdict));
		await(false);
	}
	return 0;
}
