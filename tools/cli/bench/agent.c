// SPDX-License-Identifier: GPL-2.0
/* Starts bench's agent, connects it and stops it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/bench/bench.h"
#include "process/interrupt.h"

#define ANNOUNCEMENT		"dpuscope-agent: ready input_bytes="
#define MAX_WORDS		(BENCH_MAX_AGENT_ARGS + 9)

#define CONNECT_TIMEOUT_S	30
#define CONNECT_SLICE_MS	1000
/* A failure must be reported in 10 s. The kernel may have used 6, and the agent may hang. */
#define FAILED_GRACE_MS		1000
#define DONE_GRACE_MS		5000

static void build_words(const struct bench_options *options, const char **words)
{
	bool to_host = options->params.direction == DPUSCOPE_TO_HOST;
	const char *file = to_host ? options->input : options->output;

	*words++ = options->agent_path;
	*words++ = "serve";
	if (options->remote)
		*words++ = "--announce";
	if (file) {
		*words++ = to_host ? "--input" : "--output";
		*words++ = file;
	}
	for (size_t i = 0; i < options->nr_agent_args; i++)
		*words++ = options->agent_args[i];
	*words++ = options->remote ? "-" : HANDOVER_DESCRIPTOR;
	*words = NULL;
}

/* A login script may print text before the agent's announcement, even on the same line. */
static int read_announcement(struct remote *remote, int64_t *input_bytes)
{
	uint64_t deadline_ns = monotonic_ns() + REMOTE_LOGIN_NS;
	const char *line, *found = NULL;
	char *end;

	while (!found) {
		int err = remote_read_line(remote, &line, deadline_ns);

		if (err)
			return err == -EPIPE ? remote_failed(remote) : err;
		found = strstr(line, ANNOUNCEMENT);
	}
	found += strlen(ANNOUNCEMENT);
	*input_bytes = strtoll(found, &end, 10);
	if (end == found || (*end && *end != ' ') || *input_bytes < -1)
		return error_set(EPROTO,
				 "the agent's greeting is malformed; is %s a dpuscope-agent?",
				 remote->program);
	return 0;
}

int bench_agent_start(struct bench *bench, int64_t *input_bytes)
{
	const char *words[MAX_WORDS];

	*input_bytes = -1;
	if (!bench->options.remote)
		return handover_clear_stale();
	build_words(&bench->options, words);
	return remote_start(&bench->remote, bench->options.remote, words) ?:
	       read_announcement(&bench->remote, input_bytes);
}

static int send_descriptor(struct bench *bench)
{
	void *data;
	size_t len;
	int err;

	err = chardev_fetch(&bench->dev, DPUSCOPE_IOC_DESCRIPTOR, &data, &len) ?:
	      remote_write(&bench->remote, data, len);
	free(data);
	if (err == -EPIPE)
		return remote_failed(&bench->remote);
	return err ?: remote_watch(&bench->remote);
}

static int leave_descriptor(struct bench *bench)
{
	const char *words[MAX_WORDS];
	char *line;
	int err;

	err = handover_publish(&bench->handover, &bench->dev);
	if (err)
		return err;
	build_words(&bench->options, words);
	line = text_shell_words(words);
	error_note("waiting for the agent (see --remote); copy %s to the DPU and run:\n  %s",
		   HANDOVER_DESCRIPTOR, line ?: words[0]);
	free(line);
	return 0;
}

/* This waits in short slices, since a signal that comes just before the ioctl does not end it. */
static int wait_for_peer(struct bench *bench)
{
	uint64_t deadline_ns = monotonic_ns() + CONNECT_TIMEOUT_S * NSEC_PER_SEC;
	struct dpuscope_peer peer;
	int err;

	do {
		peer = (struct dpuscope_peer){ .timeout_ms = CONNECT_SLICE_MS };
		err = bench_agent_find_cause(bench, 0) ?:
		      chardev_call(&bench->dev, DPUSCOPE_IOC_PEER_WAIT, &peer);
	} while ((err == -ETIMEDOUT || err == -EINTR) && !interrupt_pending() &&
		 (!bench->options.remote || monotonic_ns() < deadline_ns));
	if (!err)
		bench->environment.agent = peer;
	if (err == -ETIMEDOUT && !interrupt_pending())
		return error_set(ETIMEDOUT,
				 "the agent has started, but has not connected in %d s; check that the DPU reaches %s over RDMA, or give --addr",
				 CONNECT_TIMEOUT_S, bench->info.bdf.text);
	return interrupt_check() ?: err;
}

int bench_agent_connect(struct bench *bench)
{
	int err = bench->options.remote ? send_descriptor(bench) : leave_descriptor(bench);

	return err ?: wait_for_peer(bench);
}

int bench_agent_find_cause(struct bench *bench, int err)
{
	if (err && err != -EINTR)
		return err;
	if (interrupt_pending())
		return interrupt_check();
	return remote_is_gone(&bench->remote) ? remote_failed(&bench->remote) : err;
}

void bench_agent_stop(struct bench *bench, bool failed)
{
	remote_stop(&bench->remote, failed ? FAILED_GRACE_MS : DONE_GRACE_MS);
	handover_withdraw(&bench->handover);
}
