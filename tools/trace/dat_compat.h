/* SPDX-License-Identifier: GPL-2.0 */
/* What libtraceevent 1.1 lacks. */
#ifndef DPUSCOPE_TRACE_DAT_COMPAT_H
#define DPUSCOPE_TRACE_DAT_COMPAT_H

#ifndef HAVE_TRACEEVENT_1_3

#include <event-parse.h>
#include <stdio.h>
#include <string.h>

/* It has no such setting, and warns on stderr of a format that it cannot parse. */
#define tep_set_loglevel(...)	do { } while (0)

/* Each line is an address, a colon and a quoted format. This cuts @text into its lines. */
static inline void dat_parse_printk_formats(struct tep_handle *tep, char *text)
{
	unsigned long long address;
	char *line;

	while ((line = strsep(&text, "\n"))) {
		int start = 0;

		if (sscanf(line, "%llx : %n", &address, &start) == 1 && start &&
		    strlen(line + start) > strlen("\"\\n\""))
			tep_register_print_string(tep, line + start, address);
	}
}

#define tep_parse_printk_formats dat_parse_printk_formats

#endif
#endif
