// SPDX-License-Identifier: GPL-2.0
/* The ioctls that set up a job, run it and give its latency, each in its two forms. */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "chardev_job.h"
#include "common/released.h"
#include "core/owner.h"
#include "core/parse.h"

#define RELEASED_JOB_FLAGS	(DPUSCOPE_JOB_NO_CHECK | DPUSCOPE_JOB_FILL | \
				 DPUSCOPE_JOB_ALLOW_WRITE | DPUSCOPE_JOB_ANY_NODE)
#define RELEASED_RUN_FLAGS	(DPUSCOPE_RUN_WARMUP | DPUSCOPE_RUN_LATENCY)

int dpuscope_chardev_start(struct dpuscope_device *dev, const void *owner,
			   struct dpuscope_job_start *start, struct dpuscope_error *err)
{
	struct dpuscope_job_params asked = start->params;
	struct dpuscope_setup setup;
	int ret;

	if (asked.flags & ~RELEASED_JOB_FLAGS)
		return dpuscope_error_set(err, -EINVAL, "unknown job flags %#x", asked.flags);
	dpuscope_setup_from_released(&setup, start);
	ret = dpuscope_owner_start(dev, owner, &setup, err);
	dpuscope_setup_to_released(start, &setup);
	/* The core keeps only the consent that these two give together. */
	start->params.flags = asked.flags;
	start->params.write_blocks = asked.write_blocks;
	return ret;
}

int dpuscope_chardev_run(struct dpuscope_device *dev, const void *owner, struct dpuscope_run *run,
			 struct dpuscope_error *err)
{
	struct dpuscope_run_figures figures;
	int ret;

	*run = (struct dpuscope_run){ run->count, run->flags, run->reserved };
	if ((run->flags & ~RELEASED_RUN_FLAGS) || run->reserved)
		return dpuscope_error_set(err, -EINVAL, "unknown run flags %#x", run->flags);
	dpuscope_run_from_released(&figures, run);
	ret = dpuscope_owner_run(dev, owner, &figures, err);
	dpuscope_run_to_released(run, &figures);
	return ret;
}

int dpuscope_chardev_latency(struct dpuscope_device *dev, const void *owner,
			     struct dpuscope_job_latency *latency, struct dpuscope_error *err)
{
	struct dpuscope_latency_figures figures = { .count = latency->count };
	int ret = dpuscope_owner_latency(dev, owner, &figures, err);

	dpuscope_latency_to_released(latency, &figures);
	return ret;
}

/* The copy lets the user's memory fault with no lock held. */
int dpuscope_chardev_histogram(struct dpuscope_device *dev, const void *owner,
			       const struct dpuscope_job_histogram *asked,
			       struct dpuscope_error *err)
{
	struct dpuscope_histogram *copy;
	int ret;

	if (asked->reserved)
		return dpuscope_error_set(err, -EINVAL, "the reserved field must be 0");
	copy = kvzalloc(sizeof(*copy), GFP_KERNEL);
	if (!copy)
		return dpuscope_error_set(err, -ENOMEM, "not enough memory for a histogram");
	ret = dpuscope_owner_histogram(dev, owner, asked->direction, copy, err);
	if (!ret && copy_to_user(u64_to_user_ptr(asked->data), copy, sizeof(*copy)))
		ret = dpuscope_chardev_bad_address(err);
	kvfree(copy);
	return ret;
}

union figures {
	struct dpuscope_setup setup;
	struct dpuscope_run_figures run;
	struct dpuscope_latency_figures latency;
};

static int take_param(const struct dpuscope_call *call, const struct dpuscope_job_attr *attr,
		      union figures *figures, struct dpuscope_error *err)
{
	const struct dpuscope_field *field = dpuscope_field_find(call->params, attr->name);
	int ret;

	if (!field)
		return dpuscope_error_set(err, -EOPNOTSUPP,
					  "this module has no parameter \"%.*s\"; a newer one may",
					  DPUSCOPE_NAME_LEN, attr->name);
	if (attr->index || attr->reserved)
		return dpuscope_error_set(err, -EINVAL, "parameter %s takes no index", field->name);
	ret = dpuscope_check_param(field, attr->number, err);
	if (!ret)
		dpuscope_field_set(field, figures, attr->number);
	return ret;
}

static int take_params(const struct dpuscope_call *call, const struct dpuscope_job_attrs *list,
		       union figures *figures, struct dpuscope_error *err)
{
	const struct dpuscope_job_attr __user *attrs = u64_to_user_ptr(list->data);
	u32 nr_params = dpuscope_fields_to_attrs(call->params, figures, NULL, 0, 0), i;
	struct dpuscope_job_attr attr;
	int ret = 0;

	if (list->nr > list->room)
		return dpuscope_error_set(err, -EINVAL, "%u parameters do not fit in room for %u",
					  list->nr, list->room);
	for (i = 0; i < list->nr && !ret; i++) {
		if (copy_from_user(&attr, &attrs[i], sizeof(attr)))
			return dpuscope_chardev_bad_address(err);
		ret = take_param(call, &attr, figures, err);
		/* This bounds the loop. It comes second so that a new name is reported as such. */
		if (!ret && i == nr_params)
			ret = dpuscope_error_set(err, -E2BIG, "the call has only %u parameters", i);
	}
	return ret;
}

static u32 fill_answer(const struct dpuscope_call *call, const union figures *figures,
		       struct dpuscope_job_attr *answer, u32 room)
{
	u32 nr = dpuscope_fields_to_attrs(call->params, figures, answer, 0, room);

	return dpuscope_fields_to_attrs(call->results, figures, answer, nr, room);
}

int dpuscope_chardev_attrs(struct dpuscope_device *dev, const void *owner,
			   const struct dpuscope_call *call, struct dpuscope_job_attrs *list,
			   struct dpuscope_error *err)
{
	struct dpuscope_job_attr *answer;
	union figures figures;
	u32 nr;
	int ret;

	memset(&figures, 0, sizeof(figures));
	dpuscope_fields_reset(call->params, &figures);
	ret = take_params(call, list, &figures, err);
	if (ret)
		return ret;

	/* The answer's memory comes first, so that the results of a run cannot be lost. */
	nr = fill_answer(call, &figures, NULL, 0);
	answer = kcalloc(nr, sizeof(*answer), GFP_KERNEL);
	if (!answer)
		return dpuscope_error_set(err, -ENOMEM, "not enough memory for the job's results");

	if (call == &dpuscope_call_setup)
		ret = dpuscope_owner_start(dev, owner, &figures.setup, err);
	else if (call == &dpuscope_call_run)
		ret = dpuscope_owner_run(dev, owner, &figures.run, err);
	else
		ret = dpuscope_owner_latency(dev, owner, &figures.latency, err);

	/* A run that fails still says what it moved. */
	if (!ret || call == &dpuscope_call_run) {
		list->nr = fill_answer(call, &figures, answer, nr);
		if (copy_to_user(u64_to_user_ptr(list->data), answer,
				 min(nr, list->room) * sizeof(*answer)) && !ret)
			ret = dpuscope_chardev_bad_address(err);
	}
	kfree(answer);
	return ret;
}
