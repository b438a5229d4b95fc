/* SPDX-License-Identifier: GPL-2.0 */
/*
 * "dpuscope doctor". Checks only read, and reach /proc through the sysfs root's
 * parent, so that a saved tree holds the whole machine.
 */
#ifndef DPUSCOPE_CLI_DOCTOR_DOCTOR_H
#define DPUSCOPE_CLI_DOCTOR_DOCTOR_H

#include <netinet/in.h>

#include "base/error.h"
#include "cli/remote.h"
#include "dma/card.h"
#include "output/emit.h"

#define DOCTOR_PROC	"../proc/"
/* The default sweep needs this much locked memory for its largest size and its queues. */
#define DOCTOR_LEAST_MEMLOCK	(9 << 20)

enum doctor_status {
	DOCTOR_OK,
	/* A note is a fault that matters only to an engine that the user did not ask about. */
	DOCTOR_NOTE,
	DOCTOR_UNKNOWN,
	DOCTOR_WARNING,
	/* A problem would spoil a run. */
	DOCTOR_PROBLEM,
};

/**
 * struct doctor_side - what one function can do for the engine dma
 * @subject: a BDF or "dpu". It is empty for a DPU that was not reached
 * @caps: its capabilities. Their device is empty if none could be opened
 * @usable: it can play its side
 * @fault: otherwise, the cause and the remedy
 * @answered: "dpuscope-agent probe" gave a verdict. This and the rest are for the DPU only
 * @probe_status: the exit status of that command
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
 * struct doctor - the whole command
 * @e: its output, with the array of checks open
 * @subject: what is being checked: "host", a BDF or "dpu"
 * @optional: a run may not need @subject, so its problems are only warnings
 * @only_notes: faults are reported as notes
 * @needs_dma: --engine names the engine dma
 * @skips_dma: --engine names another engine
 * @skips_network: --engine names an engine that needs no RDMA connection
 * @counts: the number of checks with each status
 * @address: the first IP address that an agent could connect to, or empty
 * @mtu: the MTU of the netdev with that address, or 0
 * @hosts: the host's functions that were tried for the engine dma
 * @nr_hosts: the number of @hosts
 * @dpu: the DPU's function
 */
struct doctor {
	struct emit e;
	char subject[32];
	bool optional;
	bool only_notes;
	bool needs_dma;
	bool skips_dma;
	bool skips_network;
	unsigned int counts[DOCTOR_PROBLEM + 1];
	char address[INET6_ADDRSTRLEN];
	long long mtu;
	struct doctor_side hosts[32];
	size_t nr_hosts;
	struct doctor_side dpu;
};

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

/* Finds out whether a function can export memory for the engine dma. It prints nothing. */
bool doctor_dma_try_function(struct doctor *doctor, const char *bdf);

/* Takes a line that "dpuscope-agent probe" printed, or "status=N". */
void doctor_dma_take_probe(struct doctor_side *dpu, const char *line);

/* Prints what the two functions above found, as the object "dma". */
void doctor_check_dma(struct doctor *doctor);

void doctor_check_host(struct doctor *doctor);
void doctor_check_rdma_stack(struct doctor *doctor);
void doctor_check_device(struct doctor *doctor, const char *bdf);
void doctor_check_dpu(struct doctor *doctor, const char *command, const char *agent_path);

#endif
