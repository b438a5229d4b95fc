// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/error.h"
#include "report.h"

static const char *const labels[] = { "bytes:", "time:", "BW:" };

void report_figures(FILE *out, uint64_t bytes, uint64_t time_ns, bool json)
{
	double bytes_per_s = bytes * 1e9 / time_ns, kib_per_s = bytes_per_s / 1024;

	if (json) {
		fprintf(out,
			"{\"schema\": 1, \"bytes\": %ju, \"time_ns\": %ju, \"bytes_per_s\": %.0f}\n",
			bytes, time_ns, bytes_per_s);
		return;
	}
	/* The time is exact, and the rate has enough figures to be checked against it. */
	fprintf(out, "bytes: %ju\n", bytes);
	fprintf(out, "time: %ju.%03ju usec\n", time_ns / 1000, time_ns % 1000);
	fprintf(out, "BW: %.*f KiB/s\n", kib_per_s < 1000 ? 6 : 3, kib_per_s);
}

void report_scrub_error(void)
{
	struct error_saved error;

	error_save(&error);
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		for (char *at = error.text; (at = strcasestr(at, labels[i]));)
			at[strlen(labels[i]) - 1] = ';';
	error_restore(&error);
}
