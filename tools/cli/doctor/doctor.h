/* SPDX-License-Identifier: GPL-2.0 */
/*
 * "dpuscope doctor". Checks only read, and reach /proc through the sysfs root's
 * parent, so that a saved tree holds the whole machine.
 */
#ifndef DPUSCOPE_CLI_DOCTOR_DOCTOR_H
#define DPUSCOPE_CLI_DOCTOR_DOCTOR_H

#include <netinet/in.h>

#include "output/emit.h"

#define DOCTOR_PROC	"../proc/"

enum doctor_status {
	DOCTOR_OK,
	DOCTOR_UNKNOWN,
	DOCTOR_WARNING,
	/* A problem would spoil a run. */
	DOCTOR_PROBLEM,
};

/**
 * struct doctor - the whole command
 * @e: its output, with the array of checks open
 * @subject: what is being checked: "host", a BDF or "dpu"
 * @optional: a run may not need @subject, so its problems are only warnings
 * @counts: the number of checks with each status
 * @address: the first IP address that an agent could connect to, or empty
 * @mtu: the MTU of the netdev with that address, or 0
 */
struct doctor {
	struct emit e;
	char subject[32];
	bool optional;
	unsigned int counts[DOCTOR_PROBLEM + 1];
	char address[INET6_ADDRSTRLEN];
	long long mtu;
};

void doctor_subject(struct doctor *doctor, const char *subject);

/* @remedy is NULL if there is nothing to do. */
void doctor_say(struct doctor *doctor, enum doctor_status status, const char *code,
		const char *remedy, const char *fmt, ...) __printf(5, 6);

#define doctor_ok(doctor, code, ...)	doctor_say(doctor, DOCTOR_OK, code, NULL, __VA_ARGS__)

/* Judges the host's or the DPU's governor. @governor is empty if the CPUs have none. */
void doctor_judge_governor(struct doctor *doctor, const char *governor);

void doctor_check_host(struct doctor *doctor);
void doctor_check_rdma_stack(struct doctor *doctor);
void doctor_check_device(struct doctor *doctor, const char *bdf);
void doctor_check_dpu(struct doctor *doctor, const char *command, const char *agent_path);

#endif
