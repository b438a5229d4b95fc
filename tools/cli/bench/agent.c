// SPDX-License-Identifier: GPL-2.0
/* Starts bench's agent, connects it and stops it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/bench/bench.h"
#include "common/announcement.h"
#include "process/interrupt.h"

#define CONNECT_TIMEOUT_S	30
#define CONNECT_SLICE_MS	1000
/* A failure must be reported in 10 s. The kernel may have used 6, and the agent may hang. */
#define FAILED_GRACE_MS		1000
#define DONE_GRACE_MS		5000
#define RECALL_PERIOD_MS	20

void bench_agent_words(const struct bench_options *options, const char **words)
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

/* @rest is the announcement after its first number, and may have a list such as "rdma,dma". */
static bool announces_engine(const char *rest, const char *name)
{
	const char *item = strstr(rest, DPUSCOPE_ANNOUNCE_ENGINES);
	size_t len;

	if (!item)
		return false;
	for (item += strlen(DPUSCOPE_ANNOUNCE_ENGINES); *item; item += len + 1) {
		len = strcspn(item, ", ");
		if (len == strlen(name) && !strncmp(item, name, len))
			return true;
		if (item[len] != ',')
			break;
	}
	return false;
}

/* The conversation will go over the remote command, to an agent that can make copies. */
static int check_for_card(const struct bench *bench, const struct engine *engine, const char *rest)
{
	const struct remote *remote = &bench->remote;

	if (!engine->exports_key)
		return 0;
	if (!announces_engine(rest, engine->name))
		return error_set(EPROTONOSUPPORT,
				 "%s on the DPU is an earlier release, which lacks the engine %s; install this release's agent there, or use --engine rdma",
				 remote->program, engine->name);
	if (remote->out.has_return)
		return error_set(EILSEQ,
				 "'%s' is not 8-bit clean, since it gives the agent a terminal; the engine %s needs every byte unchanged, so use ssh -T and not -t",
				 remote->command, engine->name);
	return 0;
}

static int read_announcement(struct bench *bench, uint64_t deadline_ns)
{
	struct bench_agent *agent = &bench->agent;
	struct remote *remote = &bench->remote;
	const char *found;
	char *end;
	int err;

	err = remote_find_line(remote, DPUSCOPE_ANNOUNCE, &found, deadline_ns);
	if (err)
		return err;
	/* If we fail before we send the descriptor, the agent's complaint would only mislead. */
	remote->muted = true;
	agent->input_bytes = strtoll(found, &end, 10);
	if (end == found || (*end && *end != ' ') || agent->input_bytes < -1)
		return error_set(EPROTO,
				 "the agent's greeting is malformed; is %s a dpuscope-agent?",
				 remote->program);
	agent->stays = !bench->one_connection && strstr(end, DPUSCOPE_ANNOUNCE_STAYS);
	agent->ready = true;
	for (size_t i = 0; i < bench->options.grid.nr_engines && !err; i++)
		err = check_for_card(bench, bench->options.grid.engines[i], end);
	return err ?: check_for_card(bench, bench->engine, end);
}

static int log_in(struct bench *bench)
{
	const char *words[BENCH_AGENT_MAX_WORDS];

	bench_agent_words(&bench->options, words);
	return remote_start(&bench->remote, bench->options.remote, words) ?:
	       read_announcement(bench, monotonic_ns() + REMOTE_LOGIN_NS);
}

static int ask_to_stay(struct bench *bench)
{
	return remote_write(&bench->remote, &(char){ DPUSCOPE_STAY_BYTE }, 1);
}

/* An agent that is still ending its last connection drops the byte, so it is repeated. */
static int recall(struct bench *bench)
{
	uint64_t deadline_ns = monotonic_ns() + CONNECT_TIMEOUT_S * NSEC_PER_SEC;
	int err;

	do {
		err = ask_to_stay(bench) ?:
		      read_announcement(bench, clock_after_ms(RECALL_PERIOD_MS));
	} while (err == -ETIMEDOUT && monotonic_ns() < deadline_ns);
	return err;
}

int bench_agent_start(struct bench *bench)
{
	int err = -EPIPE;

	if (!bench->options.remote)
		return handover_clear_stale();
	if (bench->agent.ready)
		return 0;
	if (bench->agent.is_starting) {
		bench->agent.is_starting = false;
		err = read_announcement(bench, monotonic_ns() + CONNECT_TIMEOUT_S * NSEC_PER_SEC);
		return err == -EPIPE ? remote_failed(&bench->remote) : err;
	}
	if (bench->remote.pid)
		err = recall(bench);
	if (err == -EPIPE) {
		bench_agent_stop(bench, false);
		err = log_in(bench);
	}
	return err == -EPIPE ? remote_failed(&bench->remote) : err;
}

static int send_descriptor(struct bench *bench)
{
	void *data;
	size_t len;
	int err;

	bench->agent.ready = false;
	err = chardev_fetch(&bench->dev, DPUSCOPE_IOC_DESCRIPTOR, &data, &len) ?:
	      (bench->agent.stays ? ask_to_stay(bench) : 0) ?:
	      remote_write(&bench->remote, data, len);
	free(data);
	bench->remote.muted = err;
	if (err == -EPIPE)
		return remote_failed(&bench->remote);
	return err ?: offer_connect(&bench->offer, &bench->remote) ?: remote_watch(&bench->remote);
}

static int leave_descriptor(struct bench *bench)
{
	const char *words[BENCH_AGENT_MAX_WORDS];
	char *line;
	int err;

	err = handover_publish(&bench->handover, &bench->dev);
	if (err)
		return err;
	bench_agent_words(&bench->options, words);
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
	if (err == -ETIMEDOUT && !interrupt_pending() && bench->engine->exports_key)
		return error_set(ETIMEDOUT,
				 "the agent has started, but has said nothing in %d s; check that '%s' is 8-bit clean, and holds no bytes back",
				 CONNECT_TIMEOUT_S, bench->options.remote);
	if (err == -ETIMEDOUT && !interrupt_pending())
		return error_set(ETIMEDOUT,
				 "the agent has started, but has not connected in %d s; check that the DPU reaches %s over RDMA, or give --addr",
				 CONNECT_TIMEOUT_S, bench->info.bdf.text);
	return interrupt_check() ?: err;
}

int bench_agent_connect(struct bench *bench)
{
	const char *remote = bench->options.remote;
	int err = offer_export(&bench->offer, &bench->dev,
			       remote ? DPUSCOPE_WIRE_STREAM : DPUSCOPE_WIRE_MAILBOX);

	if (!err)
		err = remote ? send_descriptor(bench) : leave_descriptor(bench);
	return err ?: wait_for_peer(bench);
}

int bench_agent_find_cause(struct bench *bench, int err)
{
	/* The module knows only that a relay has closed its channel, and not why. */
	if (err && err != -EINTR)
		return offer_check(&bench->offer, &bench->remote) ?: err;
	if (interrupt_pending())
		return interrupt_check();
	if (remote_is_gone(&bench->remote))
		return remote_failed(&bench->remote);
	return offer_check(&bench->offer, &bench->remote) ?: err;
}

void bench_agent_release(struct bench *bench)
{
	if (!bench->agent.stays || remote_is_gone(&bench->remote))
		bench_agent_stop(bench, false);
	else
		remote_unwatch(&bench->remote);
}

void bench_agent_stop(struct bench *bench, bool failed)
{
	remote_stop(&bench->remote, failed ? FAILED_GRACE_MS : DONE_GRACE_MS);
	bench->remote = (struct remote){};
	bench->agent = (struct bench_agent){};
	handover_withdraw(&bench->handover);
}
