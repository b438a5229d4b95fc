/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers as people type and read them. All digits are decimal: 010K is ten K. */
#ifndef DPUSCOPE_BASE_UNITS_H
#define DPUSCOPE_BASE_UNITS_H

#include <stdint.h>

/*
 * The parsers return 0, or -EUSAGE with a text that starts with @what, such as
 * "--size". They take no sign and no space, and nothing that overflows.
 */
int units_parse_u64(const char *what, const char *text, uint64_t min, uint64_t max,
		    uint64_t *value);
int units_parse_u32(const char *what, const char *text, uint32_t min, uint32_t max,
		    uint32_t *value);

/*
 * K, M, G and T, in either case and with or without "iB", are powers of 1024.
 * "MB" and its like are refused, because people mean two things by them. 0 is a size.
 */
int units_parse_size(const char *what, const char *text, uint64_t *bytes);

/* The unit is ns, us, ms, s, m or h, and s by default. Fractions are taken, and 0 is not. */
int units_parse_duration(const char *what, const char *text, uint64_t *ns);

/* This is returned by value, as in printf("%s", units_size(n).text). */
struct units_text {
	char text[32];
};

/* Returns the exact size in a form that units_parse_size() reads: "4097", "4K", "256M". */
struct units_text units_size(uint64_t bytes);

/* Returns the exact size with its unit, for a sentence: "4097 B", "4 KiB". */
struct units_text units_exact(uint64_t bytes);

/* These round to four figures: "1.500 GiB", "812.3 MiB/s", "12.35 us". */
struct units_text units_bytes(double bytes);
struct units_text units_rate(double bytes_per_s);
struct units_text units_time(double ns);

#endif
