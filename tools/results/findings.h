/* SPDX-License-Identifier: GPL-2.0 */
/* The likely limits of a measurement, each with its evidence. Reads nothing but its arguments. */
#ifndef DPUSCOPE_RESULTS_FINDINGS_H
#define DPUSCOPE_RESULTS_FINDINGS_H

#include "host/pcie_link.h"
#include "results/sweep.h"

#define FINDINGS_MAX		32
#define FINDING_TEXT_LEN	400

/**
 * struct findings_facts - the circumstances
 * @emulated: so the link means nothing
 * @link: as it was at the start
 * @errors: what AER counted meanwhile
 * @bounced: the buffer was
 * @sync_ns: in the DMA syncs of all runs
 * @time_ns: of those runs
 * @translated: by an IOMMU
 * @window_bytes: or 0
 * @device_node: or -1
 * @buffer_node: or -1
 * @cpus_far: none of the workers' CPUs is on @device_node, though it has some
 */
struct findings_facts {
	bool emulated;
	struct pcie_link_path link;
	struct pcie_link_errors errors;
	bool bounced;
	uint64_t sync_ns;
	uint64_t time_ns;
	bool translated;
	uint64_t window_bytes;
	int device_node;
	int buffer_node;
	bool cpus_far;
};

/* @direction is NULL if it is about the whole command. */
struct finding {
	const char *code;
	const char *direction;
	char text[FINDING_TEXT_LEN];
};

/* All zero is empty. */
struct findings {
	struct finding items[FINDINGS_MAX];
	size_t nr;
};

/* What holds whatever the rates were. */
void findings_add_facts(struct findings *findings, const struct findings_facts *facts);

/* What limits one direction, or else "unclear"; and its steps. @direction is kept. */
void findings_add_sweep(struct findings *findings, const struct findings_facts *facts,
			const struct sweep *sweep, const char *direction);

#endif
