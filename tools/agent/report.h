/* SPDX-License-Identifier: GPL-2.0 */
/* What a sender prints. Scrapers merge its stderr in, and take the last line with each label. */
#ifndef AGENT_REPORT_H
#define AGENT_REPORT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* The three labelled lines, or one JSON object. @time_ns is not 0. */
void report_figures(FILE *out, uint64_t bytes, uint64_t time_ns, bool json);

/* Takes the colon from each label in the recorded error, whatever name or peer put it there. */
void report_scrub_error(void);

#endif
