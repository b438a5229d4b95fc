// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "trace/format.h"

int trace_dat_read(struct trace *trace, trace_handler handler __maybe_unused,
		   void *arg __maybe_unused)
{
	return error_set(EOPNOTSUPP,
			 "cannot read %s: " LEFT_OUT ". Or give the text of 'trace-cmd report'",
			 trace->name);
}
