// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: hostile-agent DESCRIPTOR
 *
 * An agent for testing the module's guards. Each line of its input names a fault
 * in the table below. For each it connects to the descriptor's host, says "ready"
 * once a job would take it, serves with that fault, and says what the host did.
 * "@status N" ends the case, and is 1 if the host sent a byte that it should not.
 */
#include <poll.h>
#include <sys/wait.h>

#include "hostile-agent.h"

#define MUTE_CALLERS	40
#define MANY_AGENTS	20

static bool suite_goes_on(void)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };

	return poll(&input, 1, 0) > 0;
}

static bool call_as_lane(void)
{
	if (call(DPUSCOPE_WIRE_LANE, 0, LANE_RING))
		say("lane ALLOWED");
	return fault->at == AT_CALL;
}

/* Stays connected, with no word, until the suite sends an empty line. */
static bool crowd_in_silence(void)
{
	struct link *links[MUTE_CALLERS];
	uint64_t since_ms;

	for (int i = 0; i < MUTE_CALLERS; i++)
		links[i] = call(DPUSCOPE_WIRE_SERVE, 0, 1);
	say("ready");
	getchar();
	since_ms = now_ms();
	for (int i = 0; i < MUTE_CALLERS; i++) {
		/* The last ones need not give way, but are dropped later for their silence. */
		bool must_be_dropped = i < MUTE_CALLERS - 16 || fault->value;

		while (links[i] && must_be_dropped && !link_has_message(links[i]) &&
		       !links[i]->closed)
			sleep_briefly(since_ms, "the host to drop a silent caller");
		if (links[i] && link_has_message(links[i]))
			errx(1, "the host spoke to a silent caller");
		if (links[i])
			leave(links[i]);
	}
	say("dropped");
	return true;
}

/* Takes every place that is free, until the suite sends an empty line. */
static bool crowd_as_agents(void)
{
	struct link *links[MANY_AGENTS];
	bool full = false;
	int nr = 0;

	for (uint64_t since_ms = now_ms(); !full || !suite_goes_on();) {
		if (!full) {
			links[nr] = call(DPUSCOPE_WIRE_SERVE, 0, 1);
			if (links[nr]) {
				send_hello(links[nr], 0);
				wait_until_heard(links[nr]);
			}
			full = !links[nr] || ++nr == MANY_AGENTS;
			if (full)
				say("%d agents\nready", nr);
		}
		for (int i = pulse_is_due() ? nr : 0; i--;)
			send_pulse(links[i], 0, 0, 0);
		sleep_briefly(since_ms, "the suite");
	}
	while (nr--)
		leave(links[nr]);
	return true;
}

static bool send_but_stall(void)
{
	control = call(DPUSCOPE_WIRE_SENDER, 0, DPUSCOPE_WIRE_CONTROL_RING);
	if (!control)
		return true;
	send_hello(control, JOB_BYTES);
	if (take_request(true))
		say("ready");
	serve();
	leave(control);
	return true;
}

static bool pulse_first(void)
{
	send_pulse(control, 0, 0, 0);
	return true;
}

static bool greet_once_more(void)
{
	send_hello(control, 0);
	return false;
}

static bool fall_silent(void)
{
	while (take_request(false) && le16toh(request.header.type) != AT(BYE))
		;
	tell_verdict("bye");
	leave(control);
	exit(0);
}

static bool reply_bare(void)
{
	send_reply(le16toh(request.header.type) == AT(CONNECT) ? sizeof(reply.connected) :
								 sizeof(reply.header));
	return true;
}

static bool reply_twice(void)
{
	send_reply(answer(le16toh(request.header.type)));
	return false;
}

static bool connect_twice(void)
{
	size_t len = answer(AT(CONNECT));

	call_as_lane();
	send_reply(len);
	return true;
}

static bool fail_with_escapes(void)
{
	reply.header.type = htole16(AT(FAILED));
	fill_with_escapes(reply.failed.text, sizeof(reply.failed.text));
	send_reply(sizeof(reply.failed));
	return true;
}

static bool send_notice_early(void)
{
	link_send_notice(lane);
	return false;
}

static bool send_data_for_notice(void)
{
	link_send(lane, data, 8);
	return reply_bare();
}

static bool write_for_notice(void)
{
	link_do(lane, IBV_WR_RDMA_WRITE_WITH_IMM, 0, host);
	return reply_bare();
}

static bool pulse_too_much(void)
{
	send_pulse(control, request.header.seq, count * JOB_BYTES + 1, 1);
	return true;
}

static bool pulse_backwards(void)
{
	send_pulse(control, request.header.seq, 2, 1);
	send_pulse(control, request.header.seq, 1, 1);
	return true;
}

static bool pulse_too_fast(void)
{
	send_pulse(control, request.header.seq, count * JOB_BYTES, count + 1);
	return true;
}

/* One byte, at the fault's value. */
static bool write_outside(void)
{
	link_trespass(lane, IBV_WR_RDMA_WRITE, 1, (struct place){ fault->value, host.rkey });
	return true;
}

static bool read_outside(void)
{
	link_trespass(lane, IBV_WR_RDMA_READ, 1, (struct place){ fault->value, host.rkey });
	return true;
}

static bool read_across_the_end(void)
{
	link_trespass(lane, IBV_WR_RDMA_READ, JOB_BYTES + 1, host);
	return true;
}

static bool read_on_control(void)
{
	link_trespass(control, IBV_WR_RDMA_READ, JOB_BYTES, host);
	return true;
}

/* The first job is a correct one. */
static bool read_with_earlier_key(void)
{
	if (earlier_host.rkey)
		link_trespass(lane, IBV_WR_RDMA_READ, JOB_BYTES, earlier_host);
	return earlier_host.rkey;
}

/* Keeps the lane until the suite, whose job has ended, sends an empty line. */
static bool read_after_the_end(void)
{
	reply_bare();
	getchar();
	link_trespass(lane, IBV_WR_RDMA_READ, JOB_BYTES, host);
	return true;
}

static bool count_set_bytes(void)
{
	int set = 0;

	for (int i = 0; i < JOB_BYTES; i++)
		set += !!data[i];
	say("%d bytes set", set);
	return false;
}

#define HOST_FLOW	done.flow[DPUSCOPE_TO_HOST]

static const struct fault faults[] = {
	{ "none", AT(END), .act = count_set_bytes },
	{ "every-feature", AT_CALL, SET(request.features, UINT32_MAX) },

	{ "secret-first-byte", AT_CALL, ADD(request.token[0], 1) },
	{ "secret-last-byte", AT_CALL, ADD(request.token[DPUSCOPE_WIRE_TOKEN_LEN - 1], 1) },
	{ "call-without-secret", AT_CALL, LEN(sizeof(struct dpuscope_wire_prefix)) },
	{ "call-without-data", AT_CALL, LEN(0) },
	{ "call-magic", AT_CALL, ADD(request.prefix.magic, 1) },
	{ "call-version", AT_CALL, SET(request.prefix.version_max, 0) },
	{ "call-role", AT_CALL, SET(request.role, 4) },
	{ "lane-without-job", AT_CALL, .act = call_as_lane },
	{ "silent-crowd", AT_CALL, .act = crowd_in_silence },
	{ "silent-crowd-stays", AT_CALL, .value = 1, .act = crowd_in_silence },
	{ "many-agents", AT_CALL, .act = crowd_as_agents },
	{ "stalling-sender", AT_CALL, .act = send_but_stall },

	{ "empty-message", AT(HELLO), LEN(0) },
	{ "half-a-header", AT(HELLO), LEN(4) },
	{ "short-message", AT(HELLO), LEN(sizeof(struct dpuscope_wire_hello) - 1) },
	{ "long-message", AT(HELLO), LEN(DPUSCOPE_WIRE_MAX_MESSAGE) },
	{ "length-too-high", AT(HELLO), SET(header.len, UINT16_MAX) },
	{ "length-too-low", AT(HELLO), ADD(header.len, -1) },
	{ "unknown-type", AT(HELLO), SET(header.type, 99) },
	{ "hello-input", AT(HELLO), SET(hello.input_bytes, 1) },
	{ "pulse-before-hello", AT(HELLO), .act = pulse_first },

	{ "oversized-reply", AT(JOB), LEN(DPUSCOPE_WIRE_MAX_MESSAGE + 1) },
	{ "second-hello", AT(JOB), .act = greet_once_more },
	{ "reply-sequence", AT(JOB), ADD(header.seq, 1) },
	{ "reply-type", AT(GREET), SET(header.type, AT(ARM)) },
	{ "reply-twice", AT(JOB), .act = reply_twice },
	{ "no-reply", AT(JOB), .act = fall_silent },
	{ "failure-with-escapes", AT(JOB), .act = fail_with_escapes },
	{ "limit-zero", AT(JOB), SET(limits.max_op_bytes, 0) },
	{ "limit-span", AT(JOB), SET(limits.span_bytes, 1) },

	{ "lane-secret", AT_LANE_CALL, ADD(request.token[7], 1) },
	{ "lane-job", AT_LANE_CALL, ADD(request.job_id, 1) },
	{ "lane-queue", AT_LANE_CALL, SET(request.queue, UINT16_MAX) },
	{ "lane-direction", AT_LANE_CALL, SET(request.direction, UINT8_MAX) },
	{ "lane-twice", AT(CONNECT), .act = connect_twice },
	{ "lane-missing", AT(CONNECT), .act = reply_bare },
	{ "lane-silent", AT(GREET), .act = reply_bare },
	{ "lane-extra-notice", AT(GREET), .act = send_notice_early },
	{ "lane-data-for-notice", AT(GREET), .act = send_data_for_notice },
	{ "lane-write-for-notice", AT(GREET), .act = write_for_notice },

	{ "keys-count", AT(GET_KEYS), SET(keys.nr, 0x10000001) },
	{ "keys-too-many", AT(GET_KEYS), SET(keys.nr, 2), LEN(24 + 2 * 16) },
	{ "keys-wrap", AT(GET_KEYS), SET(keys.keys[0].addr, UINT64_MAX) },

	{ "short-write", AT_OPERATION, LEN(JOB_BYTES - 1) },
	{ "long-write", AT_OPERATION, LEN(JOB_BYTES + 1) },
	{ "short-send", AT_OPERATION, LEN(JOB_BYTES - 1) },
	{ "long-send", AT_OPERATION, LEN(JOB_BYTES + 1) },
	{ "write-past-the-job", AT_OPERATION, .value = JOB_BYTES + DPUSCOPE_GUARD_BYTES,
	  .act = write_outside },
	{ "write-past-the-buffer", AT_OPERATION, .value = 1ULL << 30, .act = write_outside },
	{ "write-to-a-source", AT_OPERATION, .act = write_outside },
	{ "read-past-the-job", AT_OPERATION, .value = JOB_BYTES, .act = read_outside },
	{ "read-before-the-buffer", AT_OPERATION, .value = -4096ULL, .act = read_outside },
	{ "read-across-the-end", AT_OPERATION, .act = read_across_the_end },
	{ "read-a-destination", AT_OPERATION, .act = read_outside },
	{ "key-on-control", AT(GO), .act = read_on_control },
	{ "key-of-an-earlier-job", AT_OPERATION, .act = read_with_earlier_key },
	{ "key-after-the-end", AT(END), .act = read_after_the_end },

	{ "pulse-too-much", AT(GO), .act = pulse_too_much },
	{ "pulse-backwards", AT(GO), .act = pulse_backwards },
	{ "pulse-too-fast", AT(GO), .act = pulse_too_fast },
	{ "done-too-fast", AT(GO), ADD(HOST_FLOW.ops, 1) },
	{ "done-bytes", AT(GO), ADD(HOST_FLOW.bytes, 1) },
	{ "done-time", AT(GO), SET(done.time_ns[DPUSCOPE_TO_HOST], UINT64_MAX) },
	{ "latency-count", AT(HISTOGRAM), SET(histogram.nr, 0x10000001) },
	{ "latency-bucket", AT(HISTOGRAM), SET(histogram.buckets[0].bucket, UINT32_MAX) },
};

static void play(const char *name)
{
	for (fault = faults; strcmp(fault->name, name);)
		if (++fault == faults + ARRAY_SIZE(faults))
			errx(1, "there is no fault %s", name);
	memset(data, 'd', sizeof(data));
	if (act(fault, AT_CALL))
		return;
	control = call(DPUSCOPE_WIRE_SERVE, AT_CALL, DPUSCOPE_WIRE_CONTROL_RING);
	if (!control)
		return;
	if (!act(fault, AT(HELLO)))
		send_hello(control, 0);
	if (fault->at != AT(HELLO)) {
		wait_until_heard(control);
		say("ready");
	}
	if (serve() && fault->act == read_with_earlier_key)
		serve();
	leave(control);
}

int main(int argc, char **argv)
{
	char name[64];
	int status;

	if (argc != 2)
		errx(2, "give a descriptor");
	/* ssh would not keep two streams in order. */
	dup2(STDOUT_FILENO, STDERR_FILENO);
	/* Cases read from it too. */
	setvbuf(stdin, NULL, _IONBF, 0);
	/* Loads the providers once, which is most of a start's time. */
	ibv_get_device_list(NULL);
	while (fgets(name, sizeof(name), stdin)) {
		name[strcspn(name, "\n")] = '\0';
		if (!*name)
			continue;
		if (!fork()) {
			read_descriptor(argv[1]);
			play(name);
			exit(0);
		}
		if (wait(&status) < 0)
			err(1, "fork");
		say("@status %d", !!status);
	}
	return 0;
}
