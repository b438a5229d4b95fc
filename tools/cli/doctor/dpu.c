// SPDX-License-Identifier: GPL-2.0
/* Asks the DPU's agent to describe the DPU, and checks the agent and its limits. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/doctor/doctor.h"
#include "process/interrupt.h"
#include "uapi/dpuscope_wire.h"

#define GRACE_MS	1000
#define ENOUGH_MEMLOCK	(257 << 20)
#define STATUS_OF_SSH	255
#define NEW_AGENT	"copy this release's agent to the DPU"

/*
 * If the agent cannot describe the DPU, the shell gives the few facts that need no judgment, as
 * the agent would. It is one line, since a login shell such as csh refuses a quoted newline.
 */
#define WITHOUT_AGENT \
	"echo '" SIDE_GREETING "'; echo says=$(\"$1\" --version 2>&1); exec 2>/dev/null; " \
	"sys=${DPUSCOPE_SYSFS:-/sys}; PATH=$PATH:/usr/sbin:/sbin; " \
	"echo uid=$(id -u); echo memlock_kib=$(ulimit -H -l); " \
	"echo governor=$(cat \"$sys\"/devices/system/cpu/cpu0/cpufreq/scaling_governor); " \
	"dev=$(ip -o route get \"$2\" | sed -n 's/.* dev \\([^ ]*\\).*/\\1/p'); " \
	"echo route_netdev.name=$dev; echo route_netdev.mtu=$(cat \"$sys/class/net/$dev/mtu\"); " \
	"echo end=1"

/**
 * struct answer - what came back through --remote
 * @side: the facts
 * @says: what the agent printed for --version, if it could not describe the DPU
 * @status: how the remote command ended, as a shell would give it
 */
struct answer {
	struct side side;
	char says[REMOTE_LINE_LEN];
	int status;
};

static void take_line(struct doctor *doctor, struct answer *answer, const char *raw)
{
	char *line = text_to_printable(raw);

	if (!line)
		return;
	if (!strncmp(line, "says=", strlen("says=")))
		snprintf(answer->says, sizeof(answer->says), "%s", line + strlen("says="));
	else if (!side_take(&answer->side, line))
		doctor_dma_take_probe(&doctor->dpu, line);
	free(line);
}

/*
 * Returns 0 if any facts came. An agent that fails after that has still described the network.
 * If all of them came and there is a @kept, that gets the program, which goes on running.
 */
static int ask(struct doctor *doctor, const char *command, const char *const *words,
	       struct answer *answer, struct remote *kept)
{
	uint64_t deadline_ns = monotonic_ns() + REMOTE_LOGIN_NS;
	struct remote remote;
	const char *line;
	int err;

	*answer = (struct answer){};
	err = remote_start(&remote, command, words) ?:
	      remote_find_line(&remote, SIDE_GREETING, &line, deadline_ns);
	while (!err) {
		err = remote_read_line(&remote, &line, deadline_ns);
		if (!err && !strcmp(line, "end=1"))
			break;
		if (!err)
			take_line(doctor, answer, line);
	}
	if (!err && kept && answer->side.uid[0]) {
		*kept = remote;
		return 0;
	}
	remote_stop(&remote, GRACE_MS);
	answer->status = WIFSIGNALED(remote.status) ? 128 + WTERMSIG(remote.status) :
						      WEXITSTATUS(remote.status);
	if (answer->side.uid[0] && err != -EINTR)
		return 0;
	return error_set(err ? -err : EPIPE, "%s%s%s", err ? error_text() : "it gave no facts",
			 remote.last_error_line[0] ? ": " : "", remote.last_error_line);
}

static int ask_and_keep(struct doctor *doctor, const struct doctor_request *request,
			const char *const *words, struct answer *answer)
{
	char *first = text_shell_words(words), *second = text_shell_words(request->then), *script;
	int err;

	if (first && second && asprintf(&script, "%s </dev/null && exec %s", first, second) >= 0) {
		err = ask(doctor, request->remote, (const char *[]){ "sh", "-c", script, NULL },
			  answer, request->login);
		request->login->program = request->then[0];
		free(script);
	} else {
		*answer = (struct answer){};
		err = error_errno(ENOMEM, "the agent's command line");
	}
	free(first);
	free(second);
	return err;
}

static int ask_agent(struct doctor *doctor, const struct doctor_request *request,
		     struct answer *answer)
{
	const char *words[8] = { request->agent_path, "describe" }, **word = words + 2;

	if (doctor->end.is_routed) {
		*word++ = "--host";
		*word++ = doctor->end.port.address;
	}
	if (doctor->end.switch_port[0]) {
		*word++ = "--host-port";
		*word++ = doctor->end.switch_port;
	}
	if (doctor->nr_hosts)
		*word++ = "--probe";
	if (request->then)
		return ask_and_keep(doctor, request, words, answer);
	return ask(doctor, request->remote, words, answer, NULL);
}

static int ask_shell(struct doctor *doctor, const struct doctor_request *request,
		     struct answer *answer)
{
	const char *host = doctor->end.is_routed ? doctor->end.port.address : "";
	const char *const *words = (const char *[]){
		"sh", "-c", WITHOUT_AGENT, "sh", request->agent_path, host, NULL,
	};

	return ask(doctor, request->remote, words, answer, NULL);
}

static void check_agent(struct doctor *doctor, struct answer *answer, bool described)
{
	struct side *dpu = &answer->side;

	if (!described &&
	    sscanf(answer->says, "dpuscope-agent %31s (protocol %" SCNu64 " to %" SCNu64 ")",
		   dpu->version, &dpu->protocol_min, &dpu->protocol_max) != 3) {
		doctor_say(doctor, DOCTOR_PROBLEM, "agent",
			   "install dpuscope-agent there, or give --agent-path",
			   "it does not run: %s",
			   *answer->says ? answer->says : "it prints nothing");
		return;
	}
	if (dpu->protocol_min > DPUSCOPE_WIRE_VERSION_MAX ||
	    dpu->protocol_max < DPUSCOPE_WIRE_VERSION_MIN)
		doctor_say(doctor, DOCTOR_PROBLEM, "agent", NEW_AGENT,
			   "release %s speaks protocols %" PRIu64 " to %" PRIu64
			   ", and the host %d to %d", dpu->version, dpu->protocol_min,
			   dpu->protocol_max, DPUSCOPE_WIRE_VERSION_MIN, DPUSCOPE_WIRE_VERSION_MAX);
	else if (strcmp(dpu->version, DPUSCOPE_VERSION))
		doctor_say(doctor, DOCTOR_WARNING, "agent", NEW_AGENT,
			   "release %s is not the host's, though they share a protocol",
			   dpu->version);
	else if (!described)
		doctor_say(doctor, DOCTOR_WARNING, "agent", NEW_AGENT,
			   "release %s runs jobs, but this build of it cannot describe the DPU",
			   dpu->version);
	else
		doctor_ok(doctor, "agent", "release %s, as the host is", dpu->version);
}

bool doctor_judge_memlock(struct doctor *doctor, const char *code, bool limited, double bytes)
{
	bool fits = !limited || bytes >= DOCTOR_LEAST_MEMLOCK;

	if (!limited)
		doctor_ok(doctor, code, "unlimited for this user");
	else if (bytes >= ENOUGH_MEMLOCK)
		doctor_ok(doctor, code, "%s, which bounds the size", units_bytes(bytes).text);
	else
		doctor_say(doctor, fits ? DOCTOR_WARNING : DOCTOR_PROBLEM, code,
			   "raise memlock in /etc/security/limits.conf there",
			   "the agent can register only %s", units_bytes(bytes).text);
	return fits;
}

static void check_path_without_agent(struct doctor *doctor, const struct side *dpu)
{
	const char *netdev = dpu->route_netdev.name, *remedy = NEW_AGENT ", or try --connect";

	doctor_say(doctor, DOCTOR_UNKNOWN, "port", remedy,
		   "only this release's agent can check the ports, representors and bridge");
	if (!*netdev)
		return;
	doctor_say(doctor, DOCTOR_UNKNOWN, "route", remedy,
		   "%s is reached through %s, which has to be an RDMA netdev",
		   doctor->end.port.address, netdev);
	doctor_judge_mtus(doctor, &(struct side_port){ .netdev = dpu->route_netdev });
}

void doctor_check_dpu(struct doctor *doctor, const struct doctor_request *request)
{
	struct answer answer;
	const struct side *dpu = &answer.side;
	bool described, is_root;
	int err;

	doctor_subject(doctor, "dpu", "");
	fflush(stdout);
	/* Ctrl-C does not reach the remote command, so we catch it and stop the command. */
	interrupt_catch();
	err = ask_agent(doctor, request, &answer);
	described = !err;
	doctor->dpu.probe_status = answer.status;
	if (err == -EPIPE && answer.status != STATUS_OF_SSH)
		err = ask_shell(doctor, request, &answer);
	if (err) {
		doctor_say(doctor, DOCTOR_PROBLEM, "remote",
			   "check that this command, followed by 'true', works for you", "%s",
			   error_text());
		return;
	}
	doctor_ok(doctor, "remote", "'%s' answers", request->remote);
	check_agent(doctor, &answer, described);
	snprintf(doctor->dpu.subject, sizeof(doctor->dpu.subject), "dpu");
	is_root = !strcmp(dpu->uid, "0");
	doctor->dpu.memlock_is_limited &= !is_root || doctor->dpu.memlock_binds_root;
	if (!doctor->skips_network)
		doctor_judge_memlock(doctor, "memlock",
				     !is_root && strcmp(dpu->memlock_kib, "unlimited"),
				     1024 * strtod(dpu->memlock_kib, NULL));
	doctor_judge_governor(doctor, dpu->governor);
	if (doctor->skips_network)
		return;
	if (described)
		doctor_check_path(doctor, dpu);
	else
		check_path_without_agent(doctor, dpu);
}
