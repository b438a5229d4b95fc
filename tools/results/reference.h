/* SPDX-License-Identifier: GPL-2.0 */
/* Checks a buffer against a file that holds what it should contain. */
#ifndef DPUSCOPE_RESULTS_REFERENCE_H
#define DPUSCOPE_RESULTS_REFERENCE_H

#include <stdint.h>

/* The name of this check in results. */
#define REFERENCE_CHECK	"reference-file"

/* Compares @data with the file's first @len bytes. -EILSEQ gives the first wrong offset. */
int reference_compare(int fd, const char *name, const unsigned char *data, uint64_t len);

#endif
