// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/error.h"
#include "results/results.h"

/* ENOMSG tells the caller that the text may be a trace, so only a header gets another error. */
int results_parse_csv(struct results *results, const char *text)
{
	bool has_header = strcasestr(text, "time_usec") || strcasestr(text, "bw_KiBps");

	return error_set(has_header ? EOPNOTSUPP : ENOMSG, "%s is not JSON, and " LEFT_OUT,
			 results->name);
}
