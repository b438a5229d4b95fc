// SPDX-License-Identifier: GPL-2.0
/* Both ends of a mailbox on the simulated card, with sockets in place of the module. */
#include <sys/socket.h>
#include <unistd.h>

#include "base/byteorder.h"
#include "base/clock.h"
#include "dma/checksum.h"
#include "dma/letter.h"
#include "dma/relay.h"
#include "dma/tests/rig.h"
#include "dma/tests/talk.h"

#define SEATS	DPUSCOPE_WIRE_SEATS

struct agent {
	struct dma_relay *relay;
	int channel;
};

static struct rig rig;
static struct dpuscope_wire_mailbox *shared;
static struct dma_relay *host;
/* The number of each channel that the host opens comes through this pipe. */
static int opened[2];

static int open_channel(void *arg __maybe_unused)
{
	int ours, its = talk_channel(&ours);

	assert_int_equal(write(opened[1], &ours, sizeof(ours)), sizeof(ours));
	return its;
}

static int next_channel(void)
{
	int channel;

	assert_true(talk_is_ready(opened[0], PATIENCE_MS));
	assert_int_equal(read(opened[0], &channel, sizeof(channel)), sizeof(channel));
	return channel;
}

static void start_host(void)
{
	rig_open(&rig, sizeof(*shared));
	shared = (void *)rig.buffer;
	rig.descriptor.mailbox = rig.export.ticket;
	assert_ok(pipe(opened));
	assert_ok(dma_relay_host_mailbox(&host, shared, open_channel, NULL));
}

static struct agent arrive(void)
{
	struct agent agent;

	agent.channel = dma_relay_connect(&agent.relay, &rig.dpu, &rig.descriptor);
	assert_ok(MIN(agent.channel, 0));
	return agent;
}

static void depart(struct agent *agent)
{
	close(agent->channel);
	dma_relay_stop(agent->relay, PATIENCE_MS);
}

TEST(agents_come_one_after_another)
{
	start_host();
	for (int i = 0; i < SEATS + 2; i++) {
		struct agent agent = arrive();
		int channel = next_channel();

		talk_both_ways(agent.channel, channel);
		talk_say(agent.channel, 100, i);
		depart(&agent);
		talk_hear(channel, 100, i);
		assert_true(talk_is_ready(channel, DPUSCOPE_WIRE_SILENCE_MS / 2));
		talk_hear_end(channel);
	}
}

/* Each says who it is by the length of its first message. */
static int greet(struct agent *agents, int *channels)
{
	int channel = next_channel(), who;
	char message[SEATS + 1];

	assert_true(talk_is_ready(channel, PATIENCE_MS));
	who = read(channel, message, sizeof(message)) - 1;
	channels[who] = channel;
	talk_both_ways(agents[who].channel, channel);
	return who;
}

TEST(agents_that_come_at_once_are_kept_apart_and_one_too_many_waits)
{
	struct agent agents[SEATS + 1];
	int channels[SEATS + 1], last = 0;

	start_host();
	for (int i = 0; i <= SEATS; i++)
		agents[i] = arrive();
	for (int i = 0; i <= SEATS; i++)
		talk_say(agents[i].channel, i + 1, i);
	for (int i = 0; i < SEATS; i++)
		last = greet(agents, channels);
	assert_false(talk_is_ready(opened[0], 300));
	depart(&agents[last]);
	assert_int_not_equal(greet(agents, channels), last);
}

TEST(the_host_ends_a_conversation_after_its_last_words)
{
	struct agent agent;
	int channel;

	start_host();
	agent = arrive();
	channel = next_channel();
	talk_say(channel, 200, 1);
	close(channel);
	dma_relay_stop(host, PATIENCE_MS);
	talk_hear(agent.channel, 200, 1);
	talk_hear_end(agent.channel);
	assert_error(dma_relay_failure(agent.relay), EPIPE, "closed the connection");
}

TEST(pulses_may_be_lost_but_do_not_hold_up_a_reply)
{
	struct dpuscope_wire_pulse pulse = { .header.type = cpu_to_le16(DPUSCOPE_WIRE_PULSE) };
	struct agent agent;
	int channel;

	start_host();
	agent = arrive();
	channel = next_channel();
	talk_both_ways(agent.channel, channel);
	for (int i = 0; i < 50; i++)
		assert_int_equal(write(agent.channel, &pulse, sizeof(pulse)), sizeof(pulse));
	talk_say(agent.channel, 1000, 1);
	while (talk_is_ready(channel, PATIENCE_MS) &&
	       recv(channel, &pulse, sizeof(pulse), MSG_PEEK | MSG_TRUNC) == sizeof(pulse))
		assert_int_equal(read(channel, &pulse, sizeof(pulse)), sizeof(pulse));
	talk_hear(channel, 1000, 1);
}

TEST(a_spoiled_copy_is_made_again)
{
	struct agent agent;

	start_host();
	agent = arrive();
	talk_say(agent.channel, 1000, 1);
	talk_hear(next_channel(), 1000, 1);
}

TEST(an_agent_notices_that_the_key_has_gone)
{
	struct agent agent;

	start_host();
	agent = arrive();
	talk_both_ways(agent.channel, next_channel());
	assert_ok(dma_export_withdraw(&rig.export));
	talk_hear_end(agent.channel);
	assert_error(dma_relay_failure(agent.relay), EPIPE, "has probably ended");
	assert_error(dma_relay_connect(&agent.relay, &rig.dpu, &rig.descriptor), EREMOTEIO,
		     "stale");
}

/* This agent writes the memory itself, sends nothing that is whole, and then falls silent. */
static void assert_bad_letters_lose_the_seat(void)
{
	struct dpuscope_wire_door door = { .agent_id = cpu_to_le64(42) };
	struct exchange exchange = { .agent_id = 42 };
	struct dpuscope_wire_letter *letter;
	int channel;

	rig_fill(rig.buffer, sizeof(*shared), 1);
	assert_false(talk_is_ready(opened[0], 200));
	dma_seal(&door, sizeof(door));
	shared->door = door;
	channel = next_channel();

	letter = &shared->seats[0].to_host;
	exchange_send(&exchange, letter->message, 100);
	letter->message[99] ^= 1;
	letter->envelope = exchange_envelope(&exchange, 0);
	assert_false(talk_is_ready(channel, 200));
	exchange_send(&exchange, letter->message, DPUSCOPE_WIRE_MAX_MESSAGE + 1);
	letter->envelope = exchange_envelope(&exchange, 0);
	assert_false(talk_is_ready(channel, 200));
	exchange.agent_id++;
	exchange_send(&exchange, letter->message, 100);
	letter->envelope = exchange_envelope(&exchange, 0);
	talk_hear_end(channel);
}

/* The two wait at the same time, since each takes DPUSCOPE_WIRE_MAILBOX_SILENCE_MS. */
TEST(each_end_gives_up_on_one_that_says_nothing_valid)
{
	struct dma_export unserved;
	struct agent agent;

	start_host();
	assert_ok(dma_export_create(&unserved, &rig.host, rig_pages(sizeof(*shared)),
				    sizeof(*shared)));
	rig.descriptor.mailbox = unserved.ticket;
	agent = arrive();
	assert_bad_letters_lose_the_seat();
	talk_hear_end(agent.channel);
	assert_error(dma_relay_failure(agent.relay), ETIMEDOUT, "stopped answering");
}

int main(int argc, char **argv)
{
	static const struct rig_test tests[] = {
		RIG_TEST(agents_come_one_after_another, "hold=100s"),
		RIG_TEST(agents_come_one_after_another, "generation=2,longest=1K,hold=100s"),
		RIG_TEST(agents_that_come_at_once_are_kept_apart_and_one_too_many_waits, ""),
		RIG_TEST(the_host_ends_a_conversation_after_its_last_words, ""),
		RIG_TEST(pulses_may_be_lost_but_do_not_hold_up_a_reply, ""),
		RIG_TEST(a_spoiled_copy_is_made_again, "fault=flip,min=1000,nth=1"),
		RIG_TEST(a_spoiled_copy_is_made_again, "fault=drop,min=1000,nth=1"),
		RIG_TEST(an_agent_notices_that_the_key_has_gone, ""),
		RIG_TEST(each_end_gives_up_on_one_that_says_nothing_valid, ""),
	};

	return rig_main(argc, argv, tests, ARRAY_SIZE(tests));
}
