/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the likely limits of a measurement, each with its evidence, from its arguments alone. */
#ifndef DPUSCOPE_RESULTS_FINDINGS_H
#define DPUSCOPE_RESULTS_FINDINGS_H

#include "host/pcie_link.h"
#include "results/foreign.h"
#include "results/sweep.h"

#define FINDINGS_MAX		32
#define FINDING_TEXT_LEN	640

/* The circumstances of a measurement. The link means nothing if it is @emulated. */
struct findings_facts {
	bool emulated;
	/* This is the link at the start, and what AER counted during the runs. */
	struct pcie_link_path link;
	struct pcie_link_errors errors;
	/* These are the retransmissions that are known, and the jobs that had any. */
	uint64_t retransmissions;
	size_t nr_retransmitting;
	/* @nr_disturbed jobs met much foreign traffic. The rest describe the one that met most. */
	size_t nr_disturbed;
	struct foreign foreign;
	uint64_t disturbed_size_bytes;
	double disturbed_bytes_per_s;
	/* The jobs ran beside a load. */
	bool loaded;
	/* Bounce buffers cost @sync_ns in DMA syncs, beside the @time_ns of all runs. */
	bool bounced;
	uint64_t sync_ns;
	uint64_t time_ns;
	/* An IOMMU translates the addresses. @window_bytes is 0 without --window. */
	bool translated;
	uint64_t window_bytes;
	/* A node is -1 if unknown. @cpus_far says that no worker uses a CPU of @device_node. */
	int device_node;
	int buffer_node;
	bool cpus_far;
	/* No finding advises against what the user has chosen. */
	bool chose_placement;
	bool chose_sizes;
	bool chose_queues;
};

/* @direction is NULL if it is about the whole command. */
struct finding {
	const char *code;
	const char *direction;
	char text[FINDING_TEXT_LEN];
};

/* A list that is all zeros is empty. */
struct findings {
	struct finding items[FINDINGS_MAX];
	size_t nr;
};

/* Adds the findings that hold whatever the rates were. */
void findings_add_facts(struct findings *findings, const struct findings_facts *facts);

/* Adds what limits one direction, or "unclear", and its steps. @direction must outlive these. */
void findings_add_sweep(struct findings *findings, const struct findings_facts *facts,
			const struct sweep *sweep, const char *direction);

#endif
