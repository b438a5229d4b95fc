/* SPDX-License-Identifier: GPL-2.0 */
/* Where the workers run. The module gives them the CPUs of the thread that starts a job. */
#ifndef DPUSCOPE_HOST_PLACEMENT_H
#define DPUSCOPE_HOST_PLACEMENT_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* This is the most CPUs that Linux can be built for. */
#define PLACEMENT_MAX_CPUS	8192

struct placement_cpus {
	cpu_set_t sets[PLACEMENT_MAX_CPUS / CPU_SETSIZE];
};

/* Parses a list such as "0-3,8". Returns 0, or -EUSAGE with a text that starts with @what. */
int placement_parse(const char *what, const char *text, struct placement_cpus *cpus);

/* Writes such a list, and cuts it short if it does not fit. */
void placement_format(const struct placement_cpus *cpus, char *text, size_t size);

bool placement_is_empty(const struct placement_cpus *cpus);

/* These return 0, or -ENODEV and name the CPU or node that we cannot have. */
int placement_check_cpus(const struct placement_cpus *cpus);
int placement_check_node(int node);

/* Finds the CPUs of @node that this thread could move to. There may be none. */
void placement_of_node(int node, struct placement_cpus *cpus);

/* These get and set the CPUs of the calling thread. */
void placement_get(struct placement_cpus *cpus);
int placement_set(const struct placement_cpus *cpus);

/*
 * Keeps those of @cpus that are on @node, as the module does. Returns false, and
 * changes nothing, if that node has CPUs and none of them is among @cpus.
 */
bool placement_narrow(struct placement_cpus *cpus, int node);

#endif
