// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "agent.h"
#include "base/file.h"
#include "choice.h"
#include "memory.h"
#include "report.h"
#include "session.h"

struct agent {
	const struct options *options;
	bool sender;
	struct choice choice;
	struct site site;
	struct control control;
};

static int open_files(struct agent *agent)
{
	const struct options *options = agent->options;
	struct site *site = &agent->site;

	if (options->input) {
		site->input_fd = file_open_input(options->input, &site->input_bytes);
		if (site->input_fd < 0)
			return site->input_fd;
		if (!site->input_bytes)
			return error_set(ENODATA, "%s is empty, so there is nothing to send",
					 options->input);
	}
	return options->output ? file_check_writable(options->output) : 0;
}

static int announce(const struct site *site)
{
	printf("dpuscope-agent: ready input_bytes=%jd\n",
	       site->input_fd < 0 ? -1 : (int64_t)site->input_bytes);
	return fflush(stdout) ? error_errno(errno, "cannot write standard output") : 0;
}

/* A descriptor cannot name one of our netdevs, which a link-local address needs. */
static int scope_host(struct agent *agent)
{
	const struct sockaddr_storage *source = &agent->options->source;
	struct sockaddr_in6 *host = (struct sockaddr_in6 *)&agent->site.descriptor.host;

	if (source->ss_family && source->ss_family != host->sin6_family)
		return error_set(EAFNOSUPPORT,
				 "the host listens on IPv%d, and --addr is not such an address",
				 host->sin6_family == AF_INET ? 4 : 6);
	if (host->sin6_family != AF_INET6 || !IN6_IS_ADDR_LINKLOCAL(&host->sin6_addr))
		return 0;
	if (source->ss_family)
		host->sin6_scope_id = ((const struct sockaddr_in6 *)source)->sin6_scope_id;
	if (!host->sin6_scope_id && agent->options->device)
		host->sin6_scope_id = if_nametoindex(agent->options->device);
	if (!host->sin6_scope_id)
		return error_set(EDESTADDRREQ,
				 "the host listens on a link-local address; name the link with -p NETDEV or --addr IP%%NETDEV");
	return 0;
}

/* Everything that can be found wrong without the host. */
static int prepare(struct agent *agent)
{
	const struct options *options = agent->options;
	struct site *site = &agent->site;
	int ret = open_files(agent);

	if (!ret && options->device)
		ret = choice_resolve(&agent->choice, options->device);
	if (!ret && options->announce)
		ret = announce(site);
	ret = ret ?: descriptor_read(&site->descriptor, options->descriptor);
	if (!ret && agent->sender)
		ret = descriptor_check_info(&site->descriptor, "buffer.json");
	return ret ?: scope_host(agent);
}

static int find_route(struct agent *agent)
{
	struct connection *connection = &agent->control.connection;
	struct site *site = &agent->site;
	char netdev[IF_NAMESIZE];
	int ret;

	ret = connection_resolve(connection, &agent->options->source, &site->descriptor.host) ?:
	      adapter_open(&site->adapter, connection->id);
	if (ret)
		return ret;
	connection_source(connection, &site->source);
	if (!agent->options->device)
		return 0;
	connection_netdev(connection, netdev);
	return choice_check(&agent->choice, adapter_name(&site->adapter), netdev);
}

static int connect_host(struct agent *agent)
{
	struct dpuscope_wire_request request = {
		.role = agent->sender ? DPUSCOPE_WIRE_SENDER : DPUSCOPE_WIRE_SERVE,
	};
	struct site *site = &agent->site;
	const struct descriptor *descriptor = &site->descriptor;
	uint64_t data_bytes = agent->sender ? MIN(site->input_bytes, descriptor->size_bytes) :
					      descriptor->size_bytes;
	int ret;

	memcpy(request.token, descriptor->token, sizeof(request.token));
	/* If even this much cannot be pinned, the user should hear of the whole need at once. */
	site->adapter.pinned_bytes = control_pinned_bytes() +
				     roundup(data_bytes, sysconf(_SC_PAGESIZE)) +
				     adapter_queue_bytes(DPUSCOPE_DEFAULT_DEPTH);
	ret = find_route(agent) ?: control_open(&agent->control, &site->adapter, &request);
	/* Checked only now, so that the host has learned of a mismatch too. */
	return descriptor_check_versions(descriptor->version_min, descriptor->version_max) ?: ret;
}

static void copy_name(char name[DPUSCOPE_NAME_LEN], const char *text)
{
	memcpy(name, text, strnlen(text, DPUSCOPE_NAME_LEN - 1));
}

static void say_hello(struct agent *agent)
{
	union message message = { .bytes = {} };
	struct dpuscope_wire_hello *hello = &message.hello;
	struct utsname system;

	hello->header.type = cpu_to_le16(DPUSCOPE_WIRE_HELLO);
	hello->input_bytes = cpu_to_le64(agent->sender ? agent->site.input_bytes : 0);
	hello->page_bytes = cpu_to_le64(sysconf(_SC_PAGESIZE));
	copy_name(hello->version, DPUSCOPE_VERSION);
	copy_name(hello->device, adapter_name(&agent->site.adapter));
	if (!uname(&system))
		copy_name(hello->machine, system.machine);
	message_set_len(&message, sizeof(*hello));
	control_send(&agent->control, &message);
}

/* A signal must not cut an output short. One that is ignored, as by nohup, stays so. */
static int catch_signals(struct control *control)
{
	static const int caught[] = { SIGHUP, SIGINT, SIGTERM };
	struct sigaction action;
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		if (!sigaction(caught[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&signals, caught[i]);
	control->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
	if (control->signal_fd < 0)
		return error_errno(errno, "cannot watch for signals");
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return 0;
}

static void report(const struct agent *agent, const struct sent *sent)
{
	if (sent->bytes < agent->site.input_bytes) {
		error_set(EFBIG,
			  "warning: the host's buffer took only the first %ju of the %ju bytes of %s",
			  sent->bytes, agent->site.input_bytes, agent->options->input);
		report_scrub_error();
		error_print();
	}
	report_figures(stdout, sent->bytes, sent->time_ns, agent->options->json);
}

int agent_run(const struct options *options)
{
	struct agent agent = {
		.options = options,
		.sender = options->command == COMMAND_SEND,
		.site = { .options = options, .input_fd = -1 },
		.control.signal_fd = -1,
		.control.lifeline_fd = options->announce ? STDIN_FILENO : -1,
	};
	struct sent sent;
	int ret;

	memory_raise_lock_limit();
	ret = prepare(&agent) ?: connect_host(&agent) ?: catch_signals(&agent.control);
	if (!ret) {
		say_hello(&agent);
		ret = session_serve(&agent.site, &agent.control, &sent);
	}
	if (!ret && agent.sender)
		report(&agent, &sent);

	control_close(&agent.control);
	adapter_close(&agent.site.adapter);
	connection_close(&agent.control.connection);
	if (agent.control.signal_fd >= 0)
		close(agent.control.signal_fd);
	if (agent.site.input_fd >= 0)
		close(agent.site.input_fd);
	return ret;
}
