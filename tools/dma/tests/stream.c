// SPDX-License-Identifier: GPL-2.0
/* Two ends of a stream, with a real program between them where a remote command would be. */
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/tests/unit.h"
#include "dma/relay.h"
#include "dma/tests/talk.h"

static struct line {
	struct dma_relay *agent_relay;
	struct dma_relay *host_relay;
	int agent;
	int host;
	int to_host[2];
	int from_agent[2];
	int to_agent[2];
	pid_t filter;
} line;

/* What the agent writes goes through the shell command @filter. */
static void connect_through(const char *filter)
{
	assert_ok(pipe2(line.to_host, O_CLOEXEC) || pipe2(line.from_agent, O_CLOEXEC) ||
		  pipe2(line.to_agent, O_CLOEXEC));
	line.filter = fork();
	if (!line.filter) {
		dup2(line.from_agent[0], STDIN_FILENO);
		dup2(line.to_host[1], STDOUT_FILENO);
		execl("/bin/sh", "sh", "-c", filter, NULL);
		_exit(127);
	}
	close(line.from_agent[0]);
	close(line.to_host[1]);
	assert_ok(dma_relay_stream(&line.agent_relay, talk_channel(&line.agent), line.to_agent[0],
				   line.from_agent[1]));
	assert_ok(dma_relay_stream(&line.host_relay, talk_channel(&line.host), line.to_host[0],
				   line.to_agent[1]));
}

static void end_agent(void)
{
	close(line.agent);
	dma_relay_stop(line.agent_relay, 10000);
	close(line.from_agent[1]);
	close(line.to_agent[0]);
	assert_int_equal(waitpid(line.filter, NULL, 0), line.filter);
}

static void end_host(void)
{
	dma_relay_stop(line.host_relay, 0);
	close(line.host);
	close(line.to_agent[1]);
	close(line.to_host[0]);
}

static void assert_unclean(const char *filter, const char *cause)
{
	connect_through(filter);
	talk_say(line.agent, 1000, 1);
	talk_hear_end(line.host);
	assert_error(dma_relay_failure(line.host_relay), EILSEQ, "not 8-bit clean");
	assert_contains(error_text(), cause);
	end_agent();
	end_host();
}

TEST(messages_cross_whole_though_bytes_come_singly)
{
	connect_through("dd bs=1 status=none");
	talk_both_ways(line.agent, line.host);
	assert_ok(dma_relay_failure(line.host_relay));
	end_agent();
	end_host();
}

TEST(last_words_arrive_before_the_end)
{
	connect_through("cat");
	talk_say(line.agent, 100, 1);
	end_agent();
	talk_hear(line.host, 100, 1);
	talk_hear_end(line.host);
	assert_error(dma_relay_failure(line.host_relay), EPIPE, "ended");
	end_host();
}

TEST(a_command_that_changes_bytes_is_named)
{
	assert_unclean("stdbuf -o0 tr -d '\\r'", "0x0e came where 0x0d was sent");
	assert_unclean("LC_ALL=C stdbuf -o0 tr '\\200-\\377' '\\0-\\177'", "where 0x80 was sent");
}

TEST(later_noise_is_named)
{
	assert_unclean("dd bs=1 count=256 status=none; echo You have mail.; cat", "no message");
	assert_unclean("dd bs=1 count=300 status=none; echo You have mail.; cat", "checksum");
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(messages_cross_whole_though_bytes_come_singly),
		cmocka_unit_test(last_words_arrive_before_the_end),
		cmocka_unit_test(a_command_that_changes_bytes_is_named),
		cmocka_unit_test(later_noise_is_named),
	};

	return unit_run(tests, ARRAY_SIZE(tests));
}
