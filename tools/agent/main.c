// SPDX-License-Identifier: GPL-2.0
/* The commands. serve and send check the user's files, reach the host and obey it. */
#include <signal.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/standard.h"
#include "base/wait.h"
#include "common/announcement.h"
#include "control/conversation.h"
#include "describe/describe.h"
#include "job/memory.h"
#include "movers/dma/probe.h"
#include "movers/mover.h"
#include "sample/sample.h"

static int open_files(struct agent *agent)
{
	const struct options *options = &agent->options;

	if (options->input) {
		agent->input_fd = file_open_input(options->input, &agent->input_bytes);
		if (agent->input_fd < 0)
			return agent->input_fd;
		if (!agent->input_bytes)
			return error_set(ENODATA, "%s is empty, so there is nothing to send",
					 options->input);
	}
	return options->output ? file_check_writable(options->output) : 0;
}

static int announce(const struct agent *agent)
{
	char line[128];
	int len = snprintf(line, sizeof(line), "%s%jd%s%s%s\n", DPUSCOPE_ANNOUNCE,
			   agent->input_fd < 0 ? -1 : (int64_t)agent->input_bytes,
			   DPUSCOPE_ANNOUNCE_ENGINES, MOVER_ENGINES, DPUSCOPE_ANNOUNCE_STAYS);

	return file_write_all(STDOUT_FILENO, "standard output", line, len);
}

/* Finds everything that can be found wrong without the host. */
static int prepare(struct agent *agent)
{
	const struct options *options = &agent->options;
	int ret = open_files(agent);

	if (!ret && options->device)
		ret = named_device_resolve(&agent->named, options->device);
	return ret;
}

static int take_descriptor(struct agent *agent)
{
	const struct options *options = &agent->options;
	int ret = options->announce ? announce(agent) : 0;

	ret = ret ?: descriptor_read(&agent->descriptor, options->descriptor);
	if (!ret && agent_is_sender(agent))
		ret = descriptor_check_info(&agent->descriptor, "buffer.json");
	return ret;
}

static int reach_host(struct agent *agent, struct transport **transport)
{
	const struct descriptor *descriptor = &agent->descriptor;
	bool sender = agent_is_sender(agent);
	struct dpuscope_wire_request request = message_request(descriptor);
	int ret;

	request.role = sender ? DPUSCOPE_WIRE_SENDER : DPUSCOPE_WIRE_SERVE;
	request.features = cpu_to_le32(DPUSCOPE_WIRE_FEATURE_PARAMS |
				       DPUSCOPE_WIRE_FEATURE_COUNTERS | DPUSCOPE_WIRE_FEATURE_LOAD);
	/* If even the transport cannot be pinned, the user should hear of the whole need. */
	memory_raise_lock_limit();
	memory_plan_pinning(1, MIN(sender ? agent->input_bytes : UINT64_MAX,
				   descriptor->size_bytes), 1, DPUSCOPE_DEFAULT_DEPTH);
	ret = agent->mover->open(agent, &request, transport);
	if (descriptor->is_dma)
		return ret;
	/* The versions are checked only now, so that the host has learned of a mismatch too. */
	return descriptor_check_versions(descriptor->version_min, descriptor->version_max) ?: ret;
}

/* A signal must not cut an output short. One that is ignored, as by nohup, stays so. */
static int catch_signals(struct control *control)
{
	struct sigaction action;
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(wait_stop_signals); i++)
		if (!sigaction(wait_stop_signals[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&signals, wait_stop_signals[i]);
	control->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
	if (control->signal_fd < 0)
		return error_errno(errno, "cannot watch for signals");
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return 0;
}

/*
 * Scripts merge a sender's stderr into its stdout, and take the last line with each label.
 * So this changes the colon of any label in the recorded error, such as in a file's name.
 */
static void hide_labels(void)
{
	static const char *const labels[] = { "bytes:", "time:", "BW:" };
	struct error_saved error;

	error_save(&error);
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		for (char *at = error.text; (at = strcasestr(at, labels[i]));)
			at[strlen(labels[i]) - 1] = ';';
	error_restore(&error);
}

static void report(const struct agent *agent, uint64_t bytes, uint64_t time_ns)
{
	double bytes_per_s = bytes * 1e9 / time_ns, kib_per_s = bytes_per_s / 1024;

	if (bytes < agent->input_bytes) {
		error_set(EFBIG,
			  "warning: the host's buffer took only the first %ju of the %ju bytes of %s",
			  bytes, agent->input_bytes, agent->options.input);
		hide_labels();
		error_print();
	}
	if (agent->options.json) {
		printf("{\"schema\": 1, \"bytes\": %ju, \"time_ns\": %ju, \"bytes_per_s\": %.0f}\n",
		       bytes, time_ns, bytes_per_s);
		return;
	}
	/* The time is exact, and the rate has enough figures to be checked against it. */
	printf("bytes: %ju\n", bytes);
	printf("time: %ju.%03ju usec\n", time_ns / 1000, time_ns % 1000);
	printf("BW: %.*f KiB/s\n", kib_per_s < 1000 ? 6 : 3, kib_per_s);
}

static int serve_connection(struct agent *agent)
{
	struct control control = { .signal_fd = -1, .input_fd = -1 };
	struct sent sent;
	int ret = take_descriptor(agent);

	if (ret)
		return ret;
	if (agent->options.announce && !descriptor_has_stream(&agent->descriptor))
		control.input_fd = STDIN_FILENO;
	agent->mover = agent->descriptor.is_dma ? &dma_mover : &rdma_mover;
	ret = reach_host(agent, &control.transport) ?: catch_signals(&control);
	if (!ret) {
		ret = conversation_serve(agent, &control, &sent);
		if (!ret && agent_is_sender(agent))
			report(agent, sent.bytes, sent.time_ns);
		control_finish(&control);
	}
	agent->mover->close(agent);
	if (control.signal_fd >= 0)
		close(control.signal_fd);
	return ret;
}

/* Waits until the command asks for another connection, or closes standard input. */
static bool is_recalled(const sigset_t *unblocked)
{
	char byte;

	sigprocmask(SIG_SETMASK, unblocked, NULL);
	return file_read_some(STDIN_FILENO, "standard input", &byte, 1) == 1;
}

static int serve(struct agent *agent)
{
	int ret = prepare(agent);
	sigset_t unblocked;

	sigprocmask(SIG_SETMASK, NULL, &unblocked);
	do
		ret = ret ?: serve_connection(agent);
	while (!ret && agent->options.announce && agent->descriptor.stay &&
	       is_recalled(&unblocked));
	return ret;
}

/* Returns an error, or else the exit status. */
static int run(struct agent *agent)
{
	switch (agent->options.command) {
	case COMMAND_HELP:
		options_help(stdout);
		return 0;
	case COMMAND_VERSION:
		printf("dpuscope-agent %s (protocol %d to %d)\n", DPUSCOPE_VERSION,
		       DPUSCOPE_WIRE_VERSION_MIN, DPUSCOPE_WIRE_VERSION_MAX);
		return 0;
	case COMMAND_PROBE:
		return !probe_print(agent->options.device);
	case COMMAND_DESCRIBE:
		return describe_print(&agent->options);
	case COMMAND_SAMPLE:
		return sample_serve(&agent->options);
	default:
		return serve(agent);
	}
}

int main(int argc, char **argv)
{
	struct agent agent = { .input_fd = -1 };
	int ret;

	/* A write that fails is reported, and its temporary file removed. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	standard_streams_guard();

	ret = options_parse(&agent.options, argc, argv) ?: run(&agent);
	if (ret >= 0 && (fflush(stdout) || ferror(stdout)))
		ret = error_errno(errno, "cannot write standard output");
	if (agent_is_sender(&agent))
		hide_labels();
	return ret > 0 ? ret : error_exit_status(ret);
}
