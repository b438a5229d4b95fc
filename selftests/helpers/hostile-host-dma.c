// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: hostile-host-dma stream|mailbox FAULT [NAME=VALUE]... -- AGENT...
 *
 * A host of the engine dma that needs no module, for testing the agent on the simulated
 * card. It exports a buffer, starts the command AGENT, and runs one job with FAULT from the
 * table below. NAME is a job parameter, "count" or "timed". It checks the data, and prints
 * a line of JSON for each direction. An agent that is still there then gets a correct job.
 * The last line has the agent's exit status. With a mailbox, the agent finds descriptor.bin
 * and buffer.json in the current directory.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "common/number.h"
#include "common/params.h"
#include "dma/checksum.h"
#include "dma/key.h"
#include "dma/relay.h"
#include "hostile-wire.h"
#include "uapi/dpuscope_histogram.h"
#include "uapi/dpuscope_plan.h"

/* This is longer than any deadline of the agent. */
#define PATIENCE_MS	30000
#define POISON		0xa5

/* A step that comes before the descriptor is handed over. */
enum { AT_DESCRIPTOR = AT_OPERATION + 1 };

struct job {
	struct dpuscope_params params;
	struct dpuscope_layout layout;
	__u64 count;
	__u64 timed;
};

static const struct fault *fault;
static struct job job;

static struct dma_card card;
static struct dma_descriptor descriptor;
static struct dma_export buffer_export, mailbox_export;
static uint8_t *buffer;
static struct dpuscope_wire_mailbox *mailbox;

static struct dma_relay *relay;
static int channel[2], to_agent[2];
static bool agent_left;
static union message request, reply;
static uint32_t seq;
static uint64_t pulses, pulsed_bytes;

static void must(int ret)
{
	if (ret < 0)
		errx(1, "%s", error_text());
}

static void *export_memory(struct dma_export *export, size_t len)
{
	void *data = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (data == MAP_FAILED)
		err(1, "mmap");
	must(dma_export_create(export, &card, data, len));
	return data;
}

static bool agent_has_exited(void)
{
	siginfo_t child = {};

	waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT);
	return child.si_pid;
}

/* Returns the length of the agent's next message, or 0 if it has left. */
static size_t receive(void)
{
	struct pollfd fd = { channel[0], POLLIN, 0 };
	uint64_t deadline_ns = clock_after_ms(PATIENCE_MS);
	ssize_t len;

	while (!poll(&fd, 1, 20)) {
		/* Over a mailbox, an agent that fails leaves without a word. */
		if (agent_has_exited() && !poll(&fd, 1, 100))
			break;
		if (!clock_ms_until(deadline_ns))
			errx(1, "the agent is silent");
	}
	len = recv(channel[0], &reply, sizeof(reply), MSG_DONTWAIT);
	agent_left = len <= 0;
	return agent_left ? 0 : len;
}

static void take_pulse(void)
{
	uint64_t bytes = le64toh(reply.pulse.flow[0].bytes) + le64toh(reply.pulse.flow[1].bytes);

	if (le32toh(reply.pulse.run_seq) != seq || bytes <= pulsed_bytes)
		return;
	pulsed_bytes = bytes;
	pulses++;
}

/* Returns false if the agent says FAILED, or leaves. */
static bool await(void)
{
	size_t len;

	while ((len = receive())) {
		audit_length(&reply, len, len);
		if (le16toh(reply.header.type) == AT(FAILED)) {
			audit_text(reply.failed.text);
			say("failed: %s", reply.failed.text);
			return false;
		}
		if (le16toh(reply.header.type) != AT(PULSE))
			return true;
		take_pulse();
	}
	return false;
}

/* Sends the request as it stands, and clears it for the next. */
static void post(unsigned int type, size_t len)
{
	request.header.type = htole16(type);
	request.header.seq = htole32(++seq);
	send(channel[0], &request, spoil(fault, type, &request, len), MSG_NOSIGNAL);
	memset(&request, 0, sizeof(request));
}

static bool ask(unsigned int type, size_t len)
{
	if (!act(fault, type))
		post(type, len);
	return await();
}

static bool has(uint32_t direction)
{
	return job.params.direction == DPUSCOPE_BOTH || job.params.direction == direction;
}

static bool set_up_job(void)
{
	const struct dpuscope_params *params = &job.params;

	request.job = (struct dpuscope_wire_job){
		.job_id = htole64(seq),
		.size_bytes = htole64(params->size_bytes),
		.window_bytes = htole64(params->window_bytes),
		.offset_bytes = htole64(params->offset_bytes),
		.depth = htole32(params->depth),
		.queues = htole16(params->queues),
		.direction = params->direction,
		.pattern = params->pattern,
		.completion = params->completion,
	};
	for (uint32_t i = 0; i < DPUSCOPE_NR_DIRECTIONS; i++)
		request.job.initiator[i] = has(i) ? DPUSCOPE_INITIATOR_DPU : 0;
	if (!ask(AT(JOB), sizeof(request.job)))
		return false;
	request.connect.max_op_bytes = reply.limits.max_op_bytes;
	request.connect.depth = htole32(MIN(params->depth, le32toh(reply.limits.max_depth)));
	return ask(AT(CONNECT), sizeof(request.connect));
}

static uint8_t *slot_data(uint32_t direction, uint64_t slot)
{
	return buffer + dpuscope_layout_data(&job.layout, direction, slot);
}

static void fill_buffer(void)
{
	memset(buffer, POISON, job.layout.bytes);
	for (uint64_t slot = 0; has(DPUSCOPE_TO_DPU) && slot < job.layout.slots; slot++)
		for (uint64_t i = 0; i < job.layout.size; i++)
			slot_data(DPUSCOPE_TO_DPU, slot)[i] = dpuscope_plan_fill(seq, i);
}

/* Returns the hash of the data in the slots that the run has reached, or 0 if they differ. */
static uint64_t hash_slots(uint32_t direction)
{
	uint64_t turns = MIN(job.count, job.layout.slots);

	for (uint64_t turn = 1; turn < turns; turn++)
		if (memcmp(slot_data(direction, dpuscope_layout_slot(&job.layout, turn)),
			   slot_data(direction, 0), job.layout.size))
			return 0;
	return XXH64(slot_data(direction, 0), job.layout.size, 0);
}

/* Returns 0 if the run was not timed. */
static uint64_t ask_median_ns(uint32_t direction)
{
	uint64_t seen = 0;
	uint32_t next = 0;

	while (next < DPUSCOPE_HISTOGRAM_BUCKETS) {
		request.histogram.direction = htole32(direction);
		request.histogram.next = htole32(next);
		if (!ask(AT(HISTOGRAM), sizeof(request.histogram)))
			break;
		for (uint32_t i = 0; i < le32toh(reply.histogram.nr); i++) {
			const struct dpuscope_wire_bucket *bucket = &reply.histogram.buckets[i];

			seen += le64toh(bucket->count);
			if (2 * seen >= job.count)
				return dpuscope_histogram_middle(le32toh(bucket->bucket));
		}
		next = le32toh(reply.histogram.next);
	}
	return 0;
}

static bool check(uint32_t direction, const struct dpuscope_wire_done *done, uint64_t hash,
		  bool reported)
{
	uint64_t median_ns = ask_median_ns(direction);
	bool intact;

	request.digest.len = htole64(job.layout.size);
	request.digest.direction = htole32(direction);
	if (!ask(AT(DIGEST), sizeof(request.digest)))
		return false;
	intact = le64toh(reply.digested.hash) == hash && !done->guard_broken;
	if (!reported)
		return intact;
	printf("{\"bytes\": %ju, \"ops\": %ju, \"time_ns\": %ju, \"cpu_ns\": %ju, ",
	       le64toh(done->flow[direction].bytes), le64toh(done->flow[direction].ops),
	       le64toh(done->time_ns[direction]), le64toh(done->cpu_ns));
	say("\"median_ns\": %ju, \"pulses\": %ju, \"intact\": %s}", median_ns, pulses,
	    intact ? "true" : "false");
	return true;
}

/* A run that is not @reported must have moved its data intact. */
static bool run(bool reported)
{
	uint64_t hashes[DPUSCOPE_NR_DIRECTIONS];
	struct dpuscope_wire_done done;

	fill_buffer();
	pulses = 0;
	pulsed_bytes = 0;
	request.arm.count = htole64(job.count);
	request.arm.flags = htole32(DPUSCOPE_WIRE_ARM_POISON |
				    (job.timed ? DPUSCOPE_WIRE_ARM_LATENCY : 0));
	request.arm.poison = POISON;
	if (!ask(AT(ARM), sizeof(request.arm)) || !ask(AT(GO), sizeof(request.header)))
		return false;
	/* DONE promises that the data is here now, so it is read before any further request. */
	done = reply.done;
	for (uint32_t i = 0; i < DPUSCOPE_NR_DIRECTIONS; i++)
		hashes[i] = has(i) ? hash_slots(i) : 0;
	for (uint32_t i = 0; i < DPUSCOPE_NR_DIRECTIONS; i++)
		if (has(i) && !check(i, &done, hashes[i], reported))
			return false;
	return true;
}

static bool do_job(bool reported)
{
	bool ok = set_up_job() && run(reported);

	request = (union message){ .verdict.failed = htole32(!ok) };
	return !agent_left && ask(AT(END), sizeof(request.verdict)) && ok;
}

/* These change the descriptor, which then gets a correct checksum. */
static bool change_access_key(void)
{
	descriptor.buffer.access_key[0] ^= 1;
	return false;
}

static bool change_mailbox_key(void)
{
	descriptor.mailbox.access_key[0] ^= 1;
	return false;
}

static bool move_buffer(void)
{
	descriptor.buffer.addr += fault->len;
	return false;
}

static bool wrap_buffer(void)
{
	descriptor.buffer.addr = UINT64_MAX;
	return false;
}

static bool withdraw_buffer(void)
{
	must(dma_export_withdraw(&buffer_export));
	return false;
}

static bool withdraw_mailbox(void)
{
	must(dma_export_withdraw(&mailbox_export));
	return true;
}

/* The frame announces the fault's length, and 8 zeros follow, whose checksum is not 0. */
static bool write_frame(void)
{
	struct dpuscope_wire_frame frames[2] = { { htole16(fault->len), htole16(~fault->len), 0 } };

	must(file_write_all(to_agent[1], "the stream", frames, sizeof(frames)));
	return true;
}

static bool write_text(void)
{
	dprintf(to_agent[1], "You have new mail.\n");
	return true;
}

static bool end_stream(void)
{
	close(to_agent[1]);
	return true;
}

static bool fill_mailbox_with_noise(void)
{
	for (size_t i = 0; i < sizeof(*mailbox); i++)
		((uint8_t *)mailbox)[i] = dpuscope_plan_fill(1, i);
	usleep(300000);
	return false;
}

/* A new message with a sealed envelope, the fault's length and the wrong checksum. */
static bool forge_letter(void)
{
	struct dpuscope_wire_envelope *shared = &mailbox->seats[0].to_agent.envelope;
	struct dpuscope_wire_envelope forged = *shared;
	/* A letter for another makes the agent leave, so that one stays until the agent has. */
	int rounds = fault->value ? PATIENCE_MS : 400;

	forged.number = htole64(le64toh(forged.number) + 1);
	forged.len = htole16(fault->len);
	forged.message_checksum = 0;
	forged.agent_id ^= fault->value;
	dma_seal(&forged, sizeof(forged));
	/* The relay writes the true envelope again at each beat. */
	for (int i = 0; i < rounds && !agent_has_exited(); i++) {
		*shared = forged;
		usleep(1000);
	}
	return false;
}

static bool end_in_mid_run(void)
{
	post(AT(GO), sizeof(request.header));
	usleep(200000);
	request.verdict.failed = htole32(1);
	post(AT(END), sizeof(request.verdict));
	await();
	post(AT(GO), sizeof(request.header));
	return true;
}

static const struct fault faults[] = {
	{ .name = "none" },

	{ "access-key", AT_DESCRIPTOR, .act = change_access_key },
	{ "mailbox-key", AT_DESCRIPTOR, .act = change_mailbox_key },
	{ "address-past-the-key", AT_DESCRIPTOR, .len = 1, .act = move_buffer },
	{ "address-wraps", AT_DESCRIPTOR, .act = wrap_buffer },
	{ "buffer-withdrawn", AT(GO), .act = withdraw_buffer },

	{ "answer-refusal", AT_CALL, SET(answer.refusal, DPUSCOPE_WIRE_NOT_RECEIVING) },
	{ "answer-short", AT_CALL, LEN(4) },

	{ "frame-empty", AT(JOB), .len = 0, .act = write_frame },
	{ "frame-too-long", AT(JOB), .len = DPUSCOPE_WIRE_MAX_MESSAGE + 1, .act = write_frame },
	{ "frame-checksum", AT(JOB), .len = 8, .act = write_frame },
	{ "text-in-stream", AT(ARM), .act = write_text },
	{ "stream-ends", AT(GO), .act = end_stream },

	{ "mailbox-noise", AT(ARM), .act = fill_mailbox_with_noise },
	{ "letter-too-long", AT(ARM), .len = UINT16_MAX, .act = forge_letter },
	{ "letter-checksum", AT(ARM), .len = 8, .act = forge_letter },
	{ "letter-for-another", AT(ARM), .value = 2, .act = forge_letter },
	{ "mailbox-withdrawn", AT(ARM), .act = withdraw_mailbox },

	{ "half-a-header", AT(JOB), LEN(4) },
	{ "length-too-high", AT(JOB), SET(header.len, UINT16_MAX) },
	{ "size-past-the-buffer", AT(JOB), ADD(job.size_bytes, 1) },
	{ "offset-past-the-buffer", AT(JOB), ADD(job.offset_bytes, 1) },
	{ "window-past-the-buffer", AT(JOB), SET(job.window_bytes, 1 << 30) },
	{ "op-send", AT(JOB), SET(job.op, DPUSCOPE_OP_SEND) },
	{ "host-initiates", AT(JOB), SET(job.initiator[0], DPUSCOPE_INITIATOR_HOST) },
	{ "copy-too-long", AT(CONNECT), ADD(connect.max_op_bytes, 1) },
	{ "depth", AT(CONNECT), SET(connect.depth, UINT32_MAX) },
	{ "greet", AT(GO), SET(header.type, AT(GREET)) },
	{ "keys", AT(ARM), SET(header.type, AT(GET_KEYS)) },
	{ "end-in-mid-run", AT(GO), .act = end_in_mid_run },
};

static void take_setting(char *name)
{
	const struct dpuscope_field *field;
	char *text = strchr(name, '=');
	__u64 value;

	if (!text || dpuscope_read_size(text + 1, &value))
		errx(2, "%s is not NAME=NUMBER", name);
	*text = '\0';
	field = dpuscope_field_find(dpuscope_param_table, name);
	if (field)
		dpuscope_field_set(field, &job.params, value);
	else if (!strcmp(name, "count"))
		job.count = value;
	else if (!strcmp(name, "timed"))
		job.timed = value;
	else
		errx(2, "there is no setting %s", name);
}

/* Returns the agent's command. */
static char **parse(char **words)
{
	const struct dpuscope_params *params = &job.params;

	descriptor.transport = strcmp(*words++, "stream") ? DPUSCOPE_WIRE_MAILBOX :
							    DPUSCOPE_WIRE_STREAM;
	for (fault = faults; strcmp(fault->name, *words);)
		if (++fault == faults + ARRAY_SIZE(faults))
			errx(2, "there is no fault %s", *words);
	job = (struct job){ .params = dpuscope_default_params(), .count = 1 };
	job.params.size_bytes = JOB_BYTES;
	while (*++words && strcmp(*words, "--"))
		take_setting(*words);
	if (!words[0] || !words[1])
		errx(2, "give the agent's command after --");
	dpuscope_layout_init(&job.layout, params->size_bytes, params->window_bytes,
			     params->offset_bytes, params->direction, params->pattern);
	return words + 1;
}

static void start_agent(char **command, int in_fd, int out_fd)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (pid)
		return;
	dup2(in_fd, STDIN_FILENO);
	dup2(out_fd, STDOUT_FILENO);
	execvp(*command, command);
	err(127, "%s", *command);
}

static void start_stream(char **command, const struct dpuscope_wire_dma_descriptor *wire)
{
	int from_agent[2];
	char byte = 0;

	if (pipe2(to_agent, O_CLOEXEC) || pipe2(from_agent, O_CLOEXEC))
		err(1, "pipe");
	start_agent(command, to_agent[0], from_agent[1]);
	close(from_agent[1]);
	while (byte != '\n' && read(from_agent[0], &byte, 1) == 1)
		;
	must(file_write_all(to_agent[1], "the stream", wire, sizeof(*wire)));
	must(dma_relay_stream(&relay, channel[1], from_agent[0], to_agent[1]));
}

static int open_channel(void *arg __maybe_unused)
{
	int fd = channel[1];

	channel[1] = -EBUSY;
	return fd;
}

static void start_mailbox(char **command, const struct dpuscope_wire_dma_descriptor *wire)
{
	char info[64];

	snprintf(info, sizeof(info), "{\"size_bytes\": %ju}\n", descriptor.buffer.len);
	must(file_write("descriptor.bin", wire, sizeof(*wire), FILE_PRIVATE) ?:
	     file_write("buffer.json", info, strlen(info), 0));
	start_agent(command, STDIN_FILENO, STDOUT_FILENO);
	must(dma_relay_host_mailbox(&relay, mailbox, open_channel, NULL));
}

static void start(char **command)
{
	struct dpuscope_wire_dma_descriptor wire;

	must(dma_card_open(&card, DMA_HOST, "mlx5_0", NULL));
	buffer = export_memory(&buffer_export, job.layout.bytes);
	if (descriptor.transport == DPUSCOPE_WIRE_MAILBOX)
		mailbox = export_memory(&mailbox_export, sizeof(*mailbox));
	descriptor.simulated = card.caps.simulated;
	descriptor.sys_image_guid = card.caps.sys_image_guid;
	descriptor.buffer = buffer_export.ticket;
	descriptor.mailbox = mailbox_export.ticket;
	act(fault, AT_DESCRIPTOR);
	dma_descriptor_build(&wire, &descriptor);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel))
		err(1, "socketpair");
	if (mailbox)
		start_mailbox(command, &wire);
	else
		start_stream(command, &wire);
}

/* Returns the agent's role once it has said HELLO, or 0 if it has left. */
static unsigned int meet_agent(void)
{
	union message answer = { .answer = { own_prefix(), htole16(DPUSCOPE_WIRE_VERSION_MAX) } };
	size_t len = receive();
	unsigned int role = reply.request.role;

	if (!len)
		return 0;
	if (len != sizeof(reply.request))
		errx(1, "a request of %zu bytes", len);
	answer.answer.features = reply.request.features;
	send(channel[0], &answer, spoil(fault, AT_CALL, &answer, sizeof(answer.answer)),
	     MSG_NOSIGNAL);
	return await() ? role : 0;
}

int main(int argc, char **argv)
{
	unsigned int role;
	int status;

	if (argc < 5)
		errx(2, "give a transport, a fault, and the agent's command after --");
	signal(SIGPIPE, SIG_IGN);
	start(parse(argv + 1));
	role = meet_agent();
	if (role && do_job(true))
		say("succeeded");
	if (role == DPUSCOPE_WIRE_SERVE && !agent_left) {
		fault = faults;
		job.count = 1;
		if (do_job(false))
			say("serves");
		post(AT(BYE), sizeof(request.verdict));
	}
	alarm(PATIENCE_MS / 1000);
	wait(&status);
	say("status %d", WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
	close(channel[0]);
	dma_relay_stop(relay, 0);
	return 0;
}
