/* SPDX-License-Identifier: GPL-2.0 */
/*
 * With a coarse clock such as "uptime", several samples have the same stamp, and those from
 * different CPUs then stand in any order. This reading puts them back by their numbers.
 */
#ifndef DPUSCOPE_TRACE_ORDER_H
#define DPUSCOPE_TRACE_ORDER_H

#include "trace/trace.h"

/* This is trace_read() in all else. */
int trace_read_in_order(struct trace *trace, trace_handler handler, void *arg);

#endif
