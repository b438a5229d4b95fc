// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: hostile-channel /dev/dpuscopeN CASE [COMMAND]
 *
 * Tests the engine dma with no card. The main thread owns a buffer and runs jobs.
 * A second thread is the agent: it talks through a channel, and copies through a
 * mapping. CASE is a fault in the table below, close-at-STEP, or command-at-STEP,
 * which runs COMMAND at that step. A correct job follows, on the same buffer.
 * The output says what the host did. The status is 1 if it did what it should not.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "errno-name.h"
#include "hostile-wire.h"
#include "uapi/dpuscope_histogram.h"
#include "uapi/dpuscope_ioctl.h"

#define BUFFER_BYTES	65536
#define LATENCY_NS	1000
#define PULSE_US	(DPUSCOPE_WIRE_PULSE_RUN_MS * 1000)
#define NR_SENDERS	3

static const struct fault correct = { .name = "none" };
static const struct fault *fault = &correct;
static const char *command;
static int device, channel = -1;
static uint8_t *buffer, data[JOB_BYTES];
static union message request, reply;
static struct dpuscope_wire_job job;

static const char *last_error(void)
{
	static __thread struct dpuscope_error_text why;

	if (ioctl(device, DPUSCOPE_IOC_ERROR, &why))
		err(1, "DPUSCOPE_IOC_ERROR");
	return why.text;
}

/* The host may have ended the conversation, or the case may have closed the channel. */
static void send_message(unsigned int at, union message *message, size_t len)
{
	len = spoil(fault, at, message, len);
	if (channel >= 0 && write(channel, message, len) != (ssize_t)len && errno != EPIPE)
		err(1, "write");
}

static void send_hello(uint64_t input_bytes)
{
	union message message = { .bytes = {} };

	message.header.type = htole16(AT(HELLO));
	message.hello.input_bytes = htole64(input_bytes);
	message.hello.page_bytes = htole64(4096);
	fill_with_escapes(message.hello.machine, sizeof(message.hello.machine));
	send_message(AT(HELLO), &message, sizeof(message.hello));
}

static void send_pulse(uint64_t bytes, uint64_t ops)
{
	union message message = { .bytes = {} };

	message.header.type = htole16(AT(PULSE));
	message.pulse.run_seq = request.header.seq;
	message.pulse.flow[DPUSCOPE_TO_HOST].bytes = htole64(bytes);
	message.pulse.flow[DPUSCOPE_TO_HOST].ops = htole64(ops);
	send_message(AT(PULSE), &message, sizeof(message.pulse));
}

/* Returns the length of the next message, or 0 at the end, which must look as promised. */
static size_t receive(union message *message)
{
	struct pollfd file = { channel, POLLIN, 0 };
	ssize_t len;

	memset(message, 0, sizeof(*message));
	if (channel < 0)
		return 0;
	len = read(channel, message, sizeof(*message));
	if (len < 0)
		err(1, "read");
	if (!len && (poll(&file, 1, 0) != 1 || !(file.revents & POLLHUP) ||
		     write(channel, message, 1) != -1 || errno != EPIPE))
		errx(1, "a channel that has ended lacks POLLHUP or EPIPE");
	return len;
}

static bool request_waits(void)
{
	struct pollfd file = { channel, POLLIN, 0 };

	return poll(&file, 1, 0) > 0;
}

static bool hang_up(void)
{
	if (channel >= 0)
		close(channel);
	channel = -1;
	return true;
}

/* Opens a channel, and returns whether the host has accepted the agent on it. */
static bool call(unsigned int role)
{
	union message message = { .bytes = {} };

	channel = ioctl(device, DPUSCOPE_IOC_CHANNEL_OPEN);
	if (channel < 0) {
		say("no channel: %s", last_error());
		return false;
	}
	message.request.prefix = own_prefix();
	message.request.role = role;
	message.request.features = htole32(UINT32_MAX);
	if (!act(fault, AT_CALL))
		send_message(AT_CALL, &message, sizeof(message.request));
	if (receive(&message) != sizeof(message.answer)) {
		say("closed");
		return false;
	}
	if (message.answer.refusal)
		say("refusal %u", le16toh(message.answer.refusal));
	else if (le32toh(message.answer.features) != ALL_FEATURES)
		errx(1, "the answer has the wrong features");
	return !message.answer.refusal;
}

/* The size is the first row of the table of parameters, and is never at its default. */
static size_t answer_job(size_t len)
{
	const struct dpuscope_wire_param *param = (void *)request.bytes + sizeof(job);

	job = request.job;
	audit_zero(job.reserved);
	audit_text(param->name);
	if (len < sizeof(job) + sizeof(*param) || strcmp(param->name, "size_bytes") ||
	    le64toh(param->value) != JOB_BYTES)
		errx(1, "JOB does not give its size by name");
	reply.limits.max_op_bytes = htole64(1 << 20);
	reply.limits.span_bytes = htole64(1 << 30);
	reply.limits.max_depth = htole32(4);
	return sizeof(reply.limits);
}

static size_t answer_go(void)
{
	size_t len = fault->at == AT_OPERATION ? fault->len : JOB_BYTES;

	if (job.direction == DPUSCOPE_TO_DPU)
		memcpy(data, buffer, JOB_BYTES);
	else
		memset(buffer, 'd', len);
	reply.done.flow[job.direction].bytes = htole64(JOB_BYTES);
	reply.done.flow[job.direction].ops = htole64(1);
	reply.done.time_ns[job.direction] = htole64(LATENCY_NS);
	return sizeof(reply.done);
}

/* Fills in the reply to a request of @len bytes, and returns the reply's length. */
static size_t answer(size_t len)
{
	uint64_t offset = le64toh(request.digest.offset), bytes = le64toh(request.digest.len);

	switch (le16toh(request.header.type)) {
	case AT(JOB):
		return answer_job(len);
	case AT(CONNECT):
		audit_zero(request.connect.host_span_bytes);
		if (le32toh(request.connect.depth) != 4)
			errx(1, "CONNECT does not keep to the agent's depth");
		return sizeof(reply.connected);
	case AT(DIGEST):
		if (offset >= JOB_BYTES || bytes > JOB_BYTES - offset)
			errx(1, "a digest outside the data");
		reply.digested.hash = htole64(XXH64(data + offset, bytes, 0));
		reply.digested.first_byte = data[offset];
		return sizeof(reply.digested);
	case AT(GO):
		return answer_go();
	case AT(HISTOGRAM):
		reply.histogram.min_ns = htole64(LATENCY_NS);
		reply.histogram.max_ns = htole64(LATENCY_NS);
		reply.histogram.direction = request.histogram.direction;
		reply.histogram.next = htole32(DPUSCOPE_HISTOGRAM_BUCKETS);
		reply.histogram.nr = htole32(1);
		reply.histogram.buckets[0].count = htole64(1);
		reply.histogram.buckets[0].bucket = htole32(dpuscope_histogram_bucket(LATENCY_NS));
		return sizeof(reply.histogram) + sizeof(*reply.histogram.buckets);
	case AT(ARM):
	case AT(END):
		return sizeof(reply.header);
	default:
		errx(1, "a request of type %u", le16toh(request.header.type));
	}
}

/* Serves one job, or until the host ends the conversation. */
static void serve(void)
{
	size_t len;

	memset(data, 'd', sizeof(data));
	while ((len = receive(&request))) {
		unsigned int type = le16toh(request.header.type);

		audit_length(&request, len, len);
		memset(&reply, 0, sizeof(reply));
		reply.header = request.header;
		if (type != AT(BYE) && !act(fault, type))
			send_message(type, &reply, answer(len));
		if (type != AT(END) && type != AT(BYE))
			continue;
		audit_zero(request.verdict.reserved);
		audit_text(request.verdict.text);
		say("%s: %s", type == AT(END) ? "end" : "bye",
		    request.verdict.failed ? request.verdict.text : "ok");
		return;
	}
	say("closed");
}

/* The channel is opened here, while the main thread may be inside a call. */
static void *be_agent(void *unused)
{
	if (call(DPUSCOPE_WIRE_SERVE)) {
		if (!act(fault, AT(HELLO)))
			send_hello(0);
		serve();
	}
	hang_up();
	return unused;
}

static void run_job(const char *what, uint32_t direction)
{
	struct dpuscope_job_start start = {
		.params = { .size_bytes = JOB_BYTES, .direction = direction },
	};
	struct dpuscope_run run = { .count = 1 };
	char outcome[DPUSCOPE_TEXT_LEN] = "ok";
	pthread_t agent;

	if (pthread_create(&agent, NULL, be_agent, NULL))
		errx(1, "cannot start a thread");
	if (ioctl(device, DPUSCOPE_IOC_JOB_START, &start) ||
	    ioctl(device, DPUSCOPE_IOC_JOB_RUN, &run) || ioctl(device, DPUSCOPE_IOC_JOB_END)) {
		snprintf(outcome, sizeof(outcome), "%s", last_error());
		ioctl(device, DPUSCOPE_IOC_JOB_END);
	} else if (run.flow[direction].verified_bytes != JOB_BYTES || start.workers) {
		errx(1, "the job was not checked, or had workers on the host");
	}
	pthread_join(agent, NULL);
	say("%s: %s", what, outcome);
}

static bool run_command(void)
{
	say("command: %d", !!system(command));
	return false;
}

static bool pulse_first(void)
{
	send_pulse(0, 0);
	return true;
}

static bool greet_once_more(void)
{
	send_hello(0);
	return false;
}

static bool reply_twice(void)
{
	send_message(AT(ARM), &reply, sizeof(reply.header));
	return false;
}

static bool stay_silent(void)
{
	return true;
}

static bool fail_with_escapes(void)
{
	reply.header.type = htole16(AT(FAILED));
	fill_with_escapes(reply.failed.text, sizeof(reply.failed.text));
	send_message(AT(FAILED), &reply, sizeof(reply.failed));
	return true;
}

static bool pulse_too_much(void)
{
	send_pulse(JOB_BYTES + 1, 1);
	return true;
}

static bool pulse_backwards(void)
{
	send_pulse(2, 1);
	send_pulse(1, 1);
	return true;
}

static bool pulse_without_progress(void)
{
	for (; !request_waits(); usleep(PULSE_US))
		send_pulse(1, 1);
	return true;
}

/* This takes longer than a stalled run may. */
static bool progress_slowly(void)
{
	for (unsigned int i = 0; i < 11 * 1000000 / PULSE_US; i++, usleep(PULSE_US))
		send_pulse(1 + i / 50, 1);
	return false;
}

/* The channel is left as it was, so the job goes on. */
static bool misuse_the_file(void)
{
	void *nowhere = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct pollfd file = { channel, POLLIN | POLLOUT, 0 };
	uint8_t byte;

	if (fcntl(channel, F_GETFD) != FD_CLOEXEC || fcntl(channel, F_SETFL, O_NONBLOCK) ||
	    read(channel, &byte, 1) != -1 || errno != EAGAIN || fcntl(channel, F_SETFL, 0))
		errx(1, "a read with nothing to read did not give EAGAIN");
	if (poll(&file, 1, 0) != 1 || file.revents != POLLOUT)
		errx(1, "an idle channel has the events %#x", file.revents);
	if (write(channel, nowhere, 8) != -1 || errno != EFAULT)
		errx(1, "a write from a bad address did not give EFAULT");
	send_message(AT(ARM), &reply, sizeof(reply.header));
	file.events = POLLIN;
	if (poll(&file, 1, -1) != 1 || read(channel, &byte, 1) != -1 || errno != EMSGSIZE)
		errx(1, "a read with too little room did not give EMSGSIZE");
	return true;
}

static const struct fault faults[] = {
	{ "call-empty", AT_CALL, LEN(0) },
	{ "call-short", AT_CALL, LEN(sizeof(struct dpuscope_wire_request) - 1) },
	{ "call-oversized", AT_CALL, LEN(DPUSCOPE_WIRE_MAX_MESSAGE + 1) },
	{ "call-magic", AT_CALL, ADD(request.prefix.magic, 1) },
	{ "call-version", AT_CALL, SET(request.prefix.version_max, 0) },
	{ "call-role", AT_CALL, SET(request.role, 4) },
	{ "call-as-lane", AT_CALL, SET(request.role, DPUSCOPE_WIRE_LANE) },

	{ "empty-message", AT(HELLO), LEN(0) },
	{ "half-a-header", AT(HELLO), LEN(4) },
	{ "short-message", AT(HELLO), LEN(sizeof(struct dpuscope_wire_hello) - 1) },
	{ "long-message", AT(HELLO), LEN(DPUSCOPE_WIRE_MAX_MESSAGE) },
	{ "length-too-high", AT(HELLO), SET(header.len, UINT16_MAX) },
	{ "unknown-type", AT(HELLO), SET(header.type, 99) },
	{ "hello-input", AT(HELLO), SET(hello.input_bytes, 1) },
	{ "pulse-before-hello", AT(HELLO), .act = pulse_first },

	{ "oversized-reply", AT(JOB), LEN(DPUSCOPE_WIRE_MAX_MESSAGE + 1) },
	{ "second-hello", AT(JOB), .act = greet_once_more },
	{ "reply-sequence", AT(JOB), ADD(header.seq, 1) },
	{ "no-reply", AT(JOB), .act = stay_silent },
	{ "failure-with-escapes", AT(JOB), .act = fail_with_escapes },
	{ "limit-zero", AT(JOB), SET(limits.max_depth, 0) },
	{ "reply-type", AT(ARM), SET(header.type, AT(GREET)) },
	{ "reply-twice", AT(ARM), .act = reply_twice },
	{ "file-misuse", AT(ARM), .act = misuse_the_file },

	{ "short-write", AT_OPERATION, LEN(JOB_BYTES - 1) },
	{ "long-write", AT_OPERATION, LEN(JOB_BYTES + 1) },
	{ "pulse-too-much", AT(GO), .act = pulse_too_much },
	{ "pulse-backwards", AT(GO), .act = pulse_backwards },
	{ "no-progress", AT(GO), .act = pulse_without_progress },
	{ "slow-progress", AT(GO), .act = progress_slowly },
	{ "done-bytes", AT(GO), ADD(done.flow[DPUSCOPE_TO_HOST].bytes, 1) },
	{ "done-time", AT(GO), SET(done.time_ns[DPUSCOPE_TO_HOST], UINT64_MAX) },
	{ "latency-count", AT(HISTOGRAM), SET(histogram.nr, 0x10000001) },
	{ "latency-bucket", AT(HISTOGRAM), SET(histogram.buckets[0].bucket, UINT32_MAX) },
};

static const struct fault *find_fault(const char *name)
{
	static const struct fault steps[] = {
		{ "call", .at = AT_CALL }, { "hello", .at = AT(HELLO) }, { "job", .at = AT(JOB) },
		{ "connect", .at = AT(CONNECT) }, { "go", .at = AT(GO) }, { "end", .at = AT(END) },
	};
	const char *step = strstr(name, "-at-");
	static struct fault made;

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		if (!strcmp(faults[i].name, name))
			return &faults[i];
	for (size_t i = 0; step && i < ARRAY_SIZE(steps); i++)
		if (!strcmp(steps[i].name, step + strlen("-at-")))
			made.at = steps[i].at;
	if (!made.at)
		errx(2, "there is no case %s", name);
	made.act = command ? run_command : hang_up;
	return &made;
}

/* All of the senders wait at once, and each is served in its turn. */
static void play_senders(void)
{
	struct dpuscope_received received;
	int senders[NR_SENDERS];

	for (int i = 0; i < NR_SENDERS && call(DPUSCOPE_WIRE_SENDER); i++) {
		send_hello(JOB_BYTES);
		senders[i] = channel;
	}
	for (int i = 0; i < NR_SENDERS; i++) {
		channel = senders[i];
		serve();
		hang_up();
	}
	if (ioctl(device, DPUSCOPE_IOC_RECEIVED, &received))
		errx(1, "%s", last_error());
	say("%llu transfers, %llu bytes", received.transfers, received.bytes);
	call(DPUSCOPE_WIRE_SENDER);
	hang_up();
}

/* Takes every place and every channel, and then frees the buffer under them. */
static void play_crowd(void)
{
	int channels[DPUSCOPE_MAX_CHANNELS + 1], nr = 0, agents, byes = 0;
	struct dpuscope_buffer_freed freed;

	while (nr < DPUSCOPE_MAX_CHANNELS && call(DPUSCOPE_WIRE_SERVE)) {
		send_hello(0);
		channels[nr++] = channel;
	}
	agents = nr;
	while (nr <= DPUSCOPE_MAX_CHANNELS &&
	       (channels[nr] = ioctl(device, DPUSCOPE_IOC_CHANNEL_OPEN)) >= 0)
		nr++;
	say("%d agents, %d channels: %s", agents, nr, strerrorname_np(errno));
	if (ioctl(device, DPUSCOPE_IOC_BUFFER_FREE, &freed))
		errx(1, "%s", last_error());
	while (nr--)
		for (channel = channels[nr]; receive(&request);)
			byes += le16toh(request.header.type) == AT(BYE);
	say("%d byes", byes);
}

static void allocate(uint32_t flags)
{
	struct dpuscope_buffer_params params = { .size_bytes = BUFFER_BYTES, .flags = flags };

	if (ioctl(device, DPUSCOPE_IOC_BUFFER_ALLOC, &params))
		errx(1, "%s", last_error());
	buffer = mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, device, 0);
	if (buffer == MAP_FAILED)
		err(1, "mmap");
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "give a device and a case");
	device = open(argv[1], O_RDWR | O_CLOEXEC);
	if (device < 0)
		err(1, "%s", argv[1]);
	command = argv[3];
	allocate(DPUSCOPE_BUFFER_RECEIVE | DPUSCOPE_BUFFER_EMULATED);

	if (!strcmp(argv[2], "to-dpu")) {
		memset(buffer, 'h', JOB_BYTES);
		run_job("job", DPUSCOPE_TO_DPU);
	} else if (!strcmp(argv[2], "senders")) {
		play_senders();
	} else if (!strcmp(argv[2], "crowd")) {
		play_crowd();
		allocate(0);
	} else {
		fault = find_fault(argv[2]);
		/* No job is started for an agent that fails this early, since it would wait. */
		if (fault->at == AT_CALL || fault->at == AT(HELLO))
			be_agent(NULL);
		else
			run_job("job", DPUSCOPE_TO_HOST);
	}
	fault = &correct;
	run_job("next", DPUSCOPE_TO_HOST);
	return 0;
}
