/* SPDX-License-Identifier: GPL-2.0 */
/* The trace system "dpuscope". Field names and the text are public interface. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM dpuscope

#if !defined(DPUSCOPE_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define DPUSCOPE_TRACE_H

#include <linux/tracepoint.h>

#include "common/released.h"
#include "core/job.h"
#include "observe/sample.h"

#define DPUSCOPE_TRACE_DEV_LEN	20

#define dpuscope_show_direction(value) \
	__print_symbolic(value, { 0, "to-host" }, { 1, "to-dpu" })
#define dpuscope_show_initiator(value) \
	__print_symbolic(value, { 1, "dpu" }, { 2, "host" })
#define dpuscope_show_op(value) \
	__print_symbolic(value, { 0, "rma" }, { 1, "send" }, { 2, "write-imm" })

/*
 * One sample, logged at the end of its period:
 *
 *	dev=0000:5e:00.0 seq=0 interval_ns=1000312 cycles=2400749 cycles_hz=2400000000
 *	first=1 last=0 bytes_to_host=4096 ops_to_host=1
 *
 * The first sample after a start has seq=0 and first=1, and the partial one at a stop has last=1.
 * names holds nr names, separated by spaces, in the order of deltas. A counter that could not be
 * read is left out. A print format cannot loop, so the pairs are stored as text as well.
 */
TRACE_EVENT(dpuscope_sample,
	    TP_PROTO(const char *dev, const struct dpuscope_sample *sample),
	    TP_ARGS(dev, sample),
	    TP_STRUCT__entry(__field(u64, seq)
			     __field(u64, interval_ns)
			     __field(u64, cycles)
			     __field(u64, cycles_hz)
			     __array(u64, deltas, 8)
			     __array(char, dev, DPUSCOPE_TRACE_DEV_LEN)
			     __field(u8, nr)
			     __field(u8, first)
			     __field(u8, last)
			     __dynamic_array(char, names, strlen(sample->names) + 1)
			     __dynamic_array(char, text, strlen(sample->text) + 1)),
	    TP_fast_assign(__entry->seq = sample->seq;
			   __entry->interval_ns = sample->interval_ns;
			   __entry->cycles = sample->cycles;
			   __entry->cycles_hz = sample->cycles_hz;
			   memcpy(__entry->deltas, sample->deltas, sizeof(__entry->deltas));
			   strscpy_pad(__entry->dev, dev, DPUSCOPE_TRACE_DEV_LEN);
			   __entry->nr = sample->nr;
			   __entry->first = !sample->seq;
			   __entry->last = sample->last;
			   memcpy(__get_str(names), sample->names, __get_dynamic_array_len(names));
			   memcpy(__get_str(text), sample->text, __get_dynamic_array_len(text));),
	    TP_printk("dev=%s seq=%llu interval_ns=%llu cycles=%llu cycles_hz=%llu first=%u last=%u %s",
		      __entry->dev, __entry->seq, __entry->interval_ns, __entry->cycles,
		      __entry->cycles_hz, __entry->first, __entry->last, __get_str(text))
);

/* One direction of a run, logged once it has ended and before it is checked. */
TRACE_EVENT(dpuscope_run,
	    TP_PROTO(const struct dpuscope_job *job, u32 direction,
		     const struct dpuscope_flow_figures *result),
	    TP_ARGS(job, direction, result),
	    TP_STRUCT__entry(__field(u64, run)
			     __field(u64, size_bytes)
			     __field(u64, count)
			     __field(u64, bytes)
			     __field(u64, ops)
			     __field(u64, errors)
			     __field(u64, time_ns)
			     __field(u32, flags)
			     __field(int, error)
			     __array(char, dev, DPUSCOPE_TRACE_DEV_LEN)
			     __field(u8, direction)
			     __field(u8, initiator)
			     __field(u8, op)),
	    TP_fast_assign(__entry->run = job->nr_runs;
			   __entry->size_bytes = job->params.size_bytes;
			   __entry->count = job->run.count;
			   __entry->bytes = result->bytes;
			   __entry->ops = result->ops;
			   __entry->errors = result->errors;
			   __entry->time_ns = result->time_ns;
			   __entry->flags = dpuscope_run_flags(&job->run);
			   __entry->error = dpuscope_job_error(job);
			   strscpy_pad(__entry->dev, dpuscope_device_name(job->dev),
				       DPUSCOPE_TRACE_DEV_LEN);
			   __entry->direction = direction;
			   __entry->initiator = job->flow[direction].info.initiator;
			   __entry->op = job->params.op;),
	    TP_printk("dev=%s run=%llu direction=%s initiator=%s op=%s size_bytes=%llu count=%llu bytes=%llu ops=%llu errors=%llu time_ns=%llu flags=%u error=%d",
		      __entry->dev, __entry->run, dpuscope_show_direction(__entry->direction),
		      dpuscope_show_initiator(__entry->initiator), dpuscope_show_op(__entry->op),
		      __entry->size_bytes, __entry->count, __entry->bytes, __entry->ops,
		      __entry->errors, __entry->time_ns, __entry->flags, __entry->error)
);

/* An operation that the host posted has completed. Logged only with debugfs's enable_ops. */
TRACE_EVENT(dpuscope_op,
	    TP_PROTO(const struct dpuscope_lane *lane, u32 tag, u64 bytes),
	    TP_ARGS(lane, tag, bytes),
	    TP_STRUCT__entry(__field(u64, bytes)
			     __field(u32, queue)
			     __field(u32, tag)
			     __array(char, dev, DPUSCOPE_TRACE_DEV_LEN)
			     __field(u8, direction)),
	    TP_fast_assign(__entry->bytes = bytes;
			   __entry->queue = lane->queue;
			   __entry->tag = tag;
			   strscpy_pad(__entry->dev, dpuscope_device_name(lane->job->dev),
				       DPUSCOPE_TRACE_DEV_LEN);
			   __entry->direction = lane->direction;),
	    TP_printk("dev=%s direction=%s queue=%u tag=%u bytes=%llu",
		      __entry->dev, dpuscope_show_direction(__entry->direction), __entry->queue,
		      __entry->tag, __entry->bytes)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH observe
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
