/* SPDX-License-Identifier: GPL-2.0 */
/*
 * "dpuscope doctor". But for --connect, checks only read. They reach /proc through the
 * sysfs root's parent, so that a saved tree holds the whole machine.
 */
#ifndef DPUSCOPE_CLI_DOCTOR_DOCTOR_H
#define DPUSCOPE_CLI_DOCTOR_DOCTOR_H

#include "base/engine.h"
#include "base/error.h"
#include "base/side.h"
#include "cli/remote.h"
#include "dma/card.h"
#include "output/emit.h"

#define DOCTOR_PROC	"../proc/"
/* The default sweep needs this much locked memory for its largest size and its queues. */
#define DOCTOR_LEAST_MEMLOCK	(9 << 20)
/* RoCE's largest packet fits in this MTU, which is the one that remedies propose. */
#define DOCTOR_GOOD_MTU		9000
/* Remedies propose this address for a host that has none. */
#define DOCTOR_HOST_ADDRESS	"192.0.2.1"
/* A remedy starts with this if its command is for the other side. */
#define DOCTOR_THERE		"on the DPU: "
#define DOCTOR_MAX_FAULTS	32

/*
 * The command line. Each pointer is NULL if its option was not given, except @agent_path.
 *
 * Another command may set @then, which ends with NULL, and @login. An agent that has described the
 * DPU is then followed by those words, and *@login gets that program. Otherwise it stays all zero.
 */
struct doctor_request {
	const char *device;
	const struct engine *engine;
	const char *remote;
	const char *agent_path;
	bool connect;
	enum emit_format format;
	const char *const *then;
	struct remote *login;
};

enum doctor_status {
	DOCTOR_OK,
	/* A note is a fault that matters only to an engine that the user did not ask about. */
	DOCTOR_NOTE,
	DOCTOR_UNKNOWN,
	DOCTOR_WARNING,
	/* A problem would spoil a run. */
	DOCTOR_PROBLEM,
};

/* The result of one check. @remedy is empty if there is nothing to do. */
struct doctor_fault {
	char subject[32];
	const char *code;
	enum doctor_status status;
	char text[ERROR_TEXT_LEN];
	char remedy[ERROR_TEXT_LEN];
};

/**
 * struct doctor_verdict - what doctor tells another command
 * @faults: the first of the checks that were not ok
 * @nr_faults: the number of @faults
 * @problems: the number of problems
 * @warnings: the number of warnings
 * @fits: for each row of engine_table, whether that engine is ready to run jobs
 */
struct doctor_verdict {
	struct doctor_fault faults[DOCTOR_MAX_FAULTS];
	size_t nr_faults;
	unsigned int problems;
	unsigned int warnings;
	bool fits[ENGINE_MAX];
};

/**
 * struct doctor_side - what one function can do for the engine dma
 * @subject: a BDF or "dpu". It is empty for a DPU that was not reached
 * @caps: its capabilities. Their device is empty if none could be opened
 * @usable: it can play its side
 * @fault: otherwise, the cause and the remedy
 * @answered: "dpuscope-agent probe" gave a verdict. This and the rest are for the DPU only
 * @probe_status: the agent's exit status
 * @memlock_is_limited: the agent cannot lock as much memory as it likes
 * @memlock_bytes: that limit
 * @memlock_binds_root: the agent tried, and could not exceed it. Root in a container may not
 */
struct doctor_side {
	char subject[32];
	struct dma_caps caps;
	bool usable;
	char fault[ERROR_TEXT_LEN];
	bool answered;
	int probe_status;
	bool memlock_is_limited;
	double memlock_bytes;
	bool memlock_binds_root;
};

/**
 * struct doctor_end - the host's end of an RDMA connection
 * @port: its port. The device's name is empty if there is none, or if there are several
 * @is_routed: it has an address that is not link-local
 * @switch_port: the function as the card's switch names it, such as "pf0", or empty
 */
struct doctor_end {
	struct side_port port;
	bool is_routed;
	char switch_port[32];
};

/**
 * struct doctor - the whole command
 * @e: its output, with the array of checks open
 * @verdict: gets the faults, if another command has asked; or NULL
 * @subject: what is being checked: "host", a BDF or "dpu"
 * @optional: a run may not need @subject, so its problems are only warnings
 * @only_notes: faults are reported as notes
 * @needs_dma: --engine names the engine dma
 * @skips_dma: --engine names another engine
 * @skips_network: --engine names an engine that needs no RDMA connection
 * @counts: the number of checks with each status
 * @end: what the DPU is checked against
 * @nr_ends: the number of functions that could be @end
 * @hosts: the host's functions that were tried for the engine dma
 * @nr_hosts: the number of @hosts
 * @dpu: the DPU's function
 */
struct doctor {
	struct emit e;
	struct doctor_verdict *verdict;
	char subject[32];
	bool optional;
	bool only_notes;
	bool needs_dma;
	bool skips_dma;
	bool skips_network;
	unsigned int counts[DOCTOR_PROBLEM + 1];
	struct doctor_end end;
	unsigned int nr_ends;
	struct doctor_side *hosts;
	size_t nr_hosts;
	struct doctor_side dpu;
};

struct doctor_text {
	char text[ERROR_TEXT_LEN / 2];
};

/* Checks one device as the command does, and prints nothing. A problem is no error. */
int doctor_consult(const struct doctor_request *request, struct doctor_verdict *verdict);

/* Emits @fault as an element of "checks". */
void doctor_emit_fault(struct emit *e, const struct doctor_fault *fault);

/* These return a text by value. doctor_word() quotes a name for a shell, if it needs that. */
struct doctor_text doctor_text(const char *fmt, ...) __printf(1, 2);
struct doctor_text doctor_word(const char *name);

/* These give a remedy's command. doctor_set_netdev() sets it up if @mtu is 0. */
struct doctor_text doctor_set_netdev(const struct side_netdev *netdev, uint64_t mtu);
struct doctor_text doctor_set_mtu(const struct side_port *port, uint64_t mtu);

/* Starts the checks of @subject. In text, @remark follows it in the heading. */
void doctor_subject(struct doctor *doctor, const char *subject, const char *remark);

/* @remedy is NULL if there is nothing to do. */
void doctor_say(struct doctor *doctor, enum doctor_status status, const char *code,
		const char *remedy, const char *fmt, ...) __printf(5, 6);

#define doctor_ok(doctor, code, ...)	doctor_say(doctor, DOCTOR_OK, code, NULL, __VA_ARGS__)

/* Judges the host's or the DPU's governor. @governor is empty if the CPUs have none. */
void doctor_judge_governor(struct doctor *doctor, const char *governor);

/* Judges the agent's memlock limit, and returns whether the default sweep fits in it. */
bool doctor_judge_memlock(struct doctor *doctor, const char *code, bool limited, double bytes);

/* Judges a port's state, and its subnet manager. */
void doctor_judge_port(struct doctor *doctor, const struct side_port *port, bool is_dpu);

/* Compares the MTU of the DPU's netdev with the host's. */
void doctor_judge_mtus(struct doctor *doctor, const struct side_port *dpu);

/* Finds out whether a function can export memory for the engine dma. It prints nothing. */
bool doctor_dma_try_function(struct doctor *doctor, const char *bdf);

/* Takes a line that "dpuscope-agent probe" prints. */
void doctor_dma_take_probe(struct doctor_side *dpu, const char *line);

/* Prints what the two functions above found, as the object "dma". */
void doctor_check_dma(struct doctor *doctor);

void doctor_check_host(struct doctor *doctor);
void doctor_check_rdma_stack(struct doctor *doctor);

/* @name is the user's word for it. @function becomes the one that carries its traffic. */
int doctor_check_device(struct doctor *doctor, const char *name, struct bdf *function);
void doctor_check_network(struct doctor *doctor, const char *name, const char *bdf,
			  const struct topology_path *path, bool has_dma);
void doctor_check_dpu(struct doctor *doctor, const struct doctor_request *request);
void doctor_check_path(struct doctor *doctor, const struct side *dpu);

/* Says whether the checks have found @engine ready for jobs on the function @bdf. */
bool doctor_finds_ready(const struct doctor *doctor, const struct engine *engine, const char *bdf);

/* Moves data with the engine of @request, or else with each that the checks found ready. */
void doctor_connect(struct doctor *doctor, const struct doctor_request *request, const char *name,
		    const char *bdf);

#endif
