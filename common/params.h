/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parameters of a job. To add one, give it a member here and a row in
 * params.c, and write the code that obeys it.
 */
#ifndef DPUSCOPE_COMMON_PARAMS_H
#define DPUSCOPE_COMMON_PARAMS_H

#include "field.h"

/* The rows in params.c say what each member means. */
struct dpuscope_params {
	__u64 size_bytes;
	__u64 window_bytes;
	__u64 offset_bytes;
	__u64 dpu_window_bytes;
	__u64 first_block;
	__u64 write_blocks;
	__u64 rate;
	__u32 namespace;
	__u32 direction;
	__u32 initiator;
	__u32 op;
	__u32 pattern;
	__u32 completion;
	__u32 depth;
	__u32 queues;
	__u32 batch;
	__u32 rate_percent;
	__u32 arrival;
	__u32 check;
	__u32 fill;
	__u32 any_node;
	__u32 load;
};

extern const struct dpuscope_field dpuscope_param_table[];

/* Each is indexed by its enum in uapi/dpuscope.h, and ends with NULL. */
extern const char *const dpuscope_direction_names[];
extern const char *const dpuscope_initiator_names[];
extern const char *const dpuscope_op_names[];

/* Returns the parameters of a job for which the user has chosen nothing. Its size is 0. */
static inline struct dpuscope_params dpuscope_default_params(void)
{
	struct dpuscope_params params = {};

	dpuscope_fields_reset(dpuscope_param_table, &params);
	return params;
}

#endif
