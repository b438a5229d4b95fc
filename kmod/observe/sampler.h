/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sampler makes one capture: the samples from a start to a stop. Everything here may sleep, and
 * the caller must not make two calls on one sampler at once.
 */
#ifndef DPUSCOPE_SAMPLER_H
#define DPUSCOPE_SAMPLER_H

#include "core/device.h"
#include "sample.h"
#include "counter_spec.h"

#define DPUSCOPE_DEFAULT_PERIOD_JIFFIES	10

struct dpuscope_sampler;

typedef void dpuscope_emit_fn(struct dpuscope_device *dev, const struct dpuscope_sample *sample);

int dpuscope_period_check(u64 period_us, struct dpuscope_error *err);
/* Parses a decimal number of jiffies, and checks that the period is in range. */
int dpuscope_period_parse_jiffies(const char *text, u64 *period_us, struct dpuscope_error *err);

/**
 * dpuscope_sampler_create() - find the counters, and check them against the period
 * @dev: the device, which stays referenced until destroy. No counter can be read after an unbind
 * @specs: the DPUSCOPE_NR_COUNTERS counters. An event code is replaced by its counter's name
 * @optional: a bit for each counter index that may be skipped if it has no source
 * @period_us: the sampling period
 * @err: filled in on failure
 *
 * Return: a sampler that has not started, or an ERR_PTR.
 */
struct dpuscope_sampler *dpuscope_sampler_create(struct dpuscope_device *dev,
						 struct dpuscope_counter_spec *specs, u32 optional,
						 u64 period_us, struct dpuscope_error *err);

/* @emit may sleep. It is called from a thread named @name, and for the last time by destroy. */
int dpuscope_sampler_start(struct dpuscope_sampler *sampler, const char *name,
			   dpuscope_emit_fn *emit, struct dpuscope_error *err);
void dpuscope_sampler_destroy(struct dpuscope_sampler *sampler);

/* The calls below need a started sampler. A new period counts from the last sample. */
int dpuscope_sampler_check_period(const struct dpuscope_sampler *sampler, u64 period_us,
				  struct dpuscope_error *err);
void dpuscope_sampler_set_period(struct dpuscope_sampler *sampler, u64 period_us);
/* Measures the current interval so far, without ending it. */
void dpuscope_sampler_peek(struct dpuscope_sampler *sampler, struct dpuscope_sample *sample);

#endif
