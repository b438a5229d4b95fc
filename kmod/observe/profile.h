/* SPDX-License-Identifier: GPL-2.0 */
/* The profile: a device's operations and mappings, counted by size. Everything here may sleep. */
#ifndef DPUSCOPE_PROFILE_H
#define DPUSCOPE_PROFILE_H

#include "core/job.h"
#include "observer.h"

/* There is one API for each combination of op, direction and initiator. */
#define DPUSCOPE_NR_ENGINE_APIS	((DPUSCOPE_OP_WRITE_IMM + 1) * DPUSCOPE_NR_DIRECTIONS * 2)

struct dpuscope_cell {
	struct dpuscope_tally done;
	u64 errors;
};

/* The observer's counts cannot be reset, so @mapped_before holds their values at the last reset. */
struct dpuscope_profile {
	struct mutex cells_lock;	/* protects the other members */
	struct dpuscope_cell cells[DPUSCOPE_NR_ENGINE_APIS][DPUSCOPE_NR_BUCKETS];
	struct dpuscope_tally mapped_before[DPUSCOPE_NR_MAP_DIRECTIONS][DPUSCOPE_NR_BUCKETS];
};

struct dpuscope_profile_row {
	const char *source;
	const char *group;
	char api[DPUSCOPE_NAME_LEN];
	u32 bucket;
	struct dpuscope_cell cell;
};

extern const char *const dpuscope_bucket_names[DPUSCOPE_NR_BUCKETS];

/* Adds one direction of the run that has just ended. */
void dpuscope_profile_add_run(struct dpuscope_profile *profile, const struct dpuscope_job *job,
			      u32 direction);
void dpuscope_profile_reset(struct dpuscope_device *dev);

/* Calls @visit for each row that is not empty from *@position on, until a call fails. */
int dpuscope_profile_walk(struct dpuscope_device *dev, long *position,
			  int (*visit)(const struct dpuscope_profile_row *row, void *arg),
			  void *arg);

#endif
