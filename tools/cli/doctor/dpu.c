// SPDX-License-Identifier: GPL-2.0
/* Checks the DPU, with one script that runs through --remote. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/doctor/doctor.h"
#include "cli/remote.h"
#include "process/interrupt.h"
#include "uapi/dpuscope_wire.h"

#define MARK		"dpuscope-doctor: "
#define GRACE_MS	1000
#define ENOUGH_MEMLOCK	(257 << 20)

/*
 * $1 is the agent, $2 is the host's address, and $3 asks for a probe of the DMA engine.
 * Asking for a route sends nothing.
 */
static const char *const script[] = {
	"say() { printf '%s\\n' \"dpuscope-doctor: $*\"; };",
	"say agent $(\"$1\" --version 2>&1);",
	"sys=${DPUSCOPE_SYSFS:-/sys}; PATH=$PATH:/usr/sbin:/sbin;",
	"say user $(id -u);",
	"say memlock $(ulimit -l);",
	"exec 2>/dev/null;",
	"say governor $(cat \"$sys\"/devices/system/cpu/cpu0/cpufreq/scaling_governor);",
	"for port in \"$sys\"/class/infiniband/*/ports/*; do",
	"  grep -q ACTIVE \"$port/state\" || continue;",
	"  device=${port%/ports/*}; say active ${device##*/};",
	"  say netdevs $(cat \"$port\"/gid_attrs/ndevs/* \"$device/parent\" | sort -u);",
	"  say netdevs $(ls \"$device/device/net\");",
	"done;",
	"if [ \"$2\" ] && command -v ip >/dev/null; then",
	"  dev=$(ip -o route get \"$2\" | sed -n 's/.* dev \\([^ ]*\\).*/\\1/p');",
	"  say route ${dev:-none}; say mtu $(cat \"$sys/class/net/$dev/mtu\");",
	"fi;",
	"if [ \"$3\" ]; then { \"$1\" probe </dev/null; echo status=$?; } |",
	"  while read -r line; do say probe \"$line\"; done;",
	"fi;",
	"say end yes",
};

enum key { AGENT, USER, MEMLOCK, GOVERNOR, ACTIVE, NETDEVS, ROUTE, MTU, END, NR_KEYS };

/* If a key comes more than once, its values are joined by spaces. */
struct answers {
	char of[NR_KEYS][REMOTE_LINE_LEN];
};

static void take_answer(struct doctor *doctor, struct answers *answers, const char *line)
{
	static const char *const keys[NR_KEYS] = {
		"agent ", "user ", "memlock ", "governor ", "active ", "netdevs ", "route ", "mtu ",
		"end ",
	};

	if (!strncmp(line, "probe ", strlen("probe ")))
		doctor_dma_take_probe(&doctor->dpu, line + strlen("probe "));
	for (size_t i = 0; i < NR_KEYS; i++) {
		size_t len = strlen(answers->of[i]);

		if (!strncmp(line, keys[i], strlen(keys[i])))
			snprintf(answers->of[i] + len, sizeof(answers->of[i]) - len, "%s%s",
				 len ? " " : "", line + strlen(keys[i]));
	}
}

/* The script is sent as one line, since a login shell such as csh refuses a quoted newline. */
static int start_script(struct remote *remote, const char *command, const char *agent_path,
			const struct doctor *doctor)
{
	char text[2048];
	size_t len = 0;

	for (size_t i = 0; i < ARRAY_SIZE(script) && len < sizeof(text); i++)
		len += snprintf(text + len, sizeof(text) - len, "%s ", script[i]);
	return remote_start(remote, command,
			    (const char *[]){ "sh", "-c", text, "sh", agent_path, doctor->address,
					      doctor->nr_hosts ? "yes" : "", NULL });
}

static bool ask(struct doctor *doctor, const char *command, const char *agent_path,
		struct answers *answers)
{
	uint64_t deadline_ns = monotonic_ns() + REMOTE_LOGIN_NS;
	struct remote remote;
	const char *line;
	int err;

	err = start_script(&remote, command, agent_path, doctor);
	while (!err && !answers->of[END][0]) {
		err = remote_read_line(&remote, &line, deadline_ns);
		if (!err && strstr(line, MARK))
			take_answer(doctor, answers, strstr(line, MARK) + strlen(MARK));
	}
	remote_stop(&remote, GRACE_MS);
	if (err)
		doctor_say(doctor, DOCTOR_PROBLEM, "remote",
			   "check that this command, followed by 'true', works for you",
			   "%s%s%s", error_text(), remote.last_error_line[0] ? ": " : "",
			   remote.last_error_line);
	else
		doctor_ok(doctor, "remote", "'%s' answers", command);
	return !err;
}

static void check_agent(struct doctor *doctor, const char *answer)
{
	const char *remedy = "copy this release's agent to the DPU";
	unsigned int oldest, newest;
	char release[32];

	if (sscanf(answer, "dpuscope-agent %31s (protocol %u to %u)", release, &oldest,
		   &newest) != 3)
		doctor_say(doctor, DOCTOR_PROBLEM, "agent",
			   "install dpuscope-agent there, or give --agent-path",
			   "it does not run: %s", *answer ? answer : "it prints nothing");
	else if (oldest > DPUSCOPE_WIRE_VERSION_MAX || newest < DPUSCOPE_WIRE_VERSION_MIN)
		doctor_say(doctor, DOCTOR_PROBLEM, "agent", remedy,
			   "release %s speaks protocols %u to %u, and the host %d to %d", release,
			   oldest, newest, DPUSCOPE_WIRE_VERSION_MIN, DPUSCOPE_WIRE_VERSION_MAX);
	else if (strcmp(release, DPUSCOPE_VERSION))
		doctor_say(doctor, DOCTOR_WARNING, "agent", remedy,
			   "release %s is not the host's, though they share a protocol", release);
	else
		doctor_ok(doctor, "agent", "release %s, as the host is", release);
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

static bool has_word(const char *list, const char *word)
{
	size_t len = strlen(word);

	for (const char *at = list; (at = strstr(at, word)); at++)
		if ((at == list || at[-1] == ' ') && (!at[len] || at[len] == ' '))
			return true;
	return false;
}

static void check_route(struct doctor *doctor, const struct answers *answers)
{
	const char *netdev = answers->of[ROUTE];
	long long mtu = strtoll(answers->of[MTU], NULL, 10);

	if (!*netdev) {
		doctor_say(doctor, DOCTOR_UNKNOWN, "route",
			   doctor->address[0] ? "install iproute2 there" :
			   "name one function that has an address", "it was not looked up");
		return;
	}
	if (!has_word(answers->of[NETDEVS], netdev)) {
		doctor_say(doctor, DOCTOR_PROBLEM, "route",
			   "put an address of that subnet on an RDMA netdev, such as enp3s0f0s0",
			   "the route to %s is not over an active RDMA port: its netdev is %s",
			   doctor->address, netdev);
		return;
	}
	doctor_ok(doctor, "route", "%s is reached through %s", doctor->address, netdev);
	if (mtu && doctor->mtu && mtu != doctor->mtu)
		doctor_say(doctor, DOCTOR_WARNING, "mtu", "set the same on both sides",
			   "%lld on %s, but %lld on the host", mtu, netdev, doctor->mtu);
	else if (mtu)
		doctor_ok(doctor, "mtu", "%lld on %s", mtu, netdev);
}

void doctor_check_dpu(struct doctor *doctor, const char *command, const char *agent_path)
{
	struct answers answers = {};
	bool is_root;

	doctor_subject(doctor, "dpu", "");
	fflush(stdout);
	/* Ctrl-C does not reach the remote command, so we catch it and stop the command. */
	interrupt_catch();
	if (!ask(doctor, command, agent_path, &answers))
		return;
	check_agent(doctor, answers.of[AGENT]);
	snprintf(doctor->dpu.subject, sizeof(doctor->dpu.subject), "dpu");
	is_root = !strcmp(answers.of[USER], "0");
	doctor->dpu.memlock_is_limited &= !is_root || doctor->dpu.memlock_binds_root;
	if (!doctor->skips_network)
		doctor_judge_memlock(doctor, "memlock",
				     !is_root && strcmp(answers.of[MEMLOCK], "unlimited"),
				     1024 * strtod(answers.of[MEMLOCK], NULL));
	doctor_judge_governor(doctor, answers.of[GOVERNOR]);
	if (doctor->skips_network)
		return;
	if (answers.of[ACTIVE][0])
		doctor_ok(doctor, "port", "active: %s", answers.of[ACTIVE]);
	else
		doctor_say(doctor, DOCTOR_PROBLEM, "port",
			   "bring up the netdev of an RDMA function there, such as enp3s0f0s0",
			   "no RDMA port is active");
	check_route(doctor, &answers);
}
